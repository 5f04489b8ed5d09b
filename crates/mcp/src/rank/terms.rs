//! Text as the terms that are compared.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};
use toolkiln_base::words;

/// Words that say nothing about which tool is meant.
const FILLER: &str = "a about an and any are as at be been but by can could do does for from had \
    has have how i if in into is it its of on or please s should so some such than that the their \
    them then there these they this those to us want was we were what when where which while who \
    whose will with would you";

static FILLERS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| FILLER.split_ascii_whitespace().collect());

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
        let mut terms = Vec::with_capacity(text.len() / 6);
        self.learn_into(text, &mut terms);
        terms
    }

    pub(super) fn learn_into(&mut self, text: &str, terms: &mut Vec<Term>) {
        let term = |word: &str| {
            self.words.get(word).copied().unwrap_or_else(|| {
                let term = self.stem(word).map(|stem| self.term(stem));
                *self.words.entry(word.to_owned()).or_insert(term)
            })
        };
        terms.extend(words::split(&words::ascii(text)).filter_map(term));
    }

    /// Learns the stems of `other`, in the order that it did. Gives the term here for each of its own.
    pub(super) fn adopt(&mut self, other: Self) -> Vec<Term> {
        let mut stems: Vec<_> = other.stems.into_iter().collect();
        stems.sort_unstable_by_key(|(_, term)| *term);
        stems.into_iter().map(|(stem, _)| self.term(stem)).collect()
    }

    fn term(&mut self, stem: String) -> Term {
        let next = self.stems.len() as Term;
        *self.stems.entry(stem).or_insert(next)
    }

    pub(super) fn terms(&self, text: &str) -> Vec<Term> {
        let stems = words::split(&words::ascii(text))
            .filter_map(|word| self.stem(word))
            .collect::<Vec<_>>();
        stems.iter().map(|stem| self.stems.get(stem).copied().unwrap_or(UNKNOWN)).collect()
    }

    fn stem(&self, word: &str) -> Option<String> {
        let word = word.to_ascii_lowercase();
        (!FILLERS.contains(word.as_str())).then(|| self.stemmer.stem(&word).into_owned())
    }
}

/// A vocabulary that reads each description once, as tools share many of their arguments.
pub(super) struct Reader<'a> {
    pub(super) vocabulary: Vocabulary,
    /// Where in `terms` each text has its own. Shared text has one address, which is quicker to find.
    known: HashMap<Range<*const u8>, Range<usize>>,
    terms: Vec<Term>,
    texts: PhantomData<&'a str>,
}

impl<'a> Reader<'a> {
    pub(super) fn new() -> Self {
        let (known, terms) = Default::default();
        Self { vocabulary: Vocabulary::new(), known, terms, texts: PhantomData }
    }

    pub(super) fn learn_shared(&mut self, text: &'a str, into: &mut Vec<Term>) {
        let run = self.known.entry(text.as_bytes().as_ptr_range()).or_insert_with(|| {
            let start = self.terms.len();
            self.vocabulary.learn_into(text, &mut self.terms);
            start..self.terms.len()
        });
        into.extend_from_slice(&self.terms[run.clone()]);
    }
}
