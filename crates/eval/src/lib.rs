//! Derives a fake API from a description, and scores a surface against it.
//!
//! A task runs as a client would run it: over MCP, through the one gate and the one runtime.

mod aim;
mod bench;
mod check;
mod draft;
mod driver;
pub mod mock;
mod oracle;
mod page;
mod run;
mod session;
pub mod study;
mod tasks;

use std::path::Path;

pub use bench::Bench;
pub use draft::Drafted;
pub use driver::{Driver, ModelChoice};
pub use oracle::{Failure, Oracle};
pub use run::{Arm, Call, Conditions, Outcome, Run, Share, Summary};
pub use tasks::{Answer, Expect, Holds, Labels, Person, Step, Task, TaskFile, Words};
use toolkiln_base::Diagnostic;
use toolkiln_document::{Document, Source};

fn read<T: serde::de::DeserializeOwned>(path: &Path, code: &'static str) -> Result<T, Diagnostic> {
    Document::parse(Source::read(path)?)?.deserialize(code)
}
