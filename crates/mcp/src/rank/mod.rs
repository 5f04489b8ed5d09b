//! Ranks tools for a task, offline and always the same way: BM25F, then what the task's verb
//! asks for and how much of a tool's name the task accounts for.

mod fields;
mod lexicon;
mod postings;
mod search;
mod steps;
mod terms;

use foldhash::HashMap;
use toolkiln_base::parallel;
use toolkiln_surface::{Compound, Offer, Steps, Surface};

use self::lexicon::Effect;
use self::postings::{Document, Key, Posting, postings};
use self::search::Search;
use self::terms::{Reader, Term, Vocabulary};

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

impl Index {
    pub(crate) fn new(surfaces: &[&Surface]) -> Self {
        let candidates: Vec<_> = candidates(surfaces).collect();
        let withheld: Vec<_> = surfaces.iter().flat_map(|surface| &surface.withheld).collect();
        let runs = read_all(&candidates, |(at, offer), reader| read(surfaces[*at], *offer, reader));
        let runs = runs.into_iter().chain(read_all(&withheld, |tool, reader| {
            let (name, terms) =
                (tool.name.to_string(), reader.vocabulary.learn(tool.name.as_str()));
            let document =
                std::array::from_fn(|at| if at < 2 { terms.clone() } else { Vec::new() });
            (Entry { effect: fields::named_effect(&name), name }, document)
        }));
        let mut vocabulary = Vocabulary::new();
        let count = candidates.len() + withheld.len();
        let (mut entries, mut documents) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for (rows, own) in runs {
            let terms = vocabulary.adopt(own);
            for (entry, mut document) in rows {
                document.iter_mut().flatten().for_each(|term| *term = terms[*term as usize]);
                entries.push(entry);
                documents.push(document);
            }
        }
        let rows = lexicon::SYNONYMS.iter().map(|row| (*row, *row));
        let rows = rows.chain([(lexicon::STATE_VERBS, lexicon::SETTING_VERBS)]);
        Self {
            entries,
            runnable: candidates.len(),
            postings: postings(&documents),
            synonyms: rows
                .map(|(terms, others)| (vocabulary.learn(terms), vocabulary.learn(others)))
                .collect(),
            vocabulary,
        }
    }

    pub(crate) fn search(&self, query: &str, limit: usize) -> Found {
        Search::of_all(self).run(query, limit)
    }

    /// The name of the tool that a search ranks first, where the candidate at `own` is meant.
    pub(crate) fn winner(&self, query: &str, own: usize) -> Option<&str> {
        let first = *Search::of_rivals(self, query, own).run(query, 1).tools.first()?;
        Some(&self.entries[first].name)
    }
}

/// In runs, each with the vocabulary that its terms are numbered by.
fn read_all<'a, T: Sync>(
    items: &[T],
    read: impl Fn(&T, &mut Reader<'a>) -> (Entry, Document) + Sync,
) -> Vec<(Vec<(Entry, Document)>, Vocabulary)> {
    parallel::runs(items, 64, |run| {
        let mut reader = Reader::new();
        (run.iter().map(|item| read(item, &mut reader)).collect(), reader.vocabulary)
    })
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
