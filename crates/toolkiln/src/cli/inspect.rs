use std::collections::BTreeMap;
use std::mem::ManuallyDrop;

use clap::builder::styling::{AnsiColor, Style};
use clap::{Args, ValueEnum};
use serde::{Serialize, Serializer};
use toolkiln::Project;
use toolkiln::base::{Digest, Risk, Severity, Status, text};
use toolkiln::compile::{Compilation, CompoundVerdict, Hold, Review, Verdict};
use toolkiln::config::Auth;

use super::args::Source;
use super::table::{self, Column};
use super::{Outcome, terminal};

const MAX_CAUSES: usize = 5;

#[derive(Args)]
pub(super) struct Inspect {
    /// A table for people, its rows as JSON, or the IR
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Ir,
}

#[derive(Serialize)]
struct Listing<'a> {
    title: &'a str,
    #[serde(rename = "tools", serialize_with = "with_digests")]
    compilation: &'a Compilation<'a>,
    /// Merged tools and composites, which are no operations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    compounds: Vec<CompoundVerdict>,
    totals: BTreeMap<Status, usize>,
    /// What each variable must hold.
    variables: BTreeMap<String, String>,
}

fn with_digests<S: Serializer>(all: &Compilation<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        verdict: &'a Verdict,
        digest: Digest,
    }
    let row = |verdict| Row { verdict, digest: all.digest(verdict) };
    serializer.collect_seq(all.verdicts().iter().map(row))
}

pub(super) fn run(args: &Inspect) -> Outcome {
    // The process ends here, which frees a large description faster than dropping it does.
    let project = ManuallyDrop::new(args.source.open()?);
    if let Format::Ir = args.format {
        return terminal::print_json(&project.api);
    }
    let compilation = project.compile()?;
    let tools = compilation.verdicts();
    let count = |status| tools.iter().filter(|verdict| verdict.status == status).count();
    let listing = Listing {
        title: &project.api.title.value,
        compilation: &compilation,
        compounds: compilation.compounds(),
        totals: Status::ALL.into_iter().map(|status| (status, count(status))).collect(),
        variables: compilation.variables(),
    };
    let outcome = match args.format {
        Format::Json => terminal::print_json(&listing),
        _ => terminal::print(&format!(
            "{}\n{}",
            rows(&listing),
            summary(&args.source, &project, &compilation, &listing)
        )),
    };
    warn_of_gaps(&compilation);
    outcome
}

/// What would pass unseen: operations that could not be read at all, tools that no longer run,
/// and filters that do nothing.
pub(super) fn warn_of_gaps(compilation: &Compilation<'_>) {
    let api = compilation.api;
    let missing: Vec<_> = api.findings.iter().filter(|f| f.code == "path::unresolved").collect();
    if let Some(first) = missing.first() {
        let mut diagnostic = first.diagnostic(&api.provenance);
        diagnostic.severity = Severity::Warning;
        diagnostic
            .message
            .extend((missing.len() > 1).then(|| format!(" (and of {} more)", missing.len() - 1)));
        terminal::report(&diagnostic);
    }
    super::lapsed::warnings(compilation).iter().for_each(terminal::report);
    super::validate::idle_decisions(compilation).for_each(|warning| terminal::report(&warning));
    for pattern in compilation.idle_patterns() {
        terminal::say(&format!("warning: the config's pattern `{pattern}` matches no operation"));
    }
}

fn rows(listing: &Listing<'_>) -> String {
    let columns = [
        Column { heading: "STATUS", yields: None },
        Column { heading: "RISK", yields: None },
        Column { heading: "TOOL", yields: Some(2) },
        Column { heading: "GROUP", yields: Some(0) },
        Column { heading: "OPERATION", yields: Some(1) },
    ];
    let row = |status: Status, risk: Risk, plain: [&str; 3]| {
        let colour = match status {
            Status::Enabled => AnsiColor::Green.on_default(),
            Status::Confirm => AnsiColor::Cyan.on_default(),
            Status::Withheld => AnsiColor::Yellow.on_default(),
            Status::Blocked => AnsiColor::Red.on_default(),
            Status::Excluded => Style::new().dimmed(),
        };
        let weight = if risk > Risk::Write { Style::new().bold() } else { Style::new() };
        let plain = plain.map(|cell| (cell.to_owned(), Style::new()));
        [(status.to_string(), colour), (risk.to_string(), weight)]
            .into_iter()
            .chain(plain)
            .collect()
    };
    // What a filter left out is only counted, so that it does not bury what was asked for.
    let shown = listing.compilation.verdicts().iter().filter(|it| {
        it.status != Status::Excluded || it.review == Review::Rejected || it.is_omitted
    });
    let tools = shown
        .map(|it| row(it.status, it.risk, [it.name.as_str(), &it.group, it.operation.as_str()]));
    let compounds = listing.compounds.iter().filter(|it| it.status != Status::Excluded).map(|it| {
        let steps: Vec<_> = it.steps.iter().map(|step| step.as_str()).collect();
        row(
            it.status,
            it.risk,
            [it.name.as_str(), &it.group, &format!("{} of {}", it.kind, steps.join(", "))],
        )
    });
    table::render(&columns, tools.chain(compounds).collect(), terminal::width())
}

fn summary(
    source: &Source,
    project: &Project,
    compilation: &Compilation<'_>,
    listing: &Listing<'_>,
) -> String {
    let (api, verdicts) = (&project.api, listing.compilation.verdicts());
    let totals: Vec<_> = listing
        .totals
        .iter()
        .filter(|(_, count)| **count > 0)
        .map(|(status, count)| format!("{count} {status}"))
        .collect();
    let mut lines = vec![
        format!("{} ({})", text::shorten(listing.title, 100), api.format.value),
        format!(
            "{}{}{}",
            text::counted(verdicts.len(), "operation"),
            if totals.is_empty() { "" } else { ": " },
            totals.join(", ")
        ),
    ];
    let tally =
        |test: &dyn Fn(&Verdict) -> bool| verdicts.iter().filter(|verdict| test(verdict)).count();
    let remarks = [
        (
            tally(&|v| v.proposed_risk.is_some() && v.status == Status::Withheld),
            "withheld tool",
            "with a proposed class; `toolkiln review` shows them, and `toolkiln accept` takes them",
        ),
        (
            compilation.plan.tools.iter().filter(|tool| !tool.flags.is_empty()).count(),
            "tool",
            "with text aimed at the model; `toolkiln review` quotes it",
        ),
        (
            api.findings.iter().filter(|finding| finding.severity > Severity::Note).count(),
            "finding",
            "in the description; `toolkiln validate` shows where",
        ),
    ];
    lines.extend(
        remarks
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, noun, rest)| format!("{} {rest}", text::counted(count, noun))),
    );

    let mut causes: BTreeMap<(Status, &str), Vec<&Verdict>> = BTreeMap::new();
    let is_notable = |v: &&Verdict| {
        v.status == Status::Blocked
            || v.hold
                .as_ref()
                .is_some_and(|hold| *hold != Hold::NotApproved || v.review == Review::Lapsed)
    };
    for verdict in verdicts.iter().filter(is_notable) {
        causes
            .entry((verdict.status, verdict.reasons.last().map_or("", String::as_str)))
            .or_default()
            .push(verdict);
    }
    if !causes.is_empty() {
        lines.push(String::new());
    }
    for ((status, cause), tools) in causes.iter().take(MAX_CAUSES) {
        let who = if let [only] = tools[..] {
            only.name.to_string()
        } else {
            text::counted(tools.len(), "tool")
        };
        lines.push(format!("{who} {status}: {}", text::shorten(cause, 300)));
    }
    lines
        .extend((causes.len() > MAX_CAUSES).then(|| {
            format!("{} more; --format json has every reason", causes.len() - MAX_CAUSES)
        }));

    lines.push(String::new());
    if listing.variables.is_empty() && project.config.auth.is_some() {
        lines.push("The config's `auth` needs no variable for these tools.".to_owned());
    } else if listing.variables.is_empty() && !api.schemes.is_empty() {
        lines.push("None of these tools takes a credential that toolkiln can send.".to_owned());
    } else if listing.variables.is_empty() {
        lines.push(
            "The description declares no credential. If the API needs one, use --bearer-env VAR or the config's `auth`."
                .to_owned(),
        );
    } else {
        lines.push("Credentials are read from these variables:".to_owned());
        for (name, expects) in &listing.variables {
            let is_set = std::env::var_os(name).is_some_and(|value| !value.is_empty());
            lines.extend([
                format!("  {name} ({})", if is_set { "set" } else { "not set" }),
                format!("    {expects}"),
            ]);
        }
    }
    if compilation.lacks_server() {
        lines.push("It names no absolute server URL, so calls need --base-url URL, with the API's base path.".to_owned());
    }
    lines.extend([String::new(), "Next:".to_owned()]);
    if project.config.auth.as_ref().is_some_and(Auth::logs_in) {
        lines.extend([
            "  # sign in to the API, once".to_owned(),
            format!("  {}", source.command("login", &[])),
        ]);
    }
    lines.extend(next_steps(
        source,
        compilation,
        project.config.overlay.is_some(),
        listing.variables.is_empty() && project.config.auth.is_none(),
    ));
    lines.iter().map(|line| format!("{}\n", text::one_line(line))).collect()
}

fn next_steps(
    source: &Source,
    compilation: &Compilation<'_>,
    has_overlay: bool,
    is_anonymous: bool,
) -> Vec<String> {
    let verdicts = compilation.verdicts();
    let mut steps = Vec::new();
    let mut step =
        |why: &str, command: String| steps.extend([format!("  # {why}"), format!("  {command}")]);
    if verdicts.iter().any(|verdict| verdict.status.is_runnable()) {
        step(
            "serve what runs now; --mock tries it without the API",
            source.command(
                "serve",
                if compilation.lacks_server() { &["--base-url", "URL"] } else { &[] },
            ),
        );
    }
    let waiting = verdicts
        .iter()
        .filter(|verdict| verdict.hold == Some(Hold::NotApproved) && verdict.risk != Risk::Unknown);
    if let Some(mildest) = waiting.min_by_key(|verdict| {
        (verdict.risk, !verdict.name.as_str().contains("create"), verdict.name.as_str().len())
    }) {
        let mut flags = if has_overlay { Vec::new() } else { vec!["--overlay", "overlay.json"] };
        flags.extend(["--name", mildest.name.as_str()]);
        let why = if is_anonymous {
            "; if the API needs no credential, add --anonymous"
        } else {
            "; a person then confirms each call"
        };
        step(&format!("approve a tool{why}"), source.command("approve", &flags));
    }
    if verdicts.iter().any(|verdict| verdict.risk == Risk::Unknown && verdict.hold.is_some()) {
        steps.extend([
            "  # see what class each operation seems to have".to_owned(),
            format!("  {}", source.command("review", &[])),
        ]);
    }
    if steps.is_empty() {
        steps.push(format!("  {}", source.command("validate", &[])));
    }
    steps
}
