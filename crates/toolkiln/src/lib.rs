//! Compiles an API description into an MCP server that is safe to hand to an agent.
//!
//! [`Project`] reads a description with its overlay and config. The stages are re-exported for
//! programs that need one alone.

pub mod config;
pub mod contracts;
mod curation_file;
mod description;
mod overlay_file;

mod project;

pub use curation_file::CurationFile;
pub use overlay_file::{OverlayFile, reviewed_contracts};

pub use project::Project;
pub use toolkiln_curate as curate;
pub use toolkiln_disk::{write_once, write_whole};
pub use toolkiln_eval as eval;
pub use toolkiln_fetch as fetch;
pub use toolkiln_readiness as readiness;
pub use toolkiln_review as review;
pub use toolkiln_server::{self as server, os_user, state_dir};
pub use {
    toolkiln_base as base, toolkiln_compile as compile, toolkiln_emit as emit,
    toolkiln_ingest as ingest, toolkiln_ir as ir, toolkiln_mcp as mcp, toolkiln_overlay as overlay,
    toolkiln_plan as plan, toolkiln_policy as policy, toolkiln_runtime as runtime,
    toolkiln_surface as surface,
};
