//! Texts, numbers and listed values that satisfy a schema's limits.

use std::rc::Rc;

use foldhash::HashSet;
use regex::Regex;
use serde_json::Value;
use toolkiln_base::words;

use crate::example_pattern::Patterns;
use crate::sample::FORMATS;
use crate::{Keyword, Types, View, example_pattern};

const MAX_LENGTH: usize = 4096;
const MAX_TOKEN: usize = 40;

/// Looked at before a sample's formats.
const OWN_FORMATS: &[(&str, &str)] = &[
    ("byte", "ZXhhbXBsZQ=="),
    ("decimal", "1"),
    ("gDay", "---01"),
    ("gMonth", "--01"),
    ("gMonthDay", "--01-01"),
    ("gYear", "2024"),
    ("gYearMonth", "2024-01"),
    ("hexBinary", "0A"),
    ("int32", "1"),
    ("int64", "1"),
];

fn bounds(view: &View<'_>, keyword: Keyword) -> impl Iterator<Item = f64> {
    view.parts().filter_map(move |part| part.value(keyword)?.as_f64())
}

/// The strictest lower bound on a count.
pub(crate) fn least(view: &View<'_>, keyword: Keyword) -> usize {
    bounds(view, keyword).fold(0.0, f64::max) as usize
}

/// The strictest upper bound on a count.
pub(crate) fn most(view: &View<'_>, keyword: Keyword) -> usize {
    bounds(view, keyword).fold(f64::INFINITY, f64::min) as usize
}

/// A value that every `enum` lists. Null and the empty text come last, as they are not always sent.
pub(crate) fn listed(view: &View<'_>, variant: usize) -> Option<Value> {
    let lists: Vec<_> =
        view.parts().filter_map(|part| part.value(Keyword::Enum)?.as_array()).collect();
    let (first, others) = lists.split_first()?;
    let others: Vec<HashSet<_>> = others.iter().map(|list| list.iter().collect()).collect();
    let types = view.types();
    let is_allowed = |value: &&Value| {
        types & Types::of(value) != Types::NONE && others.iter().all(|list| list.contains(*value))
    };
    let allowed = || first.iter().filter(is_allowed);
    let is_blank = |value: &&Value| value.is_null() || *value == "";
    let mut in_order = allowed().filter(|value| !is_blank(value)).chain(allowed().filter(is_blank));
    in_order.nth(variant).or_else(|| allowed().next()).cloned()
}

/// The number nearest to 1 that is in range, or the `variant`th after it.
pub(crate) fn number(view: &View<'_>, fractions: bool, variant: usize) -> Option<Value> {
    let lower = |keyword| bounds(view, keyword).fold(f64::NEG_INFINITY, f64::max);
    let upper = |keyword| bounds(view, keyword).fold(f64::INFINITY, f64::min);
    let (from, above) = (lower(Keyword::Minimum), lower(Keyword::ExclusiveMinimum));
    let (to, below) = (upper(Keyword::Maximum), upper(Keyword::ExclusiveMaximum));
    let (low, high) = (from.max(above), to.min(below));
    let step = bounds(view, Keyword::MultipleOf).next().filter(|step| *step > 0.0).unwrap_or(1.0);
    let start = (1.0_f64.max(low).min(high) / step).ceil();
    let offsets = (0..16).chain((-16..0).rev());
    let multiples = offsets.map(|offset| (start + f64::from(offset)) * step);
    let fits = |n: &f64| {
        (from..=to).contains(n) && *n > above && *n < below && (fractions || n.fract() == 0.0)
    };
    let found: Vec<_> = multiples.chain([low.midpoint(high)]).filter(fits).collect();
    let number = *found.get(variant).or(found.first())?;
    let is_whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    Some(if is_whole { (number as i64).into() } else { number.into() })
}

/// A text of the right length that matches every pattern. It is empty only if it must be.
pub(crate) fn text(view: &View<'_>, variant: usize, cache: &mut Patterns) -> Option<String> {
    let longest = most(view, Keyword::MaxLength);
    let shortest = least(view, Keyword::MinLength).max(longest.min(1));
    if shortest > MAX_LENGTH {
        return None;
    }
    let patterns: Vec<_> =
        view.parts().filter_map(|part| cache.compiled(part.text(Keyword::Pattern)?)).collect();
    let fits = |text: &String| {
        (shortest..=longest.min(MAX_LENGTH)).contains(&text.chars().count())
            && !matches!(text.as_str(), "." | "..")
            && !text.contains(char::is_control)
            && patterns.iter().all(|pattern| pattern.is_match(text))
    };

    // No approval covers the document's example, so it must be too small to hold an instruction.
    let token = |keyword| view.value(keyword)?.as_str().filter(|text| is_token(text));
    let format = OWN_FORMATS
        .iter()
        .chain(FORMATS)
        .find(|(name, _)| Some(*name) == view.text(Keyword::Format));
    let known = [token(Keyword::Default), format.map(|(_, text)| *text)].into_iter().flatten();
    let word = if variant == 0 { "example".to_owned() } else { format!("{variant}example") };
    let plain = format!("{word:x<shortest$}").chars().take(longest).collect();
    let matches =
        |pattern: &Rc<Regex>| example_pattern::matches(pattern.as_str(), shortest, variant);
    let mut candidates = known
        .filter(|_| variant == 0)
        .map(str::to_owned)
        .chain([plain])
        .chain(patterns.iter().flat_map(matches))
        .chain(token(Keyword::Example).map(str::to_owned));
    candidates.find(fits).or_else(|| (least(view, Keyword::MinLength) == 0).then(String::new))
}

fn is_token(text: &str) -> bool {
    let is_plain = |b: u8| b.is_ascii_alphanumeric() || b"-_.:".contains(&b);
    text.len() <= MAX_TOKEN && text.bytes().all(is_plain) && words::split(text).count() <= 3
}
