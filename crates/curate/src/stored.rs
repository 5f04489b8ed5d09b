use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Digest, OperationKey, Version, text};
use toolkiln_compile::Compilation;
use toolkiln_overlay::one_entry_a_line;

/// What models said of an API's tools. It decides nothing, and is checked each time that it is read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Curation {
    pub version: Version<1>,
    /// The most tools that may be left once every merge and omission is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<NonZeroUsize>,
    #[serde(default)]
    pub advice: BTreeMap<OperationKey, Advice>,
}

/// What one model said of one tool, unchecked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Advice {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The tools of a group that give the same name here become one tool of that name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge_into: Option<String>,
    /// Why it should be left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omit: Option<String>,
    /// From 1 to 5. The lowest go first when there are more tools than the budget allows.
    pub usefulness: u8,
    pub model: String,
    /// The operation that the model was shown. Once that changes, the advice is void.
    pub of: Digest,
}

impl Curation {
    /// The advice on the tool at `place`, if it is about that tool as it is now.
    pub(crate) fn on(&self, compilation: &Compilation<'_>, place: usize) -> Option<&Advice> {
        let advice = self.advice.get(&compilation.verdicts()[place].operation)?;
        (advice.of == compilation.source_digest(place)).then_some(advice)
    }

    /// One tool a line, with hidden characters as escapes, since people read this file too.
    pub fn to_json(&self) -> serde_json::Result<String> {
        let mut json = String::new();
        for c in one_entry_a_line(self)?.chars() {
            if text::is_invisible(c) {
                c.encode_utf16(&mut [0; 2]).iter().for_each(|it| _ = write!(json, "\\u{it:04x}"));
            } else {
                json.push(c);
            }
        }
        Ok(json)
    }
}
