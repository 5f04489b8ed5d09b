//! Finds the records at one address by their keys, so that a call costs the same beside any number.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;

use super::values;

/// Equal for any two keys that are [the same](values::is_same), and for few others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Number(u64),
    Text(String),
}

impl Likeness {
    fn of(key: &Value) -> Option<Self> {
        let text = values::text(key)?;
        Some(match text.parse::<f64>() {
            // Adding zero makes -0 into 0.
            Ok(number) if number.is_finite() => Self::Number((number + 0.0).to_bits()),
            _ => Self::Text(text),
        })
    }
}

/// Names a record for as long as it is held, while its place moves with each removal before it.
type Serial = usize;

#[derive(Debug, Default)]
pub(super) struct Index {
    /// By place, and so ascending.
    serials: Vec<Serial>,
    keys: BTreeSet<(Likeness, Serial)>,
    whole_keys: BTreeSet<(u64, Serial)>,
    /// Numbers whose keys are known to be held or deleted.
    pub(super) taken: Range<u64>,
}

impl Index {
    /// Adds a record after the others.
    pub(super) fn push(&mut self, key: Option<&Value>) {
        let serial = self.serials.last().map_or(0, |last| last + 1);
        self.serials.push(serial);
        self.enter(serial, key);
    }

    pub(super) fn rekey(&mut self, at: usize, old: Option<&Value>, new: Option<&Value>) {
        if let Some(&serial) = self.serials.get(at).filter(|_| old != new) {
            self.forget(serial, old);
            self.enter(serial, new);
            // The old key is free again.
            self.taken = Range::default();
        }
    }

    pub(super) fn remove(&mut self, at: usize, key: Option<&Value>) {
        let serial = self.serials.remove(at);
        self.forget(serial, key);
    }

    fn enter(&mut self, serial: Serial, key: Option<&Value>) {
        self.keys.extend(key.and_then(Likeness::of).map(|it| (it, serial)));
        self.whole_keys.extend(key.and_then(Value::as_u64).map(|it| (it, serial)));
    }

    fn forget(&mut self, serial: Serial, key: Option<&Value>) {
        if let Some(likeness) = key.and_then(Likeness::of) {
            self.keys.remove(&(likeness, serial));
        }
        if let Some(number) = key.and_then(Value::as_u64) {
            self.whole_keys.remove(&(number, serial));
        }
    }

    /// In order, the places of all records that have this key, and perhaps of others.
    pub(super) fn candidates(&self, key: &Value) -> impl Iterator<Item = usize> {
        let alike = Likeness::of(key).map(|it| (it.clone(), 0)..=(it, Serial::MAX));
        let entries = alike.into_iter().flat_map(|range| self.keys.range(range));
        entries.filter_map(|(_, serial)| self.serials.binary_search(serial).ok())
    }

    pub(super) fn highest_key(&self) -> Option<u64> {
        self.whole_keys.last().map(|(key, _)| *key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::collection::Opened;
    use super::super::{Collection, Key, KeyForm, Record};
    use super::*;

    fn record(key: &Value) -> Record {
        Record::from_iter([("id".to_owned(), key.clone())])
    }

    fn scan(opened: &Opened<'_>, key: &Value) -> Option<usize> {
        opened.records().iter().position(|it| values::is_same(&it["id"], key))
    }

    #[test]
    fn the_index_agrees_with_a_scan_after_any_changes() {
        let keys = json!([
            0,
            "-0",
            1,
            2,
            "2",
            "02",
            2.0,
            2.5,
            3,
            9,
            "n1",
            "n2",
            "n4",
            "inf",
            true,
            "true",
            null,
            9_007_199_254_740_992_u64,
            9_007_199_254_740_993_u64,
        ]);
        let keys = keys.as_array().unwrap();
        for (seed, form) in
            [KeyForm::Number, KeyForm::Prefixed("n".into())].iter().cycle().take(40).enumerate()
        {
            let mut collection = Collection::named("/notes".into());
            let field = vec!["id".to_owned()];
            collection.key = Some(Key { field, aliases: Vec::new(), form: form.clone() });
            collection.fixtures.insert("/notes".into(), keys[2..4].iter().map(record).collect());
            let mut random = fastrand::Rng::with_seed(seed as u64);
            for _ in 0..60 {
                let mut opened = collection.open([]);
                let (held, key) = (opened.records().len(), &keys[random.usize(..keys.len())]);
                let at = (held > 0).then(|| random.usize(..held));
                let highest = opened.records().iter().filter_map(|it| it["id"].as_u64()).max();
                let mut numbered = (highest.unwrap_or(0) + 1..).map(|number| form.nth(number));
                let free =
                    numbered.find(|it| scan(&opened, it).is_none() && !opened.was_deleted(it));
                let made = opened.new_key(form);
                assert_eq!(Some(&made), free.as_ref(), "seed {seed}");
                match (random.u8(..4), at) {
                    (0, Some(at)) => drop(opened.remove(at)),
                    (1, at) => opened.put(at, record(key)),
                    (2, _) => opened.put(None, record(key)),
                    _ => opened.put(None, record(&made)),
                }
                for key in keys.iter().chain([&made]) {
                    assert_eq!(opened.with_key(key), scan(&opened, key), "seed {seed}: {key}");
                }
            }
        }
    }
}
