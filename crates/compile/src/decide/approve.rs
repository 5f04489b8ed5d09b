use toolkiln_base::{Diagnostic, Risk, Status, text};
use toolkiln_overlay::{Approval, Classification, Signature};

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
            ..approval(verdict, risk, signature)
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

/// What `accept --id` calls the proposal for a tool's risk.
pub fn proposal_id(verdict: &Verdict) -> Option<String> {
    verdict.proposed_risk.map(|_| format!("risk:{}", verdict.name))
}

/// Gives each selected tool its proposed class. A read then runs; anything else still needs approving.
/// `ids` narrows the selection.
pub fn accept(
    compilation: &Compilation<'_>,
    selection: &Selection,
    ids: &[String],
    signature: &Signature,
) -> Result<Outcome, Diagnostic> {
    let known: Vec<_> = compilation.verdicts.iter().filter_map(proposal_id).collect();
    let help = "`toolkiln review` lists the proposals";
    if let Some(id) = ids.iter().find(|id| !known.contains(id)) {
        let meant = text::nearest(id, known.iter().map(String::as_str))
            .map(|meant| format!("did you mean `{meant}`?"));
        return Err(Diagnostic::error("usage::selection", format!("there is no proposal `{id}`"))
            .help(meant.unwrap_or(help.to_owned())));
    }
    let mut outcome = Outcome::begin(compilation);
    for verdict in selection.apply(compilation)? {
        let is_wanted = proposal_id(verdict).is_some_and(|id| ids.is_empty() || ids.contains(&id));
        match (verdict.proposed_risk.filter(|_| is_wanted), obstacle(verdict)) {
            (None, _) => {}
            (Some(_), Some(why)) => outcome.record(verdict, Err(why)),
            (Some(Risk::Read), None) => {
                let reason = signature.reason.clone().or(Some("accepted the proposal".to_owned()));
                outcome.record(
                    verdict,
                    Ok(Approval { reason, ..approval(verdict, Risk::Read, signature) }),
                );
            }
            (Some(risk), None) => {
                let Approval { by, at, digest, .. } = approval(verdict, risk, signature);
                outcome
                    .overlay
                    .classifications
                    .insert(verdict.operation.clone(), Classification { risk, by, at, digest });
                outcome.covered.push(verdict.name.clone());
            }
        }
    }
    if outcome.covered.is_empty() && outcome.left.is_empty() {
        return Err(Diagnostic::error(
            "usage::selection",
            "the selection matches no open proposal",
        )
        .help(help));
    }
    Ok(outcome)
}

fn approval(verdict: &Verdict, risk: Risk, signature: &Signature) -> Approval {
    Approval {
        name: verdict.name.clone(),
        risk,
        unattended: false,
        anonymous: false,
        reason: None,
        by: signature.by.clone(),
        at: signature.at.clone(),
        digest: Contract::tool_digest(verdict.contract, risk),
    }
}

/// What keeps a tool from running whatever is approved.
fn obstacle(verdict: &Verdict) -> Option<Left> {
    match (verdict.status, &verdict.hold) {
        _ if verdict.review == Review::Rejected => Some(Left::Rejected),
        (Status::Excluded, _) => Some(Left::FilteredOut),
        (Status::Blocked, _) => Some(Left::Blocked),
        (_, Some(Hold::BrokenEdit(_))) => Some(Left::BrokenEdit),
        _ => None,
    }
}

impl Outcome {
    fn record(&mut self, verdict: &Verdict, decision: Result<Approval, Left>) {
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
