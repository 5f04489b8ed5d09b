//! Repairs the ways in which common toolkits break XML, so that one character does not cost a reply.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use toolkiln_base::wire::soap::XSI;
use toolkiln_document::xml::{find_forbidden, is_forbidden};

pub(super) fn mended(text: Cow<'_, str>) -> Cow<'_, str> {
    with_xsi_declared(with_legal_references(with_legal_characters(text)))
}

fn legal(c: char) -> char {
    if is_forbidden(c) { char::REPLACEMENT_CHARACTER } else { c }
}

/// Control characters come from stored data, and zeros at the end from a buffer that was sent whole.
fn with_legal_characters(text: Cow<'_, str>) -> Cow<'_, str> {
    if find_forbidden(&text).is_none() {
        return text;
    }
    text.trim_end_matches('\0').chars().map(legal).collect::<String>().into()
}

/// .NET refers to control characters, and Axis to each half of a surrogate pair.
fn with_legal_references(text: Cow<'_, str>) -> Cow<'_, str> {
    // A CDATA section matches only to be passed over.
    static RUNS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?s)<!\[CDATA\[.*?\]\]>|(?:&#(?:x[0-9a-fA-F]{1,4}|[0-9]{1,5});)+").ok()
    });
    let Some(runs) = text.contains("&#").then(|| RUNS.as_ref()).flatten() else { return text };
    let rewritten = |found: &Captures<'_>| rewritten(&found[0]).unwrap_or_else(|| found[0].into());
    runs.replace_all(&text, rewritten).into_owned().into()
}

/// A run of references, read as UTF-16 and written as characters.
fn rewritten(run: &str) -> Option<String> {
    let unit = |reference: &str| {
        let number = reference.strip_prefix("&#")?;
        let hex = number.strip_prefix('x');
        hex.map_or_else(|| number.parse(), |digits| u16::from_str_radix(digits, 16)).ok()
    };
    let units: Vec<_> = run.split_terminator(';').map(unit).collect::<Option<_>>()?;
    let text = String::from_utf16_lossy(&units);
    Some(text.chars().map(|c| format!("&#{};", u32::from(legal(c)))).collect())
}

/// Some servers write `xsi:nil` and never declare its prefix.
fn with_xsi_declared(text: Cow<'_, str>) -> Cow<'_, str> {
    let root = text.split_once("Envelope").filter(|(_, rest)| {
        let (attributes, content) = rest.split_once('>').unwrap_or_default();
        !attributes.contains("xmlns:xsi") && content.contains("xsi:")
    });
    match root {
        Some((start, rest)) => format!("{start}Envelope xmlns:xsi=\"{XSI}\"{rest}").into(),
        None => text,
    }
}
