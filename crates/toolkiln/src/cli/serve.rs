use std::path::PathBuf;

use clap::Args;
use toolkiln::Project;
use toolkiln::base::Diagnostic;
use toolkiln::config::Config;
use toolkiln::server::{LayoutChoice, Listening, Loaded, Mount, Server, Watched};
use toolkiln::surface::Surface;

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
        let mut config = self.running.config(&self.source)?;
        config.team = self.listening.team_or(config.team, &mut Watched::default())?;
        config.team.check()?;
        let (project, surface) = self.compile(config)?;
        emit::write(project.into_emit_inputs(surface, self.surface.unwrap_or_default())?, folder)
    }

    fn serve(&self) -> Outcome {
        let again = self.clone();
        let reload = Box::new(move || again.load());
        let listen = self.listening.listen;
        Server { listen, reload: Some(reload), ..Server::of(self.load()?) }.run()
    }

    fn load(&self) -> Result<Loaded, Diagnostic> {
        let mut watched = Watched::default();
        self.source.config.iter().for_each(|path| watched.add(path));
        let mut config = self.running.config(&self.source)?;
        let team = self.listening.team_or(std::mem::take(&mut config.team), &mut watched)?;
        let mounts = match config.mounts.is_empty() {
            true => vec![self.mount(config, &mut watched)?],
            false => self.mounts(&config, &mut watched)?,
        };
        Ok(Loaded { mounts, layout: self.surface.unwrap_or_default(), team, watched })
    }

    fn mounts(&self, config: &Config, watched: &mut Watched) -> Result<Vec<Mount>, Diagnostic> {
        self.source.refuse_beside_mounts()?;
        if config.fixtures.is_some() {
            return Err(Diagnostic::error("config::mounts", "--fixtures is about one API")
                .help("set `fixtures` in that API's own config"));
        }
        let mut mounts: Vec<Mount> = Vec::new();
        for (prefix, path) in &config.mounts {
            watched.add(path);
            let mount = self.mount(config.read_mount(path)?, watched)?;
            let name = &mount.surface.service.name;
            // They would share their credentials' variables.
            if mounts.iter().any(|other| other.surface.service.name == *name) {
                return Err(Diagnostic::error(
                    "config::mounts",
                    format!("two mounted APIs are both called `{name}`"),
                )
                .help(format!("set `service` in `{}`", path.display())));
            }
            mounts.push(Mount { prefix: Some(prefix.clone()), ..mount });
        }
        Ok(mounts)
    }

    fn mount(&self, config: Config, watched: &mut Watched) -> Result<Mount, Diagnostic> {
        config.overlay.iter().for_each(|path| watched.add(path));
        let (project, surface) = self.compile(config)?;
        project.into_mount(surface, self.running.mock)
    }

    fn compile(&self, config: Config) -> Result<(Project, Surface), Diagnostic> {
        let project = Project::open(config)?;
        let mut failures =
            if self.locked { validate::lock_failures(&self.source, &project)? } else { Vec::new() };
        if let Some(last) = failures.pop() {
            failures.iter().for_each(terminal::report);
            return Err(last);
        }
        let compilation = project.compile()?;
        inspect::warn_of_gaps(&compilation);
        let surface = compilation.surface();
        drop(compilation);
        Ok((project, surface))
    }
}
