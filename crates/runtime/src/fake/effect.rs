//! What a call does to a collection of records.

use serde::{Deserialize, Serialize};
use toolkiln_base::is_default;
use toolkiln_base::wire::PagingKind;

use super::Record;

/// The members that lead to a value. `0` stands for the first item of a list.
pub type Path = Vec<String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub collection: String,
    /// The arguments that fill the placeholders in the collection's name, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<Path>,
    /// The argument that says which record. A collection of one record needs none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Path>,
    pub action: Action,
    pub shows: Shows,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    List {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        filters: Vec<Filter>,
        #[serde(default, skip_serializing_if = "is_default")]
        pages: Pages,
        /// The fields that a summary has. Without any, records are shown whole.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        only: Vec<String>,
    },
    Read,
    Create {
        inputs: Vec<Input>,
        /// A key that is taken names a record to change, and is no conflict.
        #[serde(default, skip_serializing_if = "is_default")]
        saves: bool,
    },
    Update(Update),
    Delete,
}

impl Action {
    pub fn is_read(&self) -> bool {
        matches!(self, Self::List { .. } | Self::Read)
    }

    pub fn as_str(&self) -> &'static str {
        match self {
            Self::List { .. } => "list",
            Self::Read => "read",
            Self::Create { .. } => "create",
            Self::Update(_) => "update",
            Self::Delete => "delete",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Input>,
    /// The fields that are reset when they are not sent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clears: Vec<String>,
    /// What the operation sets by itself, as `cancel` does a status.
    #[serde(skip_serializing_if = "Record::is_empty")]
    pub sets: Record,
    /// A record that is not there is made.
    #[serde(skip_serializing_if = "is_default")]
    pub creates: bool,
    /// The key is a name, which may be sent anew.
    #[serde(skip_serializing_if = "is_default")]
    pub renames: bool,
}

/// An argument that is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub from: Path,
    /// Without one, the argument is a record, or a list of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

/// What the reply shows of the state, and where in the sample that goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shows {
    Records(Path),
    Record(Path),
    Key(Path),
    /// The sample, with the record's values in the fields of the same name.
    Sample,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filter {
    pub argument: Path,
    /// Empty for the whole record.
    pub field: Path,
    pub test: Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    Equals,
    Contains,
    AtLeast,
    AtMost,
    Above,
    Below,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pages {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<(PagingKind, Path)>,
    /// The number of the first page, or the offset of the first record.
    #[serde(skip_serializing_if = "is_default")]
    pub first: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_size: Option<usize>,
}
