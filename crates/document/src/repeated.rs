//! Finds a key that is written twice.

use std::hash::Hash;

use foldhash::{HashSet, HashSetExt};

/// The first of `items` that has the key of an earlier one. Equal keys have the same `length`,
/// which tells most apart without a look at the text.
#[inline]
pub(crate) fn repeated<'a, T, K: Eq + Hash>(
    items: &'a [T],
    length: impl Fn(&T) -> usize,
    key: impl Fn(&'a T) -> K,
) -> Option<&'a T> {
    if items.len() > 32 {
        let mut seen = HashSet::with_capacity(items.len());
        return items.iter().find(|item| !seen.insert(key(item)));
    }
    let is_again = |(at, item): &(usize, &'a T)| {
        items[..*at].iter().any(|other| length(other) == length(item) && key(other) == key(item))
    };
    items.iter().enumerate().skip(1).find(is_again).map(|(_, item)| item)
}
