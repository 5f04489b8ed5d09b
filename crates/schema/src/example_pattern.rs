//! Texts that match a pattern and have a given length. `jsonschema_regex::pattern_example` takes no
//! length, and gives up on long repetitions such as a signature's digits.

use std::rc::Rc;

use foldhash::HashMap;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// How many ways through a pattern's alternatives are tried.
const WAYS: usize = 4;
const MAX_STEPS: usize = 20_000;

/// One pattern may serve thousands of items, and take milliseconds to compile.
#[derive(Default)]
pub(crate) struct Patterns(HashMap<String, Option<Rc<Regex>>>);

impl Patterns {
    /// A pattern that does not compile is not enforced either.
    pub(crate) fn compiled(&mut self, pattern: &str) -> Option<Rc<Regex>> {
        let compile =
            || Regex::new(&jsonschema_regex::to_rust_regex(pattern).ok()?).ok().map(Rc::new);
        self.0.entry(pattern.to_owned()).or_insert_with(compile).clone()
    }
}

/// Likely matches of `pattern`, of `length` characters where it can be stretched to that.
pub(crate) fn matches(pattern: &str, length: usize, variant: usize) -> Vec<String> {
    let Ok(hir) = regex_syntax::parse(pattern) else { return Vec::new() };
    let write = |way, lacking| {
        let mut writer = Writer { text: String::new(), way, variant, lacking, steps: 0 };
        writer.write(&hir).map(|()| writer.text)
    };
    let stretched = |way| {
        let text = write(way, length.saturating_sub(write(way, 0)?.chars().count()))?;
        // A pattern without anchors lets anything follow.
        Some(format!("{text:a<length$}"))
    };
    (variant..variant + WAYS).filter_map(stretched).collect()
}

struct Writer {
    text: String,
    way: usize,
    variant: usize,
    /// How many characters optional repetitions should still add.
    lacking: usize,
    steps: usize,
}

impl Writer {
    fn write(&mut self, hir: &Hir) -> Option<()> {
        self.steps += 1;
        if self.steps.max(self.text.len()) > MAX_STEPS {
            return None;
        }
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(Class::Bytes(_)) => return None,
            HirKind::Class(Class::Unicode(class)) => {
                let holds = |c: &char| {
                    let at = class.ranges().partition_point(|range| range.end() < *c);
                    class.ranges().get(at).is_some_and(|range| range.start() <= *c)
                };
                let plain = ('a'..='z').chain('1'..='9').chain('A'..='Z').chain(['0']);
                let usable = plain.chain('!'..='~').chain(class.iter().map(|range| range.start()));
                self.text.push(usable.filter(holds).take(self.variant + 1).last()?);
            }
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            HirKind::Alternation(ways) => self.write(ways.get(self.way).or(ways.last())?)?,
            HirKind::Repetition(repeat) => {
                (0..repeat.min).try_for_each(|_| self.write(&repeat.sub))?;
                for _ in repeat.min..repeat.max.unwrap_or(u32::MAX) {
                    let (before, lacking) = (self.text.len(), std::mem::take(&mut self.lacking));
                    if lacking > 0 {
                        self.write(&repeat.sub)?;
                    }
                    self.lacking = lacking.saturating_sub(self.text[before..].chars().count());
                    if self.text.len() == before {
                        break;
                    }
                }
            }
        }
        Some(())
    }
}
