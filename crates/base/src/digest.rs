use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::canonical::Encoder;

/// A SHA-256, written `sha256:` and 64 hex digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The first `digits` hex digits: a label for people, too short to bind anything.
    pub fn short(&self, digits: usize) -> String {
        let mut text = hex::encode(self.0);
        text.truncate(digits);
        text
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        write!(f, "sha256:{}", str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut bytes = [0; 32];
        text.strip_prefix("sha256:")
            .and_then(|digits| hex::decode_to_slice(digits, &mut bytes).ok())
            .map(|()| Self(bytes))
            .ok_or("a digest is `sha256:` and 64 hex digits")
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for Digest {
    fn schema_name() -> Cow<'static, str> {
        "Digest".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^sha256:[0-9a-f]{64}$"})
    }
}

/// Hashes a sequence of fields so that no two sequences give the same bytes.
#[derive(Clone, Default)]
pub struct Hasher(Encoder);

impl Hasher {
    #[inline]
    pub fn count(&mut self, count: usize) -> &mut Self {
        self.0.count(count);
        self
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0.text(text);
        self
    }

    #[inline]
    pub fn digest(&mut self, digest: &Digest) -> &mut Self {
        self.0.bytes.extend_from_slice(&digest.0);
        self
    }

    /// A JSON value, whatever its key order. Integers keep every digit, and `1.0` is `1`.
    pub fn json(&mut self, value: &Value) -> &mut Self {
        self.as_json(value)
    }

    /// The same as [`json`](Self::json) of what `value` serializes to.
    pub fn as_json(&mut self, value: &impl Serialize) -> &mut Self {
        self.0.json(value);
        self
    }

    /// The digest of the fields so far. The hasher is then empty, and can be used again.
    pub fn finish(&mut self) -> Digest {
        let digest = Digest::of(&self.0.bytes);
        self.0.bytes.clear();
        digest
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn hash(value: Value) -> Digest {
        Hasher::default().json(&value).finish()
    }

    #[test]
    fn spelling_does_not_matter_and_content_does() {
        assert_eq!(hash(json!({"a": 1.0, "b": [2]})), hash(json!({"b": [2], "a": 1})));
        assert_ne!(hash(json!(9007199254740992u64)), hash(json!(9007199254740993u64)));
        assert_ne!(hash(json!(["ab", "c"])), hash(json!(["a", "bc"])));
        assert_ne!(hash(json!("1")), hash(json!(1)));
    }

    #[test]
    fn the_encoding_of_json_is_fixed() {
        let mut fields = Hasher::default();
        fields.text("object").count(2).text("aa").text("array").count(3);
        fields.text("null").text("true").text("number").text("-1.5");
        fields.text("b").text("string").text("c");
        assert_eq!(hash(json!({"b": "c", "aa": [null, true, -1.5]})), fields.finish());
    }

    #[test]
    fn a_value_hashes_as_its_json_does() {
        #[derive(Serialize)]
        enum Shape {
            Unit,
            Newtype(Option<u8>),
            Tuple(char, f32),
            Struct { z: (i64, ()), a: Vec<Shape> },
        }
        let inner = vec![Shape::Unit, Shape::Newtype(None), Shape::Tuple('é', 0.5)];
        let value = Shape::Struct { z: (-1, ()), a: inner };
        assert_eq!(Hasher::default().as_json(&value).finish(), hash(json!(value)));
        let numbered = std::collections::BTreeMap::from([(2, 1), (10, 3)]);
        assert_eq!(Hasher::default().as_json(&numbered).finish(), hash(json!({"2": 1, "10": 3})));
    }

    #[test]
    fn a_digest_reads_back_and_a_short_one_is_refused() {
        let digest = Digest::of("abc");
        assert!(digest.to_string().starts_with("sha256:ba7816bf"));
        assert_eq!(Digest::try_from(digest.to_string()), Ok(digest));
        assert!(Digest::try_from("sha256:ba78".to_owned()).is_err());
    }
}
