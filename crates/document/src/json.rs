use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use toolkiln_base::Diagnostic;

use crate::builder::Builder;
use crate::entry::Value;
use crate::{Kind, Source};

pub(crate) fn parse(source: &Source) -> Result<Builder<'_>, Diagnostic> {
    let mut reader = Reader { builder: Builder::new(source), offset: 0, refusal: None };
    let mut json = serde_json::Deserializer::from_str(&source.text);
    // The builder has its own limit, with its own message.
    json.disable_recursion_limit();
    match reader.deserialize(&mut json).and_then(|root| json.end().map(|()| root)) {
        Ok(root) => {
            reader.builder.push(root);
            Ok(reader.builder)
        }
        Err(error) => Err(reader.refusal.unwrap_or_else(|| syntax_error(source, &error))),
    }
}

fn syntax_error(source: &Source, error: &serde_json::Error) -> Diagnostic {
    let earlier_lines = source.text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    let diagnostic = Diagnostic::error("input::syntax", format!("invalid JSON: {cause}"))
        .at(source.excerpt(offset));
    match source.text.as_bytes().get(offset) {
        _ if error.is_eof() => diagnostic.help("the file ends early; was it cut off?"),
        Some(b'/') => diagnostic.help("JSON has no comments; remove this one"),
        Some(b'\'' | 0xE2) => diagnostic.help("JSON needs plain double quotes"),
        _ => diagnostic,
    }
}

struct Reader<'a> {
    builder: Builder<'a>,
    /// The last position known. serde gives none, but a borrowed string's address does.
    offset: u32,
    refusal: Option<Diagnostic>,
}

impl Reader<'_> {
    fn written<E>(&mut self, kind: Kind, text: fmt::Arguments<'_>) -> Result<Value, E> {
        Ok(Value { kind, content: self.builder.write(text), offset: self.offset })
    }

    #[cold]
    fn refuse<E: de::Error>(&mut self, refusal: Diagnostic) -> E {
        self.refusal = Some(refusal);
        E::custom("refused")
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value { offset: self.offset, ..Value::default() })
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        self.written(Kind::Bool, format_args!("{flag}"))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        self.written(Kind::Number, format_args!("{number}"))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        self.written(Kind::Number, format_args!("{number}"))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        self.written(Kind::Number, format_args!("{number:?}"))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        self.written(Kind::String, format_args!("{text}"))
    }

    #[inline]
    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Value, E> {
        let content = self.builder.store(text);
        self.offset = content.start.saturating_sub(1);
        Ok(Value { kind: Kind::String, content, offset: self.offset })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let offset = self.offset;
        let open = self.builder.open(offset).map_err(|refusal| self.refuse(refusal))?;
        while let Some(item) = items.next_element_seed(&mut *self)? {
            self.builder.push(item);
        }
        let content =
            self.builder.close(open, Kind::List).map_err(|refusal| self.refuse(refusal))?;
        Ok(Value { kind: Kind::List, content, offset })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let open = self.builder.open(self.offset).map_err(|refusal| self.refuse(refusal))?;
        let mut first_key = None;
        while let Some(key) = members.next_key_seed(&mut *self)? {
            first_key.get_or_insert(key.offset);
            let value = members.next_value_seed(&mut *self)?;
            self.builder.push_member(key, value);
        }
        let content =
            self.builder.close(open, Kind::Map).map_err(|refusal| self.refuse(refusal))?;
        let offset = first_key.unwrap_or(self.offset);
        Ok(Value { kind: Kind::Map, content, offset })
    }
}
