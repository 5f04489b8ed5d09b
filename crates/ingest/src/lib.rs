//! Bytes to IR. Each source format is one adapter; none touches the network.

mod access;
mod detect;
mod openapi;
mod paging;
mod record;

use std::path::{Path, PathBuf};

use toolkiln_base::Diagnostic;
use toolkiln_document::{Document, Source};
use toolkiln_ir::Api;

use crate::access::Access;

/// Reads the description at `path`. References may lead to files under `allow_dirs` and no others.
pub fn read(path: &Path, allow_dirs: &[PathBuf]) -> Result<Api, Diagnostic> {
    from_source(Source::read(path)?, allow_dirs)
}

/// Like [`read`], for an entry file that is already in memory.
pub fn from_source(source: Source, allow_dirs: &[PathBuf]) -> Result<Api, Diagnostic> {
    let access = Access::new(Path::new(&source.path), allow_dirs)?;
    detect::refuse_other_syntax(&source)?;
    let document = Document::parse(source)?;
    let dialect = detect::dialect(&document)?;
    openapi::read(document, dialect, &access)
}
