//! Keeps a description's text text when it lands in Markdown.

use crate::text;

/// Prose on one line, with nothing that could start markup, a link, a mention or a table cell.
pub fn prose(words: &str) -> String {
    let mut escaped = String::with_capacity(words.len());
    for c in text::one_line(words).chars() {
        if "\\`*_[]<>|#~&!$@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

/// A code span that is safe in a table cell.
pub fn code(words: &str) -> String {
    let words = text::one_line(words);
    // A backslash before a bar is read differently by each renderer, so such text is prose.
    if words.contains(['`', '|']) || words.is_empty() {
        prose(&words)
    } else {
        format!("`{words}`")
    }
}

/// A fenced block that nothing in `command` can close.
pub fn shell(command: &str) -> String {
    let longest = command.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}sh\n{}\n{fence}", text::escaped(command))
}
