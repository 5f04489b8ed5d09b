//! OpenAPI's parameter styles.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use toolkiln_base::text;
use toolkiln_base::wire::{Encoding, Parameter, Style};

const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What no URL may hold as it is.
const ILLEGAL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
/// `allowReserved` never lets a value start another parameter, another segment, or the query.
const RESERVED_IN_QUERY: &AsciiSet = &ILLEGAL.add(b'&').add(b'\'');
const RESERVED_IN_PATH: &AsciiSet = &ILLEGAL.add(b'/').add(b'?').add(b';');

#[derive(Clone, Copy)]
pub(super) enum Escape {
    Component,
    /// Leaves reserved characters, and escapes that are already there, as they are.
    Reserved(&'static AsciiSet),
    Nothing,
}

impl Escape {
    pub(super) fn of(encoding: Encoding) -> Self {
        if encoding.allow_reserved { Self::Reserved(RESERVED_IN_QUERY) } else { Self::Component }
    }

    pub(super) fn value(self, text: &str) -> String {
        match self {
            Self::Component => escape_component(text),
            Self::Nothing => text.to_owned(),
            Self::Reserved(set) => {
                let mut parts = text.split('%');
                let mut escaped =
                    utf8_percent_encode(parts.next().unwrap_or_default(), set).to_string();
                for part in parts {
                    let is_escape = part
                        .as_bytes()
                        .get(..2)
                        .is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
                    escaped.push_str(if is_escape { "%" } else { "%25" });
                    escaped.extend(utf8_percent_encode(part, set));
                }
                escaped
            }
        }
    }

    fn key(self, text: &str) -> String {
        if matches!(self, Self::Nothing) { text.to_owned() } else { escape_component(text) }
    }
}

pub(crate) fn escape_component(text: &str) -> String {
    utf8_percent_encode(text, COMPONENT).to_string()
}

/// The document's own part of a URL, which is sent as it is written wherever that is possible.
pub(super) fn escape_literal(text: &str) -> String {
    Escape::Reserved(ILLEGAL).value(text)
}

/// One value as text. No style defines a nested one, so that is JSON.
pub(crate) fn scalar(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) => text::decimal(number),
        other => other.to_string(),
    }
}

/// A value's parts, each with its key if it is an object's. Nulls have no text, and are left out.
fn parts(value: &Value, style: Style) -> Vec<(Option<&str>, String)> {
    match value {
        _ if style == Style::Json => vec![(None, value.to_string())],
        Value::Array(items) => {
            items.iter().filter(|item| !item.is_null()).map(|item| (None, scalar(item))).collect()
        }
        Value::Object(members) => members
            .iter()
            .filter(|(_, member)| !member.is_null())
            .map(|(key, member)| (Some(key.as_str()), scalar(member)))
            .collect(),
        _ => vec![(None, scalar(value))],
    }
}

/// The parts that are each a pair of their own. An object's members then stand for parameters, so a
/// list among them repeats its key, as `sort` does in `page=1&sort=a&sort=b`.
fn exploded(value: &Value, style: Style) -> Vec<(Option<&str>, String)> {
    let Some(members) = value.as_object().filter(|_| style != Style::Json) else {
        return parts(value, style);
    };
    let each = members.iter().flat_map(|(key, member)| {
        let items = member.as_array().map_or(std::slice::from_ref(member), Vec::as_slice);
        items.iter().filter(|item| !item.is_null()).map(|item| (Some(key.as_str()), scalar(item)))
    });
    each.collect()
}

/// The parts in one text, as in `a,b`, `k,v,k,v` or, exploded, `k=v,k=v`.
fn joined(value: &Value, encoding: Encoding, escape: Escape) -> Result<Option<String>, String> {
    let separator = match encoding.style {
        Style::SpaceDelimited => " ",
        Style::PipeDelimited => "|",
        Style::TabDelimited => "\t",
        Style::Label if encoding.explode => ".",
        _ => ",",
    };
    let parts = parts(value, encoding.style);
    // These separators are escaped like the text around them, so the API could not tell them apart.
    let is_escaped = matches!(separator, " " | "|" | "\t");
    if is_escaped
        && (value.is_array() || value.is_object())
        && parts.iter().any(|(_, text)| text.contains(separator))
    {
        return Err(format!(
            "is sent with {separator:?} between its items, so no item can hold that character"
        ));
    }
    let separator = if is_escaped { escape.key(separator) } else { separator.to_owned() };
    let between = if encoding.explode { "=" } else { &separator };
    let texts = parts.iter().map(|(key, text)| match key {
        Some(key) => format!("{}{between}{}", escape.key(key), escape.value(text)),
        None => escape.value(text),
    });
    Ok((!parts.is_empty()).then(|| texts.collect::<Vec<_>>().join(&separator)))
}

pub(super) fn path(parameter: &Parameter, value: &Value) -> Result<String, String> {
    let encoding = parameter.encoding;
    let escape = if encoding.allow_reserved {
        Escape::Reserved(RESERVED_IN_PATH)
    } else {
        Escape::Component
    };
    let text = match encoding.style {
        _ if value.is_null() => String::new(),
        Style::Matrix => {
            let pairs = pairs(&parameter.name, value, encoding, escape)?.into_iter();
            pairs
                .map(
                    |(key, text)| {
                        if text.is_empty() { format!(";{key}") } else { format!(";{key}={text}") }
                    },
                )
                .collect()
        }
        Style::Label => joined(value, encoding, escape)?
            .filter(|text| !text.is_empty())
            .map(|text| format!(".{text}"))
            .unwrap_or_default(),
        _ => joined(value, encoding, escape)?.unwrap_or_default(),
    };
    Ok(if encoding.multi_segment { text.replace("%2F", "/") } else { text })
}

pub(super) fn header(encoding: Encoding, value: &Value) -> Result<Option<String>, String> {
    if encoding.style == Style::Json {
        return Ok(Some(ascii_json(value)));
    }
    let text = joined(value, encoding, Escape::Nothing)?;
    if text.as_ref().is_some_and(|text| text.contains(|c: char| c.is_control() && c != '\t')) {
        return Err(
            "is a header, and cannot hold a line break or another control character".to_owned()
        );
    }
    Ok(text)
}

/// JSON that means the same in whichever charset a server reads its headers.
fn ascii_json(value: &Value) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7F) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    value.to_string().encode_utf16().map(unit).collect()
}

/// Escaped names and values, for a query, a cookie or a form.
pub(super) fn pairs(
    name: &str,
    value: &Value,
    encoding: Encoding,
    escape: Escape,
) -> Result<Vec<(String, String)>, String> {
    let mut pairs = Vec::new();
    if encoding.style == Style::DeepObject {
        deep(name, value, escape, &mut pairs)?;
    } else if encoding.explode {
        let parts = exploded(value, encoding.style).into_iter();
        pairs.extend(
            parts.map(|(key, text)| (escape.key(key.unwrap_or(name)), escape.value(&text))),
        );
    } else {
        pairs.extend(joined(value, encoding, escape)?.map(|text| (escape.key(name), text)));
    }
    Ok(pairs)
}

fn deep(
    name: &str,
    value: &Value,
    escape: Escape,
    pairs: &mut Vec<(String, String)>,
) -> Result<(), String> {
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .try_for_each(|(index, item)| deep(&format!("{name}[{index}]"), item, escape, pairs)),
        Value::Object(members) => members.iter().try_for_each(|(key, member)| {
            if key.is_empty() || key.contains(['[', ']']) {
                return Err(
                    "is sent with its keys in brackets, so a key cannot be empty or hold one"
                        .to_owned(),
                );
            }
            deep(&format!("{name}[{key}]"), member, escape, pairs)
        }),
        _ => {
            pairs.push((escape.key(name), escape.value(&scalar(value))));
            Ok(())
        }
    }
}
