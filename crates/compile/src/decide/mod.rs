//! Turns a reviewer's commands into a new overlay. Nothing here touches a file.

mod accept;
mod approve;
mod edit;
mod selection;

pub use accept::{Choice, accept};
pub use approve::{Terms, approve};
pub use edit::{edit, value_for};
pub use selection::Selection;
use toolkiln_base::{Diagnostic, Risk, ToolName, words};
use toolkiln_overlay::{Classification, Overlay, Rejection, Signature};
use toolkiln_plan::Proposal;

use crate::{Compilation, Review, Verdict, gate};

/// A new overlay, and what the command did and did not cover.
pub struct Outcome {
    pub overlay: Overlay,
    pub covered: Vec<ToolName>,
    pub left: Vec<(ToolName, Left)>,
    /// The proposals that were taken, but for classes, whose tools are in `covered`.
    pub accepted: Vec<Proposal>,
}

/// Why a selected tool was left as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Left {
    Blocked,
    BrokenEdit,
    Rejected,
    Omitted,
    Unclassified,
    FilteredOut,
    AlreadyDecided,
    PlainRead,
}

impl Outcome {
    /// Starts from the overlay as it is, marked as reviewed against the present sources.
    fn begin(compilation: &Compilation<'_>) -> Self {
        let mut overlay = compilation.overlay.clone();
        overlay.origins = Some(gate::trusted_origins(compilation.api, &overlay));
        overlay.service.get_or_insert_with(|| words::snake_title(&compilation.api.title.value));
        overlay.record_sources(compilation.api.provenance.digests());
        Self { overlay, covered: Vec::new(), left: Vec::new(), accepted: Vec::new() }
    }

    /// Files the class of a tool's approval apart from it, if the planner's class is milder, so that
    /// the tool does not run more freely once the approval is gone.
    fn keep_raised_class(&mut self, compilation: &Compilation<'_>, verdict: &Verdict) {
        let key = &verdict.operation;
        let planned = compilation.plan.tools[verdict.place].assessment.risk;
        let filed = self.overlay.classifications.get(key).map_or(Risk::Read, |class| class.risk);
        let approval = self.overlay.approvals.get(key).filter(|it| it.risk > planned.max(filed));
        if let Some(it) = approval.cloned() {
            let class = Classification { risk: it.risk, by: it.by, at: it.at, digest: it.digest };
            self.overlay.classifications.insert(key.clone(), class);
        }
    }
}

/// Keeps the selected tools out for good.
pub fn reject(
    compilation: &Compilation<'_>,
    selection: &Selection,
    signature: &Signature,
) -> Result<Outcome, Diagnostic> {
    let reason = required_reason(signature, "a rejection")?;
    let ids: foldhash::HashMap<_, _> = compilation
        .api
        .operations
        .iter()
        .filter_map(|operation| Some((&operation.key.value, &operation.id.as_ref()?.value)))
        .collect();
    let mut outcome = Outcome::begin(compilation);
    for verdict in selection.apply(compilation)? {
        if verdict.review == Review::Rejected {
            outcome.left.push((verdict.name.clone(), Left::AlreadyDecided));
            continue;
        }
        let rejection = Rejection {
            reason: reason.to_owned(),
            id: ids.get(&verdict.operation).map(|id| (*id).clone()),
            by: signature.by.clone(),
            at: signature.at.clone(),
        };
        outcome.keep_raised_class(compilation, verdict);
        outcome.overlay.approvals.remove(&verdict.operation);
        outcome.overlay.rejections.insert(verdict.operation.clone(), rejection);
        outcome.covered.push(verdict.name.clone());
    }
    Ok(outcome)
}

fn required_reason<'s>(signature: &'s Signature, what: &str) -> Result<&'s str, Diagnostic> {
    let reason = signature.reason.as_deref().filter(|reason| !reason.trim().is_empty());
    reason.ok_or_else(|| {
        Diagnostic::error("usage::reason", format!("{what} needs a reason"))
            .help("add --reason TEXT")
    })
}
