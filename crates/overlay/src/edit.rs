use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Number, Value};
use toolkiln_base::{Budget, OperationKey, ToolName, is_default, pin};

/// A reviewer's changes to one tool. An approval covers them, so changing one withdraws it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<ToolName>,
    /// Replaces the document's summary and description.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Values that are always sent and that the model never sees, by path: `owner`, `body.currency`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pin: BTreeMap<String, Value>,
    /// The same for secrets: the environment variable that each is read from at call time.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pin_env: BTreeMap<String, String>,
    /// Narrower ranges, by path. A limited argument becomes required.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub limit: BTreeMap<String, Limit>,
    /// The config can lower these limits and cannot raise them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub budget: Budget,
    /// Names of reply fields that are shown although they look like secrets.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub reveal: BTreeSet<String>,
    /// Keeps it listed beside the tools of the search surface. No approval depends on this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub listed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The operation's id, by which the edit follows it to another path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub by: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub at: String,
}

impl Edit {
    /// Each path that is pinned, to a value or to a variable.
    pub fn pinned_paths(&self) -> impl Iterator<Item = &String> {
        self.pin.keys().chain(self.pin_env.keys())
    }

    pub fn pins(&self, path: &str) -> bool {
        self.pinned_paths().any(|pinned| pinned == path)
    }

    /// Whether what is pinned at `path` is a secret, or holds one.
    pub fn pins_secret(&self, operation: &OperationKey, path: &str) -> bool {
        let steps: Vec<_> = path.split('.').collect();
        let holds_secret = |value: &Value| {
            !pin::is_record_id(operation, &steps) && !pin::secrets(&steps, value).is_empty()
        };
        self.pin_env.contains_key(path) || self.pin.get(path).is_some_and(holds_secret)
    }

    /// `value` as it may be shown when it is pinned at `path`.
    pub fn shown_pin(operation: &OperationKey, path: &str, value: &Value) -> Value {
        let steps: Vec<_> = path.split('.').collect();
        if pin::is_record_id(operation, &steps) { value.clone() } else { pin::shown(&steps, value) }
    }

    /// What an approval covers of it; nothing if that is nothing.
    pub fn substance(&self) -> Option<Self> {
        let mut substance = Self {
            listed: false,
            reason: None,
            id: None,
            by: String::new(),
            at: String::new(),
            ..self.clone()
        };
        substance.pin.values_mut().for_each(Value::sort_all_objects);
        Some(substance).filter(|substance| !is_default(substance))
    }
}

/// The values that one argument may take.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub minimum: Option<Number>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub maximum: Option<Number>,
    /// The most characters of a text, or items of a list.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max_length: Option<u64>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub one_of: Option<Vec<Value>>,
}

/// A null would lift a limit without a word.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
