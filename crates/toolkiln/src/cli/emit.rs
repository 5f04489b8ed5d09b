//! `serve SPEC --out DIR`, and `serve DIR`.

use std::path::Path;

use toolkiln::base::{Diagnostic, text};
use toolkiln::emit::{Emitted, Inputs, Written};
use toolkiln::server::{Overrides, Server, Watched};

use super::serve::Serve;
use super::{Exit, Outcome, terminal};

pub(super) fn write(inputs: Inputs, folder: &Path) -> Outcome {
    let offered = text::counted(inputs.surface.offers().count(), "tool");
    let (withheld, audits) = (inputs.surface.withheld.len(), inputs.settings.audit.is_some());
    let Written { package, changed, removed } = inputs.write_to(folder)?;
    let shown = folder.display().to_string();
    let shown = shlex::try_quote(&shown).unwrap_or_default();
    terminal::say(&format!(
        "emitted {package} in {shown}, with {offered} and {withheld} not offered; {} written, {removed} removed",
        text::counted(changed, "file")
    ));
    if audits {
        terminal::say(
            "No path is written into a project: it audits every call in the state folder, unless it is given --audit FILE.",
        );
    }
    terminal::say(&format!(
        "\nNext:\n  toolkiln serve {shown}  # at once, with no build\n  cd {shown} && cargo test && cargo build --release"
    ));
    Ok(Exit::Done)
}

pub(super) fn open(folder: &Path, without_custom: bool) -> Result<Emitted, Diagnostic> {
    let project = Emitted::open(folder)?;
    // The owner's hooks may be what keeps a call from being made.
    if project.has_custom_code && !without_custom {
        let message =
            "the project's src/custom.rs was changed, and its hooks and tools run only in a build";
        return Err(Diagnostic::error("project::custom", message).help(
            "use the binary that `cargo build --release` makes there, or add --without-custom",
        ));
    }
    Ok(project)
}

pub(super) fn serve(folder: &Path, args: &Serve) -> Outcome {
    let (surface, listening) = (args.surface, args.listening.clone());
    let overrides =
        Overrides { surface, listening, ..args.running.overrides(&args.source, args.locked)? };
    let (folder, without_custom) = (folder.to_owned(), args.without_custom);
    let load = move || {
        let mut watched = Watched::default();
        Emitted::compiled_files(&folder).iter().for_each(|path| watched.add(path));
        open(&folder, without_custom)?.bundle().load(&overrides, watched)
    };
    let loaded = load()?;
    Server { listen: args.listening.listen, reload: Some(Box::new(load)), ..Server::of(loaded) }
        .run()
}
