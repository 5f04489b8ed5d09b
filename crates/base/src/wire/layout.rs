//! How a value is written as XML.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::soap::QName;
use crate::is_default;

/// What a schema's values look like as the content of an element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Layout {
    Scalar(Scalar),
    /// The schema's items, with spaces between them.
    List,
    Complex(Complex),
    /// One type for each of the schema's alternatives. `declared` needs no `xsi:type`.
    Derived {
        types: Vec<(String, QName)>,
        declared: Option<usize>,
    },
    /// A SOAP-encoded array. Its value has one level of lists for each dimension.
    Array {
        item_type: QName,
        dimensions: usize,
        /// The dimensions of its items, innermost first, if they are arrays with no name of their own.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        item_ranks: Vec<usize>,
    },
    /// `xsd:anyType`.
    Any,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scalar {
    /// The built-in type that it restricts.
    pub builtin: String,
    /// Only where the message is encoded, and so names every value's type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub type_name: Option<QName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_digits: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fraction_digits: Option<u64>,
    /// A number under a pattern, whose value is the text that it is written as.
    #[serde(default, skip_serializing_if = "is_default")]
    pub as_text: bool,
    /// A union that has names among its other values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_names: bool,
    /// Binary content whose element takes an `xmime:contentType`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_media_type: bool,
    /// Its enumeration as the schema spells it, for a derived type that adds a pattern.
    #[serde(skip)]
    pub spellings: Vec<String>,
}

/// The range of a built-in integer type.
pub fn integer_range(builtin: &str) -> Option<(i128, i128)> {
    Some(match builtin {
        "byte" => (i8::MIN.into(), i8::MAX.into()),
        "short" => (i16::MIN.into(), i16::MAX.into()),
        "int" => (i32::MIN.into(), i32::MAX.into()),
        "long" => (i64::MIN.into(), i64::MAX.into()),
        "unsignedByte" => (0, u8::MAX.into()),
        "unsignedShort" => (0, u16::MAX.into()),
        "unsignedInt" => (0, u32::MAX.into()),
        "unsignedLong" => (0, u64::MAX.into()),
        "integer" => (i128::MIN, i128::MAX),
        "nonNegativeInteger" => (0, i128::MAX),
        "positiveInteger" => (1, i128::MAX),
        "nonPositiveInteger" => (i128::MIN, 0),
        "negativeInteger" => (i128::MIN, -1),
        _ => return None,
    })
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Complex {
    /// The type's own name, by which a reply's `xsi:type` is known to say nothing new.
    /// It changes no request, so it is not part of what is approved.
    #[serde(default, skip_serializing)]
    pub local_name: Option<String>,
    /// Only where the message is encoded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub type_name: Option<QName>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Member>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_text: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub content: Vec<Particle>,
}

/// An element or an attribute, and the key of its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub key: String,
    #[serde(flatten)]
    pub name: QName,
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    /// The element is written once for each item of its value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeats: bool,
    /// Its only possible text, which is written unasked where the member is not optional.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Particle {
    Element(Member),
    Any {
        key: String,
        optional: bool,
    },
    /// A group that repeats as a whole. Each item of the value is one round of it.
    Rounds {
        key: String,
        optional: bool,
    },
    Sequence {
        optional: bool,
        parts: Vec<Particle>,
    },
    Choice {
        optional: bool,
        parts: Vec<Particle>,
    },
}

impl Particle {
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Sequence { parts, .. } | Self::Choice { parts, .. } => parts,
            _ => &[],
        }
    }

    /// The particles that have a value, in order.
    pub fn leaves(&self) -> Vec<&Self> {
        match self.key() {
            Some(_) => vec![self],
            None => self.parts().iter().flat_map(Self::leaves).collect(),
        }
    }

    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Element(Member { key, .. })
            | Self::Any { key, .. }
            | Self::Rounds { key, .. } => Some(key),
            _ => None,
        }
    }

    pub fn keys(&self) -> Vec<&str> {
        self.leaves().into_iter().filter_map(Self::key).collect()
    }

    pub fn is_optional(&self) -> bool {
        match self {
            Self::Element(Member { optional, .. })
            | Self::Any { optional, .. }
            | Self::Rounds { optional, .. }
            | Self::Sequence { optional, .. }
            | Self::Choice { optional, .. } => *optional,
        }
    }

    /// Whether it may write nothing at all.
    pub fn may_be_empty(&self) -> bool {
        match self {
            _ if self.is_optional() => true,
            Self::Sequence { parts, .. } => parts.iter().all(Self::may_be_empty),
            Self::Choice { parts, .. } => parts.is_empty() || parts.iter().any(Self::may_be_empty),
            _ => false,
        }
    }

    /// The fewest keys that a value must have. A choice takes its cheapest branch.
    pub fn least_keys(&self) -> Vec<&str> {
        match self {
            _ if self.is_optional() => Vec::new(),
            Self::Element(Member { fixed: Some(_), .. }) => Vec::new(),
            Self::Sequence { parts, .. } => parts.iter().flat_map(Self::least_keys).collect(),
            Self::Choice { .. } if self.may_be_empty() => Vec::new(),
            Self::Choice { parts, .. } => {
                // A branch of fixed values is still taken only by naming one.
                let branches = parts.iter().map(|part| match part.least_keys() {
                    keys if keys.is_empty() => part.keys().into_iter().take(1).collect(),
                    keys => keys,
                });
                branches.min_by_key(Vec::len).unwrap_or_default()
            }
            _ => self.keys(),
        }
    }

    /// A choice's branches, as `a, b + c, d`.
    pub fn branches(&self) -> String {
        self.parts().iter().map(|part| part.keys().join(" + ")).collect::<Vec<_>>().join(", ")
    }
}

impl Complex {
    /// The fewest elements that a value must have.
    pub fn least_keys(&self) -> Vec<&str> {
        self.content.iter().flat_map(Particle::least_keys).collect()
    }

    /// Tells a model of the choices, which a listed schema does not show.
    pub fn choices_note(&self) -> String {
        let (mut notes, mut waiting) = (Vec::new(), self.content.iter().rev().collect::<Vec<_>>());
        while let Some(particle) = waiting.pop() {
            if matches!(particle, Particle::Choice { parts, .. } if parts.len() > 1) {
                let count = if particle.least_keys().is_empty() { "at most" } else { "exactly" };
                notes.push(format!(
                    "Give {count} one of: {}.",
                    crate::text::shorten(&particle.branches(), 160)
                ));
            }
            waiting.extend(particle.parts().iter().rev());
        }
        notes.truncate(2);
        notes.join(" ")
    }
}
