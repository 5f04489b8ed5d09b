//! Which of a tool's alternatives a call uses.

use toolkiln_base::wire::Carrier;
use toolkiln_surface::{Credential, Source};

use super::{sendable, variable};
use crate::{CallError, Caller, Code, OauthError};

/// The first alternative that can be had. Where callers bring their own, there must be one.
pub(super) fn choose<'a>(
    alternatives: &'a [Vec<Credential>],
    caller: &Caller,
) -> Result<Option<&'a Vec<Credential>>, CallError> {
    let is_there = |credential: &Credential| match &credential.source {
        Source::Caller { caller_header } => caller.headers.contains_key(caller_header),
        Source::Oauth { oauth } => !oauth.per_caller || caller.token.is_some(),
        source => source.variables().all(|name| variable(name).is_some()),
    };
    let chosen = alternatives.iter().find(|all| all.iter().all(is_there));
    let personal = alternatives.iter().find(|all| all.iter().any(|it| it.source.is_per_caller()));
    let lacking = personal.filter(|_| chosen.is_none()).into_iter().flatten();
    for credential in lacking.filter(|credential| !is_there(credential)) {
        match &credential.source {
            Source::Caller { caller_header } => return Err(unusable(caller_header, "is missing")),
            Source::Oauth { .. } => return Err(OauthError::NoCallerToken.into()),
            source => source.variables().try_for_each(|name| sendable(name).map(drop))?,
        }
    }
    Ok(chosen)
}

fn unusable(header: &str, fault: &str) -> CallError {
    CallError::new(
        Code::MissingCredential,
        format!("the caller's `{header}` header {fault}"),
        "Nothing was sent. Tell the user: their MCP client must send their own credential for the API in that header, over HTTP.",
    )
}

pub(super) fn from_caller(
    caller: &Caller,
    header: &str,
    carrier: &Carrier,
) -> Result<String, CallError> {
    let mut values = caller.headers.get_all(header).iter();
    let value = values.next().filter(|_| values.next().is_none()).and_then(|it| it.to_str().ok());
    // A `;` would start a cookie of the caller's choosing.
    let is_stray =
        |c: char| c.is_control() || (c == ';' && matches!(carrier, Carrier::Cookie { .. }));
    match value.map(str::trim).filter(|value| !value.is_empty() && !value.contains(is_stray)) {
        None => Err(unusable(header, "is empty, repeated or not plain text")),
        Some(value) if caller.token.as_ref().is_some_and(|token| value.contains(token)) => {
            Err(unusable(header, "holds their token for this server, which is never sent on"))
        }
        Some(value) => Ok(value.to_owned()),
    }
}

/// What to tell the model if the API refuses these.
pub(super) fn advice(credentials: &[Credential]) -> String {
    let sources = Credential::sources(credentials);
    if let Some(need) = credentials.iter().find_map(|it| it.source.oauth()) {
        let renewal = "After a 401 the next call gets a new token, if the provider gives one.";
        let whose = if need.per_caller { "caller" } else { "account" };
        return format!(
            "The API refused {sources}: the {whose} may lack a scope or a permission. {renewal}"
        );
    }
    let whole = credentials.iter().filter(|it| it.source.variables().count() < 2);
    let forms: String =
        whole.map(|it| format!(", and it must be {}", it.carrier.expects())).collect();
    format!("The credential in {sources} was sent. It may have lapsed or lack permission{forms}.")
}
