//! What `describe_tool` answers.

use rmcp::model::JsonObject;
use serde_json::{Value, json};
use toolkiln_base::text;
use toolkiln_base::wire::{Body, BodyFormat, MediaType, Placement};
use toolkiln_runtime::{Code, Runtime};
use toolkiln_schema::{FullSchema, Graph, Need, Slot};
use toolkiln_surface::{Compound, Offer, Steps, Tool};

use super::caller;
use super::given::Invalid;
use crate::Layout;

const MAX_PATH: usize = 64;

pub(super) fn whole(runtime: &Runtime, offer: Offer<'_>, layout: Layout) -> Value {
    let graph = &runtime.surface().schemas;
    let mut answer =
        json!({"name": offer.name(), "description": offer.description(), "risk": offer.risk()});
    if layout == Layout::Search {
        answer["call_with"] = caller(offer.risk()).into();
    }
    add_schema(&mut answer, graph.full_schema(&offer.open_slots()));
    let example = example_of(runtime, offer);
    answer["example"] = example.clone().into();
    // Some schemas have no value at all, and others none that is found cheaply.
    let tried = runtime.preview(offer.name().as_str(), example);
    if tried.is_err_and(|error| error.code == Code::InvalidArguments) {
        answer["example_note"] = "The example is only a start: it does not meet the schema.".into();
    }
    answer
}

/// The argument or member at a dotted `path`, which is how the rest of a cut schema is reached.
pub(super) fn part(graph: &Graph, offer: Offer<'_>, path: &str) -> Result<Value, Invalid> {
    let unknown =
        || Invalid(format!("`{}` has no input `{}`", offer.name(), text::shorten(path, 200)));
    let names: Vec<_> = path.splitn(MAX_PATH, '.').collect();
    let (first, members) = names.split_first().ok_or_else(unknown)?;
    let mut slot =
        offer.open_slots().into_iter().find(|slot| slot.name == *first).ok_or_else(unknown)?;
    for name in members {
        let ids = graph.declared_at(slot.schema, &[name], true);
        let schema = ids.first().filter(|_| !ids.iter().any(|id| graph.is_read_only(*id)));
        let required = graph.certain(&[slot.schema]).requires(name);
        slot = Slot { name, required, description: None, schema: *schema.ok_or_else(unknown)? };
    }
    let mut answer = json!({"name": offer.name(), "path": path});
    add_schema(&mut answer, graph.full_schema(&[slot]));
    Ok(answer)
}

fn add_schema(answer: &mut Value, FullSchema { schema, is_cut }: FullSchema) {
    answer["input_schema"] = schema;
    if is_cut {
        answer["truncated"] =
            "Parts marked x-cut did not fit. Ask again with the `path` of one.".into();
    }
}

/// The least arguments that are likely to be valid.
pub fn example_of(runtime: &Runtime, offer: Offer<'_>) -> JsonObject {
    match offer {
        Offer::Tool(tool) => example(&runtime.surface().schemas, tool),
        Offer::Compound(compound) => compound_example(runtime, compound).unwrap_or_default(),
    }
}

/// That of its first view, or of its action with a key in place of the bound arguments.
fn compound_example(runtime: &Runtime, compound: &Compound) -> Option<JsonObject> {
    let graph = &runtime.surface().schemas;
    match &compound.steps {
        Steps::Merge(merge) => {
            let first = runtime.tool(merge.views.values().next()?.as_str())?;
            Some(runtime.suggestion(first, example(graph, first)).arguments)
        }
        Steps::Composite(steps) => {
            let rest = example(graph, runtime.tool(steps.action.as_str())?).into_iter();
            let rest =
                rest.filter(|(name, _)| !steps.bind.keys().any(|bound| bound.as_str() == name));
            Some([(steps.key.to_string(), "example".into())].into_iter().chain(rest).collect())
        }
    }
}

fn example(graph: &Graph, tool: &Tool) -> JsonObject {
    let placement = |name: &str| {
        let argument = tool.arguments.iter().find(|argument| argument.name.as_str() == name);
        argument.map(|argument| &argument.placement)
    };
    let mut slots = tool.least_slots();
    // A pinned member is always sent, and so is the argument around it.
    for slot in &mut slots {
        slot.required |= tool
            .guards
            .iter()
            .any(|guard| guard.path.first().is_some_and(|name| name == slot.name));
    }
    let mut example = graph.example(&slots, |name| match placement(name) {
        Some(Placement::Parameter(_)) => Need::Content,
        Some(Placement::Soap(_)) => Need::Nothing,
        Some(Placement::Body(Body { format: BodyFormat::Text, .. })) => Need::Nothing,
        _ => Need::Members,
    });
    for (name, value) in &mut example {
        if let (Some(Placement::Body(body)), Value::Object(file)) = (placement(name), value) {
            file.extend(
                needed_content_type(body).map(|kind| ("content_type".to_owned(), kind.into())),
            );
        }
    }
    example
}

/// A media type for bytes whose API takes only some, and not the one that is sent by default.
fn needed_content_type(body: &Body) -> Option<String> {
    let BodyFormat::Binary { accepted } = &body.format else { return None };
    let usual = MediaType::new(&body.media_type);
    let is_taken = accepted.iter().any(|range| MediaType::new(range).covers(&usual));
    accepted.first().filter(|_| !is_taken).map(|range| range.replace('*', "example"))
}
