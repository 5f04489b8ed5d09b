//! The program around a runtime: its flags, its terminal, its queue and its HTTP server. The `toolkiln` command and
//! every emitted project share it.

mod bundle;
mod desk;
mod entry;
mod http;
mod live;
mod loaded;
pub mod login;
mod observe;
mod outbound;
mod process;
pub mod queue;
mod serve;
mod store;
pub mod table;
pub mod team;
pub mod terminal;
pub mod testing;

pub use bundle::{Bundle, Bundled, Compiled, Deployed, Listening, Overrides};
pub use entry::{Custom, Entry, main};
pub use http::Address;
pub use loaded::{Loaded, Mount, Reload, Watched};
pub use process::{Exit, Outcome, block_on, interrupted, os_user, run, state_dir};
pub use serde_json::{Map, Value, json};
pub use serve::{LayoutChoice, Server, open_runtime};
pub use store::chosen_store;
pub use team::Team;
pub use toolkiln_base::Risk;
pub use toolkiln_mcp::{Api, CustomTool};
pub use toolkiln_runtime::Hooks;
pub use toolkiln_surface::Tool;

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
