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
    /// This runtime under `prefix` on a server of `all`. Its path values and redirects keep off their
    /// closed routes too.
    pub fn mounted_among(self, prefix: Option<Prefix>, all: &[Self]) -> Self {
        let surfaces = all.iter().map(|it| it.surface.clone()).collect();
        Self { mount: prefix.map(|prefix| Arc::new(Mount { prefix, surfaces })), ..self }
    }

    pub(crate) fn prefix(&self) -> Option<&Prefix> {
        self.mount.as_ref().map(|mount| &mount.prefix)
    }

    /// The routes that a request for `target` must keep off: its own, and the other mounts'.
    pub(crate) fn closed_at(&self, target: &Url) -> impl Iterator<Item = &Closed> {
        self.surface.closed.iter().chain(self.closed_by_others(target))
    }

    /// The closed routes of the other mounts on the origin of `target`.
    pub(crate) fn closed_by_others(&self, target: &Url) -> impl Iterator<Item = &Closed> + use<'_> {
        let origin = target.origin().ascii_serialization();
        let surfaces = self.mount.iter().flat_map(|mount| &mount.surfaces);
        let others = surfaces.filter(|surface| !Arc::ptr_eq(surface, &self.surface));
        let closed = others.flat_map(|surface| &surface.closed);
        closed.filter(move |it| it.origin.as_ref().is_none_or(|known| *known == origin))
    }
}
