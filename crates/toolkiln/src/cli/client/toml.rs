//! One entry in a TOML file. Every other line stays.

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table};

use super::file::Fault;

/// The entry as a table of its own. `name` is a bare key.
pub(super) fn alone(section: &str, name: &str, entry: &Value) -> String {
    format!("[{section}.{name}]\n{}", members(entry).into_table())
}

pub(super) fn find(text: &str, section: &str, name: &str) -> Result<Option<Value>, Fault> {
    let document = parse(text)?;
    let Some(servers) = document.get(section) else { return Ok(None) };
    let servers = servers.as_table_like().ok_or_else(|| not_a_table(section))?;
    Ok(servers.get(name).and_then(|old| old.clone().into_value().ok()).as_ref().map(to_json))
}

pub(super) fn put(text: &str, section: &str, name: &str, entry: &Value) -> Result<String, Fault> {
    // Appending disturbs nothing. It does not parse if the entry is there, or the servers are inline.
    let gap = if text.is_empty() {
        ""
    } else if text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let addition = format!("{gap}{}", alone(section, name, entry));
    let appended = format!("{text}{}", addition.replace('\n', line_end(text)));
    if parse(&appended).is_ok() {
        return Ok(appended);
    }
    let mut document = parse(text)?;
    let servers = document.get_mut(section).and_then(Item::as_table_like_mut);
    let servers = servers.ok_or_else(|| not_a_table(section))?;
    let mut new = members(entry);
    match servers.get_mut(name) {
        Some(Item::Table(old)) => refill(old, new),
        Some(old) => {
            if let Some(value) = old.as_value() {
                *new.decor_mut() = value.decor().clone();
            }
            *old = toml_edit::value(new);
        }
        None => drop(servers.insert(name, toml_edit::value(new))),
    }
    Ok(with_line_ends_of(text, &document.to_string()))
}

/// The table keeps its place, and the comment above it.
fn refill(table: &mut Table, new: InlineTable) {
    table.clear();
    table.set_implicit(false);
    table.extend(new);
}

fn parse(text: &str) -> Result<DocumentMut, Fault> {
    text.parse().map_err(|error: toml_edit::TomlError| Fault {
        line: error
            .span()
            .map(|at| 1 + text.bytes().take(at.start).filter(|b| *b == b'\n').count()),
        cause: format!("it is not valid TOML: {}", error.message()),
    })
}

fn not_a_table(section: &str) -> Fault {
    Fault::new(format!("`{section}` is not a table"))
}

fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// The library ends every line with LF, so the lines around the change are taken from `old`.
fn with_line_ends_of(old: &str, new: &str) -> String {
    let (kept, new): (Vec<_>, Vec<_>) =
        (old.split_inclusive('\n').collect(), new.lines().collect());
    let same = |(old, new): &(&&str, &&str)| old.lines().next() == Some(**new);
    let ended = |pair: &(&&str, &&str)| same(pair) && pair.0.ends_with('\n');
    let head = kept.iter().zip(&new).take_while(ended).count();
    let tail = kept[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let changed = new[head..new.len() - tail].iter().flat_map(|line| [line, line_end(old)]);
    let (before, after) = (&kept[..head], &kept[kept.len() - tail..]);
    before.iter().copied().chain(changed).chain(after.iter().copied()).collect()
}

fn members(object: &Value) -> InlineTable {
    object.as_object().into_iter().flatten().map(|(name, it)| (name, to_toml(it))).collect()
}

/// An entry holds only text, lists and tables.
fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(_) => members(value).into(),
        _ => value.as_str().unwrap_or_default().into(),
    }
}

fn to_json(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::Array(items) => items.iter().map(to_json).collect(),
        toml_edit::Value::InlineTable(table) => {
            table.iter().map(|(name, member)| (name, to_json(member))).collect()
        }
        _ => value.as_str().into(),
    }
}
