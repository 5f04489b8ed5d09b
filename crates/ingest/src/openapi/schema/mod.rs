//! Reads every dialect's schemas into one graph of JSON Schema 2020-12.
//!
//! Schemas wait in a queue rather than on the stack, so no chain of references can overflow it.

mod discriminator;
mod keywords;
mod normalize;

use foldhash::HashMap;
use toolkiln_document::Kind;
use toolkiln_ir::{FindingId, Operation, OriginId, Place, Subject};
use toolkiln_schema::{Graph, Schema, SchemaId, Types};

use self::discriminator::Hierarchy;
use super::Reader;
use super::item::Item;
use super::reference::MAX_CHAIN;

/// Where a schema stands, which changes how it is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Position {
    Value,
    /// In an `allOf`: the fields that it passes on, without the choice among its subtypes.
    Parent,
    /// A Swagger parameter, which mixes a schema's keys with its own.
    Parameter,
}

#[derive(Default)]
pub(super) struct Schemas<'a> {
    pub(super) graph: Graph,
    origins: Vec<Option<OriginId>>,
    known: HashMap<(Place, Position), SchemaId>,
    queue: Vec<(SchemaId, Item<'a>, Position)>,
    /// Schemas that only annotate another, to be merged with it once that is read.
    wrappers: Vec<SchemaId>,
    hierarchy: Hierarchy<'a>,
    unresolved: HashMap<SchemaId, FindingId>,
    usable_patterns: HashMap<&'a str, bool>,
}

impl Schemas<'_> {
    pub(super) fn add(&mut self, schema: Schema, origin: OriginId) -> SchemaId {
        let id = self.graph.add(schema);
        self.attribute_new(origin);
        id
    }

    /// Gives `origin` to the schemas that were added to the graph directly.
    pub(super) fn attribute_new(&mut self, origin: OriginId) {
        if self.origins.is_empty() {
            self.origins.resize(SchemaId::NOTHING.index() + 1, None);
        }
        self.origins.resize(self.graph.iter().len(), Some(origin));
    }

    pub(super) fn is_unresolved(&self, id: SchemaId) -> bool {
        self.unresolved.contains_key(&id)
    }

    /// Whether it describes a list or an object.
    pub(super) fn is_structured(&self, id: SchemaId) -> bool {
        let types = self.graph.meant_types(id);
        types != Types::ANY && types & (Types::ARRAY | Types::OBJECT) != Types::NONE
    }

    /// Blocks each operation whose inputs lead to a schema that could not be read.
    pub(super) fn block_dependents(&self, operations: &mut [Operation]) {
        let mut broken: Vec<_> = self.unresolved.iter().map(|(id, cause)| (*id, *cause)).collect();
        broken.sort_unstable();
        let causes = self.graph.leading_to(broken, |id| self.graph.input_children(id));
        for operation in operations {
            operation
                .blockers
                .extend(operation.inputs.iter().filter_map(|input| causes.get(&input.schema)));
            operation.blockers.sort_unstable();
            operation.blockers.dedup();
        }
    }

    pub(super) fn finish(mut self) -> (Graph, Vec<Option<OriginId>>) {
        self.origins.resize(self.graph.iter().len(), None);
        (self.graph, self.origins)
    }
}

impl<'a> Reader<'a> {
    /// Reads a schema and all that it refers to.
    pub(super) fn schema(&mut self, item: Item<'a>) -> SchemaId {
        self.read_all(item, Position::Value)
    }

    pub(super) fn parameter_schema(&mut self, parameter: Item<'a>) -> SchemaId {
        self.read_all(parameter, Position::Parameter)
    }

    fn read_all(&mut self, item: Item<'a>, position: Position) -> SchemaId {
        let subject = std::mem::replace(&mut self.record.subject, Subject::Schema);
        let root = self.enqueue(item, position);
        while let Some((id, item, position)) = self.schemas.queue.pop() {
            self.schemas.graph[id] = self.keywords(id, item, position);
        }
        self.apply_discriminators();
        for wrapper in std::mem::take(&mut self.schemas.wrappers) {
            self.schemas.unwrap(wrapper);
        }
        self.record.subject = subject;
        root
    }

    /// The id that `site` will have. A bare `$ref` has its target's.
    fn enqueue(&mut self, site: Item<'a>, position: Position) -> SchemaId {
        let item = match self.bare_target(site) {
            Ok(item) => item,
            Err(finding) => return self.unresolved(finding, site),
        };
        match (item.kind(), item.text()) {
            (Kind::Bool, Some(flag)) if flag.eq_ignore_ascii_case("false") => {
                return SchemaId::NOTHING;
            }
            (Kind::Bool | Kind::Null, _) => return SchemaId::ANY,
            (Kind::Map, _) => {}
            _ => {
                self.record.warn(
                    "schema::invalid",
                    item,
                    "this is not a schema, so any value is accepted".to_owned(),
                );
                return SchemaId::ANY;
            }
        }
        // Only a parent with a discriminator reads differently in an `allOf`, or a reference to one.
        let differs = || item.peek("discriminator").or(item.peek("$ref")).is_some();
        let position =
            if position == Position::Parent && !differs() { Position::Value } else { position };
        if let Some(id) = self.schemas.known.get(&(item.into(), position)) {
            return *id;
        }
        let id = self.schemas.add(Schema::default(), self.record.origin(item));
        self.schemas.known.insert((item.into(), position), id);
        self.schemas.queue.push((id, item, position));
        id
    }

    fn bare_target(&mut self, site: Item<'a>) -> Result<Item<'a>, FindingId> {
        let mut item = site;
        for _ in 0..MAX_CHAIN {
            let only = item
                .members()
                .next()
                .filter(|only| item.children().len() == 1 && only.key() == "$ref");
            let Some((at, reference)) = only.and_then(|at| Some((at, at.text()?))) else {
                return Ok(item);
            };
            item = self.target(reference, at)?;
        }
        Err(self.reference_loop(site))
    }

    fn unresolved(&mut self, cause: FindingId, at: Item<'a>) -> SchemaId {
        let id = self.schemas.add(Schema::default(), self.record.origin(at));
        self.schemas.unresolved.insert(id, cause);
        id
    }
}
