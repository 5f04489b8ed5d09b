use foldhash::HashSet;
use toolkiln_base::Diagnostic;

use crate::tree::{Entry, Kind, Run};
use crate::{MAX_DEPTH, Source};

/// Collects the entries of a document as either parser meets them.
pub(crate) struct Builder<'a> {
    source: &'a Source,
    rewritten: String,
    entries: Vec<Entry>,
    /// The children of every container that is still open.
    pending: Vec<Entry>,
    depth: usize,
}

/// Where an open container's children start.
#[derive(Clone, Copy)]
pub(crate) struct Open(usize);

impl<'a> Builder<'a> {
    pub(crate) fn new(source: &'a Source) -> Self {
        let entries = Vec::with_capacity(source.text.len() / 32);
        Self { source, rewritten: String::new(), entries, pending: Vec::new(), depth: 0 }
    }

    /// Where `text` starts in the source, if it is a slice of it.
    pub(crate) fn offset_of(&self, text: &str) -> Option<u32> {
        let offset = text.as_ptr().addr().checked_sub(self.source.text.as_ptr().addr())?;
        (offset < self.source.text.len()).then_some(offset as u32)
    }

    pub(crate) fn store(&mut self, text: &str) -> Run {
        let start = self.offset_of(text).unwrap_or_else(|| {
            let start = self.source.text.len() + self.rewritten.len();
            self.rewritten.push_str(text);
            start as u32
        });
        Run { start, len: text.len() as u32 }
    }

    fn key(&self, entry: &Entry) -> &str {
        entry.key.text(&self.source.text, &self.rewritten)
    }

    pub(crate) fn error(&self, code: &'static str, message: String, offset: u32) -> Diagnostic {
        Diagnostic::error(code, message).at(self.source.excerpt(offset as usize))
    }

    pub(crate) fn too_deep(&self, offset: u32) -> Diagnostic {
        self.error(
            "input::limit",
            format!("nesting passes the limit of {MAX_DEPTH} levels"),
            offset,
        )
    }

    pub(crate) fn push(&mut self, entry: Entry) {
        self.pending.push(entry);
    }

    pub(crate) fn open(&mut self, offset: u32) -> Result<Open, Diagnostic> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(self.too_deep(offset))
        } else {
            Ok(Open(self.pending.len()))
        }
    }

    /// Adds to an open mapping the members that it lacks of each of `merged`, a mapping or a list of them.
    pub(crate) fn merge(&mut self, open: Open, merged: &[Entry]) -> Result<(), Diagnostic> {
        let mut maps: Vec<&Entry> = Vec::new();
        for value in merged {
            let listed = match value.kind {
                Kind::List => &self.entries[value.content.range()],
                _ => std::slice::from_ref(value),
            };
            if listed.iter().any(|map| map.kind != Kind::Map) {
                let message = "`<<` needs a mapping, or a list of mappings".to_owned();
                return Err(self.error("input::syntax", message, value.offset));
            }
            maps.extend(listed);
        }
        let mut keys: HashSet<_> = self.pending[open.0..].iter().map(|own| self.key(own)).collect();
        let members = maps.iter().flat_map(|map| &self.entries[map.content.range()]);
        let added: Vec<_> =
            members.filter(|member| keys.insert(self.key(member))).copied().collect();
        self.pending.extend(added);
        Ok(())
    }

    pub(crate) fn close(&mut self, open: Open, kind: Kind) -> Result<Run, Diagnostic> {
        let children = &self.pending[open.0..];
        if kind == Kind::Map
            && let Some(again) = self.duplicate(children)
        {
            let key = self.key(again);
            let first = children.iter().find(|entry| self.key(entry) == key).unwrap_or(again);
            let line = self.source.excerpt(first.offset as usize).line;
            return Err(self
                .error("input::duplicate_key", format!("duplicate key `{key}`"), again.offset)
                .help(format!("it is also on line {line}; merge the two, or remove one")));
        }
        let run = Run { start: self.entries.len() as u32, len: children.len() as u32 };
        self.entries.extend_from_slice(children);
        self.pending.truncate(open.0);
        self.depth -= 1;
        Ok(run)
    }

    fn duplicate<'e>(&self, members: &'e [Entry]) -> Option<&'e Entry> {
        if members.len() > 32 {
            let mut seen = HashSet::default();
            seen.reserve(members.len());
            return members.iter().find(|member| !seen.insert(self.key(member)));
        }
        let same = |a: &Entry, b: &Entry| a.key.len == b.key.len && self.key(a) == self.key(b);
        let mut numbered = members.iter().enumerate();
        numbered.find(|(at, member)| members[..*at].iter().any(|m| same(m, member))).map(|(_, m)| m)
    }

    /// The rewritten text and the entries, root last; nothing if the file holds no value.
    pub(crate) fn finish(mut self) -> Option<(String, Vec<Entry>)> {
        self.entries.push(self.pending.pop().filter(|root| root.kind != Kind::Null)?);
        Some((self.rewritten, self.entries))
    }
}
