//! The fields of a form, and the parts of a multipart body.

use std::collections::BTreeMap;

use toolkiln_base::wire::{BodyFormat, Field, Location, MediaType};
use toolkiln_ir::FindingId;
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Types};

use super::body::Offer;
use super::{Dialect, Reader};

impl<'a> Reader<'a> {
    pub(super) fn has_named_parts(&self, schema: SchemaId) -> bool {
        let graph = &self.store.graph;
        graph.meant_types(schema).allows(Types::OBJECT) && !graph.certain(&[schema]).is_binary()
    }

    /// A form whose schema is that of one field. Its name is then only in the prose, so the caller gives it.
    pub(super) fn unnamed_parts(
        &mut self,
        offer: Offer<'a>,
        field: SchemaId,
    ) -> Result<(BodyFormat, SchemaId), FindingId> {
        let message = "its schema names no part, so the caller has to".to_owned();
        self.record.warn("body::unnamed_parts", offer.owner, message);
        let words = "One member, whose key is the name of the form field.";
        let form = Schema::of(Types::OBJECT)
            .with(Keyword::Description, Operand::Text(words.into()))
            .with(Keyword::MinProperties, Operand::value(1))
            .with(Keyword::MaxProperties, Operand::value(1))
            .with(Keyword::AdditionalProperties, Operand::One(field));
        let form = self.store.add(form, self.record.origin(offer.owner));
        self.multipart(offer, form)
    }

    pub(super) fn multipart(
        &mut self,
        offer: Offer<'a>,
        schema: SchemaId,
    ) -> Result<(BodyFormat, SchemaId), FindingId> {
        let mut fields = self.fields(offer, schema)?;
        // From 3.1 on, a part that has no type is bytes.
        let untyped_is_file = self.dialect >= Dialect::OpenApi31;
        let is_file =
            |name: &str| match fields.get(name).and_then(|field| field.content_type.as_ref()) {
                Some(kind) => !MediaType::new(kind).is_text(),
                None => untyped_is_file,
            };
        let schema = self.store.graph.with_file_fields(schema, &is_file);
        self.store.attribute_new(self.record.origin(offer.owner));
        for name in self.fields_where(schema, |field| field.has(Keyword::File)) {
            fields.entry(name).or_default().file = true;
        }
        let others = self.store.graph.possible(&[schema]).each(Keyword::AdditionalProperties);
        if self.store.graph.possible(&others).has(Keyword::File) {
            fields.entry(Field::OTHERS.to_owned()).or_default().file = true;
        }
        Ok((BodyFormat::Multipart { fields }, schema))
    }

    pub(super) fn fields(
        &mut self,
        offer: Offer<'a>,
        schema: SchemaId,
    ) -> Result<BTreeMap<String, Field>, FindingId> {
        let mut fields = BTreeMap::new();
        for item in offer.owner.take_members("encoding") {
            let member = self.store.graph.possible(&[schema]).member(item.key());
            let structured = member.iter().any(|id| self.store.is_structured(*id));
            let is_styled =
                ["style", "explode", "allowReserved"].iter().any(|key| item.peek(key).is_some());
            let encoding =
                is_styled.then(|| self.encoding(item, Location::Query, structured)).transpose();
            let field = Field {
                encoding: encoding
                    .map_err(|cause| self.record.error("body::unsupported", item, cause))?,
                content_type: item.take_text("contentType").map(str::to_owned),
                file: false,
            };
            let is_object = self.store.graph.either_type(&member).is_just(Types::OBJECT);
            if is_object
                && field.content_type.as_ref().is_some_and(|kind| MediaType::new(kind).is_xml())
                && !(MediaType::new(offer.media_type).is_kind("multipart")
                    && self.has_xml_name(offer, item.key(), &member))
            {
                return Err(self.record.error(
                    "body::unsupported",
                    item,
                    format!("the field `{}` cannot be written as XML", item.key()),
                ));
            }
            fields.insert(item.key().to_owned(), field);
        }
        Ok(fields)
    }

    pub(super) fn has_binary_field(&self, schema: SchemaId) -> bool {
        !self.fields_where(schema, |field| field.is_binary()).is_empty()
    }

    /// The properties of `schema` that, or whose items, pass `test`.
    fn fields_where(
        &self,
        schema: SchemaId,
        test: impl Fn(&toolkiln_schema::View<'_>) -> bool,
    ) -> Vec<String> {
        let graph = &self.store.graph;
        let passes = |ids: &[SchemaId]| {
            let field = graph.possible(ids);
            test(&field) || test(&graph.possible(&field.each(Keyword::Items)))
        };
        let properties = graph.possible(&[schema]).properties().into_iter();
        properties.filter(|(_, ids)| passes(ids)).map(|(name, _)| name.to_owned()).collect()
    }

    /// Whether the element that holds a field is known: it is named, or else it is the property's own.
    fn has_xml_name(&mut self, offer: Offer<'a>, name: &str, schemas: &[SchemaId]) -> bool {
        let xml = self.store.graph.possible(schemas).value(Keyword::Xml);
        xml.is_some_and(|xml| xml["name"].is_string())
            || (offer.schema.and_then(|form| self.follow(form).ok()))
                .and_then(|form| form.peek("properties")?.peek(name))
                .is_some_and(|property| property.peek("$ref").is_none())
    }
}
