//! Serves a runtime on standard input and output.

use std::io::IsTerminal;
use std::sync::Arc;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Diagnostic, text};
use toolkiln_mcp::{CustomTool, Handler, Layout, MAX_LISTED_TOOLS};
use toolkiln_runtime::{Runtime, Settings};
use toolkiln_surface::Surface;

use crate::{Exit, Outcome, block_on, interrupted, terminal};

#[derive(Clone, Copy, Debug, Default, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LayoutChoice {
    /// Flat, unless that list would be too large for a client
    #[default]
    Auto,
    /// List every runnable tool
    Flat,
    /// List a few tools that find, describe and call the others
    Search,
}

pub fn open_runtime(surface: Surface, settings: Settings) -> Result<Runtime, Diagnostic> {
    let audit = settings.audit.clone().unwrap_or_default();
    Runtime::new(surface, settings).map_err(|error| {
        Diagnostic::error(
            "usage::audit",
            format!("cannot open the audit file `{}`: {error}", audit.display()),
        )
    })
}

/// Runs until the client goes away or the process is told to stop.
pub fn serve(runtime: Runtime, choice: LayoutChoice, custom: Vec<CustomTool>) -> Outcome {
    for (at, tool) in custom.iter().enumerate() {
        let is_repeated = custom[..at].iter().any(|other| other.name() == tool.name());
        let repeated = is_repeated.then(|| format!("there are two named `{}`", tool.name()));
        if let Some(fault) = tool.fault(&runtime).or(repeated) {
            return Err(Diagnostic::error(
                "serve::custom_tool",
                format!("a custom tool cannot be served: {fault}"),
            ));
        }
    }
    let layout = match choice {
        LayoutChoice::Auto => Layout::fitting(runtime.surface()),
        LayoutChoice::Flat => Layout::Flat,
        LayoutChoice::Search => Layout::Search,
    };
    announce(&runtime, layout);
    let handler = Handler::new(Arc::new(runtime), layout).with_tools(custom);
    match block_on(toolkiln_mcp::serve_stdio(handler, interrupted()))? {
        Ok(()) => Ok(Exit::Done),
        Err(error) => {
            terminal::report(&Diagnostic::error("serve::protocol", error.to_string()));
            Ok(Exit::Failed)
        }
    }
}

fn announce(runtime: &Runtime, layout: Layout) {
    let surface = runtime.surface();
    if !runtime.is_fake() && surface.tools.iter().any(|tool| tool.server.is_none()) {
        terminal::say(
            "warning: the description names no absolute server URL, so calls need --base-url",
        );
    }
    let count = surface.offers().count();
    let through = if layout == Layout::Search { " through search" } else { "" };
    let mock = if runtime.is_fake() { ", from a mock" } else { "" };
    terminal::say(&format!(
        "serving {} of {}{through}{mock}; {} not offered",
        text::counted(count, "tool"),
        surface.service.title,
        surface.withheld.len()
    ));
    if layout == Layout::Flat && count > MAX_LISTED_TOOLS {
        terminal::say(&format!(
            "warning: some clients take at most {MAX_LISTED_TOOLS} tools; use --surface search, or narrow the list with --tag"
        ));
    }
    if std::io::stdin().is_terminal() {
        terminal::say(
            "This speaks MCP on standard input, and is meant to be started by a client. Ctrl-C stops it.",
        );
    }
}
