//! Sliding-window budgets, and the part of them that lives in this process.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use toolkiln_base::Budget;

use crate::{CallError, Code};

/// Milliseconds since the Unix epoch.
pub(crate) type Millis = i64;
pub(crate) const MINUTE: Millis = 60_000;
pub(crate) const DAY: Millis = 24 * 60 * MINUTE;

pub(crate) fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

/// A limit that one more call would pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Exceeded {
    limit: u32,
    per: &'static str,
    wait: Millis,
}

impl From<Exceeded> for CallError {
    fn from(Exceeded { limit, per, wait }: Exceeded) -> Self {
        let message = format!(
            "this tool's budget is {} {per}",
            toolkiln_base::text::counted(limit as usize, "call")
        );
        Self::new(Code::RateLimited, message, "Nothing was sent. Wait, or tell the user.")
            .with("retry_after_seconds", (wait.max(1) + 999) / 1000)
    }
}

impl Exceeded {
    pub(crate) fn at_once(limit: u32) -> Self {
        Self { limit, per: "at once", wait: 1000 }
    }
}

/// Each limit that `budget` sets, with its window and the words for that.
pub(crate) fn windows(budget: Budget) -> impl Iterator<Item = (u32, Millis, &'static str)> {
    [(budget.per_minute, MINUTE, "a minute"), (budget.per_day, DAY, "a day")]
        .into_iter()
        .filter_map(|(limit, window, per)| Some((limit?, window, per)))
}

/// For how long a call counts.
pub(crate) fn memory(budget: Budget) -> Millis {
    if budget.per_day.is_some() { DAY } else { MINUTE }
}

/// `nth_latest(n)` is when the `n`th latest call was made, if there were that many.
pub(crate) fn check<E>(
    budget: Budget,
    now: Millis,
    mut nth_latest: impl FnMut(u32) -> Result<Option<Millis>, E>,
) -> Result<Option<Exceeded>, E> {
    let mut longest: Option<Exceeded> = None;
    for (limit, window, per) in windows(budget) {
        let oldest = if limit == 0 { Some(now) } else { nth_latest(limit)? };
        let wait = oldest.map_or(0, |oldest| (oldest + window - now).min(window));
        if wait > longest.map_or(0, |exceeded| exceeded.wait) {
            longest = Some(Exceeded { limit, per, wait });
        }
    }
    Ok(longest)
}

/// One tool's calls in flight and, for a read, its recent calls.
#[derive(Default)]
pub(crate) struct Meter {
    in_flight: AtomicU32,
    calls: Mutex<VecDeque<Millis>>,
}

/// A place among the calls in flight, given back when it is dropped.
pub(crate) struct Seat<'a>(&'a AtomicU32);

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::AcqRel);
    }
}

impl Meter {
    /// Whether forgetting it would change no later answer.
    pub(crate) fn is_idle(&self, now: Millis) -> bool {
        let calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        calls.front().is_none_or(|latest| latest + DAY <= now)
    }

    pub(crate) fn seat(&self, budget: Budget) -> Result<Seat<'_>, Exceeded> {
        let limit = budget.concurrent.unwrap_or(u32::MAX);
        let taken = self.in_flight.fetch_update(Ordering::AcqRel, Ordering::Acquire, |count| {
            (count < limit).then(|| count + 1)
        });
        taken.map(|_| Seat(&self.in_flight)).map_err(|_| Exceeded::at_once(limit))
    }

    pub(crate) fn spend(&self, budget: Budget, now: Millis) -> Result<(), Exceeded> {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        let window = memory(budget);
        while calls.back().is_some_and(|oldest| oldest + window <= now) {
            calls.pop_back();
        }
        let Ok(exceeded) = check::<std::convert::Infallible>(budget, now, |n| {
            Ok(calls.get(n as usize - 1).copied())
        });
        exceeded.map_or(Ok(()), Err).map(|()| calls.push_front(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_slides_and_a_refusal_spends_nothing() {
        let (meter, budget) =
            (Meter::default(), Budget { per_minute: Some(2), per_day: Some(3), concurrent: None });
        let wait = |at| meter.spend(budget, at).err().map(|exceeded| exceeded.wait);
        assert_eq!([0, 30_000, 50_000, 59_999].map(wait), [None, None, Some(10_000), Some(1)]);
        assert_eq!([60_000, 200_000, DAY].map(wait), [None, Some(DAY - 200_000), None]);
    }

    #[test]
    fn a_seat_is_given_back() {
        let (meter, budget) =
            (Meter::default(), Budget { concurrent: Some(1), ..Budget::default() });
        let seat = meter.seat(budget);
        assert!(seat.is_ok() && meter.seat(budget).is_err());
        drop(seat);
        assert!(meter.seat(budget).is_ok());
    }
}
