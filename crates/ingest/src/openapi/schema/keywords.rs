//! Reads the keywords of one schema, repairing what is sloppy but clear.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashSet, HashSetExt};
use serde_json::{Map, Value};
use toolkiln_document::Kind;
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Shape, Types};

use super::super::item::Item;
use super::super::{Dialect, Reader};
use super::Position;
use super::normalize::{is_wrapper, make_nullable};
use crate::schemas::is_usable_pattern;

/// Type names from programming languages, and what they mean.
const LOOSE_TYPES: &[(&[&str], Types)] = &[
    (&["int", "int32", "int64", "long"], Types::INTEGER),
    (&["decimal", "double", "float"], Types::NUMBER),
    (&["bool"], Types::BOOLEAN),
    (&["date", "date-time", "datetime", "str", "text", "uuid"], Types::STRING),
    (&["list"], Types::ARRAY),
    (&["dict", "map"], Types::OBJECT),
];

impl<'a> Reader<'a> {
    pub(super) fn keywords(&mut self, id: SchemaId, item: Item<'a>, position: Position) -> Schema {
        item.open();
        let reference = item.members().find(|key| {
            key.kind() == Kind::String && (key.has_key("$ref") || key.has_key("$dynamicRef"))
        });
        // Before 3.1 the keys beside `$ref` are void. Those that only annotate are clearly meant.
        let only_annotations = reference.is_some() && self.dialect < Dialect::OpenApi31;
        let mut schema = Schema::default();
        if let Some(types) = item.peek("type").filter(|_| !only_annotations) {
            self.types(types, &mut schema);
        }
        let mut nullable = false;
        for member in item.members() {
            let key = member.key();
            let keyword = Keyword::named(key)
                .filter(|keyword| ![Keyword::File, Keyword::Layout].contains(keyword));
            match (key, keyword) {
                ("description" | "required" | "example" | "examples", _)
                    if position == Position::Parameter =>
                {
                    continue;
                }
                (
                    "type" | "title" | "definitions" | "$defs" | "$id" | "$anchor"
                    | "$dynamicAnchor" | "discriminator",
                    _,
                ) => {}
                ("nullable" | "x-nullable", _) => nullable |= self.boolean(member) == Some(true),
                ("examples", _) => {
                    if let Some(first) =
                        member.children().next().filter(|_| member.kind() == Kind::List)
                    {
                        schema.set(Keyword::Example, Operand::value(first.node().to_value()));
                    }
                }
                (_, Some(keyword)) if only_annotations && keyword.is_constraint() => continue,
                (_, Some(keyword)) => self.keyword(keyword, member, &mut schema),
                ("const", _) if !only_annotations => {}
                ("additionalItems" | "dependencies", _) => {}
                _ => continue,
            }
            member.consume();
        }
        if !only_annotations {
            self.older_forms(item, &mut schema);
        }
        if let Some(at) = reference {
            at.consume();
            let target = match self.target(at.text().unwrap_or_default(), at) {
                Ok(target) => self.enqueue(target, position),
                Err(finding) => self.unresolved(finding, at),
            };
            let members = [target].into_iter().chain(schema.many(Keyword::AllOf).iter().copied());
            schema.set(Keyword::AllOf, Operand::Many(members.collect()));
        }
        self.note_discriminator(id, item, position, &schema);
        if nullable {
            make_nullable(&mut schema);
        }
        if is_wrapper(&schema) {
            self.schemas.wrappers.push(id);
        }
        schema
    }

    fn types(&mut self, item: Item<'a>, schema: &mut Schema) {
        let mut all = Types::NONE;
        for entry in item.as_list() {
            let name = entry.text().unwrap_or(if entry.kind() == Kind::Null { "null" } else { "" });
            all = all
                | Types::named(name).unwrap_or_else(|| {
                    let lower = name.to_ascii_lowercase();
                    if lower == "file" {
                        schema.set(Keyword::Format, Operand::Text("binary".into()));
                        return Types::STRING;
                    }
                    let loose =
                        LOOSE_TYPES.iter().find(|(names, _)| names.contains(&lower.as_str()));
                    let types = Types::named(&lower).or(loose.map(|(_, types)| *types));
                    let meant = types.and_then(|types| types.names().next()).unwrap_or("any type");
                    self.record.warn(
                        "schema::type",
                        item,
                        format!("`{name}` is not a type, and is read as {meant}"),
                    );
                    types.unwrap_or(Types::ANY)
                });
        }
        // A `type:` with nothing after it says nothing.
        schema.types =
            if all == Types::NONE || item.kind() == Kind::Null { Types::ANY } else { all };
    }

    fn keyword(&mut self, keyword: Keyword, item: Item<'a>, schema: &mut Schema) {
        let operand = match (keyword, item.kind()) {
            (_, Kind::Null) => return,
            (Keyword::Enum, Kind::List) => self.enumeration(item, schema.types),
            (Keyword::Default | Keyword::Example, _) => {
                Some(Operand::value(typed(item, schema.types)))
            }
            (Keyword::Xml, Kind::Map) => Some(Operand::value(item.node().to_value())),
            (Keyword::DependentRequired, Kind::Map) => Some(dependent_required(item)),
            (Keyword::Pattern, _) => return self.pattern(item, schema),
            // Relaxing what is negated, or what is a condition, would make the schema stricter.
            (Keyword::Not | Keyword::If, _) if !self.has_only_usable_patterns(item) => None,
            (
                Keyword::ExclusiveMinimum | Keyword::ExclusiveMaximum | Keyword::Required,
                Kind::Bool,
            )
            | (Keyword::Items, Kind::List) => return,
            (Keyword::PatternProperties, Kind::Map)
                if !item.members().all(|m| self.is_usable_pattern(m.key(), m)) =>
            {
                None
            }
            _ => match keyword.shape() {
                Shape::Flag if self.boolean(item) == Some(true) => Some(Operand::Flag),
                Shape::Flag => return,
                shape => self.operand(keyword, shape, item),
            },
        };
        match operand {
            Some(operand) => schema.set(keyword, operand),
            None => self.record.warn(
                "schema::invalid",
                item,
                format!("this `{}` is not usable, and is not enforced", keyword.name()),
            ),
        }
    }

    fn operand(&mut self, keyword: Keyword, shape: Shape, item: Item<'a>) -> Option<Operand> {
        match shape {
            Shape::Text => item.text().map(|text| Operand::Text(text.into())),
            Shape::Number | Shape::Count => {
                let number = item.node().number()?;
                if item.kind() == Kind::String {
                    self.record.warn(
                        "value::type",
                        item,
                        format!("`{}` is in quotes, and was read as a number", item.key()),
                    );
                }
                let size = number.as_f64()?;
                match shape {
                    Shape::Count => (size >= 0.0 && size.fract() == 0.0)
                        .then(|| Operand::value(number.as_u64().unwrap_or(size as u64))),
                    _ => (keyword != Keyword::MultipleOf || size > 0.0)
                        .then(|| Operand::value(number)),
                }
            }
            Shape::Names => Some(Operand::Names(distinct(item.as_list().filter_map(Item::text)))),
            Shape::One => Some(Operand::One(self.enqueue(item, Position::Value))),
            Shape::Many => {
                let position = if keyword == Keyword::AllOf && !self.only_annotates_parent(item) {
                    Position::Parent
                } else {
                    Position::Value
                };
                let ids: Arc<[_]> =
                    item.as_list().map(|member| self.enqueue(member, position)).collect();
                (!ids.is_empty()).then_some(Operand::Many(ids))
            }
            Shape::Named if item.kind() == Kind::Map => {
                let members = item
                    .children()
                    .map(|member| (member.key().into(), self.enqueue(member, Position::Value)));
                Some(Operand::Named(members.collect()))
            }
            Shape::Named | Shape::Flag | Shape::Value => None,
        }
    }

    fn enumeration(&mut self, item: Item<'a>, types: Types) -> Option<Operand> {
        let mut values: Vec<_> = item.children().collect();
        keep_first(&mut values, |value| Some((value.kind() as u8, value.text()?)));
        let values: Vec<_> = values.into_iter().map(|value| typed(value, types)).collect();
        (!values.is_empty()).then(|| Operand::value(values))
    }

    fn pattern(&mut self, item: Item<'a>, schema: &mut Schema) {
        let written = item.text().unwrap_or_default();
        // A JavaScript literal such as `/^a+$/` could match nothing if it were taken as it stands.
        let bare = written
            .strip_prefix('/')
            .and_then(|rest| rest.strip_suffix('/'))
            .filter(|bare| bare.starts_with('^') || bare.ends_with('$'));
        let pattern = bare.unwrap_or(written);
        if self.is_usable_pattern(pattern, item) {
            schema.set(Keyword::Pattern, Operand::Text(pattern.into()));
        }
    }

    fn has_only_usable_patterns(&mut self, item: Item<'a>) -> bool {
        item.children().all(|child| match (child.key(), child.text()) {
            ("pattern", Some(pattern)) => self.is_usable_pattern(pattern, child),
            _ => self.has_only_usable_patterns(child),
        })
    }

    /// Whether `list`, an `allOf`, only puts annotations on a parent, and makes no subtype of it.
    fn only_annotates_parent(&mut self, list: Item<'a>) -> bool {
        let only = list
            .children()
            .next()
            .filter(|_| list.children().len() == 1)
            .and_then(|only| only.peek("$ref"));
        let is_parent = only
            .and_then(|at| self.target(at.text()?, at).ok())
            .is_some_and(|target| target.peek("discriminator").is_some());
        let is_unnamed = |owner: Item<'a>| {
            owner
                .parent()
                .is_none_or(|section| !["schemas", "definitions"].contains(&section.key()))
        };
        is_parent
            && list
                .parent()
                .is_some_and(|owner| is_unnamed(owner) && owner.peek("properties").is_none())
    }

    /// Whether the validator's linear-time engine can run `pattern`.
    fn is_usable_pattern(&mut self, pattern: &'a str, at: Item<'a>) -> bool {
        let compiles = || !pattern.starts_with("/^") && is_usable_pattern(pattern);
        let usable = *self.schemas.usable_patterns.entry(pattern).or_insert_with(compiles);
        if !usable {
            let message = format!(
                "the pattern `{pattern}` is invalid or needs backtracking, and is not enforced"
            );
            self.record.warn("schema::pattern", at, message);
        }
        usable
    }

    /// Rewrites what earlier drafts of JSON Schema say in other ways.
    fn older_forms(&mut self, item: Item<'a>, schema: &mut Schema) {
        let is_true = |flag: Item<'a>| flag.kind() == Kind::Bool && flag.node().to_value() == true;
        for member in item.members() {
            match (member.key(), member.kind()) {
                ("const", _) => {
                    schema.set(Keyword::Enum, Operand::value(vec![typed(member, schema.types)]))
                }
                ("exclusiveMinimum", _) if is_true(member) => {
                    rename(schema, Keyword::Minimum, Keyword::ExclusiveMinimum)
                }
                ("exclusiveMaximum", _) if is_true(member) => {
                    rename(schema, Keyword::Maximum, Keyword::ExclusiveMaximum)
                }
                ("items", Kind::List) => {
                    if let Some(tuple) = self.operand(Keyword::PrefixItems, Shape::Many, member) {
                        schema.set(Keyword::PrefixItems, tuple);
                    }
                    if let Some(rest) = item.peek("additionalItems") {
                        self.keyword(Keyword::Items, rest, schema);
                    }
                }
                ("dependencies", Kind::Map) => {
                    schema.set(Keyword::DependentRequired, dependent_required(member));
                    let schemas = member.children().filter(|child| child.kind() == Kind::Map);
                    let schemas = schemas
                        .map(|child| (child.key().into(), self.enqueue(child, Position::Value)));
                    schema.set(Keyword::DependentSchemas, Operand::Named(schemas.collect()));
                }
                ("properties", Kind::Map) => {
                    let mut marked = member
                        .children()
                        .filter(|child| child.peek("required").is_some_and(is_true))
                        .peekable();
                    if let Some(first) = marked.peek() {
                        self.record.warn(
                            "schema::required",
                            *first,
                            "`required: true` on a property is read as the parent's `required`"
                                .to_owned(),
                        );
                        let names = distinct(
                            schema
                                .required()
                                .iter()
                                .map(AsRef::as_ref)
                                .chain(marked.map(|child| child.key())),
                        );
                        schema.set(Keyword::Required, Operand::Names(names));
                    }
                }
                _ => {}
            }
        }
        if item.peek("patternProperties").is_some() && !schema.has(Keyword::PatternProperties) {
            // Without its patterns, a closed object would refuse the members that they allow.
            schema.remove(Keyword::AdditionalProperties);
        }
        self.move_enum_to_items(item, schema);
    }

    /// A list whose `enum` holds no list means the values of its items.
    fn move_enum_to_items(&mut self, item: Item<'a>, schema: &mut Schema) {
        let values = schema.value(Keyword::Enum).and_then(Value::as_array);
        if schema.types == Types::ARRAY
            && values.is_some_and(|values| !values.iter().any(Value::is_array))
            && let Some(values) = schema.remove(Keyword::Enum)
        {
            self.record.warn(
                "schema::enum",
                item,
                "the `enum` of a list is read as that of its items".to_owned(),
            );
            let items = Operand::Many([schema.one(Keyword::Items).unwrap_or(SchemaId::ANY)].into());
            let narrowed =
                Schema::default().with(Keyword::AllOf, items).with(Keyword::Enum, values);
            schema.set(
                Keyword::Items,
                Operand::One(self.store.add(narrowed, self.record.origin(item))),
            );
        }
    }
}

fn rename(schema: &mut Schema, from: Keyword, to: Keyword) {
    if let Some(operand) = schema.remove(from) {
        schema.set(to, operand);
    }
}

/// Drops each item that has the identity of an earlier one.
fn keep_first<T, I: Eq + Hash>(items: &mut Vec<T>, identity: impl Fn(&T) -> Option<I>) {
    let mut seen = HashSet::with_capacity(items.len());
    items.retain(|item| identity(item).is_none_or(|it| seen.insert(it)));
}

fn distinct<'n>(names: impl Iterator<Item = &'n str>) -> Arc<[Box<str>]> {
    let mut names = names.collect();
    keep_first(&mut names, |name| Some(*name));
    names.into_iter().map(Box::from).collect()
}

fn dependent_required(item: Item<'_>) -> Operand {
    let lists = item.children().filter(|child| child.kind() == Kind::List);
    let names = |list: Item<'_>| {
        distinct(list.children().filter_map(Item::text)).iter().map(AsRef::<str>::as_ref).collect()
    };
    Operand::value(lists.map(|list| (list.key().to_owned(), names(list))).collect::<Map<_, _>>())
}

/// A value as the type that its schema declares: YAML's `1.10` under `type: string` is text.
fn typed(item: Item<'_>, types: Types) -> Value {
    let value = item.node().to_value();
    let Some(text) = item.text().filter(|_| types & Types::of(&value) == Types::NONE) else {
        return value;
    };
    match (text.parse::<bool>(), item.node().number()) {
        _ if types.allows(Types::STRING) => text.into(),
        (Ok(flag), _) if types.allows(Types::BOOLEAN) => flag.into(),
        (_, Some(number)) if types.allows(Types::INTEGER) => number.into(),
        _ => value,
    }
}
