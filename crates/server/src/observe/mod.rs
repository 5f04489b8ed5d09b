//! Logs, metrics and traces of a server on HTTP. They are made from audit records, which hold no
//! argument, reply or credential.

mod metrics;
mod traces;
mod webhook;

use std::io::IsTerminal;

use toolkiln_base::Diagnostic;
use toolkiln_runtime::{AuditRecord, Observer, QueuedCall};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

pub(crate) use self::metrics::Metrics;
use self::traces::Traces;
use self::webhook::Webhook;
use crate::{Team, terminal};

pub(crate) struct Telemetry {
    pub(crate) metrics: Metrics,
    traces: Option<Traces>,
    webhook: Option<Webhook>,
}

impl Telemetry {
    /// `site` is where people reach this server.
    pub(crate) fn new(team: &Team, site: &str) -> Result<Self, Diagnostic> {
        Ok(Self {
            metrics: Metrics::new(),
            webhook: team.webhook_env.as_deref().map(|it| Webhook::new(it, site)).transpose()?,
            traces: Traces::from_environment()?,
        })
    }

    /// Sends the spans that are still held.
    pub(crate) fn flush(&self) {
        self.traces.iter().for_each(Traces::flush);
    }
}

impl Observer for Telemetry {
    fn ended(&self, record: &AuditRecord) {
        tracing::info!(
            caller = record.caller,
            service = record.service,
            tool = tool_of(record),
            risk = record.risk.map(|risk| risk.as_str()),
            decision = record.decision.as_str(),
            decided_by = record.decided_by,
            outcome = record.outcome,
            status = record.status,
            duration_ms = record.duration_ms,
            traceparent = record.traceparent,
            "call"
        );
        self.metrics.count_call(record);
        self.traces.iter().for_each(|traces| traces.add(record));
    }

    fn queued(&self, call: &QueuedCall) {
        tracing::info!(id = call.id, caller = call.caller, tool = call.tool.as_str(), "waiting");
        self.webhook.iter().for_each(|webhook| webhook.announce(call));
    }
}

/// A name that is no tool's is the caller's own text, which could be anything.
fn tool_of(record: &AuditRecord) -> &str {
    if record.risk.is_some() { &record.tool } else { "none" }
}

/// JSON lines on standard error, or plain ones at a terminal. Other crates' events may hold whole
/// messages, and are left out.
pub(crate) fn start_logs() {
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    let ours = ours.with_target("toolkiln_runtime", Level::INFO);
    let lines = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false);
    let lines = lines.log_internal_errors(false);
    // A program that embeds this server may have a subscriber of its own.
    let _ = if std::io::stderr().is_terminal() {
        tracing::subscriber::set_global_default(lines.finish().with(ours))
    } else {
        tracing::subscriber::set_global_default(
            lines.json().flatten_event(true).finish().with(ours),
        )
    };
    terminal::turn_to_logging();
}
