//! Tools as they were at one time, which is what a diff needs of the past.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolkiln_base::{Digest, OperationKey, Risk, ToolName, Version};
use toolkiln_compile::{Compilation, Contract, Review};
use toolkiln_schema::{Keyword, SchemaId, Shape};

/// Schemas are only shown, never trusted, so a short id will do.
const ID_DIGITS: usize = 16;

/// The contracts that an overlay's decisions were made about. Only `diff` and the reports read
/// it: it decides nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    pub version: Version<1>,
    pub tools: BTreeMap<OperationKey, Tool>,
    /// By the start of their digests. Where one holds a subschema, it holds that schema's key.
    pub schemas: BTreeMap<String, Map<String, Value>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: ToolName,
    pub risk: Risk,
    /// What its digest covers. It is left out for a tool that neither ran nor was approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<Value>,
}

impl Tool {
    /// Whether it is the tool that `digest` was made from.
    pub(crate) fn has_digest(&self, digest: Digest) -> bool {
        self.contract.as_ref().is_some_and(|contract| {
            Contract::tool_digest(Contract::digest_of(contract), self.risk) == digest
        })
    }
}

/// The key of the schema that an input of a contract names.
pub(crate) fn schema_key(input: &Value) -> &str {
    let digest = input["schema"].as_str().unwrap_or_default().trim_start_matches("sha256:");
    digest.get(..ID_DIGITS).unwrap_or_default()
}

/// A stored schema's subschemas.
pub(crate) fn subschemas(schema: &Map<String, Value>) -> impl Iterator<Item = &str> {
    schema.iter().flat_map(|(name, operand)| {
        let values: Vec<_> = match (Keyword::named(name).map(Keyword::shape), operand) {
            (Some(Shape::One), one) => vec![one],
            (Some(Shape::Many), Value::Array(many)) => many.iter().collect(),
            (Some(Shape::Named), Value::Object(named)) => named.values().collect(),
            _ => Vec::new(),
        };
        values.into_iter().filter_map(Value::as_str)
    })
}

impl Snapshot {
    /// Every tool of `compilation`, with the contracts of those that `keep` picks by position.
    pub(crate) fn of(compilation: &Compilation<'_>, keep: impl Fn(usize) -> bool) -> Self {
        let (api, schema_digests) = (compilation.api, compilation.schema_digests());
        let decisions = &compilation.decisions;
        let (mut tools, mut roots) = (BTreeMap::new(), Vec::new());
        for (position, (operation, verdict)) in
            api.operations.iter().zip(compilation.verdicts()).enumerate()
        {
            let contract = keep(position).then(|| {
                roots.extend(operation.inputs.iter().map(|input| input.schema));
                serde_json::to_value(Contract::new(
                    api,
                    operation,
                    decisions.edit(&verdict.operation),
                    schema_digests,
                ))
                .unwrap_or_default()
            });
            tools.insert(
                verdict.operation.clone(),
                Tool { name: verdict.name.clone(), risk: verdict.risk, contract },
            );
        }
        let key = |id: SchemaId| schema_digests.get(id).short(ID_DIGITS);
        let stored = |id: SchemaId| {
            let types = api.schemas[id].types.to_value().map(|types| ("type".to_owned(), types));
            let entries = api.schemas.covered_entries(id).into_iter();
            let entries = entries.map(|(keyword, operand)| {
                (keyword.name().to_owned(), operand.to_value(|child| key(child).into()))
            });
            let mut schema: Map<_, _> = types.into_iter().chain(entries).collect();
            schema.sort_keys();
            (key(id), schema)
        };
        Self {
            version: Version,
            tools,
            schemas: api.schemas.reachable_inputs(roots).into_iter().map(stored).collect(),
        }
    }

    /// What to store beside the overlay: each tool that is approved or runs, as it is now, and each
    /// whose approval has lapsed, as it was approved.
    pub fn to_keep(compilation: &Compilation<'_>, earlier: &Self) -> Self {
        let verdicts = compilation.verdicts();
        // Filters do not count: they are one command's, and the file outlasts it.
        let mut kept = Self::of(compilation, |at| {
            verdicts[at].review == Review::Approved
                || (verdicts[at].risk == Risk::Read && verdicts[at].review != Review::Rejected)
        });
        let mut waiting = Vec::new();
        for (key, approval) in &compilation.overlay.approvals {
            let is_current =
                kept.tools.get(key).is_some_and(|tool| tool.has_digest(approval.digest));
            if let Some(tool) = earlier
                .tools
                .get(key)
                .filter(|tool| !is_current && tool.has_digest(approval.digest))
            {
                let inputs = tool
                    .contract
                    .iter()
                    .filter_map(|contract| contract["inputs"].as_object())
                    .flat_map(Map::values);
                waiting.extend(inputs.map(schema_key));
                kept.tools.insert(key.clone(), tool.clone());
            }
        }
        while let Some(key) = waiting.pop() {
            if let Some(schema) =
                earlier.schemas.get(key).filter(|_| !kept.schemas.contains_key(key))
            {
                waiting.extend(subschemas(schema));
                kept.schemas.insert(key.to_owned(), schema.clone());
            }
        }
        kept
    }
}
