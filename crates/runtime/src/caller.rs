//! Who makes a call.

use http::HeaderMap;

/// Budgets, confirmations, kept replies and audit records belong to the caller of this name.
///
/// It has no `Debug`, since it may hold secrets.
#[derive(Clone, Default)]
pub struct Caller {
    pub name: String,
    /// The OAuth token that the caller showed this server. It is never sent to an API.
    pub token: Option<String>,
    /// The caller's other headers, of which the operator may name one as a credential for the API.
    pub headers: HeaderMap,
}

impl Caller {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}
