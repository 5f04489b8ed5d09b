//! The semantic planner: changes that would make the tools easier for a model to use. It only
//! proposes. A proposal does nothing until a reviewer accepts it.

mod composite;
mod hide;
mod kind;
mod merge;
mod name;
mod omit;
mod projection;
mod records;
mod resource;
pub(crate) mod route;

use foldhash::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::{ArgumentName, OperationKey, Risk, ToolName, own_tool};
use toolkiln_ir::{Api, Confidence, Derivation, Input, Operation};
use toolkiln_overlay::Change;

pub use self::kind::Kind;
pub use self::merge::{MAX_MERGED_ARGUMENTS, MAX_VIEWS};
use crate::PlannedTool;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Proposal {
    /// Its kind and its tool, as in `name:get_users_by_id`. A model's starts with `model:`.
    pub id: String,
    pub reason: String,
    pub rule: &'static str,
    /// Only the planner's rules are ranked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
    /// The model that wrote it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub change: Proposed,
}

impl Proposal {
    const BY_MODEL: &str = "model:";

    /// `model`'s proposal of `change`, which is about the tool that `about` names.
    pub fn by_model(
        model: &str,
        about: &ToolName,
        change: Change,
        rule: &'static str,
        reason: String,
    ) -> Self {
        let id = format!("{}{}", Self::BY_MODEL, Kind::of(&change).id(about));
        Self {
            id,
            reason,
            rule,
            confidence: None,
            model: Some(model.to_owned()),
            change: change.into(),
        }
    }

    /// The key that the proposal `id` has in the overlay, where a model's replaces the planner's.
    pub fn key(id: &str) -> &str {
        id.strip_prefix(Self::BY_MODEL).unwrap_or(id)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Proposed {
    /// A class for the operation. Accepting it is a decision about what may run.
    Class {
        kind: Kind,
        operation: OperationKey,
        risk: Risk,
    },
    Change(Change),
}

impl Proposed {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Class { .. } => Kind::Risk,
            Self::Change(change) => Kind::of(change),
        }
    }

    pub fn operations(&self) -> Vec<&OperationKey> {
        match self {
            Self::Class { operation, .. } => vec![operation],
            Self::Change(change) => change.operations(),
        }
    }
}

/// An operation that is neither blocked nor excluded, as the gate sees it.
pub struct Subject<'a> {
    pub operation: &'a Operation,
    pub tool: &'a PlannedTool,
    pub risk: Risk,
    pub proposed_risk: Option<Risk>,
    /// It is a view of a merged tool already, or a reviewer keeps it listed on its own.
    pub is_placed: bool,
}

impl<'a> Subject<'a> {
    fn key(&self) -> OperationKey {
        self.tool.operation.clone()
    }

    fn arguments(&self) -> impl Iterator<Item = (&'a ArgumentName, &'a Input)> + Clone + use<'a> {
        self.tool.arguments.iter().zip(self.operation.inputs.iter().map(|input| &**input))
    }

    fn class(&self) -> Option<Proposal> {
        let (risk, why) = self.proposed_risk.zip(self.tool.assessment.proposal.as_ref())?;
        let Derivation::Inferred { rule, confidence } = why.derivation else { return None };
        let change = Proposed::Class { kind: Kind::Risk, operation: self.key(), risk };
        Some(Rule { id: rule, confidence }.proposes(
            self.tool.stable_name(),
            change,
            why.text.clone(),
        ))
    }
}

#[derive(Clone, Copy)]
struct Rule {
    id: &'static str,
    confidence: Confidence,
}

impl Rule {
    const fn new<const PERCENT: u8>(id: &'static str) -> Self {
        Self { id, confidence: Confidence::percent::<PERCENT>() }
    }

    fn proposes(self, about: &ToolName, change: impl Into<Proposed>, reason: String) -> Proposal {
        let change = change.into();
        Proposal {
            id: change.kind().id(about),
            reason,
            rule: self.id,
            confidence: Some(self.confidence),
            model: None,
            change,
        }
    }
}

impl From<Change> for Proposed {
    fn from(change: Change) -> Self {
        Self::Change(change)
    }
}

/// Any of the proposals can be accepted together: none brings in a name that another does, or one in `taken`.
pub fn propose<'a>(
    api: &Api,
    subjects: &[Subject<'_>],
    taken: impl Iterator<Item = &'a ToolName>,
) -> Vec<Proposal> {
    let mut taken: HashSet<_> =
        taken.cloned().chain(own_tool::ALL.map(ToolName::nearest)).collect();
    let names = name::propose(subjects, &mut taken);
    let better_names: HashMap<_, _> = names
        .iter()
        .filter_map(|proposal| match &proposal.change {
            Proposed::Change(Change::Name { operation, name }) => Some((operation, name)),
            _ => None,
        })
        .collect();
    let omissions = omit::propose(subjects);
    let omitted: HashSet<_> = omissions.iter().flat_map(|it| it.change.operations()).collect();
    let merges = merge::propose(
        subjects.iter().filter(|it| !omitted.contains(&it.tool.operation)),
        &mut taken,
    );
    let composites = composite::propose(api, subjects, &better_names, &mut taken);
    let mut all: Vec<_> = subjects.iter().filter_map(Subject::class).collect();
    all.extend(names);
    all.extend(omissions);
    all.extend(subjects.iter().filter_map(|subject| hide::propose(api, subject)));
    all.extend(subjects.iter().filter_map(|subject| projection::propose(api, subject)));
    all.extend(subjects.iter().filter_map(|subject| resource::propose(api, subject)));
    all.extend(merges.into_iter().chain(composites));
    all
}
