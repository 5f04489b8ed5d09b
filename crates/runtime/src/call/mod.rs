//! The steps of a call, in the order that makes a refusal cost nothing.

mod admit;
mod compound;
mod seat;
mod trail;

use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::{Map, Value};
use toolkiln_base::wire::{Binding, Server};
use toolkiln_base::{Risk, ToolName, text};
use toolkiln_surface::{Offer, Retry, Tool};

use self::trail::Trail;
use crate::audit::Decision;
use crate::credentials::Additions;
use crate::http::Request;
use crate::redact::Redactor;
use crate::reply::{Body, Reply, Shaper};
use crate::result::Selection;
use crate::send::Exchange;
use crate::{
    CallError, Code, FakeRequest, Live, Output, Runtime, arguments, http, preview, random, soap,
};

/// What the caller can offer toward a confirmation. A model must have no way to choose it.
#[derive(Clone, Debug)]
pub enum Consent {
    /// Nobody can be asked, so the call is queued for an operator.
    Unavailable,
    /// A person can be asked, and has not been.
    CanAsk,
    /// What a person answered to a [`Question`].
    Answer { ticket: String, yes: bool, channel: Channel },
}

#[derive(Clone, Copy, Debug)]
pub enum Channel {
    Client,
    Terminal,
}

/// What a person must be asked before the call is made again with their answer.
#[derive(Debug)]
pub struct Question {
    /// Good for one answer about exactly this call.
    pub ticket: String,
    pub message: String,
}

#[derive(Debug)]
pub enum Step {
    Done(Result<Output, CallError>),
    Ask(Question),
}

impl<E: Into<CallError>> From<E> for Step {
    fn from(error: E) -> Self {
        Self::Done(Err(error.into()))
    }
}

/// One request that is to be made.
struct Order<'a> {
    tool: &'a ToolName,
    arguments: Map<String, Value>,
    /// The compound that it is a step of.
    through: Option<&'a ToolName>,
    /// How a lookup led to it. Such a change is always confirmed, since the caller never saw its target.
    resolved: Option<String>,
}

/// A call with valid arguments, encoded and not yet let through.
struct Prepared<'a> {
    tool: &'a Tool,
    server: String,
    arguments: Value,
    request: Request,
    additions: Additions,
    resolved: Option<String>,
}

impl Prepared<'_> {
    fn preview(&self) -> String {
        let request =
            preview::render(self.tool, &self.additions.masked(&self.request), &self.arguments);
        self.resolved.iter().cloned().chain([request]).collect::<Vec<_>>().join("\n\n")
    }
}

/// A request that was made, and its whole reply.
pub(crate) struct Answer<'a> {
    pub(crate) tool: &'a Tool,
    /// As they were sent, pinned ones too.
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

/// The server of a fake API, which no request can reach.
const FAKE_SERVER: &str = "http://mock.invalid";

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

    /// What a caller gets by `name`. The error says why there is nothing, and what to do instead.
    pub fn offer(&self, name: &str) -> Result<Offer<'_>, CallError> {
        let shown = text::shorten(name, 80);
        if let Some(tool) = self.tool(name) {
            let Some((merged, selector, view)) = self.surface.view_of(tool) else {
                return Ok(Offer::Tool(tool));
            };
            let next = format!("Call `{merged}` with `{selector}` set to `{view}`.");
            return Err(CallError::new(
                Code::NotOffered,
                format!("`{shown}` is merged into `{merged}`"),
                next,
            ));
        }
        if let Some(compound) = self.compound(name) {
            return Ok(Offer::Compound(compound));
        }
        Err(match self.surface.withheld.iter().find(|tool| tool.name.as_str() == name) {
            Some(tool) => {
                let message = format!("`{shown}` is {}: {}", tool.status, tool.reasons.join("; "));
                CallError::new(
                    Code::NotOffered,
                    message,
                    "Tell the user: only a reviewer can change this.",
                )
            }
            None => {
                let meant = text::nearest(name, self.surface.offers().map(|it| it.name().as_str()));
                let next = meant.map_or_else(
                    || "List the tools.".to_owned(),
                    |meant| format!("Did you mean `{meant}`?"),
                );
                CallError::new(Code::UnknownTool, format!("there is no tool `{shown}`"), next)
            }
        })
    }

    fn runnable(&self, name: &ToolName) -> Result<(&Tool, &Live), CallError> {
        let at = self.positions.get(name).ok_or_else(|| {
            CallError::not_configured(format!("the surface lacks `{name}`"), "compile it again")
        })?;
        Ok((&self.surface.tools[*at], &self.live[*at]))
    }

    fn prepare<'a>(
        &'a self,
        tool: &'a Tool,
        live: &'a Live,
        mut given: Map<String, Value>,
        resolved: Option<String>,
    ) -> Result<Prepared<'a>, CallError> {
        let graph = &self.surface.schemas;
        if let Some(hooks) = &self.settings.hooks {
            // A hook's rule about 13 must also meet `13.0`.
            arguments::coerce(tool, graph, &mut given);
            hooks.before(tool, &mut given).map_err(|why| {
                CallError::new(
                    Code::Refused,
                    why,
                    "Nothing was sent. This server's owner set that rule.",
                )
            })?;
        }
        let arguments = arguments::accept(tool, graph, &live.validator, given)?;
        let fake_server;
        let (server, additions) = match (self.settings.fake_for(tool), &tool.server) {
            (Some(_), _) => {
                fake_server = Server::parse(FAKE_SERVER)
                    .map_err(|why| CallError::not_configured(why, "report this"))?;
                (&fake_server, Additions::for_fake(&self.settings))
            }
            (None, Some(server)) => (server, Additions::resolve(tool, self)?),
            (None, None) => {
                return Err(CallError::not_configured(
                    "the description names no absolute server URL",
                    "pass --base-url, with the API's base path",
                ));
            }
        };
        let request = match &tool.binding {
            Binding::Http(route) => http::encode(tool, route, server, graph, &arguments),
            Binding::Soap(binding) => soap::encode(
                tool,
                binding,
                server.as_str(),
                graph,
                &arguments,
                &additions.soap_arguments,
            ),
        };
        let request = request.map_err(|problem| CallError::invalid_arguments(vec![problem]))?;
        let server = server.to_string();
        Ok(Prepared { tool, server, arguments, request, additions, resolved })
    }

    async fn run<'a>(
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
        Ok(Answer { tool, arguments: call.arguments, address: call.request.address, reply })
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
