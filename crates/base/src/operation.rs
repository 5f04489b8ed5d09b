use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An operation as its document spells it, such as `POST /notes/{id}`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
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
        let mut inside = false;
        let outside_placeholders = |&c: &char| {
            let keep = !inside || c == '}';
            inside = if inside { c != '}' } else { c == '{' };
            keep
        };
        self.0.chars().filter(outside_placeholders).collect()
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
