use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use url::{Host, Url};

/// An HTTP method.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Method(String);

impl TryFrom<String> for Method {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Self::new(&name).ok_or("this is not an HTTP method")
    }
}

impl Method {
    pub fn post() -> Self {
        Self("POST".to_owned())
    }

    pub fn new(name: &str) -> Option<Self> {
        super::is_token(name).then(|| Self(name.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether HTTP defines it as changing nothing.
    pub fn is_safe(&self) -> bool {
        matches!(self.as_str(), "GET" | "HEAD" | "OPTIONS" | "QUERY" | "TRACE")
    }

    pub fn is_idempotent(&self) -> bool {
        self.is_safe() || matches!(self.as_str(), "PUT" | "DELETE")
    }
}

/// The fixed part of an HTTP request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    pub method: Method,
    pub path: Template,
    /// The query that the path key spells out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<Template>,
    /// The `Accept` header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accept: Option<String>,
}

/// Text with `{placeholders}`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Literal(String),
    Placeholder(String),
}

impl Template {
    /// There is no template when the braces do not pair up.
    pub fn parse(mut text: &str) -> Option<Self> {
        let mut pieces = Vec::new();
        while !text.is_empty() {
            let (literal, rest) = text.split_at(text.find(['{', '}']).unwrap_or(text.len()));
            if !literal.is_empty() {
                pieces.push(Piece::Literal(literal.to_owned()));
            }
            if rest.is_empty() {
                break;
            }
            let (name, rest) = rest.strip_prefix('{')?.split_once('}')?;
            if name.is_empty() || name.contains('{') {
                return None;
            }
            pieces.push(Piece::Placeholder(name.to_owned()));
            text = rest;
        }
        Some(Self(pieces))
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Placeholder(name) => Some(name.as_str()),
            Piece::Literal(_) => None,
        })
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Literal(text) => f.write_str(text),
            Piece::Placeholder(name) => write!(f, "{{{name}}}"),
        })
    }
}

/// An absolute `http` or `https` URL of an API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server(Url);

impl Server {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("it must start with http:// or https:// and name a host")?;
        if !url.username().is_empty() || url.password().is_some() {
            Err("it must not hold a user name or password")
        } else if url.fragment().is_some()
            || url.query_pairs().any(|(name, _)| crate::secret::is_secret_name(&name))
        {
            Err("it must not hold a fragment, or a secret in its query")
        } else if text.contains(['{', '}']) {
            Err("it holds a variable that has no value")
        } else {
            Ok(Self(url))
        }
    }

    /// The whole URL, as a SOAP endpoint needs it.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// What a path is appended to: the URL without its query or a closing slash.
    pub fn stem(&self) -> &str {
        self.0[..url::Position::AfterPath].trim_end_matches('/')
    }

    pub fn query(&self) -> Option<&str> {
        self.0.query().filter(|query| !query.is_empty())
    }

    pub fn query_names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.0.query_pairs().map(|(name, _)| name)
    }

    /// The scheme, host and port.
    pub fn origin(&self) -> &str {
        &self.0[..url::Position::BeforePath]
    }

    /// Whether nobody on the network can read what is sent to it.
    pub fn is_private_channel(&self) -> bool {
        self.0.scheme() == "https" || is_loopback(&self.0)
    }
}

/// Whether `url` names this machine, with no need to look its name up.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

macro_rules! written_as_text {
    ($($name:ident: $parse:expr),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $parse(&String::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                String::json_schema(generator)
            }
        }
    )*};
}
written_as_text!(
    Template: |text| Template::parse(text).ok_or("its braces do not pair up"),
    Server: Server::parse
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_needs_paired_braces() {
        let template = Template::parse("/a/{id}.{ext}").unwrap();
        assert_eq!(template.placeholders().collect::<Vec<_>>(), ["id", "ext"]);
        assert_eq!(template.to_string(), "/a/{id}.{ext}");
        for broken in ["/a/{id", "/a/id}", "/a/{}", "/a/{{id}}"] {
            assert_eq!(Template::parse(broken), None, "{broken}");
        }
    }

    #[test]
    fn only_tls_and_loopback_are_private() {
        let private = |url| Server::parse(url).unwrap().is_private_channel();
        assert!(private("https://api.example.com") && private("http://127.0.0.1:9/x"));
        assert!(!private("http://api.example.com") && !private("http://localhost.example.com"));
        assert!(Server::parse("https://user:pass@api.example.com").is_err());
        assert_eq!(
            Server::parse("HTTPS://Example.com:443/v1/").unwrap().origin(),
            "https://example.com"
        );
    }
}
