use std::io::IsTerminal;

use clap::{Args, ValueEnum};
use toolkiln::Project;
use toolkiln::base::{Diagnostic, text};
use toolkiln::mcp::{Layout, MAX_LISTED_TOOLS};

use super::args::{Running, Source};
use super::{Exit, Outcome, inspect, terminal, validate};

#[derive(Args)]
pub(super) struct Serve {
    /// How tools are offered
    #[arg(long, value_enum, default_value_t)]
    surface: Choice,
    /// Refuse to start if any source byte differs from what the overlay was reviewed against
    #[arg(long)]
    locked: bool,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Choice {
    /// Flat, unless that list would be too large for a client
    #[default]
    Auto,
    /// List every runnable tool
    Flat,
    /// List a few tools that find, describe and call the others
    Search,
}

pub(super) fn run(args: &Serve) -> Outcome {
    let project = Project::open(args.running.config(&args.source)?)?;
    let failures =
        if args.locked { validate::lock_failures(&args.source, &project)? } else { Vec::new() };
    if !failures.is_empty() {
        failures.iter().for_each(terminal::report);
        return Ok(Exit::Failed);
    }
    let compilation = project.compile()?;
    let surface = compilation.surface();
    inspect::warn_of_gaps(&compilation);
    if compilation.lacks_server() && !args.running.mock {
        terminal::say(
            "warning: the description names no absolute server URL, so calls need --base-url",
        );
    }
    drop(compilation);
    let count = surface.offers().count();
    let offered = text::counted(count, "tool");
    let layout = match args.surface {
        Choice::Auto => Layout::fitting(&surface),
        Choice::Flat => Layout::Flat,
        Choice::Search => Layout::Search,
    };
    let through = if layout == Layout::Search { " through search" } else { "" };
    let mock = if args.running.mock { ", from a mock" } else { "" };
    terminal::say(&format!(
        "serving {offered} of {}{through}{mock}; {} not offered",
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

    let runtime = project.into_runtime(surface, args.running.mock, |_| ())?;
    match block_on(toolkiln::mcp::serve_stdio(runtime, layout, interrupted()))? {
        Ok(()) => Ok(Exit::Done),
        Err(error) => {
            terminal::report(&Diagnostic::error("serve::protocol", error.to_string()));
            Ok(Exit::Failed)
        }
    }
}

/// One thread is enough: a call waits far longer than it computes.
pub(super) fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Diagnostic> {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let executor = executor
        .map_err(|error| Diagnostic::error("serve::start", format!("cannot start: {error}")))?;
    let result = executor.block_on(work);
    // A read of standard input cannot be cancelled, and must not hold the process.
    executor.shutdown_background();
    Ok(result)
}

/// Ends on Ctrl-C or, where there is one, on the signal to terminate.
pub(super) async fn interrupted() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! {
            _ = terminate.recv() => (),
            Ok(()) = tokio::signal::ctrl_c() => (),
        };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
