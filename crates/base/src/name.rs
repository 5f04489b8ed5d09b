use std::borrow::Borrow;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::prefix;

/// What a model calls a tool: a letter, then up to 43 of `a-z`, `0-9` and `_`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct ToolName(#[schemars(regex(pattern = "^[a-z][a-z0-9_]{0,43}$"))] String);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a tool name: use a lower-case letter, then up to 43 of a-z, 0-9 and _")]
pub struct InvalidToolName(String);

impl ToolName {
    pub const MAX_LEN: usize = 44;

    /// The valid name nearest to `text`.
    pub fn nearest(text: &str) -> Self {
        let mut name = portable(&text.to_ascii_lowercase());
        if !name.starts_with(|c: char| c.is_ascii_lowercase()) {
            name.insert_str(0, "op_");
        }
        Self(prefix(&name, Self::MAX_LEN).trim_end_matches('_').to_owned())
    }

    /// This name ending in `_suffix`, cut to make room.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        let stem = prefix(&self.0, Self::MAX_LEN.saturating_sub(suffix.len() + 1));
        Self::nearest(&format!("{}_{suffix}", stem.trim_end_matches('_')))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ToolName {
    type Error = InvalidToolName;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let allowed = |b: u8| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_');
        let starts_well = name.starts_with(|c: char| c.is_ascii_lowercase());
        if starts_well && name.len() <= Self::MAX_LEN && name.bytes().all(allowed) {
            Ok(Self(name))
        } else {
            Err(InvalidToolName(name))
        }
    }
}

/// The tools that a server has of its own. No operation gets one of these names.
pub mod own_tool {
    pub const SEARCH: &str = "search_tools";
    pub const DESCRIBE: &str = "describe_tool";
    pub const CALL_READ: &str = "call_read_tool";
    pub const CALL_WRITE: &str = "call_write_tool";
    pub const READ_RESULT: &str = "read_result";
    pub const ALL: [&str; 5] = [SEARCH, DESCRIBE, CALL_READ, CALL_WRITE, READ_RESULT];

    /// The one tool of the search surface that runs calls of this risk.
    pub fn caller(risk: crate::Risk) -> &'static str {
        if risk == crate::Risk::Read { CALL_READ } else { CALL_WRITE }
    }
}

/// A top-level key of a tool's arguments, in the form that every client accepts.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct ArgumentName(#[schemars(regex(pattern = "^[A-Za-z_][A-Za-z0-9_]{0,63}$"))] String);

impl ArgumentName {
    const MAX_LEN: usize = 64;

    /// The valid name nearest to `text`; a valid name is kept.
    pub fn nearest(text: &str) -> Self {
        let mut name = portable(text);
        if name.is_empty() {
            name.push_str("argument");
        } else if name.starts_with(|c: char| c.is_ascii_digit()) {
            name.insert(0, '_');
        }
        name.truncate(Self::MAX_LEN);
        Self(name)
    }

    /// This name ending in `_number`, cut to make room.
    pub fn numbered(&self, number: usize) -> Self {
        let suffix = format!("_{number}");
        Self(format!("{}{suffix}", prefix(&self.0, Self::MAX_LEN - suffix.len())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ArgumentName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Some(Self::nearest(&name))
            .filter(|valid| valid.0 == name)
            .ok_or(format!("`{name}` is not an argument's name"))
    }
}

/// Turns each run of other characters into `_`, and drops such runs at both ends.
fn portable(text: &str) -> String {
    let is_kept = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if text.bytes().all(is_kept) {
        return text.to_owned();
    }
    let runs = text.split(|c: char| !u8::try_from(c).is_ok_and(is_kept));
    runs.filter(|run| !run.is_empty()).collect::<Vec<_>>().join("_")
}

macro_rules! as_text {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }
    )*};
}
as_text!(ToolName, ArgumentName);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn argument_names_are_made_portable() {
        for (given, wanted) in [
            ("X-One", "X_One"),
            ("$top", "top"),
            ("ids[]", "ids"),
            ("filter[a][b]", "filter_a_b"),
            ("_private", "_private"),
            ("2fa", "_2fa"),
            ("名前", "argument"),
        ] {
            assert_eq!(ArgumentName::nearest(given).as_str(), wanted);
        }
        assert_eq!(ArgumentName::nearest(&"a".repeat(90)).numbered(2).as_str().len(), 64);
    }

    #[test]
    fn the_nearest_tool_name_is_always_valid() {
        for text in ["", "9lives", "_x", "Ünï", &"long_".repeat(30)] {
            let name = ToolName::nearest(text).with_suffix("ab12");
            assert!(ToolName::try_from(name.to_string()).is_ok(), "{name}");
            assert!(name.as_str().ends_with("_ab12"));
        }
    }
}
