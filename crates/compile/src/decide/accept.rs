use std::collections::BTreeSet;

use foldhash::HashMap;
use toolkiln_base::{Diagnostic, OperationKey, Risk, text};
use toolkiln_overlay::{Acceptance, Approval, Change, Classification, Signature};
use toolkiln_plan::{Kind, Planner, Proposal, Proposed};

use super::approve::{approval, obstacle};
use super::{Outcome, Selection};
use crate::{Compilation, Verdict, seen_mark};

const HELP: &str = "`toolkiln review` lists the proposals";

/// The proposals that a command is about: those named, and those of the kinds. With neither, classes.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub ids: Vec<String>,
    pub kinds: Vec<Kind>,
    /// In percent. It narrows the kinds, and not the ids.
    pub min_confidence: u8,
    /// The kinds are a model's and not the planner's, and with neither ids nor kinds, all are meant.
    pub curated: bool,
    /// The [`seen_mark`] of what the reviewer was shown of a model's proposals.
    pub seen: Option<String>,
}

impl Choice {
    fn takes(&self, proposal: &Proposal) -> bool {
        let kind = proposal.change.kind();
        let is_by_default =
            self.ids.is_empty() && self.kinds.is_empty() && (self.curated || kind == Kind::Risk);
        self.ids.contains(&proposal.id)
            || ((is_by_default || self.kinds.contains(&kind))
                && proposal.model.is_some() == self.curated
                && proposal.confidence.map_or(0, |it| it.get()) >= self.min_confidence)
    }

    /// Each chosen proposal that is about a selected tool, with the first such tool.
    fn apply<'c>(
        &self,
        compilation: &'c Compilation<'_>,
        selection: &Selection,
    ) -> Result<Vec<(Proposal, &'c Verdict)>, Diagnostic> {
        let proposals = [&compilation.proposals(), compilation.curated()].concat();
        let help = match compilation.options.planner {
            Planner::Baseline => "the baseline planner proposes only classes",
            Planner::Semantic if self.curated => "`toolkiln curate` asks a model for proposals",
            Planner::Semantic if self.kinds.contains(&Kind::Description) => {
                "only a model proposes descriptions; add --curated"
            }
            Planner::Semantic => HELP,
        };
        let known = || proposals.iter().map(|proposal| proposal.id.as_str());
        if let Some(id) = self.ids.iter().find(|id| !known().any(|known| known == *id)) {
            let meant = match compilation.overlay.accepted.contains_key(Proposal::key(id)) {
                true => Some("it is accepted already".to_owned()),
                false => text::nearest(id, known()).map(|meant| format!("did you mean `{meant}`?")),
            };
            return Err(wrong(format!("there is no open proposal `{id}`"))
                .help(meant.unwrap_or(help.to_owned())));
        }
        let selected: HashMap<_, _> =
            selection.apply(compilation)?.into_iter().map(|it| (&it.operation, it)).collect();
        let with_tool = |proposal: Proposal| {
            let operations = proposal.change.operations();
            // A composite is its action's, and not its lookup's.
            let owners =
                if proposal.change.kind() == Kind::Composite { 1 } else { operations.len() };
            let verdict = *operations.iter().take(owners).find_map(|key| selected.get(key))?;
            Some((proposal, verdict))
        };
        let chosen: Vec<_> =
            proposals.into_iter().filter(|it| self.takes(it)).filter_map(with_tool).collect();
        if chosen.is_empty() {
            return Err(wrong("the selection matches no open proposal").help(help));
        }
        Ok(chosen)
    }

    /// The chosen proposals of a model's, unless [`seen`](Self::seen) shows that they were read.
    pub fn unseen(
        &self,
        compilation: &Compilation<'_>,
        selection: &Selection,
    ) -> Result<Vec<Proposal>, Diagnostic> {
        if compilation.curated().is_empty() {
            return Ok(Vec::new());
        }
        let chosen = self.apply(compilation, selection)?.into_iter().map(|(it, _)| it);
        let chosen: Vec<_> = chosen.filter(|it| it.model.is_some()).collect();
        let marks = [seen_mark(&chosen), seen_mark(compilation.curated())];
        Ok(if self.seen.as_ref().is_some_and(|it| marks.contains(it)) {
            Vec::new()
        } else {
            chosen
        })
    }
}

fn wrong(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("usage::selection", message)
}

/// Takes each chosen proposal that is about a selected tool.
pub fn accept(
    compilation: &Compilation<'_>,
    selection: &Selection,
    choice: &Choice,
    signature: &Signature,
) -> Result<Outcome, Diagnostic> {
    let unseen = choice.unseen(compilation, selection)?;
    if !unseen.is_empty() {
        let message = match choice.seen {
            None => "nothing is accepted yet: a model's words must be read first",
            Some(_) => "nothing is accepted: these are not the proposals that `--seen` stands for",
        };
        return Err(Diagnostic::error("usage::seen", message).help(format!(
            "read them, then repeat the command with --seen {}",
            seen_mark(&unseen)
        )));
    }
    let chosen = choice.apply(compilation, selection)?;
    refuse_rivals(chosen.iter().map(|(proposal, _)| proposal))?;
    let mut outcome = Outcome::begin(compilation);
    let changes = chosen.iter().filter_map(|(proposal, _)| match &proposal.change {
        Proposed::Change(change) => sole_slot(change),
        Proposed::Class { .. } => None,
    });
    let filled: BTreeSet<_> = changes.collect();
    outcome
        .overlay
        .accepted
        .retain(|_, it| sole_slot(&it.change).is_none_or(|it| !filled.contains(&it)));
    for (proposal, verdict) in chosen {
        match proposal.change.clone() {
            Proposed::Class { risk, .. } => outcome.classify(compilation, verdict, risk, signature),
            Proposed::Change(change) => {
                let (Signature { by, at, reason }, model) =
                    (signature.clone(), proposal.model.clone());
                let key = Proposal::key(&proposal.id).to_owned();
                outcome.overlay.accepted.insert(key, Acceptance { change, model, reason, by, at });
                outcome.accepted.push(proposal);
            }
        }
    }
    Ok(outcome)
}

/// A tool has one name and one description, under whichever id they were filed.
fn sole_slot(change: &Change) -> Option<(Kind, &OperationKey)> {
    match change {
        Change::Name { operation, .. } => Some((Kind::Name, operation)),
        Change::Description(it) => Some((Kind::Description, &it.operation)),
        _ => None,
    }
}

/// The planner's proposals agree with each other, and so do a model's, but one of each may not.
fn refuse_rivals<'p>(chosen: impl Iterator<Item = &'p Proposal>) -> Result<(), Diagnostic> {
    let mut claims = HashMap::default();
    for proposal in chosen {
        let Proposed::Change(change) = &proposal.change else { continue };
        let name = change.name().map(|name| name.as_str());
        for claim in name.into_iter().chain([Proposal::key(&proposal.id)]) {
            if let Some(rival) = claims.insert(claim, &proposal.id) {
                let message = format!("`{rival}` and `{}` rule each other out", proposal.id);
                return Err(wrong(message).help("accept one of them"));
            }
        }
    }
    Ok(())
}

impl Outcome {
    /// A read then runs. Anything else still needs approving.
    fn classify(
        &mut self,
        compilation: &Compilation<'_>,
        verdict: &Verdict,
        risk: Risk,
        signature: &Signature,
    ) {
        let approval = approval(compilation, verdict, risk, signature);
        if let Some(why) = obstacle(verdict) {
            self.record(verdict, Err(why));
        } else if risk == Risk::Read {
            let reason = signature.reason.clone().or(Some("accepted the proposal".to_owned()));
            self.record(verdict, Ok(Approval { reason, ..approval }));
        } else {
            let Approval { by, at, digest, .. } = approval;
            let class = Classification { risk, by, at, digest };
            self.overlay.classifications.insert(verdict.operation.clone(), class);
            self.covered.push(verdict.name.clone());
        }
    }
}
