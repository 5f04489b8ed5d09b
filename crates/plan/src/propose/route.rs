//! An HTTP operation's path, read as a chain of collections and records.

use toolkiln_base::wire::Location;
use toolkiln_base::{ArgumentName, words};

use super::Subject;
use crate::group::is_boilerplate;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Segment {
    Literal(String),
    /// Holds a placeholder's name.
    Open(String),
}

pub(super) struct Path<'a> {
    pub(super) method: &'a str,
    pub(super) segments: Vec<Segment>,
}

impl<'a> Subject<'a> {
    /// None for SOAP, and for a route that says more than a plain chain does.
    pub(super) fn path(&self) -> Option<Path<'a>> {
        let route = self.operation.binding.value.route()?;
        if route.query.is_some() || self.tool.operation.as_str().contains('#') {
            return None;
        }
        let text = route.path.to_string();
        let segments =
            text.trim_end_matches(".json").split('/').filter(|segment| !segment.is_empty());
        let segments = segments.map(|segment| {
            let name = segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            let plain = Some(name.unwrap_or(segment)).filter(|text| !text.contains(['{', '}']))?;
            Some(if name.is_some() { Segment::Open } else { Segment::Literal }(plain.to_owned()))
        });
        Some(Path { method: route.method.as_str(), segments: segments.collect::<Option<_>>()? })
    }

    pub(super) fn filling(&self, placeholder: &str) -> Option<&'a ArgumentName> {
        let mut arguments = self.arguments();
        let fills = |input: &toolkiln_ir::Input| {
            input.placement.parameter().is_some_and(|it| it.is(Location::Path, placeholder))
        };
        arguments.find(|(_, input)| fills(input)).map(|(name, _)| name)
    }
}

/// The segments without their placeholders' names, which two operations may spell differently.
pub(super) fn shape(segments: &[Segment]) -> Vec<Option<String>> {
    let literal = |segment: &Segment| match segment {
        Segment::Literal(text) => Some(text.clone()),
        Segment::Open(_) => None,
    };
    segments.iter().map(literal).collect()
}

pub(super) fn placeholders(segments: &[Segment]) -> impl Iterator<Item = &str> {
    segments.iter().filter_map(|segment| match segment {
        Segment::Open(name) => Some(name.as_str()),
        Segment::Literal(_) => None,
    })
}

/// The words of each literal that says something, in the singular where one record of it is picked.
pub(super) fn nouns(segments: &[Segment]) -> Vec<Vec<String>> {
    let named = segments.iter().enumerate().filter_map(|(at, segment)| {
        let Segment::Literal(text) = segment else { return None };
        let noun =
            Some(words::lower(text)).filter(|noun| !noun.is_empty() && !is_boilerplate(text))?;
        Some(if matches!(segments.get(at + 1), Some(Segment::Open(_))) {
            singular(noun)
        } else {
            noun
        })
    });
    named.collect()
}

/// `noun` with its last word in the singular.
pub fn singular(mut noun: Vec<String>) -> Vec<String> {
    const ENDINGS: [(&str, &str); 11] = [
        ("aliases", "alias"),
        ("statuses", "status"),
        ("caches", "cache"),
        ("ies", "y"),
        ("sses", "ss"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("xes", "x"),
        ("ss", "ss"),
        ("us", "us"),
        ("s", ""),
    ];
    if let Some(last) = noun.last_mut().filter(|last| last.len() > 3)
        && let Some(one) = ENDINGS
            .iter()
            .find_map(|(many, one)| Some(format!("{}{one}", last.strip_suffix(many)?)))
    {
        *last = one;
    }
    noun
}
