//! The part of a graph that a value meets when it is validated.

use foldhash::HashSet;
use serde_json::{Map, Value};

use crate::graph::closure;
use crate::{Graph, Keyword, Operand, SchemaId, Slot};

/// Schemas, with all that they lead to by any keyword but `properties`.
#[derive(Clone, Debug, Default)]
pub struct Scope(Vec<SchemaId>);

impl Scope {
    fn of(mut ids: Vec<SchemaId>) -> Self {
        ids.sort_unstable();
        ids.dedup();
        Self(ids)
    }

    pub fn ids(&self) -> &[SchemaId] {
        &self.0
    }

    pub fn holds(&self, id: SchemaId) -> bool {
        self.0.binary_search(&id).is_ok()
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|id| self.holds(*id))
    }

    pub fn joined(&self, other: &Self) -> Self {
        Self::of([self.ids(), other.ids()].concat())
    }
}

impl Graph {
    /// All that any arguments for `slots` can meet.
    pub fn whole_scope(&self, slots: &[Slot<'_>]) -> Scope {
        Scope::of(self.reachable_inputs(slots.iter().map(|slot| slot.schema)))
    }

    /// What `arguments` meet, whichever alternatives and conditions they take.
    pub fn scope_of(&self, slots: &[Slot<'_>], arguments: &Value) -> Scope {
        let given = slots.iter().filter_map(|slot| Some((slot.schema, arguments.get(slot.name)?)));
        let (mut waiting, mut met, mut done) =
            (given.collect::<Vec<_>>(), HashSet::default(), HashSet::default());
        while let Some((id, value)) = waiting.pop() {
            met.insert(id);
            let goes_deeper = value.is_object() || value.is_array();
            if goes_deeper && done.insert((id, std::ptr::from_ref(value))) {
                self.each_step(id, value, |keyword, child, inner| {
                    if keyword != Keyword::Properties || !self.is_read_only(child) {
                        waiting.push((child, inner));
                    }
                });
            }
        }
        let beside = |id: SchemaId| {
            let others = self[id].entries().filter(|(keyword, _)| *keyword != Keyword::Properties);
            others.flat_map(|(_, operand)| operand.children())
        };
        Scope::of(closure(met, beside).into_vec())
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
            self.each_step(id, value, |keyword, child, inner| {
                if !keyword.applies_in_place() {
                    waiting.push((child, inner, Vec::new()));
                } else if !way.contains(&child) {
                    waiting.push((child, inner, way.clone()));
                }
            });
        }
        true
    }

    /// Calls `step` for each subschema of `id` with each value that it may be held against.
    fn each_step<'v>(
        &self,
        id: SchemaId,
        value: &'v Value,
        mut step: impl FnMut(Keyword, SchemaId, &'v Value),
    ) {
        let members = value.as_object().into_iter().flat_map(Map::values);
        let inside = value.as_array().into_iter().flatten().chain(members);
        for (keyword, operand) in self[id].entries() {
            if let (Keyword::Properties, Operand::Named(properties)) = (keyword, operand) {
                let given =
                    properties.iter().filter_map(|(name, id)| Some((id, value.get(&**name)?)));
                given.for_each(|(id, inner)| step(keyword, *id, inner));
            } else if keyword.applies_in_place() {
                operand.children().for_each(|id| step(keyword, id, value));
            } else {
                for id in operand.children() {
                    inside.clone().for_each(|inner| step(keyword, id, inner));
                }
            }
        }
    }
}
