//! Where requests go, and which key may go with them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Diagnostic, text, wire};
use url::Url;

use crate::ModelFlags;

/// The protocol that an endpoint speaks.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Provider {
    OpenAi,
    Anthropic,
}

impl Provider {
    fn own_url(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1/",
            Self::Anthropic => "https://api.anthropic.com/v1/",
        }
    }

    fn own_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    fn route(self) -> &'static str {
        match self {
            Self::OpenAi => "chat/completions",
            Self::Anthropic => "messages",
        }
    }
}

/// Not `Debug`, because it holds the key.
pub(crate) struct Endpoint {
    pub(crate) provider: Provider,
    pub(crate) model: String,
    /// The whole URL that is posted to.
    pub(crate) url: Url,
    key: Option<String>,
}

impl Endpoint {
    pub(crate) fn of(
        flags: &ModelFlags,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Diagnostic> {
        let unnamed = |what: &str| {
            Diagnostic::error("model::unnamed", format!("no {what} is named")).help(
                "give `--model NAME`, with `--provider openai`, `--provider anthropic` or `--model-url URL`",
            )
        };
        let model = flags.model.clone().filter(|name| !name.trim().is_empty());
        let model = model.ok_or_else(|| unnamed("model"))?;
        let provider = flags.provider.or(flags.model_url.as_ref().map(|_| Provider::OpenAi));
        let provider = provider.ok_or_else(|| unnamed("endpoint"))?;
        let url = posted_url(flags.model_url.as_deref().unwrap_or(provider.own_url()), provider)?;
        let is_vendors =
            Url::parse(provider.own_url()).is_ok_and(|own| own.origin() == url.origin());
        let variable =
            flags.model_key_env.as_deref().or(is_vendors.then(|| provider.own_variable()));
        let key = variable.map(|variable| key_in(variable, environment)).transpose()?;
        let endpoint = Self { provider, model, url, key };
        if endpoint.key.is_some() && endpoint.url.scheme() == "http" && !endpoint.is_loopback() {
            let message = format!("the key would go to {} in the clear", endpoint.origin());
            return Err(Diagnostic::error("model::insecure", message)
                .help("use https, or a tunnel that ends on localhost"));
        }
        Ok(endpoint)
    }

    /// What may be shown of the URL, whose path and query can hold a secret.
    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        wire::is_loopback(&self.url)
    }

    pub(crate) fn has_key(&self) -> bool {
        self.key.is_some()
    }

    pub(crate) fn headers(&self) -> Vec<(String, String)> {
        let key = self.key.iter().map(|key| match self.provider {
            Provider::OpenAi => ("authorization".into(), format!("Bearer {key}")),
            Provider::Anthropic => ("x-api-key".into(), key.clone()),
        });
        let version = (self.provider == Provider::Anthropic)
            .then(|| ("anthropic-version".into(), "2023-06-01".into()));
        key.chain(version).collect()
    }

    /// `text` from the endpoint, which may echo the key, without it.
    pub(crate) fn scrub(&self, text: &str) -> String {
        without(text, self.key.as_deref().unwrap_or_default())
    }

    /// The same, short and on one line, for a message. An error often repeats the URL's query.
    pub(crate) fn quote(&self, text: &str) -> String {
        let written = self.url.query().unwrap_or_default().split('&');
        let written = written.filter_map(|pair| Some(pair.split_once('=')?.1.into()));
        let values = self.url.query_pairs().map(|(_, value)| value).chain(written);
        let text = values.fold(self.scrub(text), |text, value| without(&text, &value));
        text::one_line(&text::shorten(&text::squeeze(&text), 300)).into_owned()
    }
}

fn without(text: &str, secret: &str) -> String {
    // Local servers take a placeholder such as `none`, which is no secret and is a common word.
    if secret.len() < 8 { text.to_owned() } else { text.replace(secret, "[redacted]") }
}

/// Takes a bare host, a base or the whole route, since each is what some server's manual prints.
fn posted_url(written: &str, provider: Provider) -> Result<Url, Diagnostic> {
    let invalid = |why: &str| Diagnostic::error("model::url", format!("`--model-url` {why}"));
    let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        invalid("is not an http or https URL").help("write it like http://localhost:8080/v1")
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("holds a credential")
            .help("put the key in a variable, and name that with `--model-key-env`"));
    }
    let (base, route) = (url.path().trim_end_matches('/'), provider.route());
    let path = match base.strip_suffix(route).and_then(|base| base.strip_suffix('/')) {
        Some(_) => base.to_owned(),
        None if base.is_empty() => format!("/v1/{route}"),
        None => format!("{base}/{route}"),
    };
    url.set_path(&path);
    Ok(url)
}

fn key_in(
    variable: &str,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<String, Diagnostic> {
    let wrong = |message: String| Diagnostic::error("model::key", message);
    // What is not a variable's name is likely the key itself, so it is not repeated.
    if variable.is_empty() || !variable.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
        return Err(wrong("`--model-key-env` takes the name of a variable, not a key".into()));
    }
    match environment(variable).as_deref().map(str::trim) {
        None | Some("") => {
            let is_name = !variable.bytes().any(|b| b.is_ascii_lowercase())
                && variable.split('_').all(|word| word.len() < 16);
            let shown = if is_name { variable } else { "the variable of `--model-key-env`" };
            Err(wrong(format!("{shown} is not set")).help("set it to the endpoint's key"))
        }
        Some(key) if key.bytes().all(|b| b.is_ascii_graphic()) => Ok(key.to_owned()),
        Some(_) => Err(wrong(format!("{variable} holds a character that no key has"))),
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    /// The URL and the key, or the code of the refusal. Nothing is sent.
    fn resolved(line: &str) -> String {
        let command = ModelFlags::augment_args(clap::Command::new("it"));
        let matches = command.get_matches_from(format!("it --model m {line}").split_whitespace());
        let environment = |name: &str| (name != "UNSET").then(|| format!("<{name}>"));
        match Endpoint::of(&ModelFlags::from_arg_matches(&matches).unwrap(), environment) {
            Ok(endpoint) => format!("{} {}", endpoint.url, endpoint.key.unwrap_or_default()),
            Err(refusal) => refusal.code.to_owned(),
        }
    }

    #[test]
    fn a_vendors_key_goes_only_to_that_vendor_unless_it_is_named() {
        for (line, expected) in [
            ("--provider openai", "https://api.openai.com/v1/chat/completions <OPENAI_API_KEY>"),
            ("--provider anthropic", "https://api.anthropic.com/v1/messages <ANTHROPIC_API_KEY>"),
            (
                "--model-url https://api.openai.com.test",
                "https://api.openai.com.test/v1/chat/completions ",
            ),
            ("--model-url http://api.openai.com/v1", "http://api.openai.com/v1/chat/completions "),
            (
                "--model-url https://api.anthropic.com",
                "https://api.anthropic.com/v1/chat/completions ",
            ),
            (
                "--provider anthropic --model-url http://localhost:1/x/",
                "http://localhost:1/x/messages ",
            ),
            (
                "--model-url https://a.test/chat/completions?v=1 --model-key-env K",
                "https://a.test/chat/completions?v=1 <K>",
            ),
            (
                "--model-url http://[::1]:1 --model-key-env K",
                "http://[::1]:1/v1/chat/completions <K>",
            ),
            ("--model-url http://a.test --model-key-env K", "model::insecure"),
            ("--model-url https://me:secret@a.test", "model::url"),
            ("--model-url localhost:8080", "model::url"),
            ("--provider openai --model-key-env UNSET", "model::key"),
            ("--provider openai --model-key-env sk-123", "model::key"),
            ("", "model::unnamed"),
        ] {
            assert_eq!(resolved(line), expected, "{line}");
        }
    }
}
