use foldhash::HashMap;
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};
use toolkiln_base::Diagnostic;

use crate::builder::{Builder, Open};
use crate::entry::Value;
use crate::tree::{Kind, number};
use crate::{MAX_ALIAS_EXPANSION, MAX_DEPTH, Source};

/// A finished value, measured as if its aliases were written out.
#[derive(Clone, Copy)]
struct Measured {
    entry: Value,
    size: u64,
    height: usize,
    is_merge_key: bool,
}

struct Container {
    value: Measured,
    open: Open,
    anchor: usize,
    key: Option<Measured>,
    merged: Vec<Value>,
}

struct Reader<'a> {
    builder: Builder<'a>,
    containers: Vec<Container>,
    anchors: HashMap<usize, Measured>,
    expansion: u64,
    has_root: bool,
}

pub(crate) fn parse(source: &Source) -> Result<Builder<'_>, Diagnostic> {
    let mut reader = Reader {
        builder: Builder::new(source),
        containers: Vec::new(),
        anchors: HashMap::default(),
        expansion: 0,
        has_root: false,
    };
    for next in Parser::new_from_str(&source.text) {
        let (event, span) = next.map_err(|error| reader.syntax_error(source, &error))?;
        reader.event(event, span.start.byte_offset().unwrap_or(0) as u32)?;
    }
    Ok(reader.builder)
}

impl Reader<'_> {
    fn syntax_error(&self, source: &Source, error: &ScanError) -> Diagnostic {
        let offset = error.marker().byte_offset().unwrap_or(0);
        if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            return self.builder.too_deep(offset as u32);
        }
        let message = format!("invalid YAML: {}", error.info());
        let diagnostic = self.builder.error("input::syntax", message, offset as u32);
        if source.text.lines().any(|line| line.starts_with("<<<<<<< ")) {
            diagnostic.help("the file holds an unresolved merge conflict")
        } else if let Some(at) =
            source.text.find(":\u{A0}").or_else(|| source.text.find("\n\u{A0}"))
        {
            diagnostic.help(format!(
                "line {} has a non-breaking space where YAML needs a plain one",
                source.excerpt(at + 1).line
            ))
        } else if source.excerpt(offset).text.trim_start_matches(' ').starts_with('\t') {
            diagnostic.help("YAML is indented with spaces, not tabs")
        } else {
            diagnostic
        }
    }

    fn event(&mut self, event: Event<'_>, offset: u32) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let kind = scalar_kind(&value, is_plain, tag.as_deref());
                let entry = Value { kind, offset, content: self.builder.store(&value) };
                let is_merge_key = is_plain && value == "<<";
                let size = 1 + value.len() as u64 / 16;
                self.add(Measured { entry, size, height: 0, is_merge_key }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, offset),
            Event::SequenceStart { anchor_id, .. } => self.open(Kind::List, anchor_id, offset),
            Event::MappingStart { anchor_id, .. } => self.open(Kind::Map, anchor_id, offset),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
            _ => Ok(()),
        }
    }

    fn alias(&mut self, anchor: usize, offset: u32) -> Result<(), Diagnostic> {
        let Some(mut value) = self.anchors.get(&anchor).copied() else {
            let message = "this alias names a value that holds it".to_owned();
            let error = self.builder.error("input::syntax", message, offset);
            return Err(error.help("use `$ref` for a schema that refers to itself"));
        };
        self.expansion += value.size;
        if self.expansion > MAX_ALIAS_EXPANSION {
            let message = format!("aliases expand past the limit of {MAX_ALIAS_EXPANSION} values");
            return Err(self.builder.error("input::limit", message, offset));
        }
        if self.containers.len() + value.height > MAX_DEPTH {
            return Err(self.builder.too_deep(offset));
        }
        value.entry.offset = offset;
        self.add(value, 0)
    }

    fn open(&mut self, kind: Kind, anchor: usize, offset: u32) -> Result<(), Diagnostic> {
        let open = self.builder.open(offset)?;
        let entry = Value { kind, offset, ..Value::default() };
        let value = Measured { entry, size: 1, height: 1, is_merge_key: false };
        self.containers.push(Container { value, open, anchor, key: None, merged: Vec::new() });
        Ok(())
    }

    fn close(&mut self) -> Result<(), Diagnostic> {
        let Some(mut container) = self.containers.pop() else { return Ok(()) };
        if !container.merged.is_empty() {
            self.builder.merge(container.open, &container.merged)?;
        }
        container.value.entry.content =
            self.builder.close(container.open, container.value.entry.kind)?;
        self.add(container.value, container.anchor)
    }

    fn add(&mut self, value: Measured, anchor: usize) -> Result<(), Diagnostic> {
        if anchor != 0 {
            self.anchors.insert(anchor, value);
        }
        let Some(parent) = self.containers.last_mut() else { return self.add_root(value.entry) };
        parent.value.size += value.size;
        parent.value.height = parent.value.height.max(value.height + 1);
        if parent.value.entry.kind == Kind::List {
            self.builder.push(value.entry);
            return Ok(());
        }
        match parent.key.take() {
            Some(key) if key.is_merge_key => parent.merged.push(value.entry),
            Some(key) => self.builder.push_member(key.entry, value.entry),
            None if value.height == 0 => parent.key = Some(value),
            None => {
                let message = "a key must be text, not a list or a mapping".to_owned();
                let error = self.builder.error("input::syntax", message, value.entry.offset);
                return Err(error.help("put text that starts with `{` or `[` in quotes"));
            }
        }
        Ok(())
    }

    fn add_root(&mut self, root: Value) -> Result<(), Diagnostic> {
        // A stray `---` makes an empty document, which says nothing.
        if root.kind == Kind::Null {
            return Ok(());
        }
        if std::mem::replace(&mut self.has_root, true) {
            let message = "the file holds more than one YAML document".to_owned();
            let error = self.builder.error("input::syntax", message, root.offset);
            return Err(error.help("keep one document in each file"));
        }
        self.builder.push(root);
        Ok(())
    }
}

/// YAML 1.2's core schema, in which `NO`, `on` and dates are text.
fn scalar_kind(text: &str, is_plain: bool, tag: Option<&Tag>) -> Kind {
    let typed = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("null" | "bool" | "int" | "float")),
        None => is_plain,
    };
    let is_numeric =
        || text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.'));
    match text {
        _ if !typed => Kind::String,
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Kind::Bool,
        _ if is_numeric() && number(text).is_some() => Kind::Number,
        _ => Kind::String,
    }
}
