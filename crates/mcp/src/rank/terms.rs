//! Text as the terms that are compared.

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};
use toolkiln_base::words;

/// Words that say nothing about which tool is meant.
const FILLER: &str = "a about an and any are as at be been but by can could do does for from had \
    has have how i if in into is it its of on or please s should so some such than that the their \
    them then there these they this those to us want was we were what when where which while who \
    whose will with would you";

/// A stem, as its number in one API's vocabulary.
pub(super) type Term = u32;

/// Stands for each word of a task that the API never uses.
const UNKNOWN: Term = Term::MAX;

pub(super) struct Vocabulary {
    stemmer: Stemmer,
    stems: HashMap<String, Term>,
    /// Each word as it was spelt, since an API uses few words many times. None for filler.
    words: HashMap<String, Option<Term>>,
}

impl Vocabulary {
    pub(super) fn new() -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        Self { stemmer, stems: HashMap::default(), words: HashMap::default() }
    }

    /// The terms of `text`, which become known.
    pub(super) fn learn(&mut self, text: &str) -> Vec<Term> {
        let text = words::ascii(text);
        let term = |word: &str| {
            self.words.get(word).copied().unwrap_or_else(|| {
                let next = self.stems.len() as Term;
                let term = self.stem(word).map(|stem| *self.stems.entry(stem).or_insert(next));
                *self.words.entry(word.to_owned()).or_insert(term)
            })
        };
        words::split(&text).filter_map(term).collect()
    }

    pub(super) fn terms(&self, text: &str) -> Vec<Term> {
        let stems = words::split(&words::ascii(text))
            .filter_map(|word| self.stem(word))
            .collect::<Vec<_>>();
        stems.iter().map(|stem| self.stems.get(stem).copied().unwrap_or(UNKNOWN)).collect()
    }

    fn stem(&self, word: &str) -> Option<String> {
        let word = word.to_ascii_lowercase();
        let is_filler = FILLER.split_ascii_whitespace().any(|filler| filler == word);
        (!is_filler).then(|| self.stemmer.stem(&word).into_owned())
    }
}
