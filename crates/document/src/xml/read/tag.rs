//! The names, attributes and namespaces in a start tag.

use std::borrow::Cow;

use quick_xml::events::BytesStart;
use quick_xml::events::attributes::AttrError;
use toolkiln_base::text::any_byte;
use toolkiln_base::wire::soap::{XML, is_xml_name};

use super::{Reader, with_line_feeds};
use crate::entry::Run;
use crate::repeated::repeated;
use crate::xml::Refusal;
use crate::xml::tree::{Binding, BindingId, NO_NAMESPACE, Name};

const XMLNS: &str = "http://www.w3.org/2000/xmlns/";
/// A prefix with its namespace. Each use of one may compare or copy it.
const MAX_DECLARATION_BYTES: usize = 2048;

impl<'t> Reader<'t> {
    /// Stores the attributes of `tag`, and gives the scope inside it.
    pub(super) fn attributes(
        &mut self,
        tag: &BytesStart<'t>,
        outer: BindingId,
    ) -> Result<(Run, BindingId), Refusal> {
        let (first, declared) = (self.document.attributes.len(), self.document.bindings.len());
        let mut scope = outer;
        let is_plain = !any_byte(tag, needs_care);
        // Its own check for duplicates knows nothing of namespaces.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| malformed(error, self.offset + 1))?;
            let key = attribute.key.0;
            let within = key.as_ptr().addr().wrapping_sub(tag.as_ptr().addr());
            let at = self.offset + 1 + within;
            if !tag.as_bytes().get(within.wrapping_sub(1)).is_some_and(u8::is_ascii_whitespace) {
                return Err(Refusal::syntax(format_args!("`{key}` needs a space before it"), at));
            }
            let value = if is_plain { attribute.value } else { self.value(attribute.value, at)? };
            match split(key)
                .ok_or_else(|| Refusal::syntax(format_args!("`{key}` is not a name"), at))?
            {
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
                self.bound(scope, self.document.texts().of(prefix), prefix.start as usize)?;
        }
        let document = &self.document;
        let full = |(name, _): &(Name, Run)| {
            (document.texts().of(name.local), document.namespace(name.binding))
        };
        let twice =
            repeated(&document.attributes[own.clone()], |(name, _)| name.local.len as usize, full);
        let prefix = repeated(&document.bindings[declared], |it| it.prefix.len(), |it| &*it.prefix);
        match (twice, prefix) {
            (Some(it), _) => Err(Refusal::syntax(
                format_args!("this tag has `{}` twice", full(it).0),
                it.0.local.start as usize,
            )),
            (_, Some(_)) => {
                Err(self.syntax("this tag declares one prefix, or its default namespace, twice"))
            }
            _ => Ok((Run { start: first as u32, len: own.len() as u32 }, scope)),
        }
    }

    /// An attribute's value, in which a line break or a tab is a space unless it is a reference.
    fn value<'v>(&mut self, written: Cow<'v, str>, at: usize) -> Result<Cow<'v, str>, Refusal> {
        if !any_byte(&written, needs_care) {
            return Ok(written);
        }
        if written.contains('<') {
            return Err(Refusal::syntax(
                "an attribute's value cannot hold `<`; is a quote missing?",
                at,
            ));
        }
        let spaced = with_line_feeds(written).replace(['\n', '\t'], " ");
        Ok(self.entities.expand(&spaced, at)?.into_owned().into())
    }

    #[inline]
    pub(super) fn bound(
        &self,
        scope: BindingId,
        prefix: &str,
        at: usize,
    ) -> Result<BindingId, Refusal> {
        let undeclared =
            || Refusal::syntax(format_args!("the prefix `{prefix}` is not declared"), at);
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

/// The prefix, which may be empty, and the local name.
#[inline(always)]
pub(super) fn split(name: &str) -> Option<(&str, &str)> {
    if is_xml_name(name) {
        return Some(("", name));
    }
    let colon = name.bytes().position(|byte| byte == b':')?;
    let parts = (&name[..colon], &name[colon + 1..]);
    (is_xml_name(parts.0) && is_xml_name(parts.1)).then_some(parts)
}

/// `start` is where the tag's name starts.
#[cold]
fn malformed(error: AttrError, start: usize) -> Refusal {
    let (cause, at) = match error {
        AttrError::ExpectedName(at) | AttrError::Duplicated(at, _) => {
            ("an attribute needs a name of its own", at)
        }
        AttrError::ExpectedEq(at) | AttrError::ExpectedValue(at) => {
            ("an attribute needs `=` and a value", at)
        }
        AttrError::UnquotedValue(at) | AttrError::ExpectedQuote(at, _) => {
            ("an attribute's value needs plain quotes around it", at)
        }
    };
    Refusal::syntax(cause, start + at)
}

/// Whether an attribute's value with this byte is not simply what is written.
#[inline]
fn needs_care(byte: u8) -> bool {
    (byte < b' ') | (byte == b'&') | (byte == b'<')
}
