use http::header::{CONTENT_TYPE, HeaderValue};
use serde_json::value::RawValue;
use toolkiln_base::{Risk, text};
use toolkiln_surface::SoapReply;

use super::{Reply, Shaper};
use crate::json_text::Json;
use crate::result::parts;
use crate::soap::{Decoded, decode};
use crate::{CallError, Code, Response};

const MAX_HEADER_BYTES: usize = 4000;

impl Shaper<'_> {
    /// Decodes an envelope to JSON, which is then redacted and cut like any other reply.
    pub(super) fn soap(
        &self,
        mut response: Response,
        schemas: &SoapReply,
    ) -> Result<Reply, CallError> {
        let (status, is_success) = (response.status, (200..300).contains(&response.status));
        let decoded = decode(
            response.header("content-type").unwrap_or_default(),
            &response.body,
            schemas,
            self.schemas,
        );
        let mut become_json = |json: String| {
            response.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            response.body = json.into_bytes();
        };
        let mut fault_headers = None;
        let (message, next) = match decoded {
            Decoded::Result { body, headers } if is_success => {
                become_json(body);
                return Ok(self.success(response, self.shown_headers(headers)));
            }
            Decoded::Fault { reason, fault, headers } => {
                fault_headers = self.shown_headers(headers);
                become_json(self.redactor.quoted_markup(&fault));
                let next = if matches!(status, 401 | 403) {
                    self.advice.to_owned()
                } else {
                    format!(
                        "Read the fault's code and detail. If it is about access: {}",
                        self.advice
                    )
                };
                (
                    format!(
                        "the service answered with a fault: {}",
                        text::shorten(&self.redactor.text(&reason), 400)
                    ),
                    next,
                )
            }
            _ if !is_success => return Err(self.refusal(response)),
            // The status is all that a one-way operation answers with.
            Decoded::NotAnEnvelope if status == 202 && schemas.result.is_none() => {
                return Ok(self.success(response, None));
            }
            Decoded::Refused(why) => {
                response.body.clear();
                (
                    format!("the reply was not read: {}", self.redactor.text(&why)),
                    self.after_unreadable(),
                )
            }
            _ => ("the reply is not a SOAP envelope".to_owned(), self.after_unreadable()),
        };
        let mut error = self.refusal(response);
        (error.code, error.message, error.next) = (Code::UpstreamError, message, next);
        Err(error.with_soap_headers(fault_headers))
    }

    fn shown_headers(&self, json: Option<String>) -> Option<Box<RawValue>> {
        let redacted = self.redactor.soap_headers(&self.redactor.quoted_markup(&json?))?;
        let first = parts::of_json(Json(&redacted), MAX_HEADER_BYTES)?.into_iter().next()?;
        RawValue::from_string(first.json).ok()
    }

    fn after_unreadable(&self) -> String {
        let doubt = if self.tool.risk == Risk::Read {
            ""
        } else {
            " The change may have happened; check with a read before you try again."
        };
        format!("Tell the user: the service is faulty, or this is not its address.{doubt}")
    }
}
