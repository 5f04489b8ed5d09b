//! The effect of one operation on its collection.

use serde_json::Value;
use toolkiln_base::words;
use toolkiln_runtime::fake::{Action, Effect, Input, Path, Record, Shows, Update};
use toolkiln_schema::{Keyword, Types};

use super::call::Given;
use super::kind::{Kind, Use};
use super::rules::{self, Rule, Verb};
use super::shape::{Found, Shape, singular};
use super::{keys, lists};

pub(super) fn of(it: &Use<'_, '_>, kind: &Kind<'_>) -> Option<(Effect, Rule)> {
    let Use { call, target, .. } = it;
    let key = target.item.as_ref().map(|item| item.path.clone()).or_else(|| key_argument(it, kind));
    let key = key.filter(|_| !kind.is_single);
    let has_record = key.is_some() || kind.is_single;
    let mut rule = match target.rule {
        rule if rule.is_guess() => rule,
        _ if kind.is_single => rules::SINGLE,
        rule => rule,
    };
    let inputs = || inputs(it, kind, key.as_ref());
    let is_blind_list = call.has_unknown_reply() && !has_record && target.item.is_none();
    let action = match &target.verb {
        Verb::Get | Verb::List if it.list().is_some() || is_blind_list => lists::action(it, kind),
        Verb::Get if has_record => {
            let is_shown =
                it.reply().record.is_record() || (call.has_unknown_reply() && !kind.is_single);
            is_shown.then_some(Action::Read)?
        }
        Verb::Create if !kind.is_single && target.item.is_none() => {
            Action::Create { inputs: self::inputs(it, kind, None), saves: false }
        }
        // Some APIs create with PUT, or have one operation to create and to change.
        Verb::Replace | Verb::Save if !has_record => {
            rule = rules::SAVES;
            Action::Create { inputs: Some(inputs()).filter(|it| !it.is_empty())?, saves: true }
        }
        Verb::Get | Verb::List => return None,
        _ if !has_record => return None,
        Verb::Delete => Action::Delete,
        Verb::Act(word) => {
            let (sets, mut inputs) = (state_after(word, kind), named_inputs(call.values(), kind));
            inputs.retain(|input| Some(&input.from) != key.as_ref());
            rule = if sets.is_empty() { rules::SETS_FIELDS } else { rules::SETS_STATE };
            let does_something = !sets.is_empty() || !inputs.is_empty();
            does_something.then_some(Action::Update(Update {
                inputs,
                sets,
                ..Update::default()
            }))?
        }
        verb => {
            let may_create = call.status == 201 || !kind.is_created || kind.is_single;
            let creates = matches!(verb, Verb::Save | Verb::Create)
                || (may_create && (*verb == Verb::Replace || call.status == 201));
            let clears = if *verb == Verb::Replace { writable(it, kind) } else { Vec::new() };
            let field =
                kind.key.as_ref().and_then(|key| key.field.last()).map(|it| words::folded(it));
            let renames = field.is_some_and(|it| it.ends_with("name") || it.ends_with("slug"));
            if call.is("POST") && !kind.is_read && !rule.is_guess() {
                rule = rules::UNREAD;
            }
            Action::Update(Update {
                inputs: inputs(),
                clears,
                creates,
                renames,
                sets: Record::new(),
            })
        }
    };
    let key = key.filter(|_| !matches!(action, Action::List { .. } | Action::Create { .. }));
    if key.is_some() && target.item.is_none() && !rule.is_guess() {
        rule = rules::KEY_ARGUMENT;
    }
    let parents = target.parents.iter().map(|parent| parent.path.clone()).collect();
    let shows = shows(it, kind, &action);
    Some((Effect { collection: kind.name.clone(), parents, key, action, shows }, rule))
}

fn key_argument(it: &Use<'_, '_>, kind: &Kind<'_>) -> Option<Path> {
    let field = kind.key.as_ref()?.field.last()?;
    let is_key = |given: &Given<'_>| {
        given.is_named(field)
            || given.is_named(&(kind.noun.concat() + field))
            || kind.key_name.is_some_and(|name| given.is_named(name))
    };
    let inner = record_argument(it, kind).filter(|(_, found)| !found.is_list);
    let inner = inner.map(|(given, _)| given.members()).unwrap_or_default();
    let named = it.call.values().into_iter().chain(inner).find(is_key);
    let is_plural_key = |given: &Given<'_>| {
        let one = singular(words::lower(given.name)).concat();
        given.shape.item().is_some() && kind.field(&one) == Some(field)
    };
    named.or_else(|| keys::argument(it).filter(is_plural_key)).map(|given| given.path)
}

/// The argument, or the part of it, that is a whole record or a list of them.
fn record_argument<'a>(it: &Use<'_, 'a>, kind: &Kind<'_>) -> Option<(Given<'a>, Found<'a>)> {
    let unwrapped = |given: Given<'a>| {
        let found = given.shape.unwrapped(&kind.noun, &|name| kind.field(name).is_some());
        let path = [&given.path[..], &found.path].concat();
        (Given { path, shape: found.record.clone(), ..given }, found)
    };
    let is_record = |(given, found): &(Given<'_>, Found<'_>)| {
        let is_named = singular(words::lower(given.name)).last() == kind.noun.last();
        found.record.is_record()
            && kind.field(given.name).is_none()
            && (is_named || shared(&found.record, kind) * 2 > found.record.members().len())
    };
    let loose = || it.call.loose().into_iter().map(unwrapped).find(is_record);
    let is_structured = |body: &Given<'_>| !body.shape.view().has(Keyword::File);
    it.call.body().filter(is_structured).map(unwrapped).or_else(loose)
}

/// How many of its members are fields of a record.
fn shared(shape: &Shape<'_>, kind: &Kind<'_>) -> usize {
    shape.members().iter().filter(|(name, _)| kind.field(name).is_some()).count()
}

fn named_inputs(given: Vec<Given<'_>>, kind: &Kind<'_>) -> Vec<Input> {
    let named =
        |it: Given<'_>| Some(Input { field: Some(kind.field(it.name)?.into()), from: it.path });
    given.into_iter().filter_map(named).collect()
}

fn inputs(it: &Use<'_, '_>, kind: &Kind<'_>, key: Option<&Path>) -> Vec<Input> {
    let as_field = |it: Given<'_>| Input {
        field: Some(kind.field(it.name).unwrap_or(it.name).to_owned()),
        from: it.path,
    };
    let is_key = |input: &Input| {
        kind.key.as_ref().is_some_and(|key| key.field.first() == input.field.as_ref())
    };
    let mut inputs = named_inputs(it.target.parents.clone(), kind);
    // In `/boards/{id}/cards`, `id` is not the card's.
    inputs.retain(|input| !is_key(input));
    match record_argument(it, kind) {
        Some((record, found)) => {
            let members = record.members();
            let is_respelt = |it: &Given<'_>| kind.field(it.name).is_some_and(|own| own != it.name);
            inputs.extend(named_inputs(it.call.loose(), kind));
            if !found.is_list && members.iter().any(is_respelt) {
                inputs.extend(members.into_iter().map(as_field));
            } else {
                inputs.push(Input { from: record.path, field: None });
            }
        }
        None => inputs.extend(it.call.loose().into_iter().map(as_field)),
    }
    inputs.retain(|input| Some(&input.from) != key);
    inputs
}

fn writable(it: &Use<'_, '_>, kind: &Kind<'_>) -> Vec<String> {
    let members = record_argument(it, kind).map(|(record, _)| record.members()).unwrap_or_default();
    let open = members.iter().filter(|member| !member.shape.view().has(Keyword::ReadOnly));
    open.map(|member| kind.field(member.name).unwrap_or(member.name).to_owned()).collect()
}

/// `cancel` gives `status: cancelled`, and `unlock` gives `locked: false`, if a record has those.
fn state_after(verb: &str, kind: &Kind<'_>) -> Record {
    let done = |verb: &str, name: &str| {
        let name = words::folded(name);
        let stem = verb.trim_end_matches(['e', 'y']);
        let doubled = format!("{}ed", stem.chars().last().unwrap_or_default());
        let ending =
            name.strip_prefix(stem).or_else(|| name.strip_prefix("is")?.strip_prefix(stem));
        name == verb
            || ending.is_some_and(|ending| ["ed", "ied", "yed", &doubled].contains(&ending))
    };
    let again = verb.strip_prefix("re").unwrap_or(verb);
    let set = |(name, shape): &(&str, Shape<'_>)| {
        let value = if shape.types().is_just(Types::BOOLEAN) {
            let is_undone = verb.strip_prefix("un").is_some_and(|verb| done(verb, name));
            (is_undone || done(verb, name)).then_some(Value::Bool(!is_undone))?
        } else {
            let is_result =
                |it: &&Value| it.as_str().is_some_and(|it| done(verb, it) || done(again, it));
            shape.view().value(Keyword::Enum)?.as_array()?.iter().find(is_result)?.clone()
        };
        Some(((*name).to_owned(), value))
    };
    kind.fields.iter().find_map(set).into_iter().collect()
}

fn shows(it: &Use<'_, '_>, kind: &Kind<'_>, action: &Action) -> Shows {
    let place = |found: Found<'_>| match found.is_list {
        true => Shows::Records(found.path),
        false => Shows::Record(found.path),
    };
    let found = it.reply();
    let (own, shared) = (found.record.members().len(), shared(&found.record, kind));
    let is_record = shared * 2 > own && shared * 2 >= kind.fields.len();
    let is_vague = own == 0 && found.record.is_record();
    match action {
        Action::List { .. } => it.list().map_or(Shows::Records(Vec::new()), place),
        Action::Read => place(found),
        _ if is_record => place(found),
        Action::Create { .. } if is_vague => place(found),
        Action::Create { .. } => key_in(&found, kind).map_or(Shows::Sample, Shows::Key),
        _ => Shows::Sample,
    }
}

/// Where a reply that is no record has a place for the new key.
fn key_in(found: &Found<'_>, kind: &Kind<'_>) -> Option<Path> {
    let field = kind.key.as_ref()?.field.last()?;
    let can_hold = |shape: &Shape<'_>| shape.is_scalar() && !shape.types().is_just(Types::BOOLEAN);
    let members = found.record.members();
    if members.is_empty() {
        let is_value = found.record.example.is_some_and(|it| it.is_string() || it.is_number());
        return is_value.then(Vec::new);
    }
    let is_key = |name: &str| {
        kind.field(name) == Some(field)
            || [field, "id", kind.key_name.unwrap_or(field)]
                .iter()
                .any(|key| words::folded(key) == words::folded(name))
    };
    let is_only = members.len() == 1;
    let (name, _) =
        members.iter().find(|(name, shape)| can_hold(shape) && (is_only || is_key(name)))?;
    let first = found.is_list.then(|| "0".to_owned());
    Some(found.path.iter().cloned().chain(first).chain([(*name).to_owned()]).collect())
}
