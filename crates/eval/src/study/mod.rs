//! A claim that is fixed before its runs, and what the runs then say about it.

mod comparison;
mod mcnemar;

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkiln_base::{Diagnostic, Digest, Hasher, Version};

pub use self::comparison::{Comparison, Finding};
pub use self::mcnemar::mcnemar;
use crate::{Arm, Conditions};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    pub version: Version<1>,
    /// In words. What is tested is that the treatment passes more tasks than the control.
    pub hypothesis: String,
    pub threshold: Threshold,
    pub conditions: Conditions,
    pub control: Registered,
    pub treatment: Registered,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Threshold {
    /// The p-value must be below this.
    pub alpha: f64,
    /// The share of tasks that pass must rise by at least this.
    pub min_gain: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Registered {
    /// For people. An arm is known by its digest.
    pub flags: String,
    pub arm: Arm,
}

fn mismatch(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("eval::mismatch", message)
}

impl Threshold {
    /// The fewest tasks on which the arms must differ for any result to count.
    pub fn least_differences(self) -> usize {
        (1..2000).find(|count| mcnemar(*count, 0) < self.alpha).unwrap_or(usize::MAX)
    }
}

impl Registration {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        crate::read::<Self>(path, "eval::registration")?.checked()
    }

    pub fn checked(self) -> Result<Self, Diagnostic> {
        let Threshold { alpha, min_gain } = self.threshold;
        let fault = match () {
            () if self.hypothesis.trim().is_empty() => "the hypothesis is empty",
            () if !(1e-9..=0.5).contains(&alpha) => "alpha must be above 0 and at most 0.5",
            () if !(0.0..=1.0).contains(&min_gain) => "the least gain is a share, from 0 to 1",
            () if self.control.arm == self.treatment.arm => "the two arms are the same surface",
            () => return Ok(self),
        };
        Err(Diagnostic::error("eval::registration", fault))
    }

    pub fn digest(&self) -> Digest {
        Hasher::default().as_json(self).finish()
    }

    /// Refuses a run that is not one of the two that were registered.
    pub fn admit(&self, conditions: &Conditions, arm: &Arm) -> Result<(), Diagnostic> {
        let (registered, given) = (json!(self.conditions), json!(conditions));
        let mut all = registered.as_object().into_iter().flatten();
        if let Some((name, value)) = all.find(|(name, value)| given[name.as_str()] != **value) {
            let found = &given[name.as_str()];
            return Err(mismatch(format!("`{name}` was registered as {value}, and is {found}"))
                .help("run what was registered, or register a new comparison"));
        }
        if *arm != self.control.arm && *arm != self.treatment.arm {
            let (control, treatment) = (&self.control.flags, &self.treatment.flags);
            return Err(mismatch("this surface is neither of the registered arms").help(format!(
                "they were made with `{control}` and `{treatment}`, from the files as they were then"
            )));
        }
        Ok(())
    }
}
