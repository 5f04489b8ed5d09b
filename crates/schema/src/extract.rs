//! Copies a part of a graph into a graph of its own.

use toolkiln_base::parallel;

use crate::graph::closure;
use crate::{Graph, Keyword, Operand, Schema, SchemaId, Shape};

impl Graph {
    /// Copies what `roots` need as inputs into a new graph.
    pub fn extract_inputs(&self, roots: impl IntoIterator<Item = SchemaId>) -> Extract {
        let kept =
            self.reachable_inputs([SchemaId::ANY, SchemaId::NOTHING].into_iter().chain(roots));
        // Only `readOnly` properties lead anywhere else, and they all become one last schema.
        let mut extract = self.extract(&kept, SchemaId(kept.len() as u32), |_| true);
        extract.graph.add(Schema::default().with(Keyword::ReadOnly, Operand::Flag));
        extract
    }

    /// Copies the ways to each secret value into a new graph. Every other schema becomes `ANY`.
    pub fn extract_secrets(&self) -> Extract {
        let secrets = self.iter().filter(|(_, schema)| schema.is_secret()).map(|(id, _)| (id, ()));
        let mut kept: Vec<_> =
            self.leading_to(secrets.collect(), |id| self[id].children()).into_keys().collect();
        kept.extend([SchemaId::ANY, SchemaId::NOTHING]);
        kept.sort_unstable();
        let is_needed = |keyword: Keyword| {
            matches!(keyword.shape(), Shape::One | Shape::Many | Shape::Named)
                || matches!(keyword, Keyword::WriteOnly | Keyword::Format)
        };
        self.extract(&kept, SchemaId::ANY, is_needed)
    }

    /// The names of the secret properties that `roots` lead to.
    pub fn secret_names(&self, roots: &[SchemaId]) -> Vec<&str> {
        let reachable = closure(roots.iter().copied(), |id| self[id].children());
        let properties = reachable.into_iter().flat_map(|id| self[id].named(Keyword::Properties));
        let secret =
            properties.filter(|(_, id)| self.possible(&[*id]).parts().any(Schema::is_secret));
        secret.map(|(name, _)| name.as_ref()).collect()
    }

    fn extract(
        &self,
        kept: &[SchemaId],
        others: SchemaId,
        is_needed: impl Fn(Keyword) -> bool + Sync,
    ) -> Extract {
        let mut moved = vec![others; self.0.len()];
        for (index, id) in kept.iter().enumerate() {
            moved[id.index()] = SchemaId(index as u32);
        }
        let copy = |id: &SchemaId| self[*id].copied(&is_needed, |child| moved[child.index()]);
        Extract { graph: Self(parallel::map(kept, 1024, copy)), moved }
    }
}

/// A part of a graph, as a graph of its own.
pub struct Extract {
    pub graph: Graph,
    moved: Vec<SchemaId>,
}

impl Extract {
    /// The id here of a schema of the whole graph.
    pub fn id_of(&self, original: SchemaId) -> SchemaId {
        self.moved[original.index()]
    }
}
