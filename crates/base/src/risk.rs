use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a call can do. Ordered, so that a rule can raise it and never lower it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Read,
    Write,
    Financial,
    Privileged,
    Destructive,
    Unknown,
}

impl Risk {
    pub const ALL: [Self; 6] = [
        Self::Read,
        Self::Write,
        Self::Financial,
        Self::Privileged,
        Self::Destructive,
        Self::Unknown,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Financial => "financial",
            Self::Privileged => "privileged",
            Self::Destructive => "destructive",
            Self::Unknown => "unknown",
        }
    }
}

impl FromStr for Risk {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|risk| risk.as_str() == text);
        found.ok_or_else(|| format!("use one of {}", Self::ALL.map(Self::as_str).join(", ")))
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// What the gate decided about a tool.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Runs when called.
    Enabled,
    /// Runs once a person confirms the call.
    Confirm,
    /// Not offered until a reviewer decides something.
    Withheld,
    /// Cannot be compiled faithfully.
    Blocked,
    /// Rejected by a reviewer, or filtered out.
    Excluded,
}

impl Status {
    pub const ALL: [Self; 5] =
        [Self::Enabled, Self::Confirm, Self::Withheld, Self::Blocked, Self::Excluded];

    pub fn is_runnable(self) -> bool {
        matches!(self, Self::Enabled | Self::Confirm)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enabled => "enabled",
            Self::Confirm => "confirm",
            Self::Withheld => "withheld",
            Self::Blocked => "blocked",
            Self::Excluded => "excluded",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
