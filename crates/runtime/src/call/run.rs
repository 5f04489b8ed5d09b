//! Lets a prepared call through, sends it, and reads its reply.

use std::sync::atomic::{AtomicBool, Ordering};

use toolkiln_base::Risk;
use toolkiln_surface::Retry;

use super::prepare::FAKE_SERVER;
use super::trail::Trail;
use super::{Answer, Consent, Prepared, Step, cancellation};
use crate::audit::Decision;
use crate::redact::Redactor;
use crate::reply::{Body, Shaper};
use crate::send::Exchange;
use crate::{FakeRequest, Runtime, random};

impl Runtime {
    pub(super) async fn run<'a>(
        &self,
        mut call: Prepared<'a>,
        consent: Consent,
        cancelled: impl Future<Output = ()>,
        trail: Option<&mut Trail>,
    ) -> Result<Answer<'a>, Step> {
        let tool = call.tool;
        let is_read = tool.risk == Risk::Read;
        match trail {
            Some(trail) if !is_read => self.admit(&call, consent, trail).await?,
            trail => trail.into_iter().for_each(|trail| trail.record.decision = Decision::Allowed),
        }
        add_idempotency_key(&mut call);

        let exchange = if let Some(fake) = self.settings.fake_for(tool) {
            let request = FakeRequest {
                operation: &tool.operation,
                risk: tool.risk,
                arguments: &call.arguments,
                method: &call.request.method,
                path: call.request.address.trim_start_matches(FAKE_SERVER),
            };
            Exchange { result: Ok(fake.answer(&request)), in_doubt: false }
        } else {
            let is_cancelled = AtomicBool::new(false);
            let give_up = async {
                cancelled.await;
                is_cancelled.store(true, Ordering::Relaxed);
                if !is_read {
                    std::future::pending::<()>().await;
                }
            };
            tokio::select! {
                biased;
                () = give_up => return Err(cancellation().into()),
                exchange = self.exchange(tool, &call.request, &mut call.additions, || is_cancelled.load(Ordering::Relaxed)) => exchange,
            }
        };
        let redactor = Redactor::new(
            &call.additions.secrets,
            &tool.policy.redaction,
            &self.surface.secret_shapes,
        );
        let shaper = Shaper {
            tool,
            settings: &self.settings,
            schemas: &self.surface.schemas,
            redactor,
            advice: &call.additions.advice,
        };
        let mut reply =
            shaper.shape(exchange).map_err(|error| self.present_error(error, tool.risk))?;
        if let Some(body) =
            self.settings.hooks.as_ref().and_then(|hooks| hooks.after(tool, reply.json()?.0))
        {
            reply.body = Body::Json(body.to_string());
        }
        let address = call.with_masks.unwrap_or(call.request).address;
        Ok(Answer { tool, arguments: call.arguments, address, reply })
    }
}

/// Makes up a key where the API takes one and the caller gave none.
fn add_idempotency_key(call: &mut Prepared<'_>) {
    let Retry::WithKey(key) = &call.tool.policy.retry else { return };
    let header = call
        .tool
        .arguments
        .iter()
        .find(|argument| argument.name == *key)
        .and_then(|argument| argument.placement.parameter());
    if let Some(header) =
        header.filter(|header| call.request.header(&header.name).is_none_or(str::is_empty))
    {
        call.request.set_header(&header.name, random::uuid());
    }
}
