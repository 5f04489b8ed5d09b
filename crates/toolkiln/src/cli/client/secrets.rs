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
        let header = given.flag.as_ref().filter(|flag| flag.ends_with("header"));
        let Some((flag, (name, value))) = header.zip(text.split_once(':')) else {
            refuse_in_url(text)?;
            continue;
        };
        let name = name.trim();
        if secret::is_secret_header(name, value, &declared) {
            let message =
                format!("--{flag} `{name}` holds a secret, which would be stored in the entry");
            let help = if flag == "header" {
                format!(
                    "use --bearer-env VAR, or a --config with `headers: {{{name}: {{env: VAR}}}}`"
                )
            } else {
                format!("use --{flag}-env '{name}: VAR'")
            };
            return Err(Diagnostic::error("usage::secret", message).help(help));
        }
    }
    Ok(())
}
