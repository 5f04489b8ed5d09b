//! Seeded prose and field names. No word here raises an operation's risk or names a secret.

use std::collections::BTreeSet;
use std::ops::Range;

const SUBJECTS: &str = "schedule summary label region batch revision comment owner window quota \
    category location estimate remark status priority source target period weight height volume \
    colour rating version channel segment outcome origin reference capacity interval margin sample \
    surface texture finish grade season route";
const QUALIFIERS: &str = "primary latest planned actual default local external earliest average \
    preferred previous nominal internal measured expected regional";
const VERBS: &str = "describes follows includes reflects limits determines precedes matches \
    summarises accompanies overrides identifies";
const ENDINGS: [&str; 7] = [
    "when the record is first seen",
    "unless the **workspace** says otherwise",
    "in the order that the catalogue keeps",
    "as the [handbook](https://docs.example.com/handbook) explains",
    "for each calendar day, in UTC",
    "and may lag by a few seconds",
    "if `expand` names it",
];

pub(super) struct Words {
    pub(super) random: fastrand::Rng,
    subjects: Vec<&'static str>,
    qualifiers: Vec<&'static str>,
    verbs: Vec<&'static str>,
}

fn pick(random: &mut fastrand::Rng, words: &[&'static str]) -> &'static str {
    random.choice(words).copied().unwrap_or_default()
}

impl Words {
    pub(super) fn new(seed: u64) -> Self {
        let [subjects, qualifiers, verbs] =
            [SUBJECTS, QUALIFIERS, VERBS].map(|list| list.split_whitespace().collect());
        Self { random: fastrand::Rng::with_seed(seed), subjects, qualifiers, verbs }
    }

    pub(super) fn noun(&mut self) -> &'static str {
        pick(&mut self.random, &self.subjects)
    }

    fn phrase(&mut self, joint: char) -> String {
        format!("{}{joint}{}", pick(&mut self.random, &self.qualifiers), self.noun())
    }

    /// Distinct names, such as `planned_volume`.
    pub(super) fn fields(&mut self, count: Range<usize>) -> BTreeSet<String> {
        (0..self.random.usize(count)).map(|_| self.phrase('_')).collect()
    }

    pub(super) fn sentence(&mut self) -> String {
        let (subject, object) = (self.phrase(' '), self.phrase(' '));
        let verb = pick(&mut self.random, &self.verbs);
        format!("The {subject} {verb} the {object} {}.", pick(&mut self.random, &ENDINGS))
    }

    pub(super) fn prose(&mut self, sentences: Range<usize>) -> String {
        let mut text = self.sentence();
        for at in 1..self.random.usize(sentences) {
            text += if at % 3 == 0 { "\n\n" } else { " " };
            text += &self.sentence();
        }
        text
    }
}
