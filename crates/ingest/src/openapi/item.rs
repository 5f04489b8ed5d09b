//! Nodes that remember whether they were read, for the sweep.

use std::cell::Cell;

use serde_json::Value;
use toolkiln_base::{Digest, Excerpt};
use toolkiln_document::{Document, Kind, Node};
use toolkiln_ir::{Locator, Place, SourceFile};

use crate::access::{Access, Location};

pub(super) struct File {
    number: u32,
    pub(super) location: Location,
    document: Document,
    marks: Vec<Cell<Mark>>,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    consumed: bool,
    /// It is read key by key, so a key that nobody takes is news.
    opened: bool,
}

impl File {
    pub(super) fn new(number: u32, location: Location, document: Document) -> Self {
        Self { number, location, marks: vec![Cell::default(); document.node_count()], document }
    }

    pub(super) fn root(&self) -> Item<'_> {
        Item { file: self, node: self.document.root() }
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.document.nodes().map(|node| Item { file: self, node })
    }

    /// The members of opened mappings that nobody consumed.
    pub(super) fn leftovers(&self) -> impl Iterator<Item = Item<'_>> {
        let opened = self.items().filter(|item| item.mark().get().opened);
        opened.flat_map(Item::members).filter(|child| !child.mark().get().consumed)
    }

    pub(super) fn into_source_file(self, access: &Access<'_>) -> SourceFile {
        SourceFile { path: access.relative(&self.location), locator: Box::new(Tree(self.document)) }
    }
}

struct Tree(Document);

impl Locator for Tree {
    fn digest(&self) -> Digest {
        self.0.source().digest()
    }

    fn pointer(&self, node: u32) -> String {
        self.0.node(node).map(Node::pointer).unwrap_or_default()
    }

    fn line(&self, node: u32) -> usize {
        self.0.source().line(self.0.node(node).map_or(0, Node::offset)).0
    }

    fn excerpt(&self, node: u32) -> Option<Excerpt> {
        self.0.node(node).map(Node::excerpt)
    }

    fn value(&self, node: u32) -> Value {
        self.0.node(node).map(Node::to_value).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    file: &'a File,
    node: Node<'a>,
}

impl<'a> Item<'a> {
    pub(super) fn file(self) -> &'a File {
        self.file
    }

    pub(super) fn document(self) -> &'a Document {
        &self.file.document
    }

    pub(super) fn node(self) -> Node<'a> {
        self.node
    }

    pub(super) fn kind(self) -> Kind {
        self.node.kind()
    }

    pub(super) fn key(self) -> &'a str {
        self.node.key()
    }

    #[inline(always)]
    pub(super) fn has_key(self, key: &str) -> bool {
        self.node.has_key(key)
    }

    pub(super) fn text(self) -> Option<&'a str> {
        self.node.text()
    }

    pub(super) fn children(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.node.children().map(move |node| Self { node, ..self })
    }

    pub(super) fn parent(self) -> Option<Self> {
        self.node.parent().map(|node| Self { node, ..self })
    }

    /// A list's items. Anything else that is written stands for a list of itself.
    pub(super) fn as_list(self) -> impl Iterator<Item = Self> + Clone {
        let is_list = self.kind() == Kind::List;
        self.children().filter(move |_| is_list).chain((!is_list).then_some(self))
    }

    /// A mapping's values; nothing for any other kind.
    pub(super) fn members(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.children().take(if self.kind() == Kind::Map { usize::MAX } else { 0 })
    }

    /// Looks at `key` without consuming it.
    #[inline(always)]
    pub(super) fn peek(self, key: &str) -> Option<Self> {
        self.node.get(key).map(|node| Self { node, ..self })
    }

    /// Consumes `key`. A null counts as absent, as when YAML has a key with nothing after it.
    #[inline(always)]
    pub(super) fn take(self, key: &str) -> Option<Self> {
        self.open();
        self.peek(key).inspect(|child| child.consume()).filter(|child| child.kind() != Kind::Null)
    }

    pub(super) fn take_text(self, key: &str) -> Option<&'a str> {
        self.take(key)?.text()
    }

    /// The items of the list under `key`.
    pub(super) fn take_list(self, key: &str) -> impl Iterator<Item = Self> + Clone + use<'a> {
        self.take(key).into_iter().flat_map(Self::as_list)
    }

    /// The values of the mapping under `key`.
    pub(super) fn take_members(self, key: &str) -> impl Iterator<Item = Self> + Clone + use<'a> {
        self.take(key).into_iter().flat_map(Self::members)
    }

    pub(super) fn open(self) {
        self.mark().update(|mark| Mark { opened: true, ..mark });
    }

    pub(super) fn consume(self) {
        self.mark().update(|mark| Mark { consumed: true, ..mark });
    }

    fn mark(self) -> &'a Cell<Mark> {
        &self.file.marks[self.node.index() as usize]
    }
}

impl From<Item<'_>> for Place {
    fn from(item: Item<'_>) -> Self {
        Self { file: item.file.number, node: item.node.index() }
    }
}
