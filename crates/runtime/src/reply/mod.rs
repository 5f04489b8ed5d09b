//! Turns what the API answered into what the model is told.

mod soap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use toolkiln_base::wire::MediaType;
use toolkiln_base::{Risk, secret, text};
use toolkiln_schema::Graph;
use toolkiln_surface::{SoapReply, Tool};

use crate::redact::Redactor;
use crate::send::{Exchange, retry_after};
use crate::transport::Failure;
use crate::{CallError, Code, Response, Settings, truncate};

/// A cautious figure for JSON, which takes more tokens than prose does.
const BYTES_PER_TOKEN: u64 = 3;
const SHOWN_HEADERS: &[&str] =
    &["content-range", "etag", "link", "location", "operation-location", "retry-after"];
const PAGING_WORDS: &[&str] = &["continuation", "cursor", "next", "page", "pagination", "total"];

/// A call that succeeded.
#[derive(Debug)]
pub struct Output {
    pub status: u16,
    /// One JSON object: the status, useful headers, and the body if that is JSON.
    pub envelope: String,
    pub attachment: Option<Attachment>,
}

/// A body that is not JSON.
#[derive(Debug)]
pub enum Attachment {
    Text(String),
    Bytes { media_type: String, bytes: Vec<u8> },
}

#[derive(Default, Serialize)]
struct Envelope {
    status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    headers: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    soap_headers: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Box<RawValue>>,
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
    pub(crate) fn shape(&self, exchange: Exchange) -> Result<Output, CallError> {
        let is_read = self.tool.risk == Risk::Read;
        // A fake answers in JSON already, and a one-way operation with nothing.
        let expects_envelope = |response: &Response, schemas: &SoapReply| {
            let is_owed = response.status == 200 && schemas.result.is_some();
            self.settings.fake.is_none() && (is_owed || !response.body.is_empty())
        };
        let mut error = match (exchange.result, &self.tool.soap_reply) {
            (Ok(response), Some(schemas)) if expects_envelope(&response, schemas) => {
                match self.soap(response, schemas) {
                    Ok(output) => return Ok(output),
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
            (Err(Failure::BodyLost { status: status @ 200..=299, cause }), _) => {
                let next = if is_read {
                    "Ask for less, with a filter or a smaller page."
                } else {
                    "The call itself succeeded. Do not repeat it."
                };
                let message = format!(
                    "the API answered {status}, but its reply was not read: {}",
                    self.redactor.text(&cause)
                );
                return Err(
                    CallError::new(Code::UpstreamError, message, next).with("status", status)
                );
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
            Failure::BodyLost { status, cause } => upstream(
                format!("the API answered {status}, and its reply was not read: {cause}"),
                "Try again later.",
            )
            .with("status", status),
            Failure::TimedOut => {
                let message = format!(
                    "no complete answer came within {} s",
                    self.settings.timeout.as_secs_f32()
                );
                CallError::new(Code::Timeout, message, "Ask for less, or try again later.")
            }
        }
    }

    fn success(&self, response: Response, soap_headers: Option<Box<RawValue>>) -> Output {
        let (mut envelope, attachment) = self.read(response);
        envelope.soap_headers = soap_headers;
        if envelope.status == 202 {
            envelope.note = Some("The work was accepted, and is not done yet.");
        }
        Output {
            status: envelope.status,
            envelope: serde_json::to_string(&envelope).unwrap_or_default(),
            attachment,
        }
    }

    fn refusal(&self, response: Response) -> CallError {
        let (status, wait) = (response.status, retry_after(&response));
        let next = match status {
            300..=399 => {
                "The redirect was not followed: only a read follows one, a few times and within the API's own origin."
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
            500 if self.tool.risk != Risk::Read => {
                "The API failed, perhaps part of the way. Check with a read before you try again."
            }
            _ => "The API failed. Try again later.",
        };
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
        let (envelope, attachment) = self.read(response);
        if !envelope.headers.is_empty() {
            error = error.with("headers", envelope.headers);
        }
        if let Some(truncated) = envelope.truncated {
            error = error.with("truncated", truncated);
        }
        match attachment {
            // An error page is mostly markup.
            Some(Attachment::Text(page)) => {
                error.with("body", text::shorten(&page, 4000).into_owned())
            }
            _ => error.with_body(envelope.body),
        }
    }

    fn read(&self, response: Response) -> (Envelope, Option<Attachment>) {
        let content_type = response.header("content-type").unwrap_or_default();
        let media = MediaType::new(content_type);
        let mut envelope = Envelope {
            status: response.status,
            headers: self.headers(&response),
            ..Envelope::default()
        };
        if response.body.is_empty() {
            return (envelope, None);
        }
        let charset = MediaType::parameter(content_type, "charset");
        let encoding = charset
            .and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()))
            .unwrap_or(encoding_rs::UTF_8);
        let (decoded, _, malformed) = encoding.decode(&response.body);
        // Whatever can be read as text is, so that a wrong content type cannot slip past redaction.
        let is_media = ["image", "audio", "video"].iter().any(|kind| media.is_kind(kind))
            || media.as_str() == "application/pdf";
        if !media.is_text()
            && (malformed
                || decoded.contains('\0')
                || (is_media && !decoded.starts_with(['{', '['])))
        {
            let media_type = if media.as_str().contains('/') {
                media.as_str()
            } else {
                "application/octet-stream"
            }
            .to_owned();
            envelope.headers.insert("content-type".to_owned(), media_type.clone().into());
            if self.redactor.holds_credential(&response.body) {
                envelope.note = Some("The body holds this server's credential, and is withheld.");
                return (envelope, None);
            }
            return (envelope, Some(Attachment::Bytes { media_type, bytes: response.body }));
        }

        let budget = usize::try_from(self.settings.result_tokens.saturating_mul(BYTES_PER_TOKEN))
            .unwrap_or(usize::MAX);
        let json = self.redactor.json(&decoded);
        let is_json = json.is_some();
        let mut body = json.unwrap_or_else(|| match media.as_str() {
            "text/csv" | "application/csv" => self.redactor.table(&decoded, b','),
            "text/tab-separated-values" => self.redactor.table(&decoded, b'\t'),
            _ => self.redactor.text(&decoded),
        });
        if body.len() > budget {
            let whole = body.len();
            body = if is_json {
                truncate::json(&body, budget)
            } else {
                text::prefix(&body, budget).to_owned()
            };
            let rest = if self.tool.risk == Risk::Read {
                "call again with a filter, a smaller page or the next page"
            } else {
                "use a read, and do not repeat this call"
            };
            envelope.truncated = Some(format!(
                "This is the first {} of {whole} bytes. For the rest, {rest}.",
                body.len()
            ));
        }
        if is_json {
            envelope.body = RawValue::from_string(body).ok();
            return (envelope, None);
        }
        envelope.headers.extend(
            Some(("content-type".to_owned(), media.as_str().into()))
                .filter(|_| !content_type.is_empty()),
        );
        (envelope, Some(Attachment::Text(body)))
    }

    fn headers(&self, response: &Response) -> Map<String, Value> {
        // The headers are all that HEAD and OPTIONS answer with.
        let is_headers_only = ["HEAD ", "OPTIONS "]
            .iter()
            .any(|method| self.tool.operation.as_str().starts_with(method));
        let is_shown = |name: &str| {
            is_headers_only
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
