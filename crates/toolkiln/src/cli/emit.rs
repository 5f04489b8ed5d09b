//! `serve SPEC --out DIR`, and `serve DIR`.

use std::env;
use std::path::Path;

use clap::FromArgMatches;
use toolkiln::base::{Diagnostic, text};
use toolkiln::emit::{Emitted, Inputs, Written, file_name};
use toolkiln::ingest::address;
use toolkiln::server::{Overrides, Server, Watched};

use super::client::{Typed, is_url};
use super::serve::Serve;
use super::{Exit, Outcome, terminal};

pub(super) fn write(mut inputs: Inputs, folder: &Path) -> Outcome {
    inputs.command = typed().map(command).transpose()?;
    let offered = text::counted(inputs.offers().count(), "tool");
    let withheld: usize = inputs.apis.iter().map(|api| api.surface.withheld.len()).sum();
    let audits = inputs.apis.iter().any(|api| api.settings.audit.is_some());
    let Written { package, changed, removed, is_lock_behind } = inputs.write_to(folder)?;
    let shown = folder.display().to_string();
    let shown = shlex::try_quote(&shown).unwrap_or_default();
    terminal::say(&format!(
        "emitted {package} in {shown}, with {offered} and {withheld} not offered; {} written, {removed} removed",
        text::counted(changed, "file")
    ));
    if is_lock_behind {
        terminal::say(
            "The runtime's dependencies changed, and Cargo.lock is yours: run `cargo build` once, before any build with --locked.",
        );
    }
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

/// This run's flags as they were typed, so that one that `serve` gains is not forgotten here.
fn typed() -> Option<Typed<Serve>> {
    Typed::from_arg_matches(super::matches().subcommand_matches("serve")?).ok()
}

/// The command for a README, which is committed: it holds no secret and no absolute path.
fn command(typed: Typed<Serve>) -> Result<String, Diagnostic> {
    let here = env::current_dir().unwrap_or_default();
    let place = |path: &Path| {
        Ok(match path.strip_prefix(&here).unwrap_or(path) {
            path if path.has_root() => format!("path/to/{}", file_name(path)),
            path if path.as_os_str().is_empty() => ".".to_owned(),
            path => path.display().to_string(),
        })
    };
    let show = |flag: Option<&str>, value: &str| match (flag, value.split_once(':')) {
        (Some("fetch-header"), Some((name, _))) => format!("{name}: VALUE"),
        _ if is_url(value) => address::shown(value),
        _ => value.to_owned(),
    };
    let words = typed.without("out").spelled(place, show)?;
    let words = ["toolkiln", "serve"].into_iter().chain(words.iter().map(String::as_str));
    Ok(shlex::try_join(words).unwrap_or_default())
}

fn open(folder: &Path, without_custom: bool, watched: &mut Watched) -> Result<Emitted, Diagnostic> {
    let project = Emitted::open_watching(folder, watched)?;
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
        open(&folder, without_custom, &mut watched)?.bundle().load(&overrides, watched)
    };
    let loaded = load()?;
    Server { listen: args.listening.listen, reload: Some(Box::new(load)), ..Server::of(loaded) }
        .run()
}
