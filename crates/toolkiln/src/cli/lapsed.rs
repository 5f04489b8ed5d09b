//! Warnings of the tools that a reviewer expects to run, and that do not.

use std::collections::{BTreeMap, BTreeSet};

use toolkiln::base::{Diagnostic, Status, ToolName, text};
use toolkiln::compile::{Compilation, Hold, Review, Verdict};

const MAX_NAMED: usize = 10;
const MAX_CAUSE_BYTES: usize = 300;
const GONE: &str = "approved, but no longer in the description";

/// One for each cause.
pub(super) fn warnings(compilation: &Compilation<'_>) -> Vec<Diagnostic> {
    let verdicts = compilation.verdicts();
    let mut causes = BTreeMap::<&str, Vec<&ToolName>>::new();
    let stopped = verdicts.iter().filter_map(|it| Some((cause(it)?, &it.name)));
    for (cause, name) in stopped.chain(gone(compilation).map(|name| (GONE, name))) {
        causes.entry(cause).or_default().push(name);
    }
    let warning = |(cause, names): (&str, Vec<&ToolName>)| {
        let mut named: Vec<_> = names.iter().take(MAX_NAMED).map(|it| format!("`{it}`")).collect();
        named.extend(
            (names.len() > MAX_NAMED).then(|| format!("and {} more", names.len() - MAX_NAMED)),
        );
        let verb = if names.len() == 1 { "is" } else { "are" };
        let message = format!(
            "{} {verb} not offered: {}",
            named.join(", "),
            text::shorten(cause, MAX_CAUSE_BYTES)
        );
        Diagnostic::warning("overlay::lapsed", message)
            .help("`toolkiln diff`, with this description and overlay, shows what changed since the review")
    };
    causes.into_iter().map(warning).collect()
}

fn cause(verdict: &Verdict) -> Option<&str> {
    let reason = verdict.reasons.last().map(String::as_str);
    match (&verdict.hold, verdict.review) {
        (Some(Hold::NotApproved), Review::Lapsed) => Some("changed after approval"),
        (Some(Hold::NotApproved), _) => None,
        (Some(_), _) => reason,
        (None, Review::Approved | Review::Lapsed) if verdict.status == Status::Blocked => reason,
        (None, _) => None,
    }
}

/// An operation that only moved keeps its shape or its name, and has a verdict of its own.
fn gone<'a>(compilation: &'a Compilation<'_>) -> impl Iterator<Item = &'a ToolName> {
    let verdicts = compilation.verdicts();
    let reviewed = || verdicts.iter().filter(|it| it.review != Review::Undecided);
    let shapes: BTreeSet<_> = reviewed().map(|it| it.operation.shape()).collect();
    let names: BTreeSet<_> = reviewed().map(|it| &it.name).collect();
    let approvals = compilation.overlay.approvals.iter();
    approvals
        .filter(move |(key, it)| !shapes.contains(&key.shape()) && !names.contains(&it.name))
        .map(|(_, approval)| &approval.name)
}
