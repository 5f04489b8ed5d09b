//! Digests that depend on what a schema says and not on how it was written down.
//!
//! Two schemas get one digest when they unfold to the same, possibly endless, tree. So key order,
//! sharing, and a `$ref` written out in place all leave a digest alone, inside a cycle too.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use toolkiln_base::wire::soap::Layout;
use toolkiln_base::{Digest, Hasher, text};

use crate::keyword::Role;
use crate::{Graph, Keyword, Operand, Schema, SchemaId};

/// The digest of each schema that some request can reach.
pub struct Digests(Vec<Option<Digest>>);

/// A schema as its own content and its children, in a canonical order.
#[derive(Clone, Copy)]
struct Vertex<'a> {
    id: SchemaId,
    label: Digest,
    children: &'a [SchemaId],
}

/// Hashes each short input once, since descriptions say `a string that may be null` by the thousand.
#[derive(Default)]
struct Memo {
    hasher: Hasher,
    known: HashMap<Box<[u8]>, Digest>,
}

impl Memo {
    const SHORT: usize = 256;

    fn finish(&mut self) -> Digest {
        self.hasher.finish_with(|bytes| match bytes.len() {
            ..=Self::SHORT => self
                .known
                .get(bytes)
                .copied()
                .unwrap_or_else(|| *self.known.entry(bytes.into()).or_insert(Digest::of(bytes))),
            _ => Digest::of(bytes),
        })
    }
}

impl Digests {
    pub fn of_inputs(graph: &Graph, roots: impl IntoIterator<Item = SchemaId>) -> Self {
        let mut digests = Self(vec![None; graph.iter().len()]);
        let (mut labeller, mut children, mut open) = (Labeller::default(), Vec::new(), Vec::new());
        // Children mostly come before their parents in this order, so few schemas have to wait.
        for id in graph.reachable_inputs(roots).into_iter().rev() {
            let start = children.len();
            let label = labeller.label(graph, id, &mut children);
            if digests
                .settle(&Vertex { id, label, children: &children[start..] }, &mut labeller.memo)
            {
                children.truncate(start);
            } else {
                open.push((id, label, start..children.len()));
            }
        }
        let vertex = |(id, label, own)| Vertex { id, label, children: &children[own] };
        let mut waiting: Vec<_> = open.into_iter().map(vertex).collect();
        for _ in 0..3 {
            waiting.retain(|vertex| !digests.settle(vertex, &mut labeller.memo));
        }
        digests.settle_rest(&waiting, &mut labeller.memo);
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
    fn summary(&self, vertex: &Vertex<'_>, memo: &mut Memo) -> Digest {
        if vertex.children.is_empty() {
            return vertex.label;
        }
        memo.hasher.digest(&vertex.label);
        vertex.children.iter().fold(&mut memo.hasher, |hasher, id| hasher.digest(&self.get(*id)));
        memo.finish()
    }

    fn settle(&mut self, vertex: &Vertex<'_>, memo: &mut Memo) -> bool {
        let ready = vertex.children.iter().all(|id| self.known(*id).is_some());
        if ready {
            self.0[vertex.id.index()] = Some(self.summary(vertex, memo));
        }
        ready
    }

    fn settle_rest(&mut self, vertices: &[Vertex<'_>], memo: &mut Memo) {
        let mut cyclic = Vec::new();
        for component in components(vertices) {
            let settled = matches!(component[..], [vertex] if self.settle(vertex, memo));
            cyclic.extend(component.into_iter().filter(|_| !settled));
        }
        let same_as = self.representatives(&cyclic, memo);
        cyclic.retain(|vertex| same_as[&vertex.id] == vertex.id);
        let merge = |vertex: &&Vertex<'_>| -> Vec<_> {
            vertex.children.iter().map(|id| *same_as.get(id).unwrap_or(id)).collect()
        };
        let merged: Vec<_> = cyclic.iter().map(merge).collect();
        let minimal: Vec<_> =
            cyclic.iter().zip(&merged).map(|(v, children)| Vertex { children, ..**v }).collect();
        for component in components(&minimal) {
            if !matches!(component[..], [vertex] if self.settle(vertex, memo)) {
                self.settle_cycle(&component, memo);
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
        memo: &mut Memo,
    ) -> HashMap<SchemaId, SchemaId> {
        let mut first = HashMap::default();
        let mut class: HashMap<_, _> = vertices
            .iter()
            .map(|v| (v.id, *first.entry(self.summary(v, memo)).or_insert(v.id)))
            .collect();
        let mut count = first.len();
        while count < vertices.len() {
            let mut first = HashMap::default();
            let split = vertices.iter().map(|vertex| {
                let ids = std::iter::once(&vertex.id).chain(vertex.children);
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
    fn settle_cycle(&mut self, members: &[&Vertex<'_>], memo: &mut Memo) {
        let mut colours: HashMap<_, _> =
            members.iter().map(|v| (v.id, self.summary(v, memo))).collect();
        let hasher = &mut memo.hasher;
        for _ in 0..members.len() {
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

/// Hashes the own content of one schema after another, in buffers that it keeps.
#[derive(Default)]
struct Labeller<'a> {
    memo: Memo,
    entries: Vec<(Keyword, Cow<'a, Operand>)>,
    /// The first schema with each layout. Every use of one of XML's built-in types is a copy of it.
    originals: HashMap<*const Layout, (&'a Schema, Digest)>,
}

impl<'a> Labeller<'a> {
    /// Also appends the schema's children to `children`.
    fn label(&mut self, graph: &'a Graph, id: SchemaId, children: &mut Vec<SchemaId>) -> Digest {
        let schema = &graph[id];
        let Some(layout) = schema.layout().map(std::ptr::from_ref) else {
            return self.hash(graph, id, children);
        };
        match self.originals.get(&layout) {
            Some((original, label)) if schema.is_leaf_copy_of(original) => *label,
            _ => {
                let label = self.hash(graph, id, children);
                self.originals.entry(layout).or_insert((schema, label));
                label
            }
        }
    }

    fn hash(&mut self, graph: &'a Graph, id: SchemaId, children: &mut Vec<SchemaId>) -> Digest {
        let hasher = &mut self.memo.hasher;
        graph[id].types.names().fold(&mut *hasher, Hasher::text);
        self.entries.clear();
        self.entries.extend(graph.covered(id));
        self.entries.sort_unstable_by_key(|(keyword, _)| keyword.name());
        for (keyword, operand) in &self.entries {
            hasher.text(keyword.name());
            match operand.as_ref() {
                Operand::Flag | Operand::One(_) => &mut *hasher,
                Operand::Text(words) => hasher.text(words),
                Operand::Value(value) => hasher.json(value),
                Operand::Layout(layout) => hasher.as_json(layout),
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
        self.memo.finish()
    }
}

impl Graph {
    /// The keywords of `id` that an approval covers, without `readOnly` properties or line wrapping.
    pub fn covered_entries(&self, id: SchemaId) -> Vec<(Keyword, Operand)> {
        self.covered(id).map(|(keyword, operand)| (keyword, operand.into_owned())).collect()
    }

    fn covered(&self, id: SchemaId) -> impl Iterator<Item = (Keyword, Cow<'_, Operand>)> {
        let properties = self[id].named(Keyword::Properties).iter();
        let mut output: Vec<_> =
            properties.filter(|(_, id)| self.is_read_only(*id)).map(|(name, _)| name).collect();
        output.sort_unstable();
        let entries = self[id].entries().filter(|(keyword, _)| keyword.role() != Role::Hint);
        entries.filter_map(move |(keyword, operand)| {
            let is_input = |name| output.binary_search(&name).is_err();
            let operand = match (keyword, operand) {
                (Keyword::Description, Operand::Text(words)) => {
                    Cow::Owned(Operand::Text(text::squeeze(words).into()))
                }
                (Keyword::Properties, Operand::Named(all)) if !output.is_empty() => {
                    let inputs = all.iter().filter(|(name, _)| is_input(name));
                    Cow::Owned(Operand::Named(inputs.cloned().collect()))
                }
                (Keyword::Required, Operand::Names(all)) if !output.is_empty() => {
                    let inputs = all.iter().filter(|name| is_input(name));
                    Cow::Owned(Operand::Names(inputs.cloned().collect()))
                }
                _ => Cow::Borrowed(operand),
            };
            let is_empty = match operand.as_ref() {
                Operand::Named(members) => members.is_empty(),
                Operand::Names(names) => names.is_empty(),
                _ => false,
            };
            (!is_empty).then_some((keyword, operand))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Types;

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
