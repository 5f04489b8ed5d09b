//! How deeply schemas of one value are combined. Reading a schema as one takes a step for each
//! level below it, so a long chain costs the square of its length.

use crate::{Graph, SchemaId};

/// How many levels of `allOf`, `anyOf` and the like may describe one value.
pub const MAX_COMBINED_LEVELS: usize = 200;

impl Graph {
    /// The schemas at which a chain first passes [`MAX_COMBINED_LEVELS`]. A cycle counts once.
    pub fn combined_too_deeply(&self) -> Vec<SchemaId> {
        let parts = |id: SchemaId| {
            let in_place = self[id].entries().filter(|(keyword, _)| keyword.applies_in_place());
            in_place.flat_map(|(_, operand)| operand.children())
        };
        let mut levels: Vec<Option<u16>> = vec![None; self.iter().len()];
        let (mut waiting, mut found) = (Vec::new(), Vec::new());
        for (root, _) in self.iter().filter(|(_, schema)| schema.combines()) {
            waiting.push((root, false));
            while let Some((id, has_parts_measured)) = waiting.pop() {
                if has_parts_measured {
                    let own = parts(id)
                        .filter_map(|part| Some(levels[part.index()]?.saturating_add(1)))
                        .max();
                    levels[id.index()] = own.or(Some(0));
                    found.extend(
                        (own.map(usize::from) == Some(MAX_COMBINED_LEVELS + 1)).then_some(id),
                    );
                } else if levels[id.index()].is_none() {
                    levels[id.index()] = Some(0);
                    waiting.push((id, true));
                    waiting.extend(parts(id).map(|part| (part, false)));
                }
            }
        }
        found
    }
}
