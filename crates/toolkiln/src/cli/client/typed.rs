//! Flags as they were typed, so that each one that `serve` shares is passed on without being listed.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use toolkiln::base::Diagnostic;
use toolkiln::fetch::Spec;

use crate::cli::home;

pub(in crate::cli) struct Typed<T> {
    pub(in crate::cli) parsed: T,
    pub(super) given: Vec<Given>,
}

/// One use of a flag, or the argument that has none.
pub(super) struct Given {
    pub(super) flag: Option<String>,
    pub(super) value: Option<std::ffi::OsString>,
    is_path: bool,
}

impl<T: Args> Typed<T> {
    /// Words that mean the same from any working folder.
    pub(super) fn words(&self) -> Result<Vec<String>, Diagnostic> {
        self.spelled(absolute, |_, text| text.to_owned())
    }

    /// The words, with each path as `place` gives it, and each other value as `show` does for its flag.
    pub(in crate::cli) fn spelled(
        &self,
        place: impl Fn(&Path) -> Result<String, Diagnostic>,
        show: impl Fn(Option<&str>, &str) -> String,
    ) -> Result<Vec<String>, Diagnostic> {
        let mut words = Vec::new();
        for given in &self.given {
            let value = given.value.as_deref().map(|value| match value.to_str() {
                Some(text) if !given.is_path || is_url(text) => {
                    Ok(show(given.flag.as_deref(), text))
                }
                _ => place(&home::expand(Path::new(value))),
            });
            match (&given.flag, value.transpose()?) {
                (Some(name), Some(value)) => words.extend(flag(name, &value)),
                (Some(name), None) => words.push(format!("--{name}")),
                (None, value) => drop(words.splice(0..0, value)),
            }
        }
        Ok(words)
    }

    pub(in crate::cli) fn without(mut self, flag: &str) -> Self {
        self.given.retain(|given| given.flag.as_deref() != Some(flag));
        self
    }
}

/// A value that starts with `-` would be read as another flag if it stood alone.
pub(in crate::cli) fn flag(name: &str, value: &str) -> Vec<String> {
    if value.starts_with('-') {
        vec![format!("--{name}={value}")]
    } else {
        vec![format!("--{name}"), value.to_owned()]
    }
}

pub(in crate::cli) fn is_url(spec: &str) -> bool {
    Spec::is_url(Path::new(spec))
}

/// Links are kept: the person may mean to point one elsewhere later.
pub(in crate::cli) fn absolute(path: &Path) -> Result<String, Diagnostic> {
    let full = std::path::absolute(path).map_err(|error| {
        Diagnostic::error("usage::path", format!("cannot place `{}`: {error}", path.display()))
            .help("give its absolute path")
    })?;
    utf8(full.as_os_str()).map(str::to_owned)
}

pub(in crate::cli) fn utf8(word: &OsStr) -> Result<&str, Diagnostic> {
    word.to_str().ok_or_else(|| {
        Diagnostic::error("usage::path", format!("`{}` is not valid Unicode", word.display()))
            .help("a settings file cannot hold this name, so rename it")
    })
}

impl<T: Args> FromArgMatches for Typed<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for arg in T::augment_args(Command::new("flags")).get_arguments() {
            let id = arg.get_id().as_str();
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let is_path = arg.is_positional() || matches.try_get_many::<PathBuf>(id).is_ok();
            given.extend(matches.get_raw(id).into_iter().flatten().map(|value| Given {
                flag: arg.get_long().map(str::to_owned),
                value: arg.get_action().takes_values().then(|| value.to_owned()),
                is_path,
            }));
        }
        Ok(Self { parsed: T::from_arg_matches(matches)?, given })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl<T: Args> Args for Typed<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}
