//! Small operations on untrusted text.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// The longest start of `text` within `bytes` that ends between characters.
pub fn prefix(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len())).rfind(|&at| text.is_char_boundary(at));
    &text[..end.unwrap_or(0)]
}

/// `text` within `bytes`, cut after a sentence where it can be and after a word otherwise.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let head = prefix(text, bytes.saturating_sub('…'.len_utf8()));
    let late = |&at: &usize| at >= head.len() / 2;
    match head.rfind(". ").filter(late) {
        Some(stop) => head[..=stop].into(),
        None => format!("{}…", &head[..head.rfind(' ').filter(late).unwrap_or(head.len())]).into(),
    }
}

/// Whether `c` shows nothing, or changes how other text is shown: a way to hide text from a person.
pub fn is_invisible(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control() && !matches!(c, '\n' | '\t');
    }
    // Unicode's default-ignorable code points, with the controls and the line separators.
    c.is_control()
        || matches!(c,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}'..='\u{1160}' | '\u{17B4}'..='\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}'
            | '\u{FFA0}' | '\u{FFF0}'..='\u{FFFB}' | '\u{1BCA0}'..='\u{1BCA3}'
            | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

/// Whether `is_wanted` takes some byte of `text`. Where that has no branch, it looks at 16 at once.
#[inline]
pub fn any_byte(text: &str, is_wanted: impl Fn(u8) -> bool) -> bool {
    let bytes = text.as_bytes();
    let any = |chunk: &[u8; 16]| chunk.iter().fold(false, |found, byte| found | is_wanted(*byte));
    match bytes.last_chunk() {
        Some(last) => bytes.as_chunks().0.iter().any(any) || any(last),
        None => bytes.iter().any(|byte| is_wanted(*byte)),
    }
}

/// `text` without invisible characters.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_plain = !any_byte(text, |b| (b.wrapping_sub(b' ') > b'~' - b' ') & (b != b'\n'));
    if !is_plain && text.contains(is_invisible) {
        text.replace(is_invisible, "").into()
    } else {
        text.into()
    }
}

/// `text` with invisible characters spelled out, so that a person sees all of it.
pub fn escaped(text: &str) -> Cow<'_, str> {
    escape_where(text, is_invisible)
}

/// Like [`escaped`], and on one line, so that it cannot pose as other output.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape_where(text, |c| is_invisible(c) || c.is_control())
}

fn escape_where(text: &str, hidden: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if hidden(c) {
            let _ = write!(shown, "{}", c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// `text` with each run of white space as one space.
pub fn squeeze(text: &str) -> Cow<'_, str> {
    static RUN: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("  "));
    let is_squeezed =
        |line: &str| !any_byte(line, |b| b < b' ') && RUN.find(line.as_bytes()).is_none();
    let text = text.trim_ascii();
    if is_squeezed(text) {
        return text.into();
    }
    let mut squeezed = String::with_capacity(text.len());
    for line in text.split('\n').map(str::trim_ascii).filter(|line| !line.is_empty()) {
        let mut push =
            |words: &str| squeezed.extend([if squeezed.is_empty() { "" } else { " " }, words]);
        if is_squeezed(line) { push(line) } else { line.split_ascii_whitespace().for_each(push) }
    }
    squeezed.into()
}

/// A number in plain digits: no exponent, and no `.0`.
pub fn decimal(number: &serde_json::Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() => float.to_string(),
        _ => number.to_string(),
    }
}

/// `1 tool`, `2 tools`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The candidate that `given` most likely meant, if any is close.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |text: &str| -> String {
        prefix(text, 128)
            .chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect()
    };
    let sorted_words = |text: &str| {
        let mut words = crate::words::lower(prefix(text, 128));
        words.sort_unstable();
        words
    };
    let (given_words, given) = (sorted_words(given), letters(given));
    let likeness = |written: &str| {
        let candidate = letters(written);
        if candidate != given
            && candidate.len() == given.len()
            && sorted_words(written) == given_words
        {
            return 0.99;
        }
        let spelling = strsim::normalized_damerau_levenshtein(&given, &candidate);
        let is_part = given.len().min(candidate.len()) >= 2
            && (candidate.contains(&given) || given.contains(&candidate));
        if is_part { 0.6 + 0.4 * spelling } else { spelling }
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    let best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.filter(|(score, _)| *score >= 0.6).map(|(_, candidate)| candidate)
}

/// A key as a JMESPath expression must spell it.
pub fn jmespath_name(name: &str) -> Cow<'_, str> {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    if is_plain { name.into() } else { serde_json::Value::from(name).to_string().into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_prefers_sentences_then_words() {
        assert_eq!(shorten("One thing here. Another thing there.", 28), "One thing here.");
        assert_eq!(shorten("alpha beta gamma delta", 18), "alpha beta…");
        assert_eq!(shorten("ééééé", 8), "éé…");
    }

    #[test]
    fn any_white_space_squeezes_to_one_space() {
        assert_eq!(squeeze(" a b\r\n\n\tc  d\te \n"), "a b c d e");
    }

    #[test]
    fn hidden_characters_are_removed_or_shown() {
        let text = "a\u{202E}b\u{E0041}\x1b[2J\n";
        assert_eq!(visible(text), "ab[2J\n");
        assert_eq!(one_line(text), r"a\u{202e}b\u{e0041}\u{1b}[2J\n");
    }

    #[test]
    fn a_near_name_is_suggested_and_a_far_one_is_not() {
        let names = ["older_than", "timeout_seconds", "limit"];
        assert_eq!(nearest("olderThan", names), Some("older_than"));
        assert_eq!(nearest("timeout", names), Some("timeout_seconds"));
        assert_eq!(nearest("limti", names), Some("limit"));
        assert_eq!(nearest("colour", names), None);
        assert_eq!(nearest("get_repo", ["get_repo_runner", "repo_get"]), Some("repo_get"));
    }
}
