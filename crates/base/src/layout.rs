//! JSON with a line for each entry of its first levels, so that a changed entry is a changed line.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lists {
    OnOneLine,
    LikeMappings,
}

/// `value` with `levels` levels spread over lines, and a line feed at its end.
pub fn spread(value: &impl Serialize, levels: usize, lists: Lists) -> serde_json::Result<String> {
    let lines = Lines { levels, lists, depth: 0, spread: 0, is_empty: false };
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, lines))?;
    bytes.push(b'\n');
    String::from_utf8(bytes).map_err(serde::ser::Error::custom)
}

struct Lines {
    levels: usize,
    lists: Lists,
    /// How many lists and mappings are open, and how many of the outer ones are spread.
    depth: usize,
    spread: usize,
    /// Nothing has followed the last opening bracket.
    is_empty: bool,
}

impl Lines {
    fn is_spread(&self) -> bool {
        self.depth == self.spread
    }

    fn new_line<W: Write + ?Sized>(&self, out: &mut W) -> io::Result<()> {
        out.write_all(b"\n")?;
        (0..self.spread).try_for_each(|_| out.write_all(b"  "))
    }

    fn open(&mut self, may_spread: bool) {
        self.spread += usize::from(may_spread && self.is_spread() && self.depth < self.levels);
        (self.depth, self.is_empty) = (self.depth + 1, true);
    }

    fn entry<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.is_empty = false;
        if !is_first {
            out.write_all(b",")?;
        }
        if self.is_spread() { self.new_line(out) } else { Ok(()) }
    }

    fn close<W: Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        let (was_spread, was_empty) = (self.is_spread(), std::mem::take(&mut self.is_empty));
        self.depth -= 1;
        self.spread -= usize::from(was_spread);
        if was_spread && !was_empty {
            self.new_line(out)?;
        }
        out.write_all(bracket)
    }
}

impl Formatter for Lines {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(self.lists == Lists::LikeMappings);
        out.write_all(b"[")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.entry(out, first)
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(true);
        out.write_all(b"{")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.entry(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(if self.is_spread() { b": " } else { b":" })
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_first_levels_are_spread() {
        let value = json!({"a": {"b": {"c": [1, 2]}, "d": {}}, "e": [{"f": 1}, []], "g": {}});
        let with = |list: &str| {
            let first = "\"a\": {\n    \"b\": {\"c\":[1,2]},\n    \"d\": {}\n  }";
            format!("{{\n  {first},\n  \"e\": {list},\n  \"g\": {{}}\n}}\n")
        };
        assert_eq!(spread(&value, 2, Lists::OnOneLine).unwrap(), with("[{\"f\":1},[]]"));
        assert_eq!(
            spread(&value, 2, Lists::LikeMappings).unwrap(),
            with("[\n    {\"f\":1},\n    []\n  ]")
        );
        assert_eq!(spread(&value, 9, Lists::LikeMappings).unwrap(), format!("{value:#}\n"));
    }
}
