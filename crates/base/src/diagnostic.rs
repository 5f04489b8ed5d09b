use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// A message for a person: what is wrong, where, and what to do next.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub excerpt: Option<Box<Excerpt>>,
    pub help: Option<String>,
}

/// `text`, of the same length, with stars for each long run of letters and digits that has both.
fn without_tokens(text: &str) -> String {
    let masked = |piece: &str| {
        let run = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
        match run.len() >= 24 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) {
            true => "*".repeat(run.len()) + &piece[run.len()..],
            false => piece.to_owned(),
        }
    };
    text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).map(masked).collect()
}

impl Diagnostic {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, code, message: message.into(), excerpt: None, help: None }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn at(self, excerpt: Excerpt) -> Self {
        Self { excerpt: Some(Box::new(excerpt)), ..self }
    }

    /// Clients keep a server's errors in their logs, so a line that may hold a secret is not quoted.
    pub fn without_secrets(mut self) -> Self {
        self.message = without_tokens(&self.message);
        if let Some(excerpt) = &mut self.excerpt {
            excerpt.text = without_tokens(&excerpt.text);
            // A window of a long line may start after the word that marks a secret.
            let start = excerpt.span.start;
            if excerpt
                .text
                .get(..start)
                .is_some_and(|lead| lead.chars().count() + 1 < excerpt.column)
            {
                excerpt.text.replace_range(..start, "");
                excerpt.span = 0..excerpt.span.len();
            }
            let is_suspect = |word: &str| {
                crate::secret::is_secret_name(word.trim_end_matches("_env"))
                    || ["env", "hash", "base_url", "http", "https", "store", "redis", "rediss"]
                        .contains(&word)
                    || ["client_cert", "client_key"].contains(&word)
                    || word.starts_with("key")
            };
            let words =
                excerpt.text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
            if let Some(word) = words.into_iter().find(|word| is_suspect(word)) {
                let end = word.as_ptr().addr() - excerpt.text.as_ptr().addr() + word.len();
                excerpt.text.replace_range(end.., " …");
                excerpt.span = excerpt.span.start.min(end)..excerpt.span.end.min(end);
            }
        }
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.excerpt {
            Some(excerpt) => write!(f, "{excerpt}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}

/// A position in a file, with the text around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub path: String,
    pub line: usize,
    pub column: usize,
    /// The line, or a window of it: a minified file is one line of megabytes.
    pub text: String,
    /// The bytes of `text` to underline.
    pub span: Range<usize>,
}

impl Excerpt {
    const CONTEXT: usize = 80;

    /// The token that starts at byte `offset` of `source`, which is the text from the start of `line` on.
    pub fn new(path: &str, line: usize, source: &str, offset: usize) -> Self {
        let (lead, after) = source.split_at(crate::text::prefix(source, offset).len());
        let skipped = crate::text::prefix(lead, lead.len().saturating_sub(Self::CONTEXT)).len();
        let window = crate::text::prefix(after, Self::CONTEXT);
        let rest = window.split(['\r', '\n']).next().unwrap_or_default();
        let token = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map_or(rest.len(), |end| end + 2),
            None => rest.split([' ', ',']).next().unwrap_or_default().trim_end_matches(':').len(),
        };
        let start = lead.len() - skipped;
        Self {
            path: path.to_owned(),
            line,
            column: lead.chars().count() + 1,
            text: format!("{}{rest}", &lead[skipped..]),
            span: start..start + token,
        }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path, self.line, self.column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_counts_characters_and_underlines_the_token() {
        let excerpt = Excerpt::new("a.yaml", 2, "é: {key: 2}\r\n", 5);
        assert_eq!(excerpt.to_string(), "a.yaml:2:5");
        assert_eq!(&excerpt.text[excerpt.span], "key");
    }

    #[test]
    fn an_excerpt_of_a_huge_line_is_a_window() {
        let source = "é".repeat(100_000);
        assert!(Excerpt::new("a", 1, &source, 100_001).text.len() < 200);
        assert_eq!(Excerpt::new("a", 1, &source, usize::MAX).column, 100_001);
    }
}
