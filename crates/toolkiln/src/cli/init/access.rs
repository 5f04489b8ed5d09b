//! Asks which classes of tools to approve.

use clap::ValueEnum;
use toolkiln::base::{Diagnostic, Risk, text};
use toolkiln::compile::{Compilation, Verdict};

use super::{Init, classes, prompt, show};
use crate::cli::terminal;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Access {
    /// Reads, and nothing else
    ReadOnly,
    /// Also plain writes; a person confirms each call
    Standard,
    /// Also each further class that is approved on its own
    Full,
}

/// The classes that only full access can approve.
const FURTHER: [(Risk, &str); 3] = [
    (Risk::Financial, "These move money"),
    (Risk::Privileged, "These change access, or hand out credentials or data in bulk"),
    (Risk::Destructive, "These delete or undo things, maybe for good"),
];

pub(super) fn further(text: &str) -> Result<Risk, &'static str> {
    let mut risks = FURTHER.into_iter().map(|(risk, _)| risk);
    risks.find(|risk| risk.as_str() == text).ok_or("use financial, privileged or destructive")
}

/// Whether the answers let tools of this class run.
pub(super) fn grants(init: &Init, risk: Risk) -> bool {
    match risk {
        Risk::Read => true,
        Risk::Write => matches!(init.access, Some(Access::Standard | Access::Full)),
        _ => init.allow.contains(&risk),
    }
}

pub(super) fn of_class<'a>(
    init: &Init,
    compilation: &'a Compilation<'_>,
    risk: Risk,
) -> Vec<&'a Verdict> {
    let verdicts = compilation.verdicts().iter();
    verdicts.filter(|it| show::is_open(it) && classes::answered(init, it) == risk).collect()
}

pub(super) fn settle(init: &mut Init, compilation: &Compilation<'_>) -> Result<(), Diagnostic> {
    let mut further =
        FURTHER.map(|(risk, does)| (risk, does, of_class(init, compilation, risk))).to_vec();
    further.retain(|(.., tools)| !tools.is_empty());
    let names = further.iter().map(|(risk, ..)| risk.as_str()).collect::<Vec<_>>().join(", ");
    if init.access.is_none() {
        let count = |risk, noun| text::counted(of_class(init, compilation, risk).len(), noun);
        let full = match names.as_str() {
            "" => "The same: this API has no further class".to_owned(),
            names => format!("Also {names}, asked one by one"),
        };
        let standard = match of_class(init, compilation, Risk::Write).len() {
            0 => "The same: this API has no plain write".to_owned(),
            _ => format!("Also {}; you confirm each call", count(Risk::Write, "plain write")),
        };
        let choices = [
            (Access::ReadOnly, "read-only".to_owned(), count(Risk::Read, "read")),
            (Access::Standard, "standard".to_owned(), standard),
            (Access::Full, "full".to_owned(), full),
        ];
        init.access = Some(prompt::choose("What may an agent do?", &choices)?);
    }
    if init.access != Some(Access::Full) || !init.allow.is_empty() || further.is_empty() {
        return Ok(());
    }
    if init.yes {
        let error =
            Diagnostic::error("usage::access", "full access approves each class on its own");
        return Err(error.help(format!("add --allow RISK for each that you mean, of: {names}")));
    }
    for (risk, does, tools) in further {
        terminal::say(&format!("\n{does}:"));
        show::tools(&tools, false);
        let tools = text::counted(tools.len(), &format!("{risk} tool"));
        if prompt::confirm(&format!("Approve {tools}? You still confirm each call."))? {
            init.allow.push(risk);
        }
    }
    if init.allow.is_empty() {
        init.access = Some(Access::Standard);
    }
    Ok(())
}
