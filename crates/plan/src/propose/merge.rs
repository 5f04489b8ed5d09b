//! Reads that differ only in their last segment, and so can be one tool.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use toolkiln_base::{Risk, ToolName, words};
use toolkiln_overlay::Change;

use super::route::{self, Segment};
use super::{Proposal, Rule, Subject};
use crate::names;

const SIBLINGS: Rule = Rule::new::<60>("merge.siblings");
/// Beyond these, one tool is harder to use than several.
pub const MAX_VIEWS: usize = 8;
pub const MAX_MERGED_ARGUMENTS: usize = 14;

pub(super) fn propose<'a>(
    subjects: impl Iterator<Item = &'a Subject<'a>>,
    taken: &mut HashSet<ToolName>,
) -> Vec<Proposal> {
    let mut families = BTreeMap::<_, BTreeMap<String, &Subject<'_>>>::new();
    let is_candidate = |it: &&Subject<'_>| it.risk == Risk::Read && !it.is_placed;
    for subject in subjects.filter(is_candidate) {
        let Some(mut path) = subject.path().filter(|path| path.method == "GET") else { continue };
        let Some(Segment::Literal(last)) = path.segments.pop() else { continue };
        let required = subject.arguments().filter(|(_, input)| input.required);
        let required: BTreeSet<_> = required.map(|(name, _)| name).collect();
        let family =
            families.entry((path.segments, &subject.tool.group.value, required)).or_default();
        family.entry(words::snake(&last)).or_insert(subject);
    }
    let merge =
        |((parent, _, _), mut views): ((Vec<Segment>, _, _), BTreeMap<String, &Subject<'_>>)| {
            views.remove("");
            let arguments: BTreeSet<_> = views.values().flat_map(|it| &it.tool.arguments).collect();
            if !(2..=MAX_VIEWS).contains(&views.len()) || arguments.len() > MAX_MERGED_ARGUMENTS {
                return None;
            }
            let group = &views.values().next()?.tool.group.value;
            let name = candidates(&parent, group).find(|name| taken.insert(name.clone()))?;
            let reason = format!(
                "{} reads differ only in their last segment, and require the same arguments",
                views.len()
            );
            let views = views.into_iter().map(|(view, subject)| (view, subject.key())).collect();
            Some(SIBLINGS.proposes(&name.clone(), Change::Merge { name, views }, reason))
        };
    families.into_iter().filter_map(merge).collect()
}

/// Collections at the top of an API are not siblings, so a parent with no noun has no name.
fn candidates(parent: &[Segment], group: &str) -> impl Iterator<Item = ToolName> {
    let nouns = route::nouns(parent);
    let is_record = matches!(parent.last(), Some(Segment::Open(_)));
    let least = nouns.len().min(if is_record { 1 } else { 2 }).max(1);
    // No name holds more words than this.
    let most = nouns.len().min(ToolName::MAX_LEN / 2);
    let tails: Vec<_> = (least..=most).map(|depth| nouns[nouns.len() - depth..].concat()).collect();
    let by_group: Vec<_> =
        tails.iter().map(|tail| [tail.clone(), words::lower(group)].concat()).collect();
    tails.into_iter().chain(by_group).filter_map(|tail| {
        names::whole([vec!["get".to_owned()], tail, vec!["details".to_owned()]].concat())
    })
}
