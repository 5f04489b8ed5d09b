//! One API among several on a server.

use std::sync::Arc;

use toolkiln_surface::{Closed, Prefix, Surface};

use crate::Runtime;

pub(crate) struct Mount {
    prefix: Prefix,
    /// The other APIs of the server, as this caller has them.
    others: Vec<Arc<Surface>>,
}

impl Runtime {
    /// This runtime under `prefix` on a server of `all`. Its path values and redirects keep off their
    /// closed routes too.
    pub fn mounted_among(self, prefix: Option<Prefix>, all: &[Self]) -> Self {
        let Some(prefix) = prefix else { return Self { mount: None, ..self } };
        let others = all.iter().filter(|it| !Arc::ptr_eq(&it.surface, &self.surface));
        let mount = Mount { prefix, others: others.map(|it| it.surface.clone()).collect() };
        // Which routes a tool could spell depends on the others.
        let live = self.live.iter().map(|_| Default::default()).collect();
        Self { mount: Some(Arc::new(mount)), live, ..self }
    }

    pub(crate) fn prefix(&self) -> Option<&Prefix> {
        self.mount.as_ref().map(|mount| &mount.prefix)
    }

    /// The routes that a request to `origin` must keep off: its own, and the other mounts' there.
    pub(crate) fn closed_at(&self, origin: &str) -> impl Iterator<Item = &Closed> {
        let others = self.mount.iter().flat_map(|mount| &mount.others).flat_map(|it| &it.closed);
        let is_there = move |it: &&Closed| it.origin.as_ref().is_none_or(|known| known == origin);
        self.surface.closed.iter().chain(others.filter(is_there))
    }
}
