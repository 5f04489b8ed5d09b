//! Finds the result or the fault in what a SOAP service answered.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;
use serde_json::Value;
use toolkiln_base::wire::MediaType;
use toolkiln_base::wire::soap::{SoapVersion, TEXT_KEY};
use toolkiln_document::xml::{self, Dtd, Element};
use toolkiln_schema::Graph;
use toolkiln_surface::SoapReply;

use super::encoded::is_marked_aside;
use super::lexical;
use super::mend::mended;
use super::mtom::{self, Attachment};
use super::read::{Reader, own_text};
use crate::json_text::Json;

/// The member for what the body holds beside the declared reply.
const BESIDE_KEY: &str = "_beside";
/// The member for the parts of a package that no value took in, as with SOAP with Attachments.
const ATTACHMENTS_KEY: &str = "_attachments";

/// Each text is JSON.
pub(crate) enum Decoded {
    Result {
        body: String,
        headers: Option<String>,
    },
    Fault {
        reason: String,
        fault: String,
        headers: Option<String>,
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
    let text = mended(text);
    let document = match xml::parse(&text, Dtd::Refused) {
        Ok(document) => document,
        Err(refusal) if text.contains("Envelope") => return Decoded::Refused(refusal.message),
        Err(_) => return Decoded::NotAnEnvelope,
    };
    let envelope = document.root();
    let is_envelope = envelope.local() == "Envelope" && is_of_soap(envelope);
    let Some(body) = child(envelope, "Body").filter(|_| is_envelope) else {
        return Decoded::NotAnEnvelope;
    };
    let reader = Reader::new(graph, &document, attachments);
    let headers = || {
        let headers = child(envelope, "Header").into_iter().flat_map(Element::children);
        let headers: Vec<_> = headers.filter(|header| !is_machinery(*header)).collect();
        (!headers.is_empty())
            .then(|| reader.by_name(&headers, schemas.headers.as_slice()))
            .transpose()
    };
    let read = || {
        if let Some(found) = body.children().find(is_fault) {
            // A fault about a header has its detail there, and is worth more than a header that cannot be read.
            return Ok(fault(found, headers().unwrap_or_default(), &reader, schemas));
        }

        let is_void = || graph.certain(schemas.result.as_slice()).properties().is_empty();
        let body = match schemas.is_wrapped {
            _ if body.children().next().is_none() && is_void() => "{}".to_owned(),
            true => wrapped(body, &reader, schemas, graph)?,
            false => reader.value(body, schemas.result.as_slice())?,
        };
        let headers = headers()?;
        Ok(Decoded::Result { body: with_attachments(body, &reader), headers })
    };
    read().unwrap_or_else(|why: &str| Decoded::Refused(why.to_owned()))
}

/// Whether it is in the namespace of either version of SOAP.
fn is_of_soap(element: Element<'_>) -> bool {
    [SoapVersion::V11, SoapVersion::V12]
        .iter()
        .any(|version| element.namespace() == version.envelope_namespace())
}

/// A fault that has lost its namespace is known by its parts, lest it pass for a result.
fn is_fault<'d>(element: &Element<'d>) -> bool {
    let has_parts =
        || ["faultcode", "faultstring"].iter().all(|part| child(*element, part).is_some());
    element.local().eq_ignore_ascii_case("Fault") && (is_of_soap(*element) || has_parts())
}

/// `json` with one more member. What is not an object becomes the text of one. The reply's own
/// members keep their keys.
fn with_member(json: &str, key: &str, value: &str) -> String {
    let taken: HashSet<_> = Json(json).members().map(|(name, _)| name).collect();
    let mut key = key.to_owned();
    while taken.contains(key.as_str()) {
        key.insert(0, '_');
    }
    match json.strip_suffix('}') {
        Some("{") => format!("{{\"{key}\":{value}}}"),
        Some(open) => format!("{open},\"{key}\":{value}}}"),
        None => format!("{{\"{TEXT_KEY}\":{json},\"{key}\":{value}}}"),
    }
}

fn with_attachments(json: String, reader: &Reader<'_>) -> String {
    let file = |part: &Attachment| {
        let content = lexical::binary(&STANDARD.encode(&part.bytes), Some(&part.content_type));
        with_member(&content, "id", &Value::from(part.id.as_str()).to_string())
    };
    let files: Vec<_> = reader.attachments.unused().map(file).collect();
    if files.is_empty() {
        return json;
    }
    with_member(&json, ATTACHMENTS_KEY, &format!("[{}]", files.join(",")))
}

/// Whether a header only carries WS-Addressing or WS-Security, in any of their versions.
fn is_machinery(header: Element<'_>) -> bool {
    let uri = header.namespace();
    let is_standard =
        ["http://www.w3.org/", "http://schemas.xmlsoap.org/ws/", "http://docs.oasis-open.org/wss/"]
            .iter()
            .any(|start| uri.starts_with(start));
    is_standard
        && match header.local() {
            "Security" => uri.contains("secext"),
            "Action" | "From" | "MessageID" | "RelatesTo" | "ReplyTo" | "To" => {
                uri.contains("/addressing")
            }
            _ => false,
        }
}

/// The one element that the body should hold, and any others that it does.
fn wrapped<'d>(
    body: Element<'d>,
    reader: &Reader<'d>,
    schemas: &SoapReply,
    graph: &Graph,
) -> Result<String, &'static str> {
    let mut roots: Vec<_> =
        body.children().filter(|child| !reader.references.is_aside(*child)).collect();
    if roots.is_empty() {
        // The result may be referred to from within itself.
        roots.extend(body.children().find(|child| !is_marked_aside(*child)));
    }
    // Services name the wrapper freely, so it is known by its members.
    let members = graph.certain(schemas.result.as_slice()).properties();
    let is_member = |child: &Element<'_>| members.iter().any(|(key, _)| *key == child.local());
    let best = roots.iter().position(|root| root.children().any(|child| is_member(&child)));
    if roots.is_empty() {
        return Err("its body is empty, but the operation declares a result");
    }
    let result = reader.value(roots.remove(best.unwrap_or(0)), schemas.result.as_slice())?;
    if roots.is_empty() {
        return Ok(result);
    }
    Ok(with_member(&result, BESIDE_KEY, &reader.by_name(&roots, &[])?))
}

fn child<'d>(parent: Element<'d>, local: &str) -> Option<Element<'d>> {
    parent.children().find(|child| child.local().eq_ignore_ascii_case(local))
}

/// SOAP 1.1 and 1.2 name the parts of a fault differently, and both come out the same.
fn fault<'d>(
    fault: Element<'d>,
    headers: Option<String>,
    reader: &Reader<'d>,
    schemas: &SoapReply,
) -> Decoded {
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
    let mut json =
        format!("{{\"code\":{},\"reason\":{}}}", Value::from(code), Value::from(reason.as_str()));
    // The code and the reason matter most, so a part that cannot be read does not cost them.
    let mut add = |key, part: Result<String, &str>| {
        let unread = |why| Value::from(format!("it was not read: {why}")).to_string();
        json = with_member(&json, key, &part.unwrap_or_else(unread));
    };
    if let Some(detail) = child(fault, "detail").filter(|it| !it.is_empty()) {
        add("detail", reader.value(detail, schemas.fault.as_slice()));
    }
    let is_other = |part: &Element<'_>| {
        let known = ["Code", "Reason", "detail", "faultcode", "faultstring"];
        !part.is_empty() && !known.iter().any(|name| part.local().eq_ignore_ascii_case(name))
    };
    let others: Vec<_> = fault.children().filter(is_other).collect();
    if !others.is_empty() {
        add(BESIDE_KEY, reader.by_name(&others, &[]));
    }
    Decoded::Fault { reason, fault: with_attachments(json, reader), headers }
}
