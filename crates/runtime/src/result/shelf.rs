//! Keeps one caller's bodies that did not fit in a result, for a while and within a bound.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::select::Selection;
use super::view::Cut;

pub(super) const KEPT_MINUTES: u64 = 30;
const LEAST_BYTES: usize = 32_000_000;
const MAX_BODIES: usize = 256;

/// A redacted body, and how its first part was cut from it.
pub(super) struct Kept {
    pub(super) text: String,
    pub(super) is_json: bool,
    pub(super) selection: Option<Selection>,
    pub(super) room: usize,
    /// A read can be made again. The reply to a change cannot.
    pub(super) is_read: bool,
}

/// What decides whether a body must make room.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Weight {
    pub(super) bytes: usize,
    pub(super) is_read: bool,
}

impl Kept {
    pub(super) fn weight(&self) -> Weight {
        Weight { bytes: self.text.len(), is_read: self.is_read }
    }
}

struct Slot {
    handle: String,
    used: Instant,
    kept: Arc<Kept>,
    /// It is as large as a body, so only the slot that was last read on has one.
    cut: Option<Arc<Cut>>,
}

pub(crate) struct Shelf {
    max_bytes: usize,
    /// The one that was used longest ago is first.
    slots: Mutex<VecDeque<Slot>>,
}

impl Shelf {
    pub(crate) fn new(max_response_bytes: u64) -> Self {
        let largest = usize::try_from(max_response_bytes).unwrap_or(usize::MAX);
        Self { max_bytes: largest.saturating_mul(3).max(LEAST_BYTES), slots: Mutex::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.with_fresh(Instant::now(), |slots| slots.is_empty())
    }

    pub(super) fn keep(&self, handle: String, kept: Arc<Kept>, now: Instant) {
        self.with_fresh(now, |slots| {
            self.make_room(slots, kept.weight(), |slot| slot.kept.weight());
            slots.push_back(Slot { handle, used: now, kept, cut: None });
        });
    }

    /// Takes out what must go for `new` to fit. Reads go first, and no read takes the place of a change.
    pub(super) fn make_room<S>(
        &self,
        slots: &mut VecDeque<S>,
        new: Weight,
        weigh: impl Fn(&S) -> Weight,
    ) -> Vec<S> {
        let mut bytes = new.bytes + slots.iter().map(|slot| weigh(slot).bytes).sum::<usize>();
        let mut gone = Vec::new();
        while bytes > self.max_bytes || slots.len() >= MAX_BODIES {
            let oldest_read = slots.iter().position(|slot| weigh(slot).is_read);
            let going = oldest_read.or((!new.is_read).then_some(0));
            let Some(slot) = going.and_then(|at| slots.remove(at)) else { break };
            bytes -= weigh(&slot).bytes;
            gone.push(slot);
        }
        gone
    }

    pub(super) fn get(&self, handle: &str, now: Instant) -> Option<Arc<Kept>> {
        self.with_fresh(now, |slots| {
            let slot = slots.remove(slots.iter().position(|slot| slot.handle == handle)?)?;
            let kept = slot.kept.clone();
            slots.push_back(Slot { used: now, ..slot });
            Some(kept)
        })
    }

    /// The parts of `kept`, which are cut once for a caller who reads one after the other.
    pub(super) fn cut(&self, kept: &Arc<Kept>, selection: Option<&Selection>) -> Arc<Cut> {
        let is_its = |slot: &Slot| Arc::ptr_eq(&slot.kept, kept);
        let earlier = self.with_fresh(Instant::now(), |slots| {
            slots.iter().find(|slot| is_its(slot))?.cut.clone()
        });
        earlier.filter(|cut| cut.is_for(selection)).unwrap_or_else(|| {
            let cut = Arc::new(Cut::of(kept, selection));
            self.with_fresh(Instant::now(), |slots| {
                slots.iter_mut().for_each(|slot| slot.cut = is_its(slot).then(|| cut.clone()));
            });
            cut
        })
    }

    fn with_fresh<T>(&self, now: Instant, work: impl FnOnce(&mut VecDeque<Slot>) -> T) -> T {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|slot| now.duration_since(slot.used) < Duration::from_secs(KEPT_MINUTES * 60));
        work(&mut slots)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(is_read: bool) -> Arc<Kept> {
        Arc::new(Kept { text: "x".repeat(40), is_json: false, selection: None, room: 9, is_read })
    }

    #[test]
    fn reads_never_push_out_a_change() {
        let (shelf, now) = (Shelf { max_bytes: 100, slots: Mutex::default() }, Instant::now());
        let held = |handles: [&str; 3]| handles.map(|handle| shelf.get(handle, now).is_some());
        for (handle, is_read) in [("w1", false), ("r1", true), ("r2", true)] {
            shelf.keep(handle.to_owned(), kept(is_read), now);
        }
        assert_eq!(held(["w1", "r1", "r2"]), [true, false, true]);
        for (handle, is_read) in [("w2", false), ("r3", true), ("r4", true)] {
            shelf.keep(handle.to_owned(), kept(is_read), now);
        }
        assert_eq!((held(["w1", "w2", "r4"]), held(["r1", "r2", "r3"])), ([true; 3], [false; 3]));
        shelf.keep("w3".to_owned(), kept(false), now);
        assert_eq!(held(["w1", "w2", "w3"]), [false, true, true]);
    }

    #[test]
    fn only_the_last_body_and_selection_keep_their_parts() {
        let (shelf, [a, b]) = (Shelf::new(1), [kept(true), kept(true)]);
        shelf.keep("a".to_owned(), a.clone(), Instant::now());
        shelf.keep("b".to_owned(), b.clone(), Instant::now());
        let selection = Selection::new("id").unwrap();
        for (other, selection) in [(&b, None), (&a, Some(&selection))] {
            let first = shelf.cut(&a, None);
            assert!(Arc::ptr_eq(&first, &shelf.cut(&a, None)));
            assert!(!Arc::ptr_eq(&first, &shelf.cut(other, selection)));
            assert_eq!(Arc::strong_count(&first), 1);
        }
    }

    #[test]
    fn a_body_is_kept_for_as_long_as_it_is_being_read() {
        let (shelf, start) = (Shelf::new(1), Instant::now());
        let after = |minutes: u64| start + Duration::from_secs(minutes * 60);
        shelf.keep("a".to_owned(), kept(true), start);
        assert!(shelf.get("a", after(29)).is_some() && shelf.get("a", after(58)).is_some());
        assert!(shelf.get("a", after(88)).is_none());
    }
}
