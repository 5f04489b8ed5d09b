//! A shared, possibly cyclic graph of JSON schemas, and what is derived from it.
//!
//! Nothing here inlines the graph without a bound, so each derivation is at worst linear in it.

mod depth;
mod digest;
mod example;
mod example_pattern;
mod example_scalar;
mod extract;
mod files;
mod full;
mod graph;
mod keyword;
mod listing;
mod narrow;
mod sample;
mod scope;
mod stored;
mod types;
mod validation;
mod view;

pub use depth::MAX_COMBINED_LEVELS;
pub use digest::Digests;
pub use example::Need;
pub use extract::Extract;
pub use full::FullSchema;
pub use graph::{Graph, Ids, Operand, Schema, SchemaId};
pub use keyword::{Keyword, Shape};
pub use listing::{Lister, MAX_LISTED_BYTES};
pub use scope::Scope;
pub use types::Types;
pub use view::View;

/// One top-level argument of a tool.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'a> {
    pub name: &'a str,
    pub required: bool,
    pub description: Option<&'a str>,
    pub schema: SchemaId,
}

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
