//! Compares two contracts of one tool. Where a change might let more through, it is said to widen.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashSet;
use serde_json::{Map, Value, json};
use toolkiln_base::{OperationKey, Risk, secret};
use toolkiln_overlay::Edit;
use toolkiln_schema::{Keyword, Shape, Types};

use super::Change;
use crate::snapshot::{Snapshot, Tool, schema_key};

type Side<'a> = (&'a Snapshot, &'a Tool);

pub(super) fn risk(before: &Tool, after: &Tool) -> Option<Change> {
    // Up, it does more. Down, it is guarded less. A class that only lapsed is no change to the tool.
    (before.risk != after.risk && after.risk != Risk::Unknown).then(|| Change {
        field: "risk".to_owned(),
        before: before.risk.as_str().into(),
        after: after.risk.as_str().into(),
        widens: true,
    })
}

pub(super) fn of_tool(
    operation: &OperationKey,
    (old, before): Side<'_>,
    (new, after): Side<'_>,
) -> Vec<Change> {
    let mut differ = Differ { old, new, changes: Vec::new(), waiting: VecDeque::new() };
    let (was, is) = (
        before.contract.as_ref().unwrap_or(&Value::Null),
        after.contract.as_ref().unwrap_or(&Value::Null),
    );
    for (key, was, is) in differences(was, is) {
        match key {
            "inputs" => {
                differences(was, is).for_each(|(name, was, is)| differ.input(name, was, is))
            }
            "soap" => differences(was, is)
                .for_each(|(part, was, is)| differ.add(format!("soap.{part}"), was, is, true)),
            "edit" => differ.edit(operation, was, is),
            _ => differ.add(
                key.to_owned(),
                was,
                is,
                !matches!(key, "id" | "summary" | "description"),
            ),
        }
    }
    // A shared or recursive schema is compared once, at the shortest path to it.
    let mut seen = HashSet::default();
    while let Some((path, was, is)) = differ.waiting.pop_front() {
        if seen.insert((was, is)) {
            differ.schema(&path, was, is);
        }
    }
    differ.changes.extend(risk(before, after));
    differ.changes
}

/// The keys under which two objects differ, with both values.
fn differences<'a>(
    was: &'a Value,
    is: &'a Value,
) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
    map_differences(was.as_object(), is.as_object())
}

fn map_differences<'a>(
    was: Option<&'a Map<String, Value>>,
    is: Option<&'a Map<String, Value>>,
) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
    let keys: BTreeSet<_> = was.into_iter().chain(is).flat_map(Map::keys).collect();
    let at = |map: Option<&'a Map<String, Value>>, key: &str| {
        map.and_then(|map| map.get(key)).unwrap_or(&Value::Null)
    };
    keys.into_iter()
        .map(move |key| (key.as_str(), at(was, key), at(is, key)))
        .filter(|(_, was, is)| was != is)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice)
}

/// The items of `list` that `other` lacks.
fn only_in<'a>(list: &'a Value, other: &Value) -> Vec<&'a Value> {
    let others: HashSet<_> = items(other).iter().map(Value::to_string).collect();
    items(list)
        .iter()
        .filter(|item| !list.is_null() && !others.contains(&item.to_string()))
        .collect()
}

/// Whether `edit` pins `path` to a variable, or a path inside or around it.
fn reads_variable(edit: &Value, path: &str) -> bool {
    let mut pinned = edit["pin_env"].as_object().into_iter().flat_map(Map::keys);
    pinned.any(|other| other.split('.').zip(path.split('.')).all(|(a, b)| a == b))
}

struct Differ<'a> {
    old: &'a Snapshot,
    new: &'a Snapshot,
    changes: Vec<Change>,
    waiting: VecDeque<(String, &'a str, &'a str)>,
}

impl<'a> Differ<'a> {
    fn add(&mut self, field: String, before: &Value, after: &Value, widens: bool) {
        self.changes.push(Change { field, before: before.clone(), after: after.clone(), widens });
    }

    fn edit(&mut self, operation: &OperationKey, before: &Value, after: &Value) {
        for (part, was, is) in differences(before, after) {
            match part {
                "pin" => differences(was, is).for_each(|(path, was, is)| {
                    // A value is a secret if either side reads it, or a part of it, from a variable.
                    let is_secret = [before, after].iter().any(|edit| reads_variable(edit, path));
                    let shown = |value: &Value| match is_secret && !value.is_null() {
                        true => secret::MASK.into(),
                        false => Edit::shown_pin(operation, path, value),
                    };
                    let widens = !was.is_null() && after["pin_env"].get(path).is_none();
                    self.add(format!("edit.pin.{path}"), &shown(was), &shown(is), widens)
                }),
                _ => self.edit_part(part, was, is),
            }
        }
    }

    fn edit_part(&mut self, part: &str, was: &Value, is: &Value) {
        match part {
            "pin_env" | "limit" | "budget" => differences(was, is).for_each(|(name, was, is)| {
                self.add(format!("edit.{part}.{name}"), was, is, !was.is_null())
            }),
            _ => self.add(
                format!("edit.{part}"),
                was,
                is,
                part == "reveal" && !only_in(is, was).is_empty(),
            ),
        }
    }

    fn input(&mut self, name: &str, was: &'a Value, is: &'a Value) {
        if was.is_null() || is.is_null() {
            return self.subschema(name.to_owned(), schema_key(was), schema_key(is), was.is_null());
        }
        for (key, before, after) in differences(was, is) {
            match key {
                "schema" => self.subschema(name.to_owned(), schema_key(was), schema_key(is), true),
                "required" => self.add(
                    format!("{name} (required)"),
                    &(*before == true).into(),
                    &(*after == true).into(),
                    *before == true,
                ),
                _ => self.add(format!("{name} ({key})"), before, after, key != "description"),
            }
        }
    }

    /// An empty key is a schema that is not there. `widens` is what its coming or going means.
    fn subschema(&mut self, path: String, was: &'a str, is: &'a str, widens: bool) {
        if was.is_empty() || is.is_empty() {
            self.add(path, &outline(self.old, was), &outline(self.new, is), widens);
        } else if was != is {
            self.waiting.push_back((path, was, is));
        }
    }

    fn schema(&mut self, path: &str, was: &str, is: &str) {
        let key = |value: &'a Value| value.as_str().unwrap_or_default();
        for (name, was, is) in map_differences(self.old.schemas.get(was), self.new.schemas.get(is))
        {
            let (keyword, field) = (Keyword::named(name), format!("{path} ({name})"));
            match keyword.map(|keyword| (keyword, keyword.shape())) {
                Some((Keyword::Properties, _)) => {
                    differences(was, is).for_each(|(name, was, is)| {
                        self.subschema(format!("{path}.{name}"), key(was), key(is), was.is_null())
                    });
                }
                Some((_, Shape::Named)) => differences(was, is).for_each(|(name, was, is)| {
                    self.subschema(format!("{field} {name}"), key(was), key(is), true)
                }),
                Some((Keyword::Items, _)) => {
                    self.subschema(format!("{path}[]"), key(was), key(is), is.is_null())
                }
                Some((_, Shape::One)) => self.subschema(field, key(was), key(is), is.is_null()),
                Some((keyword, Shape::Many)) => {
                    let (gone, come) = (only_in(was, is), only_in(is, was));
                    for index in 0..gone.len().max(come.len()) {
                        let at =
                            |keys: &[&'a Value]| keys.get(index).map_or("", |value| key(value));
                        let (before, after) = (at(&gone), at(&come));
                        let is_choice =
                            keyword != Keyword::AllOf && !was.is_null() && !is.is_null();
                        let in_place = !before.is_empty()
                            && !after.is_empty()
                            && keyword != Keyword::PrefixItems;
                        self.subschema(
                            if in_place { path.to_owned() } else { field.clone() },
                            before,
                            after,
                            if is_choice { before.is_empty() } else { after.is_empty() },
                        );
                    }
                    if gone.is_empty() && come.is_empty() {
                        self.add(
                            field,
                            &"one order".into(),
                            &"another".into(),
                            keyword == Keyword::PrefixItems,
                        );
                    }
                }
                Some((Keyword::Enum, _)) if !was.is_null() && !is.is_null() => {
                    let (gone, come) = (only_in(was, is), only_in(is, was));
                    let list = |values: &[&Value]| {
                        if values.is_empty() { Value::Null } else { json!(values) }
                    };
                    match gone.is_empty() && come.is_empty() {
                        true => self.add(field, was, is, false),
                        false => self.add(
                            format!("{path} (values)"),
                            &list(&gone),
                            &list(&come),
                            !come.is_empty(),
                        ),
                    }
                }
                Some((Keyword::Required, _)) => {
                    let flips = only_in(was, is)
                        .into_iter()
                        .map(|name| (name, true))
                        .chain(only_in(is, was).into_iter().map(|name| (name, false)));
                    for (name, was_required) in flips {
                        self.add(
                            format!("{path}.{} (required)", key(name)),
                            &was_required.into(),
                            &(!was_required).into(),
                            was_required,
                        );
                    }
                }
                _ => self.add(field, was, is, widens(keyword, was, is)),
            }
        }
    }
}

/// `keyword` is none for `type`.
fn widens(keyword: Option<Keyword>, was: &Value, is: &Value) -> bool {
    let Some(keyword) = keyword else { return !types(was).allows(types(is)) };
    let name = keyword.name().to_ascii_lowercase();
    match (was.as_f64(), is.as_f64()) {
        _ if !keyword.is_constraint() => {
            keyword != Keyword::Description && !(keyword == Keyword::Nullable && is.is_null())
        }
        (Some(was), Some(is)) if name.contains("max") => is > was,
        (Some(was), Some(is)) if name.contains("min") => is < was,
        _ => !was.is_null(),
    }
}

fn types(names: &Value) -> Types {
    let named = items(names).iter().filter_map(|name| Types::named(name.as_str()?));
    if names.is_null() { Types::ANY } else { named.fold(Types::NONE, |all, one| all | one) }
}

/// A schema that came or went, without what is below it.
fn outline(snapshot: &Snapshot, key: &str) -> Value {
    let Some(schema) = snapshot.schemas.get(key) else { return Value::Null };
    if schema.get("type").is_some_and(|names| types(names) == Types::NONE) {
        return false.into();
    }
    let entry = |(name, operand): (&String, &Value)| match (
        Keyword::named(name).map(Keyword::shape),
        operand,
    ) {
        (Some(Shape::Named), Value::Object(members)) => {
            Some((name.clone(), members.keys().cloned().collect()))
        }
        (Some(Shape::One | Shape::Many), _) => None,
        _ => Some((name.clone(), operand.clone())),
    };
    schema.iter().filter_map(entry).collect::<Map<_, _>>().into()
}
