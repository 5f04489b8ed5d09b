//! Tool names. Each depends on its own operation alone unless two collide, so adding operations
//! renames nothing.

use foldhash::{HashMap, HashSet};
use toolkiln_base::{Digest, ToolName, own_tool, parallel, words};
use toolkiln_ir::{Api, Derivation, Operation};
use toolkiln_overlay::{Change, Decisions};

use crate::group::is_boilerplate;
use crate::{Decision, risk};

const ABBREVIATIONS: &[(&str, &str)] = &[
    ("application", "app"),
    ("applications", "apps"),
    ("authenticated", "auth"),
    ("authentication", "auth"),
    ("configuration", "config"),
    ("configurations", "configs"),
    ("environment", "env"),
    ("environments", "envs"),
    ("information", "info"),
    ("organization", "org"),
    ("organizations", "orgs"),
    ("repositories", "repos"),
    ("repository", "repo"),
];
const FILLERS: &[&str] = &[
    "a",
    "an",
    "api",
    "by",
    "controller",
    "for",
    "from",
    "in",
    "of",
    "on",
    "the",
    "to",
    "using",
    "with",
];
const TAG_DIGITS: usize = 4;

/// Each operation's name and, where an accepted proposal gave it that, the name that it had before.
pub(crate) fn assign(
    api: &Api,
    decisions: &Decisions<'_>,
) -> Vec<(Decision<ToolName>, Option<ToolName>)> {
    let wanted = |operation: &Operation| {
        let key = &operation.key.value;
        let derived = derive(operation);
        match (decisions.edit(key).and_then(|edit| edit.name.clone()), decisions.approval(key)) {
            (Some(name), _) => (1, Decision::reviewed(name, "name.edited")),
            (None, Some(approval)) if approval.name == derived.value => (0, derived),
            (None, Some(approval)) => {
                (0, Decision::reviewed(approval.name.clone(), "name.approved"))
            }
            (None, None) => (2, derived),
        }
    };
    let (claims, mut names): (Vec<u8>, Vec<_>) =
        parallel::map(&api.operations, 128, wanted).into_iter().unzip();

    // Of two that want one name, the overlay's choice keeps it, and otherwise the shorter path.
    let mut order: Vec<_> = (0..names.len()).collect();
    order.sort_by_cached_key(|index| {
        let key = api.operations[*index].key.value.as_str();
        let (method, path) = key.split_once(' ').unwrap_or(("", key));
        (claims[*index], path.len(), path, method != "GET", method)
    });
    let mut taken: HashSet<_> = own_tool::ALL.map(ToolName::nearest).into_iter().collect();
    taken.reserve(names.len());
    let mut derived = order.split_off(order.partition_point(|index| claims[*index] < 2));
    order.retain(|index| !taken.insert(names[*index].value.clone()));
    // An operation that is added later must not take over a name that agents already use.
    let mut accepted = HashMap::default();
    for (_, change) in decisions.changes() {
        let is_free = change.name().is_some_and(|name| taken.insert(name.clone()));
        if let (Change::Name { operation, name }, true) = (change, is_free) {
            accepted.insert(operation, name);
        }
    }
    derived.retain(|index| !taken.insert(names[*index].value.clone()));
    for index in order.into_iter().chain(derived) {
        let (name, key) = (&mut names[index], api.operations[index].key.value.as_str());
        let by_last = key
            .strip_suffix('}')
            .and_then(|key| key.rsplit_once('{'))
            .map(|(_, last)| format!("by_{}", words::snake(last)));
        let by_last = by_last.filter(|suffix| {
            name.value.as_str().len() + suffix.len() < ToolName::MAX_LEN
                && !name.value.as_str().ends_with(suffix)
        });
        let tags = (TAG_DIGITS..=32).map(|digits| Digest::of(key).short(digits));
        let mut candidates =
            by_last.into_iter().chain(tags).map(|suffix| name.value.with_suffix(&suffix));
        if let Some(free) = candidates.find(|candidate| taken.insert(candidate.clone())) {
            name.value = free;
            name.derivation = Derivation::Normalized { rule: "name.collision" };
        }
    }
    let rows = api.operations.iter().zip(claims).zip(names);
    let renamed =
        rows.map(|((operation, claim), plain)| match accepted.get(&operation.key.value) {
            Some(name) if claim != 1 => {
                (Decision::reviewed((*name).clone(), "name.accepted"), Some(plain.value))
            }
            _ => (plain, None),
        });
    renamed.collect()
}

fn derive(operation: &Operation) -> Decision<ToolName> {
    let key = &operation.key;
    match operation
        .id
        .as_ref()
        .map(|id| (words::lower(&id.value), id))
        .filter(|(words, _)| !words.is_empty())
    {
        Some((words, id)) => {
            Decision::normalized(fit(words, &id.value), "name.operation_id", id.origin)
        }
        None => Decision::by_default(
            fit(route_words(key.value.as_str()), key.value.as_str()),
            "name.route",
            key.origin,
        ),
    }
}

/// `GET /v1/users/{id}/posts` is `get v1 users by id posts`.
pub(crate) fn route_words(key: &str) -> Vec<String> {
    let segments = key.split('/').filter(|segment| !segment.eq_ignore_ascii_case("api"));
    words::lower(&segments.collect::<Vec<_>>().join(" ").replace('{', " by "))
}

/// `words` as a name, if they fit with none left out.
pub(crate) fn whole(mut words: Vec<String>) -> Option<ToolName> {
    ToolName::try_from(words.join("_")).ok().or_else(|| {
        abbreviate(&mut words);
        ToolName::try_from(words.join("_")).ok()
    })
}

fn abbreviate(words: &mut [String]) {
    for word in words {
        if let Some((_, short)) = ABBREVIATIONS.iter().find(|(long, _)| long == word) {
            *word = (*short).to_owned();
        }
    }
}

/// Shortens `words` to a name. One that loses words ends in a digest of `source`, to stay distinct.
fn fit(mut words: Vec<String>, source: &str) -> ToolName {
    // Room for the `op_` that a leading digit needs.
    let lead = if words.first().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
        3
    } else {
        0
    };
    let length = |words: &[String]| {
        lead + words.iter().map(|word| word.len() + 1).sum::<usize>().saturating_sub(1)
    };
    if length(&words) > ToolName::MAX_LEN {
        abbreviate(&mut words);
    }
    if length(&words) <= ToolName::MAX_LEN {
        return ToolName::nearest(&words.join("_"));
    }
    let mut seen = HashSet::default();
    words.retain(|word| {
        !FILLERS.contains(&word.as_str()) && !is_boilerplate(word) && seen.insert(word.clone())
    });
    // Modifiers come before the nouns that they modify, so the earliest go first. A verb never does.
    let mut excess = length(&words).saturating_sub(ToolName::MAX_LEN - TAG_DIGITS - 1);
    let (mut at, count) = (0, words.len());
    words.retain(|word| {
        at += 1;
        let stays = excess == 0 || at == 1 || at == count || risk::is_verb(word);
        if !stays {
            excess = excess.saturating_sub(word.len() + 1);
        }
        stays
    });
    ToolName::nearest(&words.join("_")).with_suffix(&Digest::of(source).short(TAG_DIGITS))
}
