//! Any bytes, as a file of JSON, YAML or XML.

use serde_json::Value;
use toolkiln_document::xml::{self, Dtd, Element};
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

/// An independent parser must take what ours takes, and find the same in it.
fn markup(source: Source) {
    let content = |text: &str, dtd| match xml::parse(text, dtd) {
        Ok(document) => {
            let names = |it: Element<'_>| {
                let own = [it.namespace(), it.local()].into_iter();
                own.chain(it.attributes().flat_map(|it| [it.namespace(), it.local(), it.value()]))
                    .chain(it.texts())
                    .collect::<String>()
            };
            Some(document.root().descendants().map(names).collect::<Vec<_>>())
        }
        Err(refusal) => {
            assert!(refusal.offset <= text.len(), "{refusal:?}");
            source.excerpt(refusal.offset.min(source.text.len()));
            None
        }
    };
    let strict = content(&source.text, Dtd::Refused);
    let lenient = content(&source.text, Dtd::Allowed);
    assert!(strict.is_none() || strict == lenient, "allowing a DTD changes a text without one");
    // That parser keeps some lone CRs, and is strict about a declaration, which changes no value.
    let plain = source.text.replace("\r\n", "\n").replace('\r', "\n");
    assert_eq!(content(&plain, Dtd::Refused), strict, "line ends matter");
    // It also knows the prefix `xml` only on an attribute.
    let Some(ours) = strict.filter(|_| !plain.contains("<xml:")) else { return };
    let plain = plain.trim_start();
    let declared = plain.strip_prefix("<?xml").filter(|it| it.starts_with([' ', '\t', '\n', '?']));
    let body = declared.and_then(|it| it.split_once("?>")).map_or(plain, |(_, body)| body);
    let other = roxmltree::Document::parse(body).expect("it is not well-formed");
    let names = |it: roxmltree::Node<'_, '_>| {
        let own = [it.tag_name().namespace().unwrap_or_default(), it.tag_name().name()].into_iter();
        own.chain(
            it.attributes()
                .flat_map(|it| [it.namespace().unwrap_or_default(), it.name(), it.value()]),
        )
        .chain(it.children().filter(|it| it.is_text()).filter_map(|it| it.text()))
        .collect::<String>()
    };
    assert_eq!(
        ours,
        other.descendants().filter(|it| it.is_element()).map(names).collect::<Vec<_>>()
    );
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
    // To serde_json, `-0` is no integer.
    if let Ok(json) = serde_json::from_str::<Value>(&text)
        && !text.contains("-0")
    {
        assert_eq!(value, json, "serde_json reads it otherwise");
    }
    let read = |bytes: &[u8]| input::document(bytes).ok().map(|it| it.root().to_value());
    let same = Some(value.clone());
    assert_eq!(read(value.to_string().as_bytes()), same, "written as JSON");
    // A second mark would be taken for the first.
    if text.starts_with('\u{FEFF}') {
        return;
    }
    let marked = format!("\u{FEFF}{text}");
    let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(marked.as_bytes()), same, "with a byte-order mark");
    assert_eq!(read(&wide), same, "in UTF-16");
    if !text.contains('\r') {
        assert_eq!(read(text.replace('\n', "\r\n").as_bytes()), same, "with CR LF");
    }
}

fn fits(node: Node<'_>, room: &mut usize) -> bool {
    *room = room.saturating_sub(1);
    *room > 0 && node.children().all(|child| fits(child, room))
}
