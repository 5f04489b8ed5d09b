//! Filters a collection, cuts a page from it, and says where the next one starts.

use std::cmp::Ordering;

use http::{HeaderName, HeaderValue};
use serde_json::Value;
use toolkiln_base::wire::PagingKind;
use toolkiln_base::words;

use super::apply::Refusal;
use super::collection::Opened;
use super::{Filter, Pages, Record, Sample, Shows, Test, values};
use crate::Response;
use crate::follow::page::{HAS_MORE, IS_LAST, NEXT_CURSORS, NEXT_URLS, PAGE_COUNTS, TOTALS};

pub(super) struct Page<'a> {
    pages: &'a Pages,
    records: Vec<Record>,
    total: usize,
    size: Option<usize>,
    position: Option<Value>,
    /// The position of the next page, if there is one.
    next: Option<Value>,
}

fn passes(record: &Record, Filter { field, test, .. }: &Filter, wanted: &Value) -> bool {
    let held: Vec<_> = match field.is_empty() {
        true => record.values().flat_map(values::leaves).collect(),
        false => values::field(record, field).map(values::leaves).unwrap_or_default(),
    };
    let lower = |value| values::text(value).unwrap_or_default().to_lowercase();
    let holds = |held, wanted| {
        let order = values::order(held, wanted);
        match test {
            Test::Equals => values::is_same(held, wanted),
            Test::Contains => lower(held).contains(&lower(wanted)),
            Test::AtLeast => order.is_some_and(Ordering::is_ge),
            Test::AtMost => order.is_some_and(Ordering::is_le),
            Test::Above => order.is_some_and(Ordering::is_gt),
            Test::Below => order.is_some_and(Ordering::is_lt),
        }
    };
    let wanted = values::leaves(wanted);
    let asks_for_all =
        *test == Test::Equals && wanted.iter().any(|it| *it == "all" || *it == "any");
    asks_for_all
        || wanted.is_empty()
        || wanted.iter().any(|wanted| held.iter().any(|held| holds(held, wanted)))
}

fn whole(value: &Value) -> Option<usize> {
    values::text(value)?.parse().ok()
}

pub(super) fn page<'a>(
    opened: &Opened<'_>,
    filters: &[Filter],
    pages: &'a Pages,
    arguments: &Value,
) -> Result<Page<'a>, Refusal> {
    let given = |path| values::at(arguments, path).filter(|value| *value != "");
    let all = opened.records();
    let asked: Vec<_> = filters.iter().filter_map(|it| Some((it, given(&it.argument)?))).collect();
    let is_wanted = |at: &usize| asked.iter().all(|(it, wanted)| passes(&all[*at], it, wanted));
    // Without a filter, no record outside the page is looked at.
    let matches = (!asked.is_empty()).then(|| Vec::from_iter((0..all.len()).filter(is_wanted)));
    let total = matches.as_ref().map_or(all.len(), Vec::len);
    let nth_match = |n: usize| &all[matches.as_ref().map_or(n, |places| places[n])];
    let matches_before =
        |end| matches.as_ref().map_or(end, |it| it.partition_point(|at| *at < end));
    let size = pages.size.as_deref().and_then(given).and_then(whole).filter(|size| *size > 0);
    let size = size.or(pages.usual_size);
    let kind = pages.position.as_ref().map(|(kind, _)| *kind);
    let position = pages.position.as_ref().and_then(|(_, path)| given(path));
    let is_by_key = kind == Some(PagingKind::Cursor) && opened.collection.key.is_some();
    let skipped = match position {
        None => Some(0),
        Some(cursor) if is_by_key => after(opened, cursor).map(matches_before),
        Some(number) => whole(number).map(|number| number.saturating_sub(pages.first)),
    };
    let skipped = skipped.ok_or_else(|| {
        Refusal(400, "the mock gave out no such position in this list".to_owned())
    })?;
    let room = size.unwrap_or(usize::MAX);
    let is_counted_in_pages = kind == Some(PagingKind::Page);
    let start = if is_counted_in_pages { skipped.saturating_mul(room) } else { skipped };
    let records: Vec<_> = (start..total).take(room).map(nth_match).cloned().collect();
    let end = start.saturating_add(records.len());
    let next = records.last().filter(|_| end < total).and_then(|last| match kind {
        _ if is_by_key => opened.collection.key_of(last).cloned(),
        Some(PagingKind::Page) => Some((pages.first + skipped + 1).into()),
        _ => Some((pages.first + end).into()),
    });
    Ok(Page { pages, records, total, size, position: position.cloned(), next })
}

/// A cursor is the key of a page's last record, which may have been deleted since.
fn after(opened: &Opened<'_>, cursor: &Value) -> Option<usize> {
    let is_later = |record| {
        let order = opened.collection.key_of(record).and_then(|key| values::order(key, cursor));
        order.is_some_and(Ordering::is_gt)
    };
    let records = opened.records();
    let later = || records.iter().position(is_later).unwrap_or(records.len());
    opened.with_key(cursor).map(|at| at + 1).or_else(|| opened.was_deleted(cursor).then(later))
}

impl Page<'_> {
    pub(super) fn respond(mut self, sample: &Sample, shows: &Shows, only: &[String]) -> Response {
        let mut content = sample.content.clone().unwrap_or_default();
        if let Shows::Records(path) = shows {
            // Emptied first, so that no field of a record is taken for a sign of paging.
            values::put(&mut content, path, Value::Array(Vec::new()));
            self.correct("", &mut content);
            for record in self.records.iter_mut().filter(|_| !only.is_empty()) {
                record.retain(|name, _| only.contains(name));
            }
            values::put(&mut content, path, std::mem::take(&mut self.records).into());
        }
        let mut response = sample.with(Some(content));
        // The reply's own schema may have no place for these.
        let Some((kind, _)) = &self.pages.position else { return response };
        let next = match kind {
            PagingKind::Cursor => "x-next-cursor",
            PagingKind::Page => "x-next-page",
            PagingKind::Offset => "x-next-offset",
        };
        let more = ("x-pagination-has-more", Some(self.next.is_some().to_string()));
        for (name, text) in [more, (next, self.next.as_ref().and_then(values::text))] {
            let value = text.and_then(|text| HeaderValue::from_str(&text).ok());
            response.headers.extend(value.map(|value| (HeaderName::from_static(name), value)));
        }
        response
    }

    /// Makes what the sample says around its records true of this page.
    fn correct(&self, parent: &str, envelope: &mut Value) {
        let name_of = |path: &Vec<String>| path.last().map(|name| words::folded(name));
        let own = self.pages.position.as_ref().and_then(|(_, path)| name_of(path));
        let size = self.pages.size.as_ref().and_then(name_of);
        let next_own = format!("next{}", own.as_deref().unwrap_or_default());
        let is_cursor = matches!(self.pages.position, Some((PagingKind::Cursor, _)));
        for (name, value) in envelope.as_object_mut().into_iter().flatten() {
            let name = words::folded(name);
            let long = format!("{parent}{name}");
            let is = |names: &[&str]| names.contains(&&*name) || names.contains(&&*long);
            let is_own = own.as_ref() == Some(&name);
            let next = || match (&self.next, value.is_string()) {
                (Some(next), true) => values::text(next).into(),
                (next, _) => next.clone().into(),
            };
            *value = match () {
                () if value.is_object() && self.next.is_none() && is(NEXT_URLS) => Value::Null,
                () if value.is_object() => {
                    self.correct(&name, value);
                    continue;
                }
                () if value.is_array() => continue,
                () if is(TOTALS) || is(&["count"]) && !is_own => self.total.into(),
                () if is(PAGE_COUNTS) => self.size.map_or(1, |it| self.total.div_ceil(it)).into(),
                () if is(HAS_MORE) => self.next.is_some().into(),
                () if is(IS_LAST) && value.is_boolean() => self.next.is_none().into(),
                () if own.is_some() && (is(NEXT_CURSORS) || is(&[&next_own])) => next(),
                () if is_own && is_cursor => next(),
                () if is(NEXT_URLS) || is(NEXT_CURSORS) || name.starts_with("prev") => Value::Null,
                () if is_own => self.position.clone().unwrap_or(self.pages.first.into()),
                () if size.as_ref() == Some(&name) => self.size.unwrap_or(self.total).into(),
                () => continue,
            };
        }
    }
}
