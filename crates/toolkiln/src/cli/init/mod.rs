//! `toolkiln init`. Each question fills in one flag, so answers and flags cannot mean different things.

mod access;
mod auth;
mod classes;
mod commands;
mod description;
mod files;
mod prompt;
mod settings;
mod show;
mod steps;

use std::path::PathBuf;

use clap::Args;
use toolkiln::base::{Diagnostic, Risk};
use toolkiln::compile::compile;
use toolkiln::config::BaseUrl;
use toolkiln::overlay::Overlay;

use self::access::Access;
use self::files::Files;
use super::{Exit, Outcome, client, terminal};

#[derive(Args, Default)]
pub(super) struct Init {
    /// An OpenAPI, Swagger or WSDL description: a file or a URL
    spec: Option<String>,
    /// Write toolkiln.yaml and overlay.json in this folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Ask nothing: take the flags as the answers, and write
    #[arg(long, short)]
    yes: bool,
    /// Replace those files, and so drop every earlier decision
    #[arg(long)]
    force: bool,
    /// What an agent may do
    #[arg(long, value_enum, help_heading = "Access")]
    access: Option<Access>,
    /// With full access, approve this class too: financial, privileged or destructive
    #[arg(long, value_name = "RISK", value_parser = access::further, help_heading = "Access")]
    allow: Vec<Risk>,
    /// Take the proposed class of each unclassified operation, such as SOAP's
    #[arg(long, help_heading = "Access")]
    accept_classes: bool,
    /// Give an unclassified operation this class
    #[arg(long, value_name = "TOOL=RISK", value_parser = classes::parse, help_heading = "Access")]
    class: Vec<(String, Risk)>,
    #[command(flatten)]
    auth: auth::Auth,
    /// Replace every server URL in the description, path included
    #[arg(long, value_name = "URL", help_heading = "The API")]
    base_url: Option<String>,
    /// Let the description refer to files in this folder
    #[arg(long, value_name = "DIR", help_heading = "The API")]
    allow_dir: Vec<String>,
    /// Read remote references from this lock, which vendor-refs writes
    #[arg(long, value_name = "FILE", help_heading = "The API")]
    refs_lock: Option<String>,
    /// Send this header when fetching SPEC, with the value in an environment variable
    #[arg(long, value_name = "NAME: VAR", help_heading = "The API")]
    fetch_header_env: Vec<String>,
    /// The WSDL port, service or binding to use, where there are several
    #[arg(long, value_name = "NAME", help_heading = "The API")]
    port: Option<String>,
    /// Keep only operations with this tag
    #[arg(long, help_heading = "The API")]
    tag: Vec<String>,
}

pub(super) fn run(mut init: Init) -> Outcome {
    check(&init)?;
    if !init.yes {
        terminal::say("This sets up an MCP server for an API. It writes nothing until you agree");
        terminal::say("at the end, and Ctrl-C stops it. Enter takes the answer in brackets.");
    }
    let files = Files::choose(&mut init)?;
    let project = description::open(&mut init)?;
    let undecided = project.compile()?;
    show::contents(&undecided)?;
    classes::settle(&mut init, &undecided)?;
    access::settle(&mut init, &undecided)?;
    auth::settle(&mut init, &undecided)?;
    if undecided.lacks_server() {
        ask_for_server(&mut init)?;
    }

    // The description is not read again, so what is approved is what was shown.
    let options = settings::config(&init)?.compile_options()?;
    let blank = Overlay::default();
    let (steps, overlay) = steps::take(&init, &compile(&project.api, &blank, &options)?)?;
    let decided = compile(&project.api, &overlay, &options)?;
    show::result(&decided)?;
    let config = settings::text(&init, &files.config)?;
    if !init.yes {
        terminal::say(&format!("\n{} will hold:\n", files.config.display()));
        config.lines().for_each(|line| terminal::say(&format!("  {line}")));
        let verb = if init.force { "Replace" } else { "Write" };
        if !prompt::confirm(&format!("{verb} {}?", files.names()))? {
            terminal::say("Nothing was written.");
            return Ok(Exit::Failed);
        }
    }
    files.write(&decided, config, init.force)?;
    terminal::say(&format!(
        "\nWrote {}.\nNone holds a secret, so you can commit them.\n",
        files.names()
    ));
    terminal::print_data(&commands::all(&init, &steps, &files.config)?)
}

/// What can be told from the flags alone, before the first question.
fn check(init: &Init) -> Result<(), Diagnostic> {
    if !init.yes && !terminal::has_person() {
        return Err(needs_flags("there is no terminal to ask questions at"));
    }
    if init.yes && (init.spec.is_none() || init.access.is_none()) {
        return Err(needs_flags("--yes asks nothing, so it needs SPEC and --access"));
    }
    if !init.allow.is_empty() && init.access != Some(Access::Full) {
        let error = Diagnostic::error("usage::access", "--allow is for full access");
        return Err(error.help("add --access full, or leave --allow out"));
    }
    if let Some(url) = &init.base_url {
        server(url)
            .map_err(|why| Diagnostic::error("usage::flag", format!("--base-url: {why}")))?;
    }
    settings::fetch_headers(init)?;
    init.auth.check()
}

fn needs_flags(why: &str) -> Diagnostic {
    Diagnostic::error("usage::init", why).help(
        "run `toolkiln init SPEC --access read-only --yes`. For changes use --access standard, or \
        --access full with --allow RISK; for a credential, --auth KIND and --auth-env VAR; for \
        SOAP, --accept-classes. `toolkiln help init` has the rest",
    )
}

fn server(url: &str) -> Result<String, String> {
    client::refuse_in_url(url).map_err(|error| error.message)?;
    BaseUrl::try_from(url.to_owned()).map(|_| url.to_owned())
}

fn ask_for_server(init: &mut Init) -> Result<(), Diagnostic> {
    if !init.yes {
        terminal::say("\nThe description does not say where the API is.");
        init.base_url = prompt::line("Its URL, with the base path", Some("later"), |answer| {
            (answer != "later").then(|| server(answer)).transpose()
        })?;
    }
    Ok(())
}
