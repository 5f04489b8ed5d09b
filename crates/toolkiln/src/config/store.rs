//! The `store` setting.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;
use toolkiln_runtime::Store;

use super::{HeaderSource, Variable};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct StoreSource(pub Store);

impl TryFrom<Value> for StoreSource {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let is_variable = value.get("env").is_some();
        match HeaderSource::try_from(value) {
            Ok(HeaderSource::Literal(url)) => url.try_into().map(Store::Url).map(Self),
            Ok(HeaderSource::Variable(name)) => Ok(Self(Store::Variable(name.as_str().to_owned()))),
            Err(_) if is_variable => {
                Err("`env` takes the name of a variable, and nothing goes beside it")
            }
            Err(_) => Err("a store is a URL, or `{env: VARIABLE}`"),
        }
    }
}

impl JsonSchema for StoreSource {
    fn schema_name() -> Cow<'static, str> {
        "StoreSource".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": "string", "pattern": "^rediss?://"},
            {
                "type": "object",
                "properties": {"env": generator.subschema_for::<Variable>()},
                "required": ["env"],
                "additionalProperties": false
            }
        ]})
    }
}
