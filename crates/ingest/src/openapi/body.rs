//! Chooses one media type for a request body, and how to write it.

use toolkiln_base::wire::{Body, BodyFormat, MediaType, Placement};
use toolkiln_ir::{FindingId, Input};
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Types};

use super::Reader;
use super::item::Item;

/// One media type that an operation takes.
#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    pub(super) media_type: &'a str,
    pub(super) schema: Option<Item<'a>>,
    /// The object that holds the schema.
    pub(super) owner: Item<'a>,
}

/// Lower is better: what a model writes most reliably, and what keeps the most structure.
fn rank(media: &MediaType) -> u8 {
    match media.as_str() {
        "application/json" => 0,
        "application/merge-patch+json" => 1,
        _ if media.is_json() && !media.is_range() => 2,
        _ if media.is_form() => 3,
        "multipart/form-data" => 4,
        _ if takes_json(media) => 5,
        _ if media.is_xml() => 6,
        _ if media.is_kind("multipart") => 7,
        _ if media.is_text() => 8,
        _ => 9,
    }
}

fn takes_json(media: &MediaType) -> bool {
    media.is_json() || media.covers(&MediaType::new("application/json"))
}

impl<'a> Reader<'a> {
    pub(super) fn request_body(&mut self, site: Item<'a>) -> Result<Option<Input>, FindingId> {
        let item = self.follow(site)?;
        let required = self.flag(item, "required") == Some(true);
        let content = self.content(item)?;
        Ok(content.map(|(body, schema)| self.input(item, Placement::Body(body), required, schema)))
    }

    /// Reads `content`, of a request body or of a whole query string.
    pub(super) fn content(
        &mut self,
        item: Item<'a>,
    ) -> Result<Option<(Body, SchemaId)>, FindingId> {
        let mut offers = Vec::new();
        for site in item.take_members("content") {
            // Only the chosen one is opened, so the sweep does not list the keys of the others.
            let owner = if site.peek("$ref").is_some() { self.follow(site)? } else { site };
            offers.push(Offer { media_type: site.key(), schema: owner.peek("schema"), owner });
        }
        self.choose(offers)
    }

    /// The best of `offers`. There is none when the body could hold nothing.
    pub(super) fn choose(
        &mut self,
        mut offers: Vec<Offer<'a>>,
    ) -> Result<Option<(Body, SchemaId)>, FindingId> {
        // The order of keys must not matter, since an approval covers the choice.
        offers.sort_by_cached_key(|offer| {
            (rank(&MediaType::new(offer.media_type)), offer.media_type)
        });
        let Some(mut best) = offers.first().copied() else { return Ok(None) };
        let mut schema = self.offered_schema(best);
        let multipart = offers
            .iter()
            .find(|offer| MediaType::new(offer.media_type).as_str() == "multipart/form-data");
        if let Some(multipart) = multipart.filter(|_| self.has_binary_field(schema)) {
            best = *multipart;
            schema = self.offered_schema(best);
        }
        if MediaType::new(best.media_type).is_kind("multipart") && !self.has_named_parts(schema) {
            let is_plain = |offer: &&Offer<'a>| {
                let media = MediaType::new(offer.media_type);
                !media.is_kind("multipart") && !media.is_range()
            };
            if let Some(plain) = offers.iter().find(is_plain) {
                (best, schema) = (*plain, self.offered_schema(*plain));
            }
        }
        best.owner.take("schema");
        if offers.len() > 1 {
            let message = format!("of several media types, `{}` is the one sent", best.media_type);
            self.record.note("body::media_type", best.owner, message);
        }
        let (format, schema) = self.format(best, schema, &offers)?;
        let view = self.store.graph.possible(&[schema]);
        let is_closed = view.each(Keyword::AdditionalProperties) == [SchemaId::NOTHING]
            && !view.has(Keyword::PatternProperties);
        if matches!(format, BodyFormat::Form { .. }) && is_closed && view.properties().is_empty() {
            return Ok(None);
        }
        let media = MediaType::new(best.media_type);
        let media_type = match &format {
            // The boundary is added when the body is written.
            BodyFormat::Multipart { .. } if media.is_range() => "multipart/form-data",
            BodyFormat::Multipart { .. } => media.as_str(),
            _ if !media.is_range() && media.as_str().contains('/') => best.media_type.trim(),
            BodyFormat::Json => "application/json",
            BodyFormat::Xml { .. } => "application/xml",
            BodyFormat::Binary { .. } => "application/octet-stream",
            _ => "text/plain",
        };
        if !media_type.bytes().all(|b| b == b' ' || b.is_ascii_graphic()) {
            return Err(self.unsupported(best, "is not a media type"));
        }
        Ok(Some((Body { media_type: media_type.to_owned(), format }, schema)))
    }

    fn offered_schema(&mut self, offer: Offer<'a>) -> SchemaId {
        match (offer.schema, offer.owner.peek("itemSchema")) {
            (Some(schema), _) => self.schema(schema),
            (None, Some(item)) => {
                item.consume();
                let list =
                    Schema::of(Types::ARRAY).with(Keyword::Items, Operand::One(self.schema(item)));
                self.store.add(list, self.record.origin(item))
            }
            (None, None) => SchemaId::ANY,
        }
    }

    fn format(
        &mut self,
        offer: Offer<'a>,
        schema: SchemaId,
        offers: &[Offer<'a>],
    ) -> Result<(BodyFormat, SchemaId), FindingId> {
        let media = MediaType::new(offer.media_type);
        let graph = &self.store.graph;
        let (types, view) = (graph.meant_types(schema), graph.certain(&[schema]));
        let is_string = types.is_just(Types::STRING);
        let is_object = self.has_named_parts(schema);
        let is_structured = self.store.is_structured(schema);
        let is_encoded =
            view.text(Keyword::Format) == Some("byte") || view.has(Keyword::ContentEncoding);
        let is_file = !media.is_text()
            && (schema == SchemaId::ANY
                || ["image", "audio", "video"].iter().any(|kind| media.is_kind(kind))
                || media.as_str() == "application/octet-stream");
        if let Some(root) = self.xml_root(offer, schema).filter(|_| media.is_xml() && is_structured)
        {
            return Ok((BodyFormat::Xml { root }, schema));
        }
        Ok(match () {
            () if self.store.is_unresolved(schema) => (BodyFormat::Json, schema),
            () if media.is_form() && is_object => {
                (BodyFormat::Form { fields: self.fields(offer, schema)? }, schema)
            }
            () if media.is_kind("multipart") && is_object => return self.multipart(offer, schema),
            () if media.as_str() == "multipart/form-data" => {
                return self.unnamed_parts(offer, schema);
            }
            () if media.is_kind("multipart") => {
                return Err(self
                    .unsupported(offer, "needs an object schema, with a property for each part"));
            }
            () if (view.is_binary() && !media.is_kind("text")) || (is_file && !is_encoded) => {
                let file = Schema::file(&graph[schema]);
                let kinds =
                    offers.iter().map(|offer| MediaType::new(offer.media_type).as_str().to_owned());
                (
                    BodyFormat::Binary { accepted: kinds.collect() },
                    self.store.add(file, self.record.origin(offer.owner)),
                )
            }
            () if takes_json(&media) => (BodyFormat::Json, schema),
            // JSON is YAML.
            () if media.is_yaml() && is_structured => (BodyFormat::Json, schema),
            () if media.is_json_lines() && types.is_just(Types::ARRAY) => {
                (BodyFormat::JsonLines, schema)
            }
            () if media.is_json_lines() && is_structured => (BodyFormat::Json, schema),
            () if is_string || (!is_structured && types != Types::ANY) => {
                (BodyFormat::Text, schema)
            }
            () => {
                if is_structured {
                    let message = format!(
                        "its schema does not say how to write `{}`, so the body is taken as text",
                        media.as_str()
                    );
                    self.record.warn("body::opaque", offer.owner, message);
                }
                (
                    BodyFormat::Text,
                    self.store.add(Schema::of(Types::STRING), self.record.origin(offer.owner)),
                )
            }
        })
    }

    fn xml_root(&self, offer: Offer<'a>, schema: SchemaId) -> Option<String> {
        let declared =
            self.store.graph[schema].value(Keyword::Xml).and_then(|xml| xml.get("name")?.as_str());
        let component =
            || offer.schema?.peek("$ref")?.text()?.rsplit_once('#')?.1.rsplit('/').next();
        declared.or_else(component).map(str::to_owned)
    }

    fn unsupported(&mut self, offer: Offer<'a>, why: &str) -> FindingId {
        self.record.error(
            "body::unsupported",
            offer.owner,
            format!("the body `{}` {why}", offer.media_type),
        )
    }
}
