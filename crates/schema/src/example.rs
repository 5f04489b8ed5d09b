//! The least arguments that a tool accepts, as a start for a model's own.

use foldhash::HashSet;
use serde_json::{Map, Value, json};
use toolkiln_base::wire::soap::Layout;

use crate::example_pattern::Patterns;
use crate::{Graph, Keyword, SchemaId, Slot, Types, View, example_scalar as scalar};

/// Shared schemas can unfold exponentially, so the work on one argument stops here.
const MAX_STEPS: usize = 4000;
const MAX_DEPTH: usize = 48;
/// About how much text one argument may hold.
const MAX_BYTES: usize = 32 * 1024;

/// What a value's place in the request asks of it, beyond its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// It must be written as some text, as in a path.
    Content,
    /// It is an object unless its schema says otherwise, as a body is.
    Members,
}

impl Graph {
    /// Values for the `slots` that must be given. One for which none is found is left out.
    pub fn example(&self, slots: &[Slot<'_>], need: impl Fn(&str) -> Need) -> Map<String, Value> {
        let members = slots.iter().map(|slot| Member {
            name: slot.name.to_owned(),
            schemas: vec![slot.schema],
            required: slot.required,
        });
        let mut patterns = Patterns::default();
        let fill = |Member { name, schemas, .. }| {
            let patterns = &mut patterns;
            let mut maker =
                Maker { graph: self, patterns, ancestors: Vec::new(), steps: 0, bytes: 0 };
            let value = maker.value(schemas, need(&name), 0)?;
            Some((name, value))
        };
        chosen(members.collect(), None, 0).into_iter().filter_map(fill).collect()
    }
}

/// A top-level argument, or a member of an object, that a caller may give.
struct Member {
    name: String,
    schemas: Vec<SchemaId>,
    required: bool,
}

/// Which of `members` are filled in: the required ones, the first others while there are fewer
/// than `at_least`, and those that these depend on. `owner` is none for a tool's arguments.
fn chosen(mut members: Vec<Member>, owner: Option<&View<'_>>, at_least: usize) -> Vec<Member> {
    let lacking = at_least.saturating_sub(members.iter().filter(|member| member.required).count());
    for member in members.iter_mut().filter(|member| !member.required).take(lacking) {
        member.required = true;
    }
    let rules = owner.and_then(|owner| owner.value(Keyword::DependentRequired));
    let needs = |name: &str| rules.and_then(|rules| rules[name].as_array()).into_iter().flatten();
    let required = members.iter().filter(|member| member.required);
    let mut waiting: Vec<&Value> = required.flat_map(|member| needs(&member.name)).collect();
    while let Some(name) = waiting.pop() {
        if let Some(member) = members.iter_mut().find(|m| !m.required && *name == m.name) {
            member.required = true;
            waiting.extend(needs(&member.name));
        }
    }
    members.retain(|member| member.required);
    members
}

struct Maker<'a> {
    graph: &'a Graph,
    patterns: &'a mut Patterns,
    ancestors: Vec<Vec<SchemaId>>,
    steps: usize,
    bytes: usize,
}

impl Maker<'_> {
    /// A value of all of `ids`, or none if it would have to hold itself. Where the schema allows,
    /// each `variant` is another value.
    fn value(&mut self, ids: Vec<SchemaId>, need: Need, variant: usize) -> Option<Value> {
        self.steps += 1;
        let is_spent = self.steps > MAX_STEPS || self.bytes > MAX_BYTES;
        if is_spent || self.ancestors.len() > MAX_DEPTH || self.ancestors.contains(&ids) {
            return None;
        }
        let view = self.graph.certain(&ids);
        self.ancestors.push(ids.clone());
        let value = match view.alternatives() {
            [] => self.settled(&view, need, variant),
            branches => {
                let (nulls, others): (Vec<_>, Vec<_>) =
                    branches.iter().partition(|id| self.graph[**id].types == Types::NULL);
                let with = |branch| ids.iter().copied().chain([branch]).collect();
                others.into_iter().chain(nulls).find_map(|id| self.value(with(id), need, variant))
            }
        };
        self.ancestors.pop();
        value.or_else(|| {
            let types = view.types();
            let is_nullable = types != Types::ANY && types.allows(Types::NULL);
            (is_nullable && need != Need::Content).then_some(Value::Null)
        })
    }

    /// A value of a schema with no choice left open.
    fn settled(&mut self, view: &View<'_>, need: Need, variant: usize) -> Option<Value> {
        if view.has(Keyword::File) {
            return Some(json!({"base64": "ZXhhbXBsZQ=="}));
        }
        if view.text(Keyword::ContentMediaType) == Some("application/xml") {
            return Some("<e:example xmlns:e=\"urn:example\"/>".into());
        }
        if view.has(Keyword::Enum) {
            return self.counted(scalar::listed(view, variant)?);
        }
        let is_object = [Keyword::Properties, Keyword::Required, Keyword::AdditionalProperties]
            .into_iter()
            .any(|keyword| view.has(keyword));
        let meant = match need {
            _ if view.text(Keyword::Format) == Some("decimal") && !view.has(Keyword::Pattern) => {
                Types::NUMBER
            }
            _ if view.text(Keyword::Format) == Some("integer") && !view.has(Keyword::Pattern) => {
                Types::INTEGER
            }
            _ if is_object => Types::OBJECT,
            _ if view.has(Keyword::Items) || view.has(Keyword::PrefixItems) => Types::ARRAY,
            Need::Members => Types::OBJECT,
            Need::Nothing | Need::Content => Types::STRING,
        };
        let types = view.parts().fold(Types::ANY, |types, part| types & part.types);
        match if types.allows(meant) { meant } else { types }.names().next()? {
            "object" => self.object(view, need, variant),
            "array" => self.array(view, need),
            "string" => {
                let text = scalar::text(view, variant, self.patterns)?;
                self.counted(text.into())
            }
            "number" | "integer" => scalar::number(view, types.allows(Types::NUMBER), variant),
            "boolean" => Some(variant.is_multiple_of(2).into()),
            _ => Some(Value::Null),
        }
    }

    fn counted(&mut self, value: Value) -> Option<Value> {
        self.bytes += value.to_string().len();
        (self.bytes <= MAX_BYTES).then_some(value)
    }

    fn object(&mut self, view: &View<'_>, need: Need, variant: usize) -> Option<Value> {
        let at_least = scalar::least(view, Keyword::MinProperties)
            .max(usize::from(need == Need::Content))
            .min(MAX_STEPS);
        let mut object = Map::new();
        for Member { name, schemas, .. } in
            chosen(self.members(view, at_least), Some(view), at_least)
        {
            self.bytes += name.len();
            object.insert(name, self.value(schemas, Need::Nothing, variant)?);
        }
        Some(object.into())
    }

    /// What an object may hold: its inputs, what it requires undeclared, and `spare` made-up keys.
    fn members(&mut self, view: &View<'_>, spare: usize) -> Vec<Member> {
        let needed = view.parts().find_map(|part| {
            if let Some(Layout::Complex(complex)) = part.layout() {
                Some(complex.least_keys())
            } else {
                None
            }
        });
        let needed = needed.unwrap_or_default();
        let (mut named, required) = (view.properties(), view.required());
        let declared: HashSet<_> = named.iter().map(|(name, _)| *name).collect();
        // A closed object accepts what it requires.
        let mut others = view.each(Keyword::AdditionalProperties);
        others.retain(|id| *id != SchemaId::NOTHING);
        let undeclared = required.iter().filter(|name| !declared.contains(*name));
        named.extend(undeclared.map(|name| (*name, others[..].into())));
        let required: HashSet<_> = required.into_iter().chain(needed).collect();
        let mut members: Vec<_> = named
            .into_iter()
            .map(|(name, schemas)| Member {
                name: name.to_owned(),
                schemas: schemas.into_vec(),
                required: required.contains(name),
            })
            .collect();
        let keys = view.each(Keyword::PropertyNames);
        for variant in 0..spare {
            if let Some(Value::String(name)) = self.value(keys.clone(), Need::Content, variant) {
                members.push(Member { schemas: view.member(&name), name, required: false });
            }
        }
        let is_input = |id: &SchemaId| !self.graph.is_read_only(*id) && *id != SchemaId::NOTHING;
        members.retain(|member| member.schemas.iter().all(is_input));
        members
    }

    /// One item is given even where none is needed: it shows the shape, and an empty list is not sent.
    fn array(&mut self, view: &View<'_>, need: Need) -> Option<Value> {
        let contained = view.each(Keyword::Contains);
        let containing = scalar::least(view, Keyword::MinContains).max(contained.len().min(1));
        let least = scalar::least(view, Keyword::MinItems).max(containing);
        let wanted = least.max(1).min(scalar::most(view, Keyword::MaxItems));
        let need = if need == Need::Content { need } else { Need::Nothing };
        let mut items = Vec::new();
        for at in 0..wanted {
            let of_item = |part: &crate::Schema| {
                part.many(Keyword::PrefixItems).get(at).copied().or(part.one(Keyword::Items))
            };
            let mut ids: Vec<_> = view.parts().filter_map(of_item).collect();
            ids.extend(contained.iter().filter(|_| at < containing));
            let (variant, bytes) =
                (if view.has(Keyword::UniqueItems) { at } else { 0 }, self.bytes);
            match self.value(ids, need, variant) {
                Some(item) => items.push(item),
                None if at < least => return None,
                None => self.bytes = bytes,
            }
        }
        Some(items.into())
    }
}
