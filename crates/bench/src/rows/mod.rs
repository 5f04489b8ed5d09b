//! The rows of the table, in its order. Each checks its answers, and makes its inputs only if it runs.

mod calls;
mod commands;
mod growth;
mod jobs;
mod large;
mod library;
mod mock;
mod store;
mod studies;

use crate::Result;
use crate::rig::{Lab, Table};

pub(crate) fn all(lab: &Lab, table: &mut Table) -> Result {
    jobs::rows(lab, table)?;
    commands::rows(lab, table)?;
    studies::rows(lab, table)?;
    store::command_rows(lab, table)?;
    commands::help_row(lab, table)?;
    growth::format_rows(lab, table)?;
    calls::rows(lab, table)?;
    library::rows(lab, table)?;
    growth::rows(lab, table)?;
    calls::growth_rows(lab, table)?;
    store::growth_rows(lab, table)?;
    mock::rows(lab, table)?;
    large::rows(lab, table)
}
