//! Decides whether each tool may run. When in doubt it stays shut, and says how to open it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::wire::Server;
use toolkiln_base::{OperationKey, Risk, Status, ToolName};
use toolkiln_ir::{Api, FindingId, Operation, Traced};
use toolkiln_overlay::{Approval, Decisions, Overlay, Standing};
use toolkiln_plan::PlannedTool;
use toolkiln_policy::{Credentials, needs_confirmation};

use crate::digests::LazyDigests;
use crate::{Contract, Options, guards};

/// The gate's decision about one operation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Verdict {
    pub name: ToolName,
    pub operation: OperationKey,
    pub group: String,
    pub risk: Risk,
    /// A class that the planner proposes and nobody has accepted.
    pub proposed_risk: Option<Risk>,
    pub status: Status,
    /// The last is the one that decided the status.
    pub reasons: Vec<String>,

    /// Its name without an accepted proposal.
    #[serde(skip)]
    pub stable_name: ToolName,
    #[serde(skip)]
    pub(crate) place: usize,
    #[serde(skip)]
    pub review: Review,
    #[serde(skip)]
    pub hold: Option<Hold>,
    /// A reviewer accepted the proposal to leave it out.
    #[serde(skip)]
    pub is_omitted: bool,
    /// Whether a call is sent when no credential is set.
    #[serde(skip)]
    pub(crate) anonymous: bool,
}

impl Verdict {
    /// Whether it is left out of this run alone, by a filter.
    pub(crate) fn is_filtered(&self) -> bool {
        self.status == Status::Excluded && !self.is_omitted && self.review != Review::Rejected
    }
}

/// What the overlay says of a tool as it is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Review {
    Undecided,
    Approved,
    /// It changed after it was approved.
    Lapsed,
    Rejected,
}

/// Why a tool is withheld.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    NotApproved,
    /// A pin or a limit does not fit the tool.
    BrokenEdit(String),
    NoCredential,
    NewOrigin(String),
}

pub(crate) struct Gate<'a> {
    api: &'a Api,
    overlay: &'a Overlay,
    decisions: &'a Decisions<'a>,
    options: &'a Options,
    credentials: &'a Credentials<'a>,
    digests: &'a LazyDigests<'a>,
    trusted_origins: BTreeSet<String>,
}

pub(crate) fn usable(server: Option<&Traced<String>>) -> Option<Server> {
    Server::parse(&server?.value).ok()
}

/// The origins that the overlay records or, before any review, that of the document's own server.
pub(crate) fn trusted_origins(api: &Api, overlay: &Overlay) -> BTreeSet<String> {
    // Some documents name their one server on every path instead of at the top.
    let main = api
        .server
        .as_ref()
        .or_else(|| api.operations.iter().find_map(|operation| operation.server.as_ref()));
    overlay.origins.clone().unwrap_or_else(|| {
        usable(main).map(|server| server.origin().to_owned()).into_iter().collect()
    })
}

impl<'a> Gate<'a> {
    pub(crate) fn new(
        api: &'a Api,
        overlay: &'a Overlay,
        decisions: &'a Decisions<'a>,
        options: &'a Options,
        credentials: &'a Credentials<'a>,
        digests: &'a LazyDigests<'a>,
    ) -> Self {
        Self {
            api,
            overlay,
            decisions,
            options,
            credentials,
            digests,
            trusted_origins: trusted_origins(api, overlay),
        }
    }

    pub(crate) fn judge(&self, place: usize, operation: &Operation, tool: &PlannedTool) -> Verdict {
        let (key, planned) = (&tool.operation, &tool.assessment);
        let digest =
            |risk| Contract::tool_digest(self.digests.contract(place, self.decisions), risk);
        let standing = self.decisions.standing(key, digest);
        let classification = self.overlay.classifications.get(key).filter(|class| {
            planned.risk == Risk::Unknown
                && class.risk != Risk::Read
                && class.digest == digest(class.risk)
        });
        let classification = classification.or(self.decisions.raised_class(key, planned.risk));
        let unapproved = classification.map_or(planned.risk, |class| class.risk);
        let (risk, review, approval) = match standing {
            Standing::Approved(approval) => (approval.risk, Review::Approved, Some(approval)),
            // A class that a reviewer raised outlasts the approval. One that they lowered does not.
            Standing::Lapsed(old) => (unapproved.max(old.risk), Review::Lapsed, None),
            Standing::Undecided => (unapproved, Review::Undecided, None),
        };
        let mut reasons: Vec<_> =
            planned.reasons.iter().map(|reason| reason.text.clone()).collect();
        if let Standing::Approved(by) | Standing::Lapsed(by) = standing
            && risk != planned.risk
        {
            let why = by.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            reasons.push(format!("classed as {risk}, not {}, by {}{why}", planned.risk, by.by));
        }
        reasons.extend(
            classification
                .filter(|class| match standing {
                    Standing::Approved(_) => false,
                    Standing::Lapsed(old) => old.risk != class.risk,
                    Standing::Undecided => true,
                })
                .map(|class| format!("classed as {} by {}", class.risk, class.by)),
        );
        reasons.splice(0..0, operation.caveats.iter().filter_map(|id| self.finding(*id)));
        reasons.splice(
            0..0,
            tool.flags
                .iter()
                .map(|flag| format!("flagged: {}, which the model is not shown", flag.message)),
        );

        let changes_state =
            risk != Risk::Read && (risk != Risk::Privileged || planned.changes_state);
        let anonymous = !changes_state
            || approval.is_some_and(|approval| approval.anonymous)
            || self.credentials.header_authenticates(operation)
            || self.has_certificate_alone(operation);
        // What a person once said of an unknown operation is a floor for what is proposed.
        let earlier = [
            self.decisions.approval(key).map(|old| old.risk),
            self.overlay.classifications.get(key).map(|old| old.risk),
        ];
        let floor = earlier.into_iter().flatten().filter(|_| risk == Risk::Unknown).max();
        let mut verdict = Verdict {
            name: tool.name.value.clone(),
            stable_name: tool.stable_name().clone(),
            operation: key.clone(),
            group: tool.group.value.clone(),
            risk,
            proposed_risk: planned
                .proposal
                .as_ref()
                .map(|proposal| proposal.risk.max(floor.unwrap_or(Risk::Read)))
                .filter(|_| risk == planned.risk),
            status: Status::Withheld,
            reasons,
            place,
            review,
            hold: None,
            is_omitted: false,
            anonymous,
        };
        self.decide(operation, tool, approval, &mut verdict);
        verdict
    }

    fn decide(
        &self,
        operation: &Operation,
        tool: &PlannedTool,
        approval: Option<&Approval>,
        verdict: &mut Verdict,
    ) {
        let (status, reason) = if let Some(rejection) = self.decisions.rejection(&tool.operation) {
            verdict.review = Review::Rejected;
            (Status::Excluded, Some(format!("rejected: {}", rejection.reason)))
        } else if let Some(reason) = self.options.filters.exclusion(operation, tool, verdict.risk) {
            (Status::Excluded, Some(reason))
        } else if let Some(because) = self.decisions.omission(&tool.operation) {
            verdict.is_omitted = true;
            (Status::Excluded, Some(format!("omitted: {because}")))
        } else if !operation.blockers.is_empty() {
            verdict.reasons.extend(operation.blockers.iter().filter_map(|id| self.finding(*id)));
            (Status::Blocked, None)
        } else if let Some(hold) = self.hold(operation, tool, verdict) {
            let reason = hold_reason(&hold, verdict);
            verdict.hold = Some(hold);
            (Status::Withheld, Some(reason))
        } else {
            let confirm = needs_confirmation(
                verdict.risk,
                approval.is_some_and(|approval| approval.unattended),
            );
            let how = match verdict.risk {
                _ if confirm => "; a person confirms each call",
                Risk::Read => "",
                _ => " to run unattended",
            };
            let reason = approval.map(|approval| format!("approved by {}{how}", approval.by));
            (if confirm { Status::Confirm } else { Status::Enabled }, reason)
        };
        verdict.status = status;
        verdict.reasons.extend(reason);
    }

    fn hold(&self, operation: &Operation, tool: &PlannedTool, verdict: &Verdict) -> Option<Hold> {
        if let Some(fault) = self
            .decisions
            .edit(&tool.operation)
            .and_then(|edit| guards::fault(self.api, operation, tool, edit))
        {
            return Some(Hold::BrokenEdit(fault));
        }
        let has_credential =
            || !self.credentials.alternatives(&operation.security.value).is_empty();
        if verdict.review == Review::Approved {
            return (!verdict.anonymous && !has_credential()).then_some(Hold::NoCredential);
        }
        if verdict.risk != Risk::Read {
            return Some(Hold::NotApproved);
        }
        let deployment = &self.options.deployment;
        let server = usable(operation.server.as_ref().filter(|_| deployment.base_url.is_none()))?;
        let is_new = !self.trusted_origins.contains(server.origin());
        (is_new
            && (has_credential()
                || self.decisions.edit(&tool.operation).is_some_and(|edit| {
                    edit.pinned_paths().any(|path| edit.pins_secret(&tool.operation, path))
                })
                || deployment.client_certificate
                || deployment
                    .headers
                    .iter()
                    .chain(&deployment.soap_headers)
                    .chain(&deployment.soap_arguments)
                    .any(|header| header.is_secret)))
        .then(|| Hold::NewOrigin(server.origin().to_owned()))
    }

    fn has_certificate_alone(&self, operation: &Operation) -> bool {
        let deployment = &self.options.deployment;
        let server = || deployment.base_url.clone().or_else(|| usable(operation.server.as_ref()));
        deployment.client_certificate
            && server().is_some_and(|server| server.origin().starts_with("https:"))
            && self.credentials.alternatives(&operation.security.value).is_empty()
    }

    fn finding(&self, id: FindingId) -> Option<String> {
        let finding = self.api.findings.get(id.0)?;
        let position = self.api.provenance.position(finding.origin)?;
        Some(format!("{} ({position})", finding.message))
    }
}

fn hold_reason(hold: &Hold, verdict: &Verdict) -> String {
    match hold {
        Hold::NotApproved if verdict.review == Review::Lapsed => {
            "changed after it was approved; see `toolkiln diff`".to_owned()
        }
        Hold::NotApproved if verdict.risk == Risk::Unknown => {
            "not classified; `toolkiln accept` takes a proposal, or approve it with --as RISK --reason TEXT".to_owned()
        }
        Hold::NotApproved => "not approved".to_owned(),
        Hold::BrokenEdit(fault) => format!("the overlay's edit does not fit: {fault}"),
        Hold::NoCredential => {
            "approved, but no credential is declared or configured; pass --bearer-env VAR, \
            set `auth` in the config, or approve it with --anonymous"
                .to_owned()
        }
        Hold::NewOrigin(origin) => {
            format!("it would take a credential to {origin}, which nobody has approved")
        }
    }
}
