use std::time::Duration;

use toolkiln_base::{Diagnostic, parallel, steering};
use toolkiln_compile::{Compilation, Options};
use toolkiln_curate::Vetted;
use toolkiln_eval::mock::{Deferred, Fixtures, Mock};
use toolkiln_ir::Api;
use toolkiln_overlay::{Overlay, SourceChange};
use toolkiln_runtime::{Runtime, Settings};
use toolkiln_server::{Mount, open_runtime, os_user, state_dir};
use toolkiln_surface::Surface;

use crate::config::{Config, tls};
use crate::{CurationFile, OverlayFile, overlay_file};

/// Such a file takes far longer to read than a thread takes to start.
const LARGE_BYTES: u64 = 1 << 20;
const FREE_AFTER: Duration = Duration::from_millis(100);

/// A description, with the decisions and settings that go with it.
pub struct Project {
    pub config: Config,
    pub api: Api,
    pub overlay: Overlay,
    options: Options,
}

impl Project {
    /// Reads the files that `config` names.
    pub fn open(config: Config) -> Result<Self, Diagnostic> {
        let path = config.overlay.clone();
        let overlay = || path.as_deref().map_or(Ok(Overlay::default()), overlay_file::read);
        let file = config.spec.as_ref().and_then(|spec| spec.metadata().ok());
        if file.is_none_or(|file| file.len() < LARGE_BYTES) {
            // A broken overlay is told before anything is fetched.
            let overlay = overlay()?;
            return Ok(Self { overlay, ..Self::without_overlay(config)? });
        }
        let aside = || {
            steering::prepare();
            overlay()
        };
        let (overlay, project) = parallel::join(true, aside, || Self::without_overlay(config));
        Ok(Self { overlay: overlay?, ..project? })
    }

    /// Like [`open`](Self::open), for a command that changes the overlay, which need not exist yet.
    pub fn open_to_decide(config: Config) -> Result<(Self, OverlayFile), Diagnostic> {
        config.refuse_mounts()?;
        let path = config.overlay.clone().ok_or_else(|| {
            Diagnostic::error("usage::overlay", "decisions need a file to go in")
                .help("add --overlay FILE; it is created if need be")
        })?;
        let project = Self::without_overlay(config)?;
        let (file, overlay) = OverlayFile::open(&path)?;
        Ok((Self { overlay, ..project }, file))
    }

    fn without_overlay(config: Config) -> Result<Self, Diagnostic> {
        let options = config.compile_options()?;
        let api = config.read_description()?;
        Ok(Self { config, api, overlay: Overlay::default(), options })
    }

    pub fn compile(&self) -> Result<Compilation<'_>, Diagnostic> {
        toolkiln_compile::compile(&self.api, &self.overlay, &self.options)
    }

    /// Like [`compile`](Self::compile), with the proposals that `curate` left beside the overlay.
    /// No server reads those, and no model is asked.
    pub fn compile_curated(&self) -> Result<Compilation<'_>, Diagnostic> {
        let compilation = self.compile()?;
        let proposals = self.vet(&compilation)?.proposals;
        Ok(compilation.with_curated(proposals))
    }

    /// What passes of the answers beside the overlay, and what does not.
    pub fn vet(&self, compilation: &Compilation<'_>) -> Result<Vetted, Diagnostic> {
        let Some(overlay) = &self.config.overlay else { return Ok(Vetted::default()) };
        Ok(toolkiln_curate::vet(compilation, &CurationFile::beside(overlay).read()?))
    }

    /// How the description's files differ from those that the overlay was reviewed against.
    pub fn source_changes(&self) -> Result<Vec<SourceChange>, Diagnostic> {
        if self.config.overlay.is_none() {
            return Err(Diagnostic::error("usage::overlay", "--locked compares with an overlay")
                .help("add --overlay FILE"));
        }
        Ok(self.overlay.source_changes(self.api.provenance.digests()))
    }

    /// The fake API behind `--mock`, with the config's fixtures.
    pub fn mock(&self) -> Result<Mock, Diagnostic> {
        let mut mock = Mock::of(&self.compile()?);
        if let Some(path) = &self.config.fixtures {
            let invalid =
                |why| Diagnostic::error("mock::fixtures", format!("`{}`: {why}", path.display()));
            mock.seed(&Fixtures::read(path)?.fixtures).map_err(invalid)?;
        }
        Ok(mock)
    }

    /// What a server runs `surface` from. With `mock`, the description itself answers its calls.
    pub fn into_mount(self, surface: Surface, mock: bool) -> Result<Mount, Diagnostic> {
        let mut settings = self.config.settings(state_dir(), os_user());
        if mock && self.config.fixtures.is_some() {
            // A mistake in the fixtures must stop the start.
            settings.fake = Some(Box::new(self.mock()?.into_samples(&surface)));
        } else if mock {
            settings.fake = Some(Box::new(Deferred::new(&surface, move || self.mock())));
        } else if self.api.is_large() {
            // The files are most of the memory and are freed at once. The many small parts would
            // take a core from the first answer, so they wait.
            let mut api = self.api;
            parallel::discard(true, std::mem::take(&mut api.provenance));
            let rest = (api, self.overlay);
            let _ = std::thread::Builder::new().spawn(move || {
                std::thread::sleep(FREE_AFTER);
                drop(rest);
            });
        }
        Ok(Mount { prefix: None, surface, settings })
    }

    /// The same as a runtime. `adjust` has the last word on the settings that the config gives.
    pub fn into_runtime(
        self,
        surface: Surface,
        mock: bool,
        adjust: impl FnOnce(&mut Settings),
    ) -> Result<Runtime, Diagnostic> {
        let Mount { surface, mut settings, .. } = self.into_mount(surface, mock)?;
        settings.store = toolkiln_server::chosen_store(settings.store.take())?;
        adjust(&mut settings);
        open_runtime(surface, settings)
    }

    /// This API's part in a server project.
    pub fn into_emitted_api(self, surface: Surface) -> Result<toolkiln_emit::Api, Diagnostic> {
        let mut variables = self.compile()?.variables();
        variables.extend(self.config.store_variable());
        let samples = self.mock()?.into_samples(&surface);
        let mut settings = self.config.settings(state_dir(), os_user());
        variables.extend(tls::without_paths(&mut settings.tls, &surface.service.name));
        Ok(toolkiln_emit::Api {
            prefix: None,
            surface,
            settings,
            variables,
            credential_headers: self.api.credential_headers(),
            samples,
            overlay: self.config.overlay.as_deref().map(toolkiln_emit::file_name),
        })
    }
}
