//! The self-contained contract that a server runs from. It knows nothing of the compiler.

mod closed;
mod compound;
mod policy;
mod reading;
mod reshape;

pub use closed::Closed;
pub use compound::{Composite, Compound, Input, Merge, Offer, Steps};
pub use policy::{Access, Credential, OauthNeed, Policy, Redaction, Retry, Source};
pub use reading::{Paging, Poll, PollValue, Projection, Reading};
pub use reshape::Prefix;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolkiln_base::wire::{Binding, Placement, Server};
use toolkiln_base::{
    ArgumentName, Digest, OperationKey, Risk, Status, ToolName, Version, is_default, pin,
};
use toolkiln_schema::{Graph, SchemaId, Slot};

/// The tools that may run, and the names of those that may not.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Surface {
    pub version: Version<1>,
    pub service: Service,
    pub tools: Vec<Tool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub compounds: Vec<Compound>,
    /// These have no binding, so no setting can run them.
    pub withheld: Vec<Withheld>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<Closed>,
    /// The schemas of the tools' arguments.
    pub schemas: Graph,
    /// The ways to the values that reply schemas mark as secret.
    pub secret_shapes: Graph,
}

impl Surface {
    /// Reads what `toolkiln generate` prints.
    pub fn from_json(json: &str) -> Result<Self, String> {
        let surface: Self =
            toolkiln_base::json::from_str(json).map_err(|error| error.to_string())?;
        let of_tools = surface.tools.iter().flat_map(|tool| {
            let replies = tool
                .soap_reply
                .iter()
                .flat_map(|reply| reply.result.into_iter().chain(reply.fault));
            tool.arguments.iter().chain(&tool.supplied).map(|it| it.schema).chain(replies)
        });
        let of_compounds = surface.compounds.iter().flat_map(|it| &it.inputs).map(|it| it.schema);
        let mut shapes = surface.tools.iter().flat_map(|tool| &tool.policy.redaction.shapes);
        let is_whole = of_tools.chain(of_compounds).all(|id| surface.schemas.holds(id))
            && shapes.all(|id| surface.secret_shapes.holds(*id));
        if is_whole { Ok(surface) } else { Err("a schema is missing".to_owned()) }
    }

    /// Sends every call to `server`, which the user chose.
    pub fn point_at(&mut self, server: &Server) {
        for tool in &mut self.tools {
            (tool.server, tool.policy.access.trusted_channel) = (Some(server.clone()), true);
        }
        self.closed.iter_mut().for_each(|it| it.move_to(server));
    }

    /// What a model is offered: each tool that is not merged into another, then the compounds.
    pub fn offers(&self) -> impl Iterator<Item = Offer<'_>> + Clone {
        let alone = self.tools.iter().filter(|tool| tool.merged_into.is_none());
        alone.map(Offer::Tool).chain(self.compounds.iter().map(Offer::Compound))
    }

    /// The tool that `tool` is merged into, its selector, and the value of that which picks `tool`.
    pub fn view_of(&self, tool: &Tool) -> Option<(&ToolName, &ArgumentName, &str)> {
        let name = tool.merged_into.as_ref()?;
        let compound = self.compounds.iter().find(|compound| compound.name == *name)?;
        let Steps::Merge(Merge { selector, views }) = &compound.steps else { return None };
        let (view, _) = views.iter().find(|(_, member)| **member == tool.name)?;
        Some((&compound.name, selector, view))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Service {
    /// The MCP server's name: short, and without `_`.
    pub name: String,
    pub title: String,
}

/// A tool that passed the gate.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    pub name: ToolName,
    pub operation: OperationKey,
    pub group: String,
    pub description: String,
    pub risk: Risk,
    pub digest: Digest,
    pub hints: Hints,
    /// None when the document names no usable server and the user gave none.
    pub server: Option<Server>,
    pub binding: Binding,
    pub arguments: Vec<Argument>,
    /// SOAP headers that only the deployment can fill: those that it names, and those that hold a secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supplied: Vec<Argument>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soap_reply: Option<SoapReply>,
    /// The arguments, and members of them, that a reviewer pinned or limited.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
    pub policy: Policy,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reading: Reading,
    /// It is listed beside the tools of the search surface.
    #[serde(default, skip_serializing_if = "is_default")]
    pub listed: bool,
    /// It is also a resource template, whose variables are its required arguments.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_resource: bool,
    /// The tool through which alone it is offered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<ToolName>,
}

impl Tool {
    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.name.as_str() == name)
    }

    /// The value that is always sent for a whole argument.
    pub fn pinned(&self, name: &str) -> Option<&Value> {
        self.guards
            .iter()
            .filter(|guard| guard.path == [name])
            .find_map(|guard| guard.pinned.as_ref())
    }

    /// The same with its secrets masked, as a call's arguments hold it until they are encoded.
    pub fn shown_pin(&self, name: &str) -> Option<Value> {
        self.guards.iter().filter(|guard| guard.path == [name]).find_map(Guard::shown)
    }

    /// Whether the value at `path` is pinned, is inside one that is, or holds one.
    pub fn touches_pin(&self, path: &[String]) -> bool {
        let mut pins = self.guards.iter().filter(|guard| guard.pinned.is_some());
        pins.any(|guard| guard.path.starts_with(path) || path.starts_with(&guard.path))
    }

    /// Whether a caller may give `argument`.
    pub fn is_open(&self, argument: &Argument) -> bool {
        !argument.hidden && self.pinned(argument.name.as_str()).is_none()
    }

    /// Every argument, pinned ones too.
    pub fn slots(&self) -> Vec<Slot<'_>> {
        self.arguments.iter().map(Argument::slot).collect()
    }

    /// Like [`open_slots`](Self::open_slots), with one branch of each SOAP choice required.
    pub fn least_slots(&self) -> Vec<Slot<'_>> {
        let keys = self.binding.soap().map(|soap| soap.body.least_keys()).unwrap_or_default();
        let needed: Vec<_> = self.arguments.iter().filter(|argument| matches!(argument.placement.name_and_part(), (key, "body") if keys.contains(&key))).collect();
        let is_needed =
            |slot: &Slot<'_>| needed.iter().any(|argument| argument.name.as_str() == slot.name);
        self.open_slots()
            .into_iter()
            .map(|slot| Slot { required: slot.required || is_needed(&slot), ..slot })
            .collect()
    }

    /// The arguments that a caller may give.
    pub fn open_slots(&self) -> Vec<Slot<'_>> {
        self.arguments
            .iter()
            .filter(|argument| self.is_open(argument))
            .map(Argument::slot)
            .collect()
    }
}

/// The schemas that give a SOAP reply its types.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SoapReply {
    pub result: Option<SchemaId>,
    /// `result` describes the one element in the body, and not the body itself.
    pub is_wrapped: bool,
    pub fault: Option<SchemaId>,
    /// An object with a member for each declared header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<SchemaId>,
}

/// MCP's four annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hints {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Argument {
    pub name: ArgumentName,
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
    /// It serves the transport and not the task, so a caller cannot give it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hidden: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<std::sync::Arc<str>>,
    pub schema: SchemaId,
    #[serde(flatten)]
    pub placement: Placement,
}

impl Argument {
    fn slot(&self) -> Slot<'_> {
        let description = self.description.as_deref();
        Slot { name: self.name.as_str(), required: self.required, description, schema: self.schema }
    }
}

/// A value under a reviewer's control. No other spelling of its name may be sent beside it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Guard {
    /// The argument, then the members that lead to the value.
    pub path: Vec<String>,
    /// Always sent. Without it the value is limited, by the argument's schema.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Value>,
    /// The environment variable whose value is sent. `pinned` is then only its mask.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// `pinned` is an id in the URL's path, under a name that elsewhere would be a secret's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_record_id: bool,
}

impl Guard {
    /// The pinned value with its secrets masked.
    pub fn shown(&self) -> Option<Value> {
        let pinned = self.pinned.as_ref()?;
        Some(if self.is_record_id { pinned.clone() } else { pin::shown(&self.path, pinned) })
    }

    /// The secrets that are written in the pinned value.
    pub fn written_secrets(&self) -> Vec<&Value> {
        let written =
            self.pinned.as_ref().filter(|_| self.variable.is_none() && !self.is_record_id);
        written.map(|value| pin::secrets(&self.path, value)).unwrap_or_default()
    }

    /// Takes the guarded value out of a call's arguments.
    pub fn remove_from(&self, arguments: &mut Map<String, Value>) {
        let Some((name, parents)) = self.path.split_last() else { return };
        let parent = parents
            .iter()
            .try_fold(arguments, |members, step| members.get_mut(step)?.as_object_mut());
        parent.map(|members| members.shift_remove(name));
    }

    pub fn is_secret(&self) -> bool {
        self.variable.is_some() || !self.written_secrets().is_empty()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Withheld {
    pub name: ToolName,
    pub status: Status,
    pub reasons: Vec<String>,
}

/// A value can be pinned to null.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
