//! The steps of a call, in the order that makes a refusal cost nothing.

use std::io::Write as _;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::{Map, Value};
use toolkiln_base::wire::{Binding, Server};
use toolkiln_base::{Digest, Hasher, Risk, Version, text};
use toolkiln_surface::{Retry, Tool};

use crate::audit::{Decision, OpenLine, Record};
use crate::credentials::Additions;
use crate::http::Request;
use crate::redact::Redactor;
use crate::reply::Shaper;
use crate::send::Exchange;
use crate::state::{Admission, Claim, Proof};
use crate::{
    CallError, Code, Live, Output, QueuedCall, Runtime, arguments, budget, http, preview, random,
    soap,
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

/// A call with valid arguments, encoded and not yet let through.
struct Prepared<'a> {
    tool: &'a Tool,
    live: &'a Live,
    server: String,
    arguments: Value,
    request: Request,
    additions: Additions,
}

impl Prepared<'_> {
    fn preview(&self) -> String {
        preview::render(self.tool, &self.additions.masked(&self.request), &self.arguments)
    }
}

/// The server of a fake API, which no request can reach.
const FAKE_SERVER: &str = "http://mock.invalid";

impl Runtime {
    /// The request that a call would send, with credentials masked. Nothing is sent or spent.
    pub fn preview(&self, name: &str, arguments: Map<String, Value>) -> Result<String, CallError> {
        Ok(self.prepare(self.find(name)?, arguments)?.preview())
    }

    /// Makes a call, or asks for a confirmation first. Once `cancelled` ends, a read is dropped; a
    /// change that was sent is still waited for, so that its outcome is recorded.
    pub async fn call(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        consent: Consent,
        cancelled: impl Future<Output = ()>,
    ) -> Step {
        let started = Instant::now();
        let found = self.find(name);
        let tool = found.as_ref().ok().map(|(tool, _)| *tool);
        let is_change = tool.is_some_and(|tool| tool.risk != Risk::Read);
        let _sending = if is_change { Some(self.sending.read().await) } else { None };
        let mut trail = (is_change || self.audit.records_reads)
            .then(|| Trail { record: self.record(name, tool), open: None });

        let step = match found.and_then(|found| self.prepare(found, arguments)) {
            Ok(call) => {
                self.run(call, consent, cancelled, trail.as_mut()).await.unwrap_or_else(|step| step)
            }
            Err(error) => error.into(),
        };
        if let (Step::Done(result), Some(trail)) = (&step, trail) {
            self.close(trail, result.as_ref(), started);
        }
        step
    }

    /// Records a call that the server refused before it came here.
    pub fn record_refusal(&self, tool: &Tool, error: &CallError) {
        if tool.risk != Risk::Read || self.audit.records_reads {
            let trail = Trail { record: self.record(tool.name.as_str(), Some(tool)), open: None };
            self.close(trail, Err(error), Instant::now());
        }
    }

    fn close(
        &self,
        Trail { mut record, open }: Trail,
        result: Result<&Output, &CallError>,
        started: Instant,
    ) {
        record.outcome = result.map_or_else(|error| error.code.as_str(), |_| "ok");
        record.status = result.map_or_else(CallError::status, |output| Some(output.status));
        record.duration_ms = Some(started.elapsed().as_millis().try_into().unwrap_or(u32::MAX));
        let written = open
            .map_or_else(|| self.audit.write(&record), |open| self.audit.finish(&open, &record));
        if let Err(error) = written {
            let path = self.audit.path().display();
            let _ = writeln!(std::io::stderr(), "warning: cannot write to `{path}`: {error}");
        }
    }

    fn find(&self, name: &str) -> Result<(&Tool, &Live), CallError> {
        if let Some(at) = self.positions.get(name) {
            return Ok((&self.surface.tools[*at], &self.live[*at]));
        }
        let shown = text::shorten(name, 80);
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
                let meant =
                    text::nearest(name, self.surface.tools.iter().map(|tool| tool.name.as_str()));
                let next = meant.map_or_else(
                    || "List the tools.".to_owned(),
                    |meant| format!("Did you mean `{meant}`?"),
                );
                CallError::new(Code::UnknownTool, format!("there is no tool `{shown}`"), next)
            }
        })
    }

    fn prepare<'a>(
        &'a self,
        (tool, live): (&'a Tool, &'a Live),
        given: Map<String, Value>,
    ) -> Result<Prepared<'a>, CallError> {
        let graph = &self.surface.schemas;
        let arguments = arguments::accept(tool, graph, &live.validator, given)?;
        let fake_server;
        let (server, additions) = match (&self.settings.fake, &tool.server) {
            (Some(_), _) => {
                fake_server = Server::parse(FAKE_SERVER)
                    .map_err(|why| CallError::not_configured(why, "report this"))?;
                (&fake_server, Additions::for_fake(&self.settings))
            }
            (None, Some(server)) => (server, Additions::resolve(tool, &self.settings, graph)?),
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
        Ok(Prepared { tool, live, server, arguments, request, additions })
    }

    /// An `Err` is a call that stopped short of being sent.
    async fn run(
        &self,
        mut call: Prepared<'_>,
        consent: Consent,
        cancelled: impl Future<Output = ()>,
        mut trail: Option<&mut Trail>,
    ) -> Result<Step, Step> {
        let (tool, budget) = (call.tool, call.tool.policy.budget);
        let is_read = tool.risk == Risk::Read;
        let _seat = call.live.meter.seat(budget)?;
        if let Some(trail) = &mut trail {
            trail.record.call_digest = Some(self.fingerprint(&call));
        }
        match trail {
            Some(trail) if !is_read => self.admit(&call, consent, trail).await?,
            trail => {
                call.live.meter.spend(budget, budget::now())?;
                trail.into_iter().for_each(|trail| trail.record.decision = Decision::Allowed);
            }
        }
        add_idempotency_key(&mut call);

        let exchange = if let Some(fake) = &self.settings.fake {
            Exchange { result: Ok(fake.answer(&tool.operation, &call.arguments)), in_doubt: false }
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
                () = give_up => return Err(CallError::new(Code::Cancelled, "the caller cancelled the call", "Call again if it is still wanted.").into()),
                exchange = self.exchange(tool, &call.request, &call.additions, || is_cancelled.load(Ordering::Relaxed)) => exchange,
            }
        };
        let redactor = Redactor::new(
            &call.additions.secrets,
            &tool.policy.redaction,
            &self.surface.secret_shapes,
        );
        Ok(Step::Done(
            Shaper {
                tool,
                settings: &self.settings,
                schemas: &self.surface.schemas,
                redactor,
                advice: &call.additions.advice,
            }
            .shape(exchange),
        ))
    }

    /// What a confirmation covers.
    fn fingerprint(&self, call: &Prepared<'_>) -> Digest {
        let mut hasher = Hasher::default();
        hasher
            .digest(&call.tool.digest)
            .text(&call.server)
            .text(&self.settings.caller)
            .json(&call.arguments);
        // A fixed header may pick a tenant, and the person saw it.
        hasher.json(&self.settings.soap_headers.clone().into());
        hasher.json(&self.settings.soap_arguments.clone().into());
        let fixed = call.additions.masked(&Request::default()).headers;
        fixed
            .iter()
            .fold(&mut hasher, |hasher, (name, value)| hasher.text(name).text(value))
            .finish()
    }

    /// Spends a non-read's confirmation and budget and records it, or does none of these.
    async fn admit(
        &self,
        call: &Prepared<'_>,
        consent: Consent,
        trail: &mut Trail,
    ) -> Result<(), Step> {
        let (tool, caller) = (call.tool, &self.settings.caller);
        let proof = match consent {
            _ if !tool.policy.confirm => Proof::NotNeeded,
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
            })),
        };
        let claim = Claim {
            fingerprint: trail
                .record
                .call_digest
                .unwrap_or_else(|| self.fingerprint(call))
                .to_string(),
            // Not the tool's digest: an edit to its text must not refill its budget.
            account: format!("{caller} {} {}", call.server, tool.operation.shape()),
            budget: tool.policy.budget,
            proof,
            now: budget::now(),
        };
        let (state, audit, record) = (self.state.clone(), self.audit.clone(), trail.record.clone());
        let begin = move |decided_by: Option<String>| {
            let decision =
                if decided_by.is_some() { Decision::Confirmed } else { Decision::Allowed };
            let record = Record { decision, decided_by, ..record };
            let open = audit.begin(&record).map_err(|error| {
                std::io::Error::other(format!("audit file `{}`: {error}", audit.path().display()))
            })?;
            Ok(Trail { record, open: Some(open) })
        };
        let admission = tokio::task::spawn_blocking(move || {
            state.admit(claim, begin).map_err(|error| error.to_string())
        })
        .await;
        let admission =
            admission.unwrap_or_else(|error| Err(error.to_string())).map_err(|cause| {
                let message = format!(
                    "the call cannot be recorded (state folder `{}`): {cause}",
                    self.state.folder().display()
                );
                CallError::not_configured(
                    message,
                    "make TOOLKILN_STATE_DIR and the audit file writable",
                )
            })?;
        Err(match admission {
            Admission::Granted(granted) => {
                *trail = granted;
                return Ok(());
            }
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
            Admission::Pending { id } => {
                trail.record.decision = Decision::Queued;
                let next = format!(
                    "Ask the user to run `toolkiln confirm {id}` in their own terminal. Then repeat this exact call."
                );
                CallError::new(
                    Code::ConfirmationPending,
                    "nothing was sent: the call waits for a person",
                    next,
                )
                .with("id", id)
                .into()
            }
            Admission::Declined { by } => {
                (trail.record.decision, trail.record.decided_by) = (Decision::Declined, Some(by));
                CallError::new(
                    Code::ConfirmationDeclined,
                    "nothing was sent: the call was not confirmed",
                    "Do not repeat it unless the user asks.",
                )
                .into()
            }
            Admission::OverBudget(exceeded) => exceeded.into(),
            Admission::QueueFull => {
                let error = CallError::new(
                    Code::RateLimited,
                    "too many calls already wait for a person",
                    "Nothing was sent. Tell the user.",
                );
                error.with("retry_after_seconds", 600).into()
            }
        })
    }

    fn record(&self, name: &str, tool: Option<&Tool>) -> Record {
        let origin = tool.and_then(|tool| tool.server.as_ref()).map(|server| server.origin());
        Record {
            version: Version,
            time: format!("{:.3}", jiff::Timestamp::now()),
            service: self.surface.service.name.clone(),
            caller: self.settings.caller.clone(),
            tool: text::prefix(name, 80).to_owned(),
            operation: tool.map(|tool| tool.operation.clone()),
            risk: tool.map(|tool| tool.risk),
            tool_digest: tool.map(|tool| tool.digest),
            server: self.settings.fake.as_ref().map(|_| "mock").or(origin).map(str::to_owned),
            call_digest: None,
            decision: Decision::Refused,
            decided_by: None,
            outcome: "sent",
            status: None,
            duration_ms: None,
        }
    }
}

/// A call's audit record, and its line if that is already written.
struct Trail {
    record: Record,
    open: Option<OpenLine>,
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
