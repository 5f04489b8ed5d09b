//! What each term says for each entry that has it, by BM25F.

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
            run.into_iter().for_each(|(key, list)| all.entry(key).or_default().extend(list));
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
    let mut postings = HashMap::<Key, Vec<Posting>>::default();
    for &(entry, document) in documents {
        for (field, terms) in document.iter().enumerate() {
            let length = terms.len() as f32;
            let score =
                WEIGHTS[field] / (1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * length / usual[field]);
            let share = if field == 0 { 1.0 / length } else { 0.0 };
            let paired = pairs(if field < TITLES { terms } else { &[] }).map(|pair| (pair, 0.0));
            for (term, of_name) in terms.iter().map(|term| ((*term, None), share)).chain(paired) {
                let list = postings.entry(term).or_default();
                match list.last_mut().filter(|last| last.entry == entry) {
                    Some(last) => {
                        (last.score, last.of_name) = (last.score + score, last.of_name + of_name)
                    }
                    None => list.push(Posting { entry, score, of_name }),
                }
            }
        }
    }
    postings
}
