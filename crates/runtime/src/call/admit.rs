//! Lets a non-read through: its confirmation, its budget and its record, all or none.

use toolkiln_base::{Digest, Hasher};

use super::trail::Trail;
use super::{Channel, Consent, Prepared, Question, Step};
use crate::audit::{Audit, Decision, Record};
use crate::http::Request;
use crate::state::{Admission, Claim, Proof};
use crate::{CallError, Code, QueuedCall, Runtime, StateError};

impl Runtime {
    /// Whose budget a call draws on. Not the tool's digest: an edit to its text must not refill it.
    pub(super) fn account(&self, call: &Prepared<'_>) -> String {
        let (caller, service) = (&self.caller.name, &self.surface.service.name);
        format!("{caller} {service} {} {}", call.server, call.tool.operation.shape())
    }

    /// What a confirmation covers.
    pub(super) fn fingerprint(&self, call: &Prepared<'_>) -> Digest {
        let mut hasher = Hasher::default();
        hasher
            .digest(&call.tool.digest)
            .text(&call.server)
            // Two mounts of one API differ in nothing else but their credentials.
            .text(&self.surface.service.name)
            .text(self.settings.approvers.as_deref().unwrap_or_default())
            .text(&self.caller.name)
            .json(&call.arguments);
        call.additions.personal.iter().for_each(|own| _ = hasher.text(own));
        // A fixed header may pick a tenant, and the person saw it.
        hasher.json(&self.settings.soap_headers.clone().into());
        hasher.json(&self.settings.soap_arguments.clone().into());
        let fixed = call.additions.masked(&Request::default()).headers;
        fixed
            .iter()
            .fold(&mut hasher, |hasher, (name, value)| hasher.text(name).text(value))
            .finish()
    }

    /// Why a non-read is refused when the store or the audit file fails.
    pub(super) fn unrecorded(&self, cause: &StateError) -> CallError {
        match (self.state().shared(), cause) {
            (Some(_), StateError::Io(_)) => CallError::not_configured(
                format!("the call cannot be recorded: {cause}"),
                "make the audit file writable, with room on its disk",
            ),
            (Some(_), _) => CallError::new(
                Code::StoreUnavailable,
                format!("this server's store cannot be used, so only reads run: {cause}"),
                "Nothing was sent. Wait and call again, which may need a new confirmation. If it lasts, tell the user.",
            )
            .with("retry_after_seconds", 5),
            (None, _) => CallError::not_configured(
                format!("the call cannot be recorded (state folder `{}`): {cause}", self.state()),
                "make TOOLKILN_STATE_DIR and the audit file writable, with room on their disk",
            ),
        }
    }

    /// Spends a non-read's confirmation and budget and records it, or does none of these.
    pub(super) async fn admit(
        &self,
        call: &Prepared<'_>,
        consent: Consent,
        trail: &mut Trail,
    ) -> Result<(), Step> {
        let (tool, caller) = (call.tool, &self.caller.name);
        let proof = match consent {
            _ if !tool.policy.confirm && call.resolved.is_none() => Proof::NotNeeded,
            Consent::CanAsk if !self.settings.operator_confirms => Proof::CanAsk,
            Consent::Answer { ticket, yes, channel } if !self.settings.operator_confirms => {
                let through = if matches!(channel, Channel::Client) {
                    "in the client"
                } else {
                    "at the terminal"
                };
                Proof::Answer { ticket, yes, by: format!("{caller} {through}") }
            }
            _ => Proof::Queue(Box::new(QueuedCall {
                id: String::new(),
                service: self.surface.service.title.clone(),
                tool: tool.name.clone(),
                risk: tool.risk,
                caller: caller.clone(),
                asked_at: trail.record.time.clone(),
                request: call.preview(),
                approvers: self.settings.approvers.clone(),
            })),
        };
        let claim = Claim {
            fingerprint: trail
                .record
                .call_digest
                .unwrap_or_else(|| self.fingerprint(call))
                .to_string(),
            account: self.account(call),
            budget: tool.policy.budget,
            proof,
        };
        let (commons, record) = (self.commons.clone(), trail.record.clone());
        let begin = move |audit: &Audit, decided_by: Option<String>| {
            let decision =
                if decided_by.is_some() { Decision::Confirmed } else { Decision::Allowed };
            let record = Record { decision, decided_by, ..record };
            let open = audit.begin(&record).map_err(|error| {
                std::io::Error::other(format!("audit file `{}`: {error}", audit.path().display()))
            })?;
            Ok(Trail { record, open: Some(open) })
        };
        let turn = self.commons.admitting.acquire().await;
        let admit = move || {
            let mut begun = None;
            let record = |by| begin(&commons.audit, by).map(|trail| begun = Some(trail));
            (commons.state.admit(&claim, record), begun)
        };
        let (admission, begun) = tokio::task::spawn_blocking(admit)
            .await
            .unwrap_or_else(|error| (Err(std::io::Error::other(error).into()), None));
        drop(turn);
        match (&admission, begun) {
            (Ok(_), Some(begun)) => *trail = begun,
            // The store failed after the line was written, which must not go on saying `sent`.
            (_, begun) => trail.open = begun.and_then(|begun| begun.open),
        }
        Err(match admission.map_err(|error| self.unrecorded(&error))? {
            Admission::Granted(()) => return Ok(()),
            Admission::Ask { ticket } => {
                let message = format!(
                    "Run {} ({}) on {}?\n\n{}",
                    tool.name,
                    tool.risk,
                    self.surface.service.title,
                    call.preview()
                );
                Step::Ask(Question { ticket, message })
            }
            Admission::Pending { id, new } => {
                trail.record.decision = Decision::Queued;
                if let (Some(observer), Some(call)) = (&self.commons.observer, new) {
                    observer.queued(&call);
                }
                let advice = self.settings.confirm_advice.replace("{id}", &id);
                let next = format!("{advice} Then repeat this exact call.");
                CallError::new(
                    Code::ConfirmationPending,
                    "nothing was sent: the call waits for a person",
                    next,
                )
                .with("id", id)
                .into()
            }
            Admission::Declined { by, reason } => {
                (trail.record.decision, trail.record.decided_by) = (Decision::Declined, Some(by));
                let error = CallError::new(
                    Code::ConfirmationDeclined,
                    "nothing was sent: the call was not confirmed",
                    "Do not repeat it unless the user asks.",
                );
                reason.into_iter().fold(error, |error, reason| error.with("reason", reason)).into()
            }
            Admission::OverBudget(exceeded) => exceeded.into(),
            Admission::QueueFull => {
                let error = CallError::new(
                    Code::RateLimited,
                    "the queue has no room: too many calls, or too large ones, wait for a person",
                    "Nothing was sent. Tell the user.",
                );
                error.with("retry_after_seconds", 600).into()
            }
        })
    }
}
