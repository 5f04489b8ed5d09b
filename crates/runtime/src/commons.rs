//! What the runtimes of one server share, and what a reload must not reset.

use std::sync::Arc;

use crate::audit::Audit;
use crate::budget::{self, Meter};
use crate::oauth::Slot;
use crate::result::Shelf;
use crate::{Keyed, Observer, Settings, State};

const MAX_ADMITTING: usize = 8;

pub(crate) struct Commons {
    pub(crate) state: State,
    pub(crate) audit: Audit,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    /// Shared by each non-read in flight, so that shutting down can wait for them.
    pub(crate) sending: tokio::sync::RwLock<()>,
    /// Bounds the threads that wait to admit a non-read.
    pub(crate) admitting: tokio::sync::Semaphore,
    meters: Keyed<Meter>,
    shelves: Keyed<Shelf>,
    tokens: Keyed<Slot>,
}

impl Commons {
    pub(crate) fn new(settings: &Settings) -> std::io::Result<Self> {
        Ok(Self {
            state: State::at(settings.store.as_ref(), settings.state_dir.clone())
                .map_err(std::io::Error::other)?,
            audit: Audit::new(settings)?,
            observer: settings.observer.clone(),
            sending: tokio::sync::RwLock::new(()),
            admitting: tokio::sync::Semaphore::new(MAX_ADMITTING),
            meters: Keyed::default(),
            shelves: Keyed::default(),
            tokens: Keyed::default(),
        })
    }

    pub(crate) fn meter(&self, account: &str) -> Arc<Meter> {
        self.meters.get(account, Meter::default, |meter| meter.is_idle(budget::now()))
    }

    pub(crate) fn token_slot(&self, key: &str) -> Arc<Slot> {
        self.tokens.get(key, Slot::default, Slot::is_idle)
    }

    pub(crate) fn shelf(&self, caller: &str, max_response_bytes: u64) -> Arc<Shelf> {
        self.shelves.get(caller, || Shelf::new(max_response_bytes), Shelf::is_empty)
    }
}
