//! A config that puts several APIs on one server.

use std::path::Path;

use toolkiln_base::Diagnostic;
use toolkiln_document::Document;

use super::{Config, Confirmation};

/// What such a config may say. Any other key is about one API.
const SERVER_KEYS: [&str; 9] = [
    "version",
    "$schema",
    "mounts",
    "team",
    "store",
    "audit",
    "confirmation",
    "read_only",
    "timeout_seconds",
];

pub(super) fn check_keys(document: &Document) -> Result<(), Diagnostic> {
    let root = document.root().to_value();
    let mut keys = root.as_object().into_iter().flat_map(|members| members.keys());
    match keys.find(|key| !SERVER_KEYS.contains(&key.as_str())) {
        Some(key) => Err(Diagnostic::error(
            "config::mounts",
            format!("`{key}` is about one API, and this config has `mounts`"),
        )
        .help("move it to that API's own config")),
        None => Ok(()),
    }
}

impl Config {
    pub(crate) fn refuse_mounts(&self) -> Result<(), Diagnostic> {
        if self.mounts.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error(
            "usage::mounts",
            "this command is about one API, and the config has `mounts`",
        )
        .help("give it the config of one of them"))
    }

    /// The config at `path`, as one of this one's mounts. Where both speak, the stricter holds.
    pub fn read_mount(&self, path: &Path) -> Result<Self, Diagnostic> {
        let mut mount = Self::read(path).map_err(|error| match error.help {
            Some(ref help) if help.starts_with("did you mean") => error,
            _ => error.help("a mount names a config, whose `spec` names the description"),
        })?;
        let misplaced = [
            ("mounts", !mount.mounts.is_empty()),
            ("team", mount.team != Default::default()),
            ("store", mount.store.is_some()),
            ("audit", mount.audit.is_some()),
        ];
        if let Some((key, _)) = misplaced.into_iter().find(|(_, is_there)| *is_there) {
            let message =
                format!("`{}` has `{key}`, which is about the whole server", path.display());
            return Err(Diagnostic::error("config::mounts", message)
                .help("move it to the config that has `mounts`"));
        }
        mount.audit.clone_from(&self.audit);
        mount.store.clone_from(&self.store);
        mount.read_only |= self.read_only;
        mount.timeout_seconds = mount.timeout_seconds.or(self.timeout_seconds);
        if self.confirmation == Confirmation::Operator {
            mount.confirmation = Confirmation::Operator;
        }
        Ok(mount)
    }
}
