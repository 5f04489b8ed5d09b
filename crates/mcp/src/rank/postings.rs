//! What each term says for each entry that has it, by BM25F.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use toolkiln_base::parallel;

use super::fields::{FIELDS, TITLES, WEIGHTS};
use super::terms::Term;

/// BM25's `k1` and `b`.
const SATURATION: f32 = 2.0;
const LENGTH_DISCOUNT: f32 = 0.6;

/// A term, and the one after it if this is about the two side by side.
pub(super) type Key = (Term, Option<Term>);

/// The terms of each field of an entry.
pub(super) type Document = [Vec<Term>; FIELDS];

#[derive(Clone, Copy)]
pub(super) struct Posting {
    pub(super) entry: u32,
    pub(super) score: f32,
    /// How much of the entry's name this term is.
    pub(super) of_name: f32,
}

pub(super) fn pairs(terms: &[Term]) -> impl Iterator<Item = Key> {
    terms.windows(2).map(|pair| (pair[0], Some(pair[1])))
}

pub(super) fn postings(documents: &[Document]) -> HashMap<Key, Vec<Posting>> {
    let usual: [f32; FIELDS] = std::array::from_fn(|field| {
        let lengths = documents.iter().map(|document| document[field].len());
        lengths.clone().sum::<usize>() as f32 / lengths.filter(|n| *n > 0).count().max(1) as f32
    });
    let numbered: Vec<_> = (0..).zip(documents).collect();
    let runs = parallel::runs(&numbered, 256, |run| counts(run, usual));
    let mut postings = runs
        .into_iter()
        .reduce(|mut all, run| {
            all.reserve(run.len());
            for (key, list) in run {
                match all.entry(key) {
                    Entry::Occupied(earlier) => earlier.into_mut().extend(list),
                    Entry::Vacant(free) => _ = free.insert(list),
                }
            }
            all
        })
        .unwrap_or_default();
    for list in postings.values_mut() {
        let rarity = ((documents.len() as f32 + 1.0) / (list.len() as f32 + 0.5)).ln();
        for posting in list {
            posting.score = rarity * posting.score / (posting.score + SATURATION);
        }
    }
    postings
}

/// Each term's weighted count in each document, where the fields have the `usual` lengths.
fn counts(documents: &[(u32, &Document)], usual: [f32; FIELDS]) -> HashMap<Key, Vec<Posting>> {
    // Terms are numbered from zero, so only pairs need a map.
    let terms = documents.iter().flat_map(|(_, document)| document.iter().flatten());
    let mut singles = Vec::new();
    singles.resize_with(terms.max().map_or(0, |last| *last as usize + 1), Vec::new);
    let mut postings = HashMap::<Key, Vec<Posting>>::default();
    for &(entry, document) in documents {
        for (field, terms) in document.iter().enumerate() {
            let length = terms.len() as f32;
            let score =
                WEIGHTS[field] / (1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * length / usual[field]);
            let count = |list: &mut Vec<Posting>, of_name: f32| match list.last_mut() {
                Some(last) if last.entry == entry => {
                    (last.score, last.of_name) = (last.score + score, last.of_name + of_name)
                }
                _ => list.push(Posting { entry, score, of_name }),
            };
            let share = if field == 0 { 1.0 / length } else { 0.0 };
            terms.iter().for_each(|term| count(&mut singles[*term as usize], share));
            for pair in pairs(if field < TITLES { terms } else { &[] }) {
                count(postings.entry(pair).or_default(), 0.0);
            }
        }
    }
    let used = (0..).zip(singles).filter(|(_, list)| !list.is_empty());
    postings.extend(used.map(|(term, list)| ((term, None), list)));
    postings
}
