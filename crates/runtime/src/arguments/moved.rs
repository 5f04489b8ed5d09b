//! Whether pins and limits still hold after a redirect.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use toolkiln_base::wire::{Location, Placement, Route};
use toolkiln_surface::{Guard, Tool};
use url::{Url, form_urlencoded};

use super::names::{folded, overlap};
use crate::http::Request;
use crate::routes;

/// Whether `after` sends each value that `tool` guards as `before` did.
pub(crate) fn keeps_guards(tool: &Tool, before: &Request, after: &Request) -> bool {
    let keeps_query = |name: Option<&str>| pairs(before, name) == pairs(after, name);
    let is_kept = |guard: &Guard| {
        let argument = guard.path.first().and_then(|name| tool.argument(name));
        match argument.map(|it| &it.placement) {
            None => true,
            Some(Placement::Body(_) | Placement::Soap(_)) => before.body == after.body,
            Some(Placement::QueryString { .. }) => keeps_query(None),
            Some(Placement::Parameter(parameter)) => match parameter.location {
                // These are sent again as they were.
                Location::Header | Location::Cookie => true,
                Location::Query => {
                    // An object's members may be sent under names of their own.
                    let is_object =
                        guard.path.len() > 1 || guard.pinned.as_ref().is_some_and(Value::is_object);
                    keeps_query((!is_object).then_some(parameter.name.as_str()))
                }
                Location::Path => {
                    let route = tool.binding.route();
                    match route.and_then(|route| segments_after(route, &parameter.name)) {
                        Some(free) => keeps_path(before, after, free),
                        // It fills the route's fixed query.
                        None => keeps_query(None),
                    }
                }
            },
        }
    };
    tool.guards.iter().all(is_kept)
}

/// The query's pairs that a server may take for `name`, or else all of them, by their keys.
fn pairs(request: &Request, name: Option<&str>) -> Vec<(String, String)> {
    let is_meant =
        |key: &str| name.is_none_or(|it| it == key || overlap(&folded(it), &folded(key)));
    let all = request.query.iter().flat_map(|pair| form_urlencoded::parse(pair.as_bytes()));
    let meant = all.filter(|(key, _)| is_meant(key));
    let mut pairs: Vec<_> =
        meant.map(|(key, text)| (key.into_owned(), text.into_owned())).collect();
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    pairs
}

/// How many segments of the path follow the last one that holds `name`.
fn segments_after(route: &Route, name: &str) -> Option<usize> {
    let (path, placeholder) = (route.path.to_string(), format!("{{{name}}}"));
    path.rsplit('/').filter(|it| !it.is_empty()).position(|it| it.contains(&placeholder))
}

/// A value in a path means what it does by all that stands before it, so only the last `free`
/// segments may change.
fn keeps_path(before: &Request, after: &Request, free: usize) -> bool {
    let segments = |request: &Request| -> Option<Vec<Vec<u8>>> {
        let url = Url::parse(&request.address).ok().filter(|it| !routes::climbs(it.path()))?;
        Some(routes::segments(url.path()).map(|it| percent_decode_str(it).collect()).collect())
    };
    let both = segments(before).zip(segments(after));
    both.is_some_and(|(was, is)| is.starts_with(&was[..was.len().saturating_sub(free)]))
}
