//! The JSON Schema of each document that toolkiln reads or writes, generated from its type.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::config::Config;

pub struct Contract {
    pub name: &'static str,
    pub schema: fn() -> Value,
}

pub const ALL: &[Contract] = &[
    Contract { name: "ir", schema: written::<toolkiln_ir::Api> },
    Contract { name: "plan", schema: written::<toolkiln_plan::Plan> },
    Contract { name: "policy", schema: written::<toolkiln_policy::Manifest<'static>> },
    Contract { name: "surface", schema: written::<toolkiln_surface::Surface> },
    Contract { name: "overlay", schema: read::<toolkiln_overlay::Overlay> },
    Contract { name: "contracts", schema: read::<toolkiln_review::Snapshot> },
    Contract { name: "curation", schema: read::<toolkiln_curate::Curation> },
    Contract { name: "lock", schema: read::<toolkiln_fetch::Lock> },
    Contract { name: "config", schema: read::<Config> },
    Contract { name: "project", schema: read::<toolkiln_emit::Manifest> },
    Contract { name: "settings", schema: read::<toolkiln_server::Deployed> },
    Contract { name: "tokens", schema: read::<toolkiln_runtime::StoredTokens> },
    Contract { name: "audit", schema: written::<toolkiln_runtime::AuditRecord> },
    Contract { name: "mock", schema: written::<toolkiln_eval::mock::Account> },
    Contract { name: "fixtures", schema: read::<toolkiln_eval::mock::Fixtures> },
    Contract { name: "tasks", schema: read::<toolkiln_eval::TaskFile> },
    Contract { name: "run", schema: read::<toolkiln_eval::Run> },
    Contract { name: "registration", schema: read::<toolkiln_eval::study::Registration> },
    Contract { name: "comparison", schema: written::<toolkiln_eval::study::Comparison> },
];

pub fn schema(name: &str) -> Option<Value> {
    ALL.iter().find(|contract| contract.name == name).map(|contract| (contract.schema)())
}

fn written<T: JsonSchema>() -> Value {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

fn read<T: JsonSchema>() -> Value {
    SchemaSettings::draft2020_12()
        .for_deserialize()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}
