//! Gives schemas that say the same thing the same form, so that they get the same digest.

use serde_json::Value;
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Types};

use super::super::reference::MAX_CHAIN;
use crate::schemas::SchemaStore;

/// Applies OpenAPI 3.0's `nullable`. People put it beside `enum` and `allOf` too, and mean it.
pub(super) fn make_nullable(schema: &mut Schema) {
    schema.types = schema.types | Types::NULL;
    if let Some(Value::Array(values)) = schema
        .value(Keyword::Enum)
        .filter(|values| values.as_array().is_some_and(|all| !all.contains(&Value::Null)))
    {
        let values: Vec<_> = values.iter().cloned().chain([Value::Null]).collect();
        schema.set(Keyword::Enum, Operand::value(values));
    }
    if [Keyword::AllOf, Keyword::AnyOf, Keyword::OneOf, Keyword::Not]
        .into_iter()
        .any(|k| schema.has(k))
    {
        schema.set(Keyword::Nullable, Operand::Flag);
    }
}

/// Whether it only annotates one other schema.
pub(super) fn is_wrapper(schema: &Schema) -> bool {
    schema.many(Keyword::AllOf).len() == 1
        && schema
            .entries()
            .all(|(keyword, _)| keyword == Keyword::AllOf || !keyword.is_constraint())
}

impl SchemaStore {
    /// Replaces a wrapper by the schema inside it, with the wrapper's annotations.
    pub(super) fn unwrap(&mut self, id: SchemaId) {
        for _ in 0..MAX_CHAIN {
            let outer = &self.graph[id];
            let inner = outer.many(Keyword::AllOf).first().copied();
            let Some(inner) =
                inner.filter(|inner| is_wrapper(outer) && !self.is_unresolved(*inner))
            else {
                return;
            };
            let mut merged = self.graph[inner].clone();
            merged.types = merged.types & outer.types;
            for (keyword, operand) in
                outer.entries().filter(|(k, _)| ![Keyword::AllOf, Keyword::Nullable].contains(k))
            {
                merged.set(keyword, operand.clone());
            }
            if outer.has(Keyword::Nullable) {
                make_nullable(&mut merged);
            }
            self.graph[id] = merged;
        }
    }
}
