//! Writes a value as XML, following the schema's `xml` keywords and its order of properties.

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};
use serde_json::Value;
use toolkiln_base::wire::soap::XSI;
use toolkiln_schema::{Graph, Keyword, SchemaId, View};

use super::style::scalar;
use super::xml_text::checked;

pub(super) fn document(
    root: &str,
    value: &Value,
    graph: &Graph,
    schema: SchemaId,
) -> Result<String, String> {
    let mut xml = Xml { graph, writer: Writer::new(Vec::new()) };
    xml.event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    // A document has one root, so a list there is always wrapped.
    let node = Node { wrapped: true, ..Node::new(root, &graph.possible(&[schema])) };
    xml.element(&node, value, &[schema])?;
    String::from_utf8(xml.writer.into_inner()).map_err(|error| error.to_string())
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
            Some("none") => Role::Inline,
            _ => Role::Element,
        };
        Self {
            local: xml["name"].as_str().unwrap_or(property),
            property,
            prefix: xml["prefix"].as_str(),
            namespace: xml["namespace"].as_str(),
            role,
            wrapped: xml["wrapped"] == true || xml["nodeType"] == "element",
        }
    }

    fn name(&self) -> Result<String, String> {
        let name = self
            .prefix
            .map_or_else(|| self.local.to_owned(), |prefix| format!("{prefix}:{}", self.local));
        let starts_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let is_name = starts_well
            && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':'));
        if is_name {
            Ok(name)
        } else {
            Err(format!("is sent as XML, where `{name}` cannot be a name"))
        }
    }

    fn declare(&self, start: &mut BytesStart<'_>) {
        let key =
            self.prefix.map_or_else(|| "xmlns".to_owned(), |prefix| format!("xmlns:{prefix}"));
        let applies = self.prefix.is_some() || self.role != Role::Attribute;
        if let (Some(namespace), true, Ok(None)) =
            (self.namespace, applies, start.try_get_attribute(&key))
        {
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
        let is_bare = node.role == Role::Inline
            || node.role == Role::Text
            || (value.is_array() && !node.wrapped);
        let name = if is_bare { None } else { Some(node.name()?) };
        if let Some(name) = &name {
            let mut start = BytesStart::new(name.as_str());
            node.declare(&mut start);
            for (attribute, value, _) in members
                .iter()
                .filter(|(node, value, _)| node.role == Role::Attribute && !value.is_null())
            {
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
                let written = |(property, schemas): &(&'a str, Vec<SchemaId>)| {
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
                let schemas = view.each(Keyword::Items);
                let item = Node::new(
                    if is_bare { node.property } else { node.local },
                    &self.graph.possible(&schemas),
                );
                items.iter().try_for_each(|value| self.element(&item, value, &schemas))?;
            }
            _ => self.event(Event::Text(BytesText::new(&characters(value)?)))?,
        }
        name.map_or(Ok(()), |name| self.event(Event::End(BytesEnd::new(name))))
    }

    /// An object's members in the order of the schema, and then those that it does not name.
    fn members(
        &self,
        value: &'a Value,
        view: &View<'a>,
    ) -> Vec<(Node<'a>, &'a Value, Vec<SchemaId>)> {
        let Some(given) = value.as_object() else { return Vec::new() };
        let declared = view.properties();
        let mut members: Vec<_> = given.iter().collect();
        members.sort_by_cached_key(|(name, _)| {
            declared.iter().position(|(known, _)| known == name).unwrap_or(usize::MAX)
        });
        let describe = |(name, value): (&'a String, &'a Value)| {
            let schemas = view.member(name);
            (Node::new(name, &self.graph.possible(&schemas)), value, schemas)
        };
        members.into_iter().map(describe).collect()
    }

    fn event(&mut self, event: Event<'_>) -> Result<(), String> {
        self.writer.write_event(event).map_err(|error| error.to_string())
    }
}

fn characters(value: &Value) -> Result<String, String> {
    checked(&scalar(value)).map(str::to_owned)
}
