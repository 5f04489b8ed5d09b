use std::sync::Arc;

use toolkiln_base::wire::{
    self, BodyFormat, Encoding, Location, MediaType, Parameter, Placement, Style,
};
use toolkiln_document::Kind;
use toolkiln_ir::{FindingId, Input, OriginId};
use toolkiln_schema::{Schema, SchemaId, Types};

use super::item::Item;
use super::{Dialect, Reader};

/// What an entry of `parameters` turned out to be.
#[derive(Clone)]
pub(super) enum Declared<'a> {
    Input(Arc<Input>),
    /// Swagger's `in: body`.
    Body(Item<'a>),
    /// Swagger's `in: formData`.
    Field(Item<'a>),
    Ignored,
    Broken(FindingId),
}

const STYLES: &[(&str, Style, &[Location])] = &[
    ("simple", Style::Simple, &[Location::Path, Location::Header]),
    ("label", Style::Label, &[Location::Path]),
    ("matrix", Style::Matrix, &[Location::Path]),
    ("form", Style::Form, &[Location::Query, Location::Cookie]),
    ("cookie", Style::Cookie, &[Location::Cookie]),
    ("spaceDelimited", Style::SpaceDelimited, &[Location::Query]),
    ("pipeDelimited", Style::PipeDelimited, &[Location::Query]),
    ("deepObject", Style::DeepObject, &[Location::Query]),
];

pub(super) fn default_style(location: Location) -> Style {
    match location {
        Location::Path | Location::Header => Style::Simple,
        Location::Query | Location::Cookie => Style::Form,
    }
}

impl<'a> Reader<'a> {
    pub(super) fn parameter(&mut self, site: Item<'a>) -> Declared<'a> {
        let item = match self.follow(site) {
            Ok(item) => item,
            Err(finding) => return Declared::Broken(finding),
        };
        let declared = self.parameters.get(&item.into()).cloned().unwrap_or_else(|| {
            let declared = self.read_parameter(item).unwrap_or_else(Declared::Broken);
            self.parameters.insert(item.into(), declared.clone());
            declared
        });
        // From 3.1 on, a reference may describe its target anew.
        let redescribes = self.dialect >= Dialect::OpenApi31 && site.peek("$ref").is_some();
        match (declared, redescribes.then(|| self.text(site, "description")).flatten()) {
            (Declared::Input(input), description @ Some(_)) => {
                Declared::Input(Arc::new(Input { description, ..Input::clone(&input) }))
            }
            (declared, _) => declared,
        }
    }

    fn read_parameter(&mut self, item: Item<'a>) -> Result<Declared<'a>, FindingId> {
        let (name, place) =
            (item.take_text("name").filter(|name| !name.is_empty()), item.take_text("in"));
        let (name, place) = match (name, place) {
            _ if item.kind() == Kind::Null => return Ok(Declared::Ignored),
            (_, Some("body" | "Body")) => return Ok(Declared::Body(item)),
            (Some(_), Some("formData" | "formdata" | "form")) => return Ok(Declared::Field(item)),
            (Some(name), Some("querystring")) => return self.query_string(item, name),
            (Some(name), Some(place)) => (name, place),
            _ => return Err(self.invalid(item, "a parameter needs `name` and `in`".to_owned())),
        };
        let Some(location) = Location::named(place) else {
            return Err(self.invalid(
                item,
                format!("`{name}` is in `{place}`, which is no part of a request"),
            ));
        };
        let in_header = matches!(location, Location::Header | Location::Cookie);
        let name = if in_header { name.trim() } else { name };
        let is_reserved = ["authorization", "accept", "content-type"]
            .iter()
            .any(|h| h.eq_ignore_ascii_case(name));
        if location == Location::Header && (is_reserved || wire::is_framing_header(name)) {
            item.members().for_each(Item::consume);
            let message = format!("toolkiln sets the header `{name}` itself, so it is no argument");
            self.record.note("parameter::reserved_header", item, message);
            return Ok(Declared::Ignored);
        }
        let required = self.flag(item, "required") == Some(true) || location == Location::Path;
        let encoded = if in_header && !wire::is_token(name) {
            Err(format!("`{name}` is not a valid {} name", location.as_str()))
        } else {
            self.encoded_value(item, location)
        };
        let (mut encoding, schema) = match encoded {
            Ok(encoded) => encoded,
            Err(cause) if required => return Err(self.invalid(item, cause)),
            Err(cause) => {
                self.record.warn(
                    "parameter::dropped",
                    item,
                    format!("{cause}; the optional parameter is left out"),
                );
                return Ok(Declared::Ignored);
            }
        };
        if location == Location::Path {
            let marks = ["x-multi-segment", "x-ms-skip-url-encoding"];
            encoding.multi_segment =
                marks.into_iter().any(|key| self.flag(item, key) == Some(true));
        }
        let placement =
            Placement::Parameter(Parameter { location, name: name.to_owned(), encoding });
        Ok(Declared::Input(Arc::new(self.input(item, placement, required, schema))))
    }

    fn encoded_value(
        &mut self,
        item: Item<'a>,
        location: Location,
    ) -> Result<(Encoding, SchemaId), String> {
        if let Some(media) = item.take_members("content").next() {
            let schema = media.take("schema").map_or(SchemaId::ANY, |schema| self.schema(schema));
            return match MediaType::new(media.key()) {
                kind if kind.is_json() => Ok((Encoding::of(Style::Json), schema)),
                _ if self.store.is_structured(schema) => {
                    Err(format!("a parameter cannot be written as `{}`", media.key()))
                }
                _ => Ok((Encoding::of(default_style(location)), schema)),
            };
        }
        let schema = match item.take("schema") {
            Some(schema) => self.schema(schema),
            None if item.peek("type").is_some() => self.parameter_schema(item),
            None => self.store.add(Schema::of(Types::STRING), self.record.origin(item)),
        };
        let encoding = match self.dialect {
            Dialect::Swagger2 => self.collection_format(item, location)?,
            _ => self.encoding(item, location, self.store.is_structured(schema))?,
        };
        Ok((encoding, schema))
    }

    /// Reads `style`, `explode` and `allowReserved`, of a parameter or of a form field.
    pub(super) fn encoding(
        &mut self,
        item: Item<'a>,
        location: Location,
        structured: bool,
    ) -> Result<Encoding, String> {
        let mut encoding = Encoding::of(default_style(location));
        if let Some(name) = item.take_text("style") {
            let row = STYLES.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
            let misplaced =
                format!("the style `{name}` does not apply in the {}", location.as_str());
            match row {
                Some((_, style, places)) if places.contains(&location) => {
                    encoding = Encoding::of(*style)
                }
                // Both write a comma list, and a single value has no style to speak of.
                Some((_, Style::Simple | Style::Form, _)) => encoding.explode = false,
                _ if structured => return Err(misplaced),
                _ => {}
            }
            if row.is_none_or(|(_, _, places)| !places.contains(&location)) {
                self.record.warn(
                    "parameter::style",
                    item,
                    format!("{misplaced}; the usual one is used"),
                );
            }
        }
        encoding.explode = self.flag(item, "explode").unwrap_or(encoding.explode);
        let may_be_reserved = location == Location::Query || self.dialect >= Dialect::OpenApi32;
        encoding.allow_reserved = self.flag(item, "allowReserved") == Some(true) && may_be_reserved;
        Ok(encoding)
    }

    fn query_string(&mut self, item: Item<'a>, name: &str) -> Result<Declared<'a>, FindingId> {
        match self.content(item)? {
            Some((content, schema))
                if matches!(
                    content.format,
                    BodyFormat::Form { .. } | BodyFormat::Json | BodyFormat::Text
                ) =>
            {
                let required = self.flag(item, "required") == Some(true);
                let placement = Placement::QueryString { name: name.to_owned(), content };
                Ok(Declared::Input(Arc::new(self.input(item, placement, required, schema))))
            }
            _ => Err(self
                .invalid(item, format!("the query string `{name}` must be a form, JSON or text"))),
        }
    }

    /// Adds what every kind of input has.
    pub(super) fn input(
        &mut self,
        item: Item<'a>,
        placement: Placement,
        required: bool,
        schema: SchemaId,
    ) -> Input {
        Input {
            placement,
            required,
            deprecated: self.flag(item, "deprecated") == Some(true),
            description: self.text(item, "description"),
            schema,
            example: self.example(item),
            origin: self.record.origin(item),
        }
    }

    /// Where `item` shows its first example.
    pub(super) fn example(&mut self, item: Item<'a>) -> Option<OriginId> {
        let named = item.take_members("examples").next().and_then(|first| {
            let target = match first.peek("$ref") {
                Some(_) => self.follow(first).ok()?,
                None => first,
            };
            target.peek("dataValue").or(target.peek("value"))
        });
        item.take("example").or(named).map(|value| self.record.origin(value))
    }

    fn invalid(&mut self, item: Item<'a>, message: String) -> FindingId {
        self.record.error("parameter::invalid", item, message)
    }
}
