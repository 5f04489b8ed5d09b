use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, Value};
use toolkiln_base::wire::{Field, MediaType};
use toolkiln_base::{Digest, Hasher};

use super::body::{decode_file, unstyled};
use super::style::{self, Escape};

pub(super) fn encode(
    media_type: &str,
    fields: &BTreeMap<String, Field>,
    members: &Map<String, Value>,
) -> Result<(String, Vec<u8>), String> {
    let mut parts = Vec::new();
    for (name, value) in members {
        let field = fields.get(name).or(fields.get(Field::OTHERS));
        let is_file = field.is_some_and(|field| field.file);
        if let Some(encoding) = field.and_then(|field| field.encoding).filter(|_| !is_file) {
            let pairs = style::pairs(name, value, encoding, Escape::Nothing)?;
            parts.extend(pairs.iter().map(|(name, text)| part(name, None, None, text.as_bytes())));
            continue;
        }
        let declared =
            field.and_then(|field| field.content_type.as_deref()).and_then(first_concrete);
        let (values, as_json) = unstyled(value, field);
        for value in values {
            parts.push(if is_file && value.get("base64").is_some() {
                let file = decode_file(value)
                    .map_err(|problem| format!("has a field `{name}` that {problem}"))?;
                let kind = file.content_type.or(declared).unwrap_or("application/octet-stream");
                // Many servers take a part without a file name for a plain field.
                part(name, Some(file.filename.unwrap_or(name)), Some(kind), &file.bytes)
            } else if as_json || value.is_object() || value.is_array() {
                part(
                    name,
                    None,
                    declared.filter(|_| as_json).or(Some("application/json")),
                    value.to_string().as_bytes(),
                )
            } else {
                part(name, None, declared, style::scalar(value).as_bytes())
            });
        }
    }
    // No content can hold its own digest, so this boundary never appears inside a part.
    let boundary = parts
        .iter()
        .fold(&mut Hasher::default(), |hasher, part| hasher.digest(&Digest::of(part)))
        .finish()
        .short(40);
    let mut body = Vec::new();
    for part in parts {
        body.extend([b"--", boundary.as_bytes(), b"\r\n", &part, b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok((format!("{media_type}; boundary={boundary}"), body))
}

/// The first type in a list such as `image/png, image/*` that can be sent as it stands.
fn first_concrete(list: &str) -> Option<&str> {
    list.split(',')
        .map(str::trim)
        .find(|kind| !MediaType::new(kind).is_range() && !kind.contains(char::is_control))
}

fn part(name: &str, filename: Option<&str>, content_type: Option<&str>, content: &[u8]) -> Vec<u8> {
    let mut head = format!("Content-Disposition: form-data; name=\"{}\"", quoted(name));
    head.extend(filename.map(|filename| format!("; filename=\"{}\"", quoted(filename))));
    head.extend(content_type.map(|kind| format!("\r\nContent-Type: {kind}")));
    [head.as_bytes(), b"\r\n\r\n", content].concat()
}

/// Escapes as browsers do, and also the backslash, which some parsers let swallow the closing quote.
fn quoted(text: &str) -> Cow<'_, str> {
    if !text.contains(['"', '\\', '\r', '\n']) {
        return text.into();
    }
    text.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A").into()
}
