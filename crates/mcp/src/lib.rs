//! Serves a runtime over the Model Context Protocol, in both of its eras.

mod catalog;
mod confirm;
mod content;
mod custom;
mod handler;
mod layout;
mod menu;
mod own;
mod rank;
mod resources;

pub use catalog::tools;
pub use custom::{Api, CustomTool};
pub use handler::Handler;
pub use layout::{Layout, MAX_LISTED_TOOLS};
pub use menu::{Access, Guest, Menu, Mounted, Standing};
pub use own::{Finder, example_of};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

#[derive(Debug, thiserror::Error)]
#[error("the MCP client did not open the connection properly: {0}")]
pub struct ServeError(Box<ServerInitializeError>);

/// Serves on standard input and output until the client goes away or `stop` ends. A change that
/// was already sent is then waited for, so that its outcome is recorded.
pub async fn serve_stdio(
    handler: Handler,
    stop: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    let runtime = handler.runtime();
    let serving = async {
        match handler.serve(rmcp::transport::io::stdio_pipes()).await {
            Ok(service) => _ = service.waiting().await,
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(ServeError(Box::new(error))),
        }
        Ok(())
    };
    let result = tokio::select! {
        result = serving => result,
        () = stop => Ok(()),
    };
    runtime.settle().await;
    result
}

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
