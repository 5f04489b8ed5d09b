//! Finds, places and compares the values in records.

use std::cmp::Ordering;

use serde_json::{Map, Value};

use super::Record;

/// The value at `path`, unless it is null.
pub fn at<'v>(value: &'v Value, path: &[String]) -> Option<&'v Value> {
    let step = |value: &'v Value, name: &String| match value {
        Value::Array(items) => items.get(name.parse::<usize>().ok()?),
        other => other.get(name),
    };
    path.iter().try_fold(value, step).filter(|value| !value.is_null())
}

pub fn field<'v>(record: &'v Record, path: &[String]) -> Option<&'v Value> {
    let (name, rest) = path.split_first()?;
    at(record.get(name)?, rest)
}

/// Puts `new` at `path`, and makes whatever is missing on the way.
pub fn put(value: &mut Value, path: &[String], new: Value) {
    let Some((name, rest)) = path.split_first() else { return *value = new };
    match value {
        Value::Object(members) => put(members.entry(name).or_insert(Value::Null), rest, new),
        _ if name == "0" => {
            let mut first = value.get(0).cloned().unwrap_or_default();
            put(&mut first, rest, new);
            *value = vec![first].into();
        }
        _ => {
            *value = Map::new().into();
            put(value, path, new);
        }
    }
}

pub fn put_field(record: &mut Record, path: &[String], new: Value) {
    if let Some((name, rest)) = path.split_first() {
        put(record.entry(name).or_insert(Value::Null), rest, new);
    }
}

/// Lays `sent` over `record`, member by member.
pub fn merge(record: &mut Record, sent: Record) {
    for (name, value) in sent {
        match (record.get_mut(&name), value) {
            (Some(Value::Object(inner)), Value::Object(members)) => merge(inner, members),
            (_, value) => _ = record.insert(name, value),
        }
    }
}

/// A scalar as a URL would spell it, so that `7` and `"7"` name one record.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(toolkiln_base::text::decimal(number)),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// Numbers by size, and anything else as text, which suits ISO dates.
pub fn order(a: &Value, b: &Value) -> Option<Ordering> {
    let (a, b) = (text(a)?, text(b)?);
    match (a.parse::<i128>(), b.parse::<i128>(), a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b), ..) => Some(a.cmp(&b)),
        (.., Ok(a), Ok(b)) if a.is_finite() && b.is_finite() => a.partial_cmp(&b),
        _ => Some(a.cmp(&b)),
    }
}

/// Whether two scalars are one value. Two texts must be the same to the letter.
pub fn is_same(a: &Value, b: &Value) -> bool {
    if a.is_string() && b.is_string() { a == b } else { order(a, b) == Some(Ordering::Equal) }
}

/// Every scalar in `value`, at any depth.
pub fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(members) => members.values().flat_map(leaves).collect(),
        Value::Null => Vec::new(),
        scalar => vec![scalar],
    }
}
