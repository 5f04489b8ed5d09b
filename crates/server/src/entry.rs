//! What an emitted project's own code calls.

use std::process::ExitCode;

use std::sync::Arc;

use clap::{Parser, Subcommand};
use toolkiln_base::Risk;
use toolkiln_mcp::CustomTool;
use toolkiln_runtime::Hooks;

use crate::team::NewKey;
use crate::{Bundle, Compiled, Mount, Outcome, Overrides, Server, Watched, login, queue};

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

/// What a project's owner adds. With mounts, hooks and tools know each tool by its prefixed name.
#[derive(Default)]
pub struct Custom {
    pub hooks: Option<Box<dyn Hooks>>,
    pub tools: Vec<CustomTool>,
}

/// An MCP server, on standard input and output or on HTTP.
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
    #[command(flatten)]
    Queue(queue::Command),
    /// Make an API key for one caller of --listen
    Key(NewKey),
    /// Sign in to the API's OAuth provider, for the scopes that the tools need
    Login(login::In),
    /// Remove the stored OAuth tokens, and revoke them
    Logout(login::Out),
}

pub fn main(apis: &[Compiled<'static>], custom: fn() -> Custom) -> ExitCode {
    let (cli, bundle) = (Cli::parse(), Bundle::of(apis.iter().copied()));
    crate::run(|| match &cli.command {
        Some(Command::Queue(command)) => {
            command.run_on(bundle.read()?.into_iter().find_map(|api| api.deployed.store))
        }
        Some(Command::Key(key)) => key.run(),
        Some(Command::Login(command)) => command.run(&bundle.runtimes()?),
        Some(Command::Logout(command)) => command.run(&bundle.runtimes()?),
        None => serve(bundle.clone(), cli.overrides.clone(), custom()),
    })
}

fn serve(
    bundle: Bundle<'static>,
    overrides: Overrides,
    Custom { hooks, tools }: Custom,
) -> Outcome {
    let (listen, hooks) = (overrides.listening.listen, hooks.map(Arc::from));
    // This machine may have no `toolkiln`.
    let program = std::env::current_exe().ok();
    let program = program
        .as_ref()
        .and_then(|path| path.file_stem()?.to_str())
        .unwrap_or("toolkiln")
        .to_owned();
    let load = move || {
        let mut loaded = bundle.load(&overrides, Watched::default())?;
        for Mount { settings, .. } in &mut loaded.mounts {
            settings.hooks.clone_from(&hooks);
            settings.confirm_advice = settings.confirm_advice.replace("toolkiln", &program);
        }
        Ok(loaded)
    };
    Server { loaded: load()?, reload: Some(Box::new(load)), tools, listen }.run()
}
