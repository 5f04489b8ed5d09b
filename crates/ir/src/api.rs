use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolkiln_base::wire::{Binding, Carrier, PagingKind, Placement};
use toolkiln_base::{ArgumentName, OperationKey, Version, is_default};
use toolkiln_schema::{Graph, SchemaId};

use crate::{Finding, FindingId, OriginId, Provenance, Traced};

/// Everything that toolkiln understood of a description.
#[derive(Serialize, JsonSchema)]
pub struct Api {
    pub version: Version<1>,
    /// The source format and its version, for people.
    pub format: Traced<String>,
    pub title: Traced<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Traced<String>>,
    /// The server of the operations that name none. It may be relative.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Traced<String>>,
    pub schemes: BTreeMap<String, Traced<Scheme>>,
    pub operations: Vec<Operation>,
    pub schemas: Graph,
    /// The origin of each schema, in the order of their ids. The two built-in schemas have none.
    pub schema_origins: Vec<Option<OriginId>>,
    pub findings: Vec<Finding>,
    pub provenance: Provenance,
}

/// Whether work on these is worth another thread.
pub fn is_large(operations: &[Operation], schemas: &Graph) -> bool {
    operations.len() > 200 || schemas.iter().len() > 5000
}

impl Api {
    pub fn is_large(&self) -> bool {
        is_large(&self.operations, &self.schemas)
    }

    /// The names of the headers that its schemes carry credentials in.
    pub fn credential_headers(&self) -> Vec<String> {
        let slots = self.schemes.values().filter_map(|it| Some(it.value.carrier.as_ref()?.slot()));
        let headers = slots.filter(|(place, _)| *place == toolkiln_base::wire::Location::Header);
        headers.map(|(_, name)| name.to_owned()).collect()
    }
}

/// A way to authenticate.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Scheme {
    /// None when toolkiln cannot send this kind of credential.
    pub carrier: Option<Carrier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Set for OAuth and OpenID Connect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OauthScheme>,
}

/// What a description says of its OAuth provider. It is shown to a person, and never called.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OauthScheme {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authorization_url: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Operation {
    pub key: Traced<OperationKey>,
    /// The name that the document gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Traced<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Traced<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Traced<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Traced<String>>,
    /// Where it is marked deprecated, if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<OriginId>,
    /// Its own server, or else the API's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Traced<String>>,
    pub binding: Traced<Binding>,
    pub inputs: Vec<Arc<Input>>,
    pub security: Traced<Security>,
    pub replies: Vec<Reply>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paging: Option<Traced<Paging>>,
    /// What the document says can follow a 202.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub follow_ups: Vec<Traced<Link>>,
    /// Why no faithful request can be made for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blockers: Vec<FindingId>,
    /// What the service demands and toolkiln cannot give. It may refuse the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<FindingId>,
}

impl Operation {
    /// Whether a success may mean that the work was only accepted.
    pub fn is_asynchronous(&self) -> bool {
        self.replies.iter().any(|reply| reply.status == "202")
    }
}

/// A parameter or a request body.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Input {
    #[serde(flatten)]
    pub placement: Placement,
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprecated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Traced<Arc<str>>>,
    pub schema: SchemaId,
    /// Where the document shows a value for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<OriginId>,
    pub origin: OriginId,
}

/// What an operation accepts as proof of who is calling.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Security {
    /// The document does not say.
    Unstated,
    /// The operation says that it takes no credential.
    Public,
    /// Any one alternative will do, with all of its grants. An empty one needs nothing.
    AnyOf(Vec<Vec<Grant>>),
}

impl Security {
    pub fn alternatives(&self) -> &[Vec<Grant>] {
        if let Self::AnyOf(alternatives) = self { alternatives } else { &[] }
    }
}

/// A scheme, with the scopes that it must hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Grant {
    pub scheme: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
}

/// One documented answer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// A status code, a range such as `2XX`, or `default`.
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<SchemaId>,
    /// The schema describes the one element in a SOAP body, and not the body itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_wrapped: bool,
    /// An object with a member for each SOAP header that it declares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soap_headers: Option<SchemaId>,
    /// Where the document shows such an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<OriginId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
    pub origin: OriginId,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        self.status.starts_with('2')
    }
}

/// An operation that can follow a reply, and where its parameters' values come from.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Link {
    /// The operation's id, or its key.
    pub operation: String,
    /// By the parameter's name, which may start with its location, as in `path.id`.
    pub values: Vec<(String, LinkValue)>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LinkValue {
    Constant(Value),
    /// A JSON pointer into the reply's body.
    ReplyBody(String),
    ReplyHeader(String),
    /// A parameter of the request, as in `path.id`.
    Parameter(String),
    /// A JSON pointer into the request's body.
    RequestBody(String),
}

/// How a long result is fetched in parts.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Paging {
    pub kind: PagingKind,
    /// Says which part.
    pub position: PagingField,
    /// Says how large a part is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<PagingField>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct PagingField {
    /// Its place among the operation's inputs.
    pub input: usize,
    pub name: String,
    /// It is a member of that input, and not the input itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_member: bool,
}

impl PagingField {
    /// Its argument's name, then its own if it is a member. `arguments` names the inputs.
    pub fn path(&self, arguments: &[ArgumentName]) -> Vec<String> {
        let argument = arguments.get(self.input).map(ToString::to_string);
        argument.into_iter().chain(self.is_member.then(|| self.name.clone())).collect()
    }
}
