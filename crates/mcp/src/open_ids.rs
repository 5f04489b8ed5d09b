//! The ids of one client's requests that are under way.

use std::collections::hash_map::Entry;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rmcp::model::{ClientRequest, GetExtensions, JsonRpcRequest, RequestId};

/// rmcp drops a cancelled request's result soon after its handler ends, and does not say when. Until
/// then it would take that result for the answer to a new request with the same id.
const RESULT_DROPPED_WITHIN: Duration = Duration::from_secs(1);

/// An id is taken until its request is answered or, if that was cancelled, until its handler has ended.
#[derive(Default)]
pub struct OpenIds(HashMap<RequestId, Ended>);

#[derive(Clone, Default)]
struct Ended(Arc<OnceLock<Instant>>);

impl Ended {
    fn is_past(&self) -> bool {
        self.0.get().is_some_and(|at| at.elapsed() >= RESULT_DROPPED_WITHIN)
    }
}

/// Lives in a request's extensions, and so for as long as its handler.
struct Running(Ended);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.0.set(Instant::now());
    }
}

impl OpenIds {
    /// Takes the id of `request`, if it is free.
    pub fn claim(&mut self, request: &mut JsonRpcRequest<ClientRequest>) -> bool {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, ended| !ended.is_past());
        }
        let ended = Ended::default();
        match self.0.entry(request.id.clone()) {
            Entry::Occupied(held) if !held.get().is_past() => return false,
            entry => _ = entry.insert_entry(ended.clone()),
        }
        request.request.extensions_mut().insert(Arc::new(Running(ended)));
        true
    }

    pub fn answered(&mut self, id: &RequestId) {
        self.0.remove(id);
    }

    pub fn is_idle(&self) -> bool {
        self.0.values().all(Ended::is_past)
    }
}
