use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::ToolName;
use toolkiln_overlay::Change;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Risk,
    Name,
    Description,
    Omit,
    Hide,
    Projection,
    Resource,
    Merge,
    Composite,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::Risk,
        Self::Name,
        Self::Description,
        Self::Omit,
        Self::Hide,
        Self::Projection,
        Self::Resource,
        Self::Merge,
        Self::Composite,
    ];

    pub fn of(change: &Change) -> Self {
        match change {
            Change::Name { .. } => Self::Name,
            Change::Description(_) => Self::Description,
            Change::Omit { .. } => Self::Omit,
            Change::Hide { .. } => Self::Hide,
            Change::Projection { .. } => Self::Projection,
            Change::Resource { .. } => Self::Resource,
            Change::Merge { .. } => Self::Merge,
            Change::Composite(_) => Self::Composite,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Risk => "risk",
            Self::Name => "name",
            Self::Description => "description",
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
            Self::Description => "describes a tool in a model's words",
            Self::Omit => "leaves out a deprecated, duplicate or unneeded operation",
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
