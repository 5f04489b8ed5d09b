//! The list of what is withheld, and the reads that are also offered by address.

use percent_encoding::percent_decode_str;
use rmcp::ErrorData;
use rmcp::model::{JsonObject, Resource, ResourceContents, ResourceTemplate};
use serde_json::json;
use toolkiln_base::text;
use toolkiln_runtime::{Attachment, CallError, Code, Consent, Output, Runtime, Step};
use toolkiln_schema::{Graph, Slot};
use toolkiln_surface::{Surface, Tool};

use crate::content;
use crate::menu::Visit;

const SCHEME: &str = "toolkiln://";
pub(crate) const WITHHELD_URI: &str = "toolkiln://withheld";
const JSON: &str = "application/json";

pub(crate) fn withheld() -> Resource {
    Resource::new(WITHHELD_URI, "withheld")
        .with_description("The operations that this server does not offer, each with the reasons.")
        .with_mime_type(JSON)
}

/// The required arguments that can have several values, in the order of the API's own path.
fn variables<'a>(tool: &'a Tool, graph: &Graph) -> Vec<Slot<'a>> {
    let place = |slot: &Slot<'_>| {
        let (name, _) = tool.argument(slot.name)?.placement.name_and_part();
        tool.binding.route()?.path.placeholders().position(|placeholder| placeholder == name)
    };
    let mut slots = tool.open_slots();
    slots.retain(|slot| slot.required && graph.only_value(slot.schema).is_none());
    slots.sort_by_key(|slot| place(slot).unwrap_or(usize::MAX));
    slots
}

pub(crate) fn templates(surface: &Surface) -> Vec<ResourceTemplate> {
    let template = |tool: &Tool| {
        let path: Vec<_> = variables(tool, &surface.schemas)
            .iter()
            .map(|slot| format!("{{{}}}", slot.name))
            .collect();
        ResourceTemplate::new(
            format!("{SCHEME}{}/{}", tool.name, path.join("/")),
            tool.name.as_str(),
        )
        .with_description(&tool.description)
    };
    surface.tools.iter().filter(|tool| tool.is_resource).map(template).collect()
}

/// A read of a resource is a call of its tool, with the same checks, budget and record.
pub(crate) async fn read(
    visit: &Visit,
    uri: &str,
    cancelled: impl Future<Output = ()>,
) -> Result<Vec<ResourceContents>, ErrorData> {
    let not_found =
        |message: String| ErrorData::resource_not_found(message, Some(json!({"uri": uri})));
    if uri == WITHHELD_URI {
        let surfaces = visit.menu.surfaces();
        let withheld: Vec<_> = surfaces.iter().flat_map(|surface| &surface.withheld).collect();
        let text = json!({"tools": withheld}).to_string();
        return Ok(vec![ResourceContents::text(text, uri).with_mime_type(JSON)]);
    }
    let runtime = visit.runtime(uri.strip_prefix(SCHEME).unwrap_or_default());
    let (tool, arguments) = addressed(&runtime, uri).ok_or_else(|| {
        not_found(format!(
            "`{}` is neither {WITHHELD_URI} nor fits a resource template",
            text::shorten(uri, 200)
        ))
    })?;
    let call = runtime.suggestion(tool, arguments);
    let failed = |error: CallError| match (error.code, error.status()) {
        (_, Some(404 | 410)) => not_found(error.to_string()),
        (Code::InvalidArguments, _) => ErrorData::invalid_params(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    };
    match runtime.call(call.tool.as_str(), call.arguments, Consent::Unavailable, cancelled).await {
        Step::Done(outcome) => outcome.map(|output| contents(output, uri)).map_err(failed),
        Step::Ask(_) => Err(ErrorData::internal_error("a resource cannot be confirmed", None)),
    }
}

fn addressed<'a>(runtime: &'a Runtime, uri: &str) -> Option<(&'a Tool, JsonObject)> {
    let (name, path) = uri.strip_prefix(SCHEME)?.split_once('/')?;
    let tool = runtime.tool(name).filter(|tool| tool.is_resource)?;
    let graph = &runtime.surface().schemas;
    let (slots, segments): (_, Vec<_>) =
        (variables(tool, graph), path.split_terminator('/').collect());
    let typed = |(slot, segment): (&Slot<'_>, &&str)| {
        let text = percent_decode_str(segment).decode_utf8().ok()?;
        Some((slot.name.to_owned(), graph.meant_types(slot.schema).read(&text)))
    };
    let mut arguments: JsonObject =
        slots.iter().zip(&segments).map(typed).collect::<Option<_>>()?;
    let required = tool.open_slots().into_iter().filter(|slot| slot.required);
    arguments.extend(
        required.filter_map(|it| Some((it.name.to_owned(), graph.only_value(it.schema)?.clone()))),
    );
    (slots.len() == segments.len() && !path.contains(['?', '#'])).then_some((tool, arguments))
}

fn contents(Output { envelope, attachment }: Output, uri: &str) -> Vec<ResourceContents> {
    let body = attachment.map(|attachment| match attachment {
        Attachment::Text(text) => ResourceContents::text(text, uri),
        Attachment::Bytes { media_type, bytes } => content::blob(&bytes, media_type, uri),
    });
    [ResourceContents::text(envelope, uri).with_mime_type(JSON)].into_iter().chain(body).collect()
}
