//! What stands in for the API. Calls reach it through the same gate and codec.

use std::collections::BTreeMap;

use http::header::{CONTENT_TYPE, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolkiln_base::OperationKey;
use toolkiln_base::wire::MediaType;
use toolkiln_schema::Types;

use crate::Response;

pub trait Fake: Send + Sync {
    fn answer(&self, request: &FakeRequest<'_>) -> Response;
}

pub struct FakeRequest<'a> {
    pub operation: &'a OperationKey,
    pub arguments: &'a Value,
    pub method: &'a str,
    /// As it would be sent, without the server's own part and without the query.
    pub path: &'a str,
}

/// What one operation answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Value>,
}

impl Default for Sample {
    fn default() -> Self {
        Self { status: 200, media_type: None, content: None }
    }
}

impl Sample {
    pub fn respond(self, arguments: &Value) -> Response {
        let mut response = Response { status: self.status, ..Response::default() };
        let Some(mut content) = self.content else { return response };
        echo(arguments, &mut content);
        echo(&arguments["body"], &mut content);
        let declared = self.media_type.as_deref().filter(|kind| !MediaType::new(kind).is_range());
        let (media_type, body) = match (declared, content) {
            (Some(kind), Value::String(text))
                if !MediaType::new(kind).is_json() || text.starts_with(['{', '[']) =>
            {
                (kind, text)
            }
            (kind, other) => (
                kind.filter(|kind| MediaType::new(kind).is_json()).unwrap_or("application/json"),
                other.to_string(),
            ),
        };
        response
            .headers
            .extend(HeaderValue::from_str(media_type).ok().map(|value| (CONTENT_TYPE, value)));
        response.body = body.into_bytes();
        response
    }
}

/// Puts what the caller sent into the fields of the same name and type, as a real API would.
fn echo(sent: &Value, content: &mut Value) {
    for (name, field) in content.as_object_mut().into_iter().flatten() {
        if let Some(value) = sent
            .get(name)
            .filter(|value| field.is_null() || Types::of(field).allows(Types::of(value)))
        {
            match field {
                Value::Object(members) if !members.is_empty() => echo(value, field),
                _ => *field = value.clone(),
            }
        }
    }
}

impl Fake for BTreeMap<OperationKey, Sample> {
    fn answer(&self, request: &FakeRequest<'_>) -> Response {
        self.get(request.operation).cloned().unwrap_or_default().respond(request.arguments)
    }
}
