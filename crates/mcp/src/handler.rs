use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CustomRequest, CustomResult, ErrorCode,
    Implementation, InitializeResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ServerCapabilities, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::watch;
use toolkiln_base::text;
use toolkiln_runtime::{Caller, Consent, Runtime, Step};

use crate::menu::Visit;
use crate::own::{self, Routed};
use crate::{Finder, Guest, Layout, Menu, Mounted, Standing, catalog, confirm, content, resources};

/// Those that both eras have.
const METHODS: [&str; 5] =
    ["tools/list", "tools/call", "resources/list", "resources/templates/list", "resources/read"];

/// An MCP server for one caller, on any of rmcp's transports.
pub struct Handler {
    guest: Guest,
    /// Dropped with the session, which ends the task that tells it of changes.
    alive: watch::Sender<()>,
}

impl Handler {
    /// For a runtime that never changes.
    pub fn new(runtime: Arc<Runtime>, layout: Layout) -> Self {
        Self::sharing(runtime, layout, Arc::default())
    }

    /// Like [`new`](Self::new), with one search index for all handlers of the same surface.
    pub fn sharing(runtime: Arc<Runtime>, layout: Layout, finder: Arc<OnceLock<Finder>>) -> Self {
        let caller = Arc::new(runtime.caller().clone());
        let only = Mounted { prefix: None, runtime: Arc::unwrap_or_clone(runtime) };
        let menu = Menu::with_finder(only, Vec::new(), layout, Vec::new(), finder);
        let access = Arc::new(Standing { menu, is_unattended: false });
        Self::of(Guest { caller, access, changes: None })
    }

    /// An HTTP request may carry a newer [`Guest`] in its extensions, as a session outlives a token.
    pub fn of(guest: Guest) -> Self {
        Self { guest, alive: watch::Sender::new(()) }
    }

    pub fn runtime(&self) -> Runtime {
        self.guest.access.standing().menu.runtime().clone()
    }

    async fn visit(&self, context: &RequestContext<RoleServer>) -> Visit {
        let request = context.extensions.get::<http::request::Parts>();
        let Guest { caller, access, .. } =
            request.and_then(|it| it.extensions.get()).unwrap_or(&self.guest);
        access.refresh().await;
        let Standing { menu, is_unattended } = access.standing();
        let traced = |parent| Arc::new(Caller::clone(caller).with_traceparent(parent));
        let caller = context.meta.get_traceparent().map_or_else(|| caller.clone(), traced);
        Visit { menu, caller, is_unattended }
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
        let menu = self.guest.access.standing().menu;
        let mut capabilities = ServerCapabilities::builder().enable_resources().enable_tools();
        if self.guest.changes.is_some() {
            capabilities = capabilities.enable_tool_list_changed();
        }
        let version = env!("CARGO_PKG_VERSION");
        let server = match &menu.surfaces()[..] {
            [only] => {
                Implementation::new(&only.service.name, version).with_title(&only.service.title)
            }
            _ => Implementation::new("toolkiln", version),
        };
        InitializeResult::new(capabilities.build())
            .with_server_info(server)
            .with_instructions(catalog::instructions(&menu))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (Some(mut changes), mut alive) = (self.guest.changes.clone(), self.alive.subscribe())
        else {
            return;
        };
        let tell = async move {
            while changes.changed().await.is_ok() {
                let _ = context.peer.notify_tool_list_changed().await;
            }
        };
        tokio::spawn(async move {
            tokio::select! {
                () = tell => (),
                _ = alive.changed() => (),
            }
        });
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        // rmcp keeps only what the capabilities offer.
        self.guest.changes.is_some().then(|| asked.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let Some(mut changes) = self.guest.changes.clone() else { return Ok(()) };
        let tell = async {
            while changes.changed().await.is_ok() {
                let _ = context.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = tell => Ok(()),
            () = context.cancelled() => Ok(()),
        }
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        refuse_cursor(request)?;
        Ok(ListToolsResult::with_all_items(self.visit(&context).await.menu.listed().to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut consent = confirm::consent(&request, &context);
        let given = request.arguments.unwrap_or_default();
        loop {
            // A tool or a role may have been revoked while the person was asked.
            let visit = self.visit(&context).await;
            if visit.is_unattended {
                consent = Consent::Unavailable;
            }
            if let Some(custom) = visit.menu.custom.iter().find(|tool| tool.name() == request.name)
            {
                return Ok(custom.call(visit.clone(), given).await.into());
            }
            let (name, arguments) = match visit.route(&request.name, given.clone())? {
                Routed::Answer(result) => return Ok(result.into()),
                Routed::Call { name, arguments } => (name, arguments),
            };
            match visit.runtime(&name).call(&name, arguments, consent, context.ct.cancelled()).await
            {
                Step::Done(Err(error)) if visit.menu.layout == Layout::Search => {
                    return Ok(own::failure(error).into());
                }
                Step::Done(outcome) => {
                    return content::result(outcome, context.protocol_version()).map(Into::into);
                }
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
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        refuse_cursor(request)?;
        let menu = self.visit(&context).await.menu;
        let templates = menu.surfaces().into_iter().flat_map(resources::templates);
        Ok(ListResourceTemplatesResult::with_all_items(templates.collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let contents =
            resources::read(&self.visit(&context).await, &request.uri, context.ct.cancelled())
                .await?;
        Ok(ReadResourceResult::new(contents).into())
    }

    /// A request for one of our methods also comes here, if its parameters do not fit.
    async fn on_custom_request(
        &self,
        CustomRequest { method, .. }: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let method = text::shorten(&method, 80);
        Err(match METHODS.contains(&&*method) {
            true => ErrorData::invalid_params(format!("invalid parameters for {method}"), None),
            false => {
                let message = format!("this server has no method `{method}`");
                ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None)
            }
        })
    }
}
