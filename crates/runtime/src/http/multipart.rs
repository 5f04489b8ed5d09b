//! A multipart body, with a named part for each member of a value.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, Value};
use toolkiln_base::wire::{Field, MediaType};
use toolkiln_schema::{Graph, Keyword, SchemaId};

use super::body::{declared_type, decode_file, labelled, unstyled};
use super::style::{self, Escape};
use super::{mime, xml};

struct Part {
    name: String,
    filename: Option<String>,
    content_type: Option<String>,
    content: Vec<u8>,
}

pub(super) fn encode(
    media_type: &str,
    fields: &BTreeMap<String, Field>,
    members: &Map<String, Value>,
    graph: &Graph,
    schema: SchemaId,
) -> Result<(String, Vec<u8>), String> {
    let view = graph.possible(&[schema]);
    let mut parts = Vec::new();
    for (name, value) in xml::in_declared_order(members, &view) {
        let field = fields.get(name).or(fields.get(Field::OTHERS));
        parts.extend(
            of_field(name, value, field, graph, &view.member(name))
                .map_err(|problem| format!("has a field `{name}` that {problem}"))?,
        );
    }
    // A server that streams a file needs the other fields before it.
    if media_type == "multipart/form-data" {
        parts.sort_by_key(|part| part.filename.is_some());
    }
    // RFC 2387 demands the type of the first part.
    let root = parts.first().filter(|_| media_type == "multipart/related").map(|first| {
        let kind = MediaType::new(first.content_type.as_deref().unwrap_or("text/plain"));
        format!("; type=\"{}\"", quoted(kind.as_str()))
    });
    let (boundary, body) = mime::join(&parts.into_iter().map(Part::into_mime).collect::<Vec<_>>());
    Ok((format!("{media_type}{}; boundary={boundary}", root.unwrap_or_default()), body))
}

fn of_field(
    name: &str,
    value: &Value,
    field: Option<&Field>,
    graph: &Graph,
    schemas: &[SchemaId],
) -> Result<Vec<Part>, String> {
    let items = value.is_array().then(|| graph.possible(schemas).each(Keyword::Items));
    let schemas = items.as_deref().unwrap_or(schemas);
    let is_file =
        field.is_some_and(|field| field.file) || graph.possible(schemas).has(Keyword::File);
    if let Some(encoding) = field.and_then(|field| field.encoding).filter(|_| !is_file) {
        let pairs = style::pairs(name, value, encoding, Escape::Nothing)?.into_iter();
        return Ok(pairs.map(|(name, text)| Part::of_text(&name, None, text)).collect());
    }
    let declared = declared_type(field);
    let as_xml = declared.is_some_and(|kind| MediaType::new(kind).is_xml());
    let (values, as_json) = unstyled(value, field);
    let part = |value: &Value| {
        if is_file && value.get("base64").is_some() {
            let file = decode_file(value)?;
            let kind = file.content_type.or(declared).unwrap_or("application/octet-stream");
            return Ok(Part {
                name: name.to_owned(),
                // Many servers take a part without a file name for a plain field.
                filename: Some(file.filename.unwrap_or(name).to_owned()),
                content_type: Some(kind.to_owned()),
                content: file.bytes,
            });
        }
        let (kind, text) = match value {
            _ if as_json => (declared, value.to_string()),
            Value::Object(_) if as_xml => (declared, xml::document(name, value, graph, schemas)?),
            Value::Object(_) | Value::Array(_) => (Some("application/json"), value.to_string()),
            _ => (declared, style::scalar(value)),
        };
        Ok(Part::of_text(name, kind, text))
    };
    values.into_iter().map(part).collect()
}

impl Part {
    fn of_text(name: &str, content_type: Option<&str>, text: String) -> Self {
        Self {
            name: name.to_owned(),
            filename: None,
            content_type: content_type.map(|kind| labelled(kind, &text)),
            content: text.into_bytes(),
        }
    }

    fn into_mime(self) -> mime::Part<'static> {
        let mut head = format!("Content-Disposition: form-data; name=\"{}\"", quoted(&self.name));
        head.extend(self.filename.map(|name| format!("; filename=\"{}\"", quoted(&name))));
        head.extend(self.content_type.map(|kind| format!("\r\nContent-Type: {kind}")));
        mime::Part { head, content: self.content.into() }
    }
}

/// Escapes as browsers do, and also the backslash, which some parsers let swallow the closing quote.
fn quoted(text: &str) -> Cow<'_, str> {
    if !text.contains(['"', '\\', '\r', '\n']) {
        return text.into();
    }
    text.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A").into()
}
