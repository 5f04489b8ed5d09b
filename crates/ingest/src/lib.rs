//! Bytes to IR. Each source format is one adapter; none touches the network.

mod access;
pub mod address;
mod detect;
mod expansion;
mod openapi;
mod paging;
mod pins;
mod record;
mod remote;
mod schemas;
mod wsdl;

use std::path::{Path, PathBuf};

pub use detect::is_html;
pub use pins::{Content, Pin, Pins, Wanted};
use toolkiln_base::Diagnostic;
use toolkiln_document::{Document, Source};
use toolkiln_ir::Api;
use url::Url;

use crate::access::Access;
use crate::remote::Remote;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// References may lead to files under these folders and to no others.
    pub allow_dirs: Vec<PathBuf>,
    /// The WSDL port, service or binding to use, where there are several.
    pub port: Option<String>,
}

/// The first document of a description.
#[derive(Clone)]
pub enum Entry {
    File(Source),
    /// One of the pins.
    Url(Url),
}

pub struct Reading {
    pub api: Result<Api, Diagnostic>,
    /// With these pinned too, another reading would get further.
    pub wanted: Vec<Wanted>,
}

pub fn read(path: &Path, options: &Options) -> Result<Api, Diagnostic> {
    from_source(Source::read(path)?, options)
}

/// Like [`read`], for an entry file that is already in memory.
pub fn from_source(source: Source, options: &Options) -> Result<Api, Diagnostic> {
    with_pins(Entry::File(source), options, &Pins::default()).api
}

/// Reads a description whose remote documents are those in `pins`.
pub fn with_pins(entry: Entry, options: &Options, pins: &Pins) -> Reading {
    let remote = Remote::new(pins);
    let api = adapt(entry, options, &remote);
    let (wanted, mismatch) = remote.finish();
    Reading { api: mismatch.map_or(api, Err), wanted }
}

fn adapt(entry: Entry, options: &Options, remote: &Remote<'_>) -> Result<Api, Diagnostic> {
    let access = Access::new(&entry, &options.allow_dirs, remote)?;
    let source = match entry {
        Entry::File(source) => source,
        Entry::Url(_) => access.read(access.entry())?,
    };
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
