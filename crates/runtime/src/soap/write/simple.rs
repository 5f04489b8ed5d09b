//! Values that are written as text, or as a pointer to an attachment.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use toolkiln_base::wire::soap::{Complex, Layout, QName, XMIME, map_words};
use toolkiln_schema::{Keyword, SchemaId};

use super::{Fields, Writer};
use crate::credentials::MASK;
use crate::http::decode_file;
use crate::http::xml_text::escaped;
use crate::soap::{lexical, mtom};

impl Writer<'_> {
    /// Closes the open tag and writes a simple value, or a pointer to it.
    pub(super) fn simple_content(
        &mut self,
        value: &Value,
        schemas: &[SchemaId],
    ) -> Result<(), String> {
        let content = if self.soap.mtom
            && self.graph.certain(schemas).has(Keyword::File)
            && !self.is_mask(value)
        {
            mtom::attach(decode_file(value)?, &mut self.attachments)
        } else {
            escaped(&self.simple(value, schemas)?, false)?
        };
        self.out.extend([">", &content]);
        Ok(())
    }

    /// A simple value's text. The tag must still be open, since a name may need a declaration.
    pub(super) fn simple(&mut self, value: &Value, schemas: &[SchemaId]) -> Result<String, String> {
        let view = self.graph.certain(schemas);
        match (view.layout(), value) {
            _ if self.is_mask(value) => Ok(MASK.to_owned()),
            _ if view.has(Keyword::File) => Ok(STANDARD.encode(decode_file(value)?.bytes)),
            (Some(Layout::List), Value::Array(items)) => {
                let items = items
                    .iter()
                    .map(|item| self.simple(item, &view.each(Keyword::Items)))
                    .collect::<Result<Vec<_>, _>>()?;
                let is_lost =
                    |item: &String| item.is_empty() || item.contains([' ', '\t', '\r', '\n']);
                if items.iter().any(is_lost) {
                    Err("is sent with spaces between its items, so none can be empty or hold one"
                        .to_owned())
                } else {
                    Ok(items.join(" "))
                }
            }
            (Some(Layout::Scalar(scalar)), Value::String(written)) if scalar.builtin == "QName" => {
                let name = QName::from_expanded(written);
                Ok(self.mention(&name.ok_or("must be a name such as {urn:example}local")?))
            }
            (Some(Layout::Scalar(scalar)), Value::String(written)) if scalar.has_names => {
                Ok(map_words(written, |word| Some(self.mention(&QName::from_expanded(word)?))))
            }
            (Some(Layout::Scalar(scalar)), _) => {
                let written = lexical::write(scalar, value)?;
                // The validator passes over a number that is given as text, and never sees the config's values.
                if value.is_string() {
                    view.parts().try_for_each(|part| lexical::check_facets(&written, part))?;
                }
                Ok(written)
            }
            _ => Err("does not have the type that the service expects".to_owned()),
        }
    }

    pub(super) fn media_type(&mut self, file: &Value) -> Result<(), String> {
        let kind = file["content_type"].as_str();
        kind.map_or(Ok(()), |kind| self.attribute(&QName::new(XMIME, "contentType"), kind))
    }

    /// Whether the `content_type` of binary text is to be written, since no member gives it.
    pub(super) fn lacks_media_type(
        &self,
        complex: &Complex,
        fields: &Fields<'_>,
        text: &[SchemaId],
    ) -> bool {
        let name = QName::new(XMIME, "contentType");
        match complex.attributes.iter().find(|attribute| attribute.name == name) {
            Some(own) => own.optional && !fields.values.contains_key(own.key.as_str()),
            None => {
                matches!(self.graph.certain(text).layout(), Some(Layout::Scalar(scalar)) if scalar.has_media_type)
            }
        }
    }

    pub(super) fn is_mask(&self, value: &Value) -> bool {
        self.takes_masks && (value == MASK || value["base64"] == MASK)
    }
}
