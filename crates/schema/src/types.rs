use std::ops::{BitAnd, BitOr};

use serde_json::Value;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    /// Includes the integers.
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ANY: Self = Self(127);

    const NAMED: [(&str, Self); 7] = [
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("null", Self::NULL),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|(known, _)| *known == name).map(|(_, types)| types)
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.is_f64() => Self::NUMBER,
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// `text` from a URL or a reply as a value of these types. Where text is allowed, it becomes
    /// another value only if that is sent exactly as it was spelt.
    pub fn read(self, text: &str) -> Value {
        let is_faithful = |value: &Value| {
            !self.allows(Self::STRING)
                || ((value.is_number() || value.is_boolean()) && value.to_string().as_str() == text)
        };
        let parsed = serde_json::from_str(text).ok();
        parsed
            .filter(|value| self.allows(Self::of(value)) && is_faithful(value))
            .unwrap_or_else(|| text.into())
    }

    pub fn allows(self, other: Self) -> bool {
        self & other == other
    }

    /// Whether it is `other` alone, or `other` and null.
    pub fn is_just(self, other: Self) -> bool {
        self | Self::NULL == other | Self::NULL
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let implied = move |types| types == Self::INTEGER && self.allows(Self::NUMBER);
        let present = Self::NAMED.into_iter().filter(move |&(_, t)| self.allows(t) && !implied(t));
        present.map(|(name, _)| name)
    }

    /// The value of the `type` keyword, unless every type is allowed.
    pub fn to_value(self) -> Option<Value> {
        let mut names: Vec<Value> = self.names().map(Value::from).collect();
        match names.len() {
            _ if self == Self::ANY => None,
            1 => names.pop(),
            _ => Some(names.into()),
        }
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
