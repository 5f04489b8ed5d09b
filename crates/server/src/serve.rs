//! Starts a server, on standard input and output or on a port.

use std::io::IsTerminal;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Diagnostic, text};
use toolkiln_mcp::{CustomTool, Handler, Layout, MAX_LISTED_TOOLS, Menu, Mounted};
use toolkiln_runtime::{Runtime, Settings};
use toolkiln_surface::Surface;

use crate::live::Live;
use crate::{Address, Exit, Loaded, Outcome, Reload, block_on, http, interrupted, team, terminal};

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

/// A server that has not started.
pub struct Server {
    pub loaded: Loaded,
    /// Called when one of the watched files has changed.
    pub reload: Option<Reload>,
    pub tools: Vec<CustomTool>,
    /// Without it, one client is served on standard input and output.
    pub listen: Option<Address>,
}

impl Server {
    pub fn of(loaded: impl Into<Loaded>) -> Self {
        Self { loaded: loaded.into(), reload: None, tools: Vec::new(), listen: None }
    }

    /// Runs until the process is told to stop, or its one client goes away.
    pub fn run(self) -> Outcome {
        if let Some(address) = self.listen {
            return http::serve(self, address);
        }
        if self.loaded.team.authenticates() && std::io::stdin().is_terminal() {
            terminal::say("warning: `team` applies only with --listen");
        }
        let live = Live::new(self.loaded, self.reload, self.tools, Box::new(|_, _| ()))?;
        announce(&live.last().menu);
        if std::io::stdin().is_terminal() {
            terminal::say(
                "This speaks MCP on standard input, and is meant to be started by a client. Ctrl-C stops it.",
            );
        }
        let caller = live.last().menu.runtime().caller().clone();
        let handler = Handler::of(live.guest(caller, team::sole_caller, false));
        let serving = async {
            tokio::spawn(live.watch());
            toolkiln_mcp::serve_stdio(handler, interrupted()).await
        };
        match block_on(serving)? {
            Ok(()) => Ok(Exit::Done),
            Err(error) => {
                terminal::report(&Diagnostic::error("serve::protocol", error.to_string()));
                Ok(Exit::Failed)
            }
        }
    }
}

pub(crate) fn announce(menu: &Menu) {
    let through = if menu.layout() == Layout::Search { " through search" } else { "" };
    let mut total = 0;
    for Mounted { prefix, runtime } in menu.mounts() {
        let surface = runtime.surface();
        if !runtime.is_fake() && surface.tools.iter().any(|tool| tool.server.is_none()) {
            terminal::say(&match prefix {
                None => "warning: the description names no absolute server URL, so calls need --base-url".to_owned(),
                Some(prefix) => format!(
                    "warning: the description of `{}` names no absolute server URL, so its config needs `base_url`",
                    prefix.as_str()
                ),
            });
        }
        let count = surface.offers().count();
        total += count;
        let mock = if runtime.is_fake() { ", from a mock" } else { "" };
        terminal::say(&format!(
            "serving {} of {}{through}{mock}; {} not offered",
            text::counted(count, "tool"),
            surface.service.title,
            surface.withheld.len()
        ));
    }
    if menu.layout() == Layout::Flat && total > MAX_LISTED_TOOLS {
        terminal::say(&format!(
            "warning: some clients take at most {MAX_LISTED_TOOLS} tools; use --surface search, or narrow the list with --tag"
        ));
    }
}
