//! What the runtimes of one server share, and what a reload must not reset.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use crate::audit::Audit;
use crate::budget::{self, Meter};
use crate::oauth::Slot;
use crate::result::Shelf;
use crate::{Observer, Settings, State};

/// Below this many entries, nothing is swept.
const LEAST_SWEPT: usize = 64;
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

/// Values that are made on first use. Idle ones go each time that the map has doubled.
struct Keyed<T>(Mutex<(HashMap<String, Arc<T>>, usize)>);

impl<T> Default for Keyed<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Keyed<T> {
    fn get(&self, key: &str, make: impl FnOnce() -> T, is_idle: impl Fn(&T) -> bool) -> Arc<T> {
        let (values, kept) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = values.get(key) {
            return value.clone();
        }
        if values.len() >= LEAST_SWEPT.max(*kept * 2) {
            values.retain(|_, value| Arc::strong_count(value) > 1 || !is_idle(value));
            *kept = values.len();
        }
        values.entry(key.to_owned()).or_insert_with(|| Arc::new(make())).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_idle_and_not_held_is_swept() {
        let map = Keyed::<bool>::default();
        let get = |key: &str, is_idle| map.get(key, || is_idle, |it| *it);
        let held = get("held", true);
        get("busy", false);
        (0..1000).for_each(|n| _ = get(&n.to_string(), true));
        assert!(map.0.lock().unwrap().0.len() <= LEAST_SWEPT);
        assert!(Arc::ptr_eq(&held, &get("held", true)) && !*get("busy", true));
    }
}
