//! The schema that each node was read as.

use foldhash::HashMap;
use toolkiln_ir::Place;
use toolkiln_schema::SchemaId;

use super::super::item::Item;
use super::Position;

#[derive(Default)]
pub(super) struct Known {
    /// By file and node. Neighbours are read together, which a hash map would scatter.
    values: Vec<Vec<SchemaId>>,
    others: HashMap<(Place, Position), SchemaId>,
}

impl Known {
    /// It holds `ANY` until the node is read.
    pub(super) fn slot(&mut self, item: Item<'_>, position: Position) -> &mut SchemaId {
        let place = Place::from(item);
        if position != Position::Value {
            return self.others.entry((place, position)).or_insert(SchemaId::ANY);
        }
        let (file, node) = (place.file as usize, place.node as usize);
        if self.values.len() <= file {
            self.values.resize(file + 1, Vec::new());
        }
        let nodes = &mut self.values[file];
        if nodes.is_empty() {
            nodes.resize(item.document().node_count(), SchemaId::ANY);
        }
        &mut nodes[node]
    }
}
