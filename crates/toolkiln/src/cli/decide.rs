use std::collections::BTreeMap;

use clap::Args;
use toolkiln::base::{Diagnostic, Risk, Status, ToolName, parallel, text};
use toolkiln::compile::decide::{self, Choice, Left, Selection, Terms};
use toolkiln::compile::{Compilation, Review, Verdict};
use toolkiln::overlay::Signature;
use toolkiln::plan::{Kind, Proposal};
use toolkiln::review::{Changes, ToolChange, to_be_seen};
use toolkiln::{Project, os_user};

use super::args::{Source, proposal_kind};
use super::{Exit, Outcome, terminal};

const MAX_NAMED: usize = 12;
/// Their contracts take longer to read than a thread takes to start.
const MANY_APPROVALS: usize = 32;

#[derive(Args)]
#[group(id = "selection", multiple = true)]
struct Select {
    /// Tools of this class: read, write, financial, privileged, destructive or unknown
    #[arg(long, help_heading = "Selection")]
    risk: Vec<Risk>,
    /// Tools in this group
    #[arg(long, help_heading = "Selection")]
    group: Vec<String>,
    /// This tool, or this operation, such as 'POST /notes'
    #[arg(long, help_heading = "Selection")]
    name: Vec<String>,
}

#[derive(Args)]
pub(super) struct Signing {
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Who decides [default: the system's user name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Refuse unless the description is the one that a review or report showed
    #[arg(long, value_name = "DIGEST")]
    reviewed: Option<String>,
}

/// What `--reviewed` must be for this description.
pub(super) fn review_mark(project: &Project) -> String {
    project.api.provenance.digest().short(24)
}

#[derive(Args)]
#[command(mut_group("selection", |group| group.required(true)))]
pub(super) struct Approve {
    #[command(flatten)]
    select: Select,
    /// Run without a confirmation; for plain writes only
    #[arg(long)]
    unattended: bool,
    /// Allow a change to be sent with no credential
    #[arg(long)]
    anonymous: bool,
    /// Class the tools anew; needs --reason
    #[arg(long = "as", value_name = "RISK")]
    as_risk: Option<Risk>,
    #[command(flatten)]
    signing: Signing,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
#[command(mut_group("selection", |group| group.required(true)))]
pub(super) struct Reject {
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    signing: Signing,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("proposals").args(["id", "kind", "curated", "risk", "group", "name"]).multiple(true).required(true))]
pub(super) struct Accept {
    /// This proposal, as `toolkiln review` names it
    #[arg(long, help_heading = "Selection")]
    id: Vec<String>,
    /// Every proposal of this kind [default: risk]
    #[arg(long, value_parser = proposal_kind(), help_heading = "Selection")]
    kind: Vec<Kind>,
    /// Of a kind, only those that the planner is this sure of
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100), help_heading = "Selection")]
    min_confidence: Option<u8>,
    /// What `toolkiln curate` got from a model, and not the planner's proposals [default: every kind]
    #[arg(long, conflicts_with = "min_confidence", help_heading = "Selection")]
    curated: bool,
    /// The mark that was printed with a model's proposals; without it they are shown, and not taken
    #[arg(long, value_name = "MARK")]
    seen: Option<String>,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    signing: Signing,
    #[command(flatten)]
    source: Source,
}

impl Select {
    fn selection(&self) -> Selection {
        Selection { risks: self.risk.clone(), groups: self.group.clone(), names: self.name.clone() }
    }
}

pub(super) fn approve(args: &Approve) -> Outcome {
    let terms =
        Terms { unattended: args.unattended, anonymous: args.anonymous, as_risk: args.as_risk };
    record(&args.source, &args.signing, "approved", |compilation, signature| {
        decide::approve(compilation, &args.select.selection(), terms, signature)
    })
}

pub(super) fn reject(args: &Reject) -> Outcome {
    record(&args.source, &args.signing, "rejected", |compilation, signature| {
        decide::reject(compilation, &args.select.selection(), signature)
    })
}

pub(super) fn accept(args: &Accept) -> Outcome {
    let choice = Choice {
        ids: args.id.clone(),
        kinds: args.kind.clone(),
        min_confidence: args.min_confidence.unwrap_or(0),
        curated: args.curated,
        seen: args.seen.clone(),
    };
    let selection = args.select.selection();
    let wants_curated = args.curated || args.id.iter().any(|id| Proposal::key(id) != id);
    let compile = if wants_curated { Project::compile_curated } else { Project::compile };
    let verb = "accepted the proposal for";
    record_on(compile, &args.source, &args.signing, verb, |compilation, signature| {
        let unseen = choice.unseen(compilation, &selection)?;
        if !unseen.is_empty() {
            terminal::print_data(&to_be_seen(compilation, &unseen.iter().collect::<Vec<_>>()))?;
        }
        decide::accept(compilation, &selection, &choice, signature)
    })
}

/// Makes a decision, saves it, and says what it covered and what it left.
pub(super) fn record(
    source: &Source,
    signing: &Signing,
    verb: &str,
    decide: impl FnOnce(&Compilation<'_>, &Signature) -> Result<decide::Outcome, Diagnostic>,
) -> Outcome {
    record_on(Project::compile, source, signing, verb, decide)
}

fn record_on(
    compile: fn(&Project) -> Result<Compilation<'_>, Diagnostic>,
    source: &Source,
    signing: &Signing,
    verb: &str,
    decide: impl FnOnce(&Compilation<'_>, &Signature) -> Result<decide::Outcome, Diagnostic>,
) -> Outcome {
    let (project, file) = Project::open_to_decide(source.config()?)?;
    if signing.reviewed.as_ref().is_some_and(|mark| *mark != review_mark(&project)) {
        let error = Diagnostic::error(
            "usage::reviewed",
            "the description has changed since this command was written",
        );
        return Err(error.help("make a new review or report, and decide from that"));
    }
    let at = format!("{:.0}", jiff::Timestamp::now());
    let signature = Signature {
        by: signing.by.clone().unwrap_or_else(os_user),
        at,
        reason: signing.reason.clone(),
    };
    let is_large = project.overlay.approvals.len() >= MANY_APPROVALS;
    let (contracts, before) = parallel::join(is_large, || file.contracts(), || compile(&project));
    let before = before?;
    let outcome = decide(&before, &signature)?;
    let after = toolkiln::compile::compile(&project.api, &outcome.overlay, before.options)?;
    // Saving marks the sources as reviewed, so it takes a decision, and says which reads came along.
    let decided = !outcome.covered.is_empty()
        || !outcome.accepted.is_empty()
        || outcome.left.iter().any(|(_, why)| *why == Left::PlainRead);
    let changes = Changes::since_review(contracts?, &before);
    let is_read = |tool: &&ToolChange| {
        decided && tool.risk == Risk::Read && tool.status == Some(Status::Enabled)
    };
    let reads: Vec<_> = changes.tools.iter().filter(is_read).map(|tool| &tool.name).collect();
    if decided || project.overlay.source.is_none() {
        file.save(&after)?;
    }

    let covered: std::collections::HashSet<_> = outcome.covered.iter().collect();
    let pairs = before
        .verdicts()
        .iter()
        .zip(after.verdicts())
        .filter(|(old, _)| covered.contains(&old.name));
    let mut lines = accepted(&outcome, &after);
    if lines.is_empty() || !covered.is_empty() {
        lines.push(format!("{verb} {}", text::counted(covered.len(), "tool")));
    }
    let mut groups: BTreeMap<String, Vec<&ToolName>> = BTreeMap::new();
    for (old, new) in pairs {
        groups.entry(standing(old, new)).or_default().push(&new.name);
    }
    lines.extend(
        groups.iter().map(|(what, names)| format!("  {what}: {}", named(names, MAX_NAMED))),
    );
    let mut left: BTreeMap<Left, Vec<&ToolName>> = BTreeMap::new();
    outcome.left.iter().for_each(|(name, why)| left.entry(*why).or_default().push(name));
    for (why, names) in &left {
        let shown = if *why < Left::FilteredOut { usize::MAX } else { MAX_NAMED };
        lines.push(format!(
            "left {}, {}: {}",
            text::counted(names.len(), "tool"),
            explanation(*why),
            named(names, shown)
        ));
    }
    if !reads.is_empty() {
        lines.push(format!(
            "recorded as seen, new or changed and running: {}",
            named(&reads, usize::MAX)
        ));
    }
    let waiting = after.verdicts().iter().filter(|verdict| verdict.hold.is_some()).count();
    lines.push(format!("{} withheld now", text::counted(waiting, "tool")));
    lines.iter().for_each(|line| terminal::say(&text::one_line(line)));
    Ok(Exit::Done)
}

/// A line for each kind of change, and one for each new tool that does not run yet.
fn accepted(outcome: &decide::Outcome, after: &Compilation<'_>) -> Vec<String> {
    let mut kinds = BTreeMap::<Kind, usize>::new();
    outcome
        .accepted
        .iter()
        .for_each(|proposal| *kinds.entry(proposal.change.kind()).or_default() += 1);
    let line = |(kind, count): (&Kind, &usize)| {
        format!(
            "accepted {} of the kind {kind}, which {}",
            text::counted(*count, "proposal"),
            kind.effect()
        )
    };
    let mut lines: Vec<_> = kinds.iter().map(line).collect();
    let is_new = |id: &str| outcome.accepted.iter().any(|it| Proposal::key(&it.id) == id);
    let idle = after.idle_changes().iter().filter(|idle| is_new(&idle.id));
    lines.extend(idle.map(|idle| format!("  `{}` does nothing: {}", idle.id, idle.why)));
    let compounds = after.compounds();
    let waiting: Vec<_> =
        compounds.iter().filter(|it| it.status == Status::Withheld).map(|it| &it.name).collect();
    if kinds.contains_key(&Kind::Composite) && !waiting.is_empty() {
        lines.push(format!(
            "  withheld until their steps are approved: {}",
            named(&waiting, MAX_NAMED)
        ));
    }
    lines
}

fn standing(old: &Verdict, new: &Verdict) -> String {
    let changed = if old.review == Review::Lapsed && new.review == Review::Approved {
        ", changed since its last approval"
    } else {
        ""
    };
    let why =
        new.reasons.last().filter(|_| new.hold.is_some()).map(|reason| format!(" ({reason})"));
    format!("{}, {}{changed}{}", new.risk, new.status, why.unwrap_or_default())
}

fn named(names: &[&ToolName], most: usize) -> String {
    let shown: Vec<_> = names.iter().take(most).map(|name| name.as_str()).collect();
    let more = names.len() - shown.len();
    if more == 0 { shown.join(", ") } else { format!("{} and {more} more", shown.join(", ")) }
}

fn explanation(left: Left) -> &'static str {
    match left {
        Left::Blocked => "blocked (`toolkiln validate` says why)",
        Left::BrokenEdit => "whose edit does not fit (`toolkiln validate` says why)",
        Left::Rejected => "rejected (delete the overlay's line to lift that)",
        Left::Omitted => "omitted (delete the line under the overlay's `accepted` to undo that)",
        Left::Unclassified => "not classified (add --as RISK --reason TEXT)",
        Left::FilteredOut => "filtered out",
        Left::AlreadyDecided => "already so decided",
        Left::PlainRead => "read-only and running already",
    }
}
