//! Values that come as text, or in an attachment.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use toolkiln_base::wire::soap::{Layout, is_xml_name, map_words};
use toolkiln_schema::{Keyword, View};

use super::node::{is_media_type, resolved};
use super::{Element, Reader, own_text};
use crate::soap::lexical;
use crate::soap::mtom::XOP;

/// A name in its form for JSON, if it has a namespace.
fn expanded(element: Element<'_>, written: &str) -> Option<String> {
    let name = resolved(element, written);
    (!name.namespace.is_empty() && is_xml_name(&name.local)).then(|| name.expanded())
}

impl<'a> Reader<'a> {
    /// An element's simple content, which may be in an attachment.
    pub(super) fn content(
        &self,
        element: Element<'a>,
        schema: &View<'_>,
        attachment: Option<&str>,
    ) -> Result<String, &'static str> {
        let included =
            element.children().find(|child| child.is(XOP, "Include")).and_then(|include| {
                include.attributes().find(|it| it.has_local("href"))?.value().strip_prefix("cid:")
            });
        let media_type =
            element.attributes().find(|it| is_media_type(*it)).map(|said| said.value());
        let Some(id) = included.or(attachment) else {
            let text = own_text(element);
            // An empty element has its default. Where it may be an empty string, services mean that.
            if text.is_empty()
                && let Some(default) = schema.value(Keyword::Default).filter(|it| !it.is_string())
            {
                return Ok(default.to_string());
            }
            return Ok(match schema.has(Keyword::File) {
                true => lexical::binary(&text, media_type),
                false => self.simple(element, &text, schema),
            });
        };
        let part =
            self.attachments.named(id).ok_or("it refers to an attachment that is not there")?;
        self.spend(part.bytes.len())?;
        // Many servers label every part as plain bytes, and say more on the element.
        Ok(lexical::binary(&STANDARD.encode(&part.bytes), media_type.or(Some(&part.content_type))))
    }

    pub(super) fn simple(&self, element: Element<'a>, text: &str, schema: &View<'_>) -> String {
        match schema.layout() {
            Some(Layout::List) => {
                let item = self.graph.certain(&schema.each(Keyword::Items));
                format!(
                    "[{}]",
                    text.split_ascii_whitespace()
                        .map(|text| self.simple(element, text, &item))
                        .collect::<Vec<_>>()
                        .join(",")
                )
            }
            Some(Layout::Scalar(scalar)) if scalar.builtin == "QName" => {
                lexical::read("token", expanded(element, text).as_deref().unwrap_or(text))
            }
            Some(Layout::Scalar(scalar)) if scalar.has_names => {
                // A word without a prefix may as well be text, unless the type lists it as a name.
                let listed = schema.value(Keyword::Enum).and_then(Value::as_array);
                let name = |word: &str| {
                    expanded(element, word).filter(|name| {
                        word.contains(':')
                            || listed.is_some_and(|all| all.iter().any(|value| value == name))
                    })
                };
                lexical::read("token", &map_words(text, name))
            }
            Some(Layout::Scalar(scalar)) if scalar.as_text => lexical::read("token", text),
            Some(Layout::Scalar(scalar)) => lexical::read(&scalar.builtin, text),
            _ => lexical::read("string", text),
        }
    }
}
