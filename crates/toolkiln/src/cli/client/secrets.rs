//! Keeps secrets out of the files that toolkiln writes for others. No error here repeats one.

use toolkiln::base::{Diagnostic, secret};
use toolkiln::ingest::address;
use toolkiln::ir::Api;

use super::typed::{Given, is_url};

/// Refuses a URL with a user, a password, or a query parameter that is named like a secret.
pub(in crate::cli) fn refuse_in_url(text: &str) -> Result<(), Diagnostic> {
    if !is_url(text) || address::shown(text) == text {
        return Ok(());
    }
    let message =
        "the URL holds a password or a secret parameter, which is never written to a file";
    Err(Diagnostic::error("usage::secret", message).help(
        "leave it out and use --fetch-header-env 'Name: VAR', or download the description and name the file",
    ))
}

/// Refuses a flag that holds a credential. `api` adds the headers that it declares as such.
pub(super) fn refuse_in_flags(flags: &[Given], api: Option<&Api>) -> Result<(), Diagnostic> {
    let declared = api.map(Api::credential_headers).unwrap_or_default();
    for given in flags {
        let Some(text) = given.value.as_deref().and_then(|value| value.to_str()) else { continue };
        match (given.flag.as_deref(), text.split_once(':')) {
            // A header that only fetches the description is there to be let in, whatever its name.
            (Some("fetch-header"), _) => {
                let message =
                    "the value of --fetch-header may be a secret, and would be stored in the entry";
                return Err(Diagnostic::error("usage::secret", message)
                    .help("use --fetch-header-env 'Name: VAR'"));
            }
            (Some("header"), Some((name, value))) => refuse_header(name.trim(), value, &declared)?,
            _ => refuse_in_url(text)?,
        }
    }
    Ok(())
}

fn refuse_header(name: &str, value: &str, declared: &[String]) -> Result<(), Diagnostic> {
    if !secret::is_secret_header(name, value, declared) {
        return Ok(());
    }
    let message = format!("--header `{name}` holds a secret, which would be stored in the entry");
    Err(Diagnostic::error("usage::secret", message).help(format!(
        "use --bearer-env VAR, or a --config with `headers: {{{name}: {{env: VAR}}}}`"
    )))
}
