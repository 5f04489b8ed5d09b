//! Redacts text that is not one JSON value: JSON lines, event streams, XML, CSV, forms, YAML and URLs.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use quick_xml::events::Event;
use regex::Regex;

use super::{REDACTED, Redactor};

/// In each, the first group is a name and the second its value.
const NAMED_VALUES: [&str; 6] = [
    r#"([A-Za-z0-9_.-]+)"? ?[:=] ?"((?:[^"\\]|\\.)+)"#,
    r#""([A-Za-z0-9_.-]+)": ?([0-9]+)"#,
    r"([A-Za-z0-9_.-]+)='([^']+)",
    r#"([A-Za-z0-9_.-]+)=([^&;"'<>\t\r\n ?]+)"#,
    r#"(?m)^[\t -]*([A-Za-z0-9_.-]+): +([^"\r\n][^\r\n]*)"#,
    URL_PARAMETER,
];
const URL_PARAMETER: &str = r#"[?&]([A-Za-z0-9_.-]+)=([^&#"'<>\t\r\n ]+)"#;

/// `text` with each of `ranges`, which are in order and apart, replaced.
fn without(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> Cow<'_, str> {
    let (mut out, mut copied) = (String::new(), 0);
    for range in ranges {
        out.extend([text.get(copied..range.start).unwrap_or_default(), REDACTED]);
        copied = range.end;
    }
    if out.is_empty() { text.into() } else { (out + text.get(copied..).unwrap_or_default()).into() }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

impl Redactor<'_> {
    pub(crate) fn text(&self, text: &str) -> String {
        static PATTERNS: LazyLock<Vec<Regex>> =
            LazyLock::new(|| NAMED_VALUES.iter().flat_map(|pattern| Regex::new(pattern)).collect());
        let text = self.without_credentials(text);
        if !text.contains(['<', '=', ':']) {
            return text.into_owned();
        }
        let text = without(&text, self.secret_elements(&text)).into_owned();
        PATTERNS.iter().fold(self.line_by_line(&text), |text, pattern| {
            self.without_matches(pattern, &text).into_owned()
        })
    }

    /// A table without the columns that are named as secrets. What cannot be read as one is dropped.
    pub(crate) fn table(&self, text: &str, delimiter: u8) -> String {
        let mut rows = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes())
            .into_records()
            .map_while(Result::ok);
        let Some(head) = rows.next().filter(|head| head.iter().any(|name| self.is_hidden(name)))
        else {
            return self.text(text);
        };
        let hidden: Vec<_> = head.iter().map(|name| self.is_hidden(name)).collect();
        let mut writer =
            csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(Vec::new());
        // Writing to memory cannot fail.
        let _ = writer.write_record(&head);
        for row in rows {
            let _ = writer.write_record(
                row.iter()
                    .enumerate()
                    .map(|(at, cell)| if hidden.get(at) == Some(&true) { REDACTED } else { cell }),
            );
        }
        self.text(&String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()))
    }

    /// Lines that are JSON, alone or after `data:`, and the indented block under a secret key.
    fn line_by_line(&self, text: &str) -> String {
        let mut out = String::with_capacity(text.len());
        let mut lines = text.split_inclusive('\n').peekable();
        while let Some(line) = lines.next() {
            let (content, end) = line.split_at(line.trim_end().len());
            let payload = content.strip_prefix("data:").map_or(content, str::trim_start);
            let opens_block = content.split_once(':').is_some_and(|(key, rest)| {
                rest.trim().chars().all(|c| "|>+-".contains(c)) && self.is_hidden(key.trim())
            });
            match payload.starts_with(['{', '[']).then(|| self.json(payload)).flatten() {
                Some(json) => out.extend([&content[..content.len() - payload.len()], &json, end]),
                None if opens_block => {
                    while lines
                        .next_if(|next| {
                            indent(next) > indent(line)
                                || next.trim().is_empty()
                                || next[indent(next)..].starts_with("- ")
                        })
                        .is_some()
                    {}
                    out.extend([
                        content.split(':').next().unwrap_or_default(),
                        ": ",
                        REDACTED,
                        end,
                    ]);
                }
                None => out.push_str(line),
            }
        }
        out
    }

    /// The content of each element that is named as a secret, to its end tag or else to the end.
    fn secret_elements(&self, text: &str) -> Vec<Range<usize>> {
        let (mut reader, mut ranges) = (quick_xml::Reader::from_str(text), Vec::new());
        let config = reader.config_mut();
        (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) =
            (false, true, true);
        loop {
            match reader.read_event() {
                Ok(Event::Start(tag)) if self.is_hidden(tag.local_name().as_ref()) => {
                    let start = reader.buffer_position() as usize;
                    ranges.push(
                        start
                            ..reader
                                .read_to_end(tag.name())
                                .map_or(text.len(), |span| span.end as usize),
                    );
                }
                Ok(Event::Eof) | Err(_) => return ranges,
                Ok(_) => {}
            }
        }
    }

    pub(super) fn without_url_secrets<'t>(&self, text: &'t str) -> Cow<'t, str> {
        static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(URL_PARAMETER).ok());
        match text.contains('?').then(|| PATTERN.as_ref()).flatten() {
            Some(pattern) => self.without_matches(pattern, text),
            None => text.into(),
        }
    }

    fn without_matches<'t>(&self, pattern: &Regex, text: &'t str) -> Cow<'t, str> {
        let secret = pattern
            .captures_iter(text)
            .filter(|found| found.get(1).is_some_and(|name| self.is_hidden(name.as_str())));
        without(text, secret.filter_map(|found| Some(found.get(2)?.range())))
    }

    /// Text has no structure to follow, so a property that the reply's schema marks counts anywhere.
    fn is_hidden(&self, name: &str) -> bool {
        let marked =
            || self.marked_names.get_or_init(|| self.shapes.secret_names(&self.policy.shapes));
        self.is_secret("", name)
            || (!self.policy.shapes.is_empty()
                && marked().contains(&name)
                && !self.is_revealed(name))
    }
}
