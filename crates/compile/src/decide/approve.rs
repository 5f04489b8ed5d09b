use toolkiln_base::{Diagnostic, Risk, Status, text};
use toolkiln_overlay::{Approval, Signature};

use super::{Left, Outcome, Selection, required_reason};
use crate::{Compilation, Contract, Hold, Review, Verdict};

/// On what terms tools are approved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub unattended: bool,
    pub anonymous: bool,
    /// Classes the tools anew.
    pub as_risk: Option<Risk>,
}

pub fn approve(
    compilation: &Compilation<'_>,
    selection: &Selection,
    terms: Terms,
    signature: &Signature,
) -> Result<Outcome, Diagnostic> {
    if terms.as_risk == Some(Risk::Unknown) {
        return Err(Diagnostic::error("usage::as", "a tool cannot be approved as `unknown`")
            .help("say what it does, or reject it"));
    }
    if terms.as_risk.is_some() {
        required_reason(signature, "--as")?;
    }
    let is_named = !selection.names.is_empty();
    let mut outcome = Outcome::begin(compilation);
    for verdict in selection.apply(compilation)? {
        let risk = terms.as_risk.unwrap_or(verdict.risk);
        let held = compilation
            .overlay
            .approvals
            .get(&verdict.operation)
            .filter(|_| verdict.review == Review::Approved);
        let approval = Approval {
            // Naming a tool states its terms afresh. A class only adds to them.
            unattended: risk == Risk::Write
                && (terms.unattended || (!is_named && held.is_some_and(|held| held.unattended))),
            anonymous: risk != Risk::Read
                && (terms.anonymous || held.is_some_and(|held| held.anonymous)),
            reason: signature.reason.clone().or_else(|| held?.reason.clone()),
            ..approval(compilation, verdict, risk, signature)
        };
        let left = obstacle(verdict).or_else(|| match held {
            _ if risk == Risk::Unknown => Some(Left::Unclassified),
            Some(held)
                if (held.risk, held.unattended, held.anonymous)
                    == (risk, approval.unattended, approval.anonymous) =>
            {
                Some(Left::AlreadyDecided)
            }
            None if risk == Risk::Read
                && verdict.status == Status::Enabled
                && verdict.review == Review::Undecided
                && !is_named =>
            {
                Some(Left::PlainRead)
            }
            _ => None,
        });
        let is_candidate = matches!(left, None | Some(Left::AlreadyDecided | Left::Unclassified));
        if terms.unattended
            && is_candidate
            && (risk > Risk::Write || (is_named && risk == Risk::Read))
        {
            let message =
                format!("--unattended is for plain writes only, and `{}` is {risk}", verdict.name);
            return Err(Diagnostic::error("usage::unattended", message)
                .help("add --risk write, or leave --unattended out"));
        }
        outcome.record(verdict, left.map_or(Ok(approval), Err));
        if left.is_none() {
            outcome.keep_raised_class(compilation, verdict);
        }
    }
    if outcome.covered.is_empty() && outcome.left.iter().all(|(_, why)| *why == Left::Unclassified)
    {
        let message =
            format!("{} must be classified first", text::counted(outcome.left.len(), "tool"));
        return Err(Diagnostic::error("usage::as", message).help("add --as RISK --reason TEXT"));
    }
    outcome.trust_approved_origins(compilation);
    Ok(outcome)
}

pub(super) fn approval(
    compilation: &Compilation<'_>,
    verdict: &Verdict,
    risk: Risk,
    signature: &Signature,
) -> Approval {
    Approval {
        name: verdict.stable_name.clone(),
        risk,
        unattended: false,
        anonymous: false,
        reason: None,
        by: signature.by.clone(),
        at: signature.at.clone(),
        digest: Contract::tool_digest(compilation.contract(verdict), risk),
    }
}

/// What keeps a tool from running whatever is approved.
pub(super) fn obstacle(verdict: &Verdict) -> Option<Left> {
    match (verdict.status, &verdict.hold) {
        _ if verdict.review == Review::Rejected => Some(Left::Rejected),
        _ if verdict.is_omitted => Some(Left::Omitted),
        (Status::Excluded, _) => Some(Left::FilteredOut),
        (Status::Blocked, _) => Some(Left::Blocked),
        (_, Some(Hold::BrokenEdit(_))) => Some(Left::BrokenEdit),
        _ => None,
    }
}

impl Outcome {
    pub(super) fn record(&mut self, verdict: &Verdict, decision: Result<Approval, Left>) {
        match decision {
            Ok(approval) => {
                self.overlay.classifications.remove(&verdict.operation);
                self.overlay.approvals.insert(verdict.operation.clone(), approval);
                self.covered.push(verdict.name.clone());
            }
            Err(why) => self.left.push((verdict.name.clone(), why)),
        }
    }

    /// An origin is trusted for later reads once every read that waited for it is approved.
    fn trust_approved_origins(&mut self, compilation: &Compilation<'_>) {
        let covered: foldhash::HashSet<_> = self.covered.iter().collect();
        let mut origins = std::collections::BTreeMap::new();
        for verdict in &compilation.verdicts {
            if let Some(Hold::NewOrigin(origin)) = &verdict.hold {
                *origins.entry(origin).or_insert(true) &= covered.contains(&verdict.name);
            }
        }
        let trusted = origins.into_iter().filter(|(_, all)| *all).map(|(origin, _)| origin.clone());
        self.overlay.origins.get_or_insert_default().extend(trusted);
    }
}
