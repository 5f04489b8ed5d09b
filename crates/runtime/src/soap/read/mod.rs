//! Reads XML as JSON text, typed by its schema. What the schema does not foresee is kept as it comes.

mod attributes;
mod content;
mod node;
mod object;
mod simple;

use std::cell::Cell;

use serde_json::Value;
use toolkiln_base::wire::soap::{Complex, Layout, QName, TEXT_KEY, TYPE_KEY};
use toolkiln_document::xml::Document;
pub(super) use toolkiln_document::xml::Element;
use toolkiln_schema::{Graph, Keyword, SchemaId, View};

pub(super) use self::node::own_text;
use self::node::{is_blank, is_builtin, is_media_type, is_nil, named_type};
pub(super) use self::object::Object;
use super::encoded::{self, References};
use super::lexical;
use super::mtom::{Attachment, Parts, XOP};

/// How much JSON the references of an encoded reply may stand for, beyond the reply's own size.
const MAX_REFERENCED_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 200;
/// What each child and attribute costs, since every reference to its parent walks past it.
const NODE_BYTES: usize = 4;
const CYCLE: &str = r#"{"_refers_to":"an enclosing value"}"#;

pub(super) struct Reader<'a> {
    pub(super) graph: &'a Graph,
    pub(super) attachments: Parts<'a>,
    pub(super) references: References<'a>,
    pub(super) room: Cell<usize>,
}

/// An element that is being read, and those that it is inside of.
#[derive(Clone, Copy)]
pub(super) struct Way<'w> {
    node: usize,
    depth: usize,
    outer: Option<&'w Way<'w>>,
    /// What an array says that its items are.
    item_type: Option<&'w QName>,
}

impl Way<'_> {
    /// A round of a group counts as a level, since it nests the result and the stack.
    pub(super) fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

fn declares(view: &View<'_>, attribute: &str) -> bool {
    matches!(view.layout(), Some(Layout::Complex(complex))
        if complex.attributes.iter().any(|known| known.name.local == attribute))
}

fn is_typed(view: &View<'_>) -> bool {
    !matches!(view.layout(), None | Some(Layout::Any))
}

/// The attachment that an empty element names by an `href` which is no part of its type.
fn bare_attachment<'d>(element: Element<'d>, view: &View<'_>) -> Option<&'d str> {
    let id = element.attribute("", "href")?.strip_prefix("cid:")?;
    (is_typed(view) && !declares(view, "href") && is_blank(element)).then_some(id)
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        graph: &'a Graph,
        document: &'a Document<'a>,
        attachments: &'a [Attachment],
    ) -> Self {
        let size = document.source().len()
            + attachments.iter().map(|part| part.bytes.len()).sum::<usize>();
        Self {
            graph,
            attachments: Parts::new(attachments),
            references: References::new(document),
            room: Cell::new(MAX_REFERENCED_BYTES + size * 4),
        }
    }

    /// An error is why the reply cannot be read.
    pub(super) fn value(
        &self,
        element: Element<'a>,
        schemas: &[SchemaId],
    ) -> Result<String, &'static str> {
        self.within(element, schemas, None)
    }

    /// Elements as one object, each typed by the member of its name if `schemas` have one.
    pub(super) fn by_name(
        &self,
        elements: &[Element<'a>],
        schemas: &[SchemaId],
    ) -> Result<String, &'static str> {
        let (mut object, view) = (Object::default(), self.graph.certain(schemas));
        for element in elements {
            let name = element.local();
            object.push(name, self.value(*element, &view.member(name))?, false);
        }
        Ok(object.json())
    }

    pub(super) fn within(
        &self,
        site: Element<'a>,
        schemas: &[SchemaId],
        outer: Option<&Way<'_>>,
    ) -> Result<String, &'static str> {
        let element = self.follow(site, schemas)?;
        if std::iter::successors(outer, |way| way.outer).any(|way| way.node == element.index()) {
            return self.spend(CYCLE.len()).map(|()| CYCLE.to_owned());
        }
        let way = Way {
            node: element.index(),
            depth: outer.map_or(0, |outer| outer.depth + 1),
            outer,
            item_type: None,
        };
        if way.depth > MAX_DEPTH {
            return Err("it is nested too deeply");
        }
        let named_type = named_type(element);
        let named_type = named_type.as_ref().or_else(|| outer?.item_type);
        let (view, tag) = self.typed(element, schemas);
        let mut object = Object::default();
        if let Some(tag) = tag {
            object.push(TYPE_KEY, Value::from(tag).to_string(), false);
        }
        if is_nil(element) {
            return Ok(self.nil(element, &view, object));
        }
        let is_leaf = element.children().all(|child| child.is(XOP, "Include"));
        let mut attributes = self.data_attributes(element, &view);
        match view.layout() {
            Some(Layout::Complex(complex)) => self.complex(element, complex, &view, object, &way),
            Some(Layout::Array { dimensions, .. }) if !is_leaf || is_blank(element) => {
                self.array(element, &view, *dimensions, &way)
            }
            _ if encoded::is_array(element, named_type) && (!is_leaf || is_blank(element)) => {
                self.array(element, &view, encoded::sizes(element).len().max(1), &way)
            }
            Some(Layout::Scalar(_) | Layout::List) if is_leaf => {
                let text = self.content(element, &view, bare_attachment(element, &view))?;
                // Binary content keeps its one form, which has a place for its media type.
                if attributes.all(|at| view.has(Keyword::File) && is_media_type(at)) {
                    return Ok(text);
                }
                self.attributes(element, &Complex::default(), &view, &mut object);
                object.push(TEXT_KEY, text, false);
                Ok(object.json())
            }
            _ if is_leaf && attributes.next().is_none() => {
                match named_type.filter(|name| is_builtin(name)) {
                    Some(builtin) if !element.children().any(|_| true) => {
                        Ok(lexical::read(&builtin.local, &own_text(element)))
                    }
                    _ => self.content(element, &view, None),
                }
            }
            _ => self.complex(element, &Complex::default(), &view, object, &way),
        }
    }

    /// The element that holds the value of `site`, which is itself unless it is a reference.
    fn follow(&self, site: Element<'a>, schemas: &[SchemaId]) -> Result<Element<'a>, &'static str> {
        let mut element = site;
        for _ in 0..MAX_DEPTH {
            self.charge(element)?;
            let Some(id) = encoded::reference(element).filter(|_| is_blank(element)) else {
                return Ok(element);
            };
            let view = self.typed(element, schemas).0;
            let (is_encoded, is_data) = (self.references.is_encoded, declares(&view, "href"));
            let must_refer = is_encoded
                || match view.layout() {
                    Some(Layout::Complex(complex)) => complex.type_name.is_some(),
                    Some(Layout::Scalar(scalar)) => scalar.type_name.is_some(),
                    layout => matches!(layout, Some(Layout::Array { .. })),
                };
            // Markup under a wildcard has links of its own, which stay within the result.
            let may_refer = |target| !is_data && (is_typed(&view) || encoded::is_in_body(target));
            element = match self.references.target(id) {
                Some(target) if is_encoded || may_refer(target) => target,
                None if must_refer && !is_data => {
                    return Err("it refers to a value that is not there");
                }
                _ => return Ok(element),
            };
        }
        Err("its references lead to no value")
    }

    /// An element's schema, and the name of its type if that is not the declared one.
    fn typed(&self, element: Element<'a>, schemas: &[SchemaId]) -> (View<'a>, Option<String>) {
        let named = named_type(element);
        let (view, named) = (self.graph.certain(schemas), named.filter(|name| !is_builtin(name)));
        let tag = match view.layout() {
            Some(Layout::Derived { types, declared }) => {
                let known = named.as_ref().and_then(|name| {
                    let exact = types.iter().position(|(_, known)| known == name);
                    exact.or_else(|| types.iter().position(|(tag, _)| *tag == name.local))
                });
                let tag = match known {
                    Some(at) => {
                        types.get(at).filter(|_| known != *declared).map(|(tag, _)| tag.clone())
                    }
                    None => named.map(|name| name.local),
                };
                let branch = known.or(*declared).and_then(|at| view.alternatives().get(at..=at));
                return (self.graph.certain(branch.unwrap_or_default()), tag);
            }
            Some(Layout::Complex(Complex { local_name: Some(own), .. })) => {
                named.filter(|name| name.local != *own)
            }
            _ => named.filter(|_| !is_typed(&view)),
        };
        (view, tag.map(|name| name.local))
    }

    /// Pays for all that reading `element` looks at, short of reading its children.
    fn charge(&self, element: Element<'a>) -> Result<(), &'static str> {
        let child = |child: Element<'a>| {
            let links =
                child.attributes().filter(|_| child.is(XOP, "Include")).map(|it| it.value().len());
            NODE_BYTES + child.tail().len() + child.attributes().len() + links.sum::<usize>()
        };
        let attributes =
            element.attributes().map(|it| NODE_BYTES + it.local().len() + it.value().len());
        let parts = attributes.chain(element.children().map(child)).sum::<usize>();
        self.spend(1 + element.local().len() + element.text().len() + parts)
    }

    fn spend(&self, bytes: usize) -> Result<(), &'static str> {
        self.room
            .set(self.room.get().checked_sub(bytes).ok_or("its references expand past the limit")?);
        Ok(())
    }
}
