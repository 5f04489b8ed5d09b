//! A parsed file, its elements, and their places in the source.

use std::cell::Cell;
use std::sync::OnceLock;

use foldhash::HashMap;
use serde_json::Value;
use toolkiln_base::wire::soap::{QName, XSD};
use toolkiln_base::{Digest, Excerpt};
use toolkiln_document::Source;
use toolkiln_document::xml::{self, Attribute, Document, Dtd};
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
        let consumed = vec![Cell::new(false); document.root().descendants().len()];
        Self { number, location, source, document, consumed }
    }

    pub(super) fn node_count(&self) -> usize {
        self.consumed.len()
    }
}

pub(super) fn root_of<'a>(file: &'a File<'a>, inherited: &'a str) -> Element<'a> {
    let node = file.document.root();
    // As it is written, like the prefix that stands for it.
    let target = node.attribute("", "targetNamespace").unwrap_or(inherited);
    Element { file, node, target, qualifies: Forms::default() }.with_own_forms()
}

/// Whether the local names of a schema are in its namespace, unless they say otherwise.
#[derive(Clone, Copy, Default)]
pub(super) struct Forms {
    pub(super) elements: bool,
    pub(super) attributes: bool,
}

/// Tells apart the copies of a schema that is included into several namespaces.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity<'a> {
    pub(super) place: Place,
    target: &'a str,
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
    node: xml::Element<'a>,
    /// The target namespace in force, which an included schema may have from its includer.
    pub(super) target: &'a str,
    pub(super) qualifies: Forms,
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
        Self {
            target: self.attribute("targetNamespace").unwrap_or_default(),
            ..self.with_own_forms()
        }
    }

    fn with_own_forms(self) -> Self {
        let qualifies = |default| self.attribute(default) == Some("qualified");
        let (elements, attributes) =
            (qualifies("elementFormDefault"), qualifies("attributeFormDefault"));
        Self { qualifies: Forms { elements, attributes }, ..self }
    }

    pub(super) fn local(self) -> &'a str {
        self.node.local()
    }

    pub(super) fn namespace(self) -> &'a str {
        self.node.namespace()
    }

    /// The attribute with this name, or else an extension such as `wsu:Id` with this local name.
    // Inlined, each name is a constant, which compares without a call.
    #[inline(always)]
    pub(super) fn attribute(self, local: &str) -> Option<&'a str> {
        let first = self.node.attributes().find(|attribute| attribute.has_local(local))?;
        let found = if first.namespace().is_empty() { first } else { self.best_named(local)? };
        Some(trimmed(found.value()))
    }

    #[cold]
    fn best_named(self, local: &str) -> Option<Attribute<'a>> {
        // In a schema, a foreign attribute such as `ecore:name` is only a remark.
        let may_extend = self.namespace() != XSD || local == "arrayType";
        self.node
            .attributes()
            .filter(|attribute| attribute.has_local(local))
            .filter(|attribute| may_extend || matches!(attribute.namespace(), "" | XSD))
            .min_by_key(|attribute| !attribute.namespace().is_empty())
    }

    /// `value` as it is written, since white space counts in a facet.
    pub(super) fn value(self) -> &'a str {
        self.node
            .attribute("", "value")
            .or_else(|| self.node.attribute(XSD, "value"))
            .unwrap_or_default()
    }

    pub(super) fn attribute_names(self) -> impl Iterator<Item = &'a str> {
        self.node.attributes().map(Attribute::local)
    }

    #[inline(always)]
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
        let colon = written.bytes().position(|byte| byte == b':');
        let (prefix, local) =
            colon.map_or(("", written), |at| (&written[..at], &written[at + 1..]));
        Some(Name::new(self.node.namespace_of(prefix)?, local))
    }

    /// The name that this declares at the top of its file.
    pub(super) fn declared_name(self) -> Option<QName> {
        Some(QName::new(self.target, self.attribute("name")?))
    }

    pub(super) fn is_global(self) -> bool {
        self.node.parent().is_some_and(|parent| parent.is(XSD, "schema"))
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.node.children().map(move |node| Self { node, ..self })
    }

    pub(super) fn descendants(self) -> impl Iterator<Item = Self> {
        self.node.descendants().map(move |node| Self { node, ..self })
    }

    /// Consumes the children with this local name, in whichever namespace.
    pub(super) fn take_all(self, local: &'static str) -> impl Iterator<Item = Self> + Clone {
        self.children()
            .filter(move |child| child.node.has_local(local))
            .inspect(|child| child.consume())
    }

    #[inline(always)]
    pub(super) fn take(self, local: &'static str) -> Option<Self> {
        self.take_all(local).next()
    }

    /// The text in it at any depth, with a space for each tag.
    pub(super) fn all_text(self) -> String {
        let inner =
            self.children().map(|child| format!(" {} {}", child.all_text(), child.node.tail()));
        inner.fold(self.node.text().to_owned(), |all, more| all + &more)
    }

    pub(super) fn consume(self) {
        self.file.consumed[self.node.index()].set(true);
    }

    pub(super) fn is_consumed(self) -> bool {
        self.file.consumed[self.node.index()].get()
    }

    pub(super) fn identity(self) -> Identity<'a> {
        Identity { place: self.into(), target: self.target }
    }
}

fn trimmed(text: &str) -> &str {
    let is_bare = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
    if is_bare(text.as_bytes().first()) && is_bare(text.as_bytes().last()) {
        text
    } else {
        text.trim()
    }
}

impl From<Element<'_>> for Place {
    fn from(element: Element<'_>) -> Self {
        Self { file: element.file.number, node: element.node.offset() as u32 }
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
            for element in document.root().descendants() {
                let parent = element.parent().and_then(|it| paths.get(&(it.offset() as u32)));
                let parent = parent.map_or("", String::as_str);
                let name = element.attribute("", "name").map(|name| format!("[{name}]"));
                let path = format!("{parent}/{}{}", element.local(), name.unwrap_or_default());
                paths.insert(element.offset() as u32, path);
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
