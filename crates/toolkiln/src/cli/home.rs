//! A `~` that no shell expanded, as in `--file=~/x`.

use std::any::TypeId;
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Arg, Command};

/// `command`, with every path that it or a subcommand takes [expanded](expand).
pub(super) fn in_every_path(command: Command) -> Command {
    let expanding = |arg: Arg| match arg.get_value_parser().type_id() == TypeId::of::<PathBuf>() {
        true => arg.value_parser(PathBufValueParser::new().map(|path| expand(&path))),
        false => arg,
    };
    command.mut_args(expanding).mut_subcommands(in_every_path)
}

/// A folder that is really called `~` is `./~`.
pub(super) fn expand(path: &Path) -> PathBuf {
    let at_home = path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    at_home.unwrap_or_else(|| path.to_owned())
}
