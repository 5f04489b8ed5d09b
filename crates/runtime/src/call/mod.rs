//! The steps of a call, in the order that makes a refusal cost nothing.

mod admit;
mod compound;
mod consent;
mod offer;
mod prepare;
mod run;
mod seat;
mod trail;

use std::pin::{Pin, pin};
use std::time::Instant;

use serde_json::{Map, Value};
use toolkiln_base::{Risk, ToolName};
use toolkiln_surface::Tool;

pub use self::consent::{Channel, Consent, Question, Step};
use self::prepare::Prepared;
use crate::reply::Reply;
use crate::result::Selection;
use crate::{CallError, Code, Runtime};

/// One request that is to be made.
struct Order<'a> {
    tool: &'a ToolName,
    arguments: Map<String, Value>,
    /// The compound that it is a step of.
    through: Option<&'a ToolName>,
    /// How a lookup led to it. Such a change is always confirmed, since the caller never saw its target.
    resolved: Option<String>,
}

/// A request that was made, and its whole reply.
pub(crate) struct Answer<'a> {
    pub(crate) tool: &'a Tool,
    /// As they were sent, pinned ones too, with each secret masked.
    pub(crate) arguments: Value,
    /// The request's URL without its query.
    pub(crate) address: String,
    pub(crate) reply: Reply,
}

impl Answer<'_> {
    pub(crate) fn argument(&self, path: &[String]) -> Option<&Value> {
        path.iter().try_fold(&self.arguments, |value, step| value.get(step))
    }
}

impl Runtime {
    /// The request that a call would send first, with credentials masked. Nothing is sent or spent.
    pub fn preview(
        &self,
        name: &str,
        mut arguments: Map<String, Value>,
    ) -> Result<String, CallError> {
        let offer = self.offer(name)?;
        take_selection(&offer.select_name(), &mut arguments)?;
        let order = self.first_order(offer, &arguments)?;
        let (tool, live) = self.runnable(order.tool)?;
        let mut request = self.prepare(tool, live, order.arguments, None)?.preview();
        request.extend(self.composite(name).map(|(_, steps)| {
            format!(
                "\n\nThen `{}`, if exactly one record matches and a person confirms.",
                steps.action
            )
        }));
        Ok(request)
    }

    /// Makes a call, or asks for a confirmation first. Once `cancelled` ends, a read is dropped; a
    /// change that was sent is still waited for, so that its outcome is recorded.
    pub async fn call(
        &self,
        name: &str,
        mut arguments: Map<String, Value>,
        consent: Consent,
        cancelled: impl Future<Output = ()>,
    ) -> Step {
        let mut cancelled = pin!(cancelled);
        let begun = self.offer(name).and_then(|offer| {
            let select = offer.select_name();
            let selection = take_selection(&select, &mut arguments)?;
            Ok((self.first_order(offer, &arguments)?, select, selection))
        });
        let (mut order, select, selection) = match begun {
            Ok(begun) => begun,
            Err(error) => return self.refuse(name, error),
        };
        if let Some((compound, steps)) = self.composite(name) {
            match self.resolve(compound, steps, order, arguments, cancelled.as_mut()).await {
                Ok(action) => order = action,
                Err(error) => return self.refuse(name, error),
            }
        }
        match self.perform(order, consent, cancelled).await {
            Ok(mut answer) => {
                if let Some((_, steps)) = self.composite(name) {
                    self.hide_shared_pins(steps, &mut answer);
                }
                Step::Done(Ok(self.present(answer, &select, selection)))
            }
            Err(step) => step,
        }
    }

    fn refuse(&self, name: &str, error: CallError) -> Step {
        self.record_refusal(name, &error);
        error.into()
    }

    /// One request, from its arguments to its audit line.
    async fn perform(
        &self,
        order: Order<'_>,
        consent: Consent,
        mut cancelled: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<Answer<'_>, Step> {
        let started = Instant::now();
        let (tool, live) = self.runnable(order.tool)?;
        let _sending =
            if tool.risk == Risk::Read { None } else { Some(self.commons.sending.read().await) };
        let mut trail = self.trail(tool.name.as_str(), Some(tool), order.through);
        let authorized = async {
            let mut call = self.prepare(tool, live, order.arguments, order.resolved)?;
            self.authorize(&call.request, &mut call.additions).await.map(|()| call)
        };
        let authorized = tokio::select! {
            biased;
            call = authorized => call,
            () = cancelled.as_mut() => Err(cancellation()),
        };
        let result = match authorized {
            Ok(call) => self.run_seated(call, consent, cancelled, trail.as_mut()).await,
            Err(error) => Err(error.into()),
        };
        match (&result, trail) {
            (Ok(answer), Some(trail)) => self.close(trail, Ok(answer.reply.status), started),
            (Err(Step::Done(Err(error))), Some(trail)) => self.close(trail, Err(error), started),
            _ => {}
        }
        result
    }
}

fn cancellation() -> CallError {
    CallError::new(
        Code::Cancelled,
        "the caller cancelled the call",
        "Call again if it is still wanted.",
    )
}

/// It is no part of the request, and so no part of what a person confirms.
fn take_selection(
    name: &str,
    arguments: &mut Map<String, Value>,
) -> Result<Option<Selection>, CallError> {
    let selection = match arguments.shift_remove(name) {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::String(text)) if text.trim().is_empty() => return Ok(None),
        Some(Value::String(text)) => Selection::new(&text),
        Some(_) => Err("must be a JMESPath expression in a string".to_owned()),
    };
    selection
        .map(Some)
        .map_err(|problem| CallError::invalid_arguments(vec![format!("`{name}` {problem}")]))
}
