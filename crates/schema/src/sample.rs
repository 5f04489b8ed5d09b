//! Plausible values for a schema, for a fake API's replies.

use serde_json::{Map, Value};

use crate::{Graph, Keyword, SchemaId, Types, View};

/// How many values a sample may hold before optional members are left out.
const MAX_VALUES: usize = 400;
const MAX_DEPTH: usize = 12;

pub(crate) const FORMATS: &[(&str, &str)] = &[
    ("date-time", "2024-01-01T00:00:00Z"),
    ("date", "2024-01-01"),
    ("time", "00:00:00Z"),
    ("duration", "PT1H"),
    ("email", "user@example.com"),
    ("hostname", "example.com"),
    ("ipv4", "192.0.2.1"),
    ("ipv6", "2001:db8::1"),
    ("uri", "https://example.com/"),
    ("url", "https://example.com/"),
    ("uuid", "00000000-0000-4000-8000-000000000000"),
    ("byte", "c2FtcGxl"),
];

impl Graph {
    /// A reply of schema `id`, made of the document's examples where it has them.
    pub fn sample(&self, id: SchemaId) -> Value {
        Sampler { graph: self, ancestors: Vec::new(), made: 0 }.value(vec![id]).unwrap_or_default()
    }
}

struct Sampler<'a> {
    graph: &'a Graph,
    ancestors: Vec<Vec<SchemaId>>,
    made: usize,
}

impl<'a> Sampler<'a> {
    /// There is no value where the schema recurses or the sample has grown too large.
    fn value(&mut self, ids: Vec<SchemaId>) -> Option<Value> {
        self.made += 1;
        let recurses = self.ancestors.contains(&ids);
        if recurses || self.ancestors.len() > MAX_DEPTH || self.made > MAX_VALUES * 10 {
            return None;
        }
        let view = self.first_alternatives(ids.clone());
        let first_allowed = || view.value(Keyword::Enum)?.get(0);
        let given =
            view.value(Keyword::Example).or(view.value(Keyword::Default)).or_else(first_allowed);
        if let Some(value) = given {
            return Some(value.clone());
        }
        self.ancestors.push(ids);
        let value = self.invent(&view);
        self.ancestors.pop();
        Some(value)
    }

    fn invent(&mut self, view: &View<'_>) -> Value {
        let types = match view.types() {
            Types::ANY if view.has(Keyword::Items) => Types::ARRAY,
            types => types,
        };
        match types.names().next() {
            Some("object") => {
                let mut members = Map::new();
                for (name, ids) in view.properties() {
                    let is_input = self.graph.certain(&ids).has(Keyword::WriteOnly);
                    if !is_input && (self.made < MAX_VALUES || view.requires(name)) {
                        members.extend(
                            self.value(ids.into_vec()).map(|value| (name.to_owned(), value)),
                        );
                    }
                }
                members.into()
            }
            Some("array") => self.value(view.each(Keyword::Items)).into_iter().collect(),
            Some("string") => {
                let format = view.text(Keyword::Format);
                FORMATS
                    .iter()
                    .find(|(name, _)| Some(*name) == format)
                    .map_or("string", |f| f.1)
                    .into()
            }
            Some("number" | "integer") => {
                let bound = |keyword| view.value(keyword).and_then(Value::as_f64);
                let above = bound(Keyword::ExclusiveMinimum).map(|bound| bound.floor() + 1.0);
                let least = bound(Keyword::Minimum).map(f64::ceil).or(above).unwrap_or(1.0);
                (least.max(1.0).min(bound(Keyword::Maximum).unwrap_or(f64::MAX)) as i64).into()
            }
            Some("boolean") => true.into(),
            _ => Value::Null,
        }
    }

    /// `ids` together with the first branch, other than null, of each choice among them.
    fn first_alternatives(&self, mut ids: Vec<SchemaId>) -> View<'a> {
        loop {
            let view = self.graph.certain(&ids);
            match view.alternatives().iter().find(|id| self.graph[**id].types != Types::NULL) {
                Some(branch) if ids.len() < MAX_DEPTH => ids.push(*branch),
                _ => return view,
            }
        }
    }
}
