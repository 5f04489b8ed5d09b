//! Turns an operation's messages into arguments and reply schemas.

use std::sync::Arc;

use toolkiln_base::wire::Placement;
use toolkiln_base::wire::soap::{
    Attached, Complex, Member, Particle, QName, SoapPart, is_xml_name,
};
use toolkiln_ir::{FindingId, Input, Reply};

use super::Reader;
use super::attachment::accepted;
use super::files::{Element, Kind};
use super::xsd::{Content, Property};

/// One operation, as its port type declares it and as its binding binds it.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) name: &'a str,
    pub(super) is_rpc: bool,
    pub(super) declared: Element<'a>,
    pub(super) bound: Element<'a>,
}

#[derive(Default)]
pub(super) struct Request {
    pub(super) wrapper: Option<QName>,
    pub(super) body: Complex,
    pub(super) headers: Vec<Member>,
    pub(super) encoded: bool,
    pub(super) encoded_headers: Vec<String>,
    pub(super) attached: Vec<Attached>,
    pub(super) inputs: Vec<Arc<Input>>,
}

/// How a binding carries a message.
pub(super) struct Carriage<'a> {
    body: Option<Element<'a>>,
    headers: Vec<Element<'a>>,
    /// Parts that go as MIME attachments.
    pub(super) attachments: Vec<Element<'a>>,
}

impl<'a> Carriage<'a> {
    fn of(bound: Option<Element<'a>>) -> Self {
        let mime_parts = bound
            .and_then(|bound| bound.take("multipartRelated"))
            .into_iter()
            .flat_map(|related| related.take_all("part"));
        let holders: Vec<_> = bound.into_iter().chain(mime_parts).collect();
        let all =
            |local| holders.iter().flat_map(|holder| holder.take_all(local)).collect::<Vec<_>>();
        Self {
            body: all("body").first().copied(),
            headers: all("header"),
            attachments: all("content"),
        }
    }

    pub(super) fn is_encoded(&self) -> bool {
        self.body.is_some_and(|body| body.attribute("use") == Some("encoded"))
    }

    /// Whether the body lists `part`, if it lists any.
    pub(super) fn lists(&self, part: Element<'a>) -> Option<bool> {
        let mut names = self.body?.attribute("parts")?.split_whitespace();
        Some(names.any(|name| part.attribute("name") == Some(name)))
    }
}

impl<'a> Reader<'a> {
    pub(super) fn request(&mut self, call: Call<'a>) -> Result<Request, FindingId> {
        let first =
            call.declared.children().find(|child| matches!(child.local(), "input" | "output"));
        let Some(input) =
            first.filter(|first| first.local() == "input").inspect(|input| input.consume())
        else {
            return Err(self.record.error(
                "operation::invalid",
                call.declared,
                "the service sends first, so there is nothing to call".to_owned(),
            ));
        };
        let carriage = Carriage::of(call.bound.take("input"));
        let (wrapper, mut body) = self.body(call, input, &carriage)?;
        let attached = self.attach(call, input, &carriage, &mut body)?;
        if wrapper.is_none() && (body.layout.has_text || !body.layout.attributes.is_empty()) {
            return Err(self.record.error(
                "body::unsupported",
                input,
                "its part names a type with attributes or text, and no element to carry them"
                    .to_owned(),
            ));
        }
        let (mut headers, mut encoded_headers) = (Content::default(), Vec::new());
        for header in &carriage.headers {
            self.header(*header, &mut headers)?;
            if header.attribute("use") == Some("encoded") {
                encoded_headers.extend(headers.properties.last().map(|added| added.key.clone()));
            }
        }
        self.finish_types();

        let mut inputs = Vec::new();
        for (in_header, Property { key, schema, required, at }) in body
            .properties
            .into_iter()
            .map(|p| (false, p))
            .chain(headers.properties.into_iter().map(|p| (true, p)))
        {
            let placement = Placement::Soap(SoapPart { key, in_header });
            inputs.push(Arc::new(Input {
                placement,
                required,
                deprecated: false,
                description: None,
                schema,
                example: None,
                origin: self.record.origin(at),
            }));
        }
        let headers = headers.layout.content.into_iter().filter_map(|particle| {
            if let Particle::Element(member) = particle { Some(member) } else { None }
        });
        Ok(Request {
            wrapper,
            body: body.layout,
            headers: headers.collect(),
            encoded: carriage.is_encoded(),
            encoded_headers,
            attached,
            inputs,
        })
    }

    fn header(&mut self, header: Element<'a>, into: &mut Content<'a>) -> Result<(), FindingId> {
        let message = self.component(Kind::Message, header, "message")?;
        let is_named = |part: &Element<'a>| part.attribute("name") == header.attribute("part");
        let Some(part) = message.take_all("part").find(is_named) else {
            let problem = "this header names a part that its message does not have".to_owned();
            return Err(self.record.error("reference::dangling", header, problem));
        };
        self.part(part, header.attribute("namespace").unwrap_or_default(), None, true, into)
    }

    /// Whether a part of `message` has a place in the envelope's body.
    pub(super) fn is_in_body(
        &self,
        part: Element<'a>,
        message: Element<'a>,
        carriage: &Carriage<'a>,
    ) -> bool {
        let carries = |other: &Element<'a>| {
            other.attribute("part") == part.attribute("name")
                && other.attribute("message").is_none_or(|name| {
                    let found = self.files.peek(Kind::Message, *other, name);
                    found.is_some_and(|found| found.identity() == message.identity())
                })
        };
        let is_elsewhere = || carriage.headers.iter().chain(&carriage.attachments).any(carries);
        carriage.lists(part).unwrap_or_else(|| !is_elsewhere())
    }

    /// The element around the values, if there is one, and what is inside.
    fn body(
        &mut self,
        call: Call<'a>,
        direction: Element<'a>,
        carriage: &Carriage<'a>,
    ) -> Result<(Option<QName>, Content<'a>), FindingId> {
        let message = self.component(Kind::Message, direction, "message")?;
        // A request's attachments are files, whatever type they declare.
        let is_file = |part| direction.local() == "input" && !accepted(carriage, part).is_empty();
        let in_body =
            |part: &Element<'a>| self.is_in_body(*part, message, carriage) && !is_file(*part);
        let parts: Vec<_> = message.take_all("part").filter(in_body).collect();

        if let ([only], false) = (&parts[..], call.is_rpc) {
            let element = only
                .attribute("element")
                .map(|_| self.component(Kind::Element, *only, "element"))
                .transpose()?;
            if let Some(content) = self.spread(element.unwrap_or(*only))? {
                return Ok((element.and_then(Element::declared_name), content));
            }
        }
        let mut content = Content::default();
        let key = (!call.is_rpc && parts.len() == 1).then_some("body");
        parts.into_iter().try_for_each(|part| self.part(part, "", key, false, &mut content))?;
        if call.is_rpc && !is_xml_name(call.name) {
            return Err(self.record.error(
                "operation::invalid",
                call.declared,
                format!("`{}` cannot be the name of an element", call.name),
            ));
        }
        let namespace =
            carriage.body.and_then(|body| body.attribute("namespace")).unwrap_or(call.bound.target);
        Ok((call.is_rpc.then(|| QName::new(namespace, call.name)), content))
    }

    /// Adds a message part: its element, or else an element of its own name and type.
    fn part(
        &mut self,
        part: Element<'a>,
        namespace: &str,
        key: Option<&str>,
        optional: bool,
        into: &mut Content<'a>,
    ) -> Result<(), FindingId> {
        let name = part.attribute("name").unwrap_or_default();
        let (declaration, name) = match part.attribute("element") {
            Some(_) => {
                let element = self.component(Kind::Element, part, "element")?;
                (element, element.declared_name().unwrap_or_else(|| QName::new("", name)))
            }
            None => (part, QName::new(namespace, name)),
        };
        self.add_part(declaration, name, key, optional, into)
    }

    /// The result, and the details of faults. Neither can block a request.
    pub(super) fn replies(&mut self, call: Call<'a>) -> Vec<Reply> {
        let mut replies = vec![match call.declared.take("output") {
            Some(output) => {
                let carriage = Carriage::of(call.bound.take("output"));
                let (wrapper, content) = self.body(call, output, &carriage).ok().unzip();
                let mut headers = Content::default();
                carriage.headers.iter().for_each(|header| _ = self.header(*header, &mut headers));
                let soap_headers =
                    (!headers.properties.is_empty()).then(|| self.object(headers, output));
                let is_wrapped = wrapper.flatten().is_some();
                Reply { is_wrapped, soap_headers, ..self.reply("200", content, output) }
            }
            None => self.reply("202", None, call.declared),
        }];
        let mut details = Content::default();
        for fault in call.declared.take_all("fault") {
            for part in self
                .component(Kind::Message, fault, "message")
                .into_iter()
                .flat_map(|message| message.take_all("part"))
            {
                let _ = self.part(part, "", None, true, &mut details);
            }
        }
        call.bound.take_all("fault").for_each(|fault| _ = fault.take("fault"));
        if let Some(first) = call.declared.take("fault") {
            replies.push(self.reply("500", Some(details), first));
        }
        self.finish_types();
        replies
    }

    fn reply(&mut self, status: &str, content: Option<Content<'a>>, at: Element<'a>) -> Reply {
        let schema = content.map(|content| self.object(content, at));
        Reply {
            status: status.to_owned(),
            media_type: schema.map(|_| "text/xml".to_owned()),
            schema,
            is_wrapped: false,
            soap_headers: None,
            example: None,
            headers: Vec::new(),
            origin: self.record.origin(at),
        }
    }

    /// The component that `attribute` of `at` names.
    pub(super) fn component(
        &mut self,
        kind: Kind,
        at: Element<'a>,
        attribute: &str,
    ) -> Result<Element<'a>, FindingId> {
        self.named(kind, at, at.attribute(attribute).unwrap_or_default())
    }

    pub(super) fn named(
        &mut self,
        kind: Kind,
        at: Element<'a>,
        written: &str,
    ) -> Result<Element<'a>, FindingId> {
        self.files
            .find(kind, at, written)
            .map_err(|(target, why)| self.record.unresolved(&target, at, why))
    }
}
