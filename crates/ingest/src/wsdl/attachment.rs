//! The parts of a request that a MIME binding sends beside the envelope.

use toolkiln_base::wire::MediaType;
use toolkiln_base::wire::soap::{Attached, Member, Particle, QName};
use toolkiln_ir::FindingId;
use toolkiln_schema::{Keyword, Operand, Schema};

use super::Reader;
use super::files::{Element, Kind};
use super::message::{Call, Carriage};
use super::xsd::Content;

impl<'a> Reader<'a> {
    /// Adds a file to `body` for each attached part of `input`. Its declared type is only a stand-in.
    pub(super) fn attach(
        &mut self,
        call: Call<'a>,
        input: Element<'a>,
        carriage: &Carriage<'a>,
        body: &mut Content<'a>,
    ) -> Result<Vec<Attached>, FindingId> {
        if carriage.attachments.is_empty() {
            return Ok(Vec::new());
        }
        let message = self.component(Kind::Message, input, "message")?;
        let parts: Vec<_> = message.take_all("part").collect();
        let is_stray = |content: &&Element<'a>| {
            parts.iter().all(|part| part.attribute("name") != content.attribute("part"))
        };
        if let Some(stray) = carriage.attachments.iter().find(is_stray) {
            let problem = "this attachment is no part of its message".to_owned();
            return Err(self.record.error("reference::dangling", *stray, problem));
        }
        let (mut attached, mut place) = (Vec::new(), 0);
        for part in parts {
            let (name, accepted) =
                (part.attribute("name").unwrap_or_default(), accepted(carriage, part));
            if accepted.is_empty() {
                place += usize::from(self.is_in_body(part, message, carriage));
                continue;
            }
            let words = format!("An attachment of type {}.", accepted.join(" or "));
            let file = Schema::default().with(Keyword::Description, Operand::Text(words.into()));
            let file = self.store.add(Schema::file(&file), self.record.origin(part));
            let key = body.declare(name, file, true, part);
            // WS-I finds the part by its id alone. Older toolkits want a reference in its place.
            if call.is_rpc && carriage.lists(part).unwrap_or(carriage.is_encoded()) {
                self.check_name(name, part)?;
                let name = QName::new("", name);
                let link =
                    Member { key: key.clone(), name, optional: false, repeats: false, fixed: None };
                let content = &mut body.layout.content;
                content.insert(place.min(content.len()), Particle::Element(link));
                place += 1;
            }
            attached.push(Attached { key, part: name.to_owned(), accepted });
        }
        Ok(attached)
    }
}

/// The media types that `part` may have; none if it is not attached.
pub(super) fn accepted(carriage: &Carriage<'_>, part: Element<'_>) -> Vec<String> {
    let own =
        carriage.attachments.iter().filter(|it| it.attribute("part") == part.attribute("name"));
    let media_type = |content: &Element<'_>| {
        let kind = MediaType::new(content.attribute("type").unwrap_or_default());
        let is_usable =
            kind.as_str().contains('/') && kind.as_str().bytes().all(|b| b.is_ascii_graphic());
        if is_usable { kind.as_str() } else { "*/*" }.to_owned()
    };
    let mut kinds: Vec<_> = own.map(media_type).collect();
    kinds.sort_unstable();
    kinds.dedup();
    kinds
}
