//! `login` and `logout`.

use clap::Args;
use toolkiln::base::Diagnostic;
use toolkiln::emit::Emitted;
use toolkiln::mcp::Mounted;
use toolkiln::server::Watched;

use super::apis::Api;
use super::args::Source;

#[derive(Args)]
#[command(after_help = "SPEC may also be a folder that `serve --out` wrote.")]
pub(super) struct WithSource<T: Args> {
    #[command(flatten)]
    pub(super) command: T,
    #[command(flatten)]
    pub(super) source: Source,
}

/// The runtimes that `serve` would have, whose tools decide the scopes.
pub(super) fn runtimes(source: &Source) -> Result<Vec<Mounted>, Diagnostic> {
    if let Some(folder) = source.spec.as_deref().filter(|spec| spec.is_dir()) {
        return Emitted::open(folder)?.bundle().runtimes();
    }
    let keep = |Api { prefix, project, surface }| {
        let runtime =
            project.into_runtime(surface, false, |it| (it.audit, it.store) = (None, None));
        Ok(Mounted { prefix, runtime: runtime? })
    };
    let config = source.config()?;
    source.each_api(config, &mut Watched::default(), |it| Ok(it.compile()?.surface()), keep)
}
