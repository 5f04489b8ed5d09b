//! What a client is told about the server's own tools. Its size does not grow with the API.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use toolkiln_base::own_tool::{CALL_READ, CALL_WRITE, DESCRIBE, READ_RESULT, SEARCH};
use toolkiln_base::text;
use toolkiln_surface::Surface;

use super::find::{DEFAULT_HITS, MAX_HITS};

const MAX_GROUPS_BYTES: usize = 800;
const MAX_GROUP_BYTES: usize = 40;

pub(crate) const SELECT_HELP: &str =
    "JMESPath to keep less of the reply's body, such as [].{id: id}.";

pub(crate) fn search_surface() -> [Tool; 5] {
    let call = json!({
        "name": {"type": "string", "description": "A name from search_tools."},
        "arguments": {"type": "object", "description": "That tool's arguments.", "additionalProperties": true},
        "select": {"type": "string", "description": SELECT_HELP}
    });
    let search = json!({
        "query": {"type": "string", "description": "One step of the task: a verb and what it acts on."},
        "limit": {"type": "integer", "minimum": 1, "maximum": MAX_HITS, "default": DEFAULT_HITS}
    });
    [
        tool(SEARCH, "Finds the API's tools for a task, best first, each with its risk, summary and required arguments.", search, "query")
            .with_annotations(hints(true, false)),
        describe_tool(),
        tool(CALL_READ, "Runs a tool whose risk is read, and no other.", call.clone(), "name")
            .with_annotations(hints(true, true)),
        tool(CALL_WRITE, "Runs a tool of any risk but read. It may change or delete data, and a person may have to confirm it.", call, "name")
            .with_annotations(hints(false, true)),
        read_result(),
    ]
}

pub(crate) fn describe_tool() -> Tool {
    let arguments = json!({
        "name": {"type": "string"},
        "path": {"type": "string", "description": "Describe only this argument or member, such as body.address."}
    });
    tool(DESCRIBE, "Gives a tool's full description and input schema, and an example of the least arguments it takes.", arguments, "name")
        .with_annotations(hints(true, false))
}

pub(crate) fn read_result() -> Tool {
    let arguments = json!({
        "handle": {"type": "string", "description": "From a result that was truncated."},
        "part": {"type": "integer", "minimum": 1, "default": 1},
        "select": {"type": "string", "description": "JMESPath over the whole body."}
    });
    tool(
        READ_RESULT,
        "Reads more of an earlier reply, without calling the API again.",
        arguments,
        "handle",
    )
    .with_annotations(hints(true, false))
}

pub(crate) fn hints(read_only: bool, open_world: bool) -> ToolAnnotations {
    let hints = ToolAnnotations::new().read_only(read_only).destructive(!read_only);
    hints.idempotent(read_only).open_world(open_world)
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

/// How to use the search surface, and the largest groups that fit.
pub(crate) fn instructions(surfaces: &[&Surface]) -> String {
    let offers = surfaces.iter().flat_map(|surface| surface.offers());
    let mut sizes = BTreeMap::<&str, usize>::new();
    for offer in offers.clone() {
        *sizes.entry(text::prefix(offer.group(), MAX_GROUP_BYTES)).or_default() += 1;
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
        text::counted(offers.count(), "tool")
    )
}
