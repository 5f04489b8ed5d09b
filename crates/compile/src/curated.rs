//! Proposals that a model wrote. They come checked from outside: compiling asks no model.

use toolkiln_base::{Digest, Status};
use toolkiln_plan::{Planner, Proposal};
use toolkiln_surface::Surface;

use crate::{Compilation, assemble};

impl Compilation<'_> {
    /// Adds `proposals` to those that a reviewer can read and accept.
    pub fn with_curated(mut self, proposals: Vec<Proposal>) -> Self {
        if self.options.planner == Planner::Semantic {
            self.curated = proposals;
        }
        self
    }

    /// The open proposals that a model wrote.
    pub fn curated(&self) -> &[Proposal] {
        &self.curated
    }

    /// The places of the operations that are tools now, or could be approved.
    pub fn candidates(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.verdicts.len())
            .filter(|at| !matches!(self.verdicts[*at].status, Status::Blocked | Status::Excluded))
    }

    /// Each of the [candidates](Self::candidates) as an agent would see it, to be read and not run:
    /// none has its binding, server or credentials.
    pub fn preview(&self) -> Surface {
        assemble::preview(self)
    }
}

/// Stands for exactly these changes, so that a person accepts the words that they were shown.
pub fn seen_mark<'a>(proposals: impl IntoIterator<Item = &'a Proposal>) -> String {
    let changes: Vec<_> = proposals.into_iter().map(|it| &it.change).collect();
    // A change is text, lists and maps with text keys, which always serialize.
    Digest::of(serde_json::to_vec(&changes).unwrap_or_default()).short(24)
}
