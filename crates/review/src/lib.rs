//! What a reviewer reads: diffs, explanations, and the Markdown and HTML reports.

mod curated;
mod diff;
mod explain;
mod markdown;
mod proposals;
mod report;
mod snapshot;

pub use curated::{curated, to_be_seen};
pub use diff::{Change, Changes, Kind, ToolChange};
pub use explain::{Entry, Ground, explain};
pub use markdown::markdown;
pub use proposals::proposals;
pub use report::html;
pub use snapshot::Snapshot;
use toolkiln_base::markdown as escape;

/// The command lines that a report offers, quoted for a shell, without a selection.
pub struct Commands {
    pub approve: String,
    pub reject: String,
    pub accept: String,
    pub review: String,
}
