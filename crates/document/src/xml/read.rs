//! Builds the tree, and refuses what XML 1.0 and its namespaces do not allow.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};
use toolkiln_base::text::any_byte;
use toolkiln_base::wire::soap::{XML, is_xml_name};

use super::entities::Entities;
use super::tree::{Binding, BindingId, Document, NO_NAMESPACE, Name, Node, XML_PREFIX};
use super::{Dtd, Refusal, find_forbidden};
use crate::MAX_DEPTH;
use crate::entry::Run;
use crate::repeated::repeated;

const XMLNS: &str = "http://www.w3.org/2000/xmlns/";
/// Places in the text, and in what it is rewritten to, must fit in 32 bits.
const MAX_TEXT_BYTES: usize = 1 << 30;
/// A prefix with its namespace. Each use of one may compare or copy it.
const MAX_DECLARATION_BYTES: usize = 2048;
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
    reader.read(dtd)?;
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
                Refusal::syntax(error, start + events.error_position() as usize)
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
                Event::Comment(_) | Event::PI(_) | Event::Decl(_) | Event::DocType(_) => {
                    return Err(self.syntax("this is malformed, or out of its place"));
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
        let (attributes, scope) = self.attributes(tag, outer)?;
        let (prefix, local) = self.split(tag.name().0)?;
        let name = Name { local: self.store(local), binding: self.bound(scope, prefix)? };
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

    /// Stores the attributes of `tag`, and gives the scope inside it.
    fn attributes(
        &mut self,
        tag: &BytesStart<'t>,
        outer: BindingId,
    ) -> Result<(Run, BindingId), Refusal> {
        let (first, declared) = (self.document.attributes.len(), self.document.bindings.len());
        let mut scope = outer;
        let is_plain = !any_byte(tag, needs_care);
        // Its own check for duplicates knows nothing of namespaces.
        for attribute in tag.attributes().with_checks(false) {
            let attribute =
                attribute.map_err(|_| self.syntax("this tag has a malformed attribute"))?;
            let key = attribute.key.0;
            let before = key.as_ptr().addr().wrapping_sub(tag.as_ptr().addr() + 1);
            if !tag.as_bytes().get(before).is_some_and(u8::is_ascii_whitespace) {
                return Err(self.syntax(format_args!("`{key}` needs a space before it")));
            }
            let value = if is_plain { attribute.value } else { self.value(attribute.value)? };
            match self.split(key)? {
                ("", "xmlns") => scope = self.declare("", &value, scope)?,
                ("xmlns", prefix) => scope = self.declare(prefix, &value, scope)?,
                (prefix, local) => {
                    if !prefix.is_empty() {
                        let prefix = self.store(prefix);
                        self.prefixes.push((self.document.attributes.len(), prefix));
                    }
                    let name = Name { local: self.store(local), binding: NO_NAMESPACE };
                    let value = self.store(&value);
                    self.document.attributes.push((name, value));
                }
            }
        }
        let (own, declared) =
            (first..self.document.attributes.len(), declared..self.document.bindings.len());
        self.afford(1 + own.len() + declared.len(), scope)?;
        while let Some((at, prefix)) = self.prefixes.pop() {
            self.document.attributes[at].0.binding =
                self.bound(scope, self.document.texts().of(prefix))?;
        }
        let document = &self.document;
        let full = |(name, _): &(Name, Run)| {
            (document.texts().of(name.local), document.namespace(name.binding))
        };
        let twice =
            repeated(&document.attributes[own.clone()], |(name, _)| name.local.len as usize, full);
        let prefix = repeated(&document.bindings[declared], |it| it.prefix.len(), |it| &*it.prefix);
        match (twice.map(full), prefix) {
            (Some((local, _)), _) => Err(self.syntax(format_args!("this tag has `{local}` twice"))),
            (_, Some(_)) => {
                Err(self.syntax("this tag declares one prefix, or its default namespace, twice"))
            }
            _ => Ok((Run { start: first as u32, len: own.len() as u32 }, scope)),
        }
    }

    /// An attribute's value, in which a line break or a tab is a space unless it is a reference.
    fn value<'v>(&mut self, written: Cow<'v, str>) -> Result<Cow<'v, str>, Refusal> {
        if !any_byte(&written, needs_care) {
            return Ok(written);
        }
        if written.contains('<') {
            return Err(self.syntax("an attribute's value cannot hold `<`"));
        }
        let spaced = with_line_feeds(written).replace(['\n', '\t'], " ");
        Ok(self.entities.expand(&spaced, self.offset)?.into_owned().into())
    }

    /// The prefix, which may be empty, and the local name.
    #[inline(always)]
    fn split<'n>(&self, name: &'n str) -> Result<(&'n str, &'n str), Refusal> {
        if is_xml_name(name) {
            return Ok(("", name));
        }
        let colon = name.bytes().position(|byte| byte == b':');
        let parts = colon.map(|at| (&name[..at], &name[at + 1..]));
        parts
            .filter(|(prefix, local)| is_xml_name(prefix) && is_xml_name(local))
            .ok_or_else(|| self.syntax(format_args!("`{name}` is not a name")))
    }

    #[inline]
    fn bound(&self, scope: BindingId, prefix: &str) -> Result<BindingId, Refusal> {
        let undeclared = || self.syntax(format_args!("the prefix `{prefix}` is not declared"));
        self.document.binding(scope, prefix).ok_or_else(undeclared)
    }

    fn declare(
        &mut self,
        prefix: &str,
        namespace: &str,
        outer: BindingId,
    ) -> Result<BindingId, Refusal> {
        let is_reserved =
            prefix == "xmlns" || namespace == XMLNS || (prefix == "xml") != (namespace == XML);
        if is_reserved {
            return Err(
                self.syntax(format_args!("the prefix `{prefix}` cannot stand for `{namespace}`"))
            );
        }
        if prefix.len() + namespace.len() > MAX_DECLARATION_BYTES {
            let message = format!(
                "a namespace with its prefix passes the limit of {MAX_DECLARATION_BYTES} bytes"
            );
            return Err(Refusal::limit(message, self.offset));
        }
        let bindings = &mut self.document.bindings;
        let count = bindings[outer as usize].count + 1;
        bindings.push(Binding { prefix: prefix.into(), namespace: namespace.into(), outer, count });
        Ok(bindings.len() as BindingId - 1)
    }

    /// Each of so many `names` may be looked up among all the namespaces in scope.
    #[inline]
    fn afford(&mut self, names: usize, scope: BindingId) -> Result<(), Refusal> {
        let in_scope = self.document.bindings[scope as usize].count as usize;
        let left = self.namespace_steps.checked_sub(names.saturating_mul(in_scope));
        self.namespace_steps = left.ok_or_else(|| {
            let message = format!("{in_scope} namespaces in scope are too many for its size");
            Refusal::limit(message, self.offset)
        })?;
        Ok(())
    }
}

/// Whether an attribute's value with this byte is not simply what is written.
#[inline]
fn needs_care(byte: u8) -> bool {
    (byte < b' ') | (byte == b'&') | (byte == b'<')
}

/// XML reads CR LF and a lone CR as LF.
fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

fn is_target(name: &str) -> bool {
    is_xml_name(name) && !name.eq_ignore_ascii_case("xml")
}
