//! Finds the reads that yield the ids in a tool's path.

use foldhash::HashMap;
use toolkiln_base::Risk;
use toolkiln_base::wire::Location;
use toolkiln_surface::{Surface, Tool};

/// The places of the runnable reads, by their path without its placeholders' names.
pub(super) struct Lookups(HashMap<String, usize>);

impl Lookups {
    pub(super) fn new(surface: &Surface) -> Self {
        let reads = surface.tools.iter().enumerate().filter(|(_, tool)| tool.risk == Risk::Read);
        let reads = reads.filter_map(|(at, tool)| {
            Some((
                tool.operation.shape().strip_prefix("GET ")?.trim_end_matches('/').to_owned(),
                at,
            ))
        });
        Self(reads.collect())
    }

    /// Each open path argument with the read of the collection that it picks from, if there is one.
    pub(super) fn of<'a>(&self, surface: &Surface, tool: &'a Tool) -> Vec<(&'a str, String)> {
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
            let read = surface.tools.get(*read)?;
            let called = match surface.view_of(read) {
                Some((merged, selector, view)) => format!("{merged} with {selector} {view}"),
                None => read.name.to_string(),
            };
            open.iter().any(|slot| slot.name == name).then_some((name, called))
        };
        placeholders.zip(path.match_indices('{')).filter_map(lookup).collect()
    }
}
