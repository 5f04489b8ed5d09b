//! What `/metrics` shows. No label holds a caller's name or text, so their number is bounded.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use toolkiln_runtime::AuditRecord;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    registry: Registry,
    calls: Family<Labels<5>, Counter>,
    seconds: Family<Labels<2>, Histogram>,
    refusals: Family<Labels<1>, Counter>,
    pub(crate) connections: Gauge,
    pub(crate) is_broken: Gauge,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.002, 2.5, 12));
        let mut all = Self {
            registry: Registry::with_prefix("toolkiln"),
            calls: Family::default(),
            seconds: Family::new_with_constructor(histogram),
            refusals: Family::default(),
            connections: Gauge::default(),
            is_broken: Gauge::default(),
        };
        let registry = &mut all.registry;
        registry.register("calls", "Calls that have ended", all.calls.clone());
        registry.register("call_seconds", "How long calls took", all.seconds.clone());
        registry.register("refusals", "HTTP requests that were turned away", all.refusals.clone());
        registry.register("connections", "Open connections", all.connections.clone());
        registry.register(
            "reload_failing",
            "1 while the files cannot be read",
            all.is_broken.clone(),
        );
        all
    }

    pub(super) fn count_call(&self, record: &AuditRecord) {
        let service = ("service", record.service.clone());
        let risk = ("risk", record.risk.map_or("none", |risk| risk.as_str()).to_owned());
        let seconds = f64::from(record.duration_ms.unwrap_or(0)) / 1000.0;
        self.seconds.get_or_create(&[service.clone(), risk.clone()]).observe(seconds);
        let tool = ("tool", super::tool_of(record).to_owned());
        let decision = ("decision", record.decision.as_str().to_owned());
        let outcome = ("outcome", record.outcome.to_owned());
        self.calls.get_or_create(&[service, tool, risk, decision, outcome]).inc();
    }

    pub(crate) fn count_refusal(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason.to_owned())]).inc();
    }

    /// In the OpenMetrics text format.
    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
