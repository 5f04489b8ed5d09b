//! Finds the operations that a tool's path arguments could spell.
//!
//! A server routes `/notes/purge` to its own operation, and not to `/notes/{id}`. If that operation
//! does not run freely, no value of `id` may be a way around the gate.

use std::collections::BTreeMap;

use toolkiln_base::ToolName;
use toolkiln_base::wire::{Binding, Route};

use crate::{Argument, Closed, Shadow, path_pattern};

pub struct Shadows<'a> {
    /// By method.
    guarded: BTreeMap<&'a str, Vec<(&'a [String], &'a ToolName)>>,
}

impl<'a> Shadows<'a> {
    pub fn new(guarded: impl Iterator<Item = (&'a Closed, &'a ToolName)>) -> Self {
        let mut by_method: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (route, name) in guarded {
            by_method.entry(route.method.as_str()).or_default().push((&route.segments[..], name));
        }
        by_method.values_mut().for_each(|routes| routes.sort_by_key(|(segments, _)| *segments));
        Self { guarded: by_method }
    }

    /// Those that a tool with this binding and these arguments could spell.
    pub fn of(&self, binding: &Binding, arguments: &[Argument]) -> Vec<Shadow> {
        let mut parameters = arguments.iter().filter_map(|it| it.placement.parameter());
        let has_multi_segment = parameters.any(|it| it.encoding.multi_segment);
        binding.route().map(|route| self.of_route(route, has_multi_segment)).unwrap_or_default()
    }

    fn of_route(&self, route: &Route, has_multi_segment: bool) -> Vec<Shadow> {
        let Some(routes) = self
            .guarded
            .get(route.method.as_str())
            .filter(|_| route.path.placeholders().next().is_some())
        else {
            return Vec::new();
        };
        let own = path_pattern(&route.path);
        // A router takes the more literal segment at the first place where two paths differ. So a
        // rival shares our segments up to one of our placeholders, and is in one run of the sorted list.
        let mut found = Vec::new();
        for (at, open) in own.iter().enumerate().filter(|(_, segment)| segment.contains('*')) {
            let start = routes.partition_point(|(other, _)| other[..] < own[..at]);
            let run = routes[start..].partition_point(|(other, _)| other.starts_with(&own[..at]));
            let run = &routes[start..start + run];
            // Those that have our placeholder here may be most of the API, and few tools can spell them.
            let alike = run.partition_point(|(other, _)| other.get(at) < Some(open));
            let after = match has_multi_segment {
                true => alike,
                false => run.partition_point(|(other, _)| other.get(at) <= Some(open)),
            };
            for (other, name) in run[..alike].iter().chain(&run[after..]) {
                let literal_length = |segment: &str| segment.bytes().filter(|b| *b != b'*').count();
                let is_rival = || match other.get(at) {
                    Some(segment) if has_multi_segment && segment == open => {
                        other.len() > own.len()
                    }
                    segment => segment
                        .is_some_and(|segment| literal_length(segment) > literal_length(open)),
                };
                let may_match = || {
                    other.len() == own.len()
                        && own
                            .iter()
                            .zip(*other)
                            .skip(at)
                            .all(|(a, b)| a == b || a.contains('*') || b.contains('*'))
                };
                if is_rival() && (has_multi_segment || may_match()) {
                    found.push(Shadow { segments: other.to_vec(), tool: (*name).clone() });
                }
            }
        }
        found
    }
}
