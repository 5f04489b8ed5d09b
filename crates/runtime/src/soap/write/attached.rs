//! The parts of a message in SOAP with Attachments.

use serde_json::Value;
use toolkiln_base::Digest;
use toolkiln_base::wire::MediaType;
use toolkiln_base::wire::soap::{Attached, Member, QName};

use super::{Fields, Writer};
use crate::http::{decode_file, escape_component, first_concrete, mime};
use crate::soap::mtom::Attachment;

const BYTES: &str = "application/octet-stream";

impl<'a> Writer<'a> {
    pub(super) fn attach(&mut self, fields: &Fields<'_>) -> Result<(), String> {
        for attached in &self.soap.attached {
            let Attached { key, .. } = attached;
            let (value, _, path) =
                fields.values.get(key.as_str()).ok_or_else(|| fields.missing(key))?;
            let nothing = serde_json::json!({"base64": ""});
            let value = if self.is_mask(value) { &nothing } else { *value };
            let attachment =
                attachment(attached, value).map_err(|problem| format!("`{path}` {problem}"))?;
            self.links.push((key, format!("cid:{}", attachment.id.replace('%', "%25"))));
            self.attachments.push(attachment);
        }
        Ok(())
    }

    /// Writes `member` as a reference, if it is an attached part.
    pub(super) fn link(
        &mut self,
        member: &Member,
        fields: &Fields<'_>,
    ) -> Option<Result<(), String>> {
        let own = self.links.iter().find(|(key, _)| fields.path.is_empty() && *key == member.key);
        let url = own?.1.clone();
        let open = self.start(&member.name);
        Some(self.attribute(&QName::new("", "href"), &url).and_then(|()| self.text(open, "")))
    }
}

fn attachment(
    Attached { part, accepted, .. }: &Attached,
    value: &Value,
) -> Result<Attachment, String> {
    let is_multipart = |kind: &str| MediaType::new(kind).is_kind("multipart");
    let file = decode_file(value)?;
    // WS-I names a part so: its name, and something unique.
    let id = format!("{}={}@toolkiln", escape_component(part), Digest::of(&file.bytes).short(32));
    let usual = first_concrete(accepted.iter().map(String::as_str)).unwrap_or(BYTES);
    if accepted.iter().all(|kind| is_multipart(kind))
        && !file.content_type.is_some_and(is_multipart)
    {
        // The part is itself a package of files, and this is its only one.
        let kind = file.content_type.unwrap_or(BYTES);
        let head = format!("Content-Type: {kind}\r\nContent-Transfer-Encoding: binary");
        let (boundary, bytes) = mime::join(&[mime::Part { head, content: file.bytes.into() }]);
        let package = if is_multipart(usual) { usual } else { "multipart/mixed" };
        return Ok(Attachment {
            id,
            content_type: format!("{package}; boundary={boundary}"),
            bytes,
        });
    }
    Ok(Attachment {
        id,
        content_type: file.media_type(accepted, usual)?.to_owned(),
        bytes: file.bytes,
    })
}
