//! Records of one kind: those that there are at the start, and what calls have made of them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::{Mutex, MutexGuard, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolkiln_base::is_default;

use super::index::Index;
use super::{Path, values};

/// What calls may add to one collection, since a server with a mock may run for weeks.
const MAX_BYTES: usize = 64 << 20;

pub type Record = Map<String, Value>;
/// Records by their address: a collection's name with its placeholders filled in.
pub type Records = BTreeMap<String, Vec<Record>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    pub field: Path,
    /// Other fields that a record may be asked for by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    pub form: KeyForm,
}

/// What a new record's key looks like.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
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
    /// The made-up records that calls have written to, as they were before that.
    adopted: Records,
    /// The weight of all of these.
    bytes: usize,
    /// Of the addresses that have fixtures or were written to. A read may name any other.
    indexes: BTreeMap<String, Index>,
}

/// One address, locked for the length of a call.
pub(super) struct Opened<'c> {
    pub(super) collection: &'c Collection,
    address: String,
    changed: MutexGuard<'c, Changed>,
    index: Index,
}

impl Drop for Opened<'_> {
    fn drop(&mut self) {
        if self.is_written() || self.collection.fixtures.contains_key(&self.address) {
            self.changed.indexes.insert(take(&mut self.address), take(&mut self.index));
        }
    }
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

    /// The records that an open collection made up for a call to change, as they were before it.
    pub fn adopted(&self) -> Records {
        self.lock().adopted.clone()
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
        let (address, mut changed) = (address + rest, self.lock());
        let index = changed.indexes.remove(&address).unwrap_or_else(|| {
            let mut index = Index::default();
            self.initial(&address).iter().for_each(|record| index.push(self.key_of(record)));
            index
        });
        Opened { collection: self, address, changed, index }
    }
}

impl Opened<'_> {
    pub(super) fn records(&self) -> &[Record] {
        let changed = self.changed.records.get(&self.address);
        changed.map_or_else(|| self.collection.initial(&self.address), Vec::as_slice)
    }

    fn records_mut(&mut self) -> &mut Vec<Record> {
        let Changed { records, bytes, .. } = &mut *self.changed;
        records.entry(self.address.clone()).or_insert_with(|| {
            let initial = self.collection.initial(&self.address);
            *bytes += self.address.len() + initial.iter().map(values::weight).sum::<usize>();
            initial.to_vec()
        })
    }

    pub(super) fn is_full(&self) -> bool {
        self.changed.bytes >= MAX_BYTES
    }

    /// Whether a call has stored anything at this address.
    pub(super) fn is_written(&self) -> bool {
        self.changed.records.contains_key(&self.address)
    }

    /// Stores `record` in place of the one `at`, or else last.
    pub(super) fn put(&mut self, at: Option<usize>, record: Record) {
        let key = self.collection.key_of(&record);
        match at.and_then(|at| Some((at, self.collection.key_of(self.records().get(at)?).cloned())))
        {
            Some((at, old)) => self.index.rekey(at, old.as_ref(), key),
            None => self.index.push(key),
        }
        let (added, records) = (values::weight(&record), self.records_mut());
        let freed = if let Some(held) = at.and_then(|at| records.get_mut(at)) {
            values::weight(&std::mem::replace(held, record))
        } else {
            records.push(record);
            0
        };
        self.changed.bytes = (self.changed.bytes + added).saturating_sub(freed);
    }

    /// Stores a made-up record as one that was there all along, and gives its place.
    pub(super) fn adopt(&mut self, record: Record) -> usize {
        self.changed.bytes += values::weight(&record);
        self.changed.adopted.entry(self.address.clone()).or_default().push(record.clone());
        self.put(None, record);
        self.records().len() - 1
    }

    /// The place of the record with this key, or else of the first that has it as an alias.
    pub(super) fn find(&self, wanted: Option<&Value>) -> Option<usize> {
        if self.collection.is_single {
            return (!self.records().is_empty()).then_some(0);
        }
        let (wanted, aliases) = (wanted?, &self.collection.key.as_ref()?.aliases);
        let is_wanted = |value: &Value| values::is_same(value, wanted);
        let has_alias = |it: &Record| aliases.iter().filter_map(|name| it.get(name)).any(is_wanted);
        let by_alias = || aliases.first().and_then(|_| self.records().iter().position(has_alias));
        self.with_key(wanted).or_else(by_alias)
    }

    pub(super) fn with_key(&self, wanted: &Value) -> Option<usize> {
        let key_at = |at: usize| self.collection.key_of(self.records().get(at)?);
        let is_wanted = |at: &usize| key_at(*at).is_some_and(|key| values::is_same(key, wanted));
        self.index.candidates(wanted).find(is_wanted)
    }

    pub(super) fn place_of(&self, record: &Record) -> Option<usize> {
        let records = self.records();
        let by_key = |key| self.index.candidates(key).find(|at| records.get(*at) == Some(record));
        let scan = || records.iter().position(|held| held == record);
        self.collection.key_of(record).and_then(by_key).or_else(scan)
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
        self.index.remove(at, self.collection.key_of(&record));
        let key = self.collection.key_of(&record).and_then(values::text);
        let kept = key.as_ref().map_or(0, |key| self.address.len() + key.len());
        let is_new =
            key.is_some_and(|key| self.changed.deleted.insert((self.address.clone(), key)));
        let bytes = self.changed.bytes + if is_new { kept } else { 0 };
        self.changed.bytes = bytes.saturating_sub(values::weight(&record));
        record
    }

    pub(super) fn was_deleted(&self, key: &Value) -> bool {
        let entry = values::text(key).map(|key| (self.address.clone(), key));
        entry.is_some_and(|entry| self.changed.deleted.contains(&entry))
    }

    /// The same calls always give the same keys.
    pub(super) fn new_key(&mut self, form: &KeyForm) -> Value {
        let first = 1 + self.index.highest_key().filter(|last| *last < u64::MAX / 2).unwrap_or(0);
        let known = &self.index.taken;
        let known = if known.contains(&first) { known.clone() } else { first..first };
        let is_free = |key: &Value| !self.was_deleted(key) && self.with_key(key).is_none();
        let number = (known.end..).find(|number| is_free(&form.nth(*number))).unwrap_or_default();
        self.index.taken = known.start..number;
        form.nth(number)
    }
}
