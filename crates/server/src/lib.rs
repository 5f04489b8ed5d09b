//! The program around a runtime: its flags, its terminal and its queue. The `toolkiln` command and
//! every emitted project share it.

mod bundle;
mod entry;
pub mod login;
mod process;
pub mod queue;
mod serve;
pub mod table;
pub mod terminal;
pub mod testing;

pub use bundle::{Bundle, Deployed, Overrides};
pub use entry::{Custom, Entry, main};
pub use process::{Exit, Outcome, block_on, interrupted, os_user, run, state_dir};
pub use serde_json::{Map, Value, json};
pub use serve::{LayoutChoice, open_runtime, serve};
pub use toolkiln_base::Risk;
pub use toolkiln_mcp::{Api, CustomTool};
pub use toolkiln_runtime::Hooks;
pub use toolkiln_surface::Tool;

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
