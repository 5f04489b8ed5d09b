//! The schema that a model gets on request. Unlike a listed one it may use `$ref`, so each shared
//! or recursive part is written once.

use foldhash::HashMap;
use serde_json::{Map, Value, json};
use toolkiln_base::{prose, text};

use crate::files::file_argument;
use crate::{Graph, Keyword, Operand, SchemaId, Shape, Slot, Types, View};

/// Within what clients take as one result.
const MAX_BYTES: usize = 48 * 1024;
/// Deeper JSON is refused by some parsers.
const MAX_LEVEL: usize = 24;
/// What a `$ref` or a part that is left out takes, beside its name.
const MENTION_BYTES: usize = 32;
/// How long descriptions may be near the top, and below. Words go before structure does.
const WORDS: [(usize, usize); 3] = [(1000, 500), (300, 120), (160, 0)];

pub struct FullSchema {
    pub schema: Value,
    /// Whether some parts did not fit. Each says `"x-cut": true`.
    pub is_cut: bool,
}

impl Graph {
    /// The schema of an object of `slots`, nearest parts first if it is too large.
    pub fn full_schema(&self, slots: &[Slot<'_>]) -> FullSchema {
        let [fullest, barer @ ..] = WORDS;
        let attempt = |words| Writer::explore(self, slots, words);
        let writer = barer
            .into_iter()
            .fold(attempt(fullest), |best, words| if best.is_cut { attempt(words) } else { best });
        FullSchema { schema: writer.finish(), is_cut: writer.is_cut }
    }
}

/// What one part describes.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Subject<'a> {
    ids: Vec<SchemaId>,
    /// A slot's own description.
    words: Option<&'a str>,
    /// The properties that an enclosing schema of the same value says are no inputs.
    hidden: Vec<&'a str>,
}

#[derive(Default)]
struct Part<'a> {
    subject: Subject<'a>,
    level: usize,
    mentions: usize,
    /// Its keywords that hold no schema; none if it did not fit.
    own: Option<Map<String, Value>>,
    children: Vec<(Keyword, &'a str, usize)>,
}

struct Writer<'a> {
    graph: &'a Graph,
    words: (usize, usize),
    parts: Vec<Part<'a>>,
    shared: HashMap<Subject<'a>, usize>,
    bytes: usize,
    is_cut: bool,
}

impl<'a> Writer<'a> {
    fn explore(graph: &'a Graph, slots: &[Slot<'a>], words: (usize, usize)) -> Self {
        let parts = vec![Part::default()];
        let mut writer =
            Self { graph, words, parts, shared: HashMap::default(), bytes: 0, is_cut: false };
        let required = slots.iter().filter(|slot| slot.required).map(|slot| slot.name);
        let mut root = Map::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), json!({})),
        ]);
        root.insert("required".to_owned(), required.collect());
        root.insert("additionalProperties".to_owned(), false.into());
        let children = slots.iter().map(|slot| {
            let subject =
                Subject { ids: vec![slot.schema], words: slot.description, hidden: Vec::new() };
            (Keyword::Properties, slot.name, subject)
        });
        writer.place(0, root, children.collect());
        let mut at = 1;
        while at < writer.parts.len() {
            writer.write(at);
            at += 1;
        }
        writer
    }

    fn write(&mut self, at: usize) {
        let (subject, level) = (self.parts[at].subject.clone(), self.parts[at].level);
        if level > MAX_LEVEL || self.bytes + MENTION_BYTES > MAX_BYTES {
            self.is_cut = true;
            return;
        }
        let view = self.graph.certain(&subject.ids);
        let (mut own, children) = match file_argument() {
            Value::Object(file) if view.has(Keyword::File) => (file, Vec::new()),
            _ => {
                let mut own = limits(&view);
                let children = self.children(&view, subject.hidden, &mut own);
                (own, children)
            }
        };
        let bytes = if level <= 2 { self.words.0 } else { self.words.1 };
        let words = subject.words.or(view.text(Keyword::Description)).filter(|_| bytes > 0);
        if let Some(words) = words.map(|words| prose::plain(words, bytes)).filter(|w| !w.is_empty())
        {
            own.insert("description".to_owned(), words.into());
        }
        self.place(at, own, children);
    }

    /// The subschemas to write. What needs none is added to `own`.
    fn children(
        &self,
        view: &View<'a>,
        mut hidden: Vec<&'a str>,
        own: &mut Map<String, Value>,
    ) -> Vec<(Keyword, &'a str, Subject<'a>)> {
        let inner = |ids| Subject { ids, ..Subject::default() };
        let mut children = Vec::new();
        for (name, ids) in view.properties() {
            if ids.iter().any(|id| self.graph.is_read_only(*id) || *id == SchemaId::NOTHING) {
                hidden.push(name);
            } else if !hidden.contains(&name) {
                children.push((Keyword::Properties, name, inner(ids.into_vec())));
            }
        }
        hidden.sort_unstable();
        hidden.dedup();
        let mut required = view.required();
        required.retain(|name| hidden.binary_search(name).is_err());
        if !required.is_empty() {
            own.insert("required".to_owned(), required.into());
        }
        for keyword in [
            Keyword::Items,
            Keyword::Contains,
            Keyword::AdditionalProperties,
            Keyword::PropertyNames,
        ] {
            let ids = view.each(keyword);
            if ids.contains(&SchemaId::NOTHING) {
                own.insert(keyword.name().to_owned(), false.into());
            } else if ids.iter().any(|id| *id != SchemaId::ANY) {
                children.push((keyword, "", inner(ids)));
            }
        }
        for (pattern, id) in view.parts().flat_map(|part| part.named(Keyword::PatternProperties)) {
            children.push((Keyword::PatternProperties, pattern, inner(vec![*id])));
        }
        let prefix = view.get(Keyword::PrefixItems).into_iter().flat_map(Operand::children);
        children.extend(prefix.map(|id| (Keyword::PrefixItems, "", inner(vec![id]))));

        let in_place = |id| Subject { ids: vec![id], words: None, hidden: hidden.clone() };
        children.extend(view.alternatives().iter().map(|id| (Keyword::AnyOf, "", in_place(*id))));
        if let Some(part) = view.parts().find(|part| part.has(Keyword::If)) {
            for keyword in [Keyword::If, Keyword::Then, Keyword::Else] {
                children.extend(part.one(keyword).map(|id| (keyword, "", in_place(id))));
            }
        }
        children
            .extend(view.each(Keyword::Not).first().map(|id| (Keyword::Not, "", in_place(*id))));
        children
    }

    /// Keeps as much of a part as fits, and queues its children.
    fn place(
        &mut self,
        at: usize,
        mut own: Map<String, Value>,
        children: Vec<(Keyword, &'a str, Subject<'a>)>,
    ) {
        let (count, mut is_cut) = (children.len(), false);
        own.retain(|key, value| {
            let fits = self.spend(key.len() + value.to_string().len() + 4);
            is_cut |= !fits;
            fits
        });
        for (keyword, name, subject) in children {
            if self.spend(name.len() + MENTION_BYTES) {
                let child = self.mention(subject, self.parts[at].level + 1);
                self.parts[at].children.push((keyword, name, child));
            }
        }
        if is_cut || self.parts[at].children.len() < count {
            self.is_cut = true;
            own.insert("x-cut".to_owned(), true.into());
        }
        self.parts[at].own = Some(own);
    }

    fn spend(&mut self, bytes: usize) -> bool {
        let fits = self.bytes + bytes <= MAX_BYTES;
        self.bytes += if fits { bytes } else { 0 };
        fits
    }

    fn mention(&mut self, subject: Subject<'a>, level: usize) -> usize {
        let is_large = |id: &SchemaId| {
            let values = self.graph[*id].value(Keyword::Enum).and_then(Value::as_array);
            self.graph[*id].children().next().is_some() || values.is_some_and(|all| all.len() > 8)
        };
        let next = self.parts.len();
        let at = if subject.ids.iter().any(is_large) {
            *self.shared.entry(subject.clone()).or_insert(next)
        } else {
            next
        };
        if at == next {
            self.parts.push(Part { subject, level, ..Part::default() });
        }
        self.parts[at].mentions += 1;
        at
    }

    fn is_defined(&self, at: usize) -> bool {
        self.parts[at].mentions > 1 && self.parts[at].own.is_some()
    }

    fn finish(&self) -> Value {
        let defined = (0..self.parts.len()).filter(|at| self.is_defined(*at));
        let definitions: Map<_, _> =
            defined.map(|at| (format!("s{at}"), self.render(at).into())).collect();
        let mut root = self.render(0);
        if !definitions.is_empty() {
            root.insert("$defs".to_owned(), definitions.into());
        }
        root.into()
    }

    fn render(&self, at: usize) -> Map<String, Value> {
        let part = &self.parts[at];
        let mut out =
            part.own.clone().unwrap_or_else(|| Map::from_iter([("x-cut".to_owned(), true.into())]));
        for &(keyword, name, child) in &part.children {
            let child = if self.is_defined(child) {
                json!({"$ref": format!("#/$defs/s{child}")})
            } else {
                self.render(child).into()
            };
            let empty = || if keyword.shape() == Shape::Many { json!([]) } else { json!({}) };
            match (out.entry(keyword.name()).or_insert_with(empty), keyword.shape()) {
                (Value::Array(list), _) => list.push(child),
                (Value::Object(members), Shape::Named) => {
                    _ = members.insert(name.to_owned(), child)
                }
                (place, _) => *place = child,
            }
        }
        out
    }
}

/// The type and the keywords that hold no schema. The document's example is not among them: no
/// approval covers it.
fn limits(view: &View<'_>) -> Map<String, Value> {
    use Keyword::{ContentEncoding, Default, Deprecated, Format};
    let types = Some(view.types()).filter(|types| *types != Types::NONE).and_then(Types::to_value);
    let mut own: Map<_, _> = types.map(|types| ("type".to_owned(), types)).into_iter().collect();
    for (keyword, operand) in view.parts().flat_map(|part| part.entries()) {
        let is_shown = keyword.is_constraint()
            || matches!(keyword, ContentEncoding | Default | Deprecated | Format);
        if is_shown && matches!(operand, Operand::Flag | Operand::Text(_) | Operand::Value(_)) {
            own.entry(keyword.name()).or_insert_with(|| match operand.to_value(|_| Value::Null) {
                Value::String(words) => text::visible(&words).into(),
                value => value,
            });
        }
    }
    own
}
