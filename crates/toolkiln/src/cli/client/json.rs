//! One entry in a JSON file that may have comments. Every other byte stays.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::file::Fault;

/// What editors accept in settings, and no more: a missing comma is a mistake to report.
const SETTINGS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn find(text: &str, section: &str, name: &str) -> Result<Option<Value>, Fault> {
    let root = parse(text)?;
    let entry = only(&servers(&root, section)?, name)?;
    Ok(entry.map(|entry| entry.value().and_then(|it| it.to_serde_value()).unwrap_or_default()))
}

pub(super) fn put(text: &str, section: &str, name: &str, entry: &Value) -> Result<String, Fault> {
    let root = parse(text)?;
    let servers = servers(&root, section)?;
    match only(&servers, name)? {
        Some(old) => old.set_value(input(entry)),
        None => drop(servers.append(name, input(entry))),
    }
    Ok(root.to_string())
}

fn parse(text: &str) -> Result<CstRootNode, Fault> {
    CstRootNode::parse(text, &SETTINGS).map_err(|error| Fault {
        line: Some(error.line_display()),
        cause: format!("it is not valid JSON: {}", error.kind()),
    })
}

fn servers(root: &CstRootNode, section: &str) -> Result<CstObject, Fault> {
    let top = root.object_value_or_create().ok_or_else(|| Fault::new("it is not a JSON object"))?;
    only(&top, section)?;
    top.object_value_or_create(section)
        .ok_or_else(|| Fault::new(format!("`{section}` is not an object")))
}

/// Of two members with one name, a client would read the one that was not changed.
fn only(object: &CstObject, name: &str) -> Result<Option<CstObjectProp>, Fault> {
    let mut found =
        object.properties().into_iter().filter(|it| it.decoded_name().as_deref() == Some(name));
    match (found.next(), found.next()) {
        (first, None) => Ok(first),
        _ => Err(Fault::new(format!("`{name}` is there twice"))),
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(name, member)| (name.clone(), input(member))).collect(),
        ),
    }
}
