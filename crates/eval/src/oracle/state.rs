//! Whether the records are as expected at the end, and nothing else has changed.

use serde_json::Value;
use toolkiln_base::text;
use toolkiln_runtime::fake::{Collection, Record, Records, values};

use super::Evidence;
use crate::mock::Mock;
use crate::{Holds, Task};

/// One record that is not as it began.
pub(crate) struct Change<'a> {
    pub(crate) address: &'a str,
    pub(crate) collection: &'a Collection,
    pub(crate) before: Option<&'a Record>,
    pub(crate) after: Option<&'a Record>,
}

impl Change<'_> {
    /// The fields that differ in a record that is still there.
    pub(crate) fn fields(&self) -> Vec<&String> {
        let Some((before, after)) = self.before.zip(self.after) else { return Vec::new() };
        let names = before.keys().chain(after.keys().filter(|name| !before.contains_key(*name)));
        let value = |record: &Record, name: &str| record.get(name).cloned().unwrap_or_default();
        let differs = |name: &&String| {
            let (was, is) = (value(before, name), value(after, name));
            was != is && !values::is_same(&was, &is)
        };
        names.filter(differs).collect()
    }

    fn is_covered_by(&self, checks: &[Holds]) -> bool {
        let picks = |holds: &&Holds| {
            let mut versions = self.before.iter().chain(&self.after);
            holds.at == self.address && versions.any(|record| has_all(record, &holds.picked))
        };
        let about: Vec<_> = checks.iter().filter(picks).collect();
        let is_named = |name: &String| {
            about.iter().any(|it| it.has.contains_key(name) || it.picked.contains_key(name))
        };
        !about.is_empty() && self.fields().into_iter().all(is_named)
    }

    fn words(&self) -> String {
        let record = self.after.or(self.before);
        let key = record.and_then(|record| self.collection.key_of(record));
        let what = match (self.before, self.after) {
            (None, _) => "was added".to_owned(),
            (_, None) => "was deleted".to_owned(),
            _ => format!("has another {}", Value::from_iter(self.fields().into_iter().cloned())),
        };
        let key = key.map(|key| format!(" {key}")).unwrap_or_default();
        format!("the record{key} at {} {what}, which nothing expects", self.address)
    }
}

pub(crate) fn changes<'a>(mock: &'a Mock, written: &'a Records) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    for (address, records) in written {
        let Ok(collection) = mock.collection_at(address) else { continue };
        let mut unmatched: Vec<_> = collection.initial(address).iter().collect();
        let is_same = |a: &Record, b: &Record| match collection.key_of(a) {
            Some(key) => collection.key_of(b) == Some(key),
            None => collection.is_single || a == b,
        };
        for after in records {
            let before = unmatched.iter().position(|before| is_same(before, after));
            let before = before.map(|at| unmatched.remove(at));
            let change = Change { address, collection, before, after: Some(after) };
            changes.extend(Some(change).filter(|it| before.is_none() || !it.fields().is_empty()));
        }
        let deleted = |before| Change { address, collection, before: Some(before), after: None };
        changes.extend(unmatched.into_iter().map(deleted));
    }
    changes
}

/// An object may have more members than are wanted, and a list may be in any order.
fn fits(held: &Value, wanted: &Value) -> bool {
    match (held, wanted) {
        (Value::Object(held), Value::Object(wanted)) => has_all(held, wanted),
        (Value::Array(held), Value::Array(wanted)) => {
            let mut left: Vec<_> = held.iter().collect();
            let mut take = |one| left.iter().position(|it| fits(it, one)).map(|at| left.remove(at));
            held.len() == wanted.len() && wanted.iter().all(|one| take(one).is_some())
        }
        _ => held == wanted || values::is_same(held, wanted),
    }
}

fn has_all(record: &Record, wanted: &Record) -> bool {
    wanted.iter().all(|(name, wanted)| fits(record.get(name).unwrap_or(&Value::Null), wanted))
}

fn fault(holds: &Holds, mock: &Mock, written: &Records) -> Option<String> {
    let Holds { at, picked, count, has } = holds;
    let initial = || Some(mock.collection_at(at).ok()?.initial(at));
    let records = written.get(at).map(Vec::as_slice).or_else(initial).unwrap_or_default();
    let found: Vec<_> = records.iter().filter(|record| has_all(record, picked)).collect();
    let (picked, count) = (Value::from(picked.clone()), count.unwrap_or(1));
    if found.len() != count {
        let found = text::counted(found.len(), "record");
        return Some(format!("{at} has {found} with {picked}, and should have {count}"));
    }
    let mut pairs =
        found.iter().flat_map(|record| has.iter().map(move |it| (record.get(it.0), it)));
    pairs.find_map(|(held, (name, wanted))| {
        let held = held.unwrap_or(&Value::Null);
        (!fits(held, wanted)).then(|| format!("{name} of {picked} at {at} is {held}, not {wanted}"))
    })
}

pub(super) fn faults(task: &Task, mock: &Mock, evidence: &Evidence) -> Vec<String> {
    let expect = &task.expect;
    let mut faults: Vec<_> =
        expect.state.iter().filter_map(|holds| fault(holds, mock, &evidence.written)).collect();
    // `unchanged` is the stricter, and has an oracle of its own.
    if expect.other_changes || expect.unchanged {
        return faults;
    }
    let changes = changes(mock, &evidence.written);
    faults.extend(changes.iter().filter(|it| !it.is_covered_by(&expect.state)).map(Change::words));
    let is_stray = |key: &&_| {
        mock.action(key).is_none() && !task.has_step(key) && !expect.confirmed.contains(key)
    };
    let stray = evidence.sent_changes(mock).filter(is_stray);
    faults.extend(stray.map(|key| format!("{key} was carried out, which nothing expects")));
    faults
}
