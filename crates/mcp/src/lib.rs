//! Serves a runtime over the Model Context Protocol, in both of its eras.

mod catalog;
mod confirm;
mod content;
mod custom;
mod handler;
mod layout;
mod menu;
mod message;
mod open_ids;
mod own;
mod rank;
mod resources;
mod stdio;

pub use catalog::tools;
pub use custom::{Api, CustomTool};
pub use handler::Handler;
pub use layout::{Layout, MAX_LISTED_TOOLS};
pub use menu::{Access, Guest, Menu, Mounted, Standing};
pub use message::{Garbled, read_message, reused_id};
pub use open_ids::OpenIds;
pub use own::{Finder, example_of};
pub use stdio::{ServeError, serve_stdio};

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
