//! Asks how to authenticate: which kind of credential, and the name of its variable. Never its value.

use clap::{Args, ValueEnum};
use serde_json::{Value, json};
use toolkiln::base::wire::{Carrier, Location};
use toolkiln::base::{Diagnostic, Risk, text, words};
use toolkiln::compile::Compilation;
use toolkiln::config::Variable;

use super::commands::name_of;
use super::{Init, access, prompt};
use crate::cli::terminal;

#[derive(Args, Default)]
#[command(next_help_heading = "Authentication")]
pub(super) struct Auth {
    /// How to authenticate [default: declared, where the description does]
    #[arg(long = "auth", value_enum, value_name = "KIND")]
    pub(super) kind: Option<Kind>,
    /// The name of the variable that will hold the credential
    #[arg(long = "auth-env", value_name = "VAR", requires = "kind")]
    pub(super) variable: Option<String>,
    /// The name that an API key is sent under [default: as the description says]
    #[arg(long, value_name = "NAME", requires = "kind")]
    pub(super) key_name: Option<String>,
    /// Where an API key is sent [default: as the description says, or header]
    #[arg(long, value_enum, value_name = "PLACE", requires = "kind")]
    pub(super) key_in: Option<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Kind {
    /// As the description says
    Declared,
    /// A token, sent as `Authorization: Bearer`
    Bearer,
    /// A key, sent in a header, the query or a cookie
    ApiKey,
    /// A user and password, sent by HTTP basic authentication
    Basic,
    /// A user and password, sent by WS-Security
    UsernameToken,
    /// The API needs no credential, even for changes
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Place {
    Header,
    Query,
    Cookie,
}

impl Place {
    const ALL: [(Self, Location); 3] = [
        (Self::Header, Location::Header),
        (Self::Query, Location::Query),
        (Self::Cookie, Location::Cookie),
    ];
}

impl Auth {
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        let misuse = |why: String| Err(Diagnostic::error("usage::auth", why));
        if let Some(Err(why)) = self.variable.as_deref().map(variable) {
            misuse(format!("--auth-env: {why}"))
        } else if self.variable.is_some() && matches!(self.kind, Some(Kind::Declared | Kind::None))
        {
            misuse("--auth-env needs a kind of credential, such as --auth bearer".to_owned())
        } else if (self.key_name.is_some() || self.key_in.is_some())
            && self.kind != Some(Kind::ApiKey)
        {
            misuse("--key-name and --key-in are for --auth api-key".to_owned())
        } else {
            Ok(())
        }
    }

    /// The config's `auth`, once every question about it is answered.
    pub(super) fn setting(&self) -> Option<Value> {
        let variable = self.variable.as_ref()?;
        Some(match self.kind? {
            Kind::Declared | Kind::None => return None,
            Kind::Bearer => json!({"type": "bearer", "token_env": variable}),
            Kind::Basic => json!({"type": "basic", "password_env": variable}),
            Kind::UsernameToken => json!({"type": "username_token", "password_env": variable}),
            Kind::ApiKey => json!({
                "type": "api_key",
                "key_env": variable,
                "name": self.key_name.as_ref()?,
                "in": name_of(&self.key_in?),
            }),
        })
    }
}

/// Capitals only, which a password that was typed here by mistake seldom is.
pub(super) fn variable(name: &str) -> Result<String, String> {
    if name.contains(char::is_lowercase) {
        return Err(
            "give a variable's name in capitals, such as API_TOKEN, and not its value".into()
        );
    }
    Variable::typed(name)?;
    Ok(name.to_owned())
}

pub(super) fn settle(init: &mut Init, compilation: &Compilation<'_>) -> Result<(), Diagnostic> {
    let is_declared = !compilation.variables().is_empty();
    let kind = match init.auth.kind {
        Some(Kind::Declared) if !is_declared => return Err(undeclared()),
        Some(kind) => kind,
        None if !init.yes => ask_kind(compilation)?,
        None if is_declared => Kind::Declared,
        // Sending changes with no credential is a decision, and so is never the default.
        None if approves_changes(init, compilation) => return Err(undeclared()),
        None => Kind::None,
    };
    init.auth.kind = Some(kind);
    let (suffix, holds) = match kind {
        Kind::Declared | Kind::None => return Ok(()),
        Kind::Bearer => ("TOKEN", "the token"),
        Kind::ApiKey => ("KEY", "the key"),
        Kind::Basic | Kind::UsernameToken => ("LOGIN", "`user:password`"),
    };
    if kind == Kind::ApiKey {
        place_key(&mut init.auth, compilation, !init.yes)?;
    }
    if init.auth.variable.is_none() {
        // With the prefix, no title can pick out a secret that is meant for something else.
        let service = words::snake_title(text::prefix(&compilation.api.title.value, 60));
        let usual = format!("TOOLKILN_{service}_{suffix}").to_ascii_uppercase();
        init.auth.variable = Some(if init.yes {
            usual
        } else {
            terminal::say(&format!(
                "\nAn environment variable will hold {holds}. Do not type it here."
            ));
            prompt::line("The variable's name", Some(&usual), variable)?
        });
    }
    Ok(())
}

fn approves_changes(init: &Init, compilation: &Compilation<'_>) -> bool {
    let is_approved =
        |risk| access::grants(init, risk) && !access::of_class(init, compilation, risk).is_empty();
    Risk::ALL.into_iter().filter(|risk| *risk != Risk::Read).any(is_approved)
}

fn undeclared() -> Diagnostic {
    Diagnostic::error("usage::auth", "the description declares no credential that can be sent").help(
        "add --auth bearer, api-key or basic, with --auth-env VAR; or --auth none if the API needs none",
    )
}

fn ask_kind(compilation: &Compilation<'_>) -> Result<Kind, Diagnostic> {
    let declared = compilation.variables();
    if declared.is_empty() {
        terminal::say("\nThe description declares no credential, though the API may need one.");
    } else {
        terminal::say("\nThe description declares credentials, which are read from:");
    }
    for (name, holds) in &declared {
        terminal::say(&text::one_line(&format!("  {name}: {holds}")));
    }
    let is_soap = compilation.api.operations.iter().all(|it| it.binding.value.soap().is_some());
    let choices: Vec<_> = Kind::value_variants()
        .iter()
        .filter(|kind| match kind {
            Kind::Declared => !declared.is_empty(),
            Kind::UsernameToken => is_soap,
            _ => true,
        })
        .filter_map(|kind| {
            Some((*kind, name_of(kind), kind.to_possible_value()?.get_help()?.to_string()))
        })
        .collect();
    prompt::choose("How should the server authenticate?", &choices)
}

fn place_key(
    auth: &mut Auth,
    compilation: &Compilation<'_>,
    may_ask: bool,
) -> Result<(), Diagnostic> {
    let carriers = compilation.api.schemes.values().filter_map(|it| it.value.carrier.as_ref());
    let declared = carriers
        .filter(|it| {
            matches!(it, Carrier::Header { .. } | Carrier::Query { .. } | Carrier::Cookie { .. })
        })
        .map(Carrier::slot)
        .find(|(_, name)| {
            auth.key_name.as_ref().is_none_or(|given| given.eq_ignore_ascii_case(name))
        });
    let usual =
        Place::ALL.into_iter().find(|(_, at)| declared.is_some_and(|(there, _)| there == *at));
    let usual = usual.map_or(Place::Header, |(place, _)| place);
    let place = match auth.key_in {
        None if may_ask => prompt::line(
            "Send the key in a header, query or cookie",
            Some(&name_of(&usual)),
            |it| Place::from_str(it, true).map_err(|_| "answer header, query or cookie".to_owned()),
        )?,
        given => given.unwrap_or(usual),
    };
    auth.key_in = Some(place);
    let usual = declared.map(|(_, name)| name);
    let is_sendable = |name: &str| {
        Place::ALL.iter().any(|(it, at)| *it == place && Carrier::key(*at, name).is_some())
    };
    auth.key_name = Some(match auth.key_name.take() {
        Some(given) => given,
        None if may_ask => prompt::line("Under the name", usual.or(Some("X-Api-Key")), |name| {
            is_sendable(name).then(|| name.to_owned()).ok_or("that name cannot be sent".to_owned())
        })?,
        None => usual.map(str::to_owned).ok_or_else(|| {
            Diagnostic::error("usage::auth", "the description does not say where an API key goes")
                .help("add --key-name NAME, and --key-in if it is not a header")
        })?,
    });
    Ok(())
}
