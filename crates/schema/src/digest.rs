//! Digests that depend on what a schema says and not on how it was written down.
//!
//! Two schemas get one digest when they unfold to the same, possibly endless, tree. So key order,
//! sharing, and a `$ref` written out in place all leave a digest alone, inside a cycle too.

use foldhash::{HashMap, HashSet};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use toolkiln_base::{Digest, Hasher, text};

use crate::keyword::Role;
use crate::{Graph, Keyword, Operand, SchemaId};

/// The digest of each schema that some request can reach.
pub struct Digests(Vec<Option<Digest>>);

/// A schema as its own content and its children, in a canonical order.
struct Vertex {
    id: SchemaId,
    label: Digest,
    children: Vec<SchemaId>,
}

impl Digests {
    pub fn of_inputs(graph: &Graph, roots: impl IntoIterator<Item = SchemaId>) -> Self {
        let mut digests = Self(vec![None; graph.iter().len()]);
        let vertices = graph.reachable_inputs(roots).into_iter().map(|id| Vertex::new(graph, id));
        let mut waiting: Vec<_> = vertices.rev().collect();
        // Children mostly come before their parents here, so a few passes settle nearly everything.
        for _ in 0..4 {
            waiting.retain(|vertex| !digests.settle(vertex));
        }
        digests.settle_rest(&waiting);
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
    fn summary(&self, vertex: &Vertex) -> Digest {
        if vertex.children.is_empty() {
            return vertex.label;
        }
        let mut hasher = Hasher::default();
        hasher.digest(&vertex.label);
        vertex
            .children
            .iter()
            .fold(&mut hasher, |hasher, id| hasher.digest(&self.get(*id)))
            .finish()
    }

    fn settle(&mut self, vertex: &Vertex) -> bool {
        let ready = vertex.children.iter().all(|id| self.known(*id).is_some());
        if ready {
            self.0[vertex.id.index()] = Some(self.summary(vertex));
        }
        ready
    }

    fn settle_rest(&mut self, vertices: &[Vertex]) {
        let mut cyclic = Vec::new();
        for component in components(vertices) {
            let settled = matches!(component[..], [vertex] if self.settle(vertex));
            cyclic.extend(component.into_iter().filter(|_| !settled));
        }
        let same_as = self.representatives(&cyclic);
        let merge = |vertex: &&Vertex| Vertex {
            children: vertex.children.iter().map(|id| *same_as.get(id).unwrap_or(id)).collect(),
            ..**vertex
        };
        let minimal: Vec<_> = cyclic.iter().filter(|v| same_as[&v.id] == v.id).map(merge).collect();
        for component in components(&minimal) {
            if !matches!(component[..], [vertex] if self.settle(vertex)) {
                self.settle_cycle(&component);
            }
        }
        for (id, representative) in same_as {
            self.0[id.index()] = self.known(representative);
        }
    }

    /// Maps each vertex to one of those that unfold to the same tree, by splitting classes until none splits.
    fn representatives(&self, vertices: &[&Vertex]) -> HashMap<SchemaId, SchemaId> {
        let mut first = HashMap::default();
        let mut class: HashMap<_, _> = vertices
            .iter()
            .map(|v| (v.id, *first.entry(self.summary(v)).or_insert(v.id)))
            .collect();
        let mut count = first.len();
        while count < vertices.len() {
            let mut first = HashMap::default();
            let split = vertices.iter().map(|vertex| {
                let ids = std::iter::once(&vertex.id).chain(&vertex.children);
                let signature: Vec<_> = ids.filter_map(|id| class.get(id).copied()).collect();
                (vertex.id, *first.entry(signature).or_insert(vertex.id))
            });
            class = split.collect();
            if std::mem::replace(&mut count, first.len()) == first.len() {
                break;
            }
        }
        class
    }

    /// Colours a minimal cycle until all its members differ; each digest then covers the whole cycle.
    fn settle_cycle(&mut self, members: &[&Vertex]) {
        let mut colours: HashMap<_, _> = members.iter().map(|v| (v.id, self.summary(v))).collect();
        for _ in 0..members.len() {
            let all_differ = colours.values().collect::<HashSet<_>>().len() == members.len();
            let recolour = |vertex: &&Vertex| {
                let ids = std::iter::once(&vertex.id).chain(&vertex.children);
                let mut hasher = Hasher::default();
                (
                    vertex.id,
                    ids.filter_map(|id| colours.get(id)).fold(&mut hasher, Hasher::digest).finish(),
                )
            };
            colours = members.iter().map(recolour).collect();
            if all_differ {
                break;
            }
        }
        let mut sorted: Vec<_> = colours.values().collect();
        sorted.sort_unstable();
        let whole = sorted.into_iter().fold(&mut Hasher::default(), Hasher::digest).finish();
        for (id, colour) in &colours {
            self.0[id.index()] = Some(Hasher::default().digest(&whole).digest(colour).finish());
        }
    }
}

/// The strongly connected components, each after those that it leads to.
fn components(vertices: &[Vertex]) -> Vec<Vec<&Vertex>> {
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

impl Vertex {
    fn new(graph: &Graph, id: SchemaId) -> Self {
        let mut hasher = Hasher::default();
        let mut children = Vec::new();
        graph[id].types.names().fold(&mut hasher, Hasher::text);
        let mut entries = graph.covered_entries(id);
        entries.sort_unstable_by_key(|(keyword, _)| keyword.name());
        for (keyword, operand) in entries {
            hasher.text(keyword.name());
            match &operand {
                Operand::Flag | Operand::One(_) => &mut hasher,
                Operand::Text(words) => hasher.text(words),
                Operand::Value(value) => hasher.json(value),
                Operand::Layout(_) => hasher.json(&operand.to_value(|_| ().into())),
                Operand::Many(ids) => hasher.count(ids.len()),
                Operand::Names(names) => {
                    let mut names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
                    names.sort_unstable();
                    names.iter().fold(hasher.count(names.len()), |hasher, name| hasher.text(name))
                }
                Operand::Named(members) => {
                    let mut members: Vec<_> = members.iter().collect();
                    members.sort_unstable();
                    children.extend(members.iter().map(|(_, id)| *id));
                    members.iter().fold(hasher.count(members.len()), |h, (name, _)| h.text(name));
                    continue;
                }
            };
            children.extend(operand.children());
        }
        Self { id, label: hasher.finish(), children }
    }
}

impl Graph {
    /// The keywords of `id` that an approval covers, without `readOnly` properties or line wrapping.
    pub fn covered_entries(&self, id: SchemaId) -> Vec<(Keyword, Operand)> {
        let properties = self[id].named(Keyword::Properties);
        let output: HashSet<_> = properties
            .iter()
            .filter(|(_, id)| self.is_read_only(*id))
            .map(|(name, _)| name)
            .collect();
        let covered = |(keyword, operand): (Keyword, &Operand)| {
            let operand = match (keyword, operand) {
                (Keyword::Description, Operand::Text(words)) => {
                    Operand::Text(text::squeeze(words).into())
                }
                (Keyword::Properties, Operand::Named(all)) if !output.is_empty() => Operand::Named(
                    all.iter().filter(|(name, _)| !output.contains(name)).cloned().collect(),
                ),
                (Keyword::Required, Operand::Names(all)) if !output.is_empty() => Operand::Names(
                    all.iter().filter(|name| !output.contains(name)).cloned().collect(),
                ),
                _ => operand.clone(),
            };
            let is_empty = match &operand {
                Operand::Named(members) => members.is_empty(),
                Operand::Names(names) => names.is_empty(),
                _ => false,
            };
            (keyword.role() != Role::Hint && !is_empty).then_some((keyword, operand))
        };
        self[id].entries().filter_map(covered).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Schema, Types};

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
    fn other_schemas_do_not_matter() {
        let alone = digests(&[("a", &[0])]);
        let among = digests(&[("x", &[1]), ("x", &[2]), ("y", &[0, 3]), ("a", &[3])]);
        assert_eq!(alone[0], among[3]);
    }
}
