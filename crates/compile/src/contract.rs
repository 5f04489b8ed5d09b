//! What an approval is bound to.
//!
//! Stored approvals hold digests of this JSON. A field may be added only if it is left out when
//! it says nothing new, and none may be renamed or reordered.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use toolkiln_base::wire::soap::Soap;
use toolkiln_base::wire::{Carrier, Placement};
use toolkiln_base::{Digest, Hasher, OperationKey, Risk, is_default, text};
use toolkiln_ir::{Api, Operation, Security, Traced};
use toolkiln_overlay::Edit;
use toolkiln_schema::Digests;

/// A tool as the document and the reviewer define it: nothing of our own phrasing, and nothing
/// of the deployment.
#[derive(Serialize)]
pub struct Contract<'a> {
    operation: &'a OperationKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<Cow<'a, str>>,
    /// Absent when the document is silent, and empty when it says that there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    auth: Option<BTreeSet<Vec<Grant<'a>>>>,
    inputs: BTreeMap<String, Input<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edit: Option<Edit>,
    /// An HTTP operation's key is its whole route. A SOAP operation's is only a name.
    #[serde(skip_serializing_if = "Option::is_none")]
    soap: Option<&'a Soap>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Grant<'a> {
    scheme: &'a str,
    carrier: Option<&'a Carrier>,
    scopes: &'a [String],
}

#[derive(Serialize)]
struct Input<'a> {
    #[serde(skip_serializing_if = "is_default")]
    required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<Cow<'a, str>>,
    encoding: &'a Placement,
    schema: Digest,
}

impl<'a> Contract<'a> {
    pub fn new(
        api: &'a Api,
        operation: &'a Operation,
        edit: Option<&Edit>,
        schemas: &Digests,
    ) -> Self {
        let prose = |field: &'a Option<Traced<String>>| {
            field.as_ref().map(|field| text::squeeze(&field.value))
        };
        let grant = |grant: &'a toolkiln_ir::Grant| Grant {
            scheme: &grant.scheme,
            carrier: api
                .schemes
                .get(&grant.scheme)
                .and_then(|scheme| scheme.value.carrier.as_ref()),
            scopes: &grant.scopes,
        };
        let security = &operation.security.value;
        let alternatives =
            security.alternatives().iter().map(|grants| grants.iter().map(grant).collect());
        let inputs = operation.inputs.iter().map(|input| {
            let description = input.description.as_ref().map(|field| text::squeeze(&field.value));
            let schema = schemas.get(input.schema);
            (
                Self::input_key(&input.placement),
                Input { required: input.required, description, encoding: &input.placement, schema },
            )
        });
        Self {
            operation: &operation.key.value,
            server: operation.server.as_ref().map(|server| server.value.trim_end_matches('/')),
            id: prose(&operation.id),
            summary: prose(&operation.summary),
            description: prose(&operation.description),
            auth: (*security != Security::Unstated).then(|| alternatives.collect()),
            inputs: inputs.collect(),
            edit: edit.and_then(Edit::substance),
            soap: operation.binding.value.soap(),
        }
    }

    /// `body`, or the part of the request and the name there, as in `query.limit`.
    pub fn input_key(placement: &Placement) -> String {
        match placement {
            Placement::Body(_) => "body".to_owned(),
            Placement::Soap(part) => format!("{}.{}", placement.name_and_part().1, part.key),
            Placement::QueryString { .. } => "querystring".to_owned(),
            Placement::Parameter(parameter) => {
                format!("{}.{}", parameter.location.as_str(), parameter.name)
            }
        }
    }

    /// The digest of a contract, or of its JSON as it was stored.
    pub fn digest_of(contract: &impl Serialize) -> Digest {
        // A contract is text, lists and maps with text keys, which always serialize.
        Digest::of(serde_json::to_vec(contract).unwrap_or_default())
    }

    pub(crate) fn source_digest(
        api: &'a Api,
        operation: &'a Operation,
        schemas: &Digests,
    ) -> Digest {
        Self::digest_of(&Self::new(api, operation, None, schemas))
    }

    /// A tool's digest: its contract, taken as one class of risk.
    pub fn tool_digest(contract: Digest, risk: Risk) -> Digest {
        Hasher::default().digest(&contract).text(risk.as_str()).finish()
    }
}
