//! Names that say the task: a verb, then what it acts on.

use foldhash::{HashMap, HashSet};
use toolkiln_base::{Risk, ToolName, prose, words};
use toolkiln_overlay::Change;

use super::route::{self, Segment};
use super::{Proposal, Rule, Subject};
use crate::group::is_boilerplate;
use crate::{names, risk};

const BY_SUMMARY: Rule = Rule::new::<80>("name.summary");
const BY_ID: Rule = Rule::new::<70>("name.verb_first");
const BY_ROUTE: Rule = Rule::new::<65>("name.resource");
const MAX_WORDS: usize = 7;
/// These say how a request is sent, and not what it is for.
const METHODS: [&str; 4] = ["head", "patch", "post", "put"];
/// These may stand before the verb.
const ADVERBS: [&str; 3] = ["batch", "bulk", "partial"];
const IDLE_WORDS: [&str; 9] =
    ["a", "all", "an", "existing", "new", "s", "single", "specific", "the"];

pub(super) fn propose(subjects: &[Subject<'_>], taken: &mut HashSet<ToolName>) -> Vec<Proposal> {
    let mut waiting: Vec<_> = subjects.iter().filter_map(|it| Some((it, flaw(it)?))).collect();
    let mut proposals = Vec::new();
    type Namer = fn(&Subject<'_>) -> Option<Vec<String>>;
    let namers: [(Rule, Namer, &str); 5] = [
        (BY_SUMMARY, by_summary, "its summary"),
        (BY_ID, |subject| by_id(subject, false), "its id, with the verb first"),
        (BY_ID, |subject| by_id(subject, true), "its id, with the verb first"),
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
    if matches!(name.derivation.rule(), Some("name.edited" | "name.accepted"))
        || ADVERBS.contains(&words[0])
    {
        None
    } else if only_repeats_route(subject) {
        Some("only repeats its route")
    } else if risk::opening_verb(words[0]).is_none_or(|(verb, _)| verb != words[0])
        || METHODS.contains(&words[0])
    {
        Some("does not start with a verb")
    } else if words.contains(&"using") || ends_in_method(subject) {
        Some("holds a framework's words")
    } else {
        None
    }
}

/// As in `create_item_items_post`, where a function's name got its route appended.
fn ends_in_method(subject: &Subject<'_>) -> bool {
    let mut route = words::lower(subject.tool.operation.as_str());
    let method = route.len().min(1);
    route.rotate_left(method);
    let id = subject.operation.id.as_ref().filter(|_| subject.path().is_some());
    id.is_some_and(|id| words::lower(&id.value).ends_with(&route))
}

/// Whether it has no id, or one that was made from its method and path.
fn only_repeats_route(subject: &Subject<'_>) -> bool {
    let spelt = |words: Vec<String>| -> Vec<String> {
        words.into_iter().filter(|word| word != "by" && !is_boilerplate(word)).collect()
    };
    let key = subject.tool.operation.as_str();
    subject.operation.id.as_ref().is_none_or(|id| {
        // `getPets` is a fair name for `GET /pets`.
        spelt(words::lower(&id.value)) == spelt(names::route_words(key))
            && (key.contains('{') || !key.starts_with("GET "))
    })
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
    if words.get(1..3).is_some_and(|next| next == ["list", "of"]) {
        words.splice(..3, ["list".to_owned()]);
    }
    if words.get(1).is_some_and(|next| next == "of") {
        words.remove(1);
    }
    (2..=MAX_WORDS).contains(&words.len()).then_some(words)
}

/// `issues_list_for_repo` is `list_issues_for_repo`. Unless `in_full`, what came before the verb
/// goes where an object follows it.
fn by_id(subject: &Subject<'_>, in_full: bool) -> Option<Vec<String>> {
    let mut words = words::lower(
        &subject.operation.id.as_ref().filter(|_| !only_repeats_route(subject))?.value,
    );
    words.truncate(words.iter().position(|word| word == "using").unwrap_or(words.len()));

    let mut rest = words.split_off(words.iter().position(|word| risk::is_verb(word))?);
    words.retain(|word| word != "controller");
    // Only a namespace can move: `double_lock_door` is no lock on a double door.
    let known = words::lower(&format!(
        "{} {}",
        subject.tool.group.value,
        subject.operation.binding.value.route()?.path
    ));
    let stem = |word: &String| route::singular(vec![word.clone()]);
    if words.first().is_some_and(|first| !known.iter().any(|word| stem(word) == stem(first))) {
        return None;
    }
    let has_object = rest.get(1).is_some_and(|next| {
        !["all", "by", "for", "from", "in", "of", "one", "to", "with"].contains(&next.as_str())
    });
    if in_full || !has_object {
        rest.splice(1..1, words);
    }
    (rest.len() > 1).then_some(rest)
}

/// `depth` is how many of the nouns before the last are named.
fn by_route(subject: &Subject<'_>, depth: usize) -> Option<Vec<String>> {
    let path = subject.path().filter(|_| only_repeats_route(subject))?;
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
    // The last noun alone would claim too much: `list_posts` for one user's.
    let parents = nouns.split_off(nouns.len().saturating_sub(depth));
    Some([verb].into_iter().chain(parents.into_iter().flatten()).chain(last).collect())
}
