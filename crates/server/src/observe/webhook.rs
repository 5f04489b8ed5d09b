//! Tells a chat or a pager that a call waits. The request itself is shown only after sign-in.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::Semaphore;
use toolkiln_base::Diagnostic;
use toolkiln_runtime::QueuedCall;

use crate::outbound;
use crate::team::SecureUrl;

const PAUSES: [u64; 3] = [0, 2, 10];
const AT_ONCE: usize = 4;

pub(super) struct Webhook {
    /// Whoever has it can post, so it is never logged.
    url: SecureUrl,
    site: String,
    turns: Arc<Semaphore>,
}

impl Webhook {
    pub(super) fn new(variable: &str, site: &str) -> Result<Self, Diagnostic> {
        // The URL itself may stand here by mistake.
        let is_name = variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let named = if is_name { variable } else { "the variable" };
        let url = std::env::var(variable).map_err(|_| "it is not set");
        let url = url.and_then(|url| url.trim().to_owned().try_into()).map_err(|why| {
            Diagnostic::error(
                "team::webhook",
                format!("{named}, which `team.webhook_env` names, cannot be used: {why}"),
            )
        })?;
        Ok(Self { url, site: site.to_owned(), turns: Arc::new(Semaphore::new(AT_ONCE)) })
    }

    pub(super) fn announce(&self, call: &QueuedCall) {
        let QueuedCall { id, service, tool, risk, caller, asked_at, .. } = call;
        let page = format!("{}/approvals#call-{id}", self.site);
        // Chats act on markup, so `text` has only words that neither a description nor a caller chose freely.
        let text = format!("A call of `{tool}` ({risk}) waits for an approver: {page}");
        let body = json!({
            "event": "call_waiting", "id": id, "service": service, "tool": tool, "risk": risk,
            "caller": caller, "asked_at": asked_at, "url": page, "text": text,
        });
        let (url, turns, id) = (self.url.clone(), self.turns.clone(), id.clone());
        tokio::spawn(async move {
            let mut cause = String::new();
            for seconds in PAUSES {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                let _turn = turns.acquire().await;
                match outbound::send(|client| client.post(url.as_str()).json(&body)).await {
                    Ok((status, _)) if status.is_success() => return,
                    Ok((status, _)) => cause = format!("it answered {status}"),
                    Err(error) => cause = error,
                }
            }
            tracing::warn!(id, cause, "the webhook was not told of a waiting call");
        });
    }
}
