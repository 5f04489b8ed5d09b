//! A graph as JSON, written and read back.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, from_value};
use toolkiln_base::wire::soap::{Complex, Layout};

use crate::{Graph, Keyword, Operand, Schema, SchemaId, Shape, Types};

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(types) = self.types.to_value() {
            map.serialize_entry("type", &types)?;
        }
        for (keyword, operand) in self.entries() {
            let mut value = operand.to_value(|id| id.0.into());
            // Digests leave it out, and reading a reply needs it.
            if let (
                Keyword::Layout,
                Some(Layout::Complex(Complex { local_name: Some(name), .. })),
            ) = (keyword, self.layout())
            {
                value["local_name"] = name.as_str().into();
            }
            map.serialize_entry(keyword.name(), &value)?;
        }
        map.end()
    }
}

impl Serialize for Graph {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Graph {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = BTreeMap::<usize, Map<String, Value>>::deserialize(deserializer)?;
        let has_gap = stored.len() <= SchemaId::NOTHING.index()
            || !stored.keys().copied().eq(0..stored.len());
        let schemas = stored.into_values().map(schema).collect::<Result<_, _>>();
        let graph = Self(schemas.map_err(D::Error::custom)?);
        if has_gap || !graph.0.iter().flat_map(Schema::children).all(|id| graph.holds(id)) {
            return Err(D::Error::custom("a schema is missing"));
        }
        Ok(graph)
    }
}

impl Graph {
    pub fn holds(&self, id: SchemaId) -> bool {
        id.index() < self.0.len()
    }
}

fn schema(stored: Map<String, Value>) -> serde_json::Result<Schema> {
    let mut schema = Schema::default();
    for (name, value) in stored {
        if name == "type" {
            let names = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            let named = names.iter().filter_map(|name| Types::named(name.as_str()?));
            schema.types = named.fold(Types::NONE, |all, one| all | one);
            continue;
        }
        let keyword = Keyword::named(&name);
        let keyword =
            keyword.ok_or_else(|| serde_json::Error::custom(format!("`{name}` is no keyword")))?;
        let operand = match keyword.shape() {
            _ if keyword == Keyword::Layout => Operand::Layout(from_value(value)?),
            Shape::Flag => Operand::Flag,
            Shape::Text => Operand::Text(from_value(value)?),
            Shape::Number | Shape::Count | Shape::Value => Operand::Value(Arc::new(value)),
            Shape::Names => Operand::Names(from_value(value)?),
            Shape::One => Operand::One(from_value(value)?),
            Shape::Many => Operand::Many(from_value(value)?),
            Shape::Named => {
                let members = from_value::<Map<_, _>>(value)?.into_iter();
                let members = members.map(|(name, id)| Ok((name.into(), from_value(id)?)));
                Operand::Named(members.collect::<serde_json::Result<_>>()?)
            }
        };
        schema.set(keyword, operand);
    }
    Ok(schema)
}

impl JsonSchema for Graph {
    fn schema_name() -> Cow<'static, str> {
        "Graph".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({
            "description": "JSON Schema 2020-12 objects by id. Where one holds a subschema, it holds that schema's id.",
            "type": "object",
            "propertyNames": {"pattern": "^[0-9]+$"},
            "additionalProperties": {"type": "object"}
        })
    }
}
