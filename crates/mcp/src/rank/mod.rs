//! Ranks tools for a task, offline and always the same way: BM25F, then what the task's verb
//! asks for and how much of a tool's name the task accounts for.

mod fields;
mod lexicon;
mod steps;
mod terms;

use foldhash::HashMap;
use toolkiln_base::{parallel, text, words};
use toolkiln_surface::{Compound, Offer, Steps, Surface};

use self::fields::{FIELDS, TITLES, WEIGHTS};
use self::lexicon::Effect;
use self::terms::{Term, Vocabulary};

const MAX_QUERY_BYTES: usize = 2000;
/// BM25's `k1` and `b`.
const SATURATION: f32 = 2.0;
const LENGTH_DISCOUNT: f32 = 0.6;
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

/// A term, and the one after it if this is about the two side by side.
type Key = (Term, Option<Term>);

struct Entry {
    name: String,
    effect: Option<Effect>,
}

struct Posting {
    entry: usize,
    score: f32,
    /// How much of the entry's name this term is.
    of_name: f32,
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
            let mut own = Vocabulary::new();
            let read = |(at, offer): &(usize, _)| read(surfaces[*at], *offer, &mut own);
            (run.iter().map(read).collect::<Vec<_>>(), own)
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
        let mut order: Vec<_> = (0..scores.len()).filter(|at| scores[*at] > 0.0).collect();
        // The sort is stable, so ties keep the document's order.
        order.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        let bar = order.first().map_or(0.0, |best| scores[*best] * WITHHELD_SHARE);
        let is_named = |at: &usize| self.entries[*at].name == query.trim();
        order.sort_by_key(|at| !is_named(at));
        let close = order.iter().filter(|at| is_named(at) || scores[**at] >= bar);
        Found {
            withheld: close
                .filter_map(|at| at.checked_sub(self.runnable))
                .take(MAX_WITHHELD)
                .collect(),
            tools: order.into_iter().filter(|at| *at < self.runnable).take(limit).collect(),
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
        let mut matches = vec![Match::default(); self.entries.len()];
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
        let score = |(entry, found): (&Entry, Match)| {
            let verb = match entry.effect {
                Some(own) if Some(own) == effect => 1.0 + SAME_EFFECT,
                Some(Effect::Read) if sets_state => 1.0 - SAME_EFFECT,
                _ => 1.0,
            };
            found.score * verb * (1.0 + WHOLE_NAME * found.of_name.min(1.0))
        };
        self.entries.iter().zip(matches).map(score).collect()
    }

    /// Adds, for each entry, the best of the weighted `spellings` of one term.
    fn add(&self, matches: &mut [Match], spellings: impl IntoIterator<Item = (Key, f32)>) {
        let mut best = HashMap::<usize, Match>::default();
        for (term, weight) in spellings {
            for posting in self.postings.get(&term).into_iter().flatten() {
                let best = best.entry(posting.entry).or_default();
                best.score = best.score.max(posting.score * weight);
                best.of_name = best.of_name.max(posting.of_name * weight);
            }
        }
        for (entry, best) in best {
            matches[entry].score += best.score;
            matches[entry].of_name += best.of_name;
        }
    }
}

fn read(
    surface: &Surface,
    offer: Offer<'_>,
    vocabulary: &mut Vocabulary,
) -> (Entry, [Vec<Term>; FIELDS]) {
    let (name, route) = match offer {
        Offer::Tool(tool) => (tool.merged_into.as_ref().unwrap_or(&tool.name), Some(tool)),
        Offer::Compound(Compound { name, steps: Steps::Composite(steps), .. }) => {
            (name, surface.tools.iter().find(|tool| tool.name == steps.action))
        }
        Offer::Compound(compound) => (&compound.name, None),
    };
    let entry = Entry { name: name.to_string(), effect: route.and_then(fields::effect) };
    (entry, fields::texts(&surface.schemas, offer, route).map(|text| vocabulary.learn(&text)))
}

fn pairs(terms: &[Term]) -> impl Iterator<Item = Key> {
    terms.windows(2).map(|pair| (pair[0], Some(pair[1])))
}

fn postings(documents: &[[Vec<Term>; FIELDS]]) -> HashMap<Key, Vec<Posting>> {
    let usual: [f32; FIELDS] = std::array::from_fn(|field| {
        let lengths = documents.iter().map(|document| document[field].len());
        lengths.clone().sum::<usize>() as f32 / lengths.filter(|n| *n > 0).count().max(1) as f32
    });
    let mut postings = HashMap::<Key, Vec<Posting>>::default();
    for (entry, document) in documents.iter().enumerate() {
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
    for list in postings.values_mut() {
        let rarity = ((documents.len() as f32 + 1.0) / (list.len() as f32 + 0.5)).ln();
        for posting in list {
            posting.score = rarity * posting.score / (posting.score + SATURATION);
        }
    }
    postings
}
