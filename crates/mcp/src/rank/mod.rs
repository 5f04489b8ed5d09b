//! Ranks tools for a task, offline and always the same way: BM25F, then what the task's verb
//! asks for and how much of a tool's name the task accounts for.

mod fields;
mod lexicon;
mod postings;
mod steps;
mod terms;

use foldhash::HashMap;
use toolkiln_base::{parallel, text, words};
use toolkiln_surface::{Compound, Offer, Steps, Surface};

use self::lexicon::Effect;
use self::postings::{Document, Key, Posting, pairs, postings};
use self::terms::{Reader, Term, Vocabulary};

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

/// What a search can find, each with the place of its surface. A merged tool is found by its views.
pub(crate) fn candidates<'a>(surfaces: &[&'a Surface]) -> impl Iterator<Item = (usize, Offer<'a>)> {
    surfaces.iter().enumerate().flat_map(|(at, surface)| {
        let composites =
            surface.compounds.iter().filter(|it| matches!(it.steps, Steps::Composite(_)));
        let offers = surface.tools.iter().map(Offer::Tool).chain(composites.map(Offer::Compound));
        offers.map(move |offer| (at, offer))
    })
}

/// Places among the candidates and among the withheld, best first.
pub(crate) struct Found {
    pub(crate) tools: Vec<usize>,
    pub(crate) withheld: Vec<usize>,
}

pub(crate) struct Index {
    /// The runnable tools, then the withheld ones.
    entries: Vec<Entry>,
    runnable: usize,
    postings: HashMap<Key, Vec<Posting>>,
    /// Terms, and the terms that may stand for any of them.
    synonyms: Vec<(Vec<Term>, Vec<Term>)>,
    vocabulary: Vocabulary,
}

struct Entry {
    name: String,
    effect: Option<Effect>,
}

/// How well an entry meets a query, or one term of it.
#[derive(Clone, Copy, Default)]
struct Match {
    score: f32,
    of_name: f32,
}

impl Index {
    pub(crate) fn new(surfaces: &[&Surface]) -> Self {
        let candidates: Vec<_> = candidates(surfaces).collect();
        let runs = parallel::runs(&candidates, 64, |run| {
            let mut own = Reader::new();
            let read = |(at, offer): &(usize, _)| read(surfaces[*at], *offer, &mut own);
            (run.iter().map(read).collect::<Vec<_>>(), own.vocabulary)
        });
        let mut vocabulary = Vocabulary::new();
        let (mut entries, mut documents) = (Vec::new(), Vec::new());
        for (rows, own) in runs {
            let terms = vocabulary.adopt(own);
            for (entry, mut document) in rows {
                document.iter_mut().flatten().for_each(|term| *term = terms[*term as usize]);
                entries.push(entry);
                documents.push(document);
            }
        }
        let runnable = entries.len();
        for tool in surfaces.iter().flat_map(|surface| &surface.withheld) {
            let name = tool.name.to_string();
            let terms = vocabulary.learn(&name);
            documents
                .push(std::array::from_fn(|at| if at < 2 { terms.clone() } else { Vec::new() }));
            entries.push(Entry { effect: fields::named_effect(&name), name });
        }
        let rows = lexicon::SYNONYMS.iter().map(|row| (*row, *row));
        let rows = rows.chain([(lexicon::STATE_VERBS, lexicon::SETTING_VERBS)]);
        Self {
            entries,
            runnable,
            postings: postings(&documents),
            synonyms: rows
                .map(|(terms, others)| (vocabulary.learn(terms), vocabulary.learn(others)))
                .collect(),
            vocabulary,
        }
    }

    pub(crate) fn search(&self, query: &str, limit: usize) -> Found {
        let scores = self.task_scores(text::prefix(query, MAX_QUERY_BYTES));
        let bar = scores.iter().copied().fold(0.0, f32::max) * WITHHELD_SHARE;
        let is_named = |at: &usize| self.entries[*at].name == query.trim();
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
        let withheld = best(self.runnable..scores.len(), bar, MAX_WITHHELD);
        Found {
            withheld: withheld.into_iter().map(|at| at - self.runnable).collect(),
            tools: best(0..self.runnable, 0.0, limit),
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
        let terms = self.vocabulary.terms(query);
        let mut matches = vec![<(Match, Match)>::default(); self.entries.len()];
        let mut distinct: Vec<_> = terms.iter().collect();
        distinct.sort_unstable();
        distinct.dedup();
        for term in distinct {
            let rows = self.synonyms.iter().filter(|(row, _)| row.contains(term));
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
        self.entries.iter().zip(matches).map(score).collect()
    }

    /// Adds, for each entry, the best of the weighted `spellings` of one term. Beside each sum is room for that.
    fn add(&self, matches: &mut [(Match, Match)], spellings: impl IntoIterator<Item = (Key, f32)>) {
        let lists = spellings
            .into_iter()
            .filter_map(|(key, weight)| Some((self.postings.get(&key)?, weight)));
        let lists: Vec<_> = lists.collect();
        for (list, weight) in &lists {
            for posting in *list {
                let best = &mut matches[posting.entry as usize].1;
                best.score = best.score.max(posting.score * weight);
                best.of_name = best.of_name.max(posting.of_name * weight);
            }
        }
        for posting in lists.iter().flat_map(|(list, _)| *list) {
            let (sum, best) = &mut matches[posting.entry as usize];
            let best = std::mem::take(best);
            (sum.score, sum.of_name) = (sum.score + best.score, sum.of_name + best.of_name);
        }
    }
}

fn read<'a>(surface: &'a Surface, offer: Offer<'a>, reader: &mut Reader<'a>) -> (Entry, Document) {
    let (name, route) = match offer {
        Offer::Tool(tool) => (tool.merged_into.as_ref().unwrap_or(&tool.name), Some(tool)),
        Offer::Compound(Compound { name, steps: Steps::Composite(steps), .. }) => {
            (name, surface.tools.iter().find(|tool| tool.name == steps.action))
        }
        Offer::Compound(compound) => (&compound.name, None),
    };
    let entry = Entry { name: name.to_string(), effect: route.and_then(fields::effect) };
    (entry, fields::terms(&surface.schemas, offer, route, reader))
}
