//! What the rows are made with: processes, clients, an API on loopback, and the table.

mod api;
mod client;
mod lab;
mod measure;
pub(crate) mod meter;
mod server;
mod site;
mod table;

pub(crate) use self::api::Api;
pub(crate) use self::client::{Client, Era};
pub(crate) use self::lab::Lab;
pub(crate) use self::measure::{Effort, Measure, Usage};
pub(crate) use self::meter::Ran;
pub(crate) use self::server::{Server, Session, Transport};
pub(crate) use self::site::Site;
pub(crate) use self::table::{Finding, Growth, Table};
use crate::Result;

/// Fails with the start of `seen` unless the answer is right.
pub(crate) fn verify(is_right: bool, wanted: &str, seen: impl std::fmt::Display) -> Result {
    if is_right {
        return Ok(());
    }
    let seen: String = seen.to_string().chars().take(600).collect();
    Err(format!("expected {wanted}, and got {seen}").into())
}
