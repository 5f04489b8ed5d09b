//! A parsed file, its elements, and their places in the source.

use std::cell::Cell;
use std::sync::OnceLock;

use foldhash::HashMap;
use roxmltree::{Attribute, Document, Node};
use serde_json::Value;
use toolkiln_base::wire::soap::{QName, XML, XSD};
use toolkiln_base::{Digest, Excerpt};
use toolkiln_document::Source;
use toolkiln_document::xml::{self, Dtd};
use toolkiln_ir::{Locator, Place, SourceFile};

use crate::access::Location;

pub(super) struct File<'a> {
    number: u32,
    location: Location,
    source: &'a Source,
    document: Document<'a>,
    consumed: Vec<Cell<bool>>,
}

impl<'a> File<'a> {
    pub(super) fn new(
        number: u32,
        location: Location,
        source: &'a Source,
        document: Document<'a>,
    ) -> Self {
        let consumed = vec![Cell::new(false); document.descendants().len()];
        Self { number, location, source, document, consumed }
    }
}

pub(super) fn root_of<'a>(file: &'a File<'a>, inherited: &'a str) -> Element<'a> {
    let node = file.document.root_element();
    Element { file, node, target: node.attribute("targetNamespace").unwrap_or(inherited) }
}

/// A [`QName`] that borrows from its document.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Name<'a> {
    pub(super) namespace: &'a str,
    pub(super) local: &'a str,
}

impl<'a> Name<'a> {
    pub(super) fn new(namespace: &'a str, local: &'a str) -> Self {
        Self { namespace, local }
    }
}

impl From<Name<'_>> for QName {
    fn from(name: Name<'_>) -> Self {
        Self::new(name.namespace, name.local)
    }
}

/// An element that remembers whether it was read, for the sweep.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    file: &'a File<'a>,
    node: Node<'a, 'a>,
    /// The target namespace in force, which an included schema may have from its includer.
    pub(super) target: &'a str,
}

impl<'a> Element<'a> {
    pub(super) fn source(self) -> &'a Source {
        self.file.source
    }

    pub(super) fn location(self) -> &'a Location {
        &self.file.location
    }

    /// A schema inside a WSDL does not inherit the target namespace around it.
    pub(super) fn with_own_target(self) -> Self {
        Self { target: self.attribute("targetNamespace").unwrap_or_default(), ..self }
    }

    pub(super) fn local(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub(super) fn namespace(self) -> &'a str {
        self.node.tag_name().namespace().unwrap_or_default()
    }

    /// The attribute with this name, or else an extension such as `wsu:Id` with this local name.
    // Inlined, each name is a constant, which compares without a call.
    #[inline(always)]
    pub(super) fn attribute(self, local: &str) -> Option<&'a str> {
        let first = self.node.attributes().find(|attribute| attribute.name() == local)?;
        let found = if first.namespace().is_none() { first } else { self.best_named(local)? };
        Some(found.value().trim())
    }

    #[cold]
    fn best_named(self, local: &str) -> Option<Attribute<'a, 'a>> {
        // In a schema, a foreign attribute such as `ecore:name` is only a remark.
        let may_extend = self.namespace() != XSD || local == "arrayType";
        self.node
            .attributes()
            .filter(|attribute| attribute.name() == local)
            .filter(|attribute| may_extend || matches!(attribute.namespace(), None | Some(XSD)))
            .min_by_key(|attribute| attribute.namespace().is_some())
    }

    /// `value` as it is written, since white space counts in a facet.
    pub(super) fn value(self) -> &'a str {
        self.node.attribute("value").unwrap_or_default()
    }

    pub(super) fn attribute_names(self) -> impl Iterator<Item = &'a str> {
        self.node.attributes().map(|attribute| attribute.name())
    }

    pub(super) fn is_true(self, attribute: &str) -> bool {
        matches!(self.attribute(attribute), Some("true" | "1"))
    }

    /// A prefixed name as it is meant here; none if its prefix is not declared.
    pub(super) fn resolve(self, written: &str) -> Option<QName> {
        self.expand(written).map(QName::from)
    }

    /// Like [`resolve`](Self::resolve), without copying.
    pub(super) fn expand<'w>(self, written: &'w str) -> Option<Name<'w>>
    where
        'a: 'w,
    {
        // Prefixes are too short for `split_once` to make up for its start.
        let Some(colon) = written.bytes().position(|byte| byte == b':') else {
            return Some(Name::new(self.node.default_namespace().unwrap_or_default(), written));
        };
        let namespace = match &written[..colon] {
            "xml" => XML,
            prefix => self.node.lookup_namespace_uri(Some(prefix))?,
        };
        Some(Name::new(namespace, &written[colon + 1..]))
    }

    /// The name that this declares at the top of its file.
    pub(super) fn declared_name(self) -> Option<QName> {
        Some(QName::new(self.target, self.attribute("name")?))
    }

    /// The `schema` that it stands in, or that it is.
    pub(super) fn schema(self) -> Option<Self> {
        self.node.ancestors().find(is_schema).map(|node| Self { node, ..self })
    }

    pub(super) fn is_global(self) -> bool {
        self.node.parent().as_ref().is_some_and(is_schema)
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub(super) fn descendants(self) -> impl Iterator<Item = Self> {
        self.node.descendants().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    /// Consumes the children with this local name, in whichever namespace.
    pub(super) fn take_all(self, local: &'static str) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(move |child| child.local() == local).inspect(|child| child.consume())
    }

    #[inline]
    pub(super) fn take(self, local: &'static str) -> Option<Self> {
        self.take_all(local).next()
    }

    pub(super) fn all_text(self) -> String {
        self.node
            .descendants()
            .filter(Node::is_text)
            .filter_map(|node| node.text())
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub(super) fn consume(self) {
        self.file.consumed[self.node.id().get_usize()].set(true);
    }

    pub(super) fn is_consumed(self) -> bool {
        self.file.consumed[self.node.id().get_usize()].get()
    }

    /// Tells apart the copies of a schema that is included into several namespaces.
    pub(super) fn identity(self) -> (Place, &'a str) {
        (self.into(), self.target)
    }
}

fn is_schema(node: &Node<'_, '_>) -> bool {
    let name = node.tag_name();
    name.name() == "schema" && name.namespace() == Some(XSD)
}

impl From<Element<'_>> for Place {
    fn from(element: Element<'_>) -> Self {
        let skipped = element.file.source.text.len() - element.file.document.input_text().len();
        Self { file: element.file.number, node: (skipped + element.node.range().start) as u32 }
    }
}

pub(super) fn into_source_file((source, path): (Source, String)) -> SourceFile {
    SourceFile { path, locator: Box::new(Offsets { source, paths: OnceLock::new() }) }
}

/// A node is the offset of its start tag.
struct Offsets {
    source: Source,
    paths: OnceLock<HashMap<u32, String>>,
}

impl Locator for Offsets {
    fn digest(&self) -> Digest {
        self.source.digest()
    }

    /// A path such as `/definitions/message[GetItem]/part[sku]`.
    fn pointer(&self, node: u32) -> String {
        let index = || {
            let mut paths: HashMap<u32, String> = HashMap::default();
            let Ok(document) = xml::parse(&self.source.text, Dtd::Allowed) else { return paths };
            let offset = |node: Node<'_, '_>| {
                (self.source.text.len() - document.input_text().len() + node.range().start) as u32
            };
            for node in document.descendants().filter(Node::is_element) {
                let parent = node
                    .parent_element()
                    .and_then(|parent| paths.get(&offset(parent)))
                    .cloned()
                    .unwrap_or_default();
                let name =
                    node.attribute("name").map(|name| format!("[{name}]")).unwrap_or_default();
                paths.insert(offset(node), format!("{parent}/{}{name}", node.tag_name().name()));
            }
            paths
        };
        self.paths.get_or_init(index).get(&node).cloned().unwrap_or_default()
    }

    fn line(&self, node: u32) -> usize {
        self.source.line(node as usize).0
    }

    fn excerpt(&self, node: u32) -> Option<Excerpt> {
        Some(self.source.excerpt(node as usize))
    }

    fn value(&self, _: u32) -> Value {
        Value::Null
    }
}
