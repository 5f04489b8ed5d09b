//! JSON, YAML and XML as compact trees that remember where each value was written.

mod builder;
mod entry;
mod json;
mod repeated;
mod source;
mod tree;
mod typed;
pub mod xml;
mod yaml;

pub use source::Source;
pub use tree::{Document, Kind, Node};

/// The largest file that is read.
pub const MAX_BYTES: u64 = 512 << 20;
/// How deeply mappings and lists may nest.
pub const MAX_DEPTH: usize = 200;
/// How much YAML aliases may stand for in all: one for each value, and one for every 16 bytes of text.
pub const MAX_ALIAS_EXPANSION: u64 = 10_000_000;

#[cfg(test)]
mod tests;

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
