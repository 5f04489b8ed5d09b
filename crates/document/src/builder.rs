use foldhash::HashSet;
use toolkiln_base::Diagnostic;

use crate::entry::{Apart, Entry, Run, Texts, Value};
use crate::repeated::repeated;
use crate::{Kind, MAX_DEPTH, Source};

/// Collects the entries of a document as either parser meets them.
pub(crate) struct Builder<'a> {
    source: &'a Source,
    apart: Apart,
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
        // Room that is never touched costs nothing, and growing would copy.
        let entries = Vec::with_capacity(source.text.len() / size_of::<Entry>());
        Self {
            source,
            apart: Apart::with_room_for(source.text.len() / 4),
            entries,
            pending: Vec::new(),
            depth: 0,
        }
    }

    #[inline]
    pub(crate) fn store(&mut self, text: &str) -> Run {
        self.apart.store(&self.source.text, text)
    }

    fn texts(&self) -> Texts<'_> {
        Texts { source: &self.source.text, apart: &self.apart }
    }

    fn key(&self, entry: &Entry) -> &str {
        self.texts().key(entry)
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

    pub(crate) fn push(&mut self, item: Value) {
        self.pending.push(item.into());
    }

    #[inline]
    pub(crate) fn push_member(&mut self, key: Value, value: Value) {
        self.pending.push(self.apart.member(key, value));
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
    pub(crate) fn merge(&mut self, open: Open, merged: &[Value]) -> Result<(), Diagnostic> {
        let mut maps: Vec<Entry> = Vec::new();
        for value in merged {
            let listed = match value.kind {
                Kind::List => &self.entries[value.content.range()],
                _ => &[Entry::from(*value)],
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
            && let Some(again) = repeated(children, Entry::key_length, |entry| self.key(entry))
        {
            return Err(self.duplicate(again, children));
        }
        let run = Run { start: self.entries.len() as u32, len: children.len() as u32 };
        self.entries.extend_from_slice(children);
        self.pending.truncate(open.0);
        self.depth -= 1;
        Ok(run)
    }

    #[cold]
    fn duplicate(&self, again: &Entry, members: &[Entry]) -> Diagnostic {
        let (key, texts) = (self.key(again), self.texts());
        let first = members.iter().find(|entry| self.key(entry) == key).unwrap_or(again);
        let line = self.source.excerpt(texts.offset(first) as usize).line;
        self.error("input::duplicate_key", format!("duplicate key `{key}`"), texts.offset(again))
            .help(format!("it is also on line {line}; merge the two, or remove one"))
    }

    /// What is not in the source, and the entries, root last; nothing if the file holds no value.
    pub(crate) fn finish(mut self) -> Option<(Apart, Vec<Entry>)> {
        self.entries.push(self.pending.pop().filter(|root| root.kind != Kind::Null)?);
        Some((self.apart, self.entries))
    }
}
