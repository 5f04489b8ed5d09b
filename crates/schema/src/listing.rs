//! The schema that clients are shown: portable, self-contained and bounded.

use foldhash::HashMap;
use serde::Serialize;
use serde_json::Value;
use toolkiln_base::wire::soap::Layout;
use toolkiln_base::{prose, steering, text};

use crate::files::file_argument;
use crate::{Graph, Keyword, Operand, SchemaId, Slot, Types, View};

/// The most that a listed schema takes as compact JSON.
pub const MAX_LISTED_BYTES: usize = 16 * 1024;
const MAX_DESCRIPTION_BYTES: usize = 500;

/// One way to write a schema, and how large the result may be.
#[derive(Clone, Copy)]
struct Detail {
    /// How many levels of members are spelled out.
    depth: usize,
    /// How many levels have descriptions, and how long each may be.
    described: (usize, usize),
    enum_values: usize,
    bytes: usize,
}

/// From the fullest to the barest. Words go before structure does, since a call needs structure.
const DETAILS: [Detail; 10] = {
    const fn detail(
        depth: usize,
        described: (usize, usize),
        enum_values: usize,
        bytes: usize,
    ) -> Detail {
        Detail { depth, described, enum_values, bytes }
    }
    // The server adds one argument of its own.
    const MOST: usize = MAX_LISTED_BYTES - 256;
    [
        detail(10, (10, MAX_DESCRIPTION_BYTES), 300, 5 * 1024),
        detail(10, (10, 160), 300, 10 * 1024),
        detail(10, (2, 160), 100, MOST),
        detail(10, (0, 0), 40, MOST),
        detail(5, (2, 100), 40, MOST),
        detail(3, (2, 100), 40, MOST),
        detail(2, (2, 100), 40, MOST),
        detail(2, (0, 0), 12, MOST),
        detail(1, (1, 100), 12, MOST),
        detail(1, (0, 0), 0, MOST),
    ]
};

const SHOWN: [Keyword; 16] = [
    Keyword::Format,
    Keyword::Default,
    Keyword::Minimum,
    Keyword::Maximum,
    Keyword::ExclusiveMinimum,
    Keyword::ExclusiveMaximum,
    Keyword::MultipleOf,
    Keyword::MinLength,
    Keyword::MaxLength,
    Keyword::Pattern,
    Keyword::MinItems,
    Keyword::MaxItems,
    Keyword::UniqueItems,
    Keyword::ContentEncoding,
    Keyword::ContentMediaType,
    Keyword::Deprecated,
];

/// Writes listed schemas. It remembers cleaned descriptions, so use one for all of an API's tools.
pub struct Lister<'a> {
    graph: &'a Graph,
    /// By the address of the text, which many tools share.
    cleaned: HashMap<usize, String>,
    out: Vec<u8>,
    detail: Detail,
    ancestors: Vec<SchemaId>,
    is_cut: bool,
}

/// The attempt does not fit.
struct Overflow;

impl<'a> Lister<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            cleaned: HashMap::default(),
            out: Vec::new(),
            detail: DETAILS[0],
            ancestors: Vec::new(),
            is_cut: false,
        }
    }

    /// The fullest schema for `slots` that fits, as JSON. It may accept more than the tool does.
    pub fn list(&mut self, slots: &[Slot<'a>]) -> &[u8] {
        let mut fits = DETAILS.into_iter().any(|detail| self.attempt(slots, detail, true).is_ok());
        // Even bare names can overflow. Then required arguments go first, and as many as fit are listed.
        let mut some = slots.to_vec();
        some.sort_by_key(|slot| !slot.required);
        while !fits {
            some.truncate(some.len() * 3 / 4);
            fits = self.attempt(&some, self.detail, false).is_ok();
        }
        &self.out
    }

    /// Whether the last list left out members, values or descriptions.
    pub fn was_cut(&self) -> bool {
        self.is_cut
    }

    fn attempt(
        &mut self,
        slots: &[Slot<'a>],
        detail: Detail,
        complete: bool,
    ) -> Result<(), Overflow> {
        self.detail = detail;
        self.is_cut = !complete || detail.described.0 < DETAILS[0].depth;
        self.ancestors.clear();
        self.out.clear();
        self.raw(r#"{"type":"object","properties":{"#);
        for slot in slots {
            self.key(slot.name);
            self.schema(&[slot.schema], slot.description, 1)?;
        }
        self.raw("}");
        self.required(slots.iter().filter(|slot| slot.required).map(|slot| slot.name).collect());
        if complete {
            self.member("additionalProperties", &false);
        }
        self.close()
    }

    fn schema(
        &mut self,
        ids: &[SchemaId],
        words: Option<&'a str>,
        level: usize,
    ) -> Result<(), Overflow> {
        let view = self.graph.certain(ids);
        let repeats = ids.iter().any(|id| self.ancestors.contains(id));
        let has_members = view.has(Keyword::Properties) || !view.alternatives().is_empty();
        let is_cut =
            repeats || self.ancestors.len() > 40 || (has_members && level >= self.detail.depth);
        let types = match view.types() {
            Types::ANY if is_cut || view.has(Keyword::Enum) || view.has(Keyword::Properties) => {
                ids.iter().fold(Types::ANY, |types, id| types & self.graph.meant_types(*id))
            }
            types => types,
        };
        self.raw("{");
        if let (true, Value::Object(file)) = (view.has(Keyword::File), &*FILE) {
            file.iter().for_each(|(key, value)| self.member(key, value));
            self.description(words.or(view.text(Keyword::Description)), level, "");
            return self.close();
        }
        if let Some(names) = types.to_value().filter(|_| types != Types::NONE) {
            self.member("type", &names);
        }
        let values = view.value(Keyword::Enum).and_then(Value::as_array);
        let too_many_values = values.is_some_and(|values| {
            values.len() > self.detail.enum_values || !values.iter().all(is_showable)
        });
        self.is_cut |= is_cut || too_many_values;
        let choices = if let Some(Layout::Complex(complex)) = view.layout() {
            complex.choices_note()
        } else {
            String::new()
        };
        let note = match (repeats, is_cut, too_many_values) {
            (true, ..) => "Nests: it has the shape of an enclosing value.",
            (_, true, _) => "Its fields are not listed.",
            (.., true) => "One of a fixed set of values.",
            _ => &choices,
        };
        self.description(words.or(view.text(Keyword::Description)), level, note);
        if let Some(values) = values.filter(|_| !too_many_values) {
            self.member("enum", values);
        }
        self.constraints(&view);
        let is_array = types != Types::ANY && types.allows(Types::ARRAY);
        if is_cut {
            if is_array {
                self.raw(r#","items":{}"#);
            }
            return self.close();
        }
        let outer = self.ancestors.len();
        self.ancestors.extend(ids.iter().filter(|id| self.graph[**id].children().next().is_some()));
        self.members(&view, is_array, level)?;
        self.ancestors.truncate(outer);
        self.close()
    }

    fn constraints(&mut self, view: &View<'a>) {
        if self.detail.enum_values == 0 {
            return;
        }
        let mut written = Vec::new();
        for (keyword, operand) in view.parts().flat_map(|part| part.entries()) {
            if SHOWN.contains(&keyword) && !written.contains(&keyword) {
                written.push(keyword);
                match operand {
                    Operand::Text(words) => self.member(keyword.name(), &text::visible(words)),
                    Operand::Value(value) if is_showable(value) => {
                        self.member(keyword.name(), value)
                    }
                    Operand::Value(_) => {}
                    _ => self.member(keyword.name(), &true),
                }
            }
        }
    }

    fn members(&mut self, view: &View<'a>, is_array: bool, level: usize) -> Result<(), Overflow> {
        let graph = self.graph;
        let is_input = |ids: &[SchemaId]| {
            !ids.iter().any(|id| graph.is_read_only(*id) || *id == SchemaId::NOTHING)
        };
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            view.properties().into_iter().partition(|(_, ids)| is_input(ids));
        if !inputs.is_empty() {
            self.key("properties");
            self.raw("{");
            for (name, ids) in &inputs {
                self.key(name);
                self.schema(ids, None, level + 1)?;
            }
            self.raw("}");
        }
        let mut required = view.required();
        required.retain(|name| outputs.iter().all(|(output, _)| output != name));
        self.required(required);

        let additional = view.each(Keyword::AdditionalProperties);
        if additional.contains(&SchemaId::NOTHING) {
            if !view.has(Keyword::PatternProperties) {
                self.member("additionalProperties", &false);
            }
        } else if additional.iter().any(|id| *id != SchemaId::ANY) {
            self.key("additionalProperties");
            self.schema(&additional, None, level + 1)?;
        }
        let prefix =
            view.parts().map(|part| part.many(Keyword::PrefixItems)).find(|ids| !ids.is_empty());
        self.list_of("prefixItems", prefix.unwrap_or_default(), level)?;
        if is_array || view.has(Keyword::Items) {
            self.key("items");
            self.schema(&view.each(Keyword::Items), None, level)?;
        }
        self.list_of("anyOf", view.alternatives(), level)
    }

    fn list_of(&mut self, keyword: &str, ids: &[SchemaId], level: usize) -> Result<(), Overflow> {
        if !ids.is_empty() {
            self.key(keyword);
            self.raw("[");
            for id in ids {
                self.separate();
                self.schema(&[*id], None, level)?;
            }
            self.raw("]");
        }
        Ok(())
    }

    fn description(&mut self, words: Option<&'a str>, level: usize, note: &str) {
        let (levels, bytes) = self.detail.described;
        let cleaned = words.filter(|_| level <= levels).map_or("", |words| {
            let clean = || prose::plain(words, MAX_DESCRIPTION_BYTES);
            self.cleaned.entry(words.as_ptr().addr()).or_insert_with(clean).as_str()
        });
        let description = format!("{} {note}", text::shorten(cleaned, bytes));
        if description.len() > 1 {
            self.member("description", &description.trim());
        }
    }

    fn required(&mut self, names: Vec<&str>) {
        if !names.is_empty() {
            self.member("required", &names);
        }
    }

    fn member(&mut self, key: &str, value: &impl Serialize) {
        self.key(key);
        self.json(value);
    }

    fn key(&mut self, key: &str) {
        self.separate();
        self.json(&key);
        self.raw(":");
    }

    fn separate(&mut self) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.raw(",");
        }
    }

    fn json(&mut self, value: &impl Serialize) {
        // Text and JSON values always serialize, and a `Vec` always takes them.
        let _ = serde_json::to_writer(&mut self.out, value);
    }

    fn raw(&mut self, json: &str) {
        self.out.extend_from_slice(json.as_bytes());
    }

    fn close(&mut self) -> Result<(), Overflow> {
        self.raw("}");
        if self.out.len() > self.detail.bytes { Err(Overflow) } else { Ok(()) }
    }
}

static FILE: std::sync::LazyLock<Value> = std::sync::LazyLock::new(file_argument);

/// Whether a value can be shown as it is. One with hidden or steering text is left out, since a
/// cleaned one would be another value.
pub(crate) fn is_showable(value: &Value) -> bool {
    match value {
        Value::String(words) => {
            !words.contains(text::is_invisible)
                && (words.len() < 8 || steering::find(words).is_none())
        }
        Value::Array(items) => items.iter().all(is_showable),
        Value::Object(members) => members
            .iter()
            .all(|(key, member)| is_showable(&key.as_str().into()) && is_showable(member)),
        _ => true,
    }
}
