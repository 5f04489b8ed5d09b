//! JSON, YAML and XML as one kind of tree, so that one set of mutations serves them all.

use std::collections::HashSet;

use quick_xml::events::{BytesStart, Event};
use serde_json::Value;

use crate::input;

/// Aliases can make a short text stand for more than is worth mutating.
const MAX_NODES: usize = 20_000;
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Map,
    List,
    String,
    /// A number, a boolean or null.
    Literal,
    Element,
    Attribute,
    Text,
}

#[derive(Clone)]
pub struct Tree {
    pub kind: Kind,
    pub name: String,
    pub text: String,
    pub children: Vec<Tree>,
}

/// The places of the children that lead from the root to a node.
pub type Path = Vec<usize>;

impl Tree {
    pub fn new(kind: Kind, name: &str, text: &str) -> Self {
        Self { kind, name: name.to_owned(), text: text.to_owned(), children: Vec::new() }
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let tree = match bytes.trim_ascii_start().starts_with(b"<") {
            true => Self::of_xml(str::from_utf8(bytes).ok()?),
            false => Self::of_node(input::document(bytes).ok()?.root(), &mut { MAX_NODES }),
        };
        tree.filter(|tree| !tree.children.is_empty())
    }

    fn of_node(node: toolkiln_document::Node<'_>, room: &mut usize) -> Option<Self> {
        use toolkiln_document::Kind as Read;
        *room = room.checked_sub(1)?;
        let mut tree = match node.kind() {
            Read::Map => Self::new(Kind::Map, node.key(), ""),
            Read::List => Self::new(Kind::List, node.key(), ""),
            Read::String => Self::new(Kind::String, node.key(), node.text()?),
            _ => Self::new(Kind::Literal, node.key(), &node.to_value().to_string()),
        };
        tree.children = node.children().map(|it| Self::of_node(it, room)).collect::<Option<_>>()?;
        Some(tree)
    }

    /// Prefixes stay as they are written, and so do entities.
    fn of_xml(text: &str) -> Option<Self> {
        let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let element = |start: &BytesStart<'_>| {
            let attributes = start.attributes().flatten().map(|it| {
                Self::new(Kind::Attribute, &lossy(it.key.0.as_ref()), &lossy((*it.value).as_ref()))
            });
            let name = lossy(start.name().0.as_ref());
            Self { children: attributes.collect(), ..Self::new(Kind::Element, &name, "") }
        };
        let (mut reader, mut open) = (quick_xml::Reader::from_str(text), Vec::new());
        loop {
            let start = reader.buffer_position() as usize;
            let done = match reader.read_event().ok()? {
                Event::Start(start) if open.len() < MAX_DEPTH => {
                    open.push(element(&start));
                    continue;
                }
                Event::Start(_) | Event::Eof => return None,
                Event::Empty(start) => element(&start),
                Event::End(_) => open.pop()?,
                _ => match text.get(start..reader.buffer_position() as usize)? {
                    blank if blank.trim().is_empty() || open.is_empty() => continue,
                    written => Self::new(Kind::Text, "", written),
                },
            };
            match open.last_mut() {
                Some(parent) => parent.children.push(done),
                None => return Some(done),
            }
        }
    }

    pub fn is_xml(&self) -> bool {
        matches!(self.kind, Kind::Element | Kind::Attribute | Kind::Text)
    }

    pub fn is_container(&self) -> bool {
        matches!(self.kind, Kind::Map | Kind::List | Kind::Element)
    }

    /// Every node but the root.
    pub fn paths(&self) -> Vec<Path> {
        let mut paths = Vec::new();
        for (at, child) in self.children.iter().enumerate() {
            paths.push(vec![at]);
            paths.extend(child.paths().into_iter().map(|rest| [vec![at], rest].concat()));
        }
        paths
    }

    pub fn at(&self, path: &[usize]) -> &Self {
        path.iter().fold(self, |node, at| &node.children[*at])
    }

    pub fn at_mut(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |node, at| &mut node.children[*at])
    }

    /// Of members or attributes with one name, only the first is written.
    pub fn write(&self, out: &mut String) {
        let mut seen = HashSet::new();
        let mut is_first = |child: &&Self| seen.insert(child.name.clone());
        match self.kind {
            Kind::String => *out += &Value::from(self.text.as_str()).to_string(),
            Kind::Literal | Kind::Text => *out += &self.text,
            Kind::Attribute => {
                let text = self.text.replace('<', "&lt;").replace('"', "&quot;");
                out.extend([" ", &self.name, "=\"", &text, "\""]);
            }
            Kind::Element => {
                out.extend(["<", &self.name]);
                let of_tag = |child: &&Self| child.kind == Kind::Attribute;
                self.children.iter().filter(of_tag).filter(is_first).for_each(|it| it.write(out));
                out.push('>');
                self.children.iter().filter(|it| !of_tag(it)).for_each(|it| it.write(out));
                out.extend(["</", &self.name, ">"]);
            }
            Kind::Map | Kind::List => {
                let is_map = self.kind == Kind::Map;
                out.push(if is_map { '{' } else { '[' });
                let children = self.children.iter().filter(|child| !is_map || is_first(child));
                for (at, child) in children.enumerate() {
                    out.extend((at > 0).then_some(','));
                    out.extend(is_map.then(|| format!("{}:", Value::from(child.name.as_str()))));
                    child.write(out);
                }
                out.push(if is_map { '}' } else { ']' });
            }
        }
    }
}
