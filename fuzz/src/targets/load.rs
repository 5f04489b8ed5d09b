//! Any bytes, as a file of JSON, YAML or XML.

use serde_json::Value;
use toolkiln_document::xml::{self, Dtd};
use toolkiln_document::{Document, Kind, Node, Source};

use crate::{checks, input};

/// More values than this, which only aliases can stand for, take too long to compare.
const MAX_VALUES: usize = 20_000;

pub fn run(bytes: &[u8]) -> bool {
    match Source::decode("input".to_owned(), bytes.to_vec()) {
        Ok(source) if source.text.trim_start().starts_with('<') => markup(source),
        Ok(source) => data(source),
        Err(error) => checks::diagnostic(&error),
    }
    true
}

fn markup(source: Source) {
    let content = |source: &Source, dtd| match xml::parse(&source.text, dtd) {
        Ok(document) => {
            assert!(dtd == Dtd::Allowed || document.descendants().count() <= source.text.len());
            let texts = document.descendants().filter(|node| node.is_text());
            Some(texts.filter_map(|node| node.text()).map(str::len).sum::<usize>())
        }
        Err(refusal) => {
            assert!(refusal.offset <= source.text.len(), "{refusal:?}");
            source.excerpt(refusal.offset);
            None
        }
    };
    let strict = content(&source, Dtd::Refused);
    let lenient = content(&source, Dtd::Allowed);
    assert!(strict.is_none() || strict == lenient, "allowing a DTD changes a text without one");
    let plain = source.with_line_feeds();
    assert_eq!(content(&plain, Dtd::Refused).is_some(), strict.is_some(), "line ends matter");
}

fn data(source: Source) {
    let text = source.text.clone();
    let document = match Document::parse(source) {
        Ok(document) => document,
        Err(error) => return checks::diagnostic(&error),
    };
    if !fits(document.root(), &mut { MAX_VALUES }) {
        return;
    }
    let value = document.root().to_value();
    for node in document.nodes().take(100) {
        assert!(node.offset() <= text.len());
        checks::excerpt(&node.excerpt());
        node.pointer();
    }
    if document.root().kind() != Kind::Map {
        return;
    }
    if let Ok(json) = serde_json::from_str::<Value>(&text) {
        assert_eq!(value, json, "serde_json reads it otherwise");
    }
    let read = |bytes: &[u8]| input::document(bytes).ok().map(|it| it.root().to_value());
    let same = Some(value.clone());
    assert_eq!(read(value.to_string().as_bytes()), same, "written as JSON");
    if !text.starts_with('\u{FEFF}') {
        let marked = format!("\u{FEFF}{text}");
        let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(marked.as_bytes()), same, "with a byte-order mark");
        assert_eq!(read(&wide), same, "in UTF-16");
    }
    if !text.contains('\r') {
        assert_eq!(read(text.replace('\n', "\r\n").as_bytes()), same, "with CR LF");
    }
}

fn fits(node: Node<'_>, room: &mut usize) -> bool {
    *room = room.saturating_sub(1);
    *room > 0 && node.children().all(|child| fits(child, room))
}
