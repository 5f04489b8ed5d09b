//! Finds the result or the fault in what a SOAP service answered.

use std::borrow::Cow;

use roxmltree::Node;
use serde_json::Value;
use toolkiln_base::wire::MediaType;
use toolkiln_base::wire::soap::{SoapVersion, XSI};
use toolkiln_document::xml::{self, Dtd};
use toolkiln_schema::Graph;
use toolkiln_surface::SoapReply;

use super::mtom::{self, Attachment};
use super::read::{Reader, children, own_text};

/// Headers that only carry the protocol.
const MACHINERY: &[&str] =
    &["Action", "From", "MessageID", "RelatesTo", "ReplyTo", "Security", "To"];

/// Each text is JSON.
pub(crate) enum Decoded {
    Result {
        body: String,
        headers: Option<String>,
    },
    Fault {
        reason: String,
        fault: String,
    },
    /// It is something else, such as a proxy's error page.
    NotAnEnvelope,
    /// It must not be read, or cannot be.
    Refused(String),
}

pub(crate) fn decode(
    content_type: &str,
    bytes: &[u8],
    schemas: &SoapReply,
    graph: &Graph,
) -> Decoded {
    let parts = match MediaType::new(content_type).is_kind("multipart") {
        true => mtom::unpack(content_type, bytes),
        false => Some(vec![Attachment {
            id: String::new(),
            content_type: content_type.to_owned(),
            bytes: bytes.to_vec(),
        }]),
    };
    let Some((root, attachments)) = parts.as_ref().and_then(|parts| parts.split_first()) else {
        return Decoded::Refused("its multipart package is broken".to_owned());
    };
    let named = MediaType::parameter(&root.content_type, "charset")
        .and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
    let (text, ..) =
        named.unwrap_or_else(|| xml::declared_encoding(&root.bytes)).decode(&root.bytes);
    let text = with_xsi_declared(text);
    let document = match xml::parse(&text, Dtd::Refused) {
        Ok(document) => document,
        Err(refusal) if text.contains("Envelope") => return Decoded::Refused(refusal.message),
        Err(_) => return Decoded::NotAnEnvelope,
    };
    let envelope = document.root_element();
    let is_envelope = [SoapVersion::V11, SoapVersion::V12]
        .iter()
        .any(|version| envelope.has_tag_name((version.envelope_namespace(), "Envelope")));
    let Some(body) = child(envelope, "Body").filter(|_| is_envelope) else {
        return Decoded::NotAnEnvelope;
    };
    let reader = Reader::new(graph, &document, attachments);
    let read = || {
        if let Some(found) = child(body, "Fault")
            .filter(|fault| fault.tag_name().namespace() == envelope.tag_name().namespace())
        {
            return fault(found, &reader, schemas);
        }
        let result = children(body).next().filter(|_| schemas.is_wrapped).unwrap_or(body);
        let headers = child(envelope, "Header")
            .into_iter()
            .flat_map(children)
            .filter(|header| !MACHINERY.contains(&header.tag_name().name()));
        let headers = headers.map(|header| {
            Ok(format!("{}:{}", Value::from(header.tag_name().name()), reader.value(header, &[])?))
        });
        let headers = headers.collect::<Result<Vec<_>, &str>>()?;
        Ok(Decoded::Result {
            body: reader.value(result, schemas.result.as_slice())?,
            headers: (!headers.is_empty()).then(|| format!("{{{}}}", headers.join(","))),
        })
    };
    read().unwrap_or_else(|why| Decoded::Refused(why.to_owned()))
}

/// Some servers write `xsi:nil` and never declare its prefix.
fn with_xsi_declared(text: Cow<'_, str>) -> Cow<'_, str> {
    let root = text.split_once("Envelope").filter(|(_, rest)| {
        let (attributes, content) = rest.split_once('>').unwrap_or_default();
        !attributes.contains("xmlns:xsi") && content.contains("xsi:")
    });
    match root {
        Some((start, rest)) => format!("{start}Envelope xmlns:xsi=\"{XSI}\"{rest}").into(),
        None => text,
    }
}

fn child<'d>(parent: Node<'d, 'd>, local: &str) -> Option<Node<'d, 'd>> {
    children(parent).find(|child| child.tag_name().name().eq_ignore_ascii_case(local))
}

/// SOAP 1.1 and 1.2 name the parts of a fault differently, and both come out the same.
fn fault<'d>(
    fault: Node<'d, 'd>,
    reader: &Reader<'d>,
    schemas: &SoapReply,
) -> Result<Decoded, &'static str> {
    let subcodes = std::iter::successors(child(fault, "Code"), |code| child(*code, "Subcode"))
        .filter_map(|code| child(code, "Value"));
    let codes = child(fault, "faultcode").into_iter().chain(subcodes).map(own_text);
    let code = codes
        .map(|code| code.trim().rsplit(':').next().unwrap_or_default().to_owned())
        .collect::<Vec<_>>()
        .join("/");
    let reason = child(fault, "faultstring")
        .or_else(|| child(child(fault, "Reason")?, "Text"))
        .map(own_text)
        .unwrap_or_default()
        .trim()
        .to_owned();
    let detail = child(fault, "detail")
        .filter(Node::has_children)
        .map(|detail| reader.value(detail, schemas.fault.as_slice()))
        .transpose()?;
    let detail = detail.map(|detail| format!(",\"detail\":{detail}")).unwrap_or_default();
    let fault = format!(
        "{{\"code\":{},\"reason\":{}{detail}}}",
        Value::from(code),
        Value::from(reason.as_str())
    );
    Ok(Decoded::Fault { reason, fault })
}
