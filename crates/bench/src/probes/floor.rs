//! The least that any program does to load a JSON description: read, hash and parse it.
//!
//! The parse is serde_json's, into one flat array of 12-byte tokens whose strings stay in the file's
//! buffer. It builds no map and looks for no duplicate key. It shares no code with toolkiln's loader,
//! so a slower loader cannot raise the floor.

use std::fmt;
use std::hint::black_box;
use std::io::{Write, stdout};
use std::path::Path;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use sha2::{Digest, Sha256};

use crate::Result;

#[expect(dead_code, reason = "the floor is to build the tokens, and not to use them")]
enum Token {
    Null,
    Bool(bool),
    Number([u8; 8]),
    /// A start and a length in the file.
    Text(u32, u32),
    /// The same in [`Tape::unescaped`].
    Unescaped(u32, u32),
    /// Each has the place of the token that follows its content.
    List(u32),
    Map(u32),
}

struct Tape<'a> {
    file: &'a str,
    tokens: Vec<Token>,
    unescaped: String,
}

type Parsed<E> = std::result::Result<(), E>;

impl Tape<'_> {
    fn push<E>(&mut self, token: Token) -> Parsed<E> {
        self.tokens.push(token);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Tape<'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Parsed<D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Tape<'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Parsed<E> {
        self.push(Token::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Parsed<E> {
        self.push(Token::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Parsed<E> {
        self.push(Token::Number(number.to_ne_bytes()))
    }

    fn visit_u64<E>(self, number: u64) -> Parsed<E> {
        self.push(Token::Number(number.to_ne_bytes()))
    }

    fn visit_f64<E>(self, number: f64) -> Parsed<E> {
        self.push(Token::Number(number.to_ne_bytes()))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Parsed<E> {
        let start = text.as_ptr().addr() - self.file.as_ptr().addr();
        self.push(Token::Text(start as u32, text.len() as u32))
    }

    fn visit_str<E>(self, text: &str) -> Parsed<E> {
        let start = self.unescaped.len();
        self.unescaped.push_str(text);
        self.push(Token::Unescaped(start as u32, text.len() as u32))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Parsed<A::Error> {
        let at = self.tokens.len();
        self.tokens.push(Token::Null);
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.tokens[at] = Token::List(self.tokens.len() as u32);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Parsed<A::Error> {
        let at = self.tokens.len();
        self.tokens.push(Token::Null);
        while members.next_key_seed(&mut *self)?.is_some() {
            members.next_value_seed(&mut *self)?;
        }
        self.tokens[at] = Token::Map(self.tokens.len() as u32);
        Ok(())
    }
}

pub(super) fn run(path: &Path) -> Result {
    let file = std::fs::read_to_string(path)?;
    let digest: String = Sha256::digest(&file).iter().map(|byte| format!("{byte:02x}")).collect();
    // Room that is never touched costs nothing, and growing would copy.
    let (tokens, unescaped) =
        (Vec::with_capacity(file.len() / 4), String::with_capacity(file.len()));
    let mut tape = Tape { file: &file, tokens, unescaped };
    let mut json = serde_json::Deserializer::from_str(&file);
    tape.deserialize(&mut json)?;
    json.end()?;
    Ok(writeln!(stdout(), "sha256:{digest}, {} tokens", black_box(&tape).tokens.len())?)
}
