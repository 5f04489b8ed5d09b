//! Text as the terms that are compared.

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};
use toolkiln_base::words;

/// Words that say nothing about which tool is meant.
const FILLER: &str = "a about an and any are as at be been but by can could do does for from had \
    has have how i if in into is it its of on or please s should so some such than that the their \
    them then there these they this those to us want was we were what when where which while who \
    whose will with would you";

/// Gives the stem of each word, and remembers it: an API uses few words many times.
pub(super) struct Analyzer {
    stemmer: Stemmer,
    /// None for filler.
    stems: HashMap<String, Option<String>>,
}

impl Analyzer {
    pub(super) fn new() -> Self {
        let stems = FILLER.split_whitespace().map(|word| (word.to_owned(), None)).collect();
        Self { stemmer: Stemmer::create(Algorithm::English), stems }
    }

    pub(super) fn terms(&mut self, text: &str) -> Vec<String> {
        words::lower(text).into_iter().filter_map(|word| self.term(word)).collect()
    }

    pub(super) fn term(&mut self, word: String) -> Option<String> {
        let stem = |word: &String| Some(self.stemmer.stem(word).into_owned());
        self.stems.entry(word).or_insert_with_key(stem).clone()
    }
}
