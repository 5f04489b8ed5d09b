//! The adapter for OpenAPI 3 and Swagger 2.
//!
//! Swagger is read in place rather than converted, so that its origins point into its own file.

mod body;
mod form;
mod item;
mod link;
mod operation;
mod parameter;
mod reference;
mod reply;
mod route;
mod schema;
mod security;
mod server;
mod swagger;
mod sweep;

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use toolkiln_base::{Diagnostic, Version, parallel};
use toolkiln_document::{Document, Kind};
use toolkiln_ir::{Api, Derivation, Place, Reply, Scheme, Security, Traced};
use typed_arena::Arena;

use self::item::{File, Item};
use self::operation::METHODS;
use self::parameter::Declared;
use self::reference::Files;
use self::schema::Schemas;
use crate::access::Access;
use crate::paging;
use crate::record::Record;
use crate::schemas::SchemaStore;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dialect {
    Swagger2,
    OpenApi30,
    OpenApi31,
    OpenApi32,
}

/// The state of one reading. Each module beside this one adds the methods for one part of a document.
struct Reader<'a> {
    dialect: Dialect,
    root: Item<'a>,
    files: Files<'a>,
    record: Record,
    store: SchemaStore,
    schemas: Schemas<'a>,
    schemes: BTreeMap<String, Traced<Scheme>>,
    /// Shared components are read once.
    parameters: HashMap<Place, Declared<'a>>,
    replies: HashMap<Place, (Reply, Vec<&'a str>)>,
}

/// What operations take from the top of the document unless they say otherwise.
struct Inherited {
    server: Option<Traced<String>>,
    security: Traced<Security>,
}

pub(crate) fn read(
    document: Document,
    dialect: Dialect,
    access: &Access<'_>,
) -> Result<Api, Diagnostic> {
    let (arena, mut record, nodes) = (Arena::new(), Record::new(), document.node_count());
    // Few descriptions have more than an origin for every two nodes, or a schema for every three.
    record.provenance.reserve(nodes / 2);
    let entry = &*arena.alloc(File::new(0, access.entry().to_owned(), document));
    let reader = Reader {
        dialect,
        root: entry.root(),
        files: Files::new(&arena, access, entry),
        record,
        store: SchemaStore::with_room_for(nodes / 3),
        schemas: Schemas::default(),
        schemes: BTreeMap::new(),
        parameters: HashMap::default(),
        replies: HashMap::default(),
    };
    let mut api = reader.api()?;
    api.provenance.files =
        arena.into_vec().into_iter().map(|file| file.into_source_file(access)).collect();
    Ok(api)
}

impl Reader<'_> {
    fn api(mut self) -> Result<Api, Diagnostic> {
        let root = self.root;
        let version = root.take("openapi").or_else(|| root.take("swagger")).unwrap_or(root);
        let family = if self.dialect == Dialect::Swagger2 { "Swagger" } else { "OpenAPI" };
        let format =
            self.record.source(format!("{family} {}", version.text().unwrap_or_default()), version);
        let info = root.take("info");
        let title = info.and_then(|info| self.text(info, "title")).unwrap_or_else(|| {
            let stem = Path::new(&root.document().source().path).file_stem().unwrap_or_default();
            let how = Derivation::Default { rule: "title.file_name" };
            self.record.derived(stem.to_string_lossy().into_owned(), root, how)
        });
        let description = info.and_then(|info| self.text(info, "description"));
        // Components are read when something refers to them.
        for key in ["components", "definitions", "parameters", "responses", "$self"] {
            root.take(key);
        }

        self.read_schemes();
        let unstated = Derivation::Default { rule: "security.unstated" };
        let inherited = Inherited {
            server: self.server(root).or_else(|| self.default_server()),
            security: self
                .security(root)
                .unwrap_or_else(|| self.record.derived(Security::Unstated, root, unstated)),
        };
        let mut operations = Vec::new();
        match root.take("paths") {
            Some(paths) if paths.kind() == Kind::Map => {
                operations.reserve(
                    paths.children().map(|path| path.children().len().min(METHODS.len())).sum(),
                );
                for path in paths.children().filter(|path| !path.key().starts_with("x-")) {
                    self.path_item(path, &inherited, &mut operations);
                }
            }
            Some(paths) => {
                let message = "`paths` must be a mapping from each path to its operations";
                return Err(Diagnostic::error("input::format", message).at(paths.node().excerpt()));
            }
            None => {}
        }
        let graph = &self.store.graph;
        let ((too_deep, pagings), unconsumed) = parallel::join(
            toolkiln_ir::is_large(&operations, graph),
            || (graph.combined_too_deeply(), paging::infer(&operations, graph)),
            || sweep::unconsumed(self.files.loaded()),
        );
        self.store.mark_too_deep(too_deep, &mut self.record);
        self.store.block_dependents(&mut operations);
        paging::mark(&mut operations, pagings, &mut self.record);
        sweep::report(unconsumed, &mut self.record);

        let (schemas, schema_origins) = self.store.finish();
        Ok(Api {
            version: Version,
            format,
            title,
            description,
            server: inherited.server,
            schemes: self.schemes,
            operations,
            schemas,
            schema_origins,
            findings: self.record.findings,
            provenance: self.record.provenance,
        })
    }

    /// The text under `key`, unless it is blank.
    #[inline(always)]
    fn text<T: for<'t> From<&'t str>>(&mut self, owner: Item<'_>, key: &str) -> Option<Traced<T>> {
        let item = owner.take(key)?;
        let text = item.text().map(str::trim).filter(|text| !text.is_empty())?;
        Some(self.record.source(text.into(), item))
    }

    /// The boolean under `key`. A quoted one, or YAML 1.1's `yes`, is clear enough.
    #[inline(always)]
    fn flag(&mut self, owner: Item<'_>, key: &str) -> Option<bool> {
        self.boolean(owner.take(key)?)
    }

    fn boolean(&mut self, item: Item<'_>) -> Option<bool> {
        let is = |words: [&str; 3]| {
            words.iter().any(|w| item.text().is_some_and(|t| t.eq_ignore_ascii_case(w)))
        };
        let flag = if is(["true", "yes", "on"]) {
            Some(true)
        } else {
            is(["false", "no", "off"]).then_some(false)
        };
        if item.kind() != Kind::Bool {
            let outcome = if flag.is_some() { "was read as one" } else { "was ignored" };
            self.record.warn(
                "value::type",
                item,
                format!("`{}` is not a boolean, and {outcome}", item.key()),
            );
        }
        flag
    }
}
