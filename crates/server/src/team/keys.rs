//! API keys, of which a server knows only the hashes.

use std::fmt;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Diagnostic, Digest};
use toolkiln_runtime::secret_id;

use crate::{Exit, Outcome, terminal};

/// Keys with one name are one caller, so a key is replaced without losing what waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiKey {
    pub name: CallerName,
    /// A key has 256 random bits, so a slow hash would add nothing.
    pub hash: Digest,
    pub roles: Vec<String>,
    /// The person who answers for this caller, and so cannot approve its calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

/// It has no `:`, so it cannot pose as the name of a caller with a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct CallerName(String);

impl TryFrom<String> for CallerName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "@._+-".contains(c));
        match is_plain && (1..=100).contains(&name.len()) {
            true => Ok(Self(name)),
            false => Err("a name has 1 to 100 letters, digits and any of @ . _ + -"),
        }
    }
}

impl CallerName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for CallerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Args)]
pub struct NewKey {
    /// Who will call with it, as audit records and approvers will see them
    #[arg(value_parser = |name: &str| CallerName::try_from(name.to_owned()))]
    name: CallerName,
    /// agent, reader, approver, monitor, or a role that the config defines
    #[arg(long, required = true)]
    role: Vec<String>,
    /// The person who answers for this caller, and so cannot approve its calls
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Print the key and its entry as one JSON object
    #[arg(long)]
    json: bool,
}

impl NewKey {
    pub fn run(&self) -> Outcome {
        let no_randomness =
            |error| Diagnostic::error("key::random", format!("cannot make a key: {error}"));
        let key = format!("tk_{}", secret_id(32).map_err(no_randomness)?);
        let (name, roles, owner) = (self.name.clone(), self.role.clone(), self.owner.clone());
        let entry = serde_json::json!(ApiKey { name, hash: Digest::of(&key), roles, owner });
        if self.json {
            return terminal::print_json(&serde_json::json!({"key": key, "entry": entry}));
        }
        terminal::print_data(&key)?;
        terminal::say(&format!(
            "\nGive that key to {}; it is stored nowhere. Add its entry to the config:\n\nteam:\n  api_keys:\n    - {entry}",
            self.name
        ));
        Ok(Exit::Done)
    }
}
