//! The adapter for WSDL 1.1 with SOAP bindings.

mod attachment;
mod element;
mod files;
mod message;
mod operation;
mod policy;
mod port;
mod sweep;
mod xsd;

use std::collections::BTreeMap;
use std::path::Path;

use toolkiln_base::{Diagnostic, Version};
use toolkiln_document::Source;
use toolkiln_ir::{Api, Derivation, Scheme, Traced};
use typed_arena::Arena;

use self::files::{Element, Files, Kind};
use self::xsd::Types;
use crate::access::Access;
use crate::paging;
use crate::record::Record;
use crate::schemas::SchemaStore;

const WSDL: &str = "http://schemas.xmlsoap.org/wsdl/";

/// The state of one reading. Each module beside this one adds the methods for one part of a document.
struct Reader<'a> {
    access: &'a Access<'a>,
    files: Files<'a>,
    record: Record,
    store: SchemaStore,
    types: Types<'a>,
    schemes: BTreeMap<String, Traced<Scheme>>,
}

/// `port` picks a port, a service or a binding by name, where the document has several.
pub(crate) fn read(
    source: Source,
    access: &Access<'_>,
    port: Option<&str>,
) -> Result<Api, Diagnostic> {
    let sources = Arena::new();
    let (mut api, paths) = {
        let documents = Arena::new();
        let mut record = Record::new();
        let files = Files::load(&sources, &documents, source, access, &mut record)?;
        let (paths, nodes) = (files.paths(), files.node_count());
        // A list has a schema for itself and one for its items.
        record.provenance.reserve(2 * nodes);
        let reader = Reader {
            access,
            types: Types::new(&files),
            files,
            record,
            store: SchemaStore::with_room_for(2 * nodes),
            schemes: BTreeMap::new(),
        };
        (reader.api(port)?, paths)
    };
    api.provenance.files =
        sources.into_vec().into_iter().zip(paths).map(element::into_source_file).collect();
    Ok(api)
}

impl<'a> Reader<'a> {
    fn api(mut self, port: Option<&str>) -> Result<Api, Diagnostic> {
        let root = self.files.root;
        let service = self.files.all(Kind::Service).next();
        let title = match service
            .into_iter()
            .chain([root])
            .find_map(|named| Some((named.attribute("name")?, named)))
        {
            Some((name, at)) => self.record.source(name.to_owned(), at),
            None => {
                let stem = Path::new(&root.source().path).file_stem().unwrap_or_default();
                self.record.derived(
                    stem.to_string_lossy().into_owned(),
                    root,
                    Derivation::Default { rule: "title.file_name" },
                )
            }
        };
        let description =
            service.into_iter().chain([root]).find_map(|owner| self.documentation(owner));
        let mut operations = self.operations(port)?;
        self.store.block_dependents(&mut operations);
        let pagings = paging::infer(&operations, &self.store.graph);
        paging::mark(&mut operations, pagings, &mut self.record);
        sweep::report_unconsumed(&self.files, &mut self.record);
        let (schemas, schema_origins) = self.store.finish();
        Ok(Api {
            version: Version,
            format: self.record.source("WSDL 1.1".to_owned(), root),
            title,
            description,
            server: operations.iter().find_map(|operation| operation.server.clone()),
            schemes: self.schemes,
            operations,
            schemas,
            schema_origins,
            findings: self.record.findings,
            provenance: self.record.provenance,
        })
    }

    /// The text of WSDL's `documentation`, or of XSD's inside `annotation`.
    fn documentation(&mut self, owner: Element<'a>) -> Option<Traced<String>> {
        let at = owner
            .take("documentation")
            .or_else(|| owner.take("annotation")?.take("documentation"))?;
        let words = toolkiln_base::text::squeeze(&at.all_text()).into_owned();
        (!words.is_empty()).then(|| self.record.source(words, at))
    }
}
