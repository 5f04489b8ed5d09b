//! Writes values as XML, in the order and the namespaces that their layouts give.

mod array;
mod attached;
mod content;
mod fields;
mod simple;
mod tags;

use serde_json::Value;
use toolkiln_base::wire::soap::{ANY_KEY, Layout, Member, QName, Soap, TYPE_KEY, XSD, XSI};
use toolkiln_schema::{Graph, Keyword, SchemaId, View};

pub(super) use self::fields::Fields;
use self::tags::Open;
use super::envelope;
use super::mtom::Attachment;
use crate::http::xml_text::check_document;

pub(super) struct Writer<'a> {
    graph: &'a Graph,
    soap: &'a Soap,
    out: String,
    /// The namespaces in scope. The one at index `n` has the prefix `n{n}`; there is never a default one.
    scope: Vec<String>,
    /// Whether the header or the body that is being written names every value's type.
    is_encoded: bool,
    /// How many elements are open.
    depth: usize,
    /// The mask of a secret may stand for a value of any type.
    takes_masks: bool,
    /// The URL of each attached part, by its key. There are none until the body is written.
    links: Vec<(&'a str, String)>,
    pub(super) attachments: Vec<Attachment>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(graph: &'a Graph, soap: &'a Soap) -> Self {
        Self {
            graph,
            soap,
            out: String::new(),
            scope: Vec::new(),
            is_encoded: false,
            depth: 0,
            takes_masks: false,
            links: Vec::new(),
            attachments: Vec::new(),
        }
    }

    pub(super) fn with_masks(self, takes_masks: bool) -> Self {
        Self { takes_masks, ..self }
    }

    /// What has been written, if an envelope can hold it.
    pub(super) fn take(&mut self) -> Result<String, String> {
        let written = std::mem::take(&mut self.out);
        if !written.is_empty() {
            check_document(&envelope::around(self.soap.version, &written))
                .map_err(|problem| format!("the message {problem}"))?;
        }
        Ok(written)
    }

    pub(super) fn headers(&mut self, fields: &Fields<'_>) -> Result<(), String> {
        self.soap.headers.iter().try_for_each(|header| {
            self.is_encoded = self.soap.encoded_headers.contains(&header.key);
            self.member(header, fields)
        })
    }

    pub(super) fn body(&mut self, fields: &Fields<'_>) -> Result<(), String> {
        let soap = self.soap;
        self.is_encoded = soap.encoded;
        self.attach(fields)?;
        let Some(wrapper) = &soap.wrapper else { return self.children(&soap.body, fields) };
        let open = self.start(wrapper);
        self.complex(open, &soap.body, fields)
    }

    fn member(&mut self, member: &Member, fields: &Fields<'_>) -> Result<(), String> {
        if let Some(written) = self.link(member, fields) {
            return written;
        }
        match (fields.values.get(member.key.as_str()), &member.fixed) {
            (Some((Value::Array(items), schemas, path)), _) if member.repeats => {
                let schemas = self.graph.certain(schemas).each(Keyword::Items);
                (0..).zip(items).try_for_each(|(at, item)| {
                    self.element(&member.name, item, &schemas, &format!("{path}[{at}]"))
                })
            }
            (Some((value, schemas, path)), _) => self.element(&member.name, value, schemas, path),
            (None, _) if member.optional => Ok(()),
            (None, Some(fixed)) => {
                let open = self.start(&member.name);
                self.text(open, fixed)
            }
            (None, None) => Err(fields.missing(&member.key)),
        }
    }

    fn element(
        &mut self,
        name: &QName,
        value: &Value,
        schemas: &[SchemaId],
        path: &str,
    ) -> Result<(), String> {
        let (graph, at_path) = (self.graph, |problem: String| format!("`{path}` {problem}"));
        let open = self.start(name);
        let mut view = graph.certain(schemas);
        if value.is_null() {
            return self.nil(open, &view).map_err(at_path);
        }
        let mut derived = None;
        if let Some(Layout::Derived { types, declared }) = view.layout() {
            let chosen = value[TYPE_KEY]
                .as_str()
                .map_or(*declared, |tag| types.iter().position(|(known, _)| known == tag));
            let branch = chosen.and_then(|at| Some((view.alternatives().get(at)?, types.get(at)?)));
            let (branch, (_, name)) = branch
                .ok_or_else(|| at_path(format!("needs a `{TYPE_KEY}` that names its type")))?;
            derived = Some(name).filter(|_| chosen != *declared);
            view = graph.certain(&[*branch]);
        }
        let is_encoded = self.is_encoded;
        let encoded = |name: &'a Option<QName>| name.as_ref().filter(|_| is_encoded);
        match (view.layout(), value) {
            (Some(Layout::Complex(complex)), _) => {
                self.name_type(derived.or(encoded(&complex.type_name)))?;
                self.complex(open, complex, &self.fields(value, view.ids(), path)?)
            }
            (Some(Layout::Array { item_type, dimensions, item_ranks }), _) => {
                self.array(open, value, &view, (item_type, item_ranks), *dimensions, path)
            }
            (Some(Layout::Any), Value::Object(_)) => {
                self.out.push('>');
                value
                    .get(ANY_KEY)
                    .map_or(Ok(()), |xml| self.fragment(xml, &|_| false))
                    .map_err(at_path)?;
                self.end(open);
                Ok(())
            }
            (Some(Layout::Any), _) => {
                let builtin = match value {
                    Value::Bool(_) => "boolean",
                    Value::Number(number) => match number.as_i64().map(i32::try_from) {
                        Some(Ok(_)) => "int",
                        Some(Err(_)) => "long",
                        None if number.is_u64() => "unsignedLong",
                        None => "double",
                    },
                    _ => "string",
                };
                self.name_type(Some(&QName::new(XSD, builtin)))?;
                self.text(open, &crate::http::scalar(value)).map_err(at_path)
            }
            (layout, _) => {
                if let Some(Layout::Scalar(scalar)) = layout {
                    self.name_type(encoded(&scalar.type_name))?;
                    if scalar.has_media_type {
                        self.media_type(value).map_err(at_path)?;
                    }
                }
                self.simple_content(value, schemas).map_err(at_path)?;
                self.end(open);
                Ok(())
            }
        }
    }

    /// A nil element has no content, but still needs the attributes that its type requires.
    fn nil(&mut self, open: Open, view: &View<'_>) -> Result<(), String> {
        let declared = match view.layout() {
            Some(Layout::Derived { declared: Some(at), .. }) => view.alternatives().get(*at..=*at),
            _ => None,
        };
        if let Some(Layout::Complex(complex)) =
            self.graph.certain(declared.unwrap_or(view.ids())).layout()
        {
            for Member { key, name, fixed, .. } in
                complex.attributes.iter().filter(|at| !at.optional)
            {
                let lacking = || format!("cannot be null, since its `{key}` is required");
                self.attribute(name, fixed.as_ref().ok_or_else(lacking)?)?;
            }
        }
        self.attribute(&QName::new(XSI, "nil"), "true")?;
        self.text(open, "")
    }
}
