//! Names that say the task: a verb, then what it acts on.

use foldhash::{HashMap, HashSet};
use toolkiln_base::{Risk, ToolName, prose, words};
use toolkiln_overlay::Change;

use super::route::{self, Segment};
use super::{Proposal, Rule, Subject};
use crate::{names, risk};

const BY_SUMMARY: Rule = Rule::new::<80>("name.summary");
const BY_ROUTE: Rule = Rule::new::<65>("name.resource");
const MAX_WORDS: usize = 7;
/// These say how a request is sent, and not what it is for.
const METHODS: [&str; 4] = ["head", "patch", "post", "put"];
const IDLE_WORDS: [&str; 9] =
    ["a", "all", "an", "existing", "new", "s", "single", "specific", "the"];

pub(super) fn propose(subjects: &[Subject<'_>], taken: &mut HashSet<ToolName>) -> Vec<Proposal> {
    let mut waiting: Vec<_> = subjects.iter().filter_map(|it| Some((it, flaw(it)?))).collect();
    let mut proposals = Vec::new();
    type Namer = fn(&Subject<'_>) -> Option<Vec<String>>;
    let namers: [(Rule, Namer, &str); 3] = [
        (BY_SUMMARY, by_summary, "its summary"),
        (BY_ROUTE, |subject| by_route(subject, 1), "its method and resource"),
        (BY_ROUTE, |subject| by_route(subject, 2), "its method and resource"),
    ];
    for (rule, namer, source) in namers {
        let name_of = |subject: &Subject<'_>| {
            names::whole(namer(subject).filter(|words| is_honest(subject, &words[0]))?)
        };
        // A name that fits two operations describes neither.
        let mut wanted = HashMap::<_, usize>::default();
        subjects.iter().filter_map(name_of).for_each(|name| *wanted.entry(name).or_default() += 1);
        waiting.retain(|(subject, flaw)| {
            let name = name_of(subject).filter(|name| wanted.get(name) == Some(&1));
            if name.as_ref() == Some(&subject.tool.name.value) {
                return false;
            }
            let Some(name) = name.filter(|name| taken.insert(name.clone())) else { return true };
            let reason = format!("its name {flaw}; this one is from {source}");
            let change = Change::Name { operation: subject.key(), name };
            proposals.push(rule.proposes(subject.tool.stable_name(), change, reason));
            false
        });
    }
    proposals.sort_by(|a, b| a.id.cmp(&b.id));
    proposals
}

/// What is wrong with its name, unless a reviewer chose that.
fn flaw(subject: &Subject<'_>) -> Option<&'static str> {
    let name = &subject.tool.name;
    let words: Vec<_> = name.value.as_str().split('_').collect();
    let spelt = |words: Vec<String>| -> Vec<String> {
        words
            .into_iter()
            .filter(|word| word != "by" && !crate::group::is_boilerplate(word))
            .collect()
    };
    let route = spelt(names::route_words(subject.tool.operation.as_str()));
    let id = subject.operation.id.as_ref().map(|id| spelt(words::lower(&id.value)));
    let has_placeholder = subject.tool.operation.as_str().contains('{');
    if matches!(name.derivation.rule(), Some("name.edited" | "name.accepted")) {
        None
    } else if id.as_ref().is_none_or(|id| *id == route && has_placeholder)
        || METHODS.contains(&words[0])
    {
        Some("only repeats its route")
    } else if risk::opening_verb(words[0]).is_none_or(|(verb, _)| verb != words[0]) {
        Some("does not start with a verb")
    } else if words.iter().any(|word| ["controller", "using"].contains(word)) {
        Some("holds a framework's words")
    } else {
        None
    }
}

/// A change must never sound like a read.
fn is_honest(subject: &Subject<'_>, verb: &str) -> bool {
    let only_reads = subject.risk == Risk::Read || !subject.tool.assessment.changes_state;
    risk::opening_verb(verb).is_some_and(|(_, reads)| reads == only_reads)
        && !METHODS.contains(&verb)
}

fn by_summary(subject: &Subject<'_>) -> Option<Vec<String>> {
    let summary = subject.operation.summary.as_ref().filter(|_| subject.tool.flags.is_empty())?;
    let mut words = words::lower(&prose::plain(&summary.value, 200).to_lowercase());
    words.retain(|word| !IDLE_WORDS.contains(&word.as_str()));
    let (verb, _) = risk::opening_verb(words.first()?)?;
    words[0] =
        if ["fetch", "retrieve", "return"].contains(&verb) { "get" } else { verb }.to_owned();
    (2..=MAX_WORDS).contains(&words.len()).then_some(words)
}

/// `depth` is how many of the path's last nouns are named.
fn by_route(subject: &Subject<'_>, depth: usize) -> Option<Vec<String>> {
    let path = subject.path()?;
    let mut nouns = route::nouns(&path.segments);
    let mut last = nouns.pop()?;
    let is_record = matches!(path.segments.last()?, Segment::Open(_));
    let is_many = !is_record && route::singular(last.clone()) != last;
    let is_action = !is_record && !is_many && risk::is_verb(&last[0]);
    let verb = match path.method {
        "POST" | "PUT" if is_action => {
            let verb = last.remove(0);
            last.splice(0..0, nouns.pop()?);
            verb
        }
        "GET" if is_many => "list".to_owned(),
        "GET" => "get".to_owned(),
        "POST" if is_many => {
            last = route::singular(last);
            "create".to_owned()
        }
        "POST" if is_record => "update".to_owned(),
        "PATCH" => "update".to_owned(),
        "PUT" => "set".to_owned(),
        "DELETE" => "delete".to_owned(),
        _ => return None,
    };
    // Under a record, the last noun alone would claim too much: `list_posts` for one user's.
    let picks = route::placeholders(&path.segments[..path.segments.len() - 1]).count();
    let depth = depth + usize::from(picks > usize::from(is_action));
    let parents = nouns.split_off(nouns.len().saturating_sub(depth - 1));
    Some([verb].into_iter().chain(parents.into_iter().flatten()).chain(last).collect())
}
