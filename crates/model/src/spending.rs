//! What a run has used, and whether it may use more.

use std::fmt;
use std::ops::Add;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolkiln_base::text::counted;

use crate::{ModelError, ModelFlags, Provider};

/// Tokens, as an endpoint counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    /// Read from the body itself, because the client library turns a missing count into 0.
    pub(crate) fn reported(provider: Provider, body: &Value) -> Option<Self> {
        let count = |name: &str| body["usage"][name].as_u64();
        let (input, output) = match provider {
            Provider::OpenAi => {
                let input = count("prompt_tokens")?;
                // Some endpoints count reasoning only in the total, and charge for it as output.
                let rest = count("total_tokens").unwrap_or(0).saturating_sub(input);
                (input, count("completion_tokens")?.max(rest))
            }
            Provider::Anthropic => {
                let cached = ["cache_creation_input_tokens", "cache_read_input_tokens"];
                let cached = cached.into_iter().filter_map(count);
                (cached.fold(count("input_tokens")?, u64::saturating_add), count("output_tokens")?)
            }
        };
        // No request is empty: some servers fill in zeros where they do not count.
        (input > 0).then_some(Self { input, output })
    }

    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
        }
    }
}

/// What a million tokens cost.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub(crate) input: f64,
    pub(crate) output: f64,
}

impl Price {
    fn of(self, tokens: Tokens) -> f64 {
        (tokens.input as f64 * self.input + tokens.output as f64 * self.output) / 1e6
    }
}

/// What a run has used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    /// With retries.
    pub requests: u64,
    /// Null unless the endpoint counted every request that it may have worked on.
    pub tokens: Option<Tokens>,
    /// Null without both the tokens and a price.
    pub cost: Option<f64>,
}

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, ", counted(self.requests as usize, "request"))?;
        match self.tokens {
            Some(tokens) => write!(f, "{} tokens in and {} out", tokens.input, tokens.output)?,
            None => f.write_str("tokens not measured")?,
        }
        self.cost.map_or(Ok(()), |cost| write!(f, ", costing {cost:.4}"))
    }
}

/// A request is charged the most that it could use, until the endpoint says what it did use.
pub(crate) struct Ledger {
    max_tokens: u64,
    max_cost: Option<f64>,
    price: Option<Price>,
    requests: u64,
    measured: Tokens,
    unmeasured: Tokens,
}

impl Ledger {
    pub(crate) fn new(flags: &ModelFlags) -> Self {
        Self {
            max_tokens: flags.max_tokens,
            max_cost: flags.max_cost,
            price: flags.price,
            requests: 0,
            measured: Tokens::default(),
            unmeasured: Tokens::default(),
        }
    }

    pub(crate) fn reserve(&mut self, most: Tokens) -> Result<(), ModelError> {
        let worst = self.measured + self.unmeasured + most;
        if worst.total() > self.max_tokens {
            return Err(ModelError::Cap { flag: "--max-tokens" });
        }
        if self.price.zip(self.max_cost).is_some_and(|(price, cap)| price.of(worst) > cap) {
            return Err(ModelError::Cap { flag: "--max-cost" });
        }
        self.requests += 1;
        self.unmeasured = self.unmeasured + most;
        Ok(())
    }

    pub(crate) fn settle(&mut self, reserved: Tokens, used: Tokens) {
        self.unmeasured.input = self.unmeasured.input.saturating_sub(reserved.input);
        self.unmeasured.output = self.unmeasured.output.saturating_sub(reserved.output);
        self.measured = self.measured + used;
    }

    pub(crate) fn spent(&self) -> Spent {
        let tokens = (self.unmeasured.total() == 0).then_some(self.measured);
        let cost = self.price.zip(tokens).map(|(price, tokens)| price.of(tokens));
        Spent { requests: self.requests, tokens, cost }
    }
}
