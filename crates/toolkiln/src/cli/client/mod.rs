//! `toolkiln client`: the entry that makes an MCP client start this server.

mod file;
mod json;
mod known;
mod launch;
mod secrets;
mod toml;
mod typed;

use std::path::PathBuf;

use clap::Args;
use toolkiln::base::{Diagnostic, text};

use self::file::Merged;
pub(super) use self::known::Client;
use self::launch::{Launch, ServeFlags};
pub(super) use self::secrets::refuse_in_url;
pub(super) use self::typed::{Typed, absolute, flag, is_url, utf8};
use super::{Exit, Outcome, terminal};

const MAX_NAME: usize = 40;

#[derive(Args)]
pub(super) struct AddToClient {
    /// The client
    #[arg(value_name = "NAME", value_enum, ignore_case = true)]
    client: Client,
    /// Merge the entry into the client's file, and change nothing else there
    #[arg(long)]
    write: bool,
    /// Write to this file, and not the client's usual one
    #[arg(long, value_name = "FILE", requires = "write")]
    file: Option<PathBuf>,
    /// Replace a different entry of the same name
    #[arg(long, requires = "write")]
    force: bool,
    /// What the client calls the server [default: from the API's title]
    #[arg(long, value_name = "SERVER", value_parser = server_name)]
    name: Option<String>,
    #[command(flatten)]
    serve: Typed<ServeFlags>,
}

/// Clients put the name in front of each tool's, and Gemini CLI splits the two at a `_`.
fn server_name(name: &str) -> Result<String, String> {
    let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    if is_plain && (1..=MAX_NAME).contains(&name.len()) {
        Ok(name.to_owned())
    } else {
        Err(format!("use 1 to {MAX_NAME} letters, digits and hyphens"))
    }
}

pub(super) fn run(args: &AddToClient) -> Outcome {
    let client = args.client;
    let mut launch = Launch::of(&args.serve)?;
    launch.name = args.name.clone().unwrap_or(launch.name);
    client.check(&launch)?;
    let place = if args.write {
        write(args, &launch)?
    } else {
        terminal::print_data(&file::alone(client, &launch))?;
        terminal::say("");
        let usual = client.file().map(|path| format!("`{}`", path.display()));
        format!(
            "This goes in {}. Add --write to merge it in.",
            usual.unwrap_or_else(|| format!("{}'s file", client.title()))
        )
    };
    terminal::say(&text::one_line(&place));
    client.advice(&launch).iter().for_each(|line| terminal::say(&text::one_line(line)));
    Ok(Exit::Done)
}

fn write(args: &AddToClient, launch: &Launch) -> Result<String, Diagnostic> {
    let path = args.file.clone().or_else(|| args.client.file()).ok_or_else(|| {
        Diagnostic::error("client::file", "the home folder is not known")
            .help("name the client's file with --file")
    })?;
    let merged = file::merge(&path, args.client, launch, args.force)?;
    let (name, path, title) = (&launch.name, path.display(), args.client.title());
    Ok(match merged {
        Merged::Added => format!("Added `{name}` to `{path}`. Restart {title} to load it."),
        Merged::Replaced => format!("Replaced `{name}` in `{path}`. Restart {title} to load it."),
        Merged::Unchanged => format!("`{path}` has this entry for `{name}` already."),
    })
}
