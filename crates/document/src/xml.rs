//! XML that nobody has vouched for: its encoding, its nesting, its namespaces and its entities.

use encoding_rs::{Encoding, UTF_8};
use foldhash::HashSet;
use quick_xml::events::Event;
use roxmltree::{Document, Error, Node, ParsingOptions};

use crate::MAX_DEPTH;

/// The most text that the entities of a DTD may stand for.
const MAX_ENTITY_BYTES: usize = 16 << 20;
/// How many references the parser follows inside one entity.
const MAX_NESTED_REFERENCES: usize = 255;
/// With no more prefixes than this, no text can reach the limit on its namespaces.
const FEW_PREFIXES: usize = 64;
/// How many namespaces the parser may have to look through: in any text, and for each of its bytes.
const MAX_NAMESPACE_STEPS: (usize, usize) = (16 << 20, 32);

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

pub fn parse(text: &str, dtd: Dtd) -> Result<Document<'_>, Refusal> {
    // A blank line before the declaration is common, and means nothing.
    let start = text.len() - text.trim_start().len();
    check_limits(text, dtd, Extent::Prolog)?;
    if has_many_prefixes(text) {
        check_namespaces(text)?;
    }
    let options = ParsingOptions { allow_dtd: dtd == Dtd::Allowed, ..ParsingOptions::default() };
    let parsed = Document::parse_with_options(&text[start..], options);
    if !parsed.as_ref().is_ok_and(is_shallow) {
        check_limits(text, dtd, Extent::Whole)?;
    }
    parsed.map_err(|error| {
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

fn has_many_prefixes(text: &str) -> bool {
    let mut prefixes = HashSet::default();
    memchr::memmem::find_iter(text.as_bytes(), "xmlns:").any(|at| {
        let rest = &text[at + "xmlns:".len()..];
        prefixes.insert(rest.split(['=', ':']).next());
        prefixes.len() > FEW_PREFIXES
    })
}

/// The parser looks through the namespaces in scope for each name, and copies them all to each
/// element that declares one.
fn check_namespaces(text: &str) -> Result<(), Refusal> {
    let mut room =
        MAX_NAMESPACE_STEPS.0.saturating_add(text.len().saturating_mul(MAX_NAMESPACE_STEPS.1));
    let (mut reader, mut scopes) = (quick_xml::Reader::from_str(text), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    loop {
        let offset = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Start(tag)) => {
                let (mut names, mut in_scope) = (1usize, scopes.last().copied().unwrap_or(0));
                for attribute in tag.attributes().with_checks(false).flatten() {
                    names += 1;
                    in_scope += usize::from(attribute.key.as_namespace_binding().is_some());
                }
                scopes.push(in_scope);
                room = room.checked_sub(names.saturating_mul(in_scope)).ok_or_else(|| Refusal {
                    code: "input::limit",
                    message: format!("{in_scope} namespaces in scope are too many for its size"),
                    offset,
                })?;
            }
            Ok(Event::End(_)) => _ = scopes.pop(),
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => {}
        }
    }
}

/// Whether nothing in `document` is nested as deeply as the limit.
fn is_shallow(document: &Document<'_>) -> bool {
    let mut ancestors = Vec::new();
    document.descendants().filter(Node::has_children).all(|node| {
        let parent = node.parent().map(|parent| parent.id());
        while ancestors.pop_if(|last| Some(*last) != parent).is_some() {}
        ancestors.push(node.id());
        ancestors.len() <= MAX_DEPTH
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Up to the root element. The parser expands entities eagerly, so they are measured first.
    Prolog,
    /// Only for a text that is in doubt, since it takes a second pass.
    Whole,
}

fn check_limits(text: &str, dtd: Dtd, extent: Extent) -> Result<(), Refusal> {
    let mut reader = quick_xml::Reader::from_str(text);
    let mut depth = 0usize;
    loop {
        let offset = reader.buffer_position() as usize;
        let refuse = |code, message: String| Err(Refusal { code, message, offset });
        match reader.read_event() {
            Ok(Event::Start(_)) if extent == Extent::Prolog => return Ok(()),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namespaces_are_limited_by_how_many_names_they_are_in_scope_for() {
        let declared = |at| format!(" xmlns:n{at}='urn:{at}'");
        let refusal = |on_root, content: &str| {
            let text =
                format!("<a{}>{content}</a>", (0..on_root).map(declared).collect::<String>());
            parse(&text, Dtd::Refused).err().map(|refusal| refusal.code)
        };
        let each_its_own: String = (0..20_000).map(|at| format!("<b{}/>", declared(at))).collect();
        assert_eq!(refusal(300, &each_its_own), None);
        assert_eq!(refusal(3000, "<b/>"), None);
        for (on_root, child) in [(20_000, ""), (3000, "<b/>"), (3000, "<b xmlns=''/>")] {
            assert_eq!(refusal(on_root, &child.repeat(20_000)), Some("input::limit"));
        }
    }

    #[test]
    fn nesting_is_limited_whether_or_not_it_is_closed() {
        let refusal = |opened, closed| {
            let text = "<a>".repeat(opened) + &"</a>".repeat(closed);
            parse(&text, Dtd::Refused).err().map(|refusal| (refusal.code, refusal.offset))
        };
        assert_eq!(refusal(MAX_DEPTH, MAX_DEPTH), None);
        for (opened, closed) in [(MAX_DEPTH + 1, MAX_DEPTH + 1), (100_000, 100_000), (100_000, 0)] {
            assert_eq!(refusal(opened, closed), Some(("input::limit", 3 * MAX_DEPTH)));
        }
    }
}
