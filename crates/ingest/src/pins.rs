//! The remote documents whose bytes are already at hand.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use toolkiln_base::{Diagnostic, Digest};
use toolkiln_document::MAX_BYTES;
use url::Url;

use crate::address;

/// Remote documents, by their [name](address::name).
#[derive(Debug, Default)]
pub struct Pins {
    documents: BTreeMap<Url, Pin>,
    failures: BTreeMap<Url, String>,
}

#[derive(Debug)]
pub struct Pin {
    /// Where the document was in the end, after redirects. Its relative references start here.
    pub base: Url,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    Bytes(Vec<u8>),
    /// A file that is used only if it has this digest.
    File(PathBuf, Digest),
}

/// A remote document that a description needs, and that is not pinned.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wanted {
    /// As it must be fetched, so it may hold a secret.
    pub url: Url,
    /// The remote document that names it; none for a local file.
    pub named_by: Option<Url>,
}

impl Pins {
    pub fn insert(&mut self, url: &Url, pin: Pin) {
        self.documents.insert(address::name(url), pin);
    }

    pub fn get(&self, url: &Url) -> Option<&Pin> {
        self.documents.get(&address::name(url))
    }

    /// Records why there is no pin for `url`, for the tools that it blocks.
    pub fn explain(&mut self, url: &Url, cause: String) {
        self.failures.insert(address::name(url), cause);
    }

    pub(crate) fn failure(&self, name: &Url) -> Option<&str> {
        self.failures.get(name).map(String::as_str)
    }
}

impl Pin {
    /// The pinned bytes of the document called `name`, and no others.
    pub fn bytes(&self, name: &Url) -> Result<Vec<u8>, Diagnostic> {
        let (path, digest) = match &self.content {
            Content::Bytes(bytes) => return Ok(bytes.clone()),
            Content::File(path, digest) => (path, digest),
        };
        let (code, fault) = match read(path) {
            Ok(bytes) if Digest::of(&bytes) == *digest => return Ok(bytes),
            Ok(_) => ("lock::mismatch", "does not match its digest in the lock".to_owned()),
            Err(error) => ("lock::missing_file", format!("cannot be read: {error}")),
        };
        let message = format!("the pinned copy of `{name}`, `{}`, {fault}", path.display());
        Err(Diagnostic::error(code, message)
            .help("restore it from version control, or fetch it again with `toolkiln vendor-refs`"))
    }
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let file = fs::metadata(path)?;
    // Reading a pipe or a device could wait for ever.
    if !file.is_file() || file.len() > MAX_BYTES {
        return Err(std::io::Error::other("it is not a regular file within the size limit"));
    }
    fs::read(path)
}
