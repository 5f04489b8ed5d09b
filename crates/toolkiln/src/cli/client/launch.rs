//! What any client must know to start the server.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use clap::Args;
use toolkiln::base::Diagnostic;
use toolkiln::config::{Config, Confirmation, HeaderSource};
use toolkiln::emit::{Emitted, server_name};
use toolkiln::runtime::{Grant, OauthClient};
use toolkiln::server::{LayoutChoice, Watched};
use toolkiln::{Project, state_dir};

use super::secrets;
use super::typed::{Typed, absolute};
use crate::cli::apis::Api;
use crate::cli::args::{Running, Source};
use crate::cli::terminal;

// The flags of `serve` that make sense when a client starts it.
#[derive(Args)]
pub(super) struct ServeFlags {
    /// How tools are offered [default: auto]
    #[arg(long, value_enum)]
    surface: Option<LayoutChoice>,
    /// Refuse to start if any source byte differs from what the overlay was reviewed against
    #[arg(long)]
    locked: bool,
    /// Serve a project although its src/custom.rs, which needs a build, was changed
    #[arg(long)]
    without_custom: bool,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    source: Source,
}

pub(super) struct Launch {
    pub(super) name: String,
    pub(super) command: String,
    pub(super) args: Vec<String>,
    /// The variables that hold credentials, each with what it must hold.
    pub(super) variables: BTreeMap<String, String>,
    /// Variables that are no secret, with their values.
    pub(super) settings: BTreeMap<String, String>,
    /// Whether calls are queued even for a client that could ask.
    pub(super) always_queues: bool,
    /// Whether an API's OAuth provider wants a person to sign in.
    pub(super) needs_login: bool,
}

impl Launch {
    /// Compiles the source, so that a mistake shows here and not in a client's log.
    pub(super) fn of(typed: &Typed<ServeFlags>) -> Result<Self, Diagnostic> {
        let ServeFlags { locked, running, source, .. } = &typed.parsed;
        secrets::refuse_in_flags(&typed.given, None)?;
        if let Some(folder) = source.spec.as_deref().filter(|spec| spec.is_dir()) {
            return Self::of_project(folder, typed);
        }
        let mut variables = BTreeMap::new();
        let compile = |project: &Project| {
            secrets::refuse_in_flags(&typed.given, Some(&project.api))?;
            if *locked && !project.source_changes()?.is_empty() {
                terminal::say(
                    "warning: the sources changed after the review, so --locked will not start",
                );
            }
            let compilation = project.compile()?;
            if compilation.lacks_server() && !running.mock {
                terminal::say(
                    "warning: the description names no absolute server URL, so calls need --base-url",
                );
            }
            if !running.mock {
                variables.extend(compilation.variables());
            }
            variables.extend(fetch_variables(&project.config));
            variables.extend(project.config.store_variable());
            Ok(compilation.surface())
        };
        let apis =
            source.each_api(running.config(source)?, &mut Watched::default(), compile, Ok)?;
        let queues = |api: &Api| api.project.config.confirmation == Confirmation::Operator;
        Ok(Self {
            name: server_name(apis.iter().map(|api| (api.prefix.as_ref(), &api.surface))),
            command: this_program()?,
            args: [vec!["serve".to_owned()], typed.words()?].concat(),
            variables,
            settings: shared_state()?,
            always_queues: apis.iter().any(queues),
            needs_login: !running.mock
                && apis.iter().any(|api| {
                    has_login(&api.project.config.settings(state_dir(), String::new()).oauth)
                }),
        })
    }

    fn of_project(folder: &Path, typed: &Typed<ServeFlags>) -> Result<Self, Diagnostic> {
        let ServeFlags { locked, without_custom, running, source, .. } = &typed.parsed;
        running.overrides(source, *locked)?;
        let project = Emitted::open(folder)?;
        let words = typed.words()?;
        let (command, args) = match project.has_custom_code && !without_custom {
            // The first word is the folder.
            true => (built_program(folder, &project)?, words.into_iter().skip(1).collect()),
            false => (this_program()?, [vec!["serve".to_owned()], words].concat()),
        };
        let apis = project.bundle().read()?;
        Ok(Self {
            name: server_name(apis.iter().map(|api| (api.prefix.as_ref(), &api.surface))),
            command,
            args,
            variables: if running.mock { BTreeMap::new() } else { project.manifest.variables },
            settings: shared_state()?,
            always_queues: apis.iter().any(|api| api.deployed.operator_confirms),
            needs_login: !running.mock && apis.iter().any(|api| has_login(&api.deployed.oauth)),
        })
    }
}

fn has_login(clients: &[OauthClient]) -> bool {
    clients.iter().any(|client| matches!(client.grant, Grant::Login))
}

/// What `cargo build --release` makes of a project. Only that runs the owner's code.
fn built_program(folder: &Path, project: &Emitted) -> Result<String, Diagnostic> {
    let target = env::var_os("CARGO_TARGET_DIR").filter(|it| !it.is_empty());
    let program = folder
        .join(target.unwrap_or_else(|| "target".into()))
        .join("release")
        .join(format!("{}{}", project.manifest.package, env::consts::EXE_SUFFIX));
    let changed = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let last_edit = project.built_in().filter_map(|path| changed(&folder.join(path))).max();
    let fault = match changed(&program) {
        None => Some("does not exist yet"),
        built => (built < last_edit).then_some("is older than the project"),
    };
    if let Some(fault) = fault {
        terminal::say(&format!(
            "warning: src/custom.rs was changed, so the entry runs the built server, which {fault}; run `cargo build --release` in `{}`",
            folder.display()
        ));
    }
    absolute(&program)
}

/// The server fetches a URL each time that it starts, even for a mock.
fn fetch_variables(config: &Config) -> impl Iterator<Item = (String, String)> {
    config.fetch.headers.iter().filter_map(|(header, source)| match source {
        HeaderSource::Variable(name) => Some((
            name.as_str().to_owned(),
            format!("the `{}` header for fetching the description", header.as_str()),
        )),
        HeaderSource::Literal(_) => None,
    })
}

/// Its place on `PATH` if it has one, since a package manager's link outlasts an upgrade.
fn this_program() -> Result<String, Diagnostic> {
    let program = env::current_exe().map_err(|error| {
        Diagnostic::error("client::program", format!("cannot tell where toolkiln is: {error}"))
            .help("run it by its full path")
    })?;
    let real = program.canonicalize().ok();
    let name = format!("toolkiln{}", env::consts::EXE_SUFFIX);
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(&name))
        .find(|candidate| real.is_some() && candidate.canonicalize().ok() == real);
    absolute(&on_path.unwrap_or(program))
}

/// A client may clear the environment, and `toolkiln pending` must still find the server's queue.
fn shared_state() -> Result<BTreeMap<String, String>, Diagnostic> {
    const STATE: &str = "TOOLKILN_STATE_DIR";
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_moved = is_set(STATE) || is_set("XDG_STATE_HOME");
    is_moved.then(|| Ok((STATE.to_owned(), absolute(&state_dir())?))).into_iter().collect()
}
