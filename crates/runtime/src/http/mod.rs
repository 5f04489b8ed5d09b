//! The HTTP codec: valid arguments to a request. It does no I/O.

mod body;
pub(crate) mod mime;
mod multipart;
mod style;
mod xml;
pub(crate) mod xml_text;

use bytes::Bytes;
use serde_json::Value;
use toolkiln_base::wire::{
    BodyFormat, Location, Parameter, Piece, Placement, Route, Server, Style, Template,
};
use toolkiln_schema::Graph;
use toolkiln_surface::{Argument, Tool};

pub(crate) use self::body::{File, decode_file, first_concrete};
use self::style::Escape;
pub(crate) use self::style::{escape_component, scalar};
use crate::soap::Envelope;

/// A request before its credentials are added. Its texts are encoded as they will be sent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// The server and the path.
    pub(crate) address: String,
    pub(crate) query: Vec<String>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) cookies: Vec<String>,
    pub(crate) body: Option<Bytes>,
    /// A SOAP request's body, until its credentials are added.
    pub(crate) envelope: Option<Envelope>,
    /// What a person is shown of that envelope.
    pub(crate) shown_envelope: Vec<String>,
}

impl Request {
    pub(crate) fn url(&self) -> String {
        if self.query.is_empty() {
            self.address.clone()
        } else {
            format!("{}?{}", self.address, self.query.join("&"))
        }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub(crate) fn set_header(&mut self, name: &str, value: String) {
        self.headers.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value));
    }
}

/// An error is a problem with the arguments, in words for the model.
pub(crate) fn encode(
    tool: &Tool,
    route: &Route,
    server: &Server,
    graph: &Graph,
    arguments: &Value,
) -> Result<Request, String> {
    let encoder = Encoder { tool, route, arguments };
    let mut request = Request { method: route.method.as_str().to_owned(), ..Request::default() };
    request.address = format!("{}{}", server.stem(), encoder.path()?);
    request.query.extend(server.query().map(str::to_owned));
    if let Some(query) = &route.query {
        request.query.push(encoder.fill(query)?.into_iter().map(|(text, _)| text).collect());
    }
    if let Some(accept) = &route.accept {
        request.set_header("Accept", accept.clone());
    }
    for argument in &tool.arguments {
        if let Some(value) = arguments.get(argument.name.as_str()) {
            encoder
                .place(argument, value, graph, &mut request)
                .map_err(|problem| format!("`{}` {problem}", argument.name))?;
        }
    }
    Ok(request)
}

struct Encoder<'a> {
    tool: &'a Tool,
    route: &'a Route,
    arguments: &'a Value,
}

impl Encoder<'_> {
    /// Each piece as text, with the argument that it came from.
    fn fill(&self, template: &Template) -> Result<Vec<(String, Option<&Argument>)>, String> {
        let fill = |piece: &Piece| match piece {
            Piece::Literal(text) => Ok((style::escape_literal(text), None)),
            Piece::Placeholder(name) => {
                let mut parameters = self
                    .tool
                    .arguments
                    .iter()
                    .filter_map(|argument| Some((argument, argument.placement.parameter()?)));
                let (argument, parameter) = parameters
                    .find(|(_, p)| p.is(Location::Path, name))
                    .ok_or_else(|| format!("no argument fills `{{{name}}}`"))?;
                let text = style::path(parameter, &self.arguments[argument.name.as_str()]);
                Ok((
                    text.map_err(|problem| format!("`{}` {problem}", argument.name))?,
                    Some(argument),
                ))
            }
        };
        template.0.iter().map(fill).collect()
    }

    /// A value must not move the request to another operation, so no segment that it helps to
    /// make may be empty or a dot segment.
    fn path(&self) -> Result<String, String> {
        let pieces = self.fill(&self.route.path)?;
        let path: String = pieces.iter().map(|(text, _)| text.as_str()).collect();
        let mut start = 0;
        for (text, argument) in &pieces {
            let end = start + text.len();
            let from = path[..start].rfind('/').map_or(0, |slash| slash + 1);
            let to = path[end..].find('/').map_or(path.len(), |slash| end + slash);
            let is_lost = |segment: &str| {
                matches!(segment.to_ascii_lowercase().replace("%2e", ".").as_str(), "" | "." | "..")
            };
            if let Some(argument) =
                argument.filter(|_| text.is_empty() || path[from..to].split('/').any(is_lost))
            {
                return Err(format!(
                    "`{}` is part of the path, where a segment cannot be empty, `.` or `..`",
                    argument.name
                ));
            }
            start = end;
        }
        Ok(path)
    }

    fn place(
        &self,
        argument: &Argument,
        value: &Value,
        graph: &Graph,
        request: &mut Request,
    ) -> Result<(), String> {
        match &argument.placement {
            Placement::Body(body) => {
                let (content_type, bytes) = body::encode(body, value, graph, argument.schema)?;
                request.set_header("Content-Type", content_type);
                request.body = Some(bytes.into());
            }
            Placement::QueryString { content, .. } => {
                let text = String::from_utf8_lossy(
                    &body::encode(content, value, graph, argument.schema)?.1,
                )
                .into_owned();
                let is_encoded = matches!(content.format, BodyFormat::Form { .. });
                request.query.extend(
                    Some(if is_encoded { text } else { escape_component(&text) })
                        .filter(|text| !text.is_empty()),
                );
            }
            Placement::Soap(_) => {}
            // No style can write null. Where the parameter has to be there, it is sent empty.
            Placement::Parameter(parameter)
                if value.is_null() && parameter.encoding.style != Style::Json =>
            {
                if argument.required {
                    self.parameter(parameter, &"".into(), request)?;
                }
            }
            Placement::Parameter(parameter) => {
                let size = |request: &Request| {
                    request.query.len() + request.cookies.len() + request.headers.len()
                };
                let before = size(request);
                self.parameter(parameter, value, request)?;
                // Left out, it would get the API's default, which may be "everything".
                if argument.required
                    && parameter.location != Location::Path
                    && size(request) == before
                {
                    return Err("is required, and cannot be empty".to_owned());
                }
            }
        }
        Ok(())
    }

    fn parameter(
        &self,
        parameter: &Parameter,
        value: &Value,
        request: &mut Request,
    ) -> Result<(), String> {
        let Parameter { location, name, encoding } = parameter;
        let (escape, list) = match location {
            Location::Path => return Ok(()),
            Location::Header => {
                let text = style::header(*encoding, value)?;
                request.headers.extend(text.map(|text| (name.clone(), text)));
                return Ok(());
            }
            Location::Cookie if encoding.style == Style::Cookie => {
                (Escape::Nothing, &mut request.cookies)
            }
            Location::Cookie => (Escape::of(*encoding), &mut request.cookies),
            Location::Query => (Escape::of(*encoding), &mut request.query),
        };
        for (key, text) in style::pairs(name, value, *encoding, escape)? {
            let pair = format!("{key}={text}");
            if *location == Location::Cookie && pair.contains(|c: char| c == ';' || c.is_control())
            {
                return Err("is a cookie, and cannot hold `;` or a line break".to_owned());
            }
            list.push(pair);
        }
        Ok(())
    }
}
