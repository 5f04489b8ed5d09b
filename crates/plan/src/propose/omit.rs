//! Operations that a model is better off without.

use std::collections::BTreeMap;

use toolkiln_base::words;
use toolkiln_overlay::Change;

use super::route::{self, Path, Segment};
use super::{Proposal, Rule, Subject};
use crate::group::is_boilerplate;

const MARKED: Rule = Rule::new::<90>("omit.deprecated");
const SAID: Rule = Rule::new::<70>("omit.said_deprecated");
const OTHER_VERSION: Rule = Rule::new::<70>("omit.same_route");
const ALIAS: Rule = Rule::new::<60>("omit.same_operation");

pub(super) fn propose(subjects: &[Subject<'_>]) -> Vec<Proposal> {
    let omit = |rule: Rule, subject: &Subject<'_>, because: String| {
        let change = Change::Omit { operation: subject.key(), because: because.clone() };
        rule.proposes(subject.tool.stable_name(), change, because)
    };
    let (mut proposals, mut current) = (Vec::new(), Vec::new());
    for subject in subjects {
        if subject.operation.deprecated.is_some() {
            proposals.push(omit(MARKED, subject, "it is marked deprecated".to_owned()));
        } else if is_said_deprecated(subject) {
            proposals.push(omit(SAID, subject, "its text says that it is deprecated".to_owned()));
        } else {
            current.extend(subject.path().map(|path| (subject, path)));
        }
    }
    type Likeness = fn(&Subject<'_>, &Path<'_>) -> Option<String>;
    let rules: [(Rule, Likeness, &str); 2] = [
        (OTHER_VERSION, unversioned_route, "the same route and arguments"),
        (ALIAS, wording_and_reply, "the same text, arguments and reply"),
    ];
    for (rule, likeness, what) in rules {
        // The last of its kind is kept, so the latest version and then the shortest path come last.
        current.sort_by_cached_key(|(subject, path)| {
            (version(path), std::cmp::Reverse(subject.tool.operation.as_str().len()), subject.key())
        });
        let mut kept = BTreeMap::new();
        for (subject, path) in std::mem::take(&mut current).into_iter().rev() {
            let arguments: BTreeMap<_, _> =
                subject.arguments().map(|(name, it)| (name, it.required)).collect();
            let key = likeness(subject, &path).map(|it| (it, path.method, subject.risk, arguments));
            match key.map(|key| *kept.entry(key).or_insert(&subject.tool.operation)) {
                Some(twin) if *twin != subject.tool.operation => {
                    proposals.push(omit(rule, subject, format!("`{twin}` has {what}")));
                }
                _ => current.push((subject, path)),
            }
        }
    }
    proposals
}

fn is_said_deprecated(subject: &Subject<'_>) -> bool {
    let opening = words::lower(toolkiln_base::text::prefix(&subject.tool.purpose.value, 40));
    let opening: Vec<_> = opening.iter().map(String::as_str).collect();
    let summary = subject.operation.summary.as_ref().map(|summary| summary.value.to_lowercase());
    matches!(opening[..], ["deprecated", ..] | ["this", _, "is", "deprecated", ..])
        || summary.is_some_and(|summary| summary.contains("(deprecated)"))
}

fn is_version(segment: &str) -> bool {
    is_boilerplate(segment) && segment.contains(|c: char| c.is_ascii_digit())
}

fn version(path: &Path<'_>) -> Vec<u64> {
    let versions = route::shape(&path.segments).into_iter().flatten().filter(|it| is_version(it));
    let numbers = |version: String| -> Vec<u64> {
        version
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect()
    };
    versions.flat_map(numbers).collect()
}

fn unversioned_route(subject: &Subject<'_>, path: &Path<'_>) -> Option<String> {
    let mut shape = route::shape(&path.segments);
    // Further in, a number is more likely a record than a version.
    let lead = shape.iter().take_while(|it| it.as_deref().is_some_and(is_boilerplate)).count();
    shape.drain(..lead);
    let server = subject.operation.server.as_ref().map(|server| &server.value);
    let is_json = subject.tool.operation.as_str().ends_with(".json");
    Some(format!("{server:?} {shape:?} {is_json}"))
}

fn wording_and_reply(subject: &Subject<'_>, path: &Path<'_>) -> Option<String> {
    let reply = subject.operation.replies.iter().find(|reply| reply.is_success())?.schema?;
    // A bare summary, such as "Get stats", is too often copied.
    subject.operation.description.as_ref()?;
    let (last, parents) = path.segments.split_last()?;
    let parents: Vec<_> = route::nouns(parents).into_iter().map(route::singular).collect();
    let is_record = matches!(last, Segment::Open(_));
    Some(format!("{} {parents:?} {is_record} {}", reply.index(), subject.tool.purpose.value))
}
