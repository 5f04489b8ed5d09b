//! A fake API that answers from a description's examples and schemas. It keeps no state.

use std::collections::HashMap;

use http::header::{CONTENT_TYPE, HeaderValue};
use serde_json::Value;
use toolkiln_base::OperationKey;
use toolkiln_base::wire::MediaType;
use toolkiln_ir::{Api, Reply};
use toolkiln_runtime::{Fake, Response};
use toolkiln_schema::Types;

pub struct FakeApi {
    api: Api,
    /// The reply that each operation gives.
    replies: HashMap<OperationKey, Reply>,
}

impl FakeApi {
    pub fn new(api: Api) -> Self {
        let replies = api.operations.iter().filter_map(|operation| {
            let success = operation
                .replies
                .iter()
                .filter(|reply| reply.is_success())
                .min_by_key(|reply| &reply.status);
            let reply = success
                .or_else(|| operation.replies.iter().find(|reply| reply.status == "default"))?;
            Some((operation.key.value.clone(), reply.clone()))
        });
        Self { replies: replies.collect(), api }
    }

    fn content(&self, reply: &Reply) -> Option<Value> {
        let example = reply.example.and_then(|origin| self.api.provenance.value(origin));
        example.or_else(|| Some(self.api.schemas.sample(reply.schema?)))
    }
}

impl Fake for FakeApi {
    fn answer(&self, operation: &OperationKey, arguments: &Value) -> Response {
        let reply = self.replies.get(operation);
        let status = reply.and_then(|reply| reply.status.parse().ok()).unwrap_or(200);
        let mut response = Response { status, ..Response::default() };
        let has_body = status != 204 && !operation.as_str().starts_with("HEAD ");
        let Some((reply, mut content)) =
            reply.filter(|_| has_body).and_then(|reply| Some((reply, self.content(reply)?)))
        else {
            return response;
        };
        echo(arguments, &mut content);
        echo(&arguments["body"], &mut content);
        let declared = reply.media_type.as_deref().filter(|kind| !MediaType::new(kind).is_range());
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
