//! An input is text that a person can read: one or more parts, with a line of `=====` between them.

use toolkiln_base::Diagnostic;
use toolkiln_document::{Document, Source};
use toolkiln_ingest::{Content, Entry, Options, Pin, Pins, Reading};
use url::Url;

pub const SEPARATOR: &[u8] = b"\n=====\n";

pub fn parts(bytes: &[u8]) -> Vec<&[u8]> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(bytes, SEPARATOR) {
        parts.push(&bytes[start..at]);
        start = at + SEPARATOR.len();
    }
    parts.push(&bytes[start..]);
    parts
}

pub fn document(bytes: &[u8]) -> Result<Document, Diagnostic> {
    Document::parse(Source::decode("input".to_owned(), bytes.to_vec())?)
}

/// Reads the description that starts at the first of `files`, which are called `0`, `1` and so on.
/// They are pinned documents, so that no reference leads to the disk.
pub fn description(files: &[&[u8]]) -> Reading {
    let url = |at| Url::parse(&format!("https://api.example.test/files/{at}")).unwrap();
    let mut pins = Pins::default();
    for (at, file) in files.iter().enumerate() {
        pins.insert(&url(at), Pin { base: url(at), content: Content::Bytes(file.to_vec()) });
    }
    toolkiln_ingest::with_pins(Entry::Url(url(0)), &Options::default(), &pins)
}
