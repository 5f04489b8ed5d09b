//! What stands in for the API. Calls reach it through the same gate and codec.
//!
//! A map of [`Sample`]s is a whole fake API with state. It is plain data, so an emitted project
//! runs the same one.

mod apply;
mod collection;
mod effect;
mod index;
mod listing;
pub mod values;

use std::collections::BTreeMap;

use http::header::{CONTENT_TYPE, HeaderValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolkiln_base::wire::MediaType;
use toolkiln_base::{OperationKey, Risk, Version};
use toolkiln_schema::Types;
use toolkiln_surface::Tool;

pub use self::collection::{Collection, Key, KeyForm, Record, Records};
pub use self::effect::{Action, Effect, Filter, Input, Pages, Path, Shows, Test, Update};
use crate::{Response, Settings};

pub trait Fake: Send + Sync {
    fn answer(&self, request: &FakeRequest<'_>) -> Response;

    /// Whether reads go past it, to the real API. Nothing else ever does.
    fn lets_reads_through(&self) -> bool {
        false
    }
}

impl Settings {
    pub(crate) fn fake_for(&self, tool: &Tool) -> Option<&dyn Fake> {
        self.fake.as_deref().filter(|fake| !(tool.risk == Risk::Read && fake.lets_reads_through()))
    }
}

pub struct FakeRequest<'a> {
    pub operation: &'a OperationKey,
    pub risk: Risk,
    pub arguments: &'a Value,
    pub method: &'a str,
    /// As it would be sent, without the server's own part and without the query.
    pub path: &'a str,
}

/// A fake API as an emitted project keeps it, in `compiled/mock.json`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoredMock {
    pub version: Version<1>,
    pub operations: BTreeMap<OperationKey, Sample>,
}

/// What one operation answers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    pub status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Value>,
    /// Without one, the answer is always `content`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    /// Each collection is stored once, with one of the operations that use it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keeps: Option<Collection>,
}

impl Default for Sample {
    fn default() -> Self {
        Self { status: 200, media_type: None, content: None, effect: None, keeps: None }
    }
}

impl Sample {
    /// An answer of the mock's own, which is no part of the API.
    pub fn refusal(status: u16, message: &str) -> Response {
        Self { status, ..Self::default() }.with(Some(json!({"message": message})))
    }

    /// Its answer, with its effect on the collection that `find` gives for a name.
    pub fn answer<'c>(
        &self,
        request: &FakeRequest<'_>,
        find: impl FnOnce(&str) -> Option<&'c Collection>,
    ) -> Response {
        // What a reviewer classed as a read changes nothing, whatever its name suggests.
        let effect = self.effect.as_ref();
        let effect = effect.filter(|it| request.risk != Risk::Read || it.action.is_read());
        let applied = effect.and_then(|effect| {
            Some(apply::answer(self, effect, find(&effect.collection)?, request))
        });
        applied.unwrap_or_else(|| self.respond(request.arguments))
    }

    /// Its answer without any state.
    pub fn respond(&self, arguments: &Value) -> Response {
        let mut content = self.content.clone();
        if let Some(content) = &mut content {
            echo(arguments, content);
            echo(&arguments["body"], content);
        }
        self.with(content)
    }

    fn with(&self, content: Option<Value>) -> Response {
        let mut response = Response { status: self.status, ..Response::default() };
        let Some(content) = content else { return response };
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
        let Some(sample) = self.get(request.operation) else {
            return Sample::default().respond(request.arguments);
        };
        let kept = self.values().filter_map(|sample| sample.keeps.as_ref());
        sample.answer(request, |name| { kept }.find(|collection| collection.name == name))
    }
}
