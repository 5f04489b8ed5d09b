//! The digests of schemas that lead to a cycle, and so cannot wait for their children's.

use foldhash::{HashMap, HashSet};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use toolkiln_base::{Digest, Hasher};

use super::{Digests, Vertex};
use crate::SchemaId;
use crate::graph::closure;

/// Each round of colouring costs a pass over the cycle, and a long ring would need one for each member.
const USUAL_ROUNDS: usize = 64;

impl Digests {
    pub(super) fn settle_rest(&mut self, vertices: &[Vertex<'_>], hasher: &mut Hasher) {
        let mut cyclic = Vec::new();
        for component in components(vertices) {
            let settled = matches!(component[..], [vertex] if self.settle(vertex, hasher));
            cyclic.extend(component.into_iter().filter(|_| !settled));
        }
        let same_as = self.representatives(&cyclic, hasher);
        cyclic.retain(|vertex| same_as[&vertex.id] == vertex.id);
        let merge = |vertex: &&Vertex<'_>| -> Vec<_> {
            vertex.children.iter().map(|id| *same_as.get(id).unwrap_or(id)).collect()
        };
        let merged: Vec<_> = cyclic.iter().map(merge).collect();
        let minimal: Vec<_> =
            cyclic.iter().zip(&merged).map(|(v, children)| Vertex { children, ..**v }).collect();
        for component in components(&minimal) {
            if !matches!(component[..], [vertex] if self.settle(vertex, hasher)) {
                self.settle_cycle(&component, hasher);
            }
        }
        for (id, representative) in same_as {
            self.0[id.index()] = self.known(representative);
        }
    }

    /// Maps each vertex to one of those that unfold to the same tree, by splitting classes until none splits.
    fn representatives(
        &self,
        vertices: &[&Vertex<'_>],
        hasher: &mut Hasher,
    ) -> HashMap<SchemaId, SchemaId> {
        let places: HashMap<_, _> = vertices.iter().enumerate().map(|(at, v)| (v.id, at)).collect();
        let children = |at: usize| vertices[at].children.iter().filter_map(|id| places.get(id));
        let mut parents = vec![Vec::new(); vertices.len()];
        (0..vertices.len()).for_each(|at| children(at).for_each(|child| parents[*child].push(at)));

        let (mut numbers, mut sizes) = (HashMap::default(), Vec::new());
        let mut classes = Vec::with_capacity(vertices.len());
        for vertex in vertices {
            let class = *numbers.entry(self.summary(vertex, hasher)).or_insert(sizes.len());
            sizes.resize(sizes.len().max(class + 1), 0);
            sizes[class] += 1;
            classes.push(class);
        }
        // Only a vertex with a child that has just moved can differ from the rest of its class.
        let mut doubtful: Vec<_> = (0..vertices.len()).collect();
        while !doubtful.is_empty() {
            let mut alike = HashMap::<(usize, Vec<usize>), Vec<usize>>::default();
            for at in doubtful.drain(..).filter(|at| sizes[classes[*at]] > 1) {
                let signature = children(at).map(|child| classes[*child]).collect();
                alike.entry((classes[at], signature)).or_default().push(at);
            }
            let mut groups: Vec<_> =
                alike.into_iter().map(|((class, _), it)| (class, it)).collect();
            // The last group of a class stays in it, so that should be the largest.
            groups.sort_unstable_by_key(|(_, group)| group.len());
            for (class, group) in groups {
                if sizes[class] > group.len() {
                    sizes[class] -= group.len();
                    group.iter().for_each(|at| classes[*at] = sizes.len());
                    doubtful.extend(group.iter().flat_map(|at| &parents[*at]));
                    sizes.push(group.len());
                }
            }
            doubtful.sort_unstable();
            doubtful.dedup();
        }
        let mut first = vec![None; sizes.len()];
        let pairs = vertices.iter().zip(classes);
        pairs.map(|(vertex, class)| (vertex.id, *first[class].get_or_insert(vertex.id))).collect()
    }

    /// Colours a minimal cycle until all its members differ; each digest then covers the whole cycle.
    fn settle_cycle(&mut self, members: &[&Vertex<'_>], hasher: &mut Hasher) {
        let mut colours: HashMap<_, _> =
            members.iter().map(|v| (v.id, self.summary(v, hasher))).collect();
        for round in 0..members.len() {
            if let Some(start) = (round >= USUAL_ROUNDS).then(|| unique(&colours)).flatten() {
                number_from(start, members, &mut colours, hasher);
            }
            let all_differ = colours.values().collect::<HashSet<_>>().len() == members.len();
            let recolour = |vertex: &&Vertex<'_>| {
                let ids = std::iter::once(&vertex.id).chain(vertex.children);
                (
                    vertex.id,
                    ids.filter_map(|id| colours.get(id))
                        .fold(&mut *hasher, Hasher::digest)
                        .finish(),
                )
            };
            colours = members.iter().map(recolour).collect();
            if all_differ {
                break;
            }
        }
        let mut sorted: Vec<_> = colours.values().collect();
        sorted.sort_unstable();
        let whole = sorted.into_iter().fold(&mut *hasher, Hasher::digest).finish();
        for (id, colour) in &colours {
            self.0[id.index()] = Some(hasher.digest(&whole).digest(colour).finish());
        }
    }
}

/// Of the members that share their colour with no other, the one with the least.
fn unique(colours: &HashMap<SchemaId, Digest>) -> Option<SchemaId> {
    let mut sorted: Vec<_> = colours.iter().map(|(id, colour)| (colour, *id)).collect();
    sorted.sort_unstable();
    sorted.chunk_by(|a, b| a.0 == b.0).find(|same| same.len() == 1).map(|only| only[0].1)
}

/// Tells all members apart by their place in a walk from `start`.
fn number_from(
    start: SchemaId,
    members: &[&Vertex<'_>],
    colours: &mut HashMap<SchemaId, Digest>,
    hasher: &mut Hasher,
) {
    let children: HashMap<_, _> = members.iter().map(|it| (it.id, it.children)).collect();
    let inside = |id| children[&id].iter().copied().filter(|child| children.contains_key(child));
    for (place, id) in closure([start], inside).into_iter().enumerate() {
        colours
            .entry(id)
            .and_modify(|colour| *colour = hasher.digest(colour).count(place).finish());
    }
}

/// The strongly connected components, each after those that it leads to.
fn components<'a>(vertices: &'a [Vertex<'a>]) -> Vec<Vec<&'a Vertex<'a>>> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: HashMap<_, _> =
        vertices.iter().map(|vertex| (vertex.id, graph.add_node(()))).collect();
    for (from, vertex) in vertices.iter().enumerate() {
        for to in vertex.children.iter().filter_map(|id| nodes.get(id)) {
            graph.add_edge(NodeIndex::new(from), *to, ());
        }
    }
    let members =
        |nodes: Vec<NodeIndex>| nodes.iter().map(|node| &vertices[node.index()]).collect();
    kosaraju_scc(&graph).into_iter().map(members).collect()
}
