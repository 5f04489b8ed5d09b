//! Reads credentials at call time, and is the only place that puts them into a request.

mod choice;
mod pins;
mod soap_parts;
mod tokens;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::secret;
pub(crate) use toolkiln_base::secret::MASK;
use toolkiln_base::wire::{Carrier, Location};
use toolkiln_surface::{Credential, Source, Tool};

use crate::http::{Request, escape_component};
use crate::soap::{SuppliedArguments, UsernameToken};
use crate::{CallError, Caller, Code, Runtime};

/// A header that the deployment adds to every request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Header {
    pub name: String,
    pub value: HeaderValue,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HeaderValue {
    Literal(String),
    /// Read from this variable at call time.
    Variable(String),
}

impl Header {
    /// Whether its value is treated as a credential is.
    pub fn is_secret(&self) -> bool {
        matches!(self.value, HeaderValue::Variable(_)) || secret::is_secret_name(&self.name)
    }
}

/// What the deployment adds to one request.
#[derive(Default)]
pub(crate) struct Additions {
    values: Vec<Addition>,
    places: Vec<tokens::Place>,
    token: Option<UsernameToken>,
    /// The SOAP headers from the config, as they are sent and as a person is shown them.
    soap_headers: (String, String),
    pub(crate) soap_arguments: SuppliedArguments,
    /// The pinned values that hold a secret, each with its path.
    pins: Vec<(Vec<String>, serde_json::Value)>,
    /// Every form in which a credential could come back.
    pub(crate) secrets: Vec<String>,
    /// The credentials that the caller brought, which say whose account the call acts on.
    pub(crate) personal: Vec<String>,
    /// What to tell the model if the API refuses the call.
    pub(crate) advice: String,
}

struct Addition {
    location: Location,
    name: String,
    value: String,
    is_secret: bool,
    /// A fixed header gives way to a reviewer's pin. A credential gives way to nothing.
    replaces: bool,
}

/// An empty variable counts as unset, and a file's closing line break is not part of a secret.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn missing(message: String) -> CallError {
    let next = "Nothing was sent. Ask the person who runs this server to set it in the server's environment.";
    CallError::new(Code::MissingCredential, message, next)
}

impl Additions {
    pub(crate) fn resolve(tool: &Tool, runtime: &Runtime) -> Result<Self, CallError> {
        let Runtime { settings, surface, caller, .. } = runtime;
        let (access, headers, graph) = (&tool.policy.access, &settings.headers, &surface.schemas);
        let mut additions = Self::default();
        let unfilled = additions.add_soap_parts(tool, settings, graph)?;
        additions.add_pins(tool, graph)?;
        let wanted = || access.sources().take(3).collect::<Vec<_>>().join(", or ");
        let chosen = choice::choose(&access.alternatives, caller)?;
        let has_secret = chosen.is_some()
            || !additions.secrets.is_empty()
            || headers.iter().any(Header::is_secret);
        if has_secret && !access.trusted_channel {
            let message = "the description's server is plain HTTP, and a credential is not sent there unasked";
            return Err(CallError::not_configured(message, "name the server with --base-url"));
        }
        if chosen.is_none() && !access.anonymous {
            return Err(missing(format!(
                "this tool changes state, and needs the variable {}",
                wanted()
            )));
        }
        let advice = match chosen {
            Some(credentials) => choice::advice(credentials),
            None if has_secret => "The configured header was sent; it may have lapsed or lack permission.".to_owned(),
            None if !unfilled.is_empty() => format!("No credential was sent. The server's config can fill the SOAP header {}.", unfilled.join(" or ")),
            None if access.alternatives.is_empty() => "No credential was sent. The server can be started with --bearer-env VAR, or `auth` in its config.".to_owned(),
            None => format!("No credential was sent. The person who runs this server can set {}.", wanted()),
        };
        additions.advice = advice;
        for header in headers {
            let value = match &header.value {
                HeaderValue::Literal(value) => value.clone(),
                HeaderValue::Variable(name) => sendable(name)?,
            };
            if header.is_secret() {
                additions.hide(&value);
            }
            additions.values.push(Addition {
                location: Location::Header,
                name: header.name.clone(),
                value,
                is_secret: header.is_secret(),
                replaces: false,
            });
        }
        chosen
            .into_iter()
            .flatten()
            .try_for_each(|credential| additions.add(credential, caller))?;
        additions.sort_secrets();
        Ok(additions)
    }

    fn sort_secrets(&mut self) {
        self.secrets.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.secrets.dedup();
    }

    fn add(&mut self, credential: &Credential, caller: &Caller) -> Result<(), CallError> {
        let (secret, user_variable) = match &credential.source {
            Source::Environment { variable, user_variable } => {
                (sendable(variable)?, user_variable.as_deref())
            }
            Source::Caller { caller_header } => {
                let own = choice::from_caller(caller, caller_header, &credential.carrier)?;
                self.personal.push(own.clone());
                (own, None)
            }
            Source::Oauth { oauth } => {
                let (need, at) = (oauth.clone(), self.values.len());
                self.places.push(tokens::Place { need, at, token: String::new() });
                (String::new(), None)
            }
        };
        self.hide(&secret);
        let value = match &credential.carrier {
            Carrier::Authorization { prefix } => {
                let pasted =
                    secret.split_once(' ').filter(|(first, _)| first.eq_ignore_ascii_case(prefix));
                format!(
                    "{prefix} {}",
                    pasted.map_or(secret.as_str(), |(_, token)| token.trim_start())
                )
            }
            Carrier::Basic | Carrier::UsernameToken { .. } => {
                // Some APIs take a key as the user name, with no password.
                let named = user_variable.map(sendable).transpose()?;
                let (user, password) = match &named {
                    Some(user) => (user.as_str(), secret.as_str()),
                    None => secret.split_once(':').unwrap_or((&secret, "")),
                };
                let pair = format!("{user}:{password}");
                self.hide_part(if password.len() > 1 { password } else { user });
                if let Carrier::UsernameToken { digest } = credential.carrier {
                    self.token = Some(UsernameToken {
                        user: user.to_owned(),
                        password: password.to_owned(),
                        digest,
                    });
                    return Ok(());
                }
                self.hide(&STANDARD.encode(&pair));
                format!("Basic {}", STANDARD.encode(pair))
            }
            Carrier::Query { .. } => escape_component(&secret),
            Carrier::Header { .. } | Carrier::Cookie { .. } => secret,
        };
        let (location, name) = credential.carrier.slot();
        self.values.push(Addition {
            location,
            name: name.to_owned(),
            value,
            is_secret: true,
            replaces: true,
        });
        Ok(())
    }

    fn hide(&mut self, secret: &str) {
        // Hiding every `1` would ruin a reply and protect nothing.
        if secret.len() >= 4 {
            self.secrets.push(secret.to_owned());
        }
        if let Some((_, token)) = secret.rsplit_once(' ') {
            self.hide_part(token);
        }
    }

    fn hide_part(&mut self, part: &str) {
        if part.len() >= 6 {
            self.secrets.push(part.to_owned());
        }
    }

    /// `request` as it is sent.
    pub(crate) fn signed(&self, request: &Request) -> Request {
        let mut request = self.apply(request, |addition| &addition.value);
        if let Some(envelope) = request.envelope.take() {
            envelope.seal(&mut request, self.token.as_ref(), &self.soap_headers.0);
        }
        request
    }

    /// `request` as a person is shown it.
    pub(crate) fn masked(&self, request: &Request) -> Request {
        let mut request =
            self.apply(request, |addition| if addition.is_secret { MASK } else { &addition.value });
        if let Some(envelope) = request.envelope.take() {
            let token = self
                .token
                .as_ref()
                .map(|_| format!("<wsse:Security>{MASK}</wsse:Security>"))
                .unwrap_or_default();
            envelope.seal(&mut request, None, "");
            request.shown_envelope = envelope.shown(&(token + &self.soap_headers.1));
        }
        request
    }

    fn apply(&self, request: &Request, value: impl Fn(&Addition) -> &str) -> Request {
        let mut request = request.clone();
        for addition in &self.values {
            let Addition { name, replaces, .. } = addition;
            match addition.location {
                Location::Query => {
                    request.query.push(format!("{}={}", escape_component(name), value(addition)))
                }
                Location::Cookie => request.cookies.push(format!("{name}={}", value(addition))),
                _ if name.eq_ignore_ascii_case("cookie") => {
                    request.cookies.push(value(addition).to_owned())
                }
                _ if *replaces
                    || name.eq_ignore_ascii_case("accept")
                    || request.header(name).is_none() =>
                {
                    request.set_header(name, value(addition).to_owned())
                }
                _ => {}
            }
        }
        if !request.cookies.is_empty() {
            let cookies: Vec<_> = request
                .header("cookie")
                .into_iter()
                .chain(request.cookies.iter().map(String::as_str))
                .collect();
            request.set_header("Cookie", cookies.join("; "));
        }
        request
    }
}

pub(crate) fn sendable(name: &str) -> Result<String, CallError> {
    match variable(name) {
        Some(value) if value.contains(char::is_control) => Err(missing(format!(
            "the variable {name} holds a line break or another control character"
        ))),
        Some(value) => Ok(value),
        None => Err(missing(format!("the variable {name} is not set"))),
    }
}
