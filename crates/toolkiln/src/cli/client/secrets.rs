//! Keeps secrets out of the files that toolkiln writes for others. No error here repeats one.

use toolkiln::base::wire::Location;
use toolkiln::base::{Diagnostic, secret};
use toolkiln::ir::Api;

use super::typed::Given;

/// Refuses a URL with a user, a password, or a query parameter that is named like a secret.
pub(in crate::cli) fn refuse_in_url(text: &str) -> Result<(), Diagnostic> {
    let Ok(url) = url::Url::parse(text) else { return Ok(()) };
    let is_secret = |name: &str| {
        secret::is_secret_name(name) || ["key", "sig"].contains(&name.to_lowercase().as_str())
    };
    let what = if !url.username().is_empty() || url.password().is_some() {
        "a user name or password".to_owned()
    } else if let Some((name, _)) = url.query_pairs().find(|(name, _)| is_secret(name)) {
        format!("the parameter `{name}`")
    } else {
        return Ok(());
    };
    let message = format!("the URL holds {what}, and a secret is never written to a file");
    Err(Diagnostic::error("usage::secret", message)
        .help("give the URL without it, or download the description and name the file"))
}

/// Refuses a flag that holds a credential. `api` adds the headers that it declares as such.
pub(super) fn refuse_in_flags(flags: &[Given], api: Option<&Api>) -> Result<(), Diagnostic> {
    let is_declared = |name: &str| {
        let schemes = api.into_iter().flat_map(|api| api.schemes.values());
        schemes
            .filter_map(|scheme| Some(scheme.value.carrier.as_ref()?.slot()))
            .any(|(location, slot)| location == Location::Header && slot.eq_ignore_ascii_case(name))
    };
    for given in flags {
        let Some(text) = given.value.as_deref().and_then(|value| value.to_str()) else { continue };
        let header = given.flag.as_ref().filter(|flag| flag.ends_with("header"));
        let Some((flag, (name, value))) = header.zip(text.split_once(':')) else {
            refuse_in_url(text)?;
            continue;
        };
        let (name, value) = (name.trim(), value.trim().to_ascii_lowercase());
        let has_scheme = ["bearer ", "basic ", "token "].iter().any(|it| value.starts_with(it));
        if secret::is_secret_name(name) || is_declared(name) || has_scheme {
            let message =
                format!("--{flag} `{name}` holds a secret, which would be stored in the entry");
            return Err(Diagnostic::error("usage::secret", message).help(format!(
                "use --bearer-env VAR, or a --config with `headers: {{{name}: {{env: VAR}}}}`"
            )));
        }
    }
    Ok(())
}
