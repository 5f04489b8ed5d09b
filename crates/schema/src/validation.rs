//! The full schema that a tool's arguments are validated against.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value, json};
use toolkiln_base::wire::soap::Layout;

use crate::files::file_argument;
use crate::{Graph, Keyword, Operand, SchemaId, Slot, Types};

impl Graph {
    /// One JSON Schema 2020-12 document for `slots`, with a definition for each composite schema.
    /// A pattern that `usable` turns down is left out.
    pub fn validation_schema(&self, slots: &[Slot<'_>], usable: &dyn Fn(&str) -> bool) -> Value {
        let reachable = self.reachable_inputs(slots.iter().map(|slot| slot.schema));
        let writer = Writer { graph: self, allowances: self.allowances(&reachable), usable };
        let composite = reachable.iter().filter(|id| self[**id].children().next().is_some());
        let definitions: Map<_, _> =
            composite.map(|id| (id.index().to_string(), writer.define(*id))).collect();
        let properties: Map<_, _> =
            slots.iter().map(|slot| (slot.name.to_owned(), writer.mention(slot.schema))).collect();
        let required: Vec<_> =
            slots.iter().filter(|slot| slot.required).map(|slot| slot.name).collect();
        json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
            "$defs": definitions
        })
    }

    /// Whether holding `value` against every way through `id` takes at most `steps` steps.
    pub fn unfolds_within(&self, id: SchemaId, value: &Value, steps: usize) -> bool {
        // Each entry has the schemas that led to it at the same value, where a cycle stops.
        let mut waiting = vec![(id, value, Vec::new())];
        let mut taken = 0;
        while let Some((id, value, mut way)) = waiting.pop() {
            way.push(id);
            taken += way.len();
            if taken + waiting.len() > steps {
                return false;
            }
            for (keyword, operand) in self[id].entries() {
                let inside = value
                    .as_array()
                    .into_iter()
                    .flatten()
                    .chain(value.as_object().into_iter().flat_map(Map::values));
                match (keyword, operand) {
                    (Keyword::Properties, Operand::Named(members)) => {
                        waiting.extend(members.iter().filter_map(|(name, id)| {
                            Some((*id, value.get(name.as_ref())?, Vec::new()))
                        }));
                    }
                    _ if keyword.applies_in_place() => {
                        waiting.extend(
                            operand
                                .children()
                                .filter(|id| !way.contains(id))
                                .map(|id| (id, value, way.clone())),
                        );
                    }
                    _ => {
                        waiting.extend(operand.children().flat_map(|id| {
                            inside.clone().map(move |inner| (id, inner, Vec::new()))
                        }))
                    }
                }
            }
        }
        true
    }

    /// What each schema must allow because of the schemas that it is combined with.
    fn allowances(&self, ids: &[SchemaId]) -> HashMap<SchemaId, Allowance<'_>> {
        let mut allowances: HashMap<_, Allowance<'_>> = HashMap::default();
        for id in ids.iter().filter(|id| self[**id].children().next().is_some()) {
            let whole = self.certain(&[*id]);
            let properties = || whole.parts().flat_map(|part| part.named(Keyword::Properties));
            let outputs = properties().filter(|(_, id)| self.is_read_only(*id));
            let outputs: Vec<&str> = outputs.map(|(name, _)| name.as_ref()).collect();
            for part in self.possible(&[*id]).ids() {
                if !outputs.is_empty() {
                    allowances.entry(*part).or_default().absent.extend(&outputs);
                }
                if self[*part].one(Keyword::AdditionalProperties) == Some(SchemaId::NOTHING) {
                    let beside = properties().map(|(name, _)| name).filter(|_| part != id);
                    let names = beside.chain(self[*part].required()).map(AsRef::<str>::as_ref);
                    allowances.entry(*part).or_default().present.extend(names);
                }
            }
        }
        allowances
    }

    /// Whether `oneOf` keeps its branches apart by different required properties. Branches that
    /// overlap in another way would make valid requests impossible, so those are read as `anyOf`.
    fn is_exclusive_choice(&self, branches: &[SchemaId]) -> bool {
        let required = |id: &SchemaId| -> HashSet<&str> {
            self.certain(&[*id])
                .parts()
                .flat_map(|part| part.required())
                .map(AsRef::as_ref)
                .collect()
        };
        let objects = branches.iter().filter(|id| self.meant_types(**id).allows(Types::OBJECT));
        let sets: Vec<_> = objects.map(required).collect();
        let stands_apart = |(at, set): (usize, &HashSet<&str>)| {
            sets.iter().enumerate().all(|(other_at, other)| other_at == at || !set.is_subset(other))
        };
        sets.len() > 1 && sets.iter().enumerate().all(stands_apart)
    }
}

#[derive(Default)]
struct Allowance<'a> {
    /// `readOnly` properties, which no schema may require.
    absent: HashSet<&'a str>,
    /// Properties that a closed schema requires, or that are declared beside it. Read strictly, it accepts none.
    present: BTreeSet<&'a str>,
}

struct Writer<'a> {
    graph: &'a Graph,
    allowances: HashMap<SchemaId, Allowance<'a>>,
    usable: &'a dyn Fn(&str) -> bool,
}

impl Writer<'_> {
    fn mention(&self, id: SchemaId) -> Value {
        match self.graph[id].children().next() {
            Some(_) => json!({"$ref": format!("#/$defs/{}", id.index())}),
            None => self.define(id),
        }
    }

    /// SOAP encoding lets any item of an array be null, though not a whole row.
    fn encoded_item(&self, id: SchemaId, dimensions: usize) -> Value {
        match self.graph[id].one(Keyword::Items).filter(|_| dimensions > 1) {
            Some(item) => {
                json!({"type": "array", "items": self.encoded_item(item, dimensions - 1)})
            }
            None => json!({"if": {"type": "null"}, "else": self.mention(id)}),
        }
    }

    fn define(&self, id: SchemaId) -> Value {
        let schema = &self.graph[id];
        if schema.types == Types::NONE {
            return false.into();
        }
        if schema.has(Keyword::File) {
            return file_argument();
        }
        let allowance = self.allowances.get(&id);
        let has_usable_keys =
            schema.named(Keyword::PatternProperties).iter().all(|(key, _)| (self.usable)(key));
        let mut out: Map<_, _> =
            schema.types.to_value().map(|t| ("type".to_owned(), t)).into_iter().collect();
        for (keyword, operand) in schema.entries().filter(|(keyword, _)| keyword.is_constraint()) {
            let value = match (keyword, operand) {
                (Keyword::Pattern, Operand::Text(pattern)) if !(self.usable)(pattern) => continue,
                // Without its patterns, a closed object would refuse the members that they allow.
                (Keyword::PatternProperties | Keyword::AdditionalProperties, _)
                    if !has_usable_keys =>
                {
                    continue;
                }
                (Keyword::Required, Operand::Names(names)) => {
                    let waived = |name: &str| {
                        allowance.is_some_and(|allowance| allowance.absent.contains(name))
                    };
                    names.iter().map(AsRef::<str>::as_ref).filter(|name| !waived(name)).collect()
                }
                (Keyword::Items, Operand::One(item)) => match schema.layout() {
                    Some(Layout::Array { dimensions, .. }) => self.encoded_item(*item, *dimensions),
                    _ => self.mention(*item),
                },
                // The runtime drops such a member, unless a reviewer pinned it.
                (Keyword::Properties, _) => operand.to_value(|id| {
                    if self.graph.is_read_only(id) { true.into() } else { self.mention(id) }
                }),
                _ => operand.to_value(|id| self.mention(id)),
            };
            let loose = keyword == Keyword::OneOf
                && !schema.has(Keyword::AnyOf)
                && !self.graph.is_exclusive_choice(schema.many(keyword));
            out.insert(if loose { Keyword::AnyOf } else { keyword }.name().to_owned(), value);
        }
        for name in allowance.iter().flat_map(|allowance| &allowance.present) {
            if let Value::Object(properties) = out.entry("properties").or_insert_with(|| json!({}))
            {
                properties.entry(*name).or_insert(true.into());
            }
        }
        if schema.has(Keyword::Nullable) {
            json!({"if": {"type": "null"}, "else": out})
        } else {
            out.into()
        }
    }
}
