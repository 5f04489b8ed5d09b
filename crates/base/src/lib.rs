//! The vocabulary that every stage shares. It knows no stage.

mod budget;
mod canonical;
pub mod cause;
mod cues;
mod diagnostic;
mod digest;
pub mod json;
pub mod layout;
pub mod markdown;
mod name;
mod operation;
pub mod packing;
pub mod parallel;
pub mod pin;
pub mod prose;
pub mod reply;
mod risk;
pub mod secret;
pub mod steering;
pub mod template;
pub mod text;
mod version;
pub mod wire;
pub mod words;

pub use budget::Budget;
pub use diagnostic::{Diagnostic, Excerpt, Severity};
pub use digest::{Digest, Hasher};
pub use name::{ArgumentName, InvalidToolName, ToolName, own_tool};
pub use operation::OperationKey;
pub use risk::{Risk, Status};
pub use version::Version;

/// For `skip_serializing_if`: artifacts leave out what says nothing.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
