//! Reads XML as JSON text, typed by its schema. What the schema does not foresee is kept as it comes.

use std::cell::Cell;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use roxmltree::{Document, Node};
use serde_json::Value;
use toolkiln_base::wire::soap::{
    Complex, Layout, Member, Particle, QName, SOAP_ENCODING, TEXT_KEY, TYPE_KEY, XSD, XSI,
};
use toolkiln_schema::{Graph, Keyword, SchemaId, View};

use super::lexical;
use super::mtom::{Attachment, XOP};

/// How much JSON the references of an encoded reply may stand for, beyond the reply's own size.
const MAX_REFERENCED_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 200;

type Element<'d> = Node<'d, 'd>;

pub(super) struct Reader<'a> {
    graph: &'a Graph,
    attachments: &'a [Attachment],
    /// The targets of SOAP encoding's references.
    ids: HashMap<&'a str, Element<'a>>,
    room: Cell<usize>,
}

/// An element that is being read, and those that it is inside of.
#[derive(Clone, Copy)]
struct Way<'w> {
    node: roxmltree::NodeId,
    depth: usize,
    outer: Option<&'w Way<'w>>,
}

/// A JSON object's members, each with all of its values.
#[derive(Default)]
struct Object {
    members: Vec<(String, Vec<String>, bool)>,
    places: HashMap<String, usize>,
}

impl Object {
    fn push(&mut self, key: &str, json: String, is_list: bool) {
        let place = *self.places.entry(key.to_owned()).or_insert(self.members.len());
        match self.members.get_mut(place) {
            Some((_, values, _)) => values.push(json),
            None => self.members.push((key.to_owned(), vec![json], is_list)),
        }
    }

    fn json(self) -> String {
        let member = |(key, values, is_list): (String, Vec<String>, bool)| {
            let brackets = if is_list || values.len() > 1 { ["[", "]"] } else { ["", ""] };
            format!("{}:{}{}{}", Value::from(key), brackets[0], values.join(","), brackets[1])
        };
        format!("{{{}}}", self.members.into_iter().map(member).collect::<Vec<_>>().join(","))
    }
}

pub(super) fn children<'d>(parent: Element<'d>) -> impl Iterator<Item = Element<'d>> + Clone {
    parent.children().filter(Node::is_element)
}

pub(super) fn own_text(element: Element<'_>) -> String {
    element.children().filter(Node::is_text).filter_map(|node| node.text()).collect()
}

fn resolved(element: Element<'_>, written: &str) -> QName {
    let (prefix, local) = written
        .trim()
        .split_once(':')
        .map_or((None, written.trim()), |(prefix, local)| (Some(prefix), local));
    QName::new(element.lookup_namespace_uri(prefix).unwrap_or_default(), local)
}

/// The attributes that are data, and not part of SOAP's or XML Schema's machinery.
fn data_attributes<'d>(element: Element<'d>) -> impl Iterator<Item = roxmltree::Attribute<'d, 'd>> {
    let is_target =
        element.tag_name().name() == "multiRef" || element.has_attribute((SOAP_ENCODING, "root"));
    element.attributes().filter(move |attribute| match attribute.namespace() {
        Some(namespace) => {
            namespace != XSI && !namespace.contains("/soap/en") && !namespace.contains("/soap-en")
        }
        None => !(is_target && attribute.name() == "id"),
    })
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        graph: &'a Graph,
        document: &'a Document<'a>,
        attachments: &'a [Attachment],
    ) -> Self {
        let ids =
            document.descendants().filter_map(|node| Some((node.attribute("id")?, node))).collect();
        let size = document.input_text().len()
            + attachments.iter().map(|part| part.bytes.len()).sum::<usize>();
        Self { graph, attachments, ids, room: Cell::new(MAX_REFERENCED_BYTES + size * 4) }
    }

    /// An error is why the reply cannot be read.
    pub(super) fn value(
        &self,
        element: Element<'a>,
        schemas: &[SchemaId],
    ) -> Result<String, &'static str> {
        self.within(element, schemas, None)
    }

    fn within(
        &self,
        site: Element<'a>,
        schemas: &[SchemaId],
        outer: Option<&Way<'_>>,
    ) -> Result<String, &'static str> {
        let target = site
            .attribute("href")
            .and_then(|href| self.ids.get(href.strip_prefix('#')?))
            .filter(|_| !site.has_children());
        let element = target.copied().unwrap_or(site);
        if std::iter::successors(outer, |way| way.outer).any(|way| way.node == element.id()) {
            return Ok(r#"{"_refers_to":"an enclosing value"}"#.to_owned());
        }
        let way =
            Way { node: element.id(), depth: outer.map_or(0, |outer| outer.depth + 1), outer };
        let cost = 1
            + element.attributes().map(|attribute| attribute.range().len()).sum::<usize>()
            + element.tag_name().name().len()
            + own_text(element).len();
        self.spend(if way.depth > MAX_DEPTH { usize::MAX } else { cost })?;
        if matches!(element.attribute((XSI, "nil")), Some("true" | "1")) {
            return Ok("null".to_owned());
        }
        let named_type = element.attribute((XSI, "type")).map(|written| resolved(element, written));
        let (mut view, mut object) = (self.graph.certain(schemas), Object::default());
        if let Some(Layout::Derived { types, declared }) = view.layout() {
            let chosen = named_type
                .as_ref()
                .and_then(|name| types.iter().position(|(_, known)| known == name))
                .or(*declared);
            let tag = chosen
                .filter(|_| chosen != *declared)
                .and_then(|at| types.get(at))
                .map(|(tag, _)| tag);
            tag.into_iter().for_each(|tag| {
                object.push(TYPE_KEY, Value::from(tag.as_str()).to_string(), false)
            });
            view = self.graph.certain(
                chosen.and_then(|at| view.alternatives().get(at..=at)).unwrap_or_default(),
            );
        }
        let is_leaf = children(element).all(|child| child.has_tag_name((XOP, "Include")));
        let is_array = element.has_attribute((SOAP_ENCODING, "arrayType"));
        match view.layout() {
            Some(Layout::Complex(complex)) => self.complex(element, complex, &view, object, &way),
            Some(Layout::Array { dimensions, .. }) => self.array(element, &view, *dimensions, &way),
            _ if is_array => self.array(element, &view, 1, &way),
            Some(Layout::Scalar(_) | Layout::List) if is_leaf => self.content(element, &view),
            _ if is_leaf && data_attributes(element).next().is_none() => match named_type
                .filter(|name| [XSD, SOAP_ENCODING].contains(&name.namespace.as_str()))
            {
                Some(builtin) if !children(element).any(|_| true) => {
                    Ok(lexical::read(&builtin.local, &own_text(element)))
                }
                _ => self.content(element, &view),
            },
            _ => self.complex(element, &Complex::default(), &view, object, &way),
        }
    }

    /// A SOAP-encoded array, whose items come in one run whatever its dimensions.
    fn array(
        &self,
        element: Element<'a>,
        schema: &View<'_>,
        dimensions: usize,
        way: &Way<'_>,
    ) -> Result<String, &'static str> {
        let schemas = (0..dimensions)
            .fold(schema.ids().to_vec(), |ids, _| self.graph.certain(&ids).each(Keyword::Items));
        let mut items = children(element)
            .map(|item| self.within(item, &schemas, Some(way)))
            .collect::<Result<Vec<_>, _>>()?;
        let sizes = element
            .attribute((SOAP_ENCODING, "arrayType"))
            .and_then(|written| written.rsplit_once('['))
            .map_or("", |(_, sizes)| sizes.trim_end_matches(']'));
        for size in sizes
            .rsplit(',')
            .take(dimensions - 1)
            .filter_map(|size| size.trim().parse().ok())
            .filter(|size| *size > 0)
        {
            items = items.chunks(size).map(|row| format!("[{}]", row.join(","))).collect();
        }
        Ok(format!("[{}]", items.join(",")))
    }

    fn spend(&self, bytes: usize) -> Result<(), &'static str> {
        self.room
            .set(self.room.get().checked_sub(bytes).ok_or("its references expand past the limit")?);
        Ok(())
    }

    /// An element's simple content, which may be in an attachment.
    fn content(&self, element: Element<'a>, schema: &View<'_>) -> Result<String, &'static str> {
        let reference = children(element)
            .find(|child| child.has_tag_name((XOP, "Include")))
            .unwrap_or(element)
            .attribute("href");
        let Some(id) = reference.and_then(|href| href.strip_prefix("cid:")) else {
            return Ok(self.simple(element, &own_text(element), schema));
        };
        let id = percent_encoding::percent_decode_str(id).decode_utf8_lossy();
        let part = self
            .attachments
            .iter()
            .find(|part| part.id == id)
            .ok_or("it refers to an attachment that is not there")?;
        self.spend(part.bytes.len())?;
        Ok(serde_json::json!({"base64": STANDARD.encode(&part.bytes), "content_type": part.content_type}).to_string())
    }

    fn simple(&self, element: Element<'a>, text: &str, schema: &View<'_>) -> String {
        match schema.layout() {
            Some(Layout::List) => {
                let item = self.graph.certain(&schema.each(Keyword::Items));
                format!(
                    "[{}]",
                    text.split_ascii_whitespace()
                        .map(|text| self.simple(element, text, &item))
                        .collect::<Vec<_>>()
                        .join(",")
                )
            }
            Some(Layout::Scalar(scalar)) if scalar.builtin == "QName" => {
                match resolved(element, text) {
                    QName { namespace, .. } if namespace.is_empty() => lexical::read("token", text),
                    QName { namespace, local } => {
                        Value::from(format!("{{{namespace}}}{local}")).to_string()
                    }
                }
            }
            Some(Layout::Scalar(scalar)) if scalar.as_text => lexical::read("token", text),
            Some(Layout::Scalar(scalar)) => lexical::read(&scalar.builtin, text),
            _ => lexical::read("string", text),
        }
    }

    fn complex(
        &self,
        element: Element<'a>,
        complex: &Complex,
        view: &View<'_>,
        mut object: Object,
        way: &Way<'_>,
    ) -> Result<String, &'static str> {
        for attribute in data_attributes(element) {
            let key = complex
                .attributes
                .iter()
                .find(|known| known.name.local == attribute.name())
                .map_or(attribute.name(), |known| &known.key);
            object.push(
                key,
                self.simple(element, attribute.value(), &self.graph.certain(&view.member(key))),
                false,
            );
        }
        let has_elements = children(element).any(|child| !child.has_tag_name((XOP, "Include")));
        let is_simple = complex.has_text && complex.content.is_empty() && !has_elements;
        if is_simple
            || !own_text(element).trim().is_empty()
            || (!has_elements && children(element).next().is_some())
        {
            object.push(
                TEXT_KEY,
                self.content(element, &self.graph.certain(&view.member(TEXT_KEY)))?,
                false,
            );
        }
        // Encoded values that others refer to stand beside the result, and are not part of it.
        let elements: Vec<_> = children(element)
            .filter(|child| has_elements && child.attribute((SOAP_ENCODING, "root")) != Some("0"))
            .collect();
        self.elements(&elements, complex, view, &mut object, way)?;
        Ok(object.json())
    }

    fn elements(
        &self,
        elements: &[Element<'a>],
        complex: &Complex,
        view: &View<'_>,
        object: &mut Object,
        way: &Way<'_>,
    ) -> Result<(), &'static str> {
        let leaves: Vec<_> = complex.content.iter().flat_map(Particle::leaves).collect();
        let mut rest = elements;
        while let [element, later @ ..] = rest {
            let name = element.tag_name().name();
            // Namespaces are not compared, since services often get them wrong.
            let mut namesakes = members(&leaves).filter(|member| member.name.local == name);
            let member = namesakes
                .clone()
                .find(|member| member.repeats || !object.places.contains_key(&member.key))
                .or_else(|| namesakes.next());
            let round = leaves
                .iter()
                .filter(|_| member.is_none())
                .find_map(|leaf| self.round(leaf, view, rest));
            rest = match (member, round) {
                (_, Some((key, layout, schema, length))) => {
                    let mut inner = Object::default();
                    self.elements(&rest[..length], layout, &schema, &mut inner, way)?;
                    object.push(key, inner.json(), true);
                    &rest[length..]
                }
                (Some(member), _) => {
                    let schemas = view.member(&member.key);
                    let schemas = if member.repeats {
                        self.graph.certain(&schemas).each(Keyword::Items)
                    } else {
                        schemas
                    };
                    object.push(
                        &member.key,
                        self.within(*element, &schemas, Some(way))?,
                        member.repeats,
                    );
                    later
                }
                _ => {
                    object.push(name, self.within(*element, &[], Some(way))?, false);
                    later
                }
            };
        }
        Ok(())
    }

    /// The round of a repeating group that `elements` start with, and how many of them it takes.
    fn round<'p>(
        &self,
        leaf: &'p Particle,
        owner: &View<'_>,
        elements: &[Element<'a>],
    ) -> Option<(&'p str, &'a Complex, View<'a>, usize)> {
        let Particle::Rounds { key, .. } = leaf else { return None };
        let schema =
            self.graph.certain(&self.graph.certain(&owner.member(key)).each(Keyword::Items));
        let Some(Layout::Complex(layout)) = schema.layout() else { return None };
        let leaves: Vec<_> = layout.content.iter().flat_map(Particle::leaves).collect();
        // A round ends where the order of the group starts again, or where a choice is made anew.
        let (mut next, mut keys) = (0, Vec::new());
        let continues = |element: &&Element<'a>| {
            let found = members(&leaves)
                .enumerate()
                .skip(next)
                .find(|(_, member)| member.name.local == element.tag_name().name());
            found.is_some_and(|(at, member)| {
                next = at + usize::from(!member.repeats);
                if !keys.contains(&member.key.as_str()) {
                    keys.push(member.key.as_str());
                }
                layout.content.iter().all(|particle| particle.admits(&keys))
            })
        };
        let length = elements.iter().take_while(continues).count();
        (length > 0).then_some((key, layout, schema, length))
    }
}

fn members<'p>(leaves: &[&'p Particle]) -> impl Iterator<Item = &'p Member> + Clone {
    leaves
        .iter()
        .filter_map(|leaf| if let Particle::Element(member) = leaf { Some(member) } else { None })
}
