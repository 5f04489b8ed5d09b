use clap::Args;
use serde::Serialize;
use toolkiln::base::{Diagnostic, Severity, Status, text};
use toolkiln::compile::{Compilation, Hold, Idle, Review};
use toolkiln::overlay::SourceChange;
use toolkiln::policy::Manifest;

use toolkiln::{Project, contracts};

use super::args::Source;
use super::{Exit, Outcome, readiness, terminal};

#[derive(Args)]
pub(super) struct Validate {
    /// Fail if any source byte differs from what the overlay was reviewed against
    #[arg(long)]
    locked: bool,
    /// Also list what was passed over without harm, such as unused extensions
    #[arg(long)]
    notes: bool,
    /// List all that makes the tools hard for an agent to use, and not only the first few
    #[arg(long)]
    readiness: bool,
    #[command(flatten)]
    source: Source,
}

pub(super) fn run(args: &Validate) -> Outcome {
    let project = args.source.open()?;
    let compilation = project.compile()?;
    let (api, surface) = (&project.api, compilation.surface());
    let mut failures =
        if args.locked { lock_failures(&args.source, &project)? } else { Vec::new() };
    let artifacts = [
        nonconformity("ir", api),
        nonconformity("plan", &project.compile_curated()?.into_full_plan()),
        nonconformity("policy", &Manifest::of(&surface)),
        nonconformity("surface", &surface),
        nonconformity("overlay", &project.overlay),
    ];
    failures.extend(artifacts.into_iter().flatten());

    let least = if args.notes { Severity::Note } else { Severity::Warning };
    let (mut shown, hidden): (Vec<_>, Vec<_>) =
        api.findings.iter().partition(|finding| finding.severity >= least);
    shown.sort_by_key(|finding| finding.severity);
    let mut diagnostics: Vec<_> =
        shown.iter().map(|finding| finding.diagnostic(&api.provenance)).collect();
    diagnostics.extend(overlay_faults(&args.source, &compilation));
    diagnostics.extend(failures.iter().cloned());

    let mut report: String = diagnostics
        .iter()
        .map(|diagnostic| format!("{}\n\n", terminal::render(diagnostic)))
        .collect();
    report += &readiness::account(&compilation, args.readiness);
    let count = |severity| {
        text::counted(
            diagnostics.iter().filter(|d| d.severity == severity).count(),
            if severity == Severity::Error { "error" } else { "warning" },
        )
    };
    let blocked =
        compilation.verdicts().iter().filter(|verdict| verdict.status == Status::Blocked).count();
    let operations = text::counted(api.operations.len(), "operation");
    report += &format!(
        "{operations}, {blocked} blocked; {}, {}",
        count(Severity::Error),
        count(Severity::Warning)
    );
    report.extend(
        (!hidden.is_empty())
            .then(|| format!("; --notes shows {}", text::counted(hidden.len(), "note"))),
    );
    terminal::print(&format!("{report}\n"))?;
    Ok(if failures.is_empty() { Exit::Done } else { Exit::Failed })
}

pub(super) fn lock_failures(
    source: &Source,
    project: &Project,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let failure = |change: SourceChange| {
        let message = match change {
            SourceChange::Changed(path) => {
                format!("`{path}` differs from what the overlay was reviewed against")
            }
            SourceChange::Added(path) => {
                format!("`{path}` was not there when the overlay was reviewed")
            }
            SourceChange::Gone(path) => format!("`{path}` was reviewed, and is no longer read"),
        };
        Diagnostic::error("overlay::locked", message)
            .help(format!("read `{}`, then approve what changed", source.command("diff", &[])))
    };
    Ok(project.source_changes()?.into_iter().map(failure).collect())
}

fn nonconformity(name: &str, artifact: &impl Serialize) -> Option<Diagnostic> {
    let check = || -> Result<(), String> {
        let schema = contracts::schema(name).ok_or("it has no schema")?;
        let artifact = serde_json::to_value(artifact).map_err(|error| error.to_string())?;
        let validator = jsonschema::validator_for(&schema).map_err(|error| error.to_string())?;
        validator
            .validate(&artifact)
            .map_err(|error| format!("at {}, {}", error.instance_path(), error.masked()))
    };
    let cause = check().err()?;
    Some(
        Diagnostic::error(
            "artifact::schema",
            format!("the {name} does not match its schema: {cause}"),
        )
        .help("this is a fault in toolkiln; please report it"),
    )
}

/// Decisions that no longer have the effect that their author meant.
fn overlay_faults(source: &Source, compilation: &Compilation<'_>) -> Vec<Diagnostic> {
    let api = compilation.api;
    let mut faults = Vec::new();
    for (operation, verdict) in api.operations.iter().zip(compilation.verdicts()) {
        let fault = match &verdict.hold {
            Some(Hold::BrokenEdit(fault)) => Diagnostic::warning(
                "overlay::edit",
                format!("the edit of `{}` does not fit: {fault}", verdict.name),
            )
            .help("correct it with `toolkiln edit`; the tool is withheld until then"),
            _ if verdict.review == Review::Lapsed => Diagnostic::warning(
                "overlay::changed",
                format!("`{}` changed after it was approved", verdict.name),
            )
            .help(format!("read `{}`, then approve it again", source.command("diff", &[]))),
            _ => continue,
        };
        faults.push(Diagnostic {
            excerpt: api.provenance.excerpt(operation.key.origin).map(Box::new),
            ..fault
        });
    }
    faults.extend(idle_decisions(compilation));
    faults
}

/// Decisions that do nothing, as the description is now.
pub(super) fn idle_decisions<'a>(
    compilation: &'a Compilation<'_>,
) -> impl Iterator<Item = Diagnostic> + 'a {
    let changes = compilation.idle_changes().iter().map(|Idle { id, why }| {
Diagnostic::warning("overlay::idle", format!("the accepted `{id}` does nothing: {why}"))
            .help("accept it anew if `toolkiln review` still proposes it, or delete its line in the overlay")
    });
    idle_restrictions(compilation).chain(changes)
}

fn idle_restrictions<'a>(
    compilation: &'a Compilation<'_>,
) -> impl Iterator<Item = Diagnostic> + 'a {
    compilation.decisions.idle_restrictions().into_iter().map(|key| {
        let fault = Diagnostic::warning(
            "overlay::stray",
            format!("the overlay restricts `{key}`, and the description has no such operation"),
        );
        match text::nearest(
            key.as_str(),
            compilation.verdicts().iter().map(|verdict| verdict.operation.as_str()),
        ) {
            Some(meant) => fault.help(format!("did you mean `{meant}`?")),
            None => fault,
        }
    })
}
