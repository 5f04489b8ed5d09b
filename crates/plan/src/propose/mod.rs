//! The semantic planner: changes that would make the tools easier for a model to use. It only
//! proposes. A proposal does nothing until a reviewer accepts it.

mod composite;
mod hide;
mod merge;
mod name;
mod omit;
mod projection;
mod records;
mod resource;
pub(crate) mod route;

use std::fmt;
use std::str::FromStr;

use foldhash::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::{ArgumentName, OperationKey, Risk, ToolName, own_tool};
use toolkiln_ir::{Api, Confidence, Derivation, Input, Operation};
use toolkiln_overlay::Change;

use crate::PlannedTool;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Proposal {
    /// Its kind and its tool, as in `name:get_users_by_id`.
    pub id: String,
    pub reason: String,
    pub rule: &'static str,
    pub confidence: Confidence,
    pub change: Proposed,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Risk,
    Name,
    Omit,
    Hide,
    Projection,
    Resource,
    Merge,
    Composite,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Risk,
        Self::Name,
        Self::Omit,
        Self::Hide,
        Self::Projection,
        Self::Resource,
        Self::Merge,
        Self::Composite,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Risk => "risk",
            Self::Name => "name",
            Self::Omit => "omit",
            Self::Hide => "hide",
            Self::Projection => "projection",
            Self::Resource => "resource",
            Self::Merge => "merge",
            Self::Composite => "composite",
        }
    }

    /// What accepting one does.
    pub fn effect(self) -> &'static str {
        match self {
            Self::Risk => "gives a tool another class; as a read, it then runs",
            Self::Name => "names a tool for its task",
            Self::Omit => "leaves out a deprecated or duplicate operation",
            Self::Hide => "hides arguments that serve only the transport",
            Self::Projection => {
                "shows only the main fields of a list, unless the caller selects others"
            }
            Self::Resource => "also offers a read as an MCP resource template",
            Self::Merge => "offers sibling reads as one tool",
            Self::Composite => {
                "adds a tool that looks a record up, then changes it once a person confirms"
            }
        }
    }

    /// The id of the proposal of this kind about `tool`.
    pub fn id(self, tool: &ToolName) -> String {
        format!("{self}:{tool}")
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|kind| kind.as_str() == text);
        found.ok_or_else(|| format!("there is no kind of proposal `{text}`"))
    }
}

impl Proposed {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Class { .. } => Kind::Risk,
            Self::Change(Change::Name { .. }) => Kind::Name,
            Self::Change(Change::Omit { .. }) => Kind::Omit,
            Self::Change(Change::Hide { .. }) => Kind::Hide,
            Self::Change(Change::Projection { .. }) => Kind::Projection,
            Self::Change(Change::Resource { .. }) => Kind::Resource,
            Self::Change(Change::Merge { .. }) => Kind::Merge,
            Self::Change(Change::Composite(_)) => Kind::Composite,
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
            confidence: self.confidence,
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
