//! A fake API that answers from a description's examples and schemas. It keeps no state.

use std::collections::HashMap;

use serde_json::Value;
use toolkiln_base::OperationKey;
use toolkiln_ir::{Api, Reply};
use toolkiln_runtime::{Fake, FakeRequest, Response, Sample};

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

    pub fn sample(&self, operation: &OperationKey) -> Sample {
        let Some(reply) = self.replies.get(operation) else { return Sample::default() };
        let status = reply.status.parse().unwrap_or(200);
        let has_body = status != 204 && !operation.as_str().starts_with("HEAD ");
        let content = has_body.then(|| self.content(reply)).flatten();
        Sample { status, media_type: reply.media_type.clone(), content }
    }

    fn content(&self, reply: &Reply) -> Option<Value> {
        let example = reply.example.and_then(|origin| self.api.provenance.value(origin));
        example.or_else(|| Some(self.api.schemas.sample(reply.schema?)))
    }
}

impl Fake for FakeApi {
    fn answer(&self, request: &FakeRequest<'_>) -> Response {
        self.sample(request.operation).respond(request.arguments)
    }
}
