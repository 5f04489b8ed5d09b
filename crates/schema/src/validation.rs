//! The full schema that a tool's arguments are validated against.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value, json};
use toolkiln_base::wire::soap::Layout;

use crate::files::file_argument;
use crate::{Graph, Keyword, Operand, SchemaId, Scope, Slot, Types};

impl Graph {
    /// One JSON Schema 2020-12 document for `slots`, with a definition for each composite schema.
    /// A pattern that `usable` turns down is left out.
    ///
    /// A property whose schema is outside `scope` takes any value. Arguments that meet only
    /// schemas in `scope` have no such property, so they are judged as by the whole.
    pub fn validation_schema(
        &self,
        slots: &[Slot<'_>],
        scope: &Scope,
        usable: &dyn Fn(&str) -> bool,
    ) -> Value {
        let allowances = self.allowances(slots, scope);
        let writer = Writer { graph: self, scope, allowances, usable };
        let composite = scope.ids().iter().filter(|id| self[**id].children().next().is_some());
        let definitions: Map<_, _> =
            composite.map(|id| (id.index().to_string(), writer.define(*id))).collect();
        let properties: Map<_, _> =
            slots.iter().map(|slot| (slot.name.to_owned(), writer.property(slot.schema))).collect();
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

    /// What each schema must allow because of the schemas that it is combined with, in `scope` or not.
    fn allowances(&self, slots: &[Slot<'_>], scope: &Scope) -> HashMap<SchemaId, Allowance<'_>> {
        let mut allowances: HashMap<_, Allowance<'_>> = HashMap::default();
        let is_closed =
            |id: SchemaId| self[id].one(Keyword::AdditionalProperties) == Some(SchemaId::NOTHING);
        let needs_one = |id: &SchemaId| {
            scope.holds(*id) && (self[*id].has(Keyword::Required) || is_closed(*id))
        };
        if !scope.ids().iter().any(needs_one) {
            return allowances;
        }
        let combines = |id: &SchemaId| self[*id].entries().any(|(it, _)| it.applies_in_place());
        let reachable = self.reachable_inputs(slots.iter().map(|slot| slot.schema));
        for id in reachable.iter().filter(|id| needs_one(id) || combines(id)) {
            let possible = self.possible(&[*id]);
            if !possible.ids().iter().any(needs_one) {
                continue;
            }
            let whole = self.certain(&[*id]);
            let properties = || whole.parts().flat_map(|part| part.named(Keyword::Properties));
            let outputs = properties().filter(|(_, id)| self.is_read_only(*id));
            let outputs: Vec<&str> = outputs.map(|(name, _)| name.as_ref()).collect();
            for part in possible.ids().iter().filter(|part| needs_one(part)) {
                if !outputs.is_empty() {
                    allowances.entry(*part).or_default().absent.extend(&outputs);
                }
                if is_closed(*part) {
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
    scope: &'a Scope,
    allowances: HashMap<SchemaId, Allowance<'a>>,
    usable: &'a dyn Fn(&str) -> bool,
}

impl Writer<'_> {
    fn property(&self, id: SchemaId) -> Value {
        if self.scope.holds(id) { self.mention(id) } else { true.into() }
    }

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
        let mut out: Map<_, _> =
            schema.types.to_value().map(|t| ("type".to_owned(), t)).into_iter().collect();
        for (keyword, operand) in schema.entries().filter(|(keyword, _)| keyword.is_constraint()) {
            let value = match (keyword, operand) {
                (Keyword::Pattern, Operand::Text(pattern)) if !(self.usable)(pattern) => continue,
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
                    if self.graph.is_read_only(id) { true.into() } else { self.property(id) }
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
