//! The schema graph while any adapter fills it: each schema's origin, and the ones that are broken.

use foldhash::HashMap;
use toolkiln_ir::{FindingId, Operation, OriginId};
use toolkiln_schema::{Graph, Schema, SchemaId};

#[derive(Default)]
pub(crate) struct SchemaStore {
    pub(crate) graph: Graph,
    origins: Vec<Option<OriginId>>,
    unresolved: HashMap<SchemaId, FindingId>,
}

impl SchemaStore {
    pub(crate) fn add(&mut self, schema: Schema, origin: OriginId) -> SchemaId {
        let id = self.graph.add(schema);
        self.attribute_new(origin);
        id
    }

    /// Gives `origin` to the schemas that were added to the graph directly.
    pub(crate) fn attribute_new(&mut self, origin: OriginId) {
        if self.origins.is_empty() {
            self.origins.resize(SchemaId::NOTHING.index() + 1, None);
        }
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
