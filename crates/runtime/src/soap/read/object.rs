//! A JSON object that is built as text.

use foldhash::HashMap;
use serde_json::Value;

/// A JSON object's members, each with all of its values.
#[derive(Default)]
pub(in crate::soap) struct Object {
    members: Vec<(String, Vec<String>, bool)>,
    places: HashMap<String, usize>,
}

impl Object {
    pub(in crate::soap) fn has(&self, key: &str) -> bool {
        self.places.contains_key(key)
    }

    pub(in crate::soap) fn has_just(&self, key: &str, json: &str) -> bool {
        let member = self.places.get(key).and_then(|place| self.members.get(*place));
        member.is_some_and(|(_, values, _)| *values == [json])
    }

    pub(in crate::soap) fn push(&mut self, key: &str, json: String, is_list: bool) {
        let place = *self.places.entry(key.to_owned()).or_insert(self.members.len());
        match self.members.get_mut(place) {
            Some((_, values, _)) => values.push(json),
            None => self.members.push((key.to_owned(), vec![json], is_list)),
        }
    }

    pub(in crate::soap) fn json(self) -> String {
        let member = |(key, values, is_list): (String, Vec<String>, bool)| {
            let brackets = if is_list || values.len() > 1 { ["[", "]"] } else { ["", ""] };
            format!("{}:{}{}{}", Value::from(key), brackets[0], values.join(","), brackets[1])
        };
        format!("{{{}}}", self.members.into_iter().map(member).collect::<Vec<_>>().join(","))
    }
}
