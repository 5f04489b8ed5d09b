//! XML that nobody has vouched for: its encoding, its nesting and its entities.

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;
use roxmltree::{Document, Error, ParsingOptions};

use crate::MAX_DEPTH;

/// The most text that the entities of a DTD may stand for.
const MAX_ENTITY_BYTES: usize = 16 << 20;
/// How many references the parser follows inside one entity.
const MAX_NESTED_REFERENCES: usize = 255;

/// Why a text is not usable XML, and at which byte.
#[derive(Debug)]
pub struct Refusal {
    pub code: &'static str,
    pub message: String,
    pub offset: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dtd {
    Refused,
    /// Its internal entities are expanded, within a limit. Nothing outside the text is read.
    Allowed,
}

/// The encoding that an XML declaration names; UTF-8 if there is none.
pub fn declared_encoding(bytes: &[u8]) -> &'static Encoding {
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

pub fn parse(text: &str, dtd: Dtd) -> Result<Document<'_>, Refusal> {
    // A blank line before the declaration is common, and means nothing.
    let start = text.len() - text.trim_start().len();
    check_limits(text, dtd)?;
    let options = ParsingOptions { allow_dtd: dtd == Dtd::Allowed, ..ParsingOptions::default() };
    Document::parse_with_options(&text[start..], options).map_err(|error| {
        let (line, column) = (error.pos().row as usize - 1, error.pos().col as usize - 1);
        let line_start =
            start + text[start..].split_inclusive('\n').take(line).map(str::len).sum::<usize>();
        let offset = match error {
            Error::UnexpectedEndOfStream | Error::UnclosedRootNode => text.len(),
            _ => {
                line_start
                    + text[line_start..].chars().take(column).map(char::len_utf8).sum::<usize>()
            }
        };
        let message = error.to_string();
        let cause = message.rsplit_once(" at ").map_or(message.as_str(), |(cause, _)| cause);
        Refusal { code: "input::syntax", message: format!("invalid XML: {cause}"), offset }
    })
}

/// The parser recurses for each level and expands entities eagerly, so both are measured first.
fn check_limits(text: &str, dtd: Dtd) -> Result<(), Refusal> {
    let mut reader = quick_xml::Reader::from_str(text);
    let mut depth = 0usize;
    loop {
        let offset = reader.buffer_position() as usize;
        let refuse = |code, message: String| Err(Refusal { code, message, offset });
        match reader.read_event() {
            Ok(Event::Start(_)) if depth == MAX_DEPTH => {
                return refuse(
                    "input::limit",
                    format!("nesting passes the limit of {MAX_DEPTH} levels"),
                );
            }
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(Event::DocType(_)) if dtd == Dtd::Refused => {
                return refuse("input::dtd", "it has a DTD, which is never read".to_owned());
            }
            Ok(Event::DocType(_)) => {
                let (declarations, rest) = text.split_at(reader.buffer_position() as usize);
                let declarations = &declarations[offset..];
                let nesting = if declarations.contains('&') { MAX_NESTED_REFERENCES } else { 1 };
                if declarations
                    .len()
                    .saturating_mul(nesting)
                    .saturating_mul(rest.matches('&').count())
                    > MAX_ENTITY_BYTES
                {
                    return refuse(
                        "input::limit",
                        format!(
                            "its entities may expand past the limit of {} MiB",
                            MAX_ENTITY_BYTES >> 20
                        ),
                    );
                }
            }
            // The parser says more precisely what is wrong, and stops there too.
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => {}
        }
    }
}
