//! Writes values as XML, in the order and the namespaces that their layouts give.

use std::cell::LazyCell;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use quick_xml::escape::escape;
use serde_json::Value;
use toolkiln_base::wire::soap::{
    ANY_KEY, Complex, Layout, Member, Particle, QName, SOAP_ENCODING, Soap, SoapVersion, TEXT_KEY,
    TYPE_KEY, XMIME, XML, XSD, XSI, map_words,
};
use toolkiln_document::xml::{self, Dtd};
use toolkiln_schema::{Graph, Keyword, SchemaId, View};

use super::encoded::ENCODING_12;
use super::mtom::{self, Attachment};
use super::{groups, lexical, mixed};
use crate::credentials::MASK;
use crate::http::decode_file;

/// The members of one object, each with its schemas and with its path for messages.
#[derive(Default)]
pub(super) struct Fields<'v> {
    pub(super) path: String,
    /// Every member that its type has, given or not.
    pub(super) members: Vec<(&'v str, Vec<SchemaId>)>,
    pub(super) values: HashMap<&'v str, (&'v Value, Vec<SchemaId>, String)>,
}

impl Fields<'_> {
    fn missing(&self, key: &str) -> String {
        format!(
            "`{}{}{key}` is required here",
            self.path,
            if self.path.is_empty() { "" } else { "." }
        )
    }

    fn given<'p>(&self, particle: &'p Particle) -> Vec<&'p str> {
        let is_given = |leaf: &&Particle| {
            // An empty `xs:list` or SOAP array is still one element, where no repeats are none.
            let is_one = matches!(leaf, Particle::Element(member) if !member.repeats);
            leaf.key().and_then(|key| self.values.get(key)).is_some_and(|(value, ..)| {
                is_one || value.as_array().is_none_or(|items| !items.is_empty())
            })
        };
        particle.leaves().into_iter().filter(is_given).filter_map(Particle::key).collect()
    }
}

/// Text as XML. A parser would turn a bare line break or tab into something else.
pub(super) fn escaped(text: &str, in_attribute: bool) -> Result<String, String> {
    if text.contains(|c: char| {
        (c < ' ' && !matches!(c, '\t' | '\n' | '\r')) || matches!(c, '\u{FFFE}' | '\u{FFFF}')
    }) {
        return Err("is sent as XML, which cannot hold a control character".to_owned());
    }
    let text = escape(text).replace('\r', "&#13;");
    Ok(if in_attribute { text.replace('\n', "&#10;").replace('\t', "&#9;") } else { text })
}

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
    pub(super) attachments: Vec<Attachment>,
}

/// An element whose start tag is still open for attributes.
struct Open {
    name: String,
    outer_scope: usize,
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
            attachments: Vec::new(),
        }
    }

    pub(super) fn with_masks(self, takes_masks: bool) -> Self {
        Self { takes_masks, ..self }
    }

    fn is_mask(&self, value: &Value) -> bool {
        self.takes_masks && (value == MASK || value["base64"] == MASK)
    }

    pub(super) fn take(&mut self) -> String {
        std::mem::take(&mut self.out)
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
        let Some(wrapper) = &soap.wrapper else { return self.children(&soap.body, fields) };
        let open = self.start(wrapper);
        self.complex(open, &soap.body, fields)
    }

    fn start(&mut self, name: &QName) -> Open {
        let outer_scope = self.scope.len();
        let (name, declaration) = self.prefixed(name);
        self.out.extend(["<", &name, &declaration]);
        // SOAP 1.2 allows the style only from here inward, and its servers know only its own encoding.
        if self.is_encoded && self.depth == 0 {
            let style = match self.soap.version {
                SoapVersion::V11 => SOAP_ENCODING,
                SoapVersion::V12 => ENCODING_12,
            };
            self.out.extend([" soap:encodingStyle=\"", style, "\""]);
        }
        self.depth += 1;
        Open { name, outer_scope }
    }

    fn end(&mut self, open: Open) {
        self.out.extend(["</", &open.name, ">"]);
        self.scope.truncate(open.outer_scope);
        self.depth -= 1;
    }

    /// The name with its prefix, and the declaration that the open tag needs for it.
    fn prefixed(&mut self, name: &QName) -> (String, String) {
        let fixed = match name.namespace.as_str() {
            "" => return (name.local.clone(), String::new()),
            XML => Some("xml"),
            XSI => Some("xsi"),
            XSD => Some("xsd"),
            _ => None,
        };
        if let Some(prefix) = fixed {
            return (format!("{prefix}:{}", name.local), String::new());
        }
        let known = self.scope.iter().position(|namespace| *namespace == name.namespace);
        let index = known.unwrap_or(self.scope.len());
        self.scope.extend(known.is_none().then(|| name.namespace.clone()));
        let declaration =
            known.is_none().then(|| format!(" xmlns:n{index}=\"{}\"", escape(&name.namespace)));
        (format!("n{index}:{}", name.local), declaration.unwrap_or_default())
    }

    /// A name to use inside a value, declared on the open tag.
    fn mention(&mut self, name: &QName) -> String {
        let (name, declaration) = self.prefixed(name);
        self.out.push_str(&declaration);
        name
    }

    fn attribute(&mut self, name: &QName, text: &str) -> Result<(), String> {
        let name = self.mention(name);
        self.out.extend([" ", &name, "=\"", &escaped(text, true)?, "\""]);
        Ok(())
    }

    fn name_type(&mut self, name: Option<&QName>) -> Result<(), String> {
        let Some(name) = name.map(|name| self.mention(name)) else { return Ok(()) };
        self.attribute(&QName::new(XSI, "type"), &name)
    }

    fn member(&mut self, member: &Member, fields: &Fields<'_>) -> Result<(), String> {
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
            (Some(Layout::Array { item_type, dimensions }), _) => {
                let (mut items, mut schemas, mut sizes) =
                    (vec![value], view.ids().to_vec(), Vec::new());
                for _ in 0..*dimensions {
                    let rows: Vec<_> = items.iter().filter_map(|row| row.as_array()).collect();
                    let size = rows.first().map_or(0, |row| row.len());
                    if rows.iter().any(|row| row.len() != size) {
                        return Err(at_path("must have rows of one length".to_owned()));
                    }
                    sizes.push(size.to_string());
                    (items, schemas) = (
                        rows.into_iter().flatten().collect(),
                        graph.certain(&schemas).each(Keyword::Items),
                    );
                }
                if is_encoded {
                    self.declare_array(item_type, &sizes)?;
                }
                self.out.push('>');
                (0..).zip(items).try_for_each(|(at, item)| {
                    self.element(&QName::new("", "item"), item, &schemas, &format!("{path}[{at}]"))
                })?;
                self.end(open);
                Ok(())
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

    fn declare_array(&mut self, item_type: &QName, sizes: &[String]) -> Result<(), String> {
        let item_type = self.mention(item_type);
        if self.soap.version == SoapVersion::V12 {
            self.attribute(&QName::new(ENCODING_12, "itemType"), &item_type)?;
            return self.attribute(&QName::new(ENCODING_12, "arraySize"), &sizes.join(" "));
        }
        self.name_type(Some(&QName::new(SOAP_ENCODING, "Array")))?;
        let declared = format!("{item_type}[{}]", sizes.join(","));
        self.attribute(&QName::new(SOAP_ENCODING, "arrayType"), &declared)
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

    fn media_type(&mut self, file: &Value) -> Result<(), String> {
        let kind = file["content_type"].as_str();
        kind.map_or(Ok(()), |kind| self.attribute(&QName::new(XMIME, "contentType"), kind))
    }

    /// Whether the `content_type` of binary text is to be written, since no member gives it.
    fn lacks_media_type(&self, complex: &Complex, fields: &Fields<'_>, text: &[SchemaId]) -> bool {
        let name = QName::new(XMIME, "contentType");
        match complex.attributes.iter().find(|attribute| attribute.name == name) {
            Some(own) => own.optional && !fields.values.contains_key(own.key.as_str()),
            None => {
                matches!(self.graph.certain(text).layout(), Some(Layout::Scalar(scalar)) if scalar.has_media_type)
            }
        }
    }

    fn fields<'v>(
        &self,
        value: &'v Value,
        schemas: &[SchemaId],
        path: &str,
    ) -> Result<Fields<'v>, String>
    where
        'a: 'v,
    {
        let view = self.graph.certain(schemas);
        let members = value.as_object().ok_or_else(|| format!("`{path}` must be an object"))?;
        let field = |(key, member): (&'v String, &'v Value)| match view.member(key) {
            schemas if schemas.iter().all(|id| *id == SchemaId::NOTHING) => {
                Err(format!("`{path}.{key}` is not a field"))
            }
            schemas => Ok((key.as_str(), (member, schemas, format!("{path}.{key}")))),
        };
        Ok(Fields {
            path: path.to_owned(),
            members: view.properties(),
            values: members.iter().map(field).collect::<Result<_, _>>()?,
        })
    }

    fn text(&mut self, open: Open, text: &str) -> Result<(), String> {
        self.out.extend([">", &escaped(text, false)?]);
        self.end(open);
        Ok(())
    }

    /// Closes the open tag and writes a simple value, or a pointer to it.
    fn simple_content(&mut self, value: &Value, schemas: &[SchemaId]) -> Result<(), String> {
        let content = if self.soap.mtom
            && self.graph.certain(schemas).has(Keyword::File)
            && !self.is_mask(value)
        {
            mtom::attach(decode_file(value)?, &mut self.attachments)
        } else {
            escaped(&self.simple(value, schemas)?, false)?
        };
        self.out.extend([">", &content]);
        Ok(())
    }

    /// A simple value's text. The tag must still be open, since a name may need a declaration.
    fn simple(&mut self, value: &Value, schemas: &[SchemaId]) -> Result<String, String> {
        let view = self.graph.certain(schemas);
        match (view.layout(), value) {
            _ if self.is_mask(value) => Ok(MASK.to_owned()),
            _ if view.has(Keyword::File) => Ok(STANDARD.encode(decode_file(value)?.bytes)),
            (Some(Layout::List), Value::Array(items)) => {
                let items = items
                    .iter()
                    .map(|item| self.simple(item, &view.each(Keyword::Items)))
                    .collect::<Result<Vec<_>, _>>()?;
                let is_lost =
                    |item: &String| item.is_empty() || item.contains([' ', '\t', '\r', '\n']);
                if items.iter().any(is_lost) {
                    Err("is sent with spaces between its items, so none can be empty or hold one"
                        .to_owned())
                } else {
                    Ok(items.join(" "))
                }
            }
            (Some(Layout::Scalar(scalar)), Value::String(written)) if scalar.builtin == "QName" => {
                let name = QName::from_expanded(written);
                Ok(self.mention(&name.ok_or("must be a name such as {urn:example}local")?))
            }
            (Some(Layout::Scalar(scalar)), Value::String(written)) if scalar.has_names => {
                Ok(map_words(written, |word| Some(self.mention(&QName::from_expanded(word)?))))
            }
            (Some(Layout::Scalar(scalar)), _) => {
                let written = lexical::write(scalar, value)?;
                // The validator passes over a number that is given as text, and never sees the config's values.
                if value.is_string() {
                    view.parts().try_for_each(|part| lexical::check_facets(&written, part))?;
                }
                Ok(written)
            }
            _ => Err("does not have the type that the service expects".to_owned()),
        }
    }

    fn complex(
        &mut self,
        open: Open,
        complex: &Complex,
        fields: &Fields<'_>,
    ) -> Result<(), String> {
        for attribute in &complex.attributes {
            match (fields.values.get(attribute.key.as_str()), &attribute.fixed) {
                (Some((value, schemas, path)), _) => self
                    .simple(value, schemas)
                    .and_then(|text| self.attribute(&attribute.name, &text))
                    .map_err(|problem| format!("`{path}` {problem}"))?,
                (None, _) if attribute.optional => {}
                (None, fixed) => self.attribute(
                    &attribute.name,
                    fixed.as_ref().ok_or_else(|| fields.missing(&attribute.key))?,
                )?,
            }
        }
        match fields.values.get(TEXT_KEY).filter(|_| complex.has_text) {
            Some((Value::Array(pieces), _, path)) if !complex.content.is_empty() => {
                self.out.push('>');
                let start = self.out.len();
                self.children(complex, fields)?;
                let elements = self.out.split_off(start);
                self.out += &mixed::write(pieces, &elements)
                    .map_err(|problem| format!("`{path}` {problem}"))?;
            }
            Some((value, schemas, path)) => {
                let at_path = |problem| format!("`{path}` {problem}");
                if value.is_object() && self.lacks_media_type(complex, fields, schemas) {
                    self.media_type(value).map_err(at_path)?;
                }
                self.simple_content(value, schemas).map_err(at_path)?;
                self.children(complex, fields)?;
            }
            None => {
                self.out.push('>');
                self.children(complex, fields)?;
            }
        }
        self.end(open);
        Ok(())
    }

    fn children(&mut self, complex: &Complex, fields: &Fields<'_>) -> Result<(), String> {
        let graph = self.graph;
        let member = |key: &str| {
            let found = fields.members.iter().find(|(known, _)| *known == key);
            found.map(|(_, schemas)| schemas.clone()).unwrap_or_default()
        };
        let names = LazyCell::new(|| groups::declared(graph, complex, &member));
        let is_declared = |name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        complex
            .content
            .iter()
            .try_for_each(|particle| self.particle(particle, &is_declared, fields))
    }

    fn particle(
        &mut self,
        particle: &Particle,
        is_declared: &dyn Fn(&str) -> bool,
        fields: &Fields<'_>,
    ) -> Result<(), String> {
        if let Particle::Element(member) = particle {
            return self.member(member, fields);
        }
        let given = fields.given(particle);
        if given.is_empty() && particle.may_be_empty() {
            return Ok(());
        }
        let field = || {
            particle
                .key()
                .and_then(|key| fields.values.get(key))
                .ok_or_else(|| fields.missing(particle.key().unwrap_or_default()))
        };
        let here = || {
            if fields.path.is_empty() {
                "the call".to_owned()
            } else {
                format!("`{}`", fields.path)
            }
        };
        match particle {
            Particle::Any { .. } => {
                let (xml, _, path) = field()?;
                self.fragment(xml, is_declared).map_err(|problem| format!("`{path}` {problem}"))
            }
            Particle::Rounds { .. } => {
                let (rounds, schemas, path) = field()?;
                let schemas = self.graph.certain(schemas).each(Keyword::Items);
                let Some(Layout::Complex(round)) = self.graph.certain(&schemas).layout() else {
                    return Ok(());
                };
                (0..).zip(rounds.as_array().into_iter().flatten()).try_for_each(|(at, value)| {
                    let fields = self.fields(value, &schemas, &format!("{path}[{at}]"))?;
                    round
                        .content
                        .iter()
                        .try_for_each(|part| self.particle(part, is_declared, &fields))
                })
            }
            Particle::Choice { .. } if given.is_empty() => {
                Err(format!("{} needs one of {}", here(), particle.branches()))
            }
            Particle::Choice { parts, .. } => {
                let covering =
                    parts.iter().filter(|part| given.iter().all(|key| part.keys().contains(key)));
                let lacking = |part: &&Particle| {
                    part.least_keys().iter().filter(|key| !given.contains(key)).count()
                };
                match covering.min_by_key(lacking) {
                    Some(part) => self.particle(part, is_declared, fields),
                    None => Err(format!("{} may have only one of {}", here(), particle.branches())),
                }
            }
            _ => particle
                .parts()
                .iter()
                .try_for_each(|part| self.particle(part, is_declared, fields)),
        }
    }

    /// XML for a wildcard. It cannot close an element of ours, or pose as one that is declared beside it.
    fn fragment(
        &mut self,
        value: &Value,
        is_declared: &dyn Fn(&str) -> bool,
    ) -> Result<(), String> {
        let fragment = value.as_str().ok_or("must be XML, as text")?;
        let wrapped = format!("<any xmlns:xsi=\"{XSI}\" xmlns:xsd=\"{XSD}\">{fragment}</any>");
        let document = xml::parse(&wrapped, Dtd::Refused).map_err(|refusal| {
            format!("must be well-formed XML that declares its own prefixes ({})", refusal.message)
        })?;
        let root = document.root_element();
        let mut texts =
            root.children().filter(|child| child.is_text()).filter_map(|child| child.text());
        if root.first_element_child().is_none() || texts.any(|text| !text.trim_ascii().is_empty()) {
            return Err("must be one or more XML elements, with no text around them".to_owned());
        }
        if let Some(twin) =
            root.children().find(|child| child.is_element() && is_declared(child.tag_name().name()))
        {
            return Err(format!(
                "cannot hold `{}`, which is a field of its own",
                twin.tag_name().name()
            ));
        }
        self.out.push_str(fragment);
        Ok(())
    }
}
