//! Loads a WSDL with all that it imports, and finds components by name.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use toolkiln_base::Diagnostic;
use toolkiln_base::wire::soap::{SOAP_ENCODING, XML, XSD};
use toolkiln_document::Source;
use toolkiln_document::xml::{self, Dtd};
use toolkiln_ir::Place;
use typed_arena::Arena;

use super::WSDL;
pub(super) use super::element::{Element, Identity, Name};
use super::element::{File, root_of};
use crate::access::{Access, Location, Unresolved};
use crate::address;
use crate::record::Record;

/// Namespaces that are known without a schema.
const BUILT_IN: [&str; 4] = [XSD, XML, SOAP_ENCODING, super::xsd::XMIME];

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

/// A component's kind, namespace and local name.
type Key<'a> = (Kind, &'a str, &'a str);

pub(super) struct Files<'a> {
    pub(super) root: Element<'a>,
    loaded: Vec<&'a File<'a>>,
    /// The artifact's name for each source, whether or not it could be parsed.
    paths: Vec<String>,
    by_name: HashMap<Key<'a>, Element<'a>>,
    in_order: Vec<(Kind, Element<'a>)>,
    /// Why the components of a namespace may be missing.
    failed_imports: HashMap<&'a str, (&'a str, Unresolved)>,
    /// What each redefinition means where it names itself.
    originals: HashMap<Identity<'a>, Element<'a>>,
    /// Imports that name only a namespace.
    unlocated: Vec<(Element<'a>, &'a str)>,
}

struct Loader<'a, 'r> {
    sources: &'a Arena<Source>,
    documents: &'a Arena<File<'a>>,
    access: &'r Access<'r>,
    by_path: HashMap<Location, Result<&'a File<'a>, Unresolved>>,
    paths: Vec<String>,
    loaded: Vec<&'a File<'a>>,
}

/// What a component is found by; none if `element` is no component.
fn key_of(element: Element<'_>) -> Option<Key<'_>> {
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
    Some((kind, element.target, element.attribute("name")?))
}

/// Where a redefinition builds on its original: a type's derivation, or a group's reference to itself.
fn own_uses(new: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    let steps = new.children().flat_map(|child| child.children().chain([child]));
    let bases = steps.filter_map(|step| Some((step, step.attribute("base")?)));
    let groups = new.descendants().filter(move |site| site.local() == new.local());
    let uses = bases.chain(groups.filter_map(|site| Some((site, site.attribute("ref")?))));
    uses.filter_map(move |(site, written)| {
        let name = site.expand(written)?;
        let is_ours = name.namespace == new.target || !written.contains(':');
        (is_ours && new.attribute("name") == Some(name.local)).then_some(site)
    })
}

impl<'a> Loader<'a, '_> {
    fn parse(
        &mut self,
        source: Source,
        location: Location,
        dtd: Dtd,
    ) -> Result<&'a File<'a>, Diagnostic> {
        let source = &*self.sources.alloc(source);
        self.paths.push(self.access.relative(&location));
        let document = xml::parse(&source.text, dtd).map_err(|refusal| {
            Diagnostic::error(refusal.code, refusal.message).at(source.excerpt(refusal.offset))
        })?;
        let number = self.paths.len() as u32 - 1;
        let file = &*self.documents.alloc(File::new(number, location.clone(), source, document));
        self.by_path.insert(location, Ok(file));
        self.loaded.push(file);
        Ok(file)
    }

    fn import(&mut self, from: Element<'a>, location: &str) -> Result<&'a File<'a>, Unresolved> {
        let real = self
            .access
            .locate(from.location(), location)
            .inspect_err(|_| self.access.want(from.location(), location))?;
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
        access: &Access<'_>,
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
            originals: HashMap::default(),
            unlocated: Vec::new(),
        };
        let (mut waiting, mut seen) = (VecDeque::from([root]), HashSet::default());
        let mut redefinitions = Vec::new();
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
                    // It does not inherit the target namespace of the WSDL around it.
                    (XSD, "schema") => waiting.push_back(child.into_container("")),
                    (WSDL | XSD, "import" | "include") => {
                        waiting.extend(files.follow(child, &mut loader, record))
                    }
                    (XSD, "redefine" | "override") => {
                        waiting.extend(files.follow(child, &mut loader, record));
                        redefinitions.push(child);
                    }
                    _ => files.declare(child),
                }
            }
        }
        // A schema is met before those that it changes, whose own changes come first.
        redefinitions.into_iter().rev().for_each(|changes| files.redefine(changes));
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
        let is_include = import.local() != "import";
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
            record.warn(why.code, import, format!("`{}` {}", address::shown(location), why.cause));
        }
        self.failed_imports.entry(namespace).or_insert((location, why));
        None
    }

    /// Some tools export schemas as files beside the WSDL, and import them by namespace alone.
    fn neighbour(
        &mut self,
        loader: &mut Loader<'a, '_>,
        seen: &HashSet<Identity<'a>>,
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
                    .locate(import.location(), name)
                    .ok()
                    .and_then(|real| loader.access.read(&real).ok());
                source.is_some_and(|source| {
                    xml::parse(&source.text, Dtd::Allowed).is_ok_and(|file| {
                        file.root().attribute("", "targetNamespace") == Some(namespace)
                    })
                })
            };
            let name =
                loader.access.neighbours(import.location(), "xsd").into_iter().find(declares);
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

    /// Puts each component in `changes` in the place of its namesake, for everyone who names it.
    /// Without that namesake it stays unknown, since its file was not read.
    fn redefine(&mut self, changes: Element<'a>) {
        for (key, new) in changes.children().filter_map(|new| Some((key_of(new)?, new))) {
            let Some(known) = self.by_name.get_mut(&key) else { continue };
            let original = std::mem::replace(known, new);
            let uses = own_uses(new).filter(|_| changes.local() == "redefine");
            self.originals.extend(uses.map(|site| (site.identity(), original)));
        }
        for (_, found) in &mut self.in_order {
            *found =
                key_of(*found).and_then(|key| self.by_name.get(&key).copied()).unwrap_or(*found);
        }
    }

    pub(super) fn paths(&self) -> Vec<String> {
        self.paths.clone()
    }

    pub(super) fn node_count(&self) -> usize {
        self.loaded.iter().map(|file| file.node_count()).sum()
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Element<'a>> {
        self.loaded.iter().map(|file| root_of(file, ""))
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = Element<'a>> {
        self.in_order.iter().filter(move |(found, _)| *found == kind).map(|(_, element)| *element)
    }

    /// The component that `written` names at `from`, without consuming it.
    pub(super) fn peek(&self, kind: Kind, from: Element<'a>, written: &str) -> Option<Element<'a>> {
        if !self.originals.is_empty()
            && let Some(original) = self.originals.get(&from.identity())
        {
            return Some(*original);
        }
        let Name { namespace, local } = from.expand(written)?;
        // An included schema, or a careless one, leaves its own namespace off.
        let own = || self.by_name.get(&(kind, from.target, written));
        self.by_name.get(&(kind, namespace, local)).or_else(own).copied()
    }

    /// An error has the target to name, and why it is not there.
    pub(super) fn find(
        &self,
        kind: Kind,
        from: Element<'a>,
        written: &str,
    ) -> Result<Element<'a>, (String, Unresolved)> {
        self.peek(kind, from, written).inspect(|found| found.consume()).ok_or_else(|| {
            let namespace = from.expand(written).map(|name| name.namespace);
            let failed = namespace.and_then(|namespace| self.failed_imports.get(namespace));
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
