//! Carries out an effect, and words the reply.

use http::HeaderValue;
use http::header::LOCATION;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::collection::Opened;
use super::{
    Action, Collection, Effect, FakeRequest, Input, Record, Sample, Shows, Update, echo, listing,
    values,
};
use crate::Response;

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A status, and why. The state is as it was.
pub(super) struct Refusal(pub(super) u16, pub(super) String);

pub(super) fn answer(
    sample: &Sample,
    effect: &Effect,
    collection: &Collection,
    request: &FakeRequest<'_>,
) -> Response {
    let arguments = request.arguments;
    let parent = |path: &Vec<String>| values::at(arguments, path).and_then(values::text);
    let mut opened =
        collection.open(effect.parents.iter().map(|it| parent(it).unwrap_or_default()));
    let key = effect.key.as_ref().and_then(|path| values::at(arguments, path));
    let show = |records: Vec<Record>| shown(sample, &effect.shows, collection, records);
    let frees_room = || opened.is_written() && each(key).all(|key| opened.find(key).is_some());
    let answered = match &effect.action {
        Action::Create { .. } | Action::Update(_) if opened.is_full() => Err(full()),
        Action::Delete if opened.is_full() && !frees_room() => Err(full()),
        Action::List { filters, pages, only } => listing::page(&opened, filters, pages, arguments)
            .map(|page| page.respond(sample, &effect.shows, only)),
        // The key may be optional, or be the deployment's to give.
        Action::Read if key.is_none() => {
            opened.records().first().map(|it| show(vec![it.clone()])).ok_or_else(|| missing(None))
        }
        Action::Read => each(key).map(|key| read(&opened, key)).collect::<Result<_, _>>().map(show),
        Action::Create { inputs, saves } => create(&mut opened, sent(inputs, arguments), *saves)
            .map(|records| {
                let location = location(request, collection, &records);
                let mut response = show(records);
                response.headers.extend(location.map(|value| (LOCATION, value)));
                response
            }),
        Action::Update(how) => update(&mut opened, key, how, arguments).map(|it| show(vec![it])),
        Action::Delete => delete(&mut opened, key).map(show),
    };
    answered.unwrap_or_else(|Refusal(status, message)| Sample::refusal(status, &message))
}

/// An argument may name several records.
fn each(key: Option<&Value>) -> impl Iterator<Item = Option<&Value>> {
    match key {
        Some(Value::Array(keys)) => keys.iter().map(Some).collect(),
        other => vec![other],
    }
    .into_iter()
}

fn missing(key: Option<&Value>) -> Refusal {
    let key = key.map(|key| format!(" {key}")).unwrap_or_default();
    Refusal(404, format!("the mock has no record{key} here"))
}

fn full() -> Refusal {
    let message = "this collection of the mock is full: delete records, or restart the server";
    Refusal(413, message.to_owned())
}

fn taken(key: &Value) -> Refusal {
    Refusal(409, format!("the mock already has a record {key} here"))
}

fn read(opened: &Opened<'_>, key: Option<&Value>) -> Result<Record, Refusal> {
    let held = opened.find(key).map(|at| opened.records()[at].clone());
    held.or_else(|| opened.made_up(key)).ok_or_else(|| missing(key))
}

/// The records in the arguments. There are several only if a list of them was sent.
fn sent(inputs: &[Input], arguments: &Value) -> Vec<Record> {
    let (mut common, mut batch) = (Record::new(), None);
    for Input { from, field } in inputs {
        match (field, values::at(arguments, from)) {
            (Some(field), Some(value)) => _ = common.insert(field.clone(), value.clone()),
            (None, Some(Value::Object(members))) => common.extend(members.clone()),
            (None, Some(Value::Array(items))) => batch = Some(items),
            _ => {}
        }
    }
    let Some(batch) = batch else { return vec![common] };
    let whole = |own: &Record| common.clone().into_iter().chain(own.clone()).collect();
    batch.iter().filter_map(Value::as_object).map(whole).collect()
}

fn create(opened: &mut Opened<'_>, sent: Vec<Record>, saves: bool) -> Result<Vec<Record>, Refusal> {
    let collection = opened.collection;
    let keys: Vec<_> = sent.iter().filter_map(|record| collection.key_of(record)).collect();
    for (at, key) in keys.iter().enumerate().filter(|_| !saves) {
        // An example's key is the very one that a first try will send.
        let is_real = |held: usize| !collection.examples.contains(&opened.records()[held]);
        if opened.with_key(key).is_some_and(is_real) || keys[..at].contains(key) {
            return Err(taken(key));
        }
    }
    let store = |fields: Record| {
        let held = collection.key_of(&fields).and_then(|key| opened.with_key(key));
        let Some(at) = held.filter(|_| saves) else { return insert(opened, fields) };
        let mut record = opened.records()[at].clone();
        values::merge(&mut record, fields);
        opened.put(Some(at), record.clone());
        record
    };
    Ok(sent.into_iter().map(store).collect())
}

fn insert(opened: &mut Opened<'_>, fields: Record) -> Record {
    let (collection, mut record) = (opened.collection, Record::new());
    let given = collection.key_of(&fields).cloned();
    let key = collection
        .key
        .as_ref()
        .map(|key| (&key.field, given.unwrap_or_else(|| opened.new_key(&key.form))));
    // The key is placed twice: to come first, and to have the last word.
    let place_key = |record: &mut Record| {
        key.iter().for_each(|(field, key)| values::put_field(record, field, key.clone()));
    };
    place_key(&mut record);
    values::merge(&mut record, collection.blank.clone());
    values::merge(&mut record, fields);
    place_key(&mut record);
    let example = key.and_then(|(_, key)| opened.with_key(&key));
    opened.put(example, record.clone());
    record
}

fn update(
    opened: &mut Opened<'_>,
    key: Option<&Value>,
    how: &Update,
    arguments: &Value,
) -> Result<Record, Refusal> {
    let collection = opened.collection;
    let mut sent = sent(&how.inputs, arguments);
    let is_patch = sent.iter().all(|it| it.contains_key("op") && it.contains_key("path"));
    let steps = if is_patch { std::mem::take(&mut sent) } else { Vec::new() };
    let mut fields = sent.into_iter().next().unwrap_or_default();
    fields.extend(how.sets.clone());
    let at = opened.find(key);
    let mut record = match read(opened, key) {
        Ok(record) => record,
        Err(_) if how.creates => {
            if let (Some(own), Some(key)) = (&collection.key, key) {
                values::put_field(&mut fields, &own.field, key.clone());
            }
            return Ok(insert(opened, fields));
        }
        Err(refusal) => return Err(refusal),
    };
    let before = record.clone();
    let new_key = collection.key_of(&fields).filter(|_| how.renames);
    if let Some(new) = new_key.filter(|new| opened.with_key(new).is_some_and(|it| Some(it) != at)) {
        return Err(taken(new));
    }
    let own_key = new_key.or(collection.key_of(&record)).cloned();
    for name in &how.clears {
        match collection.blank.get(name) {
            Some(blank) => record.insert(name.clone(), blank.clone()),
            None => record.shift_remove(name),
        };
    }
    values::merge(&mut record, fields);
    steps.iter().try_for_each(|step| patch(&mut record, step))?;
    if let (Some(key), Some(own_key)) = (&collection.key, own_key) {
        values::put_field(&mut record, &key.field, own_key);
    }
    let at = at.unwrap_or_else(|| opened.adopt(before));
    opened.put(Some(at), record.clone());
    Ok(record)
}

/// One step of a JSON Patch, as far as it is about the members of objects.
fn patch(record: &mut Record, step: &Record) -> Result<(), Refusal> {
    let word = |name| step.get(name).and_then(Value::as_str).unwrap_or_default();
    let mut path: Vec<_> = word("path")
        .split('/')
        .skip(1)
        .map(|it| it.replace("~1", "/").replace("~0", "~"))
        .collect();
    let unknown = || Refusal(422, "the mock only adds, replaces and removes members".to_owned());
    let name = path.pop().ok_or_else(unknown)?;
    let parent = path.iter().try_fold(record, |parent, name| parent.get_mut(name)?.as_object_mut());
    match (word("op"), parent, step.get("value")) {
        ("add" | "replace", Some(parent), Some(value)) => parent.insert(name, value.clone()),
        ("remove", Some(parent), _) => parent.shift_remove(&name),
        _ => return Err(unknown()),
    };
    Ok(())
}

/// Removes one record for each key, or none if a key is unknown.
fn delete(opened: &mut Opened<'_>, key: Option<&Value>) -> Result<Vec<Record>, Refusal> {
    let mut doomed = Vec::new();
    for key in each(key) {
        let record = read(opened, key)?;
        if !doomed.contains(&record) {
            doomed.push(record);
        }
    }
    let remove = |record: Record| {
        let at = opened.place_of(&record).unwrap_or_else(|| opened.adopt(record));
        opened.remove(at)
    };
    Ok(doomed.into_iter().map(remove).collect())
}

fn location(
    request: &FakeRequest<'_>,
    collection: &Collection,
    records: &[Record],
) -> Option<HeaderValue> {
    let [record] = records else { return None };
    let key = values::text(collection.key_of(record)?)?;
    let path = Some(request.path.trim_end_matches('/')).filter(|path| !path.is_empty())?;
    HeaderValue::from_str(&format!("{path}/{}", utf8_percent_encode(&key, SEGMENT))).ok()
}

fn shown(
    sample: &Sample,
    shows: &Shows,
    collection: &Collection,
    records: Vec<Record>,
) -> Response {
    let mut content = sample.content.clone();
    let first = || records.first().cloned().map(Value::Object).unwrap_or_default();
    let (path, value) = match shows {
        Shows::Records(path) => (path, records.into()),
        Shows::Record(path) => (path, first()),
        Shows::Key(path) => {
            (path, records.first().and_then(|it| collection.key_of(it)).cloned().into())
        }
        Shows::Sample => {
            content.iter_mut().for_each(|content| echo(&first(), content));
            return sample.with(content);
        }
    };
    values::put(content.get_or_insert_default(), path, value);
    sample.with(content)
}
