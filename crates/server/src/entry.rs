//! What an emitted project's own code calls.

use std::process::ExitCode;

use clap::Parser;
use toolkiln_base::Risk;
use toolkiln_mcp::CustomTool;
use toolkiln_runtime::Hooks;

use crate::{Bundle, Overrides, queue};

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
    command: Option<queue::Command>,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn main(bundle: Bundle<'_>, custom: fn() -> Custom) -> ExitCode {
    let cli = Cli::parse();
    crate::run(|| match &cli.command {
        Some(command) => command.run_on(bundle.read()?.1.store),
        None => bundle.serve(&cli.overrides, custom()),
    })
}
