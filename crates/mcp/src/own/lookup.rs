//! Finds the reads that yield the ids in a tool's path.

use foldhash::HashMap;
use toolkiln_base::Risk;
use toolkiln_base::wire::Location;
use toolkiln_surface::{Surface, Tool};

/// The runnable reads, by their path without its placeholders' names.
pub(super) struct Lookups(HashMap<String, String>);

impl Lookups {
    pub(super) fn new(surface: &Surface) -> Self {
        let reads =
            surface.tools.iter().filter(|tool| tool.risk == Risk::Read).filter_map(|tool| {
                let path =
                    tool.operation.shape().strip_prefix("GET ")?.trim_end_matches('/').to_owned();
                let called = match surface.view_of(tool) {
                    Some((merged, selector, view)) => format!("{merged} with {selector} {view}"),
                    None => tool.name.to_string(),
                };
                Some((path, called))
            });
        Self(reads.collect())
    }

    /// Each open path argument with the read of the collection that it picks from, if there is one.
    pub(super) fn of<'a>(&'a self, tool: &'a Tool) -> Vec<(&'a str, &'a str)> {
        let (key, shape) = (tool.operation.as_str(), tool.operation.shape());
        let path = shape.split_once(' ').map_or("", |(_, path)| path);
        let placeholders = key.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        let open = tool.open_slots();
        let lookup = |(placeholder, (at, _)): (&str, (usize, _))| {
            let read = self.0.get(path[..at].strip_suffix('/').filter(|list| !list.is_empty())?)?;
            let argument = tool.arguments.iter().find(|argument| {
                argument.placement.parameter().is_some_and(|p| p.is(Location::Path, placeholder))
            })?;
            let name = argument.name.as_str();
            open.iter().any(|slot| slot.name == name).then_some((name, read.as_str()))
        };
        placeholders.zip(path.match_indices('{')).filter_map(lookup).collect()
    }
}
