//! Finds the operations that a tool's path arguments could spell.
//!
//! A server routes `/notes/purge` to its own operation, and not to `/notes/{id}`. If that operation
//! does not run freely, no value of `id` may be a way around the gate.

use foldhash::HashMap;
use toolkiln_base::wire::Route;
use toolkiln_ir::Operation;
use toolkiln_surface::{Shadow, path_pattern};

use crate::Verdict;

pub(crate) struct Shadows<'a> {
    /// By method.
    guarded: HashMap<&'a str, Vec<(Vec<String>, &'a Verdict)>>,
}

impl<'a> Shadows<'a> {
    pub(crate) fn new(guarded: impl Iterator<Item = (&'a Operation, &'a Verdict)>) -> Self {
        let mut by_method: HashMap<_, Vec<_>> = HashMap::default();
        for (route, verdict) in guarded
            .filter_map(|(operation, verdict)| Some((operation.binding.value.route()?, verdict)))
        {
            by_method
                .entry(route.method.as_str())
                .or_default()
                .push((path_pattern(&route.path), verdict));
        }
        by_method.values_mut().for_each(|routes| routes.sort_by(|a, b| a.0.cmp(&b.0)));
        Self { guarded: by_method }
    }

    pub(crate) fn of(&self, route: &Route, has_multi_segment: bool) -> Vec<Shadow> {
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
            for (other, verdict) in run[..alike].iter().chain(&run[after..]) {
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
                            .zip(other)
                            .skip(at)
                            .all(|(a, b)| a == b || a.contains('*') || b.contains('*'))
                };
                if is_rival() && (has_multi_segment || may_match()) {
                    found.push(Shadow { segments: other.clone(), tool: verdict.name.clone() });
                }
            }
        }
        found
    }
}
