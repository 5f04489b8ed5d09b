use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::{Encoding, UTF_8};
use serde_json::{Map, Value};
use toolkiln_base::wire::{Body, BodyFormat, Field, MediaType};
use toolkiln_schema::{Graph, SchemaId};

use super::style::{self, Escape, escape_component};
use super::{multipart, xml};

/// The `Content-Type` and the bytes.
pub(super) fn encode(
    body: &Body,
    value: &Value,
    graph: &Graph,
    schema: SchemaId,
) -> Result<(String, Vec<u8>), String> {
    let text = match &body.format {
        BodyFormat::Json => value.to_string(),
        BodyFormat::JsonLines => {
            value.as_array().into_iter().flatten().map(|item| format!("{item}\n")).collect()
        }
        BodyFormat::Text => style::scalar(value),
        BodyFormat::Xml { root } => xml::document(root, value, graph, &[schema])?,
        BodyFormat::Form { fields } => form(fields, members(value)?)?,
        BodyFormat::Multipart { fields } => {
            return multipart::encode(&body.media_type, fields, members(value)?, graph, schema);
        }
        BodyFormat::Binary { accepted } => {
            let file = decode_file(value)?;
            return Ok((file.media_type(accepted, &body.media_type)?.to_owned(), file.bytes));
        }
    };
    Ok((labelled(&body.media_type, &text), text.into_bytes()))
}

/// `media_type` as it describes `text`, which is always sent as UTF-8.
pub(super) fn labelled(media_type: &str, text: &str) -> String {
    let Some(charset) = MediaType::parameter(media_type, "charset") else {
        // Without a label, text is ASCII or Latin-1 to many servers.
        let needs_label = MediaType::new(media_type).is_kind("text") && !text.is_ascii();
        return format!("{media_type}{}", if needs_label { "; charset=utf-8" } else { "" });
    };
    let reads_the_same = Encoding::for_label(charset.as_bytes())
        .is_some_and(|named| named == UTF_8 || (named.is_ascii_compatible() && text.is_ascii()));
    if reads_the_same || charset.is_empty() {
        return media_type.to_owned();
    }
    media_type.replace(charset, "utf-8")
}

fn members(value: &Value) -> Result<&Map<String, Value>, &'static str> {
    value.as_object().ok_or("must be an object, with a member for each field")
}

/// The first of a field's types, as in `image/png, image/*`, that can be sent as it stands.
pub(super) fn declared_type(field: Option<&Field>) -> Option<&str> {
    first_concrete(field?.content_type.as_deref()?.split(','))
}

pub(crate) fn first_concrete<'t>(types: impl Iterator<Item = &'t str>) -> Option<&'t str> {
    types
        .map(str::trim)
        .find(|kind| !MediaType::new(kind).is_range() && !kind.contains(char::is_control))
}

/// The values that a field without a style is sent as: one for each item of a list, unless the
/// document asks for the list as JSON. As in a parameter, a null item has no text and is left out.
pub(super) fn unstyled<'v>(value: &'v Value, field: Option<&Field>) -> (Vec<&'v Value>, bool) {
    let as_json = declared_type(field).is_some_and(|kind| MediaType::new(kind).is_json());
    match value {
        Value::Array(items) if !as_json || field.is_some_and(|field| field.file) => {
            (items.iter().filter(|item| !item.is_null()).collect(), false)
        }
        _ => (vec![value], as_json),
    }
}

fn form(fields: &BTreeMap<String, Field>, members: &Map<String, Value>) -> Result<String, String> {
    let mut pairs = Vec::new();
    for (name, value) in members {
        let field = fields.get(name);
        if let Some(encoding) = field.and_then(|field| field.encoding) {
            pairs.extend(style::pairs(name, value, encoding, Escape::of(encoding))?);
        } else {
            let (values, as_json) = unstyled(value, field);
            let texts = values
                .into_iter()
                .map(|value| if as_json { value.to_string() } else { style::scalar(value) });
            pairs.extend(texts.map(|text| (escape_component(name), escape_component(&text))));
        }
    }
    Ok(pairs.iter().map(|(name, text)| format!("{name}={text}")).collect::<Vec<_>>().join("&"))
}

pub(crate) struct File<'v> {
    pub(crate) bytes: Vec<u8>,
    pub(crate) filename: Option<&'v str>,
    pub(crate) content_type: Option<&'v str>,
}

impl File<'_> {
    /// Its own type if that is among the `accepted` ones, or else the `usual` one.
    pub(crate) fn media_type<'t>(
        &'t self,
        accepted: &[String],
        usual: &'t str,
    ) -> Result<&'t str, String> {
        let is_accepted = |kind: &str| {
            accepted.iter().any(|range| MediaType::new(range).covers(&MediaType::new(kind)))
        };
        // An API that takes any bytes has one name for them.
        let is_opaque = accepted.iter().any(|range| range == "application/octet-stream");
        match self.content_type {
            Some(kind) if is_accepted(kind) => Ok(kind),
            Some(_) if is_opaque => Ok(usual),
            None if is_accepted(usual) => Ok(usual),
            _ => Err(format!("needs a `content_type` among {}", accepted.join(", "))),
        }
    }
}

/// Reads `{"base64": …, "filename": …, "content_type": …}`.
pub(crate) fn decode_file(value: &Value) -> Result<File<'_>, String> {
    const LENIENT: GeneralPurposeConfig =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    const BASE64: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT);
    let text = |key: &str| value.get(key).and_then(Value::as_str);
    let digits: Vec<u8> = text("base64")
        .ok_or("needs `base64`")?
        .bytes()
        .filter(|b| !b.is_ascii_whitespace())
        .collect();
    let bytes = BASE64.decode(digits).map_err(|_| "has a `base64` that is not standard base64")?;
    let content_type = text("content_type");
    if content_type.is_some_and(|kind| {
        !kind.contains('/') || !kind.bytes().all(|b| b == b' ' || b.is_ascii_graphic())
    }) {
        return Err("has a `content_type` that is not a media type".to_owned());
    }
    Ok(File { bytes, filename: text("filename"), content_type })
}
