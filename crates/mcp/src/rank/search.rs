//! Scores the entries of an index for one task.

use std::borrow::Cow;

use toolkiln_base::{text, words};

use super::lexicon::{self, Effect};
use super::postings::{Key, Posting, pairs};
use super::{Entry, Found, Index, steps};

const MAX_QUERY_BYTES: usize = 2000;
/// What a synonym, and two words side by side, count beside a word itself.
const SYNONYM: f32 = 0.5;
const PAIR: f32 = 0.25;
/// What a tool gains by having the effect asked for, and by having all of its name asked for.
const SAME_EFFECT: f32 = 0.25;
const WHOLE_NAME: f32 = 0.6;
/// What being the best for one step counts, beside being the best for the whole task.
const STEP: f32 = 0.75;
/// A withheld tool is known by its name alone, so it is named even if it scores lower.
const WITHHELD_SHARE: f32 = 0.6;
const MAX_WITHHELD: usize = 3;
/// To search all tools for each of them takes quadratic time. Beyond this many, only rivals are scored.
const MAX_ALL_RIVALS: usize = 1500;
const RIVALS: usize = 64;

/// How well an entry meets a query, or one term of it.
#[derive(Clone, Copy, Default)]
struct Match {
    score: f32,
    of_name: f32,
}

pub(super) struct Search<'i> {
    index: &'i Index,
    /// The places of the runnable entries that take part, in order, unless all entries do.
    only: Option<Vec<u32>>,
}

impl<'i> Search<'i> {
    pub(super) fn of_all(index: &'i Index) -> Self {
        Self { index, only: None }
    }

    /// The entry at `own`, and those nearest to it that have the rarest terms of `query`.
    pub(super) fn of_rivals(index: &'i Index, query: &str, own: usize) -> Self {
        if index.runnable <= MAX_ALL_RIVALS {
            return Self::of_all(index);
        }
        let (terms, own) = (index.vocabulary.terms(query), own as u32);
        let keys = terms.iter().map(|term| (*term, None)).chain(pairs(&terms));
        let mut lists: Vec<_> = keys.filter_map(|key| index.postings.get(&key)).collect();
        lists.sort_by_key(|list| list.len());
        let nearest = lists.into_iter().flat_map(|list| {
            let start = list.partition_point(|it| it.entry < own).saturating_sub(RIVALS / 2);
            list[start..].iter().map(|it| it.entry)
        });
        let runnable =
            nearest.take(RIVALS).chain([own]).filter(|at| (*at as usize) < index.runnable);
        let mut only: Vec<_> = runnable.collect();
        only.sort_unstable();
        only.dedup();
        Self { index, only: Some(only) }
    }

    fn count(&self) -> usize {
        self.only.as_ref().map_or(self.index.entries.len(), Vec::len)
    }

    /// The place in the index of the entry that takes part `at` this place.
    fn place(&self, at: usize) -> usize {
        self.only.as_ref().map_or(at, |only| only[at] as usize)
    }

    fn entry(&self, at: usize) -> &'i Entry {
        &self.index.entries[self.place(at)]
    }

    /// Of the entries that take part, by their places among those.
    fn postings(&self, key: Key) -> Option<Cow<'i, [Posting]>> {
        let list = self.index.postings.get(&key)?;
        let Some(only) = &self.only else { return Some(list.into()) };
        let renumbered = |(entry, place): (u32, &u32)| {
            Some(Posting { entry, ..list[list.binary_search_by_key(place, |it| it.entry).ok()?] })
        };
        Some((0..).zip(only).filter_map(renumbered).collect())
    }

    pub(super) fn run(&self, query: &str, limit: usize) -> Found {
        let scores = self.task_scores(text::prefix(query, MAX_QUERY_BYTES));
        let bar = scores.iter().copied().fold(0.0, f32::max) * WITHHELD_SHARE;
        let is_named = |at: &usize| self.entry(*at).name == query.trim();
        // Ties keep the document's order.
        let order = |a: &usize, b: &usize| {
            (is_named(b).cmp(&is_named(a))).then(scores[*b].total_cmp(&scores[*a])).then(a.cmp(b))
        };
        let best = |places: std::ops::Range<usize>, bar: f32, most: usize| {
            let is_close = |at: &usize| scores[*at] > 0.0 && (scores[*at] >= bar || is_named(at));
            let mut found: Vec<_> = places.filter(is_close).collect();
            if found.len() > most {
                found.select_nth_unstable_by(most, order);
                found.truncate(most);
            }
            found.sort_unstable_by(order);
            found
        };
        let runnable = self.only.as_ref().map_or(self.index.runnable, Vec::len);
        let withheld = best(runnable..scores.len(), bar, MAX_WITHHELD);
        Found {
            withheld: withheld.into_iter().map(|at| at - runnable).collect(),
            tools: best(0..runnable, 0.0, limit).into_iter().map(|at| self.place(at)).collect(),
        }
    }

    /// The best tool for each step rises, or the wordiest step would fill every place.
    fn task_scores(&self, task: &str) -> Vec<f32> {
        let whole = self.scores(task);
        let top = |scores: &[f32]| scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let mut for_a_step = vec![0.0_f32; whole.len()];
        for step in steps::of(task) {
            let scores = self.scores(step);
            let best = top(&scores);
            for (kept, score) in for_a_step.iter_mut().zip(scores) {
                *kept = kept.max((score / best).powi(2));
            }
        }
        let best = top(&whole);
        whole.iter().zip(for_a_step).map(|(whole, step)| whole / best + STEP * step).collect()
    }

    fn scores(&self, query: &str) -> Vec<f32> {
        let terms = self.index.vocabulary.terms(query);
        let mut matches = vec![<(Match, Match)>::default(); self.count()];
        let mut distinct: Vec<_> = terms.iter().collect();
        distinct.sort_unstable();
        distinct.dedup();
        for term in distinct {
            let rows = self.index.synonyms.iter().filter(|(row, _)| row.contains(term));
            let others = rows.flat_map(|(_, others)| others).filter(|other| !terms.contains(other));
            self.add(
                &mut matches,
                others.map(|other| ((*other, None), SYNONYM)).chain([((*term, None), 1.0)]),
            );
        }
        for pair in pairs(&terms) {
            self.add(&mut matches, [(pair, PAIR)]);
        }
        let words = words::lower(query);
        let effect = words.iter().find_map(|word| lexicon::effect(word));
        // "Closed" and "archived" share these verbs' stems, and are what lists filter by.
        let sets_state = words
            .first()
            .is_some_and(|word| lexicon::STATE_VERBS.split(' ').any(|verb| verb == word));
        let score = |(entry, (found, _)): (&Entry, (Match, _))| {
            let verb = match entry.effect {
                Some(own) if Some(own) == effect => 1.0 + SAME_EFFECT,
                Some(Effect::Read) if sets_state => 1.0 - SAME_EFFECT,
                _ => 1.0,
            };
            found.score * verb * (1.0 + WHOLE_NAME * found.of_name.min(1.0))
        };
        (0..self.count()).map(|at| self.entry(at)).zip(matches).map(score).collect()
    }

    /// Adds, for each entry, the best of the weighted `spellings` of one term. Beside each sum is room for that.
    fn add(&self, matches: &mut [(Match, Match)], spellings: impl IntoIterator<Item = (Key, f32)>) {
        let lists =
            spellings.into_iter().filter_map(|(key, weight)| Some((self.postings(key)?, weight)));
        let lists: Vec<_> = lists.collect();
        for (list, weight) in &lists {
            for posting in list.iter() {
                let best = &mut matches[posting.entry as usize].1;
                best.score = best.score.max(posting.score * weight);
                best.of_name = best.of_name.max(posting.of_name * weight);
            }
        }
        for posting in lists.iter().flat_map(|(list, _)| list.iter()) {
            let (sum, best) = &mut matches[posting.entry as usize];
            let best = std::mem::take(best);
            (sum.score, sum.of_name) = (sum.score + best.score, sum.of_name + best.of_name);
        }
    }
}
