//! What an emitted project's own code calls.

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use toolkiln_base::Risk;
use toolkiln_mcp::CustomTool;
use toolkiln_runtime::Hooks;

use crate::{Bundle, Overrides, login, queue};

/// One tool, as a project's generated modules show it. The server runs from the compiled surface.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub name: &'static str,
    pub risk: Risk,
    /// The operation that it calls. For a merged tool or a composite, its steps.
    pub route: &'static str,
    /// Whether a person confirms each call.
    pub confirm: bool,
    pub summary: &'static str,
}

/// What a project's owner adds.
#[derive(Default)]
pub struct Custom {
    pub hooks: Option<Box<dyn Hooks>>,
    pub tools: Vec<CustomTool>,
}

/// An MCP server on standard input and output.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Subcommand)]
enum Command {
    /// Sign in to the API's OAuth provider, for the scopes that the tools need
    Login(login::In),
    /// Remove the stored OAuth tokens, and revoke them
    Logout(login::Out),
    #[command(flatten)]
    Queue(queue::Command),
}

pub fn main(bundle: Bundle<'_>, custom: fn() -> Custom) -> ExitCode {
    let cli = Cli::parse();
    crate::run(|| match &cli.command {
        Some(Command::Login(command)) => command.run(&bundle.runtime()?),
        Some(Command::Logout(command)) => command.run(&bundle.runtime()?),
        Some(Command::Queue(command)) => command.run(),
        None => bundle.serve(&cli.overrides, custom()),
    })
}
