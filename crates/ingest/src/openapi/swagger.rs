//! The ways in which Swagger 2 describes a request differently.

use std::collections::BTreeMap;

use toolkiln_base::wire::{
    Body, BodyFormat, Encoding, Field, Location, MediaType, Placement, Style,
};
use toolkiln_ir::{Derivation, FindingId, Input};
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Types};

use super::Reader;
use super::body::Offer;
use super::item::Item;
use super::parameter::default_style;

impl<'a> Reader<'a> {
    pub(super) fn collection_format(
        &mut self,
        item: Item<'a>,
        location: Location,
    ) -> Result<Encoding, String> {
        if item.peek("items").and_then(|items| items.peek("type")?.text()) == Some("array") {
            return Err("a list of lists cannot be sent".to_owned());
        }
        let (style, explode) = match item.take_text("collectionFormat").unwrap_or("csv") {
            "csv" => (default_style(location), false),
            "multi" => (default_style(location), true),
            "ssv" => (Style::SpaceDelimited, false),
            "tsv" => (Style::TabDelimited, false),
            "pipes" => (Style::PipeDelimited, false),
            other => return Err(format!("`{other}` is not a collectionFormat")),
        };
        Ok(Encoding { explode, ..Encoding::of(style) })
    }

    /// The operation's `consumes` or `produces`, or else the document's.
    pub(super) fn media_types(&self, operation: Item<'a>, key: &str) -> Vec<&'a str> {
        let inherited = self.root.take(key);
        let list = operation.take(key).or(inherited);
        list.into_iter().flat_map(Item::as_list).filter_map(Item::text).collect()
    }

    /// The request body that `in: body` or `in: formData` parameters describe.
    pub(super) fn swagger_body(
        &mut self,
        operation: Item<'a>,
        body: Option<Item<'a>>,
        fields: &[Item<'a>],
    ) -> Result<Option<Input>, FindingId> {
        let mut consumes = self.media_types(operation, "consumes");
        match (body, fields.first()) {
            (None, None) => Ok(None),
            (Some(body), Some(_)) => {
                let message = "a request cannot have both a body parameter and formData".to_owned();
                Err(self.record.error("body::unsupported", body, message))
            }
            (None, Some(first)) => self.form_data(*first, fields, &consumes).map(Some),
            (Some(owner), None) => {
                if consumes.is_empty() {
                    consumes.push("application/json");
                }
                let schema = owner.take("schema");
                let offers =
                    consumes.into_iter().map(|media_type| Offer { media_type, schema, owner });
                let required = self.flag(owner, "required") == Some(true);
                let chosen = self.choose(offers.collect())?;
                Ok(chosen.map(|(body, schema)| {
                    self.input(owner, Placement::Body(body), required, schema)
                }))
            }
        }
    }

    fn form_data(
        &mut self,
        first: Item<'a>,
        parameters: &[Item<'a>],
        consumes: &[&str],
    ) -> Result<Input, FindingId> {
        let (mut properties, mut required, mut fields) = (Vec::new(), Vec::new(), BTreeMap::new());
        // An operation's field replaces the path's, and comes later.
        for item in parameters.iter().rev() {
            let name = item.take_text("name").unwrap_or_default();
            if fields.contains_key(name) {
                continue;
            }
            let declared = match item.take("schema") {
                Some(schema) => self.schema(schema),
                None => self.parameter_schema(*item),
            };
            let graph = &self.store.graph;
            let file = graph[declared]
                .one(Keyword::Items)
                .into_iter()
                .chain([declared])
                .any(|id| graph.certain(&[id]).is_binary());
            let is_list = graph[declared].types.is_just(Types::ARRAY);
            let encoding = self
                .collection_format(*item, Location::Query)
                .map_err(|cause| self.record.error("body::unsupported", *item, cause))?;
            let mut described = self.store.graph[declared].clone();
            let declared = match self.text(*item, "description") {
                Some(text) if !self.store.is_unresolved(declared) => {
                    described.set(Keyword::Description, Operand::Text(text.value));
                    self.store.add(described, text.origin)
                }
                _ => declared,
            };
            fields.insert(
                name.to_owned(),
                Field {
                    encoding: (is_list && !file).then_some(encoding),
                    content_type: None,
                    file,
                },
            );
            properties.insert(0, (Box::from(name), declared));
            if self.flag(*item, "required") == Some(true) {
                required.insert(0, Box::from(name));
            }
        }
        fields.retain(|_, field| *field != Field::default());

        let origin = self
            .record
            .provenance
            .add(first.into(), Derivation::Normalized { rule: "swagger.form_data" });
        let is_required = !required.is_empty();
        let form = Schema::of(Types::OBJECT)
            .with(Keyword::Properties, Operand::Named(properties.into()))
            .with(Keyword::Required, Operand::Names(required.into()))
            .with(Keyword::AdditionalProperties, Operand::One(SchemaId::NOTHING));
        let form = self.store.add(form, origin);
        let schema = self.store.graph.with_file_fields(form, &|_| false);
        self.store.attribute_new(origin);

        let takes =
            |test: fn(&MediaType) -> bool| consumes.iter().any(|kind| test(&MediaType::new(kind)));
        let only_multipart = takes(|kind| kind.is_kind("multipart")) && !takes(MediaType::is_form);
        let (media_type, format) = if only_multipart || fields.values().any(|field| field.file) {
            ("multipart/form-data", BodyFormat::Multipart { fields })
        } else {
            ("application/x-www-form-urlencoded", BodyFormat::Form { fields })
        };
        let placement = Placement::Body(Body { media_type: media_type.to_owned(), format });
        Ok(Input {
            placement,
            required: is_required,
            deprecated: false,
            description: None,
            schema,
            example: None,
            origin,
        })
    }
}
