//! `login` and `logout`.

use clap::Args;
use toolkiln::base::Diagnostic;
use toolkiln::emit::Emitted;
use toolkiln::runtime::Runtime;

use super::args::Source;

#[derive(Args)]
#[command(after_help = "SPEC may also be a folder that `serve --out` wrote.")]
pub(super) struct WithSource<T: Args> {
    #[command(flatten)]
    pub(super) command: T,
    #[command(flatten)]
    pub(super) source: Source,
}

/// The runtime that `serve` would have, whose tools decide the scopes.
pub(super) fn runtime(source: &Source) -> Result<Runtime, Diagnostic> {
    if let Some(folder) = source.spec.as_deref().filter(|spec| spec.is_dir()) {
        return Emitted::open(folder)?.bundle().runtime();
    }
    let project = source.open()?;
    let surface = project.compile()?.surface();
    project.into_runtime(surface, false, |it| (it.audit, it.store) = (None, None))
}
