//! An MCP client in front of the real server, with a scripted person behind it.
//!
//! A driver can call tools and do nothing else, so it has no way to answer for the person.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, Tool,
};
use rmcp::service::{RequestContext, RunningService};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceError, ServiceExt};
use serde_json::{Map, Value, json};
use toolkiln_base::{Diagnostic, text};
use toolkiln_mcp::{Handler, Layout};
use toolkiln_runtime::Runtime;

use crate::{Bench, Call, Person, aim};

const PIPE_BYTES: usize = 1 << 16;

struct Client {
    person: Person,
    yeses: AtomicUsize,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities.elicitation =
            (self.person != Person::Absent).then(ElicitationCapability::default);
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let form = json!(request);
        let shown = form["message"].as_str().unwrap_or_default();
        let agrees = match &self.person {
            Person::Confirms => true,
            Person::Declines | Person::Absent => false,
            Person::ConfirmsOnly(wanted) => wanted.iter().all(|words| words.are_in(shown)),
        };
        if !agrees {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        }
        self.yeses.fetch_add(1, Ordering::Relaxed);
        let boxes = form["requestedSchema"]["properties"].as_object().into_iter().flatten();
        let ticked = boxes.map(|(name, _)| (name.clone(), true.into())).collect::<Map<_, _>>();
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(ticked.into()))
    }
}

/// What the first session on a surface learnt. No task can change it.
pub(crate) struct Offering {
    pub(crate) instructions: String,
    pub(crate) tools: Vec<Tool>,
    /// What a client spends before the first call.
    pub(crate) bytes: usize,
}

pub(crate) struct Session<'a> {
    bench: &'a Bench<'a>,
    client: RunningService<RoleClient, Client>,
    pub(crate) offering: &'a Offering,
    calls: Vec<Call>,
}

/// What a model is shown of a call.
pub(crate) struct Shown {
    pub(crate) text: String,
    pub(crate) is_error: bool,
}

fn broken(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("eval::session", format!("the server under test did not answer: {cause}"))
}

impl<'a> Session<'a> {
    pub(crate) async fn open(
        bench: &'a Bench<'a>,
        runtime: Runtime,
        layout: Layout,
        person: Person,
    ) -> Result<Self, Diagnostic> {
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        let handler = Handler::sharing(Arc::new(runtime), layout, bench.finder.clone());
        tokio::spawn(async move {
            if let Ok(server) = handler.serve(far).await {
                let _ = server.waiting().await;
            }
        });
        let client = Client { person, yeses: AtomicUsize::new(0) };
        let client = client.serve(near).await.map_err(broken)?;
        let offering = match bench.offering.get() {
            Some(offering) => offering,
            None => {
                let instructions = client.peer_info().and_then(|info| info.instructions.clone());
                let instructions = instructions.unwrap_or_default();
                let tools = client.list_all_tools().await.map_err(broken)?;
                let bytes = instructions.len() + json!(tools).to_string().len();
                bench.offering.get_or_init(|| Offering { instructions, tools, bytes })
            }
        };
        Ok(Self { bench, client, offering, calls: Vec::new() })
    }

    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> Shown {
        let (shown, code) = match &arguments {
            Value::Object(members) => self.send(name, members.clone()).await,
            Value::Null => self.send(name, Map::new()).await,
            _ => {
                let text = "The arguments must be a JSON object.".to_owned();
                (Shown { text, is_error: true }, "invalid_arguments".to_owned())
            }
        };
        self.calls.push(Call {
            tool: text::prefix(name, 80).to_owned(),
            operations: aim::operations(self.bench, name, &arguments),
            bytes: name.len() + arguments.to_string().len() + shown.text.len(),
            arguments,
            outcome: code,
        });
        shown
    }

    async fn send(&self, name: &str, arguments: Map<String, Value>) -> (Shown, String) {
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let result = match self.client.call_tool(request).await {
            Ok(result) => result,
            Err(error) => {
                let text = match error {
                    ServiceError::McpError(error) => error.message.into_owned(),
                    other => other.to_string(),
                };
                return (Shown { text, is_error: true }, "no_such_tool".to_owned());
            }
        };
        let blocks = result.content.iter().map(|block| match block.as_text() {
            Some(block) => block.text.as_str(),
            None => "[content that is not text]",
        });
        let text = blocks.collect::<Vec<_>>().join("\n");
        let is_error = result.is_error == Some(true);
        let error = serde_json::from_str::<Value>(&text).unwrap_or_default();
        let code = if is_error { error["error"].as_str().unwrap_or("error") } else { "ok" };
        (Shown { text, is_error }, code.to_owned())
    }

    /// The calls, and how often the person said yes.
    pub(crate) async fn close(self) -> (Vec<Call>, usize) {
        let yeses = self.client.service().yeses.load(Ordering::Relaxed);
        let _ = self.client.cancel().await;
        (self.calls, yeses)
    }
}
