//! Finds words in a text, so that `3` is not found in `13` or `3.5`.

use std::fmt;

use toolkiln_base::text;

use crate::Words;

impl Words {
    pub(crate) fn are_in(&self, within: &str) -> bool {
        match self {
            Self::Text(words) => has(within, words),
            Self::Number(number) => has(within, &text::decimal(number)),
            Self::AnyOf(spellings) => spellings.iter().any(|words| words.are_in(within)),
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        match self {
            Self::Text(words) => words.trim().is_empty(),
            Self::Number(_) => false,
            Self::AnyOf(all) => all.is_empty() || all.iter().any(Self::is_blank),
        }
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

fn has(within: &str, words: &str) -> bool {
    let plain = |it: &str| it.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let (within, words) = (plain(within), plain(words));
    let is_amount = words.parse::<f64>().is_ok();
    within.match_indices(&words).any(|(at, _)| {
        let mut after = &within[at + words.len()..];
        // `4.50` is `4.5`, and `12.00` is `12`.
        if is_amount && words.contains('.') {
            after = after.trim_start_matches('0');
        } else if is_amount && after.starts_with(".0") {
            let rest = after[1..].trim_start_matches('0');
            after = if rest.starts_with(|c: char| c.is_ascii_digit()) { after } else { rest };
        }
        !goes_on(words.chars().next(), within[..at].chars().rev())
            && !goes_on(words.chars().last(), after.chars())
    })
}

/// Whether the word or number that ends in `edge` goes on into `beyond`.
fn goes_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    // Scripts that put no spaces between words start above this.
    let is_joined = |c: char| c.is_alphanumeric() && c < '\u{0E00}';
    match (edge, beyond.next()) {
        (Some(edge), Some('.')) if edge.is_ascii_digit() => {
            beyond.next().is_some_and(|c| c.is_ascii_digit())
        }
        (Some(edge), Some(next)) => is_joined(edge) && is_joined(next),
        _ => false,
    }
}
