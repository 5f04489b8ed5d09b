//! The bytes that are hashed for a sequence of fields. No two sequences give the same bytes.
//!
//! Stored approvals depend on this encoding: it must never change.

use std::ops::Range;

use serde::Serialize;
use serde::ser::{self, Error as _};
use serde_json::Error;

const COUNT_BYTES: usize = size_of::<u64>();

/// Writes a value as the JSON that it stands for, without building that JSON.
#[derive(Clone, Default)]
pub(crate) struct Encoder {
    pub(crate) bytes: Vec<u8>,
    /// The members of every object that is still open.
    members: Vec<Member>,
    is_at_key: bool,
}

#[derive(Clone)]
struct Member {
    key: Range<usize>,
    end: usize,
}

impl Encoder {
    #[inline]
    pub(crate) fn count(&mut self, count: usize) {
        self.bytes.extend_from_slice(&(count as u64).to_be_bytes());
    }

    #[inline]
    pub(crate) fn text(&mut self, text: &str) {
        self.count(text.len());
        self.bytes.extend_from_slice(text.as_bytes());
    }

    /// What JSON cannot hold is null.
    pub(crate) fn json(&mut self, value: &impl Serialize) {
        let start = self.bytes.len();
        let written = value.serialize(&mut *self);
        // Only a type can cause this, and then all of its values would share one digest.
        debug_assert!(written.is_ok(), "this type has no JSON to hash: {written:?}");
        if written.is_err() {
            self.bytes.truncate(start);
            self.members.clear();
            self.is_at_key = false;
            self.text("null");
        }
    }

    fn number(&mut self, number: impl ToString) -> Result<(), Error> {
        // As a key, it is text in JSON too.
        if !std::mem::take(&mut self.is_at_key) {
            self.text("number");
        }
        self.text(&number.to_string());
        Ok(())
    }

    #[inline]
    fn open(&mut self, kind: &str) -> Open<'_> {
        self.text(kind);
        self.count(0);
        Open { start: self.bytes.len(), first: self.members.len(), count: 0, encoder: self }
    }

    /// A variant with content is an object of one member.
    #[inline]
    fn variant(&mut self, name: &str) -> &mut Self {
        self.text("object");
        self.count(1);
        self.text(name);
        self
    }
}

/// An array or an object, whose count is filled in at its end.
pub(crate) struct Open<'a> {
    encoder: &'a mut Encoder,
    start: usize,
    /// Where its members start among the encoder's.
    first: usize,
    count: u64,
}

impl Open<'_> {
    fn item(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        self.count += 1;
        value.serialize(&mut *self.encoder)
    }

    fn key(&mut self, key: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        let encoder = &mut *self.encoder;
        let start = encoder.bytes.len() + COUNT_BYTES;
        encoder.is_at_key = true;
        key.serialize(&mut *encoder)?;
        if encoder.is_at_key {
            return Err(Error::custom("a key must be text"));
        }
        encoder.members.push(Member { key: start..encoder.bytes.len(), end: encoder.bytes.len() });
        Ok(())
    }

    fn value(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        self.item(value)?;
        if let Some(member) = self.encoder.members.last_mut() {
            member.end = self.encoder.bytes.len();
        }
        Ok(())
    }

    fn close(self) -> Result<(), Error> {
        let Encoder { bytes, members, .. } = self.encoder;
        bytes[self.start - COUNT_BYTES..self.start].copy_from_slice(&self.count.to_be_bytes());
        let own = &mut members[self.first..];
        // Keys mostly differ at once, sooner than a call to compare slices returns.
        let order = |a: &Member, b: &Member| bytes[a.key.clone()].iter().cmp(&bytes[b.key.clone()]);
        if !own.is_sorted_by(|a, b| order(a, b).is_le()) {
            own.sort_unstable_by(order);
            let end = bytes.len();
            for member in own {
                bytes.extend_from_within(member.key.start - COUNT_BYTES..member.end);
            }
            bytes.drain(self.start..end);
        }
        members.truncate(self.first);
        Ok(())
    }
}

macro_rules! integers {
    ($($method:ident $type:ty,)*) => {$(
        fn $method(self, number: $type) -> Result<(), Error> {
            self.number(number)
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Encoder {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Open<'a>;
    type SerializeTuple = Open<'a>;
    type SerializeTupleStruct = Open<'a>;
    type SerializeTupleVariant = Open<'a>;
    type SerializeMap = Open<'a>;
    type SerializeStruct = Open<'a>;
    type SerializeStructVariant = Open<'a>;

    integers! {
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64,
    }

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        if number.is_finite() { self.number(number) } else { self.serialize_unit() }
    }

    #[inline]
    fn serialize_bool(self, flag: bool) -> Result<(), Error> {
        self.text(if flag { "true" } else { "false" });
        Ok(())
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_at_key) {
            self.text("string");
        }
        self.text(text);
        Ok(())
    }

    fn serialize_char(self, c: char) -> Result<(), Error> {
        self.collect_str(&c)
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Error> {
        self.collect_seq(bytes)
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.text("null");
        Ok(())
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_unit_struct(self, _: &str) -> Result<(), Error> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Result<(), Error> {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.variant(name))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Open<'a>, Error> {
        Ok(self.open("array"))
    }

    fn serialize_tuple(self, _: usize) -> Result<Open<'a>, Error> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Open<'a>, Error> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        _: usize,
    ) -> Result<Open<'a>, Error> {
        self.variant(name).serialize_seq(None)
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Open<'a>, Error> {
        Ok(self.open("object"))
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Open<'a>, Error> {
        self.serialize_map(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        _: usize,
    ) -> Result<Open<'a>, Error> {
        self.variant(name).serialize_map(None)
    }
}

/// Implements one of serde's traits for containers. Each method passes its arguments on, in order.
macro_rules! containers {
    ($($trait:ident { $($method:ident($($key:ident)?) => $add:ident,)* })*) => {$(
        impl ser::$trait for Open<'_> {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Result<(), Error> {
                $(self.key($key)?;)?
                self.$add(value)
            })*

            fn end(self) -> Result<(), Error> {
                self.close()
            }
        }
    )*};
}

containers! {
    SerializeSeq { serialize_element() => item, }
    SerializeTuple { serialize_element() => item, }
    SerializeTupleStruct { serialize_field() => item, }
    SerializeTupleVariant { serialize_field() => item, }
    SerializeMap { serialize_key() => key, serialize_value() => value, }
    SerializeStruct { serialize_field(name) => value, }
    SerializeStructVariant { serialize_field(name) => value, }
}
