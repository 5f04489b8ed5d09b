//! Turns what the API answered into a whole, redacted reply, or into an error that says what to do.

mod soap;
mod text_or_bytes;

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use toolkiln_base::wire::MediaType;
use toolkiln_base::{Risk, secret, text};
use toolkiln_schema::Graph;
use toolkiln_surface::{SoapReply, Tool};

use self::text_or_bytes::as_text;
use crate::json_text::Json;
use crate::redact::Redactor;
use crate::send::Exchange;
use crate::transport::{Failure, Loss};
use crate::{CallError, Code, Response, Settings};

const SHOWN_HEADERS: &[&str] = &[
    "content-location",
    "content-range",
    "etag",
    "link",
    "location",
    "operation-location",
    "retry-after",
];
const PAGING_WORDS: &[&str] = &["continuation", "cursor", "next", "page", "pagination", "total"];

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) note: Option<&'static str>,
    /// Those that are of use to a model, in lower case.
    pub(crate) headers: Map<String, Value>,
    pub(crate) soap_headers: Option<Box<RawValue>>,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    None,
    /// Valid and compact.
    Json(String),
    Text(String),
    Bytes {
        media_type: String,
        bytes: Vec<u8>,
    },
}

impl Reply {
    pub(crate) fn json(&self) -> Option<Json<'_>> {
        if let Body::Json(text) = &self.body { Some(Json(text)) } else { None }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.as_str()
    }
}

pub(crate) struct Shaper<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) settings: &'a Settings,
    pub(crate) schemas: &'a Graph,
    pub(crate) redactor: Redactor<'a>,
    /// What to say about credentials if the API refuses the call.
    pub(crate) advice: &'a str,
}

impl Shaper<'_> {
    pub(crate) fn shape(&self, exchange: Exchange) -> Result<Reply, CallError> {
        let is_read = self.tool.risk == Risk::Read;
        // A fake answers in JSON already, and a one-way operation with nothing.
        let expects_envelope = |response: &Response, schemas: &SoapReply| {
            let is_owed = response.status == 200 && schemas.result.is_some();
            self.settings.fake_for(self.tool).is_none() && (is_owed || !response.body.is_empty())
        };
        let mut error = match (exchange.result, &self.tool.soap_reply) {
            (Ok(response), Some(schemas)) if expects_envelope(&response, schemas) => {
                match self.soap(response, schemas) {
                    Ok(reply) => return Ok(reply),
                    Err(error) => error,
                }
            }
            // After a change, 303 means that it was made and says where to see it.
            (Ok(response), _)
                if matches!(response.status, 200..=299 | 304)
                    || (response.status == 303 && !is_read) =>
            {
                return Ok(self.success(response, None));
            }
            (Ok(response), _) => self.refusal(response),
            // An earlier attempt's doubt is settled by this one's success.
            (Err(failure @ Failure::BodyLost { status: 200..=299, .. }), None) => {
                return Err(self.failure(failure));
            }
            (Err(failure), _) => self.failure(failure),
        };
        if exchange.in_doubt && !is_read {
            error.code = Code::OutcomeUnknown;
            error.next =
                "The change may or may not have happened. Check with a read before you try again."
                    .to_owned();
        }
        Err(error)
    }

    fn failure(&self, failure: Failure) -> CallError {
        let origin = self.tool.server.as_ref().map_or("the API", |server| server.origin());
        let upstream = |message: String, next| {
            CallError::new(Code::UpstreamError, self.redactor.text(&message), next)
        };
        match failure {
            Failure::NotSent(cause) => upstream(
                format!("cannot connect to {origin}: {cause}"),
                "Nothing was sent. Try again later, or tell the user.",
            ),
            Failure::Broken(cause) => {
                upstream(format!("the connection to {origin} failed: {cause}"), "Try again later.")
            }
            Failure::BodyLost { status, loss, cause } => {
                let next = match (status, loss) {
                    (200..=299, _) if self.tool.risk != Risk::Read => {
                        "The call itself succeeded. Do not repeat it."
                    }
                    (200..=299, Loss::TooLarge) => "Ask for less, with a filter or a smaller page.",
                    (200..=299, Loss::Damaged) => "Try again later.",
                    (200..=299, Loss::StillPacked) => "Tell the user: the API is faulty.",
                    _ => self.advice_after(status),
                };
                let message =
                    format!("the API answered {status}, but its reply was not read: {cause}");
                upstream(message, next).with("status", status)
            }
            Failure::TimedOut => {
                let message = format!(
                    "no complete answer came within {} s",
                    self.settings.timeout.as_secs_f32()
                );
                CallError::new(Code::Timeout, message, "Ask for less, or try again later.")
            }
        }
    }

    fn success(&self, response: Response, soap_headers: Option<Box<RawValue>>) -> Reply {
        let reply = self.read(response);
        let accepted =
            (reply.status == 202).then_some("The work was accepted, and is not done yet.");
        Reply { soap_headers, note: accepted.or(reply.note), ..reply }
    }

    /// What to do about a status that is no success.
    fn advice_after(&self, status: u16) -> &str {
        let is_change = self.tool.risk != Risk::Read;
        match status {
            // A form's handler redirects once it has done its work.
            301..=303 if is_change => {
                "A change follows no redirect, and may have been made before it. Check with a read before you try again."
            }
            300..=399 => {
                "The redirect was not followed: only a read follows one, a few times, within the API's own origin, and not to an operation that is withheld or restricted."
            }
            401 | 403 => self.advice,
            404 if self.tool.arguments.iter().all(|argument| !argument.required) => {
                "Tell the user: the base URL may lack the API's base path."
            }
            404 => {
                "Check the identifiers in the arguments. Some APIs also answer so when a credential lacks permission."
            }
            429 => "The API is limiting calls. Wait before you try again.",
            400..=499 => "Read the body, correct the call and try again.",
            500 | 506.. if is_change => {
                "The API failed, perhaps part of the way. Check with a read before you try again."
            }
            _ => "The API failed. Try again later.",
        }
    }

    fn refusal(&self, response: Response) -> CallError {
        let (status, wait) = (response.status, response.retry_after());
        let next = self.advice_after(status);
        let code =
            if status == 429 && wait.is_some() { Code::RateLimited } else { Code::UpstreamError };
        let reason = http::StatusCode::from_u16(status)
            .ok()
            .and_then(|status| status.canonical_reason())
            .unwrap_or_default();
        let mut error =
            CallError::new(code, format!("the API answered {status} {reason}").trim_end(), next)
                .with("status", status);
        if let Some(wait) = wait {
            error = error.with("retry_after_seconds", wait.as_secs_f64().ceil() as u64);
        }
        let Reply { headers, body, .. } = self.read(response);
        if !headers.is_empty() {
            error = error.with("headers", headers);
        }
        match body {
            // An error page is mostly markup.
            Body::Text(page) => error.with("body", text::shorten(&page, 4000).into_owned()),
            Body::Json(json) => error.with_body(RawValue::from_string(json).ok()),
            Body::None | Body::Bytes { .. } => error,
        }
    }

    fn read(&self, response: Response) -> Reply {
        let content_type = response.header("content-type").unwrap_or_default();
        let media = MediaType::new(content_type);
        let mut reply = Reply {
            status: response.status,
            note: None,
            headers: self.headers(&response),
            soap_headers: None,
            body: Body::None,
        };
        if response.body.is_empty() {
            return reply;
        }
        let decoded = as_text(content_type, &response.body);
        let Some(decoded) =
            decoded.filter(|it| !self.redactor.garbles_credential(&response.body, it))
        else {
            if media.is_text() {
                let note = "The API calls the body text, and it is not. It cannot be redacted, and is withheld.";
                return Reply { note: Some(note), ..reply };
            }
            let media_type = if media.as_str().contains('/') {
                media.as_str()
            } else {
                "application/octet-stream"
            }
            .to_owned();
            reply.headers.insert("content-type".to_owned(), media_type.clone().into());
            if self.redactor.holds_credential_at_any_width(&response.body) {
                let note = Some("The body holds this server's credential, and is withheld.");
                return Reply { note, ..reply };
            }
            return Reply { body: Body::Bytes { media_type, bytes: response.body }, ..reply };
        };

        if let Some(json) = self.redactor.json(&decoded) {
            return Reply { body: Body::Json(json), ..reply };
        }
        if !content_type.is_empty() {
            reply.headers.insert("content-type".to_owned(), media.as_str().into());
        }
        let text = match media.as_str() {
            "text/csv" | "application/csv" => self.redactor.table(&decoded, b','),
            "text/tab-separated-values" => self.redactor.table(&decoded, b'\t'),
            _ => self.redactor.text(&decoded),
        };
        let note =
            "The API calls the body JSON, and it is not: it may be cut short, or be an error page.";
        Reply { body: Body::Text(text), note: media.is_json().then_some(note), ..reply }
    }

    fn headers(&self, response: &Response) -> Map<String, Value> {
        // The headers are all that HEAD and OPTIONS answer with.
        let is_headers_only = ["HEAD ", "OPTIONS "]
            .iter()
            .any(|method| self.tool.operation.as_str().starts_with(method));
        let is_shown = |name: &str| {
            is_headers_only
                || self.tool.reading.poll.as_ref().is_some_and(|poll| poll.reads_header(name))
                || SHOWN_HEADERS.contains(&name)
                || name
                    .split('-')
                    .any(|word| PAGING_WORDS.iter().any(|paging| word.starts_with(paging)))
        };
        let names = response
            .headers
            .keys()
            .filter(|name| is_shown(name.as_str()) && !secret::is_secret_name(name.as_str()));
        let shown = names.take(40).map(|name| {
            let values: Vec<_> = response
                .headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
                .collect();
            (name.to_string(), text::prefix(&self.redactor.text(&values.join(", ")), 4000).into())
        });
        shown.collect()
    }
}
