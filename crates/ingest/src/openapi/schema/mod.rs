//! Reads every dialect's schemas into one graph of JSON Schema 2020-12.
//!
//! Schemas wait in a queue rather than on the stack, so no chain of references can overflow it.

mod discriminator;
mod keywords;
mod known;
mod normalize;

use foldhash::HashMap;
use toolkiln_document::Kind;
use toolkiln_ir::{FindingId, Subject};
use toolkiln_schema::{Schema, SchemaId, Types};

use self::discriminator::Hierarchy;
use self::known::Known;
use super::Reader;
use super::item::Item;
use super::reference::MAX_CHAIN;
use crate::schemas::SchemaStore;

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
    known: Known,
    queue: Vec<(SchemaId, Item<'a>, Position)>,
    /// Schemas that only annotate another, to be merged with it once that is read.
    wrappers: Vec<SchemaId>,
    hierarchy: Hierarchy<'a>,
    usable_patterns: HashMap<&'a str, bool>,
}

impl SchemaStore {
    /// Whether it describes a list or an object.
    pub(in crate::openapi) fn is_structured(&self, id: SchemaId) -> bool {
        let types = self.graph.meant_types(id);
        types != Types::ANY && types & (Types::ARRAY | Types::OBJECT) != Types::NONE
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
            self.store.graph[id] = self.keywords(id, item, position);
        }
        self.apply_discriminators();
        for wrapper in std::mem::take(&mut self.schemas.wrappers) {
            self.store.unwrap(wrapper);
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
        let known = self.schemas.known.slot(item, position);
        if *known != SchemaId::ANY {
            return *known;
        }
        let id = self.store.add(Schema::default(), self.record.origin(item));
        *known = id;
        self.schemas.queue.push((id, item, position));
        id
    }

    fn bare_target(&mut self, site: Item<'a>) -> Result<Item<'a>, FindingId> {
        let mut item = site;
        for _ in 0..MAX_CHAIN {
            let only = item
                .members()
                .next()
                .filter(|only| item.children().len() == 1 && only.has_key("$ref"));
            let Some((at, reference)) = only.and_then(|at| Some((at, at.text()?))) else {
                return Ok(item);
            };
            item = self.target(reference, at)?;
        }
        Err(self.reference_loop(site))
    }

    fn unresolved(&mut self, cause: FindingId, at: Item<'a>) -> SchemaId {
        let id = self.store.add(Schema::default(), self.record.origin(at));
        self.store.mark_unresolved(id, cause);
        id
    }
}
