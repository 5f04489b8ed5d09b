//! The digest of a schema's own content, without its children's.

use std::borrow::Cow;

use foldhash::HashMap;
use toolkiln_base::wire::soap::Layout;
use toolkiln_base::{Digest, Hasher, text};

use super::Vertex;
use crate::keyword::Role;
use crate::{Graph, Keyword, Operand, Schema, SchemaId};

/// Some schemas, each with its label and its children in a canonical order.
pub(super) struct Labelled {
    /// Each with the end of its children.
    labels: Vec<(SchemaId, Digest, usize)>,
    children: Vec<SchemaId>,
}

impl Labelled {
    pub(super) fn of(graph: &Graph, ids: &[SchemaId]) -> Self {
        let (mut labeller, mut children) = (Labeller::default(), Vec::with_capacity(ids.len()));
        let label =
            |id: &SchemaId| (*id, labeller.label(graph, *id, &mut children), children.len());
        Self { labels: ids.iter().map(label).collect(), children }
    }

    pub(super) fn vertices(&self) -> impl Iterator<Item = Vertex<'_>> {
        self.labels.iter().scan(0, |start, &(id, label, end)| {
            Some(Vertex { id, label, children: &self.children[std::mem::replace(start, end)..end] })
        })
    }
}

/// Hashes the own content of one schema after another, in buffers that it keeps.
#[derive(Default)]
struct Labeller<'a> {
    hasher: Hasher,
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
        let hasher = &mut self.hasher;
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
        self.hasher.finish()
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
                (Keyword::Description, Operand::Text(words)) => match text::squeeze(words) {
                    Cow::Borrowed(same) if same.len() == words.len() => Cow::Borrowed(operand),
                    squeezed => Cow::Owned(Operand::Text(squeezed.into())),
                },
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
