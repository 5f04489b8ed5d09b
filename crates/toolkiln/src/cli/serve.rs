use std::path::PathBuf;

use clap::Args;
use toolkiln::Project;
use toolkiln::base::Diagnostic;
use toolkiln::emit::{Inputs, file_name};
use toolkiln::server::{LayoutChoice, Listening, Loaded, Mount, Server, Team, Watched};
use toolkiln::surface::Surface;

use super::apis::Api;
use super::args::{Running, Source};
use super::{Exit, Outcome, emit, inspect, terminal, validate};

#[derive(Args, Clone)]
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
    #[arg(long, value_name = "DIR", group = "mocked", conflicts_with_all = ["mock", "listen"], help_heading = "Projects")]
    out: Option<PathBuf>,
    /// Serve a project although its src/custom.rs, which needs a build, was changed
    #[arg(long, conflicts_with = "out", help_heading = "Projects")]
    pub(super) without_custom: bool,
    #[command(flatten)]
    pub(super) listening: Listening,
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
    let started = match &args.out {
        Some(folder) => args.emit(folder),
        None => args.serve(),
    };
    match started {
        Err(error) if error.code == UNREVIEWED => {
            terminal::report(&error);
            Ok(Exit::Failed)
        }
        other => other,
    }
}

/// What `--locked` refuses with. It is a check that found something, and no bad usage.
const UNREVIEWED: &str = "overlay::locked";

impl Serve {
    fn emit(&self, folder: &std::path::Path) -> Outcome {
        let keep = |Api { prefix, project, surface }| {
            Ok(toolkiln::emit::Api { prefix, ..project.into_emitted_api(surface)? })
        };
        let (apis, team) = self.read(&mut Watched::default(), keep)?;
        team.check()?;
        let (layout, config) = (self.surface.unwrap_or_default(), self.source.config.as_deref());
        let team_file = self.listening.team.as_deref().map(file_name);
        let inputs =
            Inputs { apis, layout, team, team_file, config: config.map(file_name), command: None };
        emit::write(inputs, folder)
    }

    fn serve(&self) -> Outcome {
        let again = self.clone();
        let reload = Box::new(move || again.load());
        let listen = self.listening.listen;
        Server { listen, reload: Some(reload), ..Server::of(self.load()?) }.run()
    }

    fn load(&self) -> Result<Loaded, Diagnostic> {
        let keep = |Api { prefix, project, surface }| {
            Ok(Mount { prefix, ..project.into_mount(surface, self.running.mock)? })
        };
        let mut watched = Watched::default();
        let (mounts, team) = self.read(&mut watched, keep)?;
        Ok(Loaded { mounts, layout: self.surface.unwrap_or_default(), team, watched })
    }

    fn read<T>(
        &self,
        watched: &mut Watched,
        keep: impl Fn(Api) -> Result<T, Diagnostic>,
    ) -> Result<(Vec<T>, Team), Diagnostic> {
        self.source.config.iter().for_each(|path| watched.add(path));
        let mut config = self.running.config(&self.source)?;
        let team = self.listening.team_or(std::mem::take(&mut config.team), watched)?;
        Ok((self.source.each_api(config, watched, |project| self.compile(project), keep)?, team))
    }

    fn compile(&self, project: &Project) -> Result<Surface, Diagnostic> {
        let mut failures =
            if self.locked { validate::lock_failures(&self.source, project)? } else { Vec::new() };
        if let Some(last) = failures.pop() {
            failures.iter().for_each(terminal::report);
            return Err(last);
        }
        let compilation = project.compile()?;
        inspect::warn_of_gaps(&compilation);
        Ok(compilation.into_surface())
    }
}
