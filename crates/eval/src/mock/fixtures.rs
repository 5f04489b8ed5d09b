//! The records that a fake API starts with, in place of the description's examples.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toolkiln_base::{Diagnostic, Version, text};
use toolkiln_runtime::fake::{Collection, Records, values};

use super::Mock;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fixtures {
    pub version: Version<1>,
    /// This and the next are not read. With them, a file of tasks is a file of fixtures too.
    pub labels: Option<serde_json::Value>,
    pub tasks: Option<serde_json::Value>,
    /// Records by their address, which is a collection's name with its placeholders filled in.
    #[serde(default)]
    pub fixtures: Records,
}

impl Fixtures {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        crate::read(path, "mock::fixtures")
    }
}

/// How many placeholders `address` fills, if it is an address of the collection `name`.
fn fills(name: &str, address: &str) -> Option<usize> {
    let (own, given) = (name.split('/'), address.split('/'));
    let fits = |(own, given): (&str, &str)| match (own.split_once('{'), own.rsplit_once('}')) {
        (Some((start, _)), Some((_, end))) => {
            !given.contains('{') && given.starts_with(start) && given.ends_with(end)
        }
        _ => own == given,
    };
    (own.clone().zip(given.clone()).all(fits) && own.count() == given.count())
        .then(|| name.matches('{').count())
}

impl Mock {
    /// The collection that `address` belongs to. An error says what would be right.
    pub(crate) fn collection_at(&self, address: &str) -> Result<&Collection, String> {
        if let Some(named) = self.collections.get(address).filter(|_| !address.contains('{')) {
            return Ok(named);
        }
        let fitting =
            self.collections.values().filter_map(|it| Some((fills(&it.name, address)?, it)));
        fitting.min_by_key(|(open, _)| *open).map(|(_, it)| it).ok_or_else(|| {
            let meant = text::nearest(address, self.collections.keys().map(String::as_str));
            let advice = match meant {
                Some(meant) if meant.contains('{') => {
                    format!("fill in the placeholders of `{meant}`")
                }
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "`toolkiln mock SPEC` names the collections".to_owned(),
            };
            format!("the mock has no collection at `{address}`: {advice}")
        })
    }

    /// Leaves only the single records.
    pub(crate) fn empty(&mut self) {
        for collection in self.collections.values_mut().filter(|it| !it.is_single) {
            (collection.examples, collection.is_open) = (Vec::new(), false);
        }
    }

    /// From now on only `fixtures` exist, but for single records that they do not name.
    pub fn seed(&mut self, fixtures: &Records) -> Result<(), String> {
        self.empty();
        for (address, records) in fixtures {
            let collection = self.collection_at(address)?;
            if collection.is_single && records.len() > 1 {
                return Err(format!("`{address}` holds one record, and has {}", records.len()));
            }
            let mut seen = std::collections::HashSet::new();
            for (key, record) in
                collection.key.iter().flat_map(|key| records.iter().map(move |it| (key, it)))
            {
                let name = key.field.join(".");
                let own = collection.key_of(record).and_then(values::text);
                let own =
                    own.ok_or_else(|| format!("a record at `{address}` lacks its `{name}`"))?;
                if let Some(own) = seen.replace(own) {
                    return Err(format!("two records at `{address}` have the `{name}` {own}"));
                }
            }
            let name = collection.name.clone();
            self.collections.entry(name).and_modify(|it| {
                it.fixtures.insert(address.clone(), records.clone());
            });
        }
        Ok(())
    }

    /// Lets a change name any record, for when its key came from the real API.
    pub(crate) fn open_every_key(&mut self) {
        self.collections.values_mut().for_each(|it| it.is_open = !it.is_single);
    }

    /// The description's examples, for the collections that have one address.
    pub fn examples(&self) -> Records {
        let is_whole = |it: &Collection| {
            it.key.is_none() || it.examples.iter().all(|own| it.key_of(own).is_some())
        };
        let fixed = self.collections.values().filter(|it| !it.name.contains('{') && is_whole(it));
        fixed
            .map(|it| (it.name.clone(), it.examples.clone()))
            .filter(|it| !it.1.is_empty())
            .collect()
    }
}
