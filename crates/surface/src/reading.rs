//! How a tool's replies are read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolkiln_base::wire::PagingKind;
use toolkiln_base::{ArgumentName, ToolName, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reading {
    /// A success has no body, so there is nothing to select from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_body: bool,
    /// Applies when the caller selects nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection: Option<Projection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paging: Option<Paging>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub poll: Option<Poll>,
}

/// The fields that are shown of each record in a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Projection {
    /// The member of the body that holds the list. None when the body is the list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    pub fields: Vec<String>,
}

/// The arguments that pick a page. Each is a name, then a member of it if it is in a body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Paging {
    pub kind: PagingKind,
    pub position: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Vec<String>>,
}

/// The read that tells how accepted work is going.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Poll {
    pub tool: ToolName,
    pub arguments: Vec<(ArgumentName, PollValue)>,
}

impl Poll {
    pub fn reads_header(&self, name: &str) -> bool {
        self.arguments.iter().any(|(_, value)| matches!(value, PollValue::Header(it) if it == name))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PollValue {
    Constant(Value),
    /// A JSON pointer into the reply's body.
    Body(String),
    /// A header of the reply, in lower case.
    Header(String),
    /// An argument of the call, then the members that lead to the value.
    Argument(Vec<String>),
}
