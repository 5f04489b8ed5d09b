//! One API among several on a server.

use std::sync::Arc;

use toolkiln_surface::{Closed, Prefix, Surface};
use url::Url;

use crate::Runtime;

pub(crate) struct Mount {
    prefix: Prefix,
    /// Every API of the server, as this caller has it.
    surfaces: Vec<Arc<Surface>>,
}

impl Runtime {
    /// This runtime under `prefix` on a server of `all`. Its redirects keep off their closed routes too.
    pub fn mounted_among(self, prefix: Option<Prefix>, all: &[Self]) -> Self {
        let surfaces = all.iter().map(|it| it.surface.clone()).collect();
        Self { mount: prefix.map(|prefix| Arc::new(Mount { prefix, surfaces })), ..self }
    }

    pub(crate) fn prefix(&self) -> Option<&Prefix> {
        self.mount.as_ref().map(|mount| &mount.prefix)
    }

    /// The routes that a request for `target` must keep off: its own, and each mount's on that origin.
    pub(crate) fn closed_at(&self, target: &Url) -> impl Iterator<Item = &Closed> {
        let origin = target.origin();
        let is_there = move |closed: &&Closed| {
            let known = closed.origin.as_deref().and_then(|it| Url::parse(it).ok());
            known.is_none_or(|it| it.origin() == origin)
        };
        let surfaces = self.mount.iter().flat_map(|mount| &mount.surfaces);
        self.surface.closed.iter().chain(surfaces.flat_map(|it| &it.closed).filter(is_there))
    }
}
