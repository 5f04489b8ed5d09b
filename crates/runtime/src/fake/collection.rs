//! Records of one kind: those that there are at the start, and what calls have made of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolkiln_base::is_default;

use super::{Path, values};

pub type Record = Map<String, Value>;
/// Records by their address: a collection's name with its placeholders filled in.
pub type Records = BTreeMap<String, Vec<Record>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Collection {
    /// A path such as `/boards/{board}/cards`, or the noun in the names of SOAP operations.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Key>,
    /// Each address has one record, as `/settings` does.
    #[serde(skip_serializing_if = "is_default")]
    pub is_single: bool,
    /// Any key names a record, until it is deleted.
    #[serde(skip_serializing_if = "is_default")]
    pub is_open: bool,
    /// The fields that a new record has without being sent them.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub blank: Record,
    /// What an address holds at the start, unless `fixtures` names it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Record>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fixtures: Records,
    #[serde(skip)]
    memory: Memory,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    pub field: Path,
    /// Other fields that a record may be asked for by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    pub form: KeyForm,
}

/// What a new record's key looks like.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyForm {
    Number,
    /// This text, then a number.
    Prefixed(String),
    /// This text with a number over its end, which keeps its length and most patterns.
    Like(String),
}

impl KeyForm {
    pub fn nth(&self, number: u64) -> Value {
        match self {
            Self::Number => number.into(),
            Self::Prefixed(prefix) => format!("{prefix}{number}").into(),
            Self::Like(example) => {
                let number = number.to_string();
                let kept = example.chars().count().saturating_sub(number.len());
                example.chars().take(kept).chain(number.chars()).collect::<String>().into()
            }
        }
    }
}

#[derive(Debug, Default)]
struct Memory(Mutex<Changed>);

/// A copy of a collection starts afresh.
impl Clone for Memory {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Debug, Default)]
pub(super) struct Changed {
    records: Records,
    /// Addresses and keys, so that a deleted key is neither given out again nor made up.
    deleted: BTreeSet<(String, String)>,
}

/// One address, locked for the length of a call.
pub(super) struct Opened<'c> {
    pub(super) collection: &'c Collection,
    address: String,
    changed: MutexGuard<'c, Changed>,
}

impl Collection {
    pub fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn key_of<'r>(&self, record: &'r Record) -> Option<&'r Value> {
        values::field(record, &self.key.as_ref()?.field)
    }

    /// What `address` holds before any call.
    pub fn initial(&self, address: &str) -> &[Record] {
        self.fixtures.get(address).unwrap_or(&self.examples)
    }

    /// What each address that a call has written to holds now.
    pub fn changed(&self) -> Records {
        self.lock().records.clone()
    }

    fn lock(&self) -> MutexGuard<'_, Changed> {
        self.memory.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn open(&self, parents: impl IntoIterator<Item = String>) -> Opened<'_> {
        let (mut address, mut rest) = (String::new(), self.name.as_str());
        for parent in parents {
            let Some((before, after)) = rest.split_once('{') else { break };
            address.extend([before, &parent.replace('/', "%2F")]);
            rest = after.split_once('}').map_or("", |(_, after)| after);
        }
        Opened { collection: self, address: address + rest, changed: self.lock() }
    }
}

impl Opened<'_> {
    pub(super) fn records(&self) -> &[Record] {
        let changed = self.changed.records.get(&self.address);
        changed.map_or_else(|| self.collection.initial(&self.address), Vec::as_slice)
    }

    pub(super) fn records_mut(&mut self) -> &mut Vec<Record> {
        let initial = || self.collection.initial(&self.address).to_vec();
        self.changed.records.entry(self.address.clone()).or_insert_with(initial)
    }

    /// The place of the record with this key, or else of the first that has it as an alias.
    pub(super) fn find(&self, wanted: Option<&Value>) -> Option<usize> {
        if self.collection.is_single {
            return (!self.records().is_empty()).then_some(0);
        }
        let (wanted, aliases) = (wanted?, &self.collection.key.as_ref()?.aliases);
        let is_wanted = |value: &Value| values::is_same(value, wanted);
        let has_alias = |it: &Record| aliases.iter().filter_map(|name| it.get(name)).any(is_wanted);
        self.with_key(wanted).or_else(|| self.records().iter().position(has_alias))
    }

    pub(super) fn with_key(&self, wanted: &Value) -> Option<usize> {
        let mut keys = self.records().iter().map(|record| self.collection.key_of(record));
        keys.position(|key| key.is_some_and(|key| values::is_same(key, wanted)))
    }

    /// The record that an open collection has for a key that it has not met.
    pub(super) fn made_up(&self, wanted: Option<&Value>) -> Option<Record> {
        let Collection { is_open, examples, blank, key, .. } = self.collection;
        let wanted = wanted.filter(|wanted| *is_open && !self.was_deleted(wanted))?;
        let mut record = examples.first().unwrap_or(blank).clone();
        values::put_field(&mut record, &key.as_ref()?.field, wanted.clone());
        Some(record)
    }

    pub(super) fn remove(&mut self, at: usize) -> Record {
        let record = self.records_mut().remove(at);
        let key = self.collection.key_of(&record).and_then(values::text);
        self.changed.deleted.extend(key.map(|key| (self.address.clone(), key)));
        record
    }

    pub(super) fn was_deleted(&self, key: &Value) -> bool {
        let entry = values::text(key).map(|key| (self.address.clone(), key));
        entry.is_some_and(|entry| self.changed.deleted.contains(&entry))
    }

    /// The same calls always give the same keys.
    pub(super) fn new_key(&self, form: &KeyForm) -> Value {
        let numbers = self.records().iter().filter_map(|it| self.collection.key_of(it)?.as_u64());
        let last = numbers.max().filter(|last| *last < u64::MAX / 2).unwrap_or(0);
        let is_free = |key: &Value| self.with_key(key).is_none() && !self.was_deleted(key);
        (last + 1..).map(|number| form.nth(number)).find(is_free).unwrap_or_default()
    }
}
