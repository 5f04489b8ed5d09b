//! XML that nobody has vouched for, as a compact tree of elements.
//!
//! quick-xml finds the tags. It leaves most of well-formedness to its caller, which `read` sees to.

mod entities;
mod read;
#[cfg(test)]
mod tests;
mod tree;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;

pub use self::read::parse;
pub use self::tree::{Attribute, Document, Element};

/// Why a text is not usable XML, and at which byte.
#[derive(Debug)]
pub struct Refusal {
    pub code: &'static str,
    pub message: String,
    pub offset: usize,
}

impl Refusal {
    #[cold]
    fn syntax(cause: impl std::fmt::Display, offset: usize) -> Self {
        Self { code: "input::syntax", message: format!("invalid XML: {cause}"), offset }
    }

    #[cold]
    fn limit(message: String, offset: usize) -> Self {
        Self { code: "input::limit", message, offset }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dtd {
    Refused,
    /// Its internal entities are expanded, within a limit. Nothing outside the text is read.
    Allowed,
}

/// Whether XML 1.0 has no way to write `c`, not even as a reference.
pub fn is_forbidden(c: char) -> bool {
    (c < ' ' && !matches!(c, '\t' | '\n' | '\r')) || matches!(c, '\u{FFFE}' | '\u{FFFF}')
}

/// Where `text` first has such a character.
pub fn find_forbidden(text: &str) -> Option<usize> {
    // Those beyond ASCII start with 0xEF.
    let may_start = |b: u8| (b == 0xEF) | ((b < b' ') & (b != b'\t') & (b != b'\n') & (b != b'\r'));
    toolkiln_base::text::any_byte(text, may_start).then(|| text.find(is_forbidden))?
}

/// The encoding that an XML declaration names; UTF-8 if there is none.
pub fn declared_encoding(bytes: &[u8]) -> &'static Encoding {
    if !bytes.starts_with(b"<?xml") {
        return UTF_8;
    }
    let declared = match quick_xml::Reader::from_reader(bytes).read_event_into(&mut Vec::new()) {
        Ok(Event::Decl(declaration)) => declaration
            .encoding()
            .and_then(Result::ok)
            .and_then(|label| Encoding::for_label(label.as_bytes())),
        _ => None,
    };
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    declared.map_or(UTF_8, Encoding::output_encoding)
}
