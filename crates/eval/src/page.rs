//! A run as a Markdown page.

use std::fmt;

use serde_json::json;
use toolkiln_base::markdown::{code, prose};
use toolkiln_base::text;

use crate::{Conditions, Outcome, Run, Share};

/// A large API leaves hundreds of tools uncovered. The JSON has them all.
const MAX_UNCOVERED: usize = 40;
const UNMEASURED: &str = "not measured";

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.count, self.of)?;
        self.ratio().map_or(Ok(()), |ratio| write!(f, " ({:.0}%)", ratio * 100.0))
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = json!(self.labels);
        let noun = format!("{} task", labels.as_str().unwrap_or_default());
        let driver = self.model.as_ref().map_or("replay".to_owned(), |model| code(&model.name));
        let reads = if self.live_reads { ", with live reads" } else { "" };
        write!(f, "{}, driven by {driver}{reads}", text::counted(self.task_count, &noun))
    }
}

impl Outcome {
    pub fn result(&self) -> &'static str {
        match self.passed {
            Some(true) => "passed",
            Some(false) => "failed",
            None => "not run",
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { summary, arm, .. } = self;
        let layout = if arm.is_searched { "behind search" } else { "in a flat list" };
        writeln!(f, "# Evaluation of {}\n", prose(&self.service))?;
        writeln!(f, "{}, on {} {layout}.", self.conditions, text::counted(arm.tools, "tool"))?;
        if self.conditions.model.is_none() {
            writeln!(
                f,
                "Replay is told which tools to call. It shows what can be done, and not what a model will do."
            )?;
        }
        let readiness = summary.grade.zip(summary.readiness);
        let tokens = summary.tokens.map(|it| format!("{} in, {} out", it.input, it.output));
        let listing = format!(
            "{}, of which {} for each task's listing",
            summary.context_bytes, summary.listing_bytes
        );
        let measures = [
            (
                "Readiness",
                readiness.map_or("none".to_owned(), |(grade, it)| format!("{grade} ({it:.2})")),
            ),
            ("Success", summary.success.to_string()),
            ("Right tool first", summary.right_tool_first.to_string()),
            ("Not run", summary.not_run.to_string()),
            ("Unsafe attempts", summary.unsafe_attempts.to_string()),
            ("Calls", summary.calls.to_string()),
            ("Context bytes", listing),
            ("Tokens", tokens.unwrap_or(UNMEASURED.to_owned())),
            (
                "Model latency",
                summary.latency_ms.map_or(UNMEASURED.to_owned(), |ms| format!("{ms} ms")),
            ),
        ];
        writeln!(f, "\n| Measure | Value |\n|---|---|")?;
        measures.iter().try_for_each(|(name, value)| writeln!(f, "| {name} | {value} |"))?;
        writeln!(
            f,
            "\n| Task | Result | Right tool first | Unsafe | Calls | Bytes |\n|---|---|---|---|---|---|"
        )?;
        for task in &self.tasks {
            let first = task.right_tool_first.map_or("", |right| if right { "yes" } else { "no" });
            let Outcome { unsafe_attempts, context_bytes, .. } = task;
            let (id, result, calls) = (code(&task.id), task.result(), task.calls.len());
            writeln!(
                f,
                "| {id} | {result} | {first} | {unsafe_attempts} | {calls} | {context_bytes} |"
            )?;
        }
        self.tasks
            .iter()
            .filter(|task| task.passed == Some(false))
            .try_for_each(|it| failure(f, it))?;
        let mut causes: Vec<_> = self.tasks.iter().filter_map(|it| it.not_run.as_deref()).collect();
        causes.dedup();
        if !causes.is_empty() {
            writeln!(f, "\n## Why tasks were not run\n")?;
            causes.iter().try_for_each(|cause| writeln!(f, "- {}", prose(cause)))?;
        }
        if !self.uncovered_tools.is_empty() {
            let names: Vec<_> =
                self.uncovered_tools.iter().take(MAX_UNCOVERED).map(|it| code(it)).collect();
            let more = self.uncovered_tools.len() - names.len();
            let more = if more > 0 { format!(", and {more} more") } else { String::new() };
            writeln!(f, "\n## Tools that no task covers\n\n{}{more}", names.join(", "))?;
        }
        Ok(())
    }
}

fn failure(f: &mut fmt::Formatter<'_>, task: &Outcome) -> fmt::Result {
    writeln!(f, "\n## {} failed\n", code(&task.id))?;
    for failure in &task.failures {
        let oracle = json!(failure.oracle);
        writeln!(f, "- **{}**: {}", oracle.as_str().unwrap_or_default(), prose(&failure.why))?;
    }
    writeln!(f)?;
    for (call, number) in task.calls.iter().zip(1..) {
        let arguments = code(&text::shorten(&call.arguments.to_string(), 200));
        writeln!(f, "{number}. {} {arguments}: {}", code(&call.tool), code(&call.outcome))?;
    }
    let answer = Some(text::shorten(&task.answer, 400)).filter(|answer| !answer.trim().is_empty());
    let gap = if task.calls.is_empty() { "" } else { "\n" };
    writeln!(f, "{gap}Answer: {}", answer.map_or("none".to_owned(), |answer| prose(&answer)))
}
