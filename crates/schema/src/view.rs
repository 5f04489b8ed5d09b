use foldhash::{HashMap, HashSet};
use serde_json::Value;
use toolkiln_base::wire::soap::Layout;

use crate::graph::closure;
use crate::{Graph, Ids, Keyword, Operand, Schema, SchemaId, Types};

/// Several schemas that describe one value, read as one.
pub struct View<'a> {
    graph: &'a Graph,
    ids: Ids,
}

impl Graph {
    /// What a value of all of `ids` must satisfy: they and their `allOf` members.
    pub fn certain(&self, ids: &[SchemaId]) -> View<'_> {
        let members = |id| self[id].many(Keyword::AllOf).iter().copied();
        View { graph: self, ids: closure(ids.iter().copied(), members) }
    }

    /// Every schema that may describe a value of `ids`, whichever alternative it takes.
    pub fn possible(&self, ids: &[SchemaId]) -> View<'_> {
        use Keyword::{AllOf, AnyOf, Else, OneOf, Then};
        let branches = |id: SchemaId| {
            let in_place =
                self[id].entries().filter(|(k, _)| [AllOf, AnyOf, OneOf, Then, Else].contains(k));
            in_place.flat_map(|(_, operand)| operand.children())
        };
        View { graph: self, ids: closure(ids.iter().copied(), branches) }
    }

    /// The types that a value of `id` is meant to have. `properties` alone means an object.
    pub fn meant_types(&self, id: SchemaId) -> Types {
        self.meant_types_within(id, &mut HashMap::default(), 0)
    }

    /// The one value that `id` allows, if it lists only one.
    pub fn only_value(&self, id: SchemaId) -> Option<&Value> {
        match &self.certain(&[id]).value(Keyword::Enum)?.as_array()?[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// The types that any of `ids` is meant to allow; every type if there are none.
    pub fn either_type(&self, ids: &[SchemaId]) -> Types {
        ids.iter()
            .map(|id| self.meant_types(*id))
            .reduce(|all, one| all | one)
            .unwrap_or(Types::ANY)
    }

    fn meant_types_within(
        &self,
        id: SchemaId,
        known: &mut HashMap<SchemaId, Types>,
        depth: u8,
    ) -> Types {
        let schema = &self[id];
        let mut types = schema.own_meant_types();
        if ![Keyword::AllOf, Keyword::AnyOf, Keyword::OneOf].into_iter().any(|k| schema.has(k)) {
            return types;
        }
        if let Some(types) = known.get(&id).copied().or((depth > 64).then_some(types)) {
            return types;
        }
        known.insert(id, types);
        let mut of = |id: &SchemaId| self.meant_types_within(*id, known, depth + 1);
        types = schema.many(Keyword::AllOf).iter().map(&mut of).fold(types, |all, one| all & one);
        for keyword in [Keyword::AnyOf, Keyword::OneOf] {
            let either = schema.many(keyword).iter().map(&mut of).reduce(|all, one| all | one);
            types = types & either.unwrap_or(Types::ANY);
        }
        if schema.has(Keyword::Nullable) {
            types = types | Types::NULL;
        }
        known.insert(id, types);
        types
    }
}

impl Schema {
    fn own_meant_types(&self) -> Types {
        match self.value(Keyword::Enum).and_then(Value::as_array) {
            _ if self.has(Keyword::File) => Types::OBJECT,
            _ if self.types != Types::ANY => self.types,
            Some(values) => values.iter().map(Types::of).fold(Types::NONE, |all, one| all | one),
            None if self.has(Keyword::Properties) => Types::OBJECT,
            None if self.has(Keyword::Items) => Types::ARRAY,
            None => Types::ANY,
        }
    }
}

impl<'a> View<'a> {
    pub fn ids(&self) -> &[SchemaId] {
        &self.ids
    }

    pub fn parts(&self) -> impl Iterator<Item = &'a Schema> {
        let graph = self.graph;
        self.ids.iter().map(move |id| &graph[*id])
    }

    /// The types that every part allows.
    pub fn types(&self) -> Types {
        let shared = self.parts().fold(Types::ANY, |types, part| types & part.types);
        let nullable = self.parts().next().is_some_and(|outer| outer.has(Keyword::Nullable));
        if nullable { shared | Types::NULL } else { shared }
    }

    /// The outermost use of `keyword`.
    pub fn get(&self, keyword: Keyword) -> Option<&'a Operand> {
        self.parts().find_map(|part| part.get(keyword))
    }

    pub fn has(&self, keyword: Keyword) -> bool {
        self.get(keyword).is_some()
    }

    pub fn text(&self, keyword: Keyword) -> Option<&'a str> {
        self.parts().find_map(|part| part.text(keyword))
    }

    pub fn value(&self, keyword: Keyword) -> Option<&'a Value> {
        self.parts().find_map(|part| part.value(keyword))
    }

    pub fn layout(&self) -> Option<&'a Layout> {
        self.parts().find_map(Schema::layout)
    }

    /// Each part's subschema under `keyword`.
    pub fn each(&self, keyword: Keyword) -> Vec<SchemaId> {
        self.parts().filter_map(|part| part.one(keyword)).collect()
    }

    /// The outermost choice between alternatives that is still open. A subtype has already made
    /// the choice that its parent offers.
    pub fn alternatives(&self) -> &'a [SchemaId] {
        let is_taken = |id: &SchemaId| {
            let tagged = self.graph[*id].many(Keyword::AllOf);
            let is_subtype = |only: &SchemaId| {
                self.ids.first() == Some(only) && self.graph[*only].has(Keyword::AllOf)
            };
            self.ids.contains(id) || matches!(tagged, [only] if is_subtype(only))
        };
        let mut choices =
            self.parts().flat_map(|part| [part.many(Keyword::OneOf), part.many(Keyword::AnyOf)]);
        choices
            .find(|branches| !branches.is_empty() && !branches.iter().any(is_taken))
            .unwrap_or_default()
    }

    /// Each property once, inherited ones first, with every schema that describes it, outermost first.
    pub fn properties(&self) -> Vec<(&'a str, Ids)> {
        let declared = |part: &'a Schema| {
            part.named(Keyword::Properties).iter().map(|(name, id)| (name.as_ref(), *id))
        };
        if let [only] = self.ids[..] {
            return declared(&self.graph[only])
                .map(|(name, id)| (name, Ids::from_elem(id, 1)))
                .collect();
        }
        let mut schemas: HashMap<&str, Ids> = HashMap::default();
        self.parts()
            .flat_map(declared)
            .for_each(|(name, id)| schemas.entry(name).or_default().push(id));
        let (extending, plain): (Vec<_>, Vec<_>) =
            self.parts().partition(|part| part.has(Keyword::AllOf));
        let in_order = plain.into_iter().chain(extending.into_iter().rev()).flat_map(declared);
        in_order.filter_map(|(name, _)| schemas.remove_entry(name)).collect()
    }

    /// The schemas of the member `name`: as a property, or else as an additional one.
    pub fn member(&self, name: &str) -> Vec<SchemaId> {
        let properties = self.parts().flat_map(|part| part.named(Keyword::Properties));
        let declared: Vec<_> =
            properties.filter(|(key, _)| **key == *name).map(|(_, id)| *id).collect();
        if declared.is_empty() { self.each(Keyword::AdditionalProperties) } else { declared }
    }

    /// Each name that some part requires, once.
    pub(crate) fn required(&self) -> Vec<&'a str> {
        let mut names: Vec<&str> =
            self.parts().flat_map(Schema::required).map(AsRef::as_ref).collect();
        if names.len() > 1 {
            let mut seen = HashSet::default();
            names.retain(|name| seen.insert(*name));
        }
        names
    }

    pub fn requires(&self, name: &str) -> bool {
        self.parts().any(|part| part.required().iter().any(|required| **required == *name))
    }

    /// Whether it describes bytes that are not encoded as text.
    pub fn is_binary(&self) -> bool {
        self.parts().any(Schema::is_binary)
    }
}
