//! What a reply says about its paging, wherever and however it spells it.

use std::borrow::Cow;

use toolkiln_base::words;

use crate::json_text::Json;
use crate::reply::Reply;

const MAX_DEPTH: usize = 3;
const MAX_MEMBERS: usize = 200;
/// Such a list can be longer than an empty page of records.
const ASIDES: &[&str] = &["errors", "included", "links", "sort", "warnings"];
const RECORDS: &[&str] =
    &["content", "data", "entries", "items", "records", "results", "rows", "value", "values"];

/// A value in a header, or in the body outside its records.
struct Sign<'r> {
    /// Without case or punctuation.
    name: String,
    /// The same with its parent's name in front: `paging.next.after` is `nextafter`.
    long_name: String,
    /// None for null, and for empty text.
    text: Option<Cow<'r, str>>,
}

pub(super) struct Signs<'r> {
    /// The shallowest are first.
    signs: Vec<Sign<'r>>,
    /// The body if it is a list, or else its list with a usual name, or else its largest.
    pub(super) records: Option<Json<'r>>,
}

impl<'r> Signs<'r> {
    pub(super) fn of(reply: &'r Reply) -> Self {
        let mut found = Self { signs: Vec::new(), records: reply.json().filter(|it| it.is_list()) };
        for (name, value) in &reply.headers {
            let name = name.strip_prefix("x-").unwrap_or(name);
            let (parent, own) = name.split_once('-').unwrap_or(("", name));
            // In `next-page` the first word is no parent, and `page` alone would mislead.
            let own = if ["ms", "pagination"].contains(&parent) { own } else { name };
            found.add("", own, value.as_str().map(Cow::Borrowed));
        }
        let mut level: Vec<_> =
            reply.json().map(|body| (Cow::Borrowed(""), body)).into_iter().collect();
        let mut best = None;
        for depth in 0..MAX_DEPTH {
            for (parent, object) in std::mem::take(&mut level).into_iter().take(MAX_MEMBERS) {
                for (name, value) in object.members().take(MAX_MEMBERS) {
                    if value.is_object() {
                        level.push((name, value));
                    } else if !value.is_list() {
                        found.add(&parent, &name, value.scalar());
                    } else if !is_among(ASIDES, &name) {
                        let rank = Some((depth == 0 && is_among(RECORDS, &name), value.0.len()));
                        if rank > best {
                            (best, found.records) = (rank, Some(value));
                        }
                    }
                }
            }
        }
        found
    }

    fn add(&mut self, parent: &str, name: &str, text: Option<Cow<'r, str>>) {
        let name = words::folded(name);
        let long_name = words::folded(parent) + &name;
        self.signs.push(Sign { name, long_name, text: text.filter(|text| !text.is_empty()) });
    }

    /// The value of the first of `names` that is there. The inner `None` is a value that says "none".
    pub(super) fn find(&self, names: &[&str]) -> Option<Option<&str>> {
        let mut found = names.iter().filter_map(|name| {
            self.signs.iter().find(|sign| sign.name == *name || sign.long_name == *name)
        });
        found.next().map(|sign| sign.text.as_deref())
    }

    /// Like [`find`](Self::find), for where the next page starts. Some APIs end with `false`, 0 or -1.
    pub(super) fn position(&self, names: &[&str]) -> Option<Option<&str>> {
        Some(self.find(names)?.filter(|text| !["false", "0", "-1"].contains(text)))
    }

    pub(super) fn count(&self) -> Option<u64> {
        Some(self.records?.items().count() as u64)
    }

    pub(super) fn number(&self, names: &[&str]) -> Option<u64> {
        names.iter().find_map(|name| self.find(&[name])??.parse().ok())
    }

    pub(super) fn flag(&self, names: &[&str]) -> Option<bool> {
        names.iter().find_map(|name| self.find(&[name])??.parse().ok())
    }
}

fn is_among(names: &[&str], name: &str) -> bool {
    names.contains(&words::folded(name).as_str())
}
