//! A call's audit record, from its arrival to its outcome.

use std::io::Write as _;
use std::time::Instant;

use toolkiln_base::{ToolName, Version, text};
use toolkiln_surface::Tool;

use crate::audit::{Decision, OpenLine, Record};
use crate::commons::Commons;
use crate::{CallError, Runtime};

/// The record, and its line if that is already written.
pub(super) struct Trail {
    pub(super) record: Record,
    pub(super) open: Option<OpenLine>,
}

impl Runtime {
    /// Records a call that was refused before any step of it began.
    pub fn record_refusal(&self, name: &str, error: &CallError) {
        let composite = self.composite(name);
        let tool = self.tool(composite.map_or(name, |(_, steps)| steps.action.as_str()));
        let through = composite.map(|(compound, _)| &compound.name);
        let name = tool.map_or(name, |tool| tool.name.as_str());
        if let Some(trail) = self.trail(name, tool, through) {
            self.close(trail, Err(error), Instant::now());
        }
    }

    /// None for a call that is not recorded.
    pub(super) fn trail(
        &self,
        name: &str,
        tool: Option<&Tool>,
        through: Option<&ToolName>,
    ) -> Option<Trail> {
        if !self.commons.audit.records(tool.map(|tool| tool.risk))
            && self.commons.observer.is_none()
        {
            return None;
        }
        let origin = tool.and_then(|tool| tool.server.as_ref()).map(|server| server.origin());
        let fake = tool.map_or(self.settings.fake.as_deref(), |tool| self.settings.fake_for(tool));
        let record = Record {
            version: Version,
            time: format!("{:.3}", jiff::Timestamp::now()),
            service: self.surface.service.name.clone(),
            caller: self.caller.name.clone(),
            tool: text::prefix(name, 80).to_owned(),
            through: through.cloned(),
            operation: tool.map(|tool| tool.operation.clone()),
            risk: tool.map(|tool| tool.risk),
            tool_digest: tool.map(|tool| tool.digest),
            server: fake.map(|_| "mock").or(origin).map(str::to_owned),
            call_digest: None,
            traceparent: self.caller.traceparent().map(str::to_owned),
            decision: Decision::Refused,
            decided_by: None,
            outcome: "sent",
            status: None,
            duration_ms: None,
        };
        Some(Trail { record, open: None })
    }

    pub(super) fn close(
        &self,
        Trail { mut record, open }: Trail,
        result: Result<u16, &CallError>,
        started: Instant,
    ) {
        record.outcome = result.map_or_else(|error| error.code.as_str(), |_| "ok");
        record.status = result.map_or_else(CallError::status, Some);
        record.duration_ms = Some(started.elapsed().as_millis().try_into().unwrap_or(u32::MAX));
        let Commons { audit, observer, .. } = &*self.commons;
        observer.iter().for_each(|observer| observer.ended(&record));
        let written = match open {
            Some(open) => audit.finish(&open, &record),
            None if audit.records(record.risk) => audit.write(&record),
            None => Ok(()),
        };
        if let Err(error) = written {
            let path = audit.path().display();
            let _ = writeln!(std::io::stderr(), "warning: cannot write to `{path}`: {error}");
        }
    }
}
