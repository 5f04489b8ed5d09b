//! Loads a WSDL with all that it imports.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use toolkiln_base::Diagnostic;
use toolkiln_base::wire::soap::{SOAP_ENCODING, XMIME, XML, XSD};
use toolkiln_document::Source;
use toolkiln_document::xml::{self, Dtd};
use toolkiln_ir::Place;
use typed_arena::Arena;

use super::{Element, File, Files, Identity, Kind, WSDL, root_of};
use crate::access::{Access, Location, Unresolved};
use crate::address;
use crate::record::Record;

/// Namespaces that are known without a schema.
const BUILT_IN: [&str; 4] = [XSD, XML, SOAP_ENCODING, XMIME];

struct Loader<'a, 'r> {
    sources: &'a Arena<Source>,
    documents: &'a Arena<File<'a>>,
    access: &'r Access<'r>,
    by_path: HashMap<Location, Result<&'a File<'a>, Unresolved>>,
    paths: Vec<String>,
    loaded: Vec<&'a File<'a>>,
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
    pub(in crate::wsdl) fn load(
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
            files.by_name.reserve(container.children().count());
            for child in container.children() {
                match (child.namespace(), child.local()) {
                    (WSDL, "types") => waiting.push_back(child),
                    (XSD, "schema") => waiting.push_back(child.with_own_target()),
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
}
