//! Cuts a task into the steps that may each need a tool of their own.

use toolkiln_base::words;

const JOINTS: [&str; 6] = [". ", "; ", ", ", "\n", " and ", " then "];
/// A shorter clause is an item of a list, not a step.
const MIN_WORDS: usize = 3;
const MAX_STEPS: usize = 12;

/// The task's clauses, or none if it has only one.
pub(super) fn of(task: &str) -> Vec<&str> {
    let mut clauses = vec![task];
    for joint in JOINTS {
        clauses = clauses.into_iter().flat_map(|clause| clause.split(joint)).collect();
    }
    clauses.retain(|clause| words::split(clause).count() >= MIN_WORDS);
    clauses.truncate(if clauses.len() > 1 { MAX_STEPS } else { 0 });
    clauses
}
