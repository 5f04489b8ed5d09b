//! Turns a description's Markdown and HTML into the plain text that a model reads.
//!
//! This is not a Markdown renderer on purpose: one would eat the `*` of a glob and the
//! `<owner>` of a placeholder, which a model needs.

use crate::steering;
use crate::text::{any_byte, prefix, shorten, squeeze, visible};

const INLINE_TAGS: &[&str] = &[
    "a", "b", "code", "em", "font", "i", "img", "small", "span", "strong", "sub", "sup", "tt", "u",
];
const BLOCK_TAGS: &[&str] = &[
    "blockquote",
    "br",
    "dd",
    "details",
    "div",
    "dl",
    "dt",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "hr",
    "important",
    "li",
    "note",
    "ol",
    "p",
    "pre",
    "summary",
    "table",
    "tbody",
    "td",
    "th",
    "thead",
    "tr",
    "ul",
];
const ENTITIES: &[(&str, &str)] = &[
    ("&amp;", "&"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&#39;", "'"),
    ("&nbsp;", " "),
];
/// How far a tag or link may reach, which keeps unclosed markup linear.
const REACH: usize = 400;

/// The start of `markup` as one line of at most `bytes`, without markup, invisible characters,
/// or sentences that try to steer the model.
pub fn plain(markup: &str, bytes: usize) -> String {
    let markup = visible(markup);
    let mut rest = markup.as_ref();
    let mut text = String::with_capacity(rest.len().min(bytes * 2));
    while text.len() <= bytes * 2 {
        let Some(at) = next_markup(rest) else {
            text.push_str(rest);
            break;
        };
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let (replacement, length) = markup_at(rest).unwrap_or((&rest[..1], 1));
        text.push_str(replacement);
        rest = &rest[length..];
    }
    shorten(steering::before(&squeeze(&text)), bytes).into_owned()
}

fn next_markup(text: &str) -> Option<usize> {
    let is_mark = |b| (b == b'<') | (b == b'[') | (b == b'&') | (b == b'*');
    any_byte(text, is_mark).then(|| text.bytes().position(is_mark))?
}

/// What the markup at the start of `text` stands for, and its length.
fn markup_at(text: &str) -> Option<(&str, usize)> {
    let near = prefix(text, REACH);
    match near.as_bytes() {
        // A comment is hidden from people who read the rendered page, so the model gets none.
        [b'<', b'!', b'-', b'-', ..] => {
            Some(("", text.find("-->").map_or(text.len(), |at| at + 3)))
        }
        [b'<', ..] => {
            let end = near.find('>')?;
            let name = near[1..end].trim_start_matches('/').split([' ', '/', '\n']).next()?;
            let among = |tags: &[&str]| tags.iter().any(|tag| tag.eq_ignore_ascii_case(name));
            let gap = if among(BLOCK_TAGS) { " " } else { among(INLINE_TAGS).then_some("")? };
            Some((gap, end + 1))
        }
        [b'[', ..] => {
            let close = near.find(']')?;
            let target = near[close + 1..].strip_prefix('(')?;
            let end = target.find(')')?;
            // `[a-z](x|y)` is a pattern, not a link.
            target[..end].contains(['/', '#', '.']).then_some((&near[1..close], close + end + 3))
        }
        [b'*', b'*', ..] if !near[2..].starts_with('/') => {
            let end = near[2..].find("**")?;
            let inner = &near[2..2 + end];
            (!inner.contains(['[', '<'])).then_some((inner, end + 4))
        }
        _ => ENTITIES.iter().find(|(name, _)| near.starts_with(name)).map(|(n, c)| (*c, n.len())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_technical_text_stays() {
        for (given, wanted) in [
            ("See [the docs](https://x.example/a).", "See the docs."),
            ("<p>One</p><p><b>Two</b> &amp; three</p>", "One Two & three"),
            ("**Note:** a\n\n  b", "Note: a b"),
            ("Use <owner>/<repo>, `*` or **/*.rs", "Use <owner>/<repo>, `*` or **/*.rs"),
            ("[a-z](x|y) and a < b", "[a-z](x|y) and a < b"),
            ("shown<!-- hidden -->\u{200B} too<!-- open", "shown too"),
        ] {
            assert_eq!(plain(given, 200), wanted);
        }
    }
}
