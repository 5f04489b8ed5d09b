use foldhash::HashMap;
use toolkiln_base::{Diagnostic, Risk, text};
use toolkiln_overlay::{Acceptance, Approval, Classification, Signature};
use toolkiln_plan::{Kind, Planner, Proposal, Proposed};

use super::approve::{approval, obstacle};
use super::{Outcome, Selection};
use crate::{Compilation, Verdict};

const HELP: &str = "`toolkiln review` lists the proposals";

/// The proposals that a command is about: those named, and those of the kinds. With neither, classes.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub ids: Vec<String>,
    pub kinds: Vec<Kind>,
    /// In percent. It narrows the kinds, and not the ids.
    pub min_confidence: u8,
}

impl Choice {
    fn takes(&self, proposal: &Proposal) -> bool {
        let kind = proposal.change.kind();
        let is_by_default = self.ids.is_empty() && self.kinds.is_empty() && kind == Kind::Risk;
        self.ids.contains(&proposal.id)
            || ((is_by_default || self.kinds.contains(&kind))
                && proposal.confidence.get() >= self.min_confidence)
    }
}

/// Takes each chosen proposal that is about a selected tool.
pub fn accept(
    compilation: &Compilation<'_>,
    selection: &Selection,
    choice: &Choice,
    signature: &Signature,
) -> Result<Outcome, Diagnostic> {
    let proposals = compilation.proposals();
    let help = match compilation.options.planner {
        Planner::Semantic => HELP,
        Planner::Baseline => "the baseline planner proposes only classes",
    };
    let known = || proposals.iter().map(|proposal| proposal.id.as_str());
    if let Some(id) = choice.ids.iter().find(|id| !known().any(|known| known == *id)) {
        let meant = match compilation.overlay.accepted.contains_key(id) {
            true => Some("it is accepted already".to_owned()),
            false => text::nearest(id, known()).map(|meant| format!("did you mean `{meant}`?")),
        };
        return Err(Diagnostic::error(
            "usage::selection",
            format!("there is no open proposal `{id}`"),
        )
        .help(meant.unwrap_or(help.to_owned())));
    }
    let selected: HashMap<_, _> =
        selection.apply(compilation)?.into_iter().map(|it| (&it.operation, it)).collect();
    let mut outcome = Outcome::begin(compilation);
    for proposal in proposals.into_iter().filter(|proposal| choice.takes(proposal)) {
        let operations = proposal.change.operations();
        // A composite is its action's, and not its lookup's.
        let owners = if proposal.change.kind() == Kind::Composite { 1 } else { operations.len() };
        let about: Vec<_> =
            operations.iter().take(owners).filter_map(|key| selected.get(key)).collect();
        match (about.first(), proposal.change.clone()) {
            (None, _) => {}
            (Some(verdict), Proposed::Class { risk, .. }) => {
                outcome.classify(verdict, risk, signature)
            }
            (Some(_), Proposed::Change(change)) => {
                let Signature { by, at, reason } = signature.clone();
                outcome
                    .overlay
                    .accepted
                    .insert(proposal.id.clone(), Acceptance { change, reason, by, at });
                outcome.accepted.push(proposal);
            }
        }
    }
    if outcome.covered.is_empty() && outcome.left.is_empty() && outcome.accepted.is_empty() {
        return Err(Diagnostic::error(
            "usage::selection",
            "the selection matches no open proposal",
        )
        .help(help));
    }
    Ok(outcome)
}

impl Outcome {
    /// A read then runs. Anything else still needs approving.
    fn classify(&mut self, verdict: &Verdict, risk: Risk, signature: &Signature) {
        let approval = approval(verdict, risk, signature);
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
