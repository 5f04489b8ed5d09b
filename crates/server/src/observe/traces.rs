//! One OpenTelemetry span for each call, sent over OTLP.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span, SpanKind, Status, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use toolkiln_base::Diagnostic;
use toolkiln_runtime::AuditRecord;

pub(super) struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

impl Traces {
    /// None unless one of OpenTelemetry's own variables names a collector.
    pub(super) fn from_environment() -> Result<Option<Self>, Diagnostic> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if !is_set("OTEL_EXPORTER_OTLP_ENDPOINT") && !is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
            return Ok(None);
        }
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build();
        let exporter = exporter.map_err(|_| {
            Diagnostic::error("serve::traces", "the OTEL_EXPORTER_OTLP_* variables cannot be used")
                .help("name a collector that takes OTLP as protobuf over HTTP")
        })?;
        let mut resource = Resource::builder();
        if !is_set("OTEL_SERVICE_NAME") {
            resource = resource.with_service_name("toolkiln");
        }
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        let provider = provider.with_batch_exporter(exporter).build();
        Ok(Some(Self { tracer: provider.tracer("toolkiln"), provider }))
    }

    pub(super) fn add(&self, record: &AuditRecord) {
        let parent = record.traceparent.clone().map(|it| ("traceparent".to_owned(), it));
        let parent = TraceContextPropagator::new()
            .extract_with_context(&Context::new(), &HashMap::<_, _>::from_iter(parent));
        let tool = super::tool_of(record);
        let mut attributes = vec![
            KeyValue::new("mcp.method.name", "tools/call"),
            KeyValue::new("gen_ai.tool.name", tool.to_owned()),
            KeyValue::new("enduser.id", record.caller.clone()),
            KeyValue::new("toolkiln.service", record.service.clone()),
            KeyValue::new("toolkiln.decision", record.decision.as_str()),
            KeyValue::new("toolkiln.outcome", record.outcome),
        ];
        attributes.extend(record.risk.map(|risk| KeyValue::new("toolkiln.risk", risk.as_str())));
        attributes
            .extend(record.status.map(|it| KeyValue::new("toolkiln.api_status", i64::from(it))));
        let took = Duration::from_millis(record.duration_ms.unwrap_or(0).into());
        let span =
            self.tracer.span_builder(format!("tools/call {tool}")).with_kind(SpanKind::Server);
        let span = span.with_start_time(SystemTime::now() - took).with_attributes(attributes);
        let mut span = span.start_with_context(&self.tracer, &parent);
        if record.outcome != "ok" {
            span.set_status(Status::error(record.outcome));
        }
        span.end();
    }

    pub(super) fn flush(&self) {
        // A collector that is gone must not change how the server ends.
        let _ = self.provider.shutdown();
    }
}
