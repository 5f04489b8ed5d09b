//! Pairs two runs task by task, and tests the difference.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::markdown::{code, prose};
use toolkiln_base::{Diagnostic, Digest, Version, text};

use super::{Registration, mcnemar, mismatch};
use crate::{Run, Share};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Supported,
    /// The treatment did worse, by more than chance would explain.
    Contradicted,
    Inconclusive,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    pub version: Version<1>,
    pub finding: Finding,
    pub why: String,
    pub digest: Digest,
    pub registration: Registration,
    pub control: Share,
    pub treatment: Share,
    /// The tasks that passed on one arm alone.
    pub only_control: Vec<String>,
    pub only_treatment: Vec<String>,
    /// In the share of tasks that passed.
    pub gain: f64,
    /// McNemar's exact test, two-sided.
    pub p_value: f64,
}

impl Registration {
    /// The runs may come in either order. Their summaries are not trusted.
    pub fn compare(self, mut runs: [Run; 2]) -> Result<Comparison, Diagnostic> {
        let digest = self.digest();
        for run in &runs {
            if run.registration != Some(digest) {
                return Err(mismatch(
                    "a run was not made under this registration, as it reads now",
                )
                .help("register first, then give `evaluate` the file with --registration"));
            }
            self.admit(&run.conditions, &run.arm)?;
            if let Some(task) = run.tasks.iter().find(|task| task.passed.is_none()) {
                let id = text::one_line(&task.id);
                return Err(mismatch(format!("task `{id}` has no result in one run"))
                    .help("leaving tasks out would bias the test, so run that arm again"));
            }
        }
        runs.sort_by_key(|run| run.arm != self.control.arm);
        let [control, treatment] = runs;
        if control.arm == treatment.arm {
            return Err(mismatch("both runs are of the same arm"));
        }
        let ids = |run: &Run| run.tasks.iter().map(|task| task.id.clone()).collect::<Vec<_>>();
        if ids(&control) != ids(&treatment) || control.tasks.len() != self.conditions.task_count {
            return Err(mismatch("the runs do not hold the registered tasks"));
        }
        let only = |own: &Run, other: &Run| -> Vec<_> {
            let pairs = own.tasks.iter().zip(&other.tasks);
            pairs
                .filter(|(own, other)| own.passed > other.passed)
                .map(|it| it.0.id.clone())
                .collect()
        };
        let (only_control, only_treatment) =
            (only(&control, &treatment), only(&treatment, &control));
        let (lost, won) = (only_control.len(), only_treatment.len());
        let (p_value, gain) =
            (mcnemar(lost, won), (won as f64 - lost as f64) / control.tasks.len().max(1) as f64);
        let (threshold, least) = (self.threshold, self.threshold.least_differences());
        let (finding, why) = match () {
            () if lost + won < least => {
                let differing = text::counted(lost + won, "task");
                (
                    Finding::Inconclusive,
                    format!(
                        "the arms differ on {differing}, and it takes at least {least} to show anything"
                    ),
                )
            }
            () if p_value >= threshold.alpha => {
                (Finding::Inconclusive, "chance could explain the difference".into())
            }
            () if lost > won => {
                (Finding::Contradicted, "the treatment passed fewer tasks, beyond chance".into())
            }
            () if gain < threshold.min_gain => (
                Finding::Inconclusive,
                "the gain is beyond chance, but less than was registered".into(),
            ),
            () => (Finding::Supported, "the treatment passed more tasks, beyond chance".into()),
        };
        let share = |run: &Run| Share::of(run.tasks.iter().filter_map(|task| task.passed));
        Ok(Comparison {
            version: Version,
            finding,
            why,
            digest,
            registration: self,
            control: share(&control),
            treatment: share(&treatment),
            only_control,
            only_treatment,
            gain,
            p_value,
        })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Registration { hypothesis, threshold, conditions, control, treatment, .. } =
            &self.registration;
        writeln!(f, "# {:?}: {}\n", self.finding, self.why)?;
        writeln!(
            f,
            "Hypothesis: {}\n\n{conditions}. Registration {}.\n",
            prose(hypothesis),
            code(&self.digest.to_string())
        )?;
        writeln!(f, "| Arm | Flags | Success | Passed only here |\n|---|---|---|---|")?;
        for (name, arm, share, only) in [
            ("Control", control, self.control, &self.only_control),
            ("Treatment", treatment, self.treatment, &self.only_treatment),
        ] {
            let only: Vec<_> = only.iter().map(|id| code(id)).collect();
            writeln!(f, "| {name} | {} | {share} | {} |", code(&arm.flags), only.join(", "))?;
        }
        let p = if self.p_value < 1e-4 {
            "< 0.0001".to_owned()
        } else {
            format!("= {:.4}", self.p_value)
        };
        let (gain, wanted) = (self.gain * 100.0, threshold.min_gain * 100.0);
        writeln!(f, "\nThe gain is {gain:.1} points, against a registered {wanted:.1}.")?;
        writeln!(f, "McNemar's exact test gives p {p}, against a registered {}.", threshold.alpha)
    }
}
