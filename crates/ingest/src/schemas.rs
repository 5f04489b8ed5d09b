//! The schema graph while any adapter fills it: each schema's origin, and the ones that are broken.

use foldhash::HashMap;
use toolkiln_ir::{FindingId, Operation, OriginId, Subject};
use toolkiln_schema::{Graph, MAX_COMBINED_LEVELS, Schema, SchemaId};

use crate::record::Record;

pub(crate) struct SchemaStore {
    pub(crate) graph: Graph,
    origins: Vec<Option<OriginId>>,
    unresolved: HashMap<SchemaId, FindingId>,
}

impl SchemaStore {
    /// Room that is never touched costs nothing, and growing would copy.
    pub(crate) fn with_room_for(schemas: usize) -> Self {
        let (graph, mut origins) = (Graph::with_room_for(schemas), Vec::with_capacity(schemas));
        origins.resize(graph.iter().len(), None);
        Self { graph, origins, unresolved: HashMap::default() }
    }

    #[inline]
    pub(crate) fn add(&mut self, schema: Schema, origin: OriginId) -> SchemaId {
        let id = self.graph.add(schema);
        self.attribute_new(origin);
        id
    }

    /// Gives `origin` to the schemas that were added to the graph directly.
    pub(crate) fn attribute_new(&mut self, origin: OriginId) {
        self.origins.resize(self.graph.iter().len(), Some(origin));
    }

    pub(crate) fn forget_origin(&mut self, id: SchemaId) {
        self.origins.get_mut(id.index()).map(Option::take);
    }

    pub(crate) fn mark_unresolved(&mut self, id: SchemaId, cause: FindingId) {
        self.unresolved.insert(id, cause);
    }

    pub(crate) fn is_unresolved(&self, id: SchemaId) -> bool {
        self.unresolved.contains_key(&id)
    }

    pub(crate) fn mark_too_deep(&mut self, ids: Vec<SchemaId>, record: &mut Record) {
        for id in ids {
            let origin = self.origins.get(id.index()).copied().flatten();
            let Some(at) = origin.and_then(|it| record.provenance.place(it)) else { continue };
            let message = format!(
                "this combines schemas through more than {MAX_COMBINED_LEVELS} levels of `allOf`, `anyOf` and the like"
            );
            let cause = record.error("input::limit", at, message);
            record.findings[cause.0].subject = Subject::Schema;
            self.mark_unresolved(id, cause);
        }
    }

    /// Blocks each operation whose inputs lead to a schema that could not be read.
    pub(crate) fn block_dependents(&self, operations: &mut [Operation]) {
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

    pub(crate) fn finish(mut self) -> (Graph, Vec<Option<OriginId>>) {
        self.origins.resize(self.graph.iter().len(), None);
        (self.graph, self.origins)
    }
}

/// Whether the validator's linear-time engine can run `pattern`.
pub(crate) fn is_usable_pattern(pattern: &str) -> bool {
    jsonschema_regex::to_standard_regex(pattern)
        .is_ok_and(|translated| regex_syntax::parse(&translated).is_ok())
}
