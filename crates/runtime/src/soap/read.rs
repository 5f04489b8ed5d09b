//! Reads XML as JSON text, typed by its schema. What the schema does not foresee is kept as it comes.

use std::cell::{Cell, LazyCell};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foldhash::{HashMap, HashSet};
use roxmltree::{Document, Node};
use serde_json::Value;
use toolkiln_base::wire::soap::{
    Complex, Layout, NIL_KEY, Particle, QName, ROUNDS_KEY, SOAP_ENCODING, TEXT_KEY, TYPE_KEY, XSD,
    XSI, is_xml_name, map_words,
};
use toolkiln_schema::{Graph, Keyword, SchemaId, View};

use super::encoded::{self, References};
use super::mtom::{Attachment, Parts, XOP};
use super::{lexical, mixed};

/// How much JSON the references of an encoded reply may stand for, beyond the reply's own size.
const MAX_REFERENCED_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 200;
/// What each child costs, even a comment, since every reference to its parent walks past it.
const NODE_BYTES: usize = 4;
const CYCLE: &str = r#"{"_refers_to":"an enclosing value"}"#;
/// Older toolkits still write the namespaces of XML Schema's drafts.
const INSTANCE: [&str; 3] = [
    XSI,
    "http://www.w3.org/1999/XMLSchema-instance",
    "http://www.w3.org/2000/10/XMLSchema-instance",
];
const BUILT_IN: [&str; 4] =
    [XSD, SOAP_ENCODING, "http://www.w3.org/1999/XMLSchema", "http://www.w3.org/2000/10/XMLSchema"];

pub(super) type Element<'d> = Node<'d, 'd>;

pub(super) struct Reader<'a> {
    pub(super) graph: &'a Graph,
    pub(super) attachments: Parts<'a>,
    pub(super) references: References<'a>,
    pub(super) room: Cell<usize>,
}

/// An element that is being read, and those that it is inside of.
#[derive(Clone, Copy)]
pub(super) struct Way<'w> {
    node: roxmltree::NodeId,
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

/// A JSON object's members, each with all of its values.
#[derive(Default)]
pub(super) struct Object {
    members: Vec<(String, Vec<String>, bool)>,
    places: HashMap<String, usize>,
}

impl Object {
    pub(super) fn has(&self, key: &str) -> bool {
        self.places.contains_key(key)
    }

    pub(super) fn push(&mut self, key: &str, json: String, is_list: bool) {
        let place = *self.places.entry(key.to_owned()).or_insert(self.members.len());
        match self.members.get_mut(place) {
            Some((_, values, _)) => values.push(json),
            None => self.members.push((key.to_owned(), vec![json], is_list)),
        }
    }

    pub(super) fn json(self) -> String {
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

/// A name in its form for JSON, if it has a namespace.
fn expanded(element: Element<'_>, written: &str) -> Option<String> {
    let name = resolved(element, written);
    (!name.namespace.is_empty() && is_xml_name(&name.local)).then(|| name.expanded())
}

/// Whether it is `xmime:contentType`, in any version of that namespace.
fn is_media_type(attribute: &roxmltree::Attribute<'_, '_>) -> bool {
    attribute.name() == "contentType"
        && attribute.namespace().is_some_and(|uri| uri.ends_with("/xmlmime"))
}

/// Whether a name comes back after another.
fn alternate(elements: &[Element<'_>]) -> bool {
    let mut seen = HashSet::default();
    let mut runs = elements.chunk_by(|a, b| a.tag_name().name() == b.tag_name().name());
    runs.any(|run| !seen.insert(run.first().map(|first| first.tag_name().name())))
}

fn is_builtin(name: &QName) -> bool {
    BUILT_IN.contains(&name.namespace.as_str())
}

fn instance_attribute<'d>(element: Element<'d>, local: &str) -> Option<&'d str> {
    INSTANCE.into_iter().find_map(|namespace| element.attribute((namespace, local)))
}

fn named_type(element: Element<'_>) -> Option<QName> {
    instance_attribute(element, "type").map(|written| resolved(element, written))
}

fn is_nil(element: Element<'_>) -> bool {
    let said = instance_attribute(element, "nil").or_else(|| instance_attribute(element, "null"));
    matches!(said.map(str::trim), Some("true" | "1"))
}

fn declares(view: &View<'_>, attribute: &str) -> bool {
    matches!(view.layout(), Some(Layout::Complex(complex))
        if complex.attributes.iter().any(|known| known.name.local == attribute))
}

fn is_typed(view: &View<'_>) -> bool {
    !matches!(view.layout(), None | Some(Layout::Any))
}

fn is_blank(element: Element<'_>) -> bool {
    children(element).next().is_none() && own_text(element).trim_ascii().is_empty()
}

/// The attachment that an empty element names by an `href` which is no part of its type.
fn bare_attachment<'d>(element: Element<'d>, view: &View<'_>) -> Option<&'d str> {
    let id = encoded::bare(element, "href")?.strip_prefix("cid:")?;
    (is_typed(view) && !declares(view, "href") && is_blank(element)).then_some(id)
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        graph: &'a Graph,
        document: &'a Document<'a>,
        attachments: &'a [Attachment],
    ) -> Self {
        let size = document.input_text().len()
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

    /// Elements that have no schema, as one object.
    pub(super) fn by_name(&self, elements: &[Element<'a>]) -> Result<String, &'static str> {
        let mut object = Object::default();
        for element in elements {
            object.push(element.tag_name().name(), self.value(*element, &[])?, false);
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
        if std::iter::successors(outer, |way| way.outer).any(|way| way.node == element.id()) {
            return self.spend(CYCLE.len()).map(|()| CYCLE.to_owned());
        }
        let way = Way {
            node: element.id(),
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
        let is_leaf = children(element).all(|child| child.has_tag_name((XOP, "Include")));
        let mut attributes = self.data_attributes(element, &view);
        match view.layout() {
            Some(Layout::Complex(complex)) => self.complex(element, complex, &view, object, &way),
            Some(Layout::Array { dimensions, .. }) => self.array(element, &view, *dimensions, &way),
            _ if encoded::is_array(element) => self.array(element, &view, 1, &way),
            Some(Layout::Scalar(_) | Layout::List) if is_leaf => {
                let text = self.content(element, &view, bare_attachment(element, &view))?;
                // Binary content keeps its one form, which has a place for its media type.
                if attributes.all(|at| view.has(Keyword::File) && is_media_type(&at)) {
                    return Ok(text);
                }
                self.attributes(element, &Complex::default(), &view, &mut object);
                object.push(TEXT_KEY, text, false);
                Ok(object.json())
            }
            _ if is_leaf && attributes.next().is_none() => {
                match named_type.filter(|name| is_builtin(name)) {
                    Some(builtin) if !children(element).any(|_| true) => {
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

    /// The attributes that are data, and not part of SOAP's or XML Schema's machinery.
    fn data_attributes(
        &self,
        element: Element<'a>,
        view: &View<'_>,
    ) -> impl Iterator<Item = roxmltree::Attribute<'a, 'a>> + use<'a> {
        let references = &self.references;
        let is_scalar = matches!(view.layout(), Some(Layout::Scalar(_) | Layout::List));
        let is_label = references.is_aside(element)
            || element.has_attribute((SOAP_ENCODING, "root"))
            || (references.is_target(element) && (references.is_encoded || is_scalar));
        let hides_id = encoded::is_marked_aside(element) || (is_label && !declares(view, "id"));
        let hides_href = bare_attachment(element, view).is_some() && is_scalar;
        element.attributes().filter(move |attribute| {
            match (attribute.namespace(), attribute.name()) {
                (Some(uri), _) => {
                    !INSTANCE.contains(&uri)
                        && !uri.contains("/soap/en")
                        && !uri.contains("/soap-en")
                }
                (None, "id") => !hides_id,
                (None, "href") => !hides_href,
                _ => true,
            }
        })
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
        let item_type = encoded::item_type(element).map(|written| resolved(element, written));
        let way = Way { item_type: item_type.as_ref(), ..*way };
        let read = |place| match place {
            Some(item) => self.within(item, &schemas, Some(&way)),
            None => self.spend("null,".len()).map(|()| "null".to_owned()),
        };
        let mut items =
            encoded::places(element)?.into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let inner = encoded::sizes(element).into_iter().rev().take(dimensions.saturating_sub(1));
        for size in inner.flatten().filter(|size| *size > 0) {
            items = items.chunks(size).map(|row| format!("[{}]", row.join(","))).collect();
        }
        Ok(format!("[{}]", items.join(",")))
    }

    /// Pays for all that reading `element` looks at, short of reading its children.
    fn charge(&self, element: Element<'a>) -> Result<(), &'static str> {
        let child = |node: Element<'a>| {
            let text = node.text().filter(|_| node.is_text()).map_or(0, str::len);
            let link = encoded::bare(node, "href").filter(|_| node.has_tag_name((XOP, "Include")));
            NODE_BYTES + text + node.attributes().len() + link.map_or(0, str::len)
        };
        self.spend(
            1 + element.attributes().map(|attribute| attribute.range().len()).sum::<usize>()
                + element.tag_name().name().len()
                + element.children().map(child).sum::<usize>(),
        )
    }

    fn spend(&self, bytes: usize) -> Result<(), &'static str> {
        self.room
            .set(self.room.get().checked_sub(bytes).ok_or("its references expand past the limit")?);
        Ok(())
    }

    /// An element's simple content, which may be in an attachment.
    fn content(
        &self,
        element: Element<'a>,
        schema: &View<'_>,
        attachment: Option<&str>,
    ) -> Result<String, &'static str> {
        let included = children(element)
            .find(|child| child.has_tag_name((XOP, "Include")))
            .and_then(|include| include.attribute("href")?.strip_prefix("cid:"));
        let media_type = element.attributes().find(is_media_type).map(|said| said.value());
        let Some(id) = included.or(attachment) else {
            let text = own_text(element);
            return Ok(match schema.has(Keyword::File) {
                true => lexical::binary(&text, media_type),
                false => self.simple(element, &text, schema),
            });
        };
        let part =
            self.attachments.named(id).ok_or("it refers to an attachment that is not there")?;
        self.spend(part.bytes.len())?;
        // Many servers label every part as plain bytes, and say more on the element.
        Ok(lexical::binary(&STANDARD.encode(&part.bytes), media_type.or(Some(&part.content_type))))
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
                lexical::read("token", expanded(element, text).as_deref().unwrap_or(text))
            }
            Some(Layout::Scalar(scalar)) if scalar.has_names => {
                // A word without a prefix may as well be text, unless the type lists it as a name.
                let listed = schema.value(Keyword::Enum).and_then(Value::as_array);
                let name = |word: &str| {
                    expanded(element, word).filter(|name| {
                        word.contains(':')
                            || listed.is_some_and(|all| all.iter().any(|value| value == name))
                    })
                };
                lexical::read("token", &map_words(text, name))
            }
            Some(Layout::Scalar(scalar)) if scalar.as_text => lexical::read("token", text),
            Some(Layout::Scalar(scalar)) => lexical::read(&scalar.builtin, text),
            _ => lexical::read("string", text),
        }
    }

    fn attributes(
        &self,
        element: Element<'a>,
        complex: &Complex,
        view: &View<'_>,
        object: &mut Object,
    ) {
        let names = LazyCell::new(|| {
            children(element).map(|child| child.tag_name().name()).collect::<HashSet<_>>()
        });
        let is_exact = |at: &roxmltree::Attribute<'_, '_>, name: &QName| {
            at.name() == name.local && at.namespace().unwrap_or_default() == name.namespace
        };
        for attribute in self.data_attributes(element, view) {
            // Services get namespaces wrong, but a namesake never displaces the declared attribute.
            let mut namesakes =
                complex.attributes.iter().filter(|known| known.name.local == attribute.name());
            let known =
                namesakes.clone().find(|known| is_exact(&attribute, &known.name)).or_else(|| {
                    namesakes
                        .find(|known| !element.attributes().any(|at| is_exact(&at, &known.name)))
                });
            // Binary text has its media type in it.
            let is_binary = || self.graph.certain(&view.member(TEXT_KEY)).has(Keyword::File);
            if known.is_none() && is_media_type(&attribute) && is_binary() {
                continue;
            }
            let name = attribute.name();
            let is_taken = || {
                object.has(name)
                    || names.contains(name)
                    || is_typed(&self.graph.certain(&view.member(name)))
            };
            let (key, schemas) = match known {
                Some(known) => (known.key.clone(), view.member(&known.key)),
                None if is_taken() => (format!("@{name}"), Vec::new()),
                None => (name.to_owned(), Vec::new()),
            };
            let value = self.simple(element, attribute.value(), &self.graph.certain(&schemas));
            object.push(&key, value, false);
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
        self.attributes(element, complex, view, &mut object);
        let has_elements = children(element).any(|child| !child.has_tag_name((XOP, "Include")));
        if !has_elements {
            if (complex.has_text && complex.content.is_empty()) || !is_blank(element) {
                let schema = self.graph.certain(&view.member(TEXT_KEY));
                let text = self.content(element, &schema, bare_attachment(element, view))?;
                object.push(TEXT_KEY, text, false);
            }
            return Ok(object.json());
        }
        // Encoded values that others refer to stand beside the result, and are not part of it.
        let is_aside = |child| {
            encoded::is_marked_aside(child)
                || encoded::is_result_label(child)
                || (self.references.is_encoded && self.references.is_aside(child))
        };
        let elements: Vec<_> = children(element).filter(|child| !is_aside(*child)).collect();
        let text = mixed::read(element, &elements, complex.has_text);
        let is_in_pieces = text.as_ref().is_some_and(Value::is_array);
        if let Some(text) = text {
            object.push(TEXT_KEY, text.to_string(), false);
        }
        let mut leaves = complex.content.iter().flat_map(Particle::leaves);
        if is_in_pieces
            && leaves.all(|leaf| matches!(leaf, Particle::Any { .. }))
            && alternate(&elements)
        {
            // The pieces go by the order of the elements, which one list for each name would lose.
            for child in elements {
                let mut round = Object::default();
                round.push(
                    child.tag_name().name(),
                    self.within(child, &[], Some(&way.deeper()))?,
                    false,
                );
                object.push(ROUNDS_KEY, round.json(), true);
            }
        } else {
            self.elements(&elements, complex, view, &mut object, way)?;
        }
        Ok(object.json())
    }

    /// A nil element is `null`, unless it has attributes to keep.
    fn nil(&self, element: Element<'a>, view: &View<'_>, mut object: Object) -> String {
        if self.data_attributes(element, view).next().is_none() {
            return "null".to_owned();
        }
        object.push(NIL_KEY, true.to_string(), false);
        match view.layout() {
            Some(Layout::Complex(complex)) => self.attributes(element, complex, view, &mut object),
            _ => self.attributes(element, &Complex::default(), view, &mut object),
        }
        object.json()
    }
}
