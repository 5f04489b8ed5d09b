use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How often one tool may be called. A limit that is left out is decided elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// Calls in any 60 seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_minute: Option<u32>,
    /// Calls in any 24 hours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_day: Option<u32>,
    /// Calls in flight at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub concurrent: Option<u32>,
}

impl Budget {
    /// This budget, with `fallback` for each limit that it leaves out.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            per_minute: self.per_minute.or(fallback.per_minute),
            per_day: self.per_day.or(fallback.per_day),
            concurrent: self.concurrent.or(fallback.concurrent),
        }
    }

    /// The stricter of each pair of limits.
    pub fn tightest(self, other: Self) -> Self {
        let least = |a: Option<u32>, b: Option<u32>| a.into_iter().chain(b).min();
        Self {
            per_minute: least(self.per_minute, other.per_minute),
            per_day: least(self.per_day, other.per_day),
            concurrent: least(self.concurrent, other.concurrent),
        }
    }
}
