//! Writes a value as XML, following the schema's `xml` keywords and its order of properties.

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};
use serde_json::{Map, Value};
use toolkiln_base::wire::soap::{XSI, is_xml_name};
use toolkiln_schema::{Graph, Ids, Keyword, Schema, SchemaId, View};

use super::style::scalar;
use super::xml_text::{check_document, checked};

pub(super) fn document(
    root: &str,
    value: &Value,
    graph: &Graph,
    schemas: &[SchemaId],
) -> Result<String, String> {
    let mut xml = Xml { graph, writer: Writer::new(Vec::new()) };
    xml.event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    // A document has one root, so a list there is always wrapped.
    let node = Node { wrapped: true, ..Node::new(root, &graph.possible(schemas)) };
    xml.element(&node, value, schemas)?;
    let text = String::from_utf8(xml.writer.into_inner()).map_err(|error| error.to_string())?;
    check_document(&text).map(|()| text)
}

/// An object's members in the order of its schema, and then those that it does not name.
pub(super) fn in_declared_order<'v>(
    given: &'v Map<String, Value>,
    view: &View<'_>,
) -> Vec<(&'v String, &'v Value)> {
    let declared = view.properties();
    let mut members: Vec<_> = given.iter().collect();
    members.sort_by_cached_key(|(name, _)| {
        declared.iter().position(|(known, _)| known == name).unwrap_or(usize::MAX)
    });
    members
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Element,
    Attribute,
    Text,
    /// Its content goes straight into the parent.
    Inline,
}

/// What a schema's `xml` keyword says.
struct Node<'a> {
    local: &'a str,
    /// The property's own name, which the items of an unwrapped list fall back to.
    property: &'a str,
    prefix: Option<&'a str>,
    namespace: Option<&'a str>,
    role: Role,
    wrapped: bool,
}

impl<'a> Node<'a> {
    fn new(property: &'a str, schema: &View<'a>) -> Self {
        let xml = schema.value(Keyword::Xml).unwrap_or(&Value::Null);
        let role = match xml["nodeType"].as_str() {
            _ if xml["attribute"] == true => Role::Attribute,
            Some("attribute") => Role::Attribute,
            Some("text" | "cdata") => Role::Text,
            // Before 3.2 only extensions could say it.
            _ if xml["x-text"] == true || xml["x-ms-text"] == true => Role::Text,
            Some("none") => Role::Inline,
            _ => Role::Element,
        };
        Self {
            local: xml["name"].as_str().unwrap_or(property),
            property,
            prefix: xml["prefix"].as_str(),
            namespace: xml["namespace"]
                .as_str()
                .filter(|uri| !uri.is_empty() || role != Role::Attribute),
            role,
            wrapped: xml["wrapped"] == true || xml["nodeType"] == "element",
        }
    }

    fn name(&self) -> Result<String, String> {
        let name = self
            .prefix
            .map_or_else(|| self.local.to_owned(), |prefix| format!("{prefix}:{}", self.local));
        if name.splitn(2, ':').all(is_xml_name) {
            Ok(name)
        } else {
            Err(format!("is sent as XML, where `{name}` cannot be a name"))
        }
    }

    fn declare(&self, start: &mut BytesStart<'_>) {
        let key =
            self.prefix.map_or_else(|| "xmlns".to_owned(), |prefix| format!("xmlns:{prefix}"));
        if let (Some(namespace), Ok(None)) = (self.namespace, start.try_get_attribute(&key)) {
            start.push_attribute((key.as_str(), namespace));
        }
    }
}

struct Xml<'a> {
    graph: &'a Graph,
    writer: Writer<Vec<u8>>,
}

impl<'a> Xml<'a> {
    fn element(
        &mut self,
        node: &Node<'_>,
        value: &'a Value,
        schemas: &[SchemaId],
    ) -> Result<(), String> {
        let view = self.graph.possible(schemas);
        let members = self.members(value, &view);
        let is_list = value.is_array() || (value.is_null() && view.has(Keyword::Items));
        let is_bare = matches!(node.role, Role::Inline | Role::Text) || (is_list && !node.wrapped);
        let name = if is_bare { None } else { Some(node.name()?) };
        if let Some(name) = &name {
            let mut start = BytesStart::new(name.as_str());
            node.declare(&mut start);
            for (attribute, value, _) in members
                .iter()
                .filter(|(node, value, _)| node.role == Role::Attribute && !value.is_null())
            {
                // A default namespace does not reach an attribute, so it needs some prefix.
                let made_up = format!("ns{}", start.attributes().count());
                let prefix = attribute.prefix.or(attribute.namespace.and(Some(made_up.as_str())));
                let attribute = Node { prefix, ..*attribute };
                attribute.declare(&mut start);
                start.push_attribute((attribute.name()?.as_str(), characters(value)?.as_str()));
            }
            if value.is_null() {
                start.extend_attributes([("xmlns:xsi", XSI), ("xsi:nil", "true")]);
            }
            self.event(Event::Start(start))?;
        }
        match value {
            Value::Object(_) => {
                // An undeclared key must not pose as a property under the name that it has in XML.
                let declared = view.properties();
                let written = |(property, schemas): &(&'a str, Ids)| {
                    Node::new(property, &self.graph.possible(schemas)).local
                };
                let is_impostor = |node: &Node<'_>| {
                    declared.iter().all(|(name, _)| *name != node.property)
                        && declared.iter().any(|known| {
                            written(known).eq_ignore_ascii_case(
                                node.local.rsplit(':').next().unwrap_or_default(),
                            )
                        })
                };
                if let Some((node, ..)) = members.iter().find(|(node, ..)| is_impostor(node)) {
                    return Err(format!(
                        "cannot have the key `{}`, which is another field's name in XML",
                        node.property
                    ));
                }
                let mut children = members.iter().filter(|(node, ..)| node.role != Role::Attribute);
                children
                    .try_for_each(|(child, value, schemas)| self.element(child, value, schemas))?;
            }
            Value::Array(items) => {
                for (at, value) in items.iter().enumerate() {
                    let of_item = |part: &Schema| {
                        part.many(Keyword::PrefixItems)
                            .get(at)
                            .copied()
                            .or(part.one(Keyword::Items))
                    };
                    let schemas: Vec<_> = view.parts().filter_map(of_item).collect();
                    let name = if is_bare { node.property } else { node.local };
                    let item = Node::new(name, &self.graph.possible(&schemas));
                    self.element(&item, value, &schemas)?;
                }
            }
            _ => self.event(Event::Text(BytesText::new(&characters(value)?)))?,
        }
        name.map_or(Ok(()), |name| self.event(Event::End(BytesEnd::new(name))))
    }

    fn members(
        &self,
        value: &'a Value,
        view: &View<'a>,
    ) -> Vec<(Node<'a>, &'a Value, Vec<SchemaId>)> {
        let Some(given) = value.as_object() else { return Vec::new() };
        let describe = |(name, value): (&'a String, &'a Value)| {
            let schemas = view.member(name);
            (Node::new(name, &self.graph.possible(&schemas)), value, schemas)
        };
        in_declared_order(given, view).into_iter().map(describe).collect()
    }

    fn event(&mut self, event: Event<'_>) -> Result<(), String> {
        self.writer.write_event(event).map_err(|error| error.to_string())
    }
}

fn characters(value: &Value) -> Result<String, String> {
    checked(&scalar(value)).map(str::to_owned)
}
