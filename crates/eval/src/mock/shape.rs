//! What a reply or an argument looks like, by its schema or else by its example.

use serde_json::Value;
use toolkiln_base::words;
use toolkiln_runtime::fake::Path;
use toolkiln_schema::{Graph, Keyword, SchemaId, Types, View};

const WRAPPERS: &[&str] = &[
    "content", "data", "embedded", "entries", "hits", "item", "items", "list", "payload", "record",
    "records", "response", "result", "results", "return", "rows", "value", "values",
];
const ASIDES: &[&str] = &["errors", "included", "links", "messages", "sort", "warnings"];
/// An object with more members than this is a record itself.
const MAX_AROUND_RECORD: usize = 6;
const MAX_AROUND_LIST: usize = 14;
const MAX_WRAPPERS: usize = 3;

#[derive(Clone)]
pub(super) struct Shape<'a> {
    pub(super) graph: &'a Graph,
    pub(super) ids: Vec<SchemaId>,
    pub(super) example: Option<&'a Value>,
}

/// Where the records are in a shape.
pub(super) struct Found<'a> {
    pub(super) path: Path,
    pub(super) record: Shape<'a>,
    pub(super) is_list: bool,
}

impl<'a> Shape<'a> {
    /// What its schemas say in any of their alternatives.
    pub(super) fn view(&self) -> View<'a> {
        self.graph.possible(&self.ids)
    }

    pub(super) fn types(&self) -> Types {
        match (self.graph.either_type(&self.ids), self.example) {
            (Types::ANY, Some(example)) if !example.is_null() => Types::of(example),
            (types, _) => types,
        }
    }

    pub(super) fn is_scalar(&self) -> bool {
        let can_be = |types| self.types() & types != Types::NONE;
        can_be(Types::STRING | Types::NUMBER | Types::BOOLEAN)
    }

    pub(super) fn members(&self) -> Vec<(&'a str, Self)> {
        let of = |name: &'a str, ids| {
            let example = self.example.and_then(|example| example.get(name));
            (name, Self { graph: self.graph, ids, example })
        };
        let declared = self.view().properties();
        if !declared.is_empty() {
            return declared.into_iter().map(|(name, ids)| of(name, ids.into_vec())).collect();
        }
        let shown = self.example.and_then(Value::as_object).into_iter().flatten();
        shown.map(|(name, _)| of(name, Vec::new())).collect()
    }

    pub(super) fn item(&self) -> Option<Self> {
        let ids = self.view().each(Keyword::Items);
        let example = self.example.and_then(|example| example.get(0));
        (!ids.is_empty() || example.is_some()).then_some(Self { graph: self.graph, ids, example })
    }

    pub(super) fn is_record(&self) -> bool {
        self.types().is_just(Types::OBJECT) || !self.members().is_empty()
    }

    fn listed_record(&self) -> Option<Self> {
        self.item().filter(Self::is_record)
    }

    /// The record or records inside whatever wraps them. `is_field` tells the names of a record's
    /// own fields, which wrap nothing.
    pub(super) fn unwrapped(&self, noun: &[String], is_field: &dyn Fn(&str) -> bool) -> Found<'a> {
        let mut found = Found { path: Vec::new(), record: self.clone(), is_list: false };
        for _ in 0..=MAX_WRAPPERS {
            if let Some(record) = found.record.listed_record() {
                return Found { record, is_list: true, ..found };
            }
            let members = found.record.members();
            let holds_records = |shape: &Self| shape.is_record() || shape.listed_record().is_some();
            let wraps = |(name, shape): &&(&str, Self)| {
                let room = if shape.item().is_some() { MAX_AROUND_LIST } else { MAX_AROUND_RECORD };
                let is_named = is_wrapper(name, noun) && members.len() <= room;
                (is_named || members.len() == 1) && !is_field(name) && holds_records(shape)
            };
            let has_id = members.iter().any(|(name, _)| name.eq_ignore_ascii_case("id"));
            let Some((name, inner)) = members.iter().find(wraps).filter(|_| !has_id) else { break };
            found.path.push((*name).to_owned());
            found.record = inner.clone();
        }
        found
    }

    /// Its one list of records, whatever that is called.
    pub(super) fn only_list(&self) -> Option<Found<'a>> {
        let members = Some(self.members()).filter(|all| all.len() <= MAX_AROUND_LIST)?;
        let mut lists = members.iter().filter(|(name, _)| !ASIDES.contains(&&*words::folded(name)));
        let mut next = || lists.find_map(|(name, shape)| Some((*name, shape.listed_record()?)));
        let (name, record) = next().filter(|_| next().is_none())?;
        Some(Found { path: vec![name.to_owned()], record, is_list: true })
    }
}

/// The planner leaves short words alone, and `ids` is a common argument.
pub(super) fn singular(mut noun: Vec<String>) -> Vec<String> {
    noun.last_mut().filter(|last| *last == "ids").map(String::pop);
    toolkiln_plan::singular(noun)
}

fn is_wrapper(name: &str, noun: &[String]) -> bool {
    let words = words::lower(name);
    let ends_as_wrapper = words.last().is_some_and(|last| WRAPPERS.contains(&last.as_str()));
    let is_suffix =
        words.last().is_some_and(|last| ["list", "response", "result"].contains(&&**last));
    (ends_as_wrapper && (words.len() == 1 || is_suffix))
        || (!noun.is_empty() && singular(words).last() == noun.last())
}
