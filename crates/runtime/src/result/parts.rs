//! Cuts a body into parts that each fit a budget. Together they hold all of it.

use std::fmt::Write as _;

use serde_json::Value;
use toolkiln_base::text;

use crate::json_text::{Json, unquoted};

const MAX_DEPTH: usize = 32;
const MAX_PATH_BYTES: usize = 200;

/// Valid JSON with the nesting of the whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub(crate) json: String,
    /// The paths of its first and last element.
    pub(crate) from: String,
    pub(crate) through: String,
    /// How many items the outermost list that was cut has in all.
    pub(crate) items: Option<usize>,
}

/// Ends each part after a line where that leaves it at least half full.
pub(crate) fn of_text(mut rest: &str, room: usize) -> Vec<&str> {
    let mut parts = Vec::new();
    while rest.len() > room {
        let most = text::prefix(rest, room.max(char::MAX.len_utf8()));
        let end = most.rfind('\n').filter(|at| *at >= room / 2).map_or(most.len(), |at| at + 1);
        parts.push(&rest[..end]);
        rest = &rest[end..];
    }
    parts.extend(Some(rest).filter(|rest| !rest.is_empty() || parts.is_empty()));
    parts
}

/// None if something that cannot be cut, such as a key, is too long or too deep.
pub(crate) fn of_json(json: Json<'_>, room: usize) -> Option<Vec<Part>> {
    let mut packer = Packer { room, ..Packer::default() };
    packer.put(Place::Root, json)?;
    packer.flush();
    Some(packer.done)
}

#[derive(Clone, Copy)]
enum Place<'j> {
    Root,
    Item(usize),
    /// Under this key, as it is written.
    Member(&'j str),
}

impl Place<'_> {
    /// What is written before the value, with a comma.
    fn bytes(self) -> usize {
        if let Self::Member(key) = self { key.len() + 2 } else { 1 }
    }
}

/// A list or an object that is being cut.
struct Frame<'j> {
    place: Place<'j>,
    /// None for an object.
    items: Option<usize>,
}

#[derive(Default)]
struct Packer<'j> {
    room: usize,
    frames: Vec<Frame<'j>>,
    /// How many of the frames are open in the present part.
    open: usize,
    part: Part,
    /// The last element that was written, if it is in the innermost frame.
    last: Option<Place<'j>>,
    done: Vec<Part>,
}

impl<'j> Packer<'j> {
    fn put(&mut self, place: Place<'j>, value: Json<'j>) -> Option<()> {
        let framing = |frames: &[Frame<'_>]| -> usize {
            place.bytes() + frames.iter().map(|frame| frame.place.bytes() + 2).sum::<usize>()
        };
        let when_empty = self.room.checked_sub(framing(&self.frames))?;
        let used = self.part.json.len() + self.open + framing(&self.frames[self.open..]);
        let (size, can_open) = (value.0.len(), value.is_list() || value.is_object());
        // A record stays whole if any part can hold it. Another value does, unless that wastes this part.
        let is_record = matches!(place, Place::Item(_));
        let stays_whole = size <= when_empty && (is_record || !can_open || used > self.room / 2);
        if used + size <= self.room {
            self.write(place, value.0);
        } else if stays_whole {
            self.flush();
            self.write(place, value.0);
        } else if when_empty < self.room / 4 || self.frames.len() >= MAX_DEPTH {
            return None;
        } else if can_open {
            if is_record {
                self.flush();
            }
            self.cut(place, value)?;
        } else {
            let whole: String = serde_json::from_str(value.0).ok()?;
            self.cut_string(place, &whole, when_empty)?;
        }
        Some(())
    }

    fn cut(&mut self, place: Place<'j>, value: Json<'j>) -> Option<()> {
        let mut elements: Vec<_> = value
            .elements()
            .enumerate()
            .map(|(at, (key, value))| (key.map_or(Place::Item(at), Place::Member), value))
            .collect();
        if value.is_object() {
            // Totals and cursors often follow the records, and belong in the first part.
            elements.sort_by_key(|(_, value)| value.0.len() > self.room / 4);
        }
        self.note_last();
        self.frames.push(Frame { place, items: value.is_list().then_some(elements.len()) });
        elements.into_iter().try_for_each(|(place, value)| self.put(place, value))?;
        self.note_last();
        self.close_to(self.frames.len() - 1);
        self.frames.pop();
        Some(())
    }

    /// Each piece has a part to itself, under the same key or at the same place.
    fn cut_string(&mut self, place: Place<'j>, mut rest: &str, room: usize) -> Option<()> {
        while !rest.is_empty() {
            // Escapes make a piece longer than its text.
            let mut most = room;
            let (length, piece) = loop {
                let start = Some(text::prefix(rest, most)).filter(|start| !start.is_empty())?;
                let piece = Value::from(start).to_string();
                if piece.len() <= room {
                    break (start.len(), piece);
                }
                most = start.len() * room / piece.len();
            };
            if self.part.json.len() + piece.len() + self.open > room {
                self.flush();
            }
            self.write(place, &piece);
            rest = &rest[length..];
            if !rest.is_empty() {
                self.flush();
            }
        }
        Some(())
    }

    fn write(&mut self, place: Place<'j>, value: &str) {
        if self.part.json.is_empty() {
            self.part.from = self.path(place);
        }
        let openers = self.frames[self.open..]
            .iter()
            .map(|frame| (frame.place, if frame.items.is_some() { "[" } else { "{" }));
        let json = &mut self.part.json;
        for (place, text) in openers.chain([(place, value)]) {
            if !json.is_empty() && !json.ends_with(['[', '{']) {
                json.push(',');
            }
            if let Place::Member(key) = place {
                json.extend([key, ":"]);
            }
            json.push_str(text);
        }
        (self.open, self.last) = (self.frames.len(), Some(place));
        self.part.items = self.part.items.or(self.frames.iter().find_map(|frame| frame.items));
    }

    fn note_last(&mut self) {
        if let Some(place) = self.last.take() {
            self.part.through = self.path(place);
        }
    }

    fn close_to(&mut self, depth: usize) {
        for frame in self.frames[..self.open].iter().skip(depth).rev() {
            self.part.json.push(if frame.items.is_some() { ']' } else { '}' });
        }
        self.open = self.open.min(depth);
    }

    fn flush(&mut self) {
        self.note_last();
        self.close_to(0);
        if !self.part.json.is_empty() {
            self.done.push(std::mem::take(&mut self.part));
        }
    }

    /// In JMESPath, so that it can be selected.
    fn path(&self, last: Place<'_>) -> String {
        let mut path = String::new();
        for place in self.frames.iter().map(|frame| frame.place).chain([last]) {
            let _ = match place {
                Place::Root => Ok(()),
                Place::Item(at) => write!(path, "[{at}]"),
                Place::Member(key) => write!(path, ".{}", text::jmespath_name(&unquoted(key))),
            };
        }
        let path = path.strip_prefix('.').unwrap_or(if path.is_empty() { "@" } else { &path });
        text::shorten(path, MAX_PATH_BYTES).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parts(value: &Value, room: usize) -> Option<Vec<Part>> {
        of_json(Json(&value.to_string()), room)
    }

    /// Every scalar with the keys that lead to it. Strings are taken apart, since they may be cut.
    fn leaves(value: &Value, path: &str, found: &mut Vec<String>) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| leaves(item, path, found)),
            Value::Object(members) => members
                .iter()
                .for_each(|(key, value)| leaves(value, &format!("{path}.{key}"), found)),
            Value::String(text) => found.extend(text.chars().map(|c| format!("{path}={c}"))),
            other => found.push(format!("{path}={other}")),
        }
    }

    #[test]
    fn records_stay_whole_and_totals_come_first() {
        let rows: Vec<_> = (0..100).map(|n| json!({"id": n, "tags": ["a", "b"]})).collect();
        let parts = parts(&json!({"the rows": rows, "total": 100}), 200).unwrap();
        let read = |part: &Part| serde_json::from_str::<Value>(&part.json).unwrap();
        assert_eq!(read(&parts[0]), json!({"total": 100, "the rows": rows[..6]}));
        let Part { from, through, items, .. } = &parts[1];
        assert_eq!(
            (&**from, &**through, *items),
            (r#""the rows"[6]"#, r#""the rows"[12]"#, Some(100))
        );
        let all = parts.iter().flat_map(|part| read(part)["the rows"].as_array().unwrap().clone());
        assert_eq!(all.collect::<Vec<_>>(), rows);
    }

    #[test]
    fn at_any_size_parts_are_valid_fit_and_lose_nothing() {
        let long = "é\"\n\u{1}[".repeat(40);
        let value =
            json!([{"a": [1, [2.5, {}], long], "key": {"c": null, "d": long}}, [], "{", long, 7]);
        let mut wanted = Vec::new();
        leaves(&value, "", &mut wanted);
        wanted.sort();
        for room in 40..value.to_string().len() + 5 {
            let mut found = Vec::new();
            for part in parts(&value, room).unwrap() {
                assert!(part.json.len() <= room, "{room}: {}", part.json);
                leaves(&serde_json::from_str(&part.json).unwrap(), "", &mut found);
            }
            found.sort();
            assert_eq!(found, wanted, "{room}");
        }
    }

    #[test]
    fn what_cannot_be_cut_as_json_is_left_to_be_cut_as_text() {
        assert!(parts(&json!({"k".repeat(99): 1}), 50).is_none());
        assert!(of_json(Json(&format!("{}{}", "[".repeat(9000), "]".repeat(9000))), 999).is_none());
        assert_eq!(of_text("one\ntwo\néééé", 6), ["one\n", "two\n", "ééé", "é"]);
    }
}
