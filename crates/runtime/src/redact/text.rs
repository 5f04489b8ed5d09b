//! Redacts text that is not JSON: XML, forms, YAML, logs and URLs.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::{REDACTED, Redactor};

/// In each, the first group is a name and the second its value.
const NAMED_VALUES: [&str; 6] = [
    r"<(?:[A-Za-z0-9_.-]+:)?([A-Za-z0-9_.-]+)(?: [^<>]*)?>(<!\[CDATA\[(?s:.*?)\]\]>|[^<]*[^<\t\r\n ][^<]*)",
    r#"([A-Za-z0-9_.-]+)"? ?[:=] ?"((?:[^"\\]|\\.)+)"#,
    r"([A-Za-z0-9_.-]+)='([^']+)",
    r#"([A-Za-z0-9_.-]+)=([^&;"'<>\t\r\n ?]+)"#,
    r#"(?m)^[\t -]*([A-Za-z0-9_.-]+): +([^"\r\n][^\r\n]*)"#,
    URL_PARAMETER,
];
const URL_PARAMETER: &str = r#"[?&]([A-Za-z0-9_.-]+)=([^&#"'<>\t\r\n ]+)"#;

impl Redactor<'_> {
    pub(crate) fn text(&self, text: &str) -> String {
        static PATTERNS: LazyLock<Vec<Regex>> =
            LazyLock::new(|| NAMED_VALUES.iter().flat_map(|pattern| Regex::new(pattern)).collect());
        let text = self.without_credentials(text).into_owned();
        if !text.contains(['<', '=', ':']) {
            return text;
        }
        PATTERNS
            .iter()
            .fold(text, |text, pattern| self.without_matches(pattern, &text).into_owned())
    }

    pub(super) fn without_url_secrets<'t>(&self, text: &'t str) -> Cow<'t, str> {
        static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(URL_PARAMETER).ok());
        match text.contains('?').then(|| PATTERN.as_ref()).flatten() {
            Some(pattern) => self.without_matches(pattern, text),
            None => text.into(),
        }
    }

    fn without_matches<'t>(&self, pattern: &Regex, text: &'t str) -> Cow<'t, str> {
        let (mut out, mut copied) = (String::new(), 0);
        for found in pattern.captures_iter(text) {
            if let Some(value) = found.get(2).filter(|_| {
                found.get(1).is_some_and(|name| {
                    self.is_secret("", name.as_str()) || self.is_marked(name.as_str())
                })
            }) {
                out.extend([&text[copied..value.start()], REDACTED]);
                copied = value.end();
            }
        }
        if copied == 0 { text.into() } else { (out + &text[copied..]).into() }
    }

    /// Text has no structure to follow, so a property that the reply's schema marks counts anywhere.
    fn is_marked(&self, name: &str) -> bool {
        let marked =
            || self.marked_names.get_or_init(|| self.shapes.secret_names(&self.policy.shapes));
        !self.policy.shapes.is_empty() && marked().contains(&name) && !self.is_revealed(name)
    }
}
