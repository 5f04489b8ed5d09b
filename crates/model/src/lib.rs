//! Asks a language model, with timeouts, retries and a cap on spending.
//!
//! Only commands that a person asks to use a model depend on it: no stage, and no emitted server.
//! Flatten [`ModelFlags`] into a command, [`connect`](ModelFlags::connect), and then call
//! [`Model::chat`] for turns with tools or [`Model::json`] for one answer of a given shape.

mod answer;
mod client;
mod conversation;
mod endpoint;
mod error;
mod flags;
mod relay;
mod spending;
mod transport;

pub use client::Model;
pub use conversation::{Conversation, Reply, Tool, ToolCall};
pub use endpoint::Provider;
pub use error::ModelError;
pub use flags::ModelFlags;
pub use spending::{Spent, Tokens};
