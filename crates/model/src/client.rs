//! Sends a request, and decides whether to send it again.

use std::error::Error;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use genai::adapter::AdapterKind;
use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ChatResponse, JsonSpec, ReasoningEffort, StopReason,
};
use genai::resolver::AuthData;
use genai::{ModelIden, ServiceTarget, webc};
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolkiln_base::Diagnostic;

use crate::endpoint::Endpoint;
use crate::spending::Ledger;
use crate::{Conversation, ModelError, ModelFlags, Provider, Reply, Spent, Tokens, ToolCall};

/// What an endpoint's own template may add to a request, in tokens.
const TEMPLATE_TOKENS: u64 = 1000;
/// An endpoint that asks for a longer pause is out of quota, not busy.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// One model at one endpoint, and what has been spent on it. Tasks may share it.
pub struct Model {
    client: genai::Client,
    endpoint: Endpoint,
    flags: ModelFlags,
    ledger: Mutex<Ledger>,
}

/// An attempt that gave no reply.
struct Failure {
    error: ModelError,
    /// None where the endpoint may have worked on the request without saying how much.
    used: Option<Tokens>,
    may_pass: bool,
    pause: Option<Duration>,
}

impl Model {
    pub(crate) fn new(endpoint: Endpoint, flags: &ModelFlags) -> Result<Self, Diagnostic> {
        let failed = |error: &dyn Error| Diagnostic::error("model::client", error.to_string());
        // A redirect would carry Anthropic's key header along.
        let http = reqwest::Client::builder()
            .user_agent(concat!("toolkiln/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(20));
        let http = if endpoint.is_loopback() { http.no_proxy() } else { http };
        let http = http.build().map_err(|error| failed(&error))?;
        let client = genai::Client::builder().with_reqwest(http).build();
        let client = client.map_err(|error| failed(&error))?;
        Ok(Self { client, endpoint, flags: flags.clone(), ledger: Mutex::new(Ledger::new(flags)) })
    }

    pub fn name(&self) -> &str {
        &self.endpoint.model
    }

    pub fn provider(&self) -> Provider {
        self.endpoint.provider
    }

    /// The scheme, host and port that requests go to.
    pub fn origin(&self) -> String {
        self.endpoint.origin()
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
        crate::answer::parse(&reply.text).map_err(|why| match reply.cut_off {
            true => ModelError::CutOff,
            false => ModelError::Malformed(self.endpoint.quote(&why)),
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
        match self.provider() {
            // Left to itself, the library reads `qwen-max` as `qwen` with the most reasoning, and
            // drops what stands before `::`. This protocol has no budget, so none is sent.
            Provider::OpenAi => options
                .with_reasoning_effort(ReasoningEffort::Budget(0))
                .with_extra_body(json!({"model": self.name()})),
            Provider::Anthropic => options,
        }
    }

    fn target(&self) -> ServiceTarget {
        let adapter = match self.provider() {
            Provider::OpenAi => AdapterKind::OpenAI,
            Provider::Anthropic => AdapterKind::Anthropic,
        };
        // With the URL and headers given whole, the library never looks for a key of its own.
        let (url, headers) = (self.endpoint.url.to_string(), self.endpoint.headers().into());
        ServiceTarget {
            endpoint: genai::resolver::Endpoint::from_owned(url.clone()),
            auth: AuthData::RequestOverride { url, headers },
            model: ModelIden::new(adapter, self.name()),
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
        let call = self.client.exec_chat(self.target(), request.clone(), Some(options));
        match tokio::time::timeout(Duration::from_secs(seconds), call).await {
            Ok(Ok(response)) if response.content.is_empty() && response.stop_reason.is_none() => {
                let body = response.captured_raw_body.unwrap_or_default();
                Err(self.malformed(&format!("it holds no message: {body}"), &body))
            }
            Ok(outcome) => outcome.map_err(|error| self.failure(error)),
            Err(_) => {
                let error = ModelError::Timeout { origin: self.origin(), seconds };
                Err(Failure { error, used: None, may_pass: true, pause: None })
            }
        }
    }

    fn failure(&self, error: genai::Error) -> Failure {
        let (origin, nothing) = (self.origin(), Tokens::default());
        let web = match error {
            genai::Error::WebModelCall { webc_error, .. } => webc_error,
            genai::Error::ChatResponseGeneration { cause, response_body, .. } => {
                return self.malformed(&cause, &response_body);
            }
            other => return self.malformed(&other.to_string(), &Value::Null),
        };
        match web {
            webc::Error::ResponseFailedStatus { status, body, headers } => {
                let json = serde_json::from_str::<Value>(&body).unwrap_or_default();
                let said = self.endpoint.quote(json["error"]["message"].as_str().unwrap_or(&body));
                let status = status.as_u16();
                Failure {
                    error: ModelError::Refused { origin, status, said },
                    // A gateway that gave up says nothing of the model behind it.
                    used: (status != 504).then_some(nothing),
                    may_pass: matches!(status, 408 | 429 | 500 | 502..=599),
                    pause: retry_after(&headers),
                }
            }
            webc::Error::Reqwest(error) => {
                let used = error.is_connect().then_some(nothing);
                let error = error.without_url();
                let causes = std::iter::successors(Some(&error as &dyn Error), |&it| it.source());
                let cause = causes.last().map(ToString::to_string).unwrap_or_default();
                let error = ModelError::Unreachable { origin, cause: self.endpoint.quote(&cause) };
                Failure { error, used, may_pass: true, pause: None }
            }
            other => self.malformed(&other.to_string(), &Value::Null),
        }
    }

    fn malformed(&self, why: &str, body: &Value) -> Failure {
        let error = ModelError::Malformed(self.endpoint.quote(why));
        Failure {
            error,
            used: Tokens::reported(self.provider(), body),
            may_pass: false,
            pause: None,
        }
    }

    fn tokens(&self, response: &ChatResponse) -> Option<Tokens> {
        Tokens::reported(self.provider(), response.captured_raw_body.as_ref()?)
    }

    fn reply(&self, response: &ChatResponse, latency: Duration) -> Reply {
        let scrubbed = |value: &Value| match self.endpoint.has_key() {
            true => {
                serde_json::from_str(&self.endpoint.scrub(&value.to_string())).unwrap_or_default()
            }
            false => value.clone(),
        };
        let calls = response.content.tool_calls().into_iter().map(|call| ToolCall {
            id: call.call_id.clone(),
            name: self.endpoint.scrub(&call.fn_name),
            arguments: scrubbed(&call.fn_arguments),
        });
        Reply {
            text: self.endpoint.scrub(&response.content.joined_texts().unwrap_or_default()),
            calls: calls.collect(),
            cut_off: matches!(response.stop_reason, Some(StopReason::MaxTokens(_))),
            tokens: self.tokens(response),
            latency,
        }
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    let seconds = value.parse().ok().map(Duration::from_secs);
    seconds.or_else(|| httpdate::parse_http_date(value).ok().map(until))
}
