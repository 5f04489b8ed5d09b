//! Tools that are made of other tools. Each step is a call of its own through the gate, so a
//! compound can do nothing that its steps cannot.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{ArgumentName, Risk, ToolName, is_default};
use toolkiln_schema::{SchemaId, Slot};

use crate::{Hints, Tool};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Compound {
    pub name: ToolName,
    pub group: String,
    pub description: String,
    /// That of its worst step.
    pub risk: Risk,
    pub hints: Hints,
    /// What a caller is shown. Each step checks its own share.
    pub inputs: Vec<Input>,
    pub steps: Steps,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Input {
    pub name: ArgumentName,
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub schema: SchemaId,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Steps {
    Merge(Merge),
    Composite(Composite),
}

/// Reads that are offered as one tool, and not on their own.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Merge {
    /// The argument that picks a view.
    pub selector: ArgumentName,
    pub views: BTreeMap<String, ToolName>,
}

/// A read that must find exactly one record, then a change to that record.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Composite {
    /// The argument that says which record. The others are the action's.
    pub key: ArgumentName,
    pub lookup: ToolName,
    /// For each argument of the lookup, the one whose value it takes: `key`, or one of the action's.
    pub lookup_arguments: BTreeMap<ArgumentName, ArgumentName>,
    /// A JSON pointer to the list of records in the lookup's reply.
    pub records: String,
    /// The field of a record that must equal `key`.
    pub field: String,
    pub action: ToolName,
    /// For each argument of the action that the caller does not give, the record's field that fills it.
    pub bind: BTreeMap<ArgumentName, String>,
}

/// Something that a model can call by name.
#[derive(Clone, Copy, Debug)]
pub enum Offer<'a> {
    Tool(&'a Tool),
    Compound(&'a Compound),
}

impl<'a> Offer<'a> {
    pub fn name(self) -> &'a ToolName {
        match self {
            Self::Tool(Tool { name, .. }) | Self::Compound(Compound { name, .. }) => name,
        }
    }

    pub fn group(self) -> &'a str {
        match self {
            Self::Tool(Tool { group, .. }) | Self::Compound(Compound { group, .. }) => group,
        }
    }

    pub fn description(self) -> &'a str {
        match self {
            Self::Tool(Tool { description, .. }) | Self::Compound(Compound { description, .. }) => {
                description
            }
        }
    }

    pub fn risk(self) -> Risk {
        match self {
            Self::Tool(Tool { risk, .. }) | Self::Compound(Compound { risk, .. }) => *risk,
        }
    }

    pub fn hints(self) -> Hints {
        match self {
            Self::Tool(Tool { hints, .. }) | Self::Compound(Compound { hints, .. }) => *hints,
        }
    }

    /// Whether a success may have a body to select from.
    pub fn has_body(self) -> bool {
        !matches!(self, Self::Tool(tool) if tool.reading.no_body)
    }

    /// The arguments that a caller may give.
    pub fn open_slots(self) -> Vec<Slot<'a>> {
        let slot = |input: &'a Input| Slot {
            name: input.name.as_str(),
            required: input.required,
            description: input.description.as_deref(),
            schema: input.schema,
        };
        match self {
            Self::Tool(tool) => tool.open_slots(),
            Self::Compound(compound) => compound.inputs.iter().map(slot).collect(),
        }
    }

    /// The name of the argument that selects from a reply. It gives way to the API's own arguments.
    pub fn select_name(self) -> String {
        let is_taken = |name: &str| match self {
            Self::Tool(tool) => tool.argument(name).is_some(),
            Self::Compound(all) => all.inputs.iter().any(|input| input.name.as_str() == name),
        };
        let mut name = "_select".to_owned();
        while is_taken(&name) {
            name.push('_');
        }
        name
    }
}
