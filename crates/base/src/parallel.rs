//! Spreads the work of a start over the cores. No thread outlives it, and no result depends on their number.

use std::sync::LazyLock;
use std::thread::{self, Scope};

/// Each thread has a heap of its own, and more would cost more memory than they save time.
const MAX_THREADS: usize = 8;
const STACK_BYTES: usize = 16 << 20;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

/// The results of `work` on each of the runs that `items` is cut into, in order. A run has at least
/// `least` items, which should be more work than it is to start a thread.
pub fn runs<'a, T: Sync, R: Send>(
    items: &'a [T],
    least: usize,
    work: impl Fn(&'a [T]) -> R + Sync,
) -> Vec<R> {
    let count = match items.len() / least.max(1) {
        0 | 1 => return vec![work(items)],
        most => most.min(*THREADS),
    };
    let (mut runs, work) = (items.chunks(items.len().div_ceil(count)), &work);
    thread::scope(|scope| {
        let own = runs.next();
        let others: Vec<_> = runs.map(|run| start(scope, move || work(run))).collect();
        own.map(work).into_iter().chain(others.into_iter().map(|finish| finish())).collect()
    })
}

/// `work` on each of `items`, in [`runs`].
pub fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    least: usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    let runs = runs(items, least, |run| run.iter().map(&work).collect::<Vec<_>>());
    let all = runs.into_iter().reduce(|mut all, run| {
        all.extend(run);
        all
    });
    all.unwrap_or_default()
}

/// Both results. The first gets a thread of its own if the job `is_large` enough to pay for one.
pub fn join<A: Send, B>(
    is_large: bool,
    first: impl Fn() -> A + Sync,
    second: impl FnOnce() -> B,
) -> (A, B) {
    if !is_large {
        return (first(), second());
    }
    thread::scope(|scope| {
        let finish = start(scope, &first);
        let second = second();
        (finish(), second)
    })
}

/// Gives what waits for the result. Where the system has no thread to give, that does the work itself.
fn start<'s, R: Send + 's>(
    scope: &'s Scope<'s, '_>,
    work: impl Fn() -> R + Copy + Send + 's,
) -> impl FnOnce() -> R {
    let started = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
    move || match started {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => work(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_item_is_done_once_and_in_order() {
        for (count, least) in [(0, 0), (1, 0), (7, 1), (9, 4), (1001, 10), (5, 100)] {
            let items: Vec<usize> = (0..count).collect();
            assert_eq!(super::map(&items, least, |item| *item), items);
        }
    }
}
