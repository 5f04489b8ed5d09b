use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, InitializeResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ResourceContents, ServerCapabilities, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use toolkiln_runtime::{Runtime, Step};

use crate::{catalog, confirm, content};

/// An MCP server for one runtime, on any of rmcp's transports.
pub struct Handler {
    runtime: Arc<Runtime>,
    tools: OnceLock<Vec<Tool>>,
}

impl Handler {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { runtime, tools: OnceLock::new() }
    }
}

/// Every list is one page, so no cursor is valid.
fn refuse_cursor(request: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    match request.and_then(|request| request.cursor) {
        Some(_) => {
            Err(ErrorData::invalid_params("this cursor was not given out by this server", None))
        }
        None => Ok(()),
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> InitializeResult {
        let surface = self.runtime.surface();
        InitializeResult::new(
            ServerCapabilities::builder().enable_resources().enable_tools().build(),
        )
        .with_server_info(
            Implementation::new(&surface.service.name, env!("CARGO_PKG_VERSION"))
                .with_title(&surface.service.title),
        )
        .with_instructions(catalog::instructions(surface))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        refuse_cursor(request)?;
        Ok(ListToolsResult::with_all_items(
            self.tools.get_or_init(|| catalog::tools(self.runtime.surface())).clone(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut consent = confirm::consent(&request, &context);
        let arguments = request.arguments.unwrap_or_default();
        loop {
            match self
                .runtime
                .call(&request.name, arguments.clone(), consent, context.ct.cancelled())
                .await
            {
                Step::Done(outcome) => return content::result(outcome).map(Into::into),
                Step::Ask(question) if confirm::is_modern(&context) => {
                    return Ok(confirm::input_required(question).into());
                }
                Step::Ask(question) => consent = confirm::ask(question, &context).await,
            }
        }
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        refuse_cursor(request)?;
        Ok(ListResourcesResult::with_all_items(vec![catalog::withheld_resource()]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != catalog::WITHHELD_URI {
            let data = serde_json::json!({"uri": request.uri});
            return Err(ErrorData::resource_not_found(
                format!("the only resource is {}", catalog::WITHHELD_URI),
                Some(data),
            ));
        }
        let text = serde_json::json!({"tools": self.runtime.surface().withheld}).to_string();
        Ok(ReadResourceResult::new(vec![
            ResourceContents::text(text, request.uri).with_mime_type("application/json"),
        ])
        .into())
    }
}
