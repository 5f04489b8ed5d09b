//! One description as many files.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::Result;

/// Moves each path and each schema to a file of its own, and gives the text of what is left.
pub(super) fn write_parts(mut document: Value, folder: &Path) -> Result<String> {
    for (pointer, kind) in [("/paths", "paths"), ("/components/schemas", "schemas")] {
        fs::create_dir(folder.join(kind))?;
        let members = document.pointer_mut(pointer).and_then(Value::as_object_mut);
        for (name, member) in members.into_iter().flatten() {
            let stem = name.trim_start_matches('/').replace('/', "_").replace(['{', '}'], "");
            let file = format!("{kind}/{stem}.json");
            repoint(member);
            fs::write(folder.join(&file), serde_json::to_vec_pretty(member)?)?;
            *member = json!({"$ref": file});
        }
    }
    Ok(serde_json::to_string_pretty(&document)?)
}

/// Makes the references in `value` hold from one folder down.
fn repoint(value: &mut Value) {
    match value {
        Value::String(target) if target.starts_with("#/") => {
            *target = match target.strip_prefix("#/components/schemas/") {
                Some(name) => format!("../schemas/{name}.json"),
                None => format!("../openapi.json{target}"),
            }
        }
        Value::Array(items) => items.iter_mut().for_each(repoint),
        Value::Object(members) => members.values_mut().for_each(repoint),
        _ => {}
    }
}
