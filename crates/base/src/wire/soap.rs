//! The names in a SOAP message, and how an operation is called.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::layout::{Complex, Layout, Member, Particle, Scalar, integer_range};
use crate::is_default;

/// The member that names a derived type.
pub const TYPE_KEY: &str = "_type";
/// The member that holds an element's text, beside its attributes or children.
pub const TEXT_KEY: &str = "_text";
/// The member that holds XML for a wildcard.
pub const ANY_KEY: &str = "_any";
/// The member that holds the rounds of a repeating group, in order.
pub const ROUNDS_KEY: &str = "_items";
/// The member that marks a nil element in a reply, beside its attributes.
pub const NIL_KEY: &str = "_nil";

pub const XSD: &str = "http://www.w3.org/2001/XMLSchema";
pub const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
pub const XML: &str = "http://www.w3.org/XML/1998/namespace";
pub const XMIME: &str = "http://www.w3.org/2005/05/xmlmime";
pub const SOAP_ENCODING: &str = "http://schemas.xmlsoap.org/soap/encoding/";

/// An XML name. An empty namespace is none.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct QName {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub local: String,
}

impl QName {
    pub fn new(namespace: &str, local: &str) -> Self {
        Self { namespace: namespace.to_owned(), local: local.to_owned() }
    }

    /// Reads the form that names have in JSON: `{namespace}local`, or `local` alone.
    pub fn from_expanded(text: &str) -> Option<Self> {
        let (namespace, local) =
            text.strip_prefix('{').and_then(|rest| rest.split_once('}')).unwrap_or(("", text));
        is_xml_name(local).then(|| Self::new(namespace, local))
    }

    pub fn expanded(&self) -> String {
        match self.namespace.as_str() {
            "" => self.local.clone(),
            namespace => format!("{{{namespace}}}{}", self.local),
        }
    }
}

/// Whether `text` can be the local part of an XML name.
#[inline]
pub fn is_xml_name(text: &str) -> bool {
    // A table is the quickest test of the characters that nearly all names keep to.
    const USUAL: [bool; 256] = {
        let (mut usual, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            usual[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        usual
    };
    let is_usual = text.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && text.bytes().all(|byte| USUAL[usize::from(byte)]);
    // A prefixed name is common too, and its colon settles it sooner than the full test.
    is_usual || (!text.bytes().any(|byte| byte == b':') && has_name_characters(text))
}

fn has_name_characters(text: &str) -> bool {
    let may_start = |c: char| {
        matches!(c, 'A'..='Z' | 'a'..='z' | '_' | '\u{C0}'..='\u{2FF}' | '\u{370}'..='\u{1FFF}' | '\u{200C}' | '\u{200D}'
            | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}'
            | '\u{FDF0}'..='\u{FFFD}' | '\u{10000}'..='\u{EFFFF}')
            && !matches!(c, '\u{D7}' | '\u{F7}' | '\u{37E}')
    };
    let may_follow = |c: char| matches!(c, '0'..='9' | '-' | '.' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}' | '\u{2040}');
    text.starts_with(may_start) && text.chars().all(|c| may_start(c) || may_follow(c))
}

/// `text` with the words that `change` has another form for replaced, and the spaces kept.
pub fn map_words(text: &str, mut change: impl FnMut(&str) -> Option<String>) -> String {
    let piece = |piece: &str| {
        let word = piece.trim_ascii_end();
        change(word).map_or_else(|| piece.to_owned(), |new| new + &piece[word.len()..])
    };
    text.split_inclusive(|c: char| c.is_ascii_whitespace()).map(piece).collect()
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum SoapVersion {
    #[serde(rename = "1.1")]
    V11,
    #[serde(rename = "1.2")]
    V12,
}

impl SoapVersion {
    pub fn envelope_namespace(self) -> &'static str {
        match self {
            Self::V11 => "http://schemas.xmlsoap.org/soap/envelope/",
            Self::V12 => "http://www.w3.org/2003/05/soap-envelope",
        }
    }
}

/// The fixed part of a SOAP request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Soap {
    pub version: SoapVersion,
    pub action: String,
    /// The element around the arguments. Without one they go straight into the SOAP body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrapper: Option<QName>,
    pub body: Complex,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<Member>,
    /// Every value names its type, as SOAP encoding asks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub encoded: bool,
    /// The keys of the headers that are encoded too. Each header has a `use` of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub encoded_headers: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub addressing: Option<Addressing>,
    /// Binary values go beside the envelope, not inside it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mtom: bool,
    /// The parts that go as MIME attachments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attached: Vec<Attached>,
    /// A WS-Security timestamp is sent even without a token.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timestamp: bool,
}

/// A part of a message in SOAP with Attachments. If the body has a member with its key, that refers to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attached {
    pub key: String,
    /// Its name in the message.
    pub part: String,
    /// The media types or ranges that a caller may choose from.
    pub accepted: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Addressing {
    pub namespace: String,
    pub action: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<String>,
}

/// Where an input goes in an envelope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SoapPart {
    /// Its key in the binding's body or headers.
    pub key: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_header: bool,
}
