use std::path::PathBuf;

use clap::Args;
use toolkiln::Project;
use toolkiln::server::{self, LayoutChoice};

use super::args::{Running, Source};
use super::{Exit, Outcome, emit, inspect, terminal, validate};

#[derive(Args)]
#[command(
    after_help = "SPEC may also be a folder that --out wrote, which is then served with no build."
)]
pub(super) struct Serve {
    /// How tools are offered [default: auto]
    #[arg(long, value_enum)]
    pub(super) surface: Option<LayoutChoice>,
    /// Refuse to start if any source byte differs from what the overlay was reviewed against
    #[arg(long)]
    pub(super) locked: bool,
    /// Write the server as a Rust project in this folder, and do not run it
    #[arg(long, value_name = "DIR", group = "mocked", help_heading = "Projects")]
    out: Option<PathBuf>,
    /// Serve a project although its src/custom.rs, which needs a build, was changed
    #[arg(long, conflicts_with = "out", help_heading = "Projects")]
    pub(super) without_custom: bool,
    #[command(flatten)]
    pub(super) running: Running,
    #[command(flatten)]
    pub(super) source: Source,
}

pub(super) fn run(args: &Serve) -> Outcome {
    if let Some(folder) = args.source.spec.as_deref().filter(|it| it.is_dir() && args.out.is_none())
    {
        return emit::serve(folder, args);
    }
    let project = Project::open(args.running.config(&args.source)?)?;
    let failures =
        if args.locked { validate::lock_failures(&args.source, &project)? } else { Vec::new() };
    if !failures.is_empty() {
        failures.iter().for_each(terminal::report);
        return Ok(Exit::Failed);
    }
    let compilation = project.compile()?;
    inspect::warn_of_gaps(&compilation);
    let surface = compilation.surface();
    drop(compilation);
    let layout = args.surface.unwrap_or_default();
    match &args.out {
        Some(folder) => emit::write(project.into_emit_inputs(surface, layout)?, folder),
        None => server::serve(
            project.into_runtime(surface, args.running.mock, |_| ())?,
            layout,
            Vec::new(),
        ),
    }
}
