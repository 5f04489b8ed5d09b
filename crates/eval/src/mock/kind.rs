//! What the operations on one collection say about its records.

use serde_json::Value;
use toolkiln_base::words;
use toolkiln_runtime::fake::{Collection, Key, Record, values};
use toolkiln_schema::{Keyword, Types};

use super::call::{Call, Given};
use super::keys;
use super::rules::Verb;
use super::shape::{Found, Shape};
use super::target::Target;

/// An operation, and what it is about.
pub(super) struct Use<'c, 'a> {
    pub(super) at: usize,
    pub(super) call: &'c Call<'a>,
    pub(super) target: Target<'a>,
}

pub(super) struct Kind<'a> {
    pub(super) name: String,
    pub(super) noun: Vec<String>,
    pub(super) fields: Vec<(&'a str, Shape<'a>)>,
    pub(super) key: Option<Key>,
    /// The name of the argument that picks a record.
    pub(super) key_name: Option<&'a str>,
    pub(super) is_single: bool,
    pub(super) is_listed: bool,
    pub(super) is_created: bool,
    /// Some operation reads or lists it.
    pub(super) is_read: bool,
    /// The fullest account of a record.
    record: Option<Shape<'a>>,
    listed_examples: Vec<Record>,
}

impl<'a> Use<'_, 'a> {
    pub(super) fn reply(&self) -> Found<'a> {
        self.call.reply.unwrapped(&self.target.noun, &|_| false)
    }

    /// Where its reply has the records, if it lists the collection.
    pub(super) fn list(&self) -> Option<Found<'a>> {
        let Target { verb, item, is_plural, .. } = &self.target;
        let found = (verb.reads() && item.is_none()).then(|| self.reply())?;
        if found.is_list {
            return Some(found);
        }
        let inner = found.record.only_list().filter(|_| *is_plural || *verb == Verb::List)?;
        Some(Found { path: [found.path, inner.path].concat(), ..inner })
    }

    fn picks(&self) -> Option<Given<'a>> {
        let is_named = self.target.rule.is_guess() && self.list().is_none();
        let takes_key = is_named && !matches!(self.target.verb, Verb::Create | Verb::List);
        self.target.item.clone().or_else(|| keys::argument(self).filter(|_| takes_key))
    }
}

impl<'a> Kind<'a> {
    /// None if no operation does more than act on it.
    pub(super) fn of(uses: &[Use<'_, 'a>]) -> Option<Self> {
        let mut uses: Vec<_> =
            uses.iter().filter(|it| !matches!(it.target.verb, Verb::Act(_))).collect();
        // A read of one record knows it best.
        uses.sort_by_key(|it| {
            (it.target.rule.is_guess(), !it.target.verb.reads(), it.target.item.is_none())
        });
        let noun = uses.first()?.target.noun.clone();
        let lists: Vec<_> = uses.iter().filter_map(|it| Some((it.call, it.list()?))).collect();
        let reads = uses.iter().filter(|it| it.target.verb == Verb::Get && it.list().is_none());
        let mut records: Vec<_> = reads.map(|it| it.reply().record).take(1).collect();
        records.extend(lists.first().map(|(_, found)| found.record.clone()));
        let creates = || uses.iter().filter(|it| it.target.verb == Verb::Create);
        records.retain(|record| !record.members().is_empty());
        if records.is_empty() {
            records.extend(creates().map(|it| it.reply().record).find(|it| it.members().len() > 1));
        }
        let mut fields = Vec::<(&str, Shape<'_>)>::new();
        for (name, shape) in records.iter().flat_map(Shape::members) {
            if fields.iter().all(|(known, _)| *known != name) {
                fields.push((name, shape));
            }
        }
        // `GetMode` takes no key, so what `SetMode` takes is none.
        let is_unkeyed = |it: &&Use<'_, '_>| {
            it.target.verb == Verb::Get && it.list().is_none() && it.picks().is_none()
        };
        let has_unkeyed_read = uses.iter().any(is_unkeyed);
        let may_pick = |it: &&&Use<'_, '_>| {
            !has_unkeyed_read || it.target.item.is_some() || it.target.verb.reads()
        };
        let picker = uses.iter().filter(may_pick).find_map(|it| it.picks());
        let is_created = creates().next().is_some();
        let is_read = uses.iter().any(|it| it.target.verb.reads());
        let is_many = picker.is_some()
            || !lists.is_empty()
            || (is_created && (!is_read || uses.iter().any(|it| it.target.is_plural)));
        let listed = lists.first().and_then(|(call, it)| values::at(call.reply.example?, &it.path));
        let listed = listed.and_then(Value::as_array).into_iter().flatten();
        Some(Self {
            name: uses.first()?.target.collection.clone(),
            key: is_many.then(|| keys::of(picker.as_ref(), &noun, &fields)).flatten(),
            key_name: picker.map(|it| it.name),
            noun,
            fields,
            is_single: !is_many,
            is_listed: !lists.is_empty(),
            is_created,
            is_read,
            record: records.into_iter().next(),
            listed_examples: listed.filter_map(Value::as_object).cloned().collect(),
        })
    }

    /// The field that an argument of this name is about, as the record spells it.
    pub(super) fn field(&self, name: &str) -> Option<&'a str> {
        let named = |wanted: &str| {
            self.fields.iter().map(|(name, _)| *name).find(|name| words::folded(name) == wanted)
        };
        let name = words::folded(name);
        let short = || named(name.strip_prefix(&self.noun.concat()).or(name.strip_prefix("new"))?);
        named(&name).or_else(short)
    }

    /// `makes` says whether some operation makes or resets a record.
    pub(super) fn collection(&self, makes: bool) -> Collection {
        let mut collection = Collection::named(self.name.clone());
        collection.key.clone_from(&self.key);
        collection.is_single = self.is_single;
        // With no list there is no way to learn a key, so any will do.
        collection.is_open = !self.is_listed && !self.is_single;
        collection.blank = if makes { self.blank() } else { Record::new() };
        let whole = self.record.as_ref().and_then(|it| it.example?.as_object()).cloned();
        let mut examples = self.listed_examples.clone();
        match examples.first_mut() {
            Some(first) => whole.into_iter().flatten().for_each(|(name, value)| {
                first.entry(name).or_insert(value);
            }),
            None => examples.extend(whole),
        }
        for (mut example, number) in examples.into_iter().zip(1..) {
            let own = collection.key_of(&example).filter(|key| *key != "string").cloned();
            if let (Some(key), None, Some(_)) = (&self.key, own, self.key_name) {
                values::put_field(&mut example, &key.field, key.form.nth(number));
            }
            let own = collection.key_of(&example);
            if own.is_none() || collection.examples.iter().all(|it| collection.key_of(it) != own) {
                collection.examples.push(example);
            }
        }
        collection
    }

    /// Defaults, and plain values for what a record must have or the server would set.
    fn blank(&self) -> Record {
        let Some(record) = &self.record else { return Record::new() };
        let view = record.graph.certain(&record.ids);
        let field = |(name, shape): (&str, Shape<'_>)| {
            let (own, types) = (shape.graph.certain(&shape.ids), shape.types());
            let value = match own.value(Keyword::Default) {
                Some(default) => default.clone(),
                None if !view.requires(name) && !own.has(Keyword::ReadOnly) => return None,
                None if types.allows(Types::NULL) => Value::Null,
                None if types == Types::BOOLEAN => false.into(),
                None if types == Types::ARRAY => Value::Array(Vec::new()),
                None => shape.graph.sample(*shape.ids.first()?),
            };
            Some((name.to_owned(), value))
        };
        record.members().into_iter().filter_map(field).collect()
    }
}
