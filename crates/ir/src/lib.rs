//! An API as operations over a shared schema graph, with the origin of every value.
//!
//! It knows no source format: an adapter for another one fills the same types.

mod api;
mod finding;
mod provenance;

pub use api::{
    Api, Grant, Input, Link, LinkValue, OauthScheme, Operation, Paging, PagingField, Reply, Scheme,
    Security, is_large,
};
pub use finding::{Finding, FindingId, Subject};
pub use provenance::{
    Confidence, Derivation, Locator, OriginId, Place, Provenance, SourceFile, Traced,
};
