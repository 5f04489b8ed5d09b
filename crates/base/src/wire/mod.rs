//! How an operation and its inputs go on the wire. The IR states it and the runtime obeys it.

mod auth;
mod layout;
mod media;
mod route;
pub mod soap;

use std::collections::BTreeMap;

pub use auth::Carrier;
pub use media::MediaType;
pub use route::{Method, Piece, Route, Server, Template, is_loopback};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// How an operation is reached. Each protocol is one variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "protocol", rename_all = "snake_case")]
pub enum Binding {
    Http(Route),
    Soap(Box<soap::Soap>),
}

impl Binding {
    pub fn route(&self) -> Option<&Route> {
        if let Self::Http(route) = self { Some(route) } else { None }
    }

    pub fn soap(&self) -> Option<&soap::Soap> {
        if let Self::Soap(soap) = self { Some(soap) } else { None }
    }
}

/// Where an input goes in the request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Parameter(Parameter),
    /// The whole query string, written as a body would be.
    QueryString {
        name: String,
        content: Body,
    },
    Body(Body),
    Soap(soap::SoapPart),
}

impl Placement {
    pub fn parameter(&self) -> Option<&Parameter> {
        match self {
            Self::Parameter(parameter) => Some(parameter),
            _ => None,
        }
    }

    /// The name that the document gives the input, and the part of the request that holds it.
    pub fn name_and_part(&self) -> (&str, &'static str) {
        match self {
            Self::Parameter(parameter) => (&parameter.name, parameter.location.as_str()),
            Self::QueryString { name, .. } => (name, "query"),
            Self::Body(_) => ("body", "body"),
            Self::Soap(part) => (&part.key, if part.in_header { "header" } else { "body" }),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Parameter {
    #[serde(rename = "in")]
    pub location: Location,
    pub name: String,
    #[serde(flatten)]
    pub encoding: Encoding,
}

impl Parameter {
    pub fn is(&self, location: Location, name: &str) -> bool {
        self.location == location
            && match location {
                Location::Header => self.name.eq_ignore_ascii_case(name),
                _ => self.name == name,
            }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

impl Location {
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Path, Self::Query, Self::Header, Self::Cookie];
        all.into_iter().find(|location| location.as_str().eq_ignore_ascii_case(name))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

/// How a value becomes text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Encoding {
    pub style: Style,
    #[serde(default, skip_serializing_if = "is_default")]
    pub explode: bool,
    /// Reserved characters are sent as they are.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_reserved: bool,
    /// A path value may hold `/`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub multi_segment: bool,
}

impl Encoding {
    /// `style` with OpenAPI's defaults for the rest.
    pub fn of(style: Style) -> Self {
        let explode = matches!(style, Style::Form | Style::Cookie);
        Self { style, explode, allow_reserved: false, multi_segment: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    Cookie,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
    /// The value as JSON text.
    Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Body {
    pub media_type: String,
    #[serde(flatten)]
    pub format: BodyFormat,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "format", rename_all = "snake_case")]
pub enum BodyFormat {
    Json,
    /// An array, one item to a line.
    JsonLines,
    Form {
        fields: BTreeMap<String, Field>,
    },
    Multipart {
        fields: BTreeMap<String, Field>,
    },
    Xml {
        root: String,
    },
    Text,
    Binary {
        /// The media types or ranges that a caller may choose from.
        accepted: Vec<String>,
    },
}

/// What a form or multipart field needs beyond the defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Field {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: bool,
}

impl Field {
    /// The name under which the fields that the schema does not name are described.
    pub const OTHERS: &str = "*";
}

/// What the argument that picks a page holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PagingKind {
    Cursor,
    Page,
    Offset,
}

/// Whether `text` is an HTTP token, as methods and the names of headers and cookies must be.
pub fn is_token(text: &str) -> bool {
    let allowed = |b: u8| b.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&b);
    !text.is_empty() && text.bytes().all(allowed)
}

/// Whether the HTTP client alone may set the header `name`, because it frames or routes the request.
pub fn is_framing_header(name: &str) -> bool {
    let framing = ["connection", "content-length", "host", "te", "transfer-encoding", "upgrade"];
    framing.iter().any(|header| header.eq_ignore_ascii_case(name))
}
