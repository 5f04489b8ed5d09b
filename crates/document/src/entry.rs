//! How a document's values are stored. A large description has millions, so each is 16 bytes.

use crate::Kind;

/// A run of text or of entries. Text past the end of the source lies in [`Apart`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Run {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

impl Run {
    #[inline]
    pub(crate) fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// A value as a parser meets it. A container's children lie side by side, so a YAML alias is a copy
/// of this alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Value {
    pub(crate) content: Run,
    pub(crate) offset: u32,
    pub(crate) kind: Kind,
}

/// A value with its key. Nearly every key stands at the entry's offset, or just behind a quote there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub(crate) content: Run,
    /// The offset, or the place in `Apart::keys` if `key_gap` is [`APART`].
    at: u32,
    /// A key that is too long for this is kept apart, and has the greatest.
    key_length: u16,
    key_gap: u8,
    pub(crate) kind: Kind,
}

const APART: u8 = u8::MAX;

fn clamped(length: usize) -> u16 {
    u16::try_from(length).unwrap_or(u16::MAX)
}

impl From<Value> for Entry {
    fn from(Value { content, offset, kind }: Value) -> Self {
        Self { content, at: offset, key_length: 0, key_gap: 0, kind }
    }
}

impl Entry {
    /// Equal keys have the same.
    pub(crate) fn key_length(&self) -> usize {
        self.key_length.into()
    }
}

/// What cannot be found in the source.
#[derive(Debug, Default)]
pub(crate) struct Apart {
    /// Text that differs from its spelling there, such as strings with escapes.
    text: String,
    keys: Vec<Value>,
}

impl Apart {
    pub(crate) fn with_room_for(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), keys: Vec::new() }
    }

    /// Where `text` is: in `source` if it is a slice of that, and otherwise here.
    #[inline]
    pub(crate) fn store(&mut self, source: &str, text: &str) -> Run {
        match text.as_ptr().addr().wrapping_sub(source.as_ptr().addr()) {
            start if start < source.len() => Run { start: start as u32, len: text.len() as u32 },
            _ => self.copy(source, text),
        }
    }

    fn copy(&mut self, source: &str, text: &str) -> Run {
        let start = source.len() + self.text.len();
        self.text.push_str(text);
        Run { start: start as u32, len: text.len() as u32 }
    }

    #[inline]
    pub(crate) fn member(&mut self, key: Value, value: Value) -> Entry {
        let key_length = clamped(key.content.len as usize);
        let gap = u8::try_from(key.content.start.wrapping_sub(key.offset)).unwrap_or(APART);
        let entry = Entry { at: key.offset, key_length, key_gap: gap, ..value.into() };
        if gap != APART && key_length < u16::MAX {
            return entry;
        }
        self.keys.push(key);
        Entry { at: self.keys.len() as u32 - 1, key_gap: APART, ..entry }
    }
}

/// All the text of a document.
#[derive(Clone, Copy)]
pub(crate) struct Texts<'a> {
    pub(crate) source: &'a str,
    pub(crate) apart: &'a Apart,
}

impl<'a> Texts<'a> {
    #[inline]
    pub(crate) fn of(self, run: Run) -> &'a str {
        let (text, range) = self.locate(run);
        text.get(range).unwrap_or_default()
    }

    #[inline]
    fn locate(self, run: Run) -> (&'a str, std::ops::Range<usize>) {
        match (run.start as usize).checked_sub(self.source.len()) {
            Some(start) => (&self.apart.text, start..start + run.len as usize),
            None => (self.source, run.range()),
        }
    }

    #[inline]
    fn key_run(self, entry: &Entry) -> Run {
        match entry.key_gap {
            APART => self.apart.keys[entry.at as usize].content,
            gap => Run { start: entry.at + u32::from(gap), len: entry.key_length.into() },
        }
    }

    #[inline]
    pub(crate) fn key(self, entry: &Entry) -> &'a str {
        self.of(self.key_run(entry))
    }

    // Inlined, each text is a constant, which compares without a call.
    #[inline(always)]
    pub(crate) fn is(self, run: Run, text: &str) -> bool {
        run.len as usize == text.len() && {
            let (all, range) = self.locate(run);
            all.as_bytes().get(range) == Some(text.as_bytes())
        }
    }

    #[inline(always)]
    pub(crate) fn has_key(self, entry: &Entry, key: &str) -> bool {
        entry.key_length == clamped(key.len()) && self.is(self.key_run(entry), key)
    }

    /// The byte where its key starts, or where it does if it has none.
    pub(crate) fn offset(self, entry: &Entry) -> u32 {
        if entry.key_gap == APART { self.apart.keys[entry.at as usize].offset } else { entry.at }
    }
}
