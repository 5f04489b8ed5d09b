use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, InitializeResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerCapabilities, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use toolkiln_runtime::{Runtime, Step};

use crate::own::{self, Routed, Router};
use crate::{CustomTool, Layout, catalog, confirm, content, resources};

/// An MCP server for one runtime, on any of rmcp's transports.
pub struct Handler {
    runtime: Arc<Runtime>,
    layout: Layout,
    tools: OnceLock<Vec<Tool>>,
    router: Router,
    custom: Vec<CustomTool>,
}

impl Handler {
    pub fn new(runtime: Arc<Runtime>, layout: Layout) -> Self {
        let runtime = if layout == Layout::Search {
            Arc::new(Runtime::clone(&runtime).through_search())
        } else {
            runtime
        };
        Self {
            router: Router::new(runtime.clone(), layout),
            runtime,
            layout,
            tools: OnceLock::new(),
            custom: Vec::new(),
        }
    }

    /// Also lists and runs `custom`, in either layout.
    pub fn with_tools(self, custom: Vec<CustomTool>) -> Self {
        Self { custom, ..self }
    }

    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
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
        let tools = self.tools.get_or_init(|| catalog::tools(self.runtime.surface(), self.layout));
        Ok(ListToolsResult::with_all_items(
            tools.iter().cloned().chain(self.custom.iter().map(CustomTool::listed)).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut consent = confirm::consent(&request, &context);
        let arguments = request.arguments.unwrap_or_default();
        if let Some(custom) = self.custom.iter().find(|tool| tool.name() == request.name) {
            return Ok(custom.call(self.runtime.clone(), arguments).await.into());
        }
        let (name, arguments) = match self.router.route(&request.name, arguments)? {
            Routed::Answer(result) => return Ok(result.into()),
            Routed::Call { name, arguments } => (name, arguments),
        };
        loop {
            match self.runtime.call(&name, arguments.clone(), consent, context.ct.cancelled()).await
            {
                Step::Done(Err(error)) if self.layout == Layout::Search => {
                    return Ok(own::failure(error).into());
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
        Ok(ListResourcesResult::with_all_items(vec![resources::withheld()]))
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        refuse_cursor(request)?;
        Ok(ListResourceTemplatesResult::with_all_items(resources::templates(
            self.runtime.surface(),
        )))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let contents = resources::read(&self.runtime, &request.uri, context.ct.cancelled()).await?;
        Ok(ReadResourceResult::new(contents).into())
    }
}
