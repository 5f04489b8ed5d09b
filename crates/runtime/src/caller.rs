//! Who makes a call.

use http::{HeaderMap, HeaderName};

const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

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

    /// The W3C trace context that came with the call, if it is well formed.
    pub(crate) fn traceparent(&self) -> Option<&str> {
        let text = self.headers.get(TRACEPARENT)?.to_str().ok()?;
        let is_hex = |part: &str| part.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'));
        let lengths = text.split('-').map(|part| if is_hex(part) { part.len() } else { 0 });
        lengths.eq([2, 32, 16, 2]).then_some(text)
    }

    pub fn with_traceparent(mut self, traceparent: &str) -> Self {
        self.headers.extend(traceparent.parse().ok().map(|value| (TRACEPARENT, value)));
        self
    }
}
