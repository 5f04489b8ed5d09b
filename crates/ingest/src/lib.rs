//! Bytes to IR. Each source format is one adapter; none touches the network.

mod access;
mod detect;
mod openapi;
mod paging;
mod record;
mod schemas;
mod wsdl;

use std::path::{Path, PathBuf};

use toolkiln_base::Diagnostic;
use toolkiln_document::{Document, Source};
use toolkiln_ir::Api;

use crate::access::Access;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// References may lead to files under these folders and to no others.
    pub allow_dirs: Vec<PathBuf>,
    /// The WSDL port, service or binding to use, where there are several.
    pub port: Option<String>,
}

pub fn read(path: &Path, options: &Options) -> Result<Api, Diagnostic> {
    from_source(Source::read(path)?, options)
}

/// Like [`read`], for an entry file that is already in memory.
pub fn from_source(source: Source, options: &Options) -> Result<Api, Diagnostic> {
    let access = Access::new(Path::new(&source.path), &options.allow_dirs)?;
    if detect::is_xml(&source)? {
        return wsdl::read(source, &access, options.port.as_deref());
    }
    if options.port.is_some() {
        return Err(Diagnostic::error("usage::port", "--port is for a WSDL")
            .help("pick another server with --base-url"));
    }
    let document = Document::parse(source)?;
    let dialect = detect::dialect(&document)?;
    openapi::read(document, dialect, &access)
}
