//! Builds the tree, and refuses what XML 1.0 and its namespaces do not allow.

mod tag;

use std::borrow::Cow;

use quick_xml::errors::{Error, IllFormedError};
use quick_xml::events::{BytesStart, Event};
use toolkiln_base::cause;
use toolkiln_base::text::any_byte;
use toolkiln_base::wire::soap::is_xml_name;

use super::entities::{Entities, LONE_AMPERSAND};
use super::tree::{Document, Name, Node, XML_PREFIX};
use super::{Dtd, Refusal, find_forbidden};
use crate::MAX_DEPTH;
use crate::entry::Run;

/// Places in the text, and in what it is rewritten to, must fit in 32 bits.
const MAX_TEXT_BYTES: usize = 1 << 30;
/// How many namespaces names may have to be looked up among: in any text, and for each of its bytes.
const MAX_NAMESPACE_STEPS: (usize, usize) = (16 << 20, 32);

struct Reader<'t> {
    document: Document<'t>,
    entities: Entities,
    /// The places of the elements that are open, and of the last that was closed since one was opened.
    open: Vec<u32>,
    closed: Option<u32>,
    /// What was read since the last tag.
    text: Cow<'t, str>,
    /// The prefixes of one tag's attributes, which a later declaration in it may bind.
    prefixes: Vec<(usize, Run)>,
    namespace_steps: usize,
    /// Where the present event starts.
    offset: usize,
}

pub fn parse(text: &str, dtd: Dtd) -> Result<Document<'_>, Refusal> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Refusal::limit("it is over the size limit of 1 GiB".to_owned(), 0));
    }
    if let Some(offset) = find_forbidden(text) {
        return Err(Refusal::syntax("XML forbids this character", offset));
    }
    let (free, for_each_byte) = MAX_NAMESPACE_STEPS;
    let mut reader = Reader {
        document: Document::empty(text),
        entities: Entities::default(),
        open: Vec::new(),
        closed: None,
        text: Cow::default(),
        prefixes: Vec::new(),
        namespace_steps: free.saturating_add(text.len().saturating_mul(for_each_byte)),
        offset: 0,
    };
    reader.read(dtd).map_err(|refusal| match text.find("\n<<<<<<< ") {
        Some(at) => Refusal::syntax("it holds an unresolved merge conflict", at + 1),
        None => refusal,
    })?;
    Ok(reader.document)
}

impl<'t> Reader<'t> {
    fn read(&mut self, dtd: Dtd) -> Result<(), Refusal> {
        let source = self.document.source;
        // A blank line before the declaration is common, and means nothing.
        let content = source.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
        let start = source.len() - content.len();
        let mut events = quick_xml::Reader::from_str(content);
        events.config_mut().check_comments = true;
        let mut may_have_dtd = true;
        loop {
            self.offset = start + events.buffer_position() as usize;
            let event = events.read_event().map_err(|error| {
                Refusal::syntax(cause_of(&error), start + events.error_position() as usize)
            })?;
            let is_inside = !self.open.is_empty();
            match event {
                Event::Start(tag) => self.start(&tag)?,
                Event::Empty(tag) => self.start(&tag).map(|()| self.end())?,
                Event::End(_) => self.end(),
                Event::Text(text) if is_inside => self.characters(text.into_inner())?,
                Event::Text(text) if text.trim_ascii().is_empty() => {}
                Event::CData(text) if is_inside => self.append(with_line_feeds(text.into_inner())),
                Event::GeneralRef(_) if is_inside => {
                    let written =
                        source.get(self.offset..start + events.buffer_position() as usize);
                    let text = self.entities.expand(written.unwrap_or("&"), self.offset)?;
                    self.append(text);
                }
                Event::Text(_) | Event::CData(_) | Event::GeneralRef(_) => {
                    return Err(self.syntax("there is text outside the root element"));
                }
                Event::Comment(text) if !text.ends_with('-') => {}
                Event::PI(instruction) if is_target(instruction.target()) => {}
                Event::Decl(_) if self.offset == start => {}
                Event::DocType(_) if dtd == Dtd::Refused => {
                    let message = "it has a DTD, which is never read".to_owned();
                    return Err(Refusal { code: "input::dtd", message, offset: self.offset });
                }
                Event::DocType(text) if may_have_dtd && self.document.nodes.is_empty() => {
                    may_have_dtd = false;
                    self.entities.declare(&with_line_feeds(text.into_inner()), self.offset)?;
                }
                Event::Comment(_) => return Err(self.syntax("a comment cannot end with `--->`")),
                Event::PI(_) => {
                    return Err(self.syntax("this `<?` needs a name after it, and not `xml`"));
                }
                Event::Decl(_) => return Err(self.syntax("nothing may come before `<?xml`")),
                Event::DocType(_) => {
                    return Err(self.syntax("a DOCTYPE comes once, before the root element"));
                }
                Event::Eof if is_inside => {
                    return Err(self.syntax("it ends before its root element does"));
                }
                Event::Eof if self.closed.is_none() => return Err(self.syntax("it has no element")),
                Event::Eof => return Ok(()),
            }
        }
    }

    fn syntax(&self, cause: impl std::fmt::Display) -> Refusal {
        Refusal::syntax(cause, self.offset)
    }

    #[inline]
    fn store(&mut self, text: &str) -> Run {
        self.document.apart.store(self.document.source, text)
    }

    #[inline]
    fn characters(&mut self, text: Cow<'t, str>) -> Result<(), Refusal> {
        // Most text is indentation, which needs no copy to lose its first CR.
        let text = match text {
            Cow::Borrowed(text) if text.starts_with("\r\n") => Cow::Borrowed(&text[1..]),
            other => other,
        };
        if !any_byte(&text, |byte| (byte == b'\r') | (byte == b'>')) {
            self.append(text);
        } else if text.contains("]]>") {
            return Err(self.syntax("text cannot hold `]]>`"));
        } else {
            self.append(with_line_feeds(text));
        }
        Ok(())
    }

    #[inline]
    fn append(&mut self, text: Cow<'t, str>) {
        if self.text.is_empty() { self.text = text } else { self.text.to_mut().push_str(&text) }
    }

    /// Gives the text that was read to the element whose tag it follows.
    #[inline]
    fn end_text(&mut self) {
        if self.text.is_empty() {
            return;
        }
        let text = std::mem::take(&mut self.text);
        let run = self.store(&text);
        match (self.closed, self.open.last()) {
            (Some(closed), _) => self.document.nodes[closed as usize].tail = run,
            (None, Some(open)) => self.document.nodes[*open as usize].text = run,
            (None, None) => {}
        }
    }

    fn end(&mut self) {
        self.end_text();
        self.closed = self.open.pop();
        if let Some(closed) = self.closed {
            self.document.nodes[closed as usize].end = self.document.nodes.len() as u32;
        }
    }

    fn start(&mut self, tag: &BytesStart<'t>) -> Result<(), Refusal> {
        if self.open.is_empty() && self.closed.is_some() {
            return Err(self.syntax("it has more than one root element"));
        }
        if self.open.len() == MAX_DEPTH {
            let message = format!("nesting passes the limit of {MAX_DEPTH} levels");
            return Err(Refusal::limit(message, self.offset));
        }
        self.end_text();
        let parent = self.open.last().copied();
        let outer = parent.map_or(XML_PREFIX, |at| self.document.nodes[at as usize].scope);
        let Some((prefix, local)) = tag::split(tag.name().0) else {
            return Err(self.syntax("no name follows this `<`; in text, write it as `&lt;`"));
        };
        let (attributes, scope) = self.attributes(tag, outer)?;
        let name =
            Name { local: self.store(local), binding: self.bound(scope, prefix, self.offset)? };
        let index = self.document.nodes.len() as u32;
        self.document.nodes.push(Node {
            offset: self.offset as u32,
            name,
            scope,
            parent: parent.unwrap_or(index),
            end: index + 1,
            attributes,
            text: Run::default(),
            tail: Run::default(),
        });
        self.open.push(index);
        self.closed = None;
        Ok(())
    }
}

fn cause_of(error: &Error) -> String {
    match error {
        Error::IllFormed(IllFormedError::UnclosedReference) => LONE_AMPERSAND.to_owned(),
        _ => cause::innermost(error).unwrap_or_else(|| error.to_string()),
    }
}

/// XML reads CR LF and a lone CR as LF.
fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

fn is_target(name: &str) -> bool {
    is_xml_name(name) && !name.eq_ignore_ascii_case("xml")
}
