use std::sync::OnceLock;

use serde_json::{Number, Value};
use toolkiln_base::{Diagnostic, Excerpt};

use crate::entry::{Apart, Entry, Texts};
use crate::{Source, json, yaml};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Null,
    Bool,
    Number,
    String,
    List,
    Map,
}

/// A parsed file.
#[derive(Debug)]
pub struct Document {
    source: Source,
    apart: Apart,
    /// Never empty: the root is last.
    entries: Vec<Entry>,
    parents: OnceLock<Vec<u32>>,
}

impl Document {
    /// Parses JSON or YAML 1.2, told apart by how the text starts.
    pub fn parse(source: Source) -> Result<Self, Diagnostic> {
        let text = source.text.trim_start();
        let after_brace = text.strip_prefix('{').map(str::trim_start);
        let is_flow_yaml = |rest: &str| rest.starts_with(|c: char| c.is_alphabetic() || c == '#');
        let is_json = after_brace.map_or(text.starts_with("//"), |rest| !is_flow_yaml(rest));
        let built = if is_json { json::parse(&source) } else { yaml::parse(&source) }?;
        let (apart, entries) = built.finish().ok_or_else(|| {
            Diagnostic::error("input::empty", format!("`{}` is empty", source.path))
        })?;
        Ok(Self { source, apart, entries, parents: OnceLock::new() })
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// How many nodes there are. Each has an index below this.
    pub fn node_count(&self) -> usize {
        self.entries.len()
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, index: self.entries.len() as u32 - 1 }
    }

    pub fn node(&self, index: u32) -> Option<Node<'_>> {
        ((index as usize) < self.entries.len()).then_some(Node { document: self, index })
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.entries.len() as u32).map(|index| Node { document: self, index })
    }

    fn parents(&self) -> &[u32] {
        self.parents.get_or_init(|| {
            let mut parents = vec![u32::MAX; self.entries.len()];
            for node in self.nodes() {
                // An anchor and its aliases share children, which belong to the first in the text.
                for child in node.children() {
                    let parent = &mut parents[child.index as usize];
                    if self.node(*parent).is_none_or(|other| node.offset() < other.offset()) {
                        *parent = node.index;
                    }
                }
            }
            parents
        })
    }
}

/// A value in a document.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    document: &'a Document,
    index: u32,
}

impl<'a> Node<'a> {
    #[inline]
    fn entry(self) -> &'a Entry {
        &self.document.entries[self.index as usize]
    }

    #[inline]
    fn texts(self) -> Texts<'a> {
        Texts { source: &self.document.source.text, apart: &self.document.apart }
    }

    pub fn index(self) -> u32 {
        self.index
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    /// Its key in the mapping that holds it; empty elsewhere.
    #[inline]
    pub fn key(self) -> &'a str {
        self.texts().key(self.entry())
    }

    #[inline(always)]
    pub fn has_key(self, key: &str) -> bool {
        self.texts().has_key(self.entry(), key)
    }

    /// A scalar as it was written, so that `version: 1.10` is not `1.1`.
    #[inline]
    pub fn text(self) -> Option<&'a str> {
        let is_scalar = matches!(self.kind(), Kind::Bool | Kind::Number | Kind::String);
        is_scalar.then(|| self.texts().of(self.entry().content))
    }

    /// A list's items or a mapping's values.
    #[inline]
    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        let Entry { kind, content, .. } = *self.entry();
        let count = if matches!(kind, Kind::List | Kind::Map) { content.len } else { 0 };
        (content.start..content.start + count).map(move |index| Self { index, ..self })
    }

    #[inline(always)]
    pub fn get(self, key: &str) -> Option<Self> {
        let map = Some(self.entry()).filter(|entry| entry.kind == Kind::Map)?;
        let members = self.document.entries[map.content.range()].iter();
        for (index, member) in (map.content.start..).zip(members) {
            if self.texts().has_key(member, key) {
                return Some(Self { index, ..self });
            }
        }
        None
    }

    pub fn parent(self) -> Option<Self> {
        self.document.node(*self.document.parents().get(self.index as usize)?)
    }

    /// Its JSON pointer.
    pub fn pointer(self) -> String {
        let mut steps = Vec::new();
        let mut node = self;
        while let Some(parent) = node.parent() {
            steps.push(match parent.kind() {
                Kind::List => format!("/{}", node.index - parent.entry().content.start),
                _ => format!("/{}", node.key().replace('~', "~0").replace('/', "~1")),
            });
            node = parent;
        }
        steps.into_iter().rev().collect()
    }

    /// The byte where its key starts, or where it does if it has none.
    pub fn offset(self) -> usize {
        self.texts().offset(self.entry()) as usize
    }

    pub fn excerpt(self) -> Excerpt {
        self.document.source.excerpt(self.offset())
    }

    /// A copy as JSON. A number that JSON cannot hold, such as `.inf`, becomes its text.
    pub fn to_value(self) -> Value {
        let text = self.text().unwrap_or_default();
        match self.kind() {
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(text.eq_ignore_ascii_case("true")),
            Kind::Number => number(text).map_or_else(|| text.into(), Value::Number),
            Kind::String => text.into(),
            Kind::List => self.children().map(Self::to_value).collect(),
            Kind::Map => self.children().map(|child| (child.key(), child.to_value())).collect(),
        }
    }

    /// A number, also when it was written in quotes.
    pub fn number(self) -> Option<Number> {
        number(self.text()?.trim())
    }
}

/// A number in the notation of YAML 1.2's core schema, which includes JSON's.
pub(crate) fn number(text: &str) -> Option<Number> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).ok().map(Number::from);
        }
    }
    let integer = text.parse::<i64>().map(Number::from).or(text.parse::<u64>().map(Number::from));
    integer.ok().or_else(|| Number::from_f64(text.parse().ok()?))
}
