//! Spells a discriminator out in plain JSON Schema: each alternative is tied to its tags.

use foldhash::HashMap;
use serde_json::Value;
use toolkiln_document::Kind;
use toolkiln_ir::{Derivation, OriginId, Place};
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId};

use super::super::Reader;
use super::super::item::Item;
use super::Position;

/// An alternative's tags are looked for in all that it extends, which counts toward the expansion.
const ANCESTORS_PER_PART: usize = 16;

#[derive(Default)]
pub(super) struct Hierarchy<'a> {
    /// Choices whose alternatives are still being read.
    pending: Vec<Choice<'a>>,
    /// The named schemas that extend each parent through `allOf`.
    subtypes: Option<HashMap<Place, Vec<Item<'a>>>>,
}

struct Choice<'a> {
    id: SchemaId,
    at: Item<'a>,
    property: &'a str,
    /// `oneOf` or `anyOf`; none for a parent that its subtypes extend.
    keyword: Option<Keyword>,
    /// An alternative without tags is left as it is.
    alternatives: Vec<(SchemaId, Vec<&'a str>)>,
}

impl<'a> Reader<'a> {
    pub(super) fn note_discriminator(
        &mut self,
        id: SchemaId,
        item: Item<'a>,
        position: Position,
        schema: &Schema,
    ) {
        let Some(at) = item.peek("discriminator") else { return };
        let Some(property) = at.text().or_else(|| at.take_text("propertyName")) else { return };
        let mapping: Vec<_> = at
            .take_members("mapping")
            .filter_map(|entry| Some((entry.key(), self.mapped(entry)?)))
            .collect();
        let fallback =
            at.take("defaultMapping").and_then(|entry| self.mapped(entry)).map(Place::from);
        let tags = |target: Item<'a>| {
            let mapped = mapping.iter().filter(|(_, mapped)| Place::from(*mapped) == target.into());
            let mut tags: Vec<_> = mapped.map(|(tag, _)| *tag).collect();
            let own =
                target.peek("x-ms-discriminator-value").or(target.peek("x-discriminator-value"));
            if tags.is_empty() && !target.key().is_empty() {
                tags.push(
                    own.inspect(|own| own.consume()).and_then(Item::text).unwrap_or(target.key()),
                );
            }
            tags.sort_unstable();
            if fallback == Some(target.into()) { Vec::new() } else { tags }
        };

        let keyword =
            [Keyword::OneOf, Keyword::AnyOf].into_iter().find(|keyword| schema.has(*keyword));
        let mut alternatives = Vec::new();
        if let Some(keyword) = keyword {
            for (site, id) in item.take_list(keyword.name()).zip(schema.many(keyword)) {
                let target = site.peek("$ref").and_then(|at| self.target(at.text()?, at).ok());
                alternatives.push((*id, target.map(tags).unwrap_or_default()));
            }
        } else if position == Position::Value {
            let mut subtypes = self.subtypes(item);
            if let Err(finding) = self.files.expansion.spend(subtypes.len(), at, &mut self.record) {
                return self.store.mark_unresolved(id, finding);
            }
            subtypes.extend(
                mapping
                    .iter()
                    .map(|(_, target)| *target)
                    .filter(|target| Place::from(*target) != item.into()),
            );
            subtypes.sort_by_key(|subtype| {
                (subtype.key(), Place::from(*subtype).file, subtype.node().index())
            });
            subtypes.dedup_by_key(|subtype| Place::from(*subtype));
            alternatives.extend(
                subtypes
                    .into_iter()
                    .map(|subtype| (self.enqueue(subtype, Position::Parent), tags(subtype))),
            );
        }
        if !alternatives.is_empty() {
            self.schemas.hierarchy.pending.push(Choice { id, at, property, keyword, alternatives });
        }
    }

    /// The schema that an entry of `mapping` names, by reference or by component name.
    fn mapped(&mut self, entry: Item<'a>) -> Option<Item<'a>> {
        let name = entry.text()?;
        self.named_schemas()
            .and_then(|all| all.peek(name))
            .or_else(|| self.target(name, entry).ok())
    }

    fn named_schemas(&self) -> Option<Item<'a>> {
        let modern = self.root.peek("components").and_then(|components| components.peek("schemas"));
        modern.or(self.root.peek("definitions")).filter(|section| section.kind() == Kind::Map)
    }

    /// Every named schema that extends `parent`, at any remove.
    fn subtypes(&mut self, parent: Item<'a>) -> Vec<Item<'a>> {
        let children = self.schemas.hierarchy.subtypes.take().unwrap_or_else(|| {
            let mut children: HashMap<Place, Vec<_>> = HashMap::default();
            for named in self.named_schemas().into_iter().flat_map(Item::children) {
                for at in named
                    .peek("allOf")
                    .into_iter()
                    .flat_map(Item::as_list)
                    .filter_map(|member| member.peek("$ref"))
                {
                    // A parent in another file is not loaded just for this.
                    if let Some(Ok(parent)) = at
                        .text()
                        .filter(|text| text.starts_with('#'))
                        .map(|text| self.target(text, at))
                    {
                        children.entry(parent.into()).or_default().push(named);
                    }
                }
            }
            children
        });
        let (mut found, mut waiting) = (HashMap::default(), vec![Place::from(parent)]);
        while let Some(place) = waiting.pop() {
            for child in children.get(&place).into_iter().flatten() {
                if Place::from(*child) != parent.into()
                    && found.insert(Place::from(*child), *child).is_none()
                {
                    waiting.push((*child).into());
                }
            }
        }
        self.schemas.hierarchy.subtypes = Some(children);
        found.into_values().collect()
    }

    pub(super) fn apply_discriminators(&mut self) {
        for choice in std::mem::take(&mut self.schemas.hierarchy.pending) {
            let origin = self
                .record
                .provenance
                .add(choice.at.into(), Derivation::Normalized { rule: "schema.discriminator" });
            let mut known = Vec::new();
            let mut branches = Vec::new();
            for (id, tags) in &choice.alternatives {
                let cost = self.store.graph.certain(&[*id]).ids().len() / ANCESTORS_PER_PART;
                if let Err(finding) = self.files.expansion.spend(cost, choice.at, &mut self.record)
                {
                    self.store.mark_unresolved(choice.id, finding);
                    break;
                }
                let own = self.own_tags(*id, tags, choice.property);
                known.extend(
                    own.clone()
                        .unwrap_or_else(|| tags.iter().map(|tag| Value::from(*tag)).collect()),
                );
                branches.push(match own {
                    None if !tags.is_empty() => {
                        let tag =
                            Schema::default().with(Keyword::Enum, Operand::value(tags.clone()));
                        let extends =
                            Schema::default().with(Keyword::AllOf, Operand::Many([*id].into()));
                        self.with_tag(extends, choice.property, tag, origin)
                    }
                    _ => *id,
                });
            }
            if choice.keyword.is_none() {
                // A parent may have subtypes that the document does not name, and may be sent as itself.
                let listed = self
                    .store
                    .add(Schema::default().with(Keyword::Enum, Operand::value(known)), origin);
                let other = Schema::default().with(Keyword::Not, Operand::One(listed));
                branches.push(self.with_tag(Schema::default(), choice.property, other, origin));
            }
            self.store.graph[choice.id]
                .set(choice.keyword.unwrap_or(Keyword::AnyOf), Operand::Many(branches.into()));
        }
    }

    /// The tags that an alternative declares for itself, which beat its name. It may also inherit
    /// an `enum` of everyone's tags, which says nothing about it unless its name is not there.
    fn own_tags(&self, id: SchemaId, names: &[&str], property: &str) -> Option<Vec<Value>> {
        let graph = &self.store.graph;
        let tag = graph.certain(&graph.certain(&[id]).member(property));
        let values = tag
            .parts()
            .filter_map(|part| part.value(Keyword::Enum)?.as_array())
            .min_by_key(|values| values.len())?;
        let is_named = names.iter().any(|name| values.iter().any(|value| value == name));
        (values.len() == 1 || !is_named).then(|| values.clone())
    }

    fn with_tag(
        &mut self,
        schema: Schema,
        property: &str,
        tag: Schema,
        origin: OriginId,
    ) -> SchemaId {
        let tag = self.store.add(tag, origin);
        self.store.add(
            schema.with(Keyword::Properties, Operand::Named([(property.into(), tag)].into())),
            origin,
        )
    }
}
