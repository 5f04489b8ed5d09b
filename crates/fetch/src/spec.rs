use std::path::Path;

use toolkiln_base::Diagnostic;
use toolkiln_ingest::address;
use url::Url;

/// What was given as a description.
#[derive(Clone)]
pub enum Spec<'a> {
    File(&'a Path),
    Url(Url),
}

impl<'a> Spec<'a> {
    /// No error repeats `given`: in a URL that does not parse, nothing says which part is the secret.
    pub fn parse(given: &'a Path) -> Result<Self, Diagnostic> {
        if lacks_scheme(given) {
            return Err(Diagnostic::error("usage::spec", "there is no file of that name")
                .help("if it is a URL, start it with http:// or https://"));
        }
        let Some(text) = given.to_str().filter(|_| Self::is_url(given)) else {
            return Ok(Self::File(given));
        };
        match Url::parse(text) {
            Ok(url) if address::is_web(&url) => Ok(Self::Url(url)),
            Ok(url) => Err(Diagnostic::error(
                "usage::spec",
                format!("a description cannot be fetched over `{}`", url.scheme()),
            )
            .help("give an http or https URL, or the path of a file")),
            Err(error) => Err(Diagnostic::error(
                "usage::spec",
                format!("the description's URL cannot be used: {error}"),
            )
            .help("percent-encode any of / ? # in a password, or give it with --fetch-header")),
        }
    }

    /// Whether `given` is meant as a URL, well formed or not.
    pub fn is_url(given: &Path) -> bool {
        given.to_str().and_then(|text| text.split_once("://")).is_some_and(|(scheme, _)| {
            // One letter is a Windows drive.
            scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
    }

    /// `given` as it may be printed or saved: a URL loses its user, password and secret query values.
    pub fn shown(given: &Path) -> String {
        match Spec::parse(given) {
            Ok(Spec::File(path)) => path.display().to_string(),
            Ok(Spec::Url(url)) => address::public(&url).into(),
            Err(_) => "URL".to_owned(),
        }
    }
}

/// As in `localhost:8000/openapi.json`.
fn lacks_scheme(given: &Path) -> bool {
    let text = given.to_string_lossy();
    let port = text.split('/').next().and_then(|authority| authority.rsplit_once(':'));
    port.is_some_and(|(_, port)| port.parse::<u16>().is_ok()) && !given.exists()
}
