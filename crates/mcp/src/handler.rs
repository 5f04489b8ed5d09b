use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, InitializeResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ResourceContents, ServerCapabilities, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use toolkiln_runtime::{Runtime, Step};

use crate::search::{self, Routed, Search};
use crate::{Layout, catalog, confirm, content};

/// An MCP server for one runtime, on any of rmcp's transports.
pub struct Handler {
    runtime: Arc<Runtime>,
    layout: Layout,
    tools: OnceLock<Vec<Tool>>,
    search: Search,
}

impl Handler {
    pub fn new(runtime: Arc<Runtime>, layout: Layout) -> Self {
        Self { runtime, layout, tools: OnceLock::new(), search: Search::default() }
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
        .with_instructions(catalog::instructions(surface, self.layout))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        refuse_cursor(request)?;
        let tools = self.tools.get_or_init(|| match self.layout {
            Layout::Flat => catalog::tools(self.runtime.surface()),
            Layout::Search => search::tools(),
        });
        Ok(ListToolsResult::with_all_items(tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut consent = confirm::consent(&request, &context);
        let arguments = request.arguments.unwrap_or_default();
        let (name, arguments) = match self.layout {
            Layout::Flat => (request.name.into_owned(), arguments),
            Layout::Search => match self.search.route(&self.runtime, &request.name, arguments)? {
                Routed::Answer(result) => return Ok(result.into()),
                Routed::Call { name, arguments } => (name, arguments),
            },
        };
        loop {
            match self.runtime.call(&name, arguments.clone(), consent, context.ct.cancelled()).await
            {
                Step::Done(Err(error)) if self.layout == Layout::Search => {
                    return Ok(search::failure(error).into());
                }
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
