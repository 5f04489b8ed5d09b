//! Digests that depend on what a schema says and not on how it was written down.
//!
//! Two schemas get one digest when they unfold to the same, possibly endless, tree. So key order,
//! sharing, and a `$ref` written out in place all leave a digest alone, inside a cycle too.

mod cycle;
mod label;

use toolkiln_base::{Digest, Hasher, parallel};

use self::label::Labelled;
use crate::{Graph, SchemaId};

/// The digest of each schema that some request can reach.
pub struct Digests(Vec<Option<Digest>>);

/// A schema as its own content and its children, in a canonical order.
#[derive(Clone, Copy)]
struct Vertex<'a> {
    id: SchemaId,
    label: Digest,
    children: &'a [SchemaId],
}

impl Digests {
    pub fn of_inputs(graph: &Graph, roots: impl IntoIterator<Item = SchemaId>) -> Self {
        let mut digests = Self(vec![None; graph.iter().len()]);
        let mut ids = graph.reachable_inputs(roots);
        // Children mostly come before their parents in this order, so few schemas have to wait.
        ids.reverse();
        let labelled = parallel::runs(&ids, 1024, |run| Labelled::of(graph, run));
        let mut hasher = Hasher::default();
        let vertices = labelled.iter().flat_map(Labelled::vertices);
        let mut waiting: Vec<_> = vertices.filter(|it| !digests.settle(it, &mut hasher)).collect();
        for _ in 0..3 {
            waiting.retain(|vertex| !digests.settle(vertex, &mut hasher));
        }
        digests.settle_rest(&waiting, &mut hasher);
        digests
    }

    /// The digest of a schema that the roots reach.
    pub fn get(&self, id: SchemaId) -> Digest {
        self.known(id).unwrap_or_default()
    }

    fn known(&self, id: SchemaId) -> Option<Digest> {
        *self.0.get(id.index())?
    }

    /// Its label with its children's digests, zero for those that have none yet.
    fn summary(&self, vertex: &Vertex<'_>, hasher: &mut Hasher) -> Digest {
        if vertex.children.is_empty() {
            return vertex.label;
        }
        hasher.digest(&vertex.label);
        vertex.children.iter().fold(&mut *hasher, |hasher, id| hasher.digest(&self.get(*id)));
        hasher.finish()
    }

    fn settle(&mut self, vertex: &Vertex<'_>, hasher: &mut Hasher) -> bool {
        let ready = vertex.children.iter().all(|id| self.known(*id).is_some());
        if ready {
            self.0[vertex.id.index()] = Some(self.summary(vertex, hasher));
        }
        ready
    }
}

#[cfg(test)]
mod tests {
    use foldhash::HashSet;
    use toolkiln_base::wire::soap::Layout;

    use super::*;
    use crate::{Keyword, Operand, Schema, Types};

    /// Object schemas in which node `n` has the description `nodes[n].0` and a property for each of `nodes[n].1`.
    fn digests(nodes: &[(&str, &[usize])]) -> Vec<Digest> {
        let mut graph = Graph::default();
        let ids: Vec<_> = nodes.iter().map(|_| graph.add(Schema::of(Types::OBJECT))).collect();
        for (id, (description, children)) in ids.iter().zip(nodes) {
            let named =
                children.iter().enumerate().map(|(n, child)| (format!("p{n}").into(), ids[*child]));
            graph[*id].set(Keyword::Properties, Operand::Named(named.collect()));
            graph[*id].set(Keyword::Description, Operand::Text((*description).into()));
        }
        let digests = Digests::of_inputs(&graph, ids.clone());
        ids.iter().map(|id| digests.get(*id)).collect()
    }

    #[test]
    fn unrolling_a_cycle_changes_nothing() {
        let tight = digests(&[("a", &[1]), ("b", &[0, 2]), ("leaf", &[])]);
        let unrolled =
            digests(&[("a", &[1]), ("b", &[2, 4]), ("a", &[3]), ("b", &[2, 4]), ("leaf", &[])]);
        let doubled =
            digests(&[("a", &[1]), ("b", &[2, 4]), ("a", &[3]), ("b", &[0, 4]), ("leaf", &[])]);
        assert_eq!((tight[0], tight[1]), (unrolled[0], unrolled[1]));
        assert_eq!((tight[0], tight[1]), (doubled[2], doubled[3]));
        assert_ne!(tight[0], tight[1]);
    }

    #[test]
    fn a_change_anywhere_in_a_cycle_changes_every_member() {
        let ring = |last| digests(&[("a", &[1]), ("a", &[2]), ("a", &[3]), (last, &[0])]);
        let (before, after) = (ring("b"), ring("c"));
        assert!(before.iter().all(|digest| !after.contains(digest)));
        assert_eq!(before.iter().collect::<HashSet<_>>().len(), 4);
    }

    #[test]
    fn a_long_ring_has_the_same_digests_from_any_start_and_when_it_is_doubled() {
        const LENGTH: usize = 3000;
        let ring = |laps: usize, marked: usize| {
            let next: Vec<_> = (1..=LENGTH * laps).map(|n| [n % (LENGTH * laps)]).collect();
            let words = |n| if n % LENGTH == marked { "b" } else { "a" };
            digests(&next.iter().enumerate().map(|(n, it)| (words(n), &it[..])).collect::<Vec<_>>())
        };
        let (once, mut shifted) = (ring(1, 0), ring(1, 7));
        shifted.rotate_left(7);
        assert_eq!(once.iter().collect::<HashSet<_>>().len(), LENGTH);
        assert_eq!(once, shifted);
        assert_eq!(once[0].short(16), "879108fdcbf45abe", "approvals hold this digest");
        assert_eq!(once.repeat(2), ring(2, 0));
    }

    #[test]
    fn a_copy_has_its_original_s_digest_until_it_is_changed() {
        let original =
            Schema::of(Types::STRING).with(Keyword::Layout, Operand::Layout(Layout::Any.into()));
        let bounded = |keyword, bound| original.clone().with(keyword, Operand::value(bound));
        let mut retyped = original.clone();
        retyped.types = Types::NUMBER;
        let changed = [retyped, bounded(Keyword::MinLength, 1), bounded(Keyword::MinLength, 2)];
        let mut graph = Graph::default();
        let all = [original.clone(), original].into_iter().chain(changed);
        let ids: Vec<_> = all.map(|schema| graph.add(schema)).collect();
        let digests = Digests::of_inputs(&graph, ids.clone());
        assert_eq!(digests.get(ids[0]), digests.get(ids[1]));
        assert_eq!(ids.iter().map(|id| digests.get(*id)).collect::<HashSet<_>>().len(), 4);
    }

    #[test]
    fn other_schemas_do_not_matter() {
        let alone = digests(&[("a", &[0])]);
        let among = digests(&[("x", &[1]), ("x", &[2]), ("y", &[0, 3]), ("a", &[3])]);
        assert_eq!(alone[0], among[3]);
    }
}
