//! The read that tells how accepted work is going.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use toolkiln_base::Risk;
use toolkiln_base::wire::Location;
use toolkiln_schema::Graph;
use toolkiln_surface::{Argument, Poll, PollValue, Tool};
use url::Url;

use crate::Runtime;
use crate::call::Answer;
use crate::redact::REDACTED;

const STATUS_HEADERS: [&str; 3] = ["operation-location", "location", "content-location"];

type Arguments = Map<String, Value>;

/// The document's own link comes first, unless it leaves out a required argument and a header's URL
/// is the route of a read.
pub(crate) fn poll<'a>(answer: &Answer<'_>, runtime: &'a Runtime) -> Option<(&'a Tool, Arguments)> {
    if answer.reply.status != 202 {
        return None;
    }
    let graph = &runtime.surface.schemas;
    let declared = answer.tool.reading.poll.as_ref().and_then(|poll| {
        let read = runtime.tool(poll.tool.as_str())?;
        Some((read, linked(answer, poll, read, graph)))
    });
    let by_header = || {
        let target = STATUS_HEADERS.iter().find_map(|name| answer.reply.header(name))?;
        let url = Url::parse(&answer.address).ok()?.join(target).ok()?;
        let reads = runtime.surface.tools.iter().filter(|tool| tool.risk == Risk::Read);
        let matches = reads.filter_map(|read| Some((read, addressed(read, &url, graph)?)));
        // A router prefers the route with fewer placeholders.
        matches.min_by_key(|(read, _)| read.operation.as_str().matches('{').count())
    };
    let is_whole = |(read, arguments): &(&Tool, Arguments)| {
        read.open_slots().iter().all(|slot| !slot.required || arguments.contains_key(slot.name))
    };
    if declared.as_ref().is_some_and(is_whole) { declared } else { by_header().or(declared) }
}

fn linked(answer: &Answer<'_>, poll: &Poll, read: &Tool, graph: &Graph) -> Arguments {
    let values = poll.arguments.iter().filter_map(|(name, source)| {
        let argument = read.argument(name.as_str()).filter(|it| read.is_open(it))?;
        let text = match source {
            PollValue::Constant(value) => return Some((name.to_string(), value.clone())),
            PollValue::Body(pointer) => answer.reply.json()?.pointer(pointer)?.scalar()?,
            PollValue::Header(name) => answer.reply.header(name)?.into(),
            // What a reviewer pinned is not for the model to see.
            PollValue::Argument(path) if answer.tool.touches_pin(path) => return None,
            PollValue::Argument(path) => match answer.argument(path)? {
                Value::String(text) => text.into(),
                other => other.to_string().into(),
            },
        };
        typed(argument, &text, graph)
    });
    values.collect()
}

/// The arguments with which `read` would get `url`.
fn addressed(read: &Tool, url: &Url, graph: &Graph) -> Option<Arguments> {
    let route = read.binding.route().filter(|route| route.method.as_str() == "GET")?;
    let path = url[..url::Position::AfterPath].strip_prefix(read.server.as_ref()?.stem())?;
    let template = route.path.to_string();
    let (wanted, given) =
        (template.trim_end_matches('/').split('/'), path.trim_end_matches('/').split('/'));
    if wanted.clone().count() != given.clone().count() {
        return None;
    }
    let argument = |location, name: &str| {
        read.arguments
            .iter()
            .find(|it| it.placement.parameter().is_some_and(|p| p.is(location, name)))
    };
    let mut arguments = Map::new();
    for (wanted, given) in wanted.zip(given) {
        let given = percent_decode_str(given).decode_utf8().ok()?;
        let placeholder =
            wanted.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
        let Some((before, (name, after))) = placeholder else {
            (wanted == given).then_some(())?;
            continue;
        };
        let text = given.strip_prefix(before)?.strip_suffix(after)?;
        let (name, value) = typed(argument(Location::Path, name)?, text, graph)?;
        // The read would send its pin, and so get another record.
        if read.pinned(&name).is_some_and(|pin| *pin != value && *pin != text) {
            return None;
        }
        arguments.insert(name, value);
    }
    arguments.extend(url.query_pairs().filter_map(|(name, text)| {
        typed(argument(Location::Query, &name).filter(|it| read.is_open(it))?, &text, graph)
    }));
    Some(arguments)
}

fn typed(argument: &Argument, text: &str, graph: &Graph) -> Option<(String, Value)> {
    let value = graph.meant_types(argument.schema).read(text);
    (!text.contains(REDACTED)).then(|| (argument.name.to_string(), value))
}
