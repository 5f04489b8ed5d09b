//! Sends a request, and decides whether to send it again.

use std::error::Error;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use genai::adapter::AdapterKind;
use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ChatResponse, JsonSpec, ReasoningEffort, StopReason,
};
use genai::resolver::AuthData;
use genai::{ModelIden, ServiceTarget};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolkiln_base::Diagnostic;

use crate::endpoint::Endpoint;
use crate::relay::Relay;
use crate::spending::Ledger;
use crate::transport::{Failure, Transport};
use crate::{Conversation, ModelError, ModelFlags, Provider, Reply, Spent, Tokens, ToolCall};

/// What an endpoint's own template may add to a request, in tokens.
const TEMPLATE_TOKENS: u64 = 1000;
/// An endpoint that asks for a longer pause is out of quota, not busy.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// One model at one endpoint, and what has been spent on it. Tasks may share it.
pub struct Model {
    client: genai::Client,
    transport: Transport,
    flags: ModelFlags,
    ledger: Mutex<Ledger>,
}

impl Model {
    pub(crate) fn new(endpoint: Endpoint, flags: &ModelFlags) -> Result<Self, Diagnostic> {
        let failed = |error: &dyn Error| Diagnostic::error("model::client", error.to_string());
        let transport = Transport::new(endpoint).map_err(|error| failed(&error))?;
        // The library speaks only to the relay, in plain HTTP, so it needs no certificates.
        let http = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0);
        let http = http.tls_certs_only([]).build().map_err(|error| failed(&error))?;
        let client = genai::Client::builder().with_reqwest(http).build();
        let client = client.map_err(|error| failed(&error))?;
        Ok(Self { client, transport, flags: flags.clone(), ledger: Mutex::new(Ledger::new(flags)) })
    }

    pub fn name(&self) -> &str {
        &self.transport.endpoint.model
    }

    pub fn provider(&self) -> Provider {
        self.transport.endpoint.provider
    }

    /// The scheme, host and port that requests go to.
    pub fn origin(&self) -> String {
        self.transport.endpoint.origin()
    }

    pub fn spent(&self) -> Spent {
        self.ledger().spent()
    }

    /// The model's next turn, which is also added to `conversation`.
    pub async fn chat(&self, conversation: &mut Conversation) -> Result<Reply, ModelError> {
        let (response, latency) = self.send(&conversation.0, self.options()).await?;
        let reply = self.reply(&response, latency);
        conversation.0.messages.push(ChatMessage::assistant(response.content));
        Ok(reply)
    }

    /// One answer in the shape of `schema`. For every endpoint to enforce it, that is an object
    /// whose properties are all required, with no references. Only `T` is checked here.
    pub async fn json<T: DeserializeOwned>(
        &self,
        system: &str,
        user: &str,
        schema: &Value,
    ) -> Result<T, ModelError> {
        let (system, options) = if self.flags.schema_in_prompt {
            let shape = "Answer with one JSON object that fits this JSON Schema, and nothing else";
            (format!("{system}\n\n{shape}:\n{schema}"), self.options())
        } else {
            let format = JsonSpec::new("answer", schema.clone());
            (system.to_owned(), self.options().with_response_format(format))
        };
        let (response, latency) = self.send(&Conversation::new(system, user).0, options).await?;
        let reply = self.reply(&response, latency);
        crate::answer::parse(&reply.text).map_err(|why| match refusal(&response) {
            _ if reply.cut_off => ModelError::CutOff,
            Some(said) => ModelError::Malformed(
                self.transport.endpoint.quote(&format!("the model declined: {said}")),
            ),
            None => ModelError::Malformed(self.transport.endpoint.quote(&why)),
        })
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn options(&self) -> ChatOptions {
        let mut options = ChatOptions::default()
            .with_max_tokens(self.flags.max_answer_tokens)
            .with_capture_raw_body(true)
            .with_normalize_reasoning_content(true);
        options.temperature = self.flags.temperature;
        options.with_extra_body(json!({"model": self.name()}))
    }

    fn target(&self, url: String) -> ServiceTarget {
        let adapter = match self.provider() {
            Provider::OpenAi => AdapterKind::OpenAI,
            Provider::Anthropic => AdapterKind::Anthropic,
        };
        // The library would read `qwen-max` as `qwen` with the most reasoning. The name that is
        // sent is in the options.
        let has_suffix = ReasoningEffort::from_model_name(self.name()).0.is_some();
        let name = format!("{}{}", self.name(), if has_suffix { "-" } else { "" });
        // With the URL and headers given whole, the library never looks for a key of its own.
        ServiceTarget {
            endpoint: genai::resolver::Endpoint::from_owned(url.clone()),
            auth: AuthData::RequestOverride { url, headers: genai::Headers::default() },
            model: ModelIden::new(adapter, name),
        }
    }

    async fn send(
        &self,
        request: &ChatRequest,
        options: ChatOptions,
    ) -> Result<(ChatResponse, Duration), ModelError> {
        // No token is shorter than a byte.
        let bytes = json!([request, options.response_format]).to_string().len() as u64;
        let most =
            Tokens { input: bytes + TEMPLATE_TOKENS, output: self.flags.max_answer_tokens.into() };
        let mut retries = 0;
        loop {
            self.ledger().reserve(most)?;
            let started = Instant::now();
            let outcome = self.attempt(request, &options).await;
            let used = outcome.as_ref().map_or_else(|failure| failure.used, |it| self.tokens(it));
            if let Some(used) = used {
                self.ledger().settle(most, used);
            }
            let failure = match outcome {
                Ok(response) => return Ok((response, started.elapsed())),
                Err(failure) => failure,
            };
            let backoff = Duration::from_millis(fastrand::u64(250..500) << retries.min(6));
            let pause = failure.pause.unwrap_or(backoff);
            if !failure.may_pass || retries >= self.flags.model_retries || pause > LONGEST_PAUSE {
                return Err(failure.error);
            }
            retries += 1;
            tokio::time::sleep(pause).await;
        }
    }

    async fn attempt(
        &self,
        request: &ChatRequest,
        options: &ChatOptions,
    ) -> Result<ChatResponse, Failure> {
        let seconds = self.flags.model_timeout.into();
        let exchange = self.exchange(request, options);
        tokio::time::timeout(Duration::from_secs(seconds), exchange).await.unwrap_or_else(|_| {
            let error = ModelError::Timeout { origin: self.origin(), seconds };
            Err(Failure { error, used: None, may_pass: true, pause: None })
        })
    }

    /// The library writes the request and reads the reply, and the transport carries them.
    async fn exchange(
        &self,
        request: &ChatRequest,
        options: &ChatOptions,
    ) -> Result<ChatResponse, Failure> {
        let transport = &self.transport;
        let relay = Relay::open().await;
        let mut relay = relay.map_err(|it| transport.unreachable(&it, Some(Tokens::default())))?;
        let call =
            self.client.exec_chat(self.target(relay.url.clone()), request.clone(), Some(options));
        let mut call = Box::pin(call);
        let outcome = tokio::select! {
            outcome = &mut call => outcome,
            Some((body, reply)) = relay.posted() => {
                _ = reply.send(transport.post(body).await?);
                call.await
            }
        };
        let body = match outcome {
            Ok(response) if response.content.is_empty() && response.stop_reason.is_none() => {
                response.captured_raw_body.unwrap_or_default()
            }
            Ok(response) => return Ok(response),
            Err(genai::Error::ChatResponseGeneration { response_body, .. }) => *response_body,
            Err(other) => return Err(transport.malformed(&other.to_string(), &Value::Null)),
        };
        Err(transport.malformed(&format!("it holds no message that can be read: {body}"), &body))
    }

    fn tokens(&self, response: &ChatResponse) -> Option<Tokens> {
        Tokens::reported(self.provider(), response.captured_raw_body.as_ref()?)
    }

    fn reply(&self, response: &ChatResponse, latency: Duration) -> Reply {
        let scrubbed = |value: &Value| match self.transport.endpoint.has_key() {
            true => serde_json::from_str(&self.transport.endpoint.scrub(&value.to_string()))
                .unwrap_or_default(),
            false => value.clone(),
        };
        let calls = response.content.tool_calls().into_iter().map(|call| ToolCall {
            id: call.call_id.clone(),
            name: self.transport.endpoint.scrub(&call.fn_name),
            arguments: scrubbed(&call.fn_arguments),
        });
        Reply {
            text: self
                .transport
                .endpoint
                .scrub(&response.content.joined_texts().unwrap_or_default()),
            calls: calls.collect(),
            cut_off: matches!(response.stop_reason, Some(StopReason::MaxTokens(_)))
                || response
                    .captured_raw_body
                    .as_ref()
                    .is_some_and(|body| body["stop_reason"] == "model_context_window_exceeded"),
            tokens: self.tokens(response),
            latency,
        }
    }
}

/// Why the model would not answer, in either protocol's way of saying so.
fn refusal(response: &ChatResponse) -> Option<&str> {
    let body = response.captured_raw_body.as_ref()?;
    let choice = &body["choices"][0];
    let stop = body["stop_reason"].as_str().or(choice["finish_reason"].as_str());
    let stop = stop.filter(|it| ["refusal", "content_filter"].contains(it));
    choice["message"]["refusal"].as_str().or(stop)
}
