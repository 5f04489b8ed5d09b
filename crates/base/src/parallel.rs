//! Spreads the work of a start over the cores. No result depends on their number.
//!
//! A thread that waits here takes on other work meanwhile. So work that is handed over must not wait
//! for a lock or a `OnceLock` whose holder also calls this module.

use std::sync::LazyLock;
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Each thread has a heap of its own, and more would cost more memory than they save time.
const MAX_THREADS: usize = 8;
const STACK_BYTES: usize = 16 << 20;
/// Less memory than this is mapped sooner than the other threads wake.
const LEAST_SHARED_BYTES: usize = 1 << 20;

/// The threads, where the job `is_large` enough to pay for them and the system has some to give.
fn pool(is_large: bool) -> Option<&'static ThreadPool> {
    static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        let cores = thread::available_parallelism().ok()?.get().min(MAX_THREADS);
        let builder = ThreadPoolBuilder::new().num_threads(cores).stack_size(STACK_BYTES);
        (cores > 1).then(|| builder.build().ok())?
    });
    is_large.then(|| POOL.as_ref())?
}

/// The results of `work` on each of the runs that `items` is cut into, in order. A run has at least
/// `least` items, which should be more work than it is to wake a thread.
pub fn runs<'a, T: Sync, R: Send>(
    items: &'a [T],
    least: usize,
    work: impl Fn(&'a [T]) -> R + Sync,
) -> Vec<R> {
    let most = items.len() / least.max(1);
    let Some(pool) = pool(most > 1) else { return vec![work(items)] };
    let length = items.len().div_ceil(most.min(pool.current_num_threads()));
    pool.install(|| items.par_chunks(length).map(&work).collect())
}

/// `work` on each of `items`, in order. A thread takes at least `least` of them at a time.
pub fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    least: usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    match pool(items.len() / least.max(1) > 1) {
        Some(pool) => pool.install(|| items.par_iter().with_min_len(least).map(&work).collect()),
        None => items.iter().map(work).collect(),
    }
}

/// Both results. The second is worked out on this thread, and so is the first unless the job `is_large`.
pub fn join<A: Send, B>(
    is_large: bool,
    first: impl Fn() -> A + Sync,
    second: impl FnOnce() -> B,
) -> (A, B) {
    let Some(pool) = pool(is_large) else { return (first(), second()) };
    let mut result = None;
    let second = pool.in_place_scope(|scope| {
        scope.spawn(|_| result = Some(first()));
        second()
    });
    (result.unwrap_or_else(first), second)
}

/// An empty buffer with room for `bytes`. To map its pages costs more than to fill them, so the
/// threads share that.
pub fn buffer(bytes: usize) -> Vec<u8> {
    let mut buffer = Vec::with_capacity(bytes);
    if let Some(pool) = pool(bytes >= LEAST_SHARED_BYTES) {
        pool.install(|| buffer.par_extend(rayon::iter::repeat_n(0, bytes)));
        buffer.clear();
    }
    buffer
}

/// Frees `value`, on another thread if it `is_large`.
pub fn discard(is_large: bool, value: impl Send + 'static) {
    if let Some(pool) = pool(is_large) {
        pool.spawn(move || drop(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_done_once_and_in_order() {
        for (count, least) in [(0, 0), (1, 0), (7, 1), (9, 4), (1001, 10), (5, 100)] {
            let items: Vec<usize> = (0..count).collect();
            assert_eq!(map(&items, least, |item| *item), items);
            assert_eq!(runs(&items, least, <[_]>::to_vec).concat(), items);
        }
    }

    #[test]
    fn either_side_of_a_join_may_spread_its_own_work() {
        let items: Vec<usize> = (0..1000).collect();
        let sum = || map(&items, 1, |item| *item).into_iter().sum::<usize>();
        assert_eq!(join(true, sum, sum), (499_500, 499_500));
    }
}
