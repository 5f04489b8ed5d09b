//! A generated description in YAML's block style, as people write it.

use serde_json::Value;

pub(super) fn text(document: &Value) -> String {
    let mut text = String::new();
    block(document, "", "", &mut text);
    text
}

/// Writes a collection. Its first line starts with `first`, and the others with `indent`.
fn block(value: &Value, first: &str, indent: &str, text: &mut String) {
    let inner = format!("{indent}  ");
    let lead = |at| if at == 0 { first } else { indent };
    for (at, (key, member)) in value.as_object().into_iter().flatten().enumerate() {
        *text += &format!("{}{}:", lead(at), string(key, &inner));
        match scalar(member, &inner) {
            Some(scalar) => *text += &format!(" {scalar}\n"),
            None => block(member, &format!("\n{inner}"), &inner, text),
        }
    }
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        let dash = format!("{}- ", lead(at));
        match scalar(item, &inner) {
            Some(scalar) => *text += &format!("{dash}{scalar}\n"),
            None => block(item, &dash, &inner, text),
        }
    }
}

fn scalar(value: &Value, indent: &str) -> Option<String> {
    match value {
        Value::Object(members) if !members.is_empty() => None,
        Value::Array(items) if !items.is_empty() => None,
        Value::String(text) => Some(string(text, indent)),
        other => Some(other.to_string()),
    }
}

/// No generated text is a word such as `true` or `null`, which would need quotes too.
fn string(text: &str, indent: &str) -> String {
    let starts_plainly = text.starts_with(|c: char| c.is_alphabetic() || c == '/' || c == '$');
    if text.contains('\n') {
        text.lines().fold("|-".to_owned(), |all, line| format!("{all}\n{indent}{line}"))
    } else if starts_plainly && !text.contains(": ") && !text.contains(" #") {
        text.to_owned()
    } else {
        Value::from(text).to_string()
    }
}
