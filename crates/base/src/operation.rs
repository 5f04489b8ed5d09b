use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An operation as its document spells it, such as `POST /notes/{id}`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct OperationKey(String);

impl OperationKey {
    pub fn new(key: impl Into<String>) -> Self {
        Self(key.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The key without its placeholders' names, which never reach the API.
    pub fn shape(&self) -> String {
        let (mut shape, mut rest) = (String::with_capacity(self.0.len()), self.as_str());
        while let Some(open) = rest.find('{') {
            shape.push_str(&rest[..=open]);
            rest = rest[open..].find('}').map_or("", |close| &rest[open + close..]);
        }
        shape.push_str(rest);
        if !shape.contains("/:") {
            return shape;
        }
        shape
            .split('/')
            .map(|segment| if segment.starts_with(':') { "{}" } else { segment })
            .collect::<Vec<_>>()
            .join("/")
    }

    /// Its shape as a lenient server reads it: without case, escapes or a closing slash, and without
    /// a query or a fragment that names no action.
    pub fn route(&self) -> String {
        let shape = self.shape().to_lowercase();
        let (path, rest) = shape.split_at(shape.find(['?', '#']).unwrap_or(shape.len()));
        let action = rest
            .split(['?', '#', '&'])
            .find(|pair| ["action=", "target=", "method="].iter().any(|key| pair.contains(key)));
        format!(
            "{} {}",
            percent_encoding::percent_decode_str(path.trim_end_matches('/')).decode_utf8_lossy(),
            action.unwrap_or_default()
        )
    }
}

/// A key that could name no operation would leave a rejection or a limit without effect.
impl TryFrom<String> for OperationKey {
    type Error = String;

    fn try_from(key: String) -> Result<Self, Self::Error> {
        let is_miswritten = |method: &str| {
            method != method.to_ascii_uppercase()
                && ["get", "post", "put", "patch", "delete", "head"]
                    .contains(&method.to_ascii_lowercase().as_str())
        };
        let is_valid = key
            .split_once(' ')
            .map_or(key.find('/').is_some_and(|slash| slash > 0), |(method, _)| {
                !method.is_empty() && !is_miswritten(method)
            });
        if is_valid {
            Ok(Self(key))
        } else {
            Err(format!(
                "`{key}` is not an operation as `toolkiln inspect` shows it, such as `GET /notes`"
            ))
        }
    }
}

impl fmt::Display for OperationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_ignores_placeholder_names() {
        assert_eq!(OperationKey::new("GET /a/{id}/b.{ext}").shape(), "GET /a/{}/b.{}");
    }
}
