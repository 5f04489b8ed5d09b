//! Follows `$ref` within a file, and into allowed or pinned ones.

use std::borrow::Cow;

use foldhash::HashMap;
use memchr::memmem;
use percent_encoding::percent_decode_str;
use toolkiln_document::{Document, Kind};
use toolkiln_ir::{FindingId, Place};
use typed_arena::Arena;

use super::Reader;
use super::item::{File, Item};
use crate::access::{Access, Location, Unresolved};
use crate::expansion::Expansion;

/// How many references in a row are followed before they count as a loop.
pub(super) const MAX_CHAIN: usize = 100;

pub(super) struct Files<'a> {
    arena: &'a Arena<File>,
    pub(super) access: &'a Access<'a>,
    pub(super) expansion: Expansion,
    loaded: Vec<&'a File>,
    by_path: HashMap<Location, Result<&'a File, Unresolved>>,
    has_ids: HashMap<u32, bool>,
    /// By resource and reference. A broken reference is one finding, however often it is written.
    targets: HashMap<(Place, &'a str), Result<Item<'a>, FindingId>>,
    /// The members of large mappings, by key.
    indexes: HashMap<Place, HashMap<&'a str, Item<'a>>>,
    /// Each file's schemas by `$id`, and by `#` and `$anchor`.
    identities: HashMap<u32, HashMap<String, Item<'a>>>,
}

impl<'a> Files<'a> {
    pub(super) fn new(arena: &'a Arena<File>, access: &'a Access<'a>, entry: &'a File) -> Self {
        Self {
            arena,
            access,
            expansion: Expansion::new(entry.root().document().source().text.len()),
            loaded: vec![entry],
            by_path: [(entry.location.clone(), Ok(entry))].into_iter().collect(),
            has_ids: HashMap::default(),
            targets: HashMap::default(),
            indexes: HashMap::default(),
            identities: HashMap::default(),
        }
    }

    pub(super) fn loaded(&self) -> &[&'a File] {
        &self.loaded
    }

    /// The schema with an `$id` that `at` stands in, whose own parts a fragment names; or else the file.
    fn resource(&mut self, at: Item<'a>) -> Item<'a> {
        let has_ids = *self.has_ids.entry(Place::from(at).file).or_insert_with(|| {
            memmem::find(at.document().source().text.as_bytes(), b"$id").is_some()
        });
        let outward = std::iter::successors(Some(at).filter(|_| has_ids), |item| item.parent());
        outward
            .into_iter()
            .find(|item| {
                item.peek("$id").and_then(Item::text).is_some_and(|id| !id.starts_with('#'))
            })
            .unwrap_or(at.file().root())
    }

    fn resolve(&mut self, base: Item<'a>, reference: &str) -> Result<Item<'a>, Unresolved> {
        let from = base.file();
        let (address, fragment) =
            reference.trim().split_once('#').unwrap_or((reference.trim(), ""));
        let resource = match address {
            "" => base,
            _ => self
                .load(from, address)
                .map(File::root)
                .or_else(|why| self.identified(from, address).ok_or(why))
                .inspect_err(|_| self.access.want(&from.location, address))?,
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = match fragment.strip_prefix('/') {
            _ if fragment.is_empty() => Some(resource),
            // Many documents give a schema an `$id` and still mean pointers from the top.
            Some(pointer) => {
                self.walk(resource, pointer).or_else(|| self.walk(resource.file().root(), pointer))
            }
            // Not an anchor, but a pointer that lost its first slash.
            None if fragment.contains('/') => self.walk(resource, &fragment),
            None => {
                let own_id = resource.peek("$id").and_then(Item::text).unwrap_or_default();
                [own_id, ""]
                    .into_iter()
                    .find_map(|id| self.identified(resource.file(), &format!("{id}#{fragment}")))
            }
        };
        found
            .filter(|item| item.kind() != Kind::Null)
            .ok_or_else(|| Unresolved::dangling("does not exist"))
    }

    fn load(&mut self, from: &'a File, address: &str) -> Result<&'a File, Unresolved> {
        let real = self.access.locate(&from.location, address)?;
        if let Some(known) = self.by_path.get(&real) {
            return known.clone();
        }
        let file = match self.access.read(&real).and_then(Document::parse) {
            Ok(document) => {
                self.expansion.grant(document.source().text.len());
                let file =
                    &*self.arena.alloc(File::new(self.loaded.len() as u32, real.clone(), document));
                self.loaded.push(file);
                Ok(file)
            }
            Err(error) => Err(self.access.unusable(&real, error)),
        };
        self.by_path.insert(real, file.clone());
        file
    }

    fn walk(&mut self, start: Item<'a>, pointer: &str) -> Option<Item<'a>> {
        pointer.split('/').try_fold(start, |item, step| {
            let key: Cow<'_, str> = match step.as_bytes().contains(&b'~') {
                true => step.replace("~1", "/").replace("~0", "~").into(),
                false => step.into(),
            };
            match item.kind() {
                Kind::List => item.children().nth(key.parse().ok()?),
                Kind::Map if item.children().len() > 32 => {
                    let by_key = || item.children().map(|child| (child.key(), child)).collect();
                    self.indexes.entry(item.into()).or_insert_with(by_key).get(&*key).copied()
                }
                _ => item.peek(&key),
            }
        })
    }

    /// The schema in `file` that calls itself `name`. A relative name matches the end of an `$id`.
    fn identified(&mut self, file: &'a File, name: &str) -> Option<Item<'a>> {
        let scan = || {
            let mut found = HashMap::default();
            for item in file.items().filter(|item| item.kind() == Kind::Map) {
                for id in ["$id", "$self"]
                    .into_iter()
                    .filter_map(|key| item.peek(key)?.text())
                    .map(|id| id.trim_end_matches('#'))
                {
                    let endings = id
                        .rmatch_indices('/')
                        .take(4)
                        .flat_map(|(at, _)| [&id[at..], &id[at + 1..]]);
                    endings
                        .chain([id])
                        .for_each(|name| _ = found.entry(name.to_owned()).or_insert(item));
                }
                for anchor in ["$anchor", "$dynamicAnchor"]
                    .into_iter()
                    .filter_map(|key| item.peek(key)?.text())
                {
                    let owner = std::iter::successors(Some(item), |item| item.parent())
                        .find_map(|item| item.peek("$id")?.text());
                    owner
                        .into_iter()
                        .chain([""])
                        .for_each(|id| _ = found.entry(format!("{id}#{anchor}")).or_insert(item));
                }
            }
            found
        };
        self.identities.entry(Place::from(file.root()).file).or_insert_with(scan).get(name).copied()
    }
}

impl<'a> Reader<'a> {
    /// What `reference`, written at `at`, names.
    pub(super) fn target(
        &mut self,
        reference: &'a str,
        at: Item<'a>,
    ) -> Result<Item<'a>, FindingId> {
        let base = self.files.resource(at);
        let key = (base.into(), reference);
        if let Some(known) = self.files.targets.get(&key) {
            return *known;
        }
        let target = self
            .files
            .resolve(base, reference)
            .or_else(|why| self.by_bare_name(reference, at).ok_or(why));
        let target = target.map_err(|why| self.record.unresolved(reference, at, why));
        self.files.targets.insert(key, target);
        target
    }

    /// Swagger's early tools write `Pet` for `#/definitions/Pet`.
    fn by_bare_name(&mut self, name: &str, at: Item<'a>) -> Option<Item<'a>> {
        let schema = at.file().root().peek("definitions")?.peek(name)?;
        let is_file = name.contains(['/', '.']);
        (!is_file).then(|| {
            let message = format!("`{name}` is read as `#/definitions/{name}`");
            self.record.warn("reference::repaired", at, message);
            schema
        })
    }

    /// `item`, or what it refers to in the end.
    pub(super) fn follow(&mut self, start: Item<'a>) -> Result<Item<'a>, FindingId> {
        let mut item = start;
        for _ in 0..MAX_CHAIN {
            let Some(reference) = item.take("$ref") else { return Ok(item) };
            item = self.target(reference.text().unwrap_or("#/$ref"), reference)?;
        }
        Err(self.reference_loop(start))
    }

    pub(super) fn reference_loop(&mut self, at: Item<'a>) -> FindingId {
        let message = format!(
            "this reference leads only to other references (the limit is {MAX_CHAIN} in a row)"
        );
        self.record.error("reference::loop", at, message)
    }
}
