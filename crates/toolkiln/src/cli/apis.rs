//! The APIs of one server: the one that a command names, or each that its config mounts.

use toolkiln::Project;
use toolkiln::base::Diagnostic;
use toolkiln::config::Config;
use toolkiln::server::Watched;
use toolkiln::surface::{Prefix, Surface};

use super::args::Source;

pub(super) struct Api {
    pub(super) prefix: Option<Prefix>,
    pub(super) project: Project,
    /// It has no prefix yet.
    pub(super) surface: Surface,
}

impl Source {
    /// What `keep` makes of each API, which are read one at a time. `watched` gets their configs
    /// and overlays.
    pub(super) fn each_api<T>(
        &self,
        config: Config,
        watched: &mut Watched,
        mut compile: impl FnMut(&Project) -> Result<Surface, Diagnostic>,
        keep: impl Fn(Api) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut open = |prefix, config: Config, watched: &mut Watched| {
            config.overlay.iter().for_each(|path| watched.add(path));
            let project = Project::open(config)?;
            Ok::<_, Diagnostic>(Api { prefix, surface: compile(&project)?, project })
        };
        if config.mounts.is_empty() {
            return Ok(vec![keep(open(None, config, watched)?)?]);
        }
        self.refuse_beside_mounts()?;
        if config.fixtures.is_some() {
            return Err(Diagnostic::error("config::mounts", "--fixtures is about one API")
                .help("set `fixtures` in that API's own config"));
        }
        let (mut kept, mut names) = (Vec::new(), Vec::new());
        for (prefix, path) in &config.mounts {
            watched.add(path);
            let api = open(Some(prefix.clone()), config.read_mount(path)?, watched)?;
            let name = &api.surface.service.name;
            // They would share their credentials' variables.
            if names.contains(name) {
                let message = format!("two mounted APIs are both called `{name}`");
                return Err(Diagnostic::error("config::mounts", message)
                    .help(format!("set `service` in `{}`", path.display())));
            }
            names.push(name.clone());
            kept.push(keep(api)?);
        }
        Ok(kept)
    }
}
