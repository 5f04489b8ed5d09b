//! What must hold of a request, whatever its arguments, and of a SOAP reply once it is read.

use ::http::{HeaderName, HeaderValue};
use serde_json::{Map, Value};
use toolkiln_base::wire::{self, Binding, Body, BodyFormat, Piece, Placement, Route, Server};
use toolkiln_schema::Graph;
use toolkiln_surface::Tool;
use url::Url;

use crate::arguments::{self, Checker};
use crate::error::Code;
use crate::http::{self, Request};
use crate::input;
use crate::soap::{self, Decoded};

/// Validates and encodes `given` as a call does, and says whether it was valid.
pub fn check(tool: &Tool, graph: &Graph, checker: &Checker, given: Map<String, Value>) -> bool {
    let accepted = arguments::accept(tool, graph, checker, given);
    match &accepted {
        Ok(arguments) => encode(tool, graph, arguments),
        Err(error) => assert_eq!(error.code, Code::InvalidArguments, "{error}"),
    }
    accepted.is_ok()
}

fn encode(tool: &Tool, graph: &Graph, arguments: &Value) {
    for guard in tool.guards.iter().filter(|guard| guard.pinned.is_some()) {
        let sent = guard.path.iter().try_fold(arguments, |value, name| value.get(name));
        assert_eq!(sent, guard.shown().as_ref(), "a pin was lost");
    }
    let fallback = Server::parse("https://api.example.test/base").unwrap();
    let server = tool.server.as_ref().unwrap_or(&fallback);
    match &tool.binding {
        Binding::Http(route) => {
            let Ok(request) = http::encode(tool, route, server, graph, arguments) else { return };
            address(tool, route, server, &request);
            headers(&request);
            body(tool, arguments, &request);
        }
        Binding::Soap(soap) => {
            let (address, supplied) = (server.as_str(), Default::default());
            let encoded = soap::encode(tool, soap, address, graph, arguments, &supplied);
            let Ok(mut request) = encoded else { return };
            request.envelope.take().unwrap().seal(&mut request, None, "");
            headers(&request);
            envelope(&request);
            // An echo is a reply that fits the description, however that was mutated.
            let content_type = request.header("content-type").unwrap();
            reply(tool, graph, content_type, request.body.as_ref().unwrap());
        }
    }
}

/// The request stays on its server and within its path template.
fn address(tool: &Tool, route: &Route, server: &Server, request: &Request) {
    let url = Url::parse(&request.url()).unwrap();
    assert_eq!(&url[..url::Position::AfterPath], request.address, "a client would rewrite it");
    assert_eq!(url.origin(), Url::parse(server.as_str()).unwrap().origin());
    assert_eq!(url.fragment(), None);

    let parameters = || tool.arguments.iter().filter_map(|it| it.placement.parameter());
    let mut path = request.address.strip_prefix(server.stem()).unwrap().split('/');
    let has_many = parameters().any(|it| it.encoding.multi_segment);
    let outline = route.path.0.iter().map(|piece| match piece {
        Piece::Literal(text) => text.as_str(),
        Piece::Placeholder(_) => "{}",
    });
    let decoded = |text| percent_encoding::percent_decode_str(text).collect::<Vec<_>>();
    let outline: String = outline.collect();
    for wanted in outline.split('/') {
        let fits = |sent| match wanted.contains("{}") {
            true => !decoded(sent).is_empty(),
            false => decoded(sent) == decoded(wanted),
        };
        let is_kept = if has_many { path.any(fits) } else { path.next().is_some_and(fits) };
        assert!(is_kept, "{url} is not {outline}");
    }
    assert!(has_many || path.next().is_none(), "{url} is longer than {outline}");

    // After the fixed pairs, each entry is one pair, unless an argument is the whole query.
    let is_whole = |it: &Placement| matches!(it, Placement::QueryString { .. });
    let fixed = usize::from(server.query().is_some()) + usize::from(route.query.is_some());
    if !tool.arguments.iter().any(|it| is_whole(&it.placement)) {
        assert!(request.query[fixed..].iter().all(|pair| !pair.contains('&')), "{url}");
    }
}

fn headers(request: &Request) {
    let is_sendable = |text: &str| HeaderValue::from_bytes(text.as_bytes()).is_ok();
    for (name, value) in &request.headers {
        let is_valid = HeaderName::try_from(name).is_ok() && is_sendable(value);
        assert!(is_valid && !wire::is_framing_header(name), "the header {name:?}: {value:?}");
    }
    for cookie in &request.cookies {
        assert!(is_sendable(cookie) && !cookie.contains(';'), "{cookie:?}");
    }
}

fn body(tool: &Tool, arguments: &Value, request: &Request) {
    let Some(sent) = &request.body else { return };
    for argument in &tool.arguments {
        let Placement::Body(Body { format, .. }) = &argument.placement else { continue };
        let given = &arguments[argument.name.as_str()];
        match format {
            BodyFormat::Json => assert_eq!(serde_json::from_slice::<Value>(sent).unwrap(), *given),
            BodyFormat::Xml { .. } => _ = well_formed(str::from_utf8(sent).unwrap()),
            _ => {}
        }
    }
}

fn well_formed(xml: &str) -> roxmltree::Document<'_> {
    roxmltree::Document::parse(xml).unwrap_or_else(|error| panic!("{error} in {xml:?}"))
}

/// It is well-formed, and no argument has added to the envelope's own children.
fn envelope(request: &Request) {
    let sent = String::from_utf8_lossy(request.body.as_ref().unwrap());
    let xml = match sent.split_once("\r\n").filter(|_| sent.starts_with("--")) {
        Some((boundary, rest)) => {
            rest.split(boundary).next().unwrap().split_once("\r\n\r\n").unwrap().1
        }
        None => &sent,
    };
    let document = well_formed(xml);
    let children = document.root_element().children();
    let names: Vec<_> = children.map(|child| child.tag_name().name()).collect();
    assert!(matches!(names[..], ["Body"] | ["Header", "Body"]), "{xml}");
}

/// A reply is refused, or becomes JSON in which no key comes twice. Says whether it was read.
pub fn reply(tool: &Tool, graph: &Graph, content_type: &str, bytes: &[u8]) -> bool {
    let schemas = tool.soap_reply.as_ref().unwrap();
    let (body, headers) = match soap::decode(content_type, bytes, schemas, graph) {
        Decoded::Result { body, headers } | Decoded::Fault { fault: body, headers, .. } => {
            (body, headers)
        }
        Decoded::NotAnEnvelope | Decoded::Refused(_) => return false,
    };
    for json in headers.into_iter().chain([body]) {
        serde_json::from_str::<serde::de::IgnoredAny>(&json).expect(&json);
        let error = input::document(format!("{{\"\":{json}}}").as_bytes()).err();
        assert!(error.is_none_or(|error| error.code != "input::duplicate_key"), "{json}");
    }
    true
}
