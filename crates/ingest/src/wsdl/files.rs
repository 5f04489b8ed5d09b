//! Loads a WSDL with all that it imports, and finds components by name.

use std::cell::Cell;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use roxmltree::{Document, Node};
use serde_json::Value;
use toolkiln_base::wire::soap::{QName, SOAP_ENCODING, XML, XSD};
use toolkiln_base::{Diagnostic, Digest, Excerpt};
use toolkiln_document::Source;
use toolkiln_document::xml::{self, Dtd};
use toolkiln_ir::{Locator, Place, SourceFile};
use typed_arena::Arena;

use super::WSDL;
use crate::access::{Access, Unresolved};
use crate::record::Record;

/// Namespaces that are known without a schema.
const BUILT_IN: [&str; 4] = [XSD, XML, SOAP_ENCODING, super::xsd::XMIME];

pub(super) struct File<'a> {
    number: u32,
    real_path: PathBuf,
    source: &'a Source,
    document: Document<'a>,
    consumed: Vec<Cell<bool>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Message,
    PortType,
    Binding,
    Service,
    Element,
    Type,
    Attribute,
    Group,
    AttributeGroup,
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

    pub(super) fn local(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub(super) fn namespace(self) -> &'a str {
        self.node.tag_name().namespace().unwrap_or_default()
    }

    /// The attribute with this name, or else an extension such as `wsu:Id` with this local name.
    pub(super) fn attribute(self, local: &str) -> Option<&'a str> {
        // In a schema, a foreign attribute such as `ecore:name` is only a remark.
        let may_extend = self.namespace() != XSD || local == "arrayType";
        self.node
            .attributes()
            .filter(|attribute| attribute.name() == local)
            .filter(|attribute| may_extend || matches!(attribute.namespace(), None | Some(XSD)))
            .min_by_key(|attribute| attribute.namespace().is_some())
            .map(|attribute| attribute.value().trim())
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
        Some(match written.split_once(':') {
            Some(("xml", local)) => QName::new(XML, local),
            Some((prefix, local)) => {
                QName::new(self.node.lookup_namespace_uri(Some(prefix))?, local)
            }
            None => QName::new(self.node.default_namespace().unwrap_or_default(), written),
        })
    }

    /// The name that this declares at the top of its file.
    pub(super) fn declared_name(self) -> Option<QName> {
        Some(QName::new(self.target, self.attribute("name")?))
    }

    /// The `schema` that it stands in, or that it is.
    pub(super) fn schema(self) -> Option<Self> {
        self.node
            .ancestors()
            .find(|node| node.has_tag_name((XSD, "schema")))
            .map(|node| Self { node, ..self })
    }

    pub(super) fn is_global(self) -> bool {
        self.node.parent().is_some_and(|parent| parent.has_tag_name((XSD, "schema")))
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

impl From<Element<'_>> for Place {
    fn from(element: Element<'_>) -> Self {
        let skipped = element.file.source.text.len() - element.file.document.input_text().len();
        Self { file: element.file.number, node: (skipped + element.node.range().start) as u32 }
    }
}

pub(super) struct Files<'a> {
    pub(super) root: Element<'a>,
    loaded: Vec<&'a File<'a>>,
    /// The artifact's name for each source, whether or not it could be parsed.
    paths: Vec<String>,
    by_name: HashMap<(Kind, QName), Element<'a>>,
    in_order: Vec<(Kind, Element<'a>)>,
    /// Why the components of a namespace may be missing.
    failed_imports: HashMap<&'a str, (&'a str, Unresolved)>,
    /// Imports that name only a namespace.
    unlocated: Vec<(Element<'a>, &'a str)>,
}

struct Loader<'a, 'r> {
    sources: &'a Arena<Source>,
    documents: &'a Arena<File<'a>>,
    access: &'r Access,
    by_path: HashMap<PathBuf, Result<&'a File<'a>, Unresolved>>,
    paths: Vec<String>,
    loaded: Vec<&'a File<'a>>,
}

fn root_of<'a>(file: &'a File<'a>, inherited: &'a str) -> Element<'a> {
    let node = file.document.root_element();
    Element { file, node, target: node.attribute("targetNamespace").unwrap_or(inherited) }
}

/// What a component is found by; none if `element` is no component.
fn key_of(element: Element<'_>) -> Option<(Kind, QName)> {
    let kind = match (element.namespace(), element.local()) {
        (WSDL, "message") => Kind::Message,
        (WSDL, "portType") => Kind::PortType,
        (WSDL, "binding") => Kind::Binding,
        (WSDL, "service") => Kind::Service,
        (XSD, "element") => Kind::Element,
        (XSD, "complexType" | "simpleType") => Kind::Type,
        (XSD, "attribute") => Kind::Attribute,
        (XSD, "group") => Kind::Group,
        (XSD, "attributeGroup") => Kind::AttributeGroup,
        _ => return None,
    };
    Some((kind, element.declared_name()?))
}

impl<'a> Loader<'a, '_> {
    fn parse(
        &mut self,
        source: Source,
        real_path: PathBuf,
        dtd: Dtd,
    ) -> Result<&'a File<'a>, Diagnostic> {
        let source = &*self.sources.alloc(source);
        self.paths.push(self.access.relative(&real_path));
        let document = xml::parse(&source.text, dtd).map_err(|refusal| {
            Diagnostic::error(refusal.code, refusal.message).at(source.excerpt(refusal.offset))
        })?;
        let consumed = vec![Cell::new(false); document.descendants().len()];
        let file = &*self.documents.alloc(File {
            number: self.paths.len() as u32 - 1,
            real_path: real_path.clone(),
            source,
            document,
            consumed,
        });
        self.by_path.insert(real_path, Ok(file));
        self.loaded.push(file);
        Ok(file)
    }

    fn import(&mut self, from: Element<'a>, location: &str) -> Result<&'a File<'a>, Unresolved> {
        let real = self.access.locate(&from.file.real_path, location)?;
        if let Some(known) = self.by_path.get(&real) {
            return known.clone();
        }
        // The W3C's own schemas have a DTD. A WSDL never needs one.
        let dtd = if from.namespace() == XSD { Dtd::Allowed } else { Dtd::Refused };
        let file = self.access.read(&real).and_then(|source| self.parse(source, real.clone(), dtd));
        let file = file.map_err(|error| self.access.unusable(&real, error));
        self.by_path.insert(real, file.clone());
        file
    }
}

impl<'a> Files<'a> {
    pub(super) fn load(
        sources: &'a Arena<Source>,
        documents: &'a Arena<File<'a>>,
        entry: Source,
        access: &Access,
        record: &mut Record,
    ) -> Result<Self, Diagnostic> {
        let mut loader = Loader {
            sources,
            documents,
            access,
            by_path: HashMap::default(),
            paths: Vec::new(),
            loaded: Vec::new(),
        };
        let root = root_of(loader.parse(entry, access.entry().to_owned(), Dtd::Refused)?, "");
        crate::detect::require_wsdl(root.namespace(), root.local())
            .map_err(|error| error.at(root.source().excerpt(Place::from(root).node as usize)))?;
        let mut files = Self {
            root,
            loaded: Vec::new(),
            paths: Vec::new(),
            by_name: HashMap::default(),
            in_order: Vec::new(),
            failed_imports: HashMap::default(),
            unlocated: Vec::new(),
        };
        let (mut waiting, mut seen) = (VecDeque::from([root]), HashSet::default());
        let mut redefined = HashSet::default();
        while let Some(container) =
            waiting.pop_front().or_else(|| files.neighbour(&mut loader, &seen))
        {
            if !seen.insert(container.identity()) {
                continue;
            }
            container.consume();
            for child in container.children() {
                match (child.namespace(), child.local()) {
                    (WSDL, "types") => waiting.push_back(child),
                    (XSD, "schema") => waiting.push_back(Element {
                        target: child.attribute("targetNamespace").unwrap_or_default(),
                        ..child
                    }),
                    (WSDL | XSD, "import" | "include") => {
                        waiting.extend(files.follow(child, &mut loader, record))
                    }
                    // Taking the schema without its redefinitions would send the wrong thing.
                    (XSD, "redefine" | "override") => {
                        redefined.extend(child.children().filter_map(key_of));
                        let why = Unresolved {
                            code: "xsd::unsupported",
                            cause: format!(
                                "is changed by `{}`, which is not supported",
                                child.local()
                            ),
                            help: None,
                        };
                        files.failed_imports.insert(
                            child.target,
                            (child.attribute("schemaLocation").unwrap_or_default(), why),
                        );
                    }
                    _ => files.declare(child),
                }
            }
        }
        // The originals may have come in by another way, such as an include.
        files.by_name.retain(|key, _| !redefined.contains(key));
        files
            .in_order
            .retain(|(_, found)| key_of(*found).is_some_and(|key| !redefined.contains(&key)));
        (files.paths, files.loaded) = (loader.paths, loader.loaded);
        Ok(files)
    }

    fn follow(
        &mut self,
        import: Element<'a>,
        loader: &mut Loader<'a, '_>,
        record: &mut Record,
    ) -> Option<Element<'a>> {
        import.consume();
        let is_include = import.local() == "include";
        let namespace = if is_include {
            import.target
        } else {
            import.attribute("namespace").unwrap_or_default()
        };
        let location = import
            .attribute("schemaLocation")
            .or(import.attribute("location"))
            .filter(|location| !location.is_empty());
        if BUILT_IN.contains(&namespace) {
            return None;
        }
        let Some(location) = location else {
            self.unlocated.push((import, namespace));
            return None;
        };
        let why = match loader.import(import, location) {
            Ok(file) => return Some(root_of(file, if is_include { import.target } else { "" })),
            Err(why) => why,
        };
        if import.namespace() == WSDL {
            // Whole operations may be in there, and no row could show that they are missing.
            let id = record.unresolved(location, import, why.clone());
            record.findings[id.0].code = "path::unresolved";
        } else {
            record.warn(why.code, import, format!("`{location}` {}", why.cause));
        }
        self.failed_imports.entry(namespace).or_insert((location, why));
        None
    }

    /// Some tools export schemas as files beside the WSDL, and import them by namespace alone.
    fn neighbour(
        &mut self,
        loader: &mut Loader<'a, '_>,
        seen: &HashSet<(Place, &'a str)>,
    ) -> Option<Element<'a>> {
        while let Some((import, namespace)) = self.unlocated.pop() {
            if self.in_order.iter().any(|(kind, found)| {
                matches!(kind, Kind::Element | Kind::Type) && found.target == namespace
            }) {
                continue;
            }
            let declares = |name: &String| {
                let source = loader
                    .access
                    .locate(&import.file.real_path, name)
                    .ok()
                    .and_then(|real| loader.access.read(&real).ok());
                source.is_some_and(|source| {
                    xml::parse(&source.text, Dtd::Allowed).is_ok_and(|file| {
                        file.root_element().attribute("targetNamespace") == Some(namespace)
                    })
                })
            };
            let name =
                loader.access.neighbours(&import.file.real_path, "xsd").into_iter().find(declares);
            match name
                .and_then(|name| loader.import(import, &name).ok())
                .map(|file| root_of(file, ""))
            {
                Some(root) if !seen.contains(&root.identity()) => return Some(root),
                Some(_) => {}
                None => {
                    let cause = "is imported with no location, and no .xsd file beside it under --allow-dir has it".to_owned();
                    self.failed_imports
                        .entry(namespace)
                        .or_insert((namespace, Unresolved::dangling(cause)));
                }
            }
        }
        None
    }

    fn declare(&mut self, element: Element<'a>) {
        if let Some(key) = key_of(element).filter(|key| !self.by_name.contains_key(key)) {
            self.in_order.push((key.0, element));
            self.by_name.insert(key, element);
        }
    }

    pub(super) fn paths(&self) -> Vec<String> {
        self.paths.clone()
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Element<'a>> {
        self.loaded.iter().map(|file| root_of(file, ""))
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = Element<'a>> {
        self.in_order.iter().filter(move |(found, _)| *found == kind).map(|(_, element)| *element)
    }

    /// The component that `written` names at `from`, without consuming it.
    pub(super) fn peek(&self, kind: Kind, from: Element<'a>, written: &str) -> Option<Element<'a>> {
        let name = from.resolve(written)?;
        // An included schema, or a careless one, leaves its own namespace off.
        let own = || self.by_name.get(&(kind, QName::new(from.target, written)));
        self.by_name.get(&(kind, name)).or_else(own).copied()
    }

    /// An error has the target to name, and why it is not there.
    pub(super) fn find(
        &self,
        kind: Kind,
        from: Element<'a>,
        written: &str,
    ) -> Result<Element<'a>, (String, Unresolved)> {
        self.peek(kind, from, written).inspect(|found| found.consume()).ok_or_else(|| {
            let namespace = from.resolve(written).map(|name| name.namespace);
            let failed =
                namespace.as_deref().and_then(|namespace| self.failed_imports.get(namespace));
            match failed
                .or_else(|| self.failed_imports.get(from.target).filter(|_| !written.contains(':')))
            {
                Some((location, why)) => (
                    (*location).to_owned(),
                    Unresolved {
                        cause: format!("{}, and `{written}` may be in it", why.cause),
                        ..why.clone()
                    },
                ),
                None if namespace.is_none() => {
                    (written.to_owned(), Unresolved::dangling("has a prefix that is not declared"))
                }
                None => (written.to_owned(), Unresolved::dangling("does not exist")),
            }
        })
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
