//! What the description holds, and what the answers would let run.

use std::collections::{BTreeMap, BTreeSet};

use clap::builder::styling::Style;
use toolkiln::base::{Diagnostic, Risk, Status, text};
use toolkiln::compile::{Compilation, Hold, Verdict};

use crate::cli::table::{self, Column};
use crate::cli::{inspect, terminal};

const MAX_CAUSES: usize = 3;
/// Room for the names on a line that also has a count and a label.
const NAME_BYTES: usize = 48;

fn say(line: &str) {
    terminal::say(&text::one_line(line));
}

/// Neither blocked nor filtered out, so that a decision can let it run.
pub(super) fn is_open(verdict: &Verdict) -> bool {
    !matches!(verdict.status, Status::Blocked | Status::Excluded)
}

pub(super) fn contents(compilation: &Compilation<'_>) -> Result<(), Diagnostic> {
    let (api, verdicts) = (compilation.api, compilation.verdicts());
    say("");
    say(&format!(
        "{} ({}) has {}:",
        text::shorten(&api.title.value, 100),
        api.format.value,
        text::counted(verdicts.len(), "operation")
    ));
    for risk in Risk::ALL {
        tally(risk.as_str(), verdicts.iter().filter(|it| is_open(it) && it.risk == risk));
    }
    for status in [Status::Blocked, Status::Excluded] {
        tally(status.as_str(), verdicts.iter().filter(|it| it.status == status));
    }
    causes(verdicts.iter().filter(|it| it.status == Status::Blocked));
    let flagged = compilation.plan.tools.iter().filter(|tool| !tool.flags.is_empty()).count();
    if flagged > 0 {
        let tools = text::counted(flagged, "tool");
        say(&format!("  {tools} with text aimed at the model; `toolkiln review` quotes it"));
    }
    inspect::warn_of_gaps(compilation);
    if verdicts.iter().any(is_open) {
        return Ok(());
    }
    Err(Diagnostic::error("init::empty", "the description has no operation that can be served")
        .help("`toolkiln validate SPEC` says why"))
}

pub(super) fn result(compilation: &Compilation<'_>) -> Result<(), Diagnostic> {
    let verdicts = compilation.verdicts();
    terminal::say("\nWith these answers:");
    let labels =
        [(Status::Enabled, "run"), (Status::Confirm, "ask first"), (Status::Withheld, "withheld")];
    for (status, label) in labels {
        tally(label, verdicts.iter().filter(|it| it.status == status));
    }
    let is_surprise = |it: &&Verdict| it.hold.as_ref().is_some_and(|it| *it != Hold::NotApproved);
    causes(verdicts.iter().filter(is_surprise));
    if !verdicts.iter().any(|it| it.status.is_runnable()) {
        let error = Diagnostic::error("init::empty", "no tool would run, so nothing was written");
        return Err(error.help("choose wider access, since this API has no plain read"));
    }
    if compilation.lacks_server() {
        say("Calls need the API's URL: give --base-url, or add `base_url` to the config.");
    } else if compilation.options.deployment.base_url.is_none() {
        let called = compilation.api.operations.iter().zip(verdicts);
        let servers: BTreeSet<_> = called
            .filter(|(_, verdict)| verdict.status.is_runnable())
            .filter_map(|(operation, _)| Some(&operation.server.as_ref()?.value))
            .collect();
        servers.iter().for_each(|it| say(&format!("Calls go to {}", text::shorten(it, 200))));
    }
    for name in compilation.variables().keys() {
        let is_set = std::env::var_os(name).is_some_and(|value| !value.is_empty());
        say(&format!(
            "A credential is read from {name} ({})",
            if is_set { "set" } else { "not set yet" }
        ));
    }
    Ok(())
}

/// Every one of `tools`, since the person is about to decide on them all.
pub(super) fn tools(tools: &[&Verdict], with_proposals: bool) {
    let mut columns = vec![
        Column { heading: "TOOL", yields: None },
        Column { heading: "OPERATION", yields: Some(0) },
    ];
    columns.extend(with_proposals.then_some(Column { heading: "PROPOSED", yields: None }));
    let row = |it: &&Verdict| {
        let proposed = it.proposed_risk.map_or("none", Risk::as_str);
        let cells = [it.name.as_str(), it.operation.as_str(), proposed].into_iter();
        cells.take(columns.len()).map(|cell| (cell.to_owned(), Style::new())).collect()
    };
    let width = terminal::width().map(|width| width.saturating_sub(2));
    let table = table::render(&columns, tools.iter().map(row).collect(), width);
    let plain = anstream::adapter::strip_str(&table).to_string();
    plain.lines().for_each(|line| say(&format!("  {line}")));
}

/// How many, and the first few.
fn tally<'a>(label: &str, tools: impl Iterator<Item = &'a Verdict>) {
    let names: Vec<_> = tools.map(|it| it.name.as_str()).collect();
    let Some(first) = names.first() else { return };
    let mut shown = (*first).to_owned();
    for name in &names[1..] {
        if shown.len() + name.len() > NAME_BYTES {
            shown.push_str(", …");
            break;
        }
        shown.extend([", ", name]);
    }
    say(&format!("  {:>4} {label:11}  {shown}", names.len()));
}

fn causes<'a>(tools: impl Iterator<Item = &'a Verdict>) {
    let mut causes = BTreeMap::<_, usize>::new();
    for tool in tools {
        *causes
            .entry((tool.status, tool.reasons.last().map_or("", String::as_str)))
            .or_default() += 1;
    }
    for ((status, cause), count) in causes.into_iter().take(MAX_CAUSES) {
        say(&format!("  {} {status}: {}", text::counted(count, "tool"), text::shorten(cause, 300)));
    }
}
