//! What a client is told about the search surface. Its size does not grow with the API.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use toolkiln_base::text;
use toolkiln_surface::Surface;

use super::find::{DEFAULT_HITS, MAX_HITS};
use super::{CALL_READ, CALL_WRITE, DESCRIBE, SEARCH};

const MAX_GROUPS_BYTES: usize = 800;
const MAX_GROUP_BYTES: usize = 40;

pub(crate) fn tools() -> Vec<Tool> {
    let name = json!({"type": "string", "description": "A name from search_tools."});
    let call = json!({
        "name": name,
        "arguments": {"type": "object", "description": "That tool's arguments.", "additionalProperties": true}
    });
    let hints = |read_only: bool, open_world| {
        let hints = ToolAnnotations::new().read_only(read_only).destructive(!read_only);
        hints.idempotent(read_only).open_world(open_world)
    };
    let search = json!({
        "query": {"type": "string", "description": "One step of the task: a verb and what it acts on."},
        "limit": {"type": "integer", "minimum": 1, "maximum": MAX_HITS, "default": DEFAULT_HITS}
    });
    let describe = json!({
        "name": name,
        "path": {"type": "string", "description": "Describe only this argument or member, such as body.address."}
    });
    vec![
        tool(SEARCH, "Finds the API's tools for a task, best first, each with its risk, summary and required arguments.", search, "query")
            .with_annotations(hints(true, false)),
        tool(DESCRIBE, "Gives a tool's full description and input schema, and an example of the least arguments it takes.", describe, "name")
            .with_annotations(hints(true, false)),
        tool(CALL_READ, "Runs a tool whose risk is read, and no other.", call.clone(), "name")
            .with_annotations(hints(true, true)),
        tool(CALL_WRITE, "Runs a tool of any risk but read. It may change or delete data, and a person may have to confirm it.", call, "name")
            .with_annotations(hints(false, true)),
    ]
}

fn tool(name: &'static str, description: &'static str, properties: Value, required: &str) -> Tool {
    let schema = [
        ("type", "object".into()),
        ("properties", properties),
        ("required", json!([required])),
        ("additionalProperties", false.into()),
    ];
    Tool::new(
        name,
        description,
        JsonObject::from_iter(schema.map(|(key, value)| (key.to_owned(), value))),
    )
}

/// How to use the four tools, and the largest groups that fit.
pub(crate) fn instructions(surface: &Surface) -> String {
    let mut sizes = BTreeMap::<&str, usize>::new();
    for tool in &surface.tools {
        *sizes.entry(text::prefix(&tool.group, MAX_GROUP_BYTES)).or_default() += 1;
    }
    let mut groups: Vec<_> = sizes.into_iter().collect();
    groups.sort_by_key(|(_, size)| Reverse(*size));
    let mut bytes = 0;
    let fitting = groups.iter().map(|(group, _)| *group).take_while(|group| {
        bytes += group.len() + 2;
        bytes <= MAX_GROUPS_BYTES
    });
    let named: Vec<_> = fitting.collect();
    let groups = match groups.len() - named.len() {
        _ if named.is_empty() => String::new(),
        0 => format!(" Groups: {}.", named.join(", ")),
        more => format!(" Groups: {} and {more} more.", named.join(", ")),
    };
    format!(
        "The API has {}: find one with {SEARCH}, see its arguments with {DESCRIBE}, and run it with {CALL_READ} or {CALL_WRITE}.{groups}",
        text::counted(surface.tools.len(), "tool")
    )
}
