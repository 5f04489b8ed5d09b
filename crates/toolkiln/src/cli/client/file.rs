//! Merges an entry into a client's file. The file may hold secrets, so no error quotes it.

use std::path::Path;
use std::{fs, io};

use serde_json::{Value, json};
use toolkiln::base::Diagnostic;

use super::launch::Launch;
use super::{Client, json, toml};

const BOM: &str = "\u{FEFF}";

pub(super) enum Merged {
    Added,
    Replaced,
    Unchanged,
}

/// Why a file cannot be merged into.
pub(super) struct Fault {
    pub(super) line: Option<usize>,
    pub(super) cause: String,
}

impl Fault {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

/// A whole file with only this entry.
pub(super) fn alone(client: Client, launch: &Launch) -> String {
    let (section, entry) = (client.section(), client.entry(launch));
    match client {
        Client::Codex => toml::alone(section, &launch.name, &entry),
        _ => format!("{:#}\n", json!({section: {&launch.name: entry}})),
    }
}

pub(super) fn merge(
    path: &Path,
    client: Client,
    launch: &Launch,
    may_replace: bool,
) -> Result<Merged, Diagnostic> {
    let left_alone = |Fault { line, cause }| {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        Diagnostic::error("client::file", format!("{}{line}: {cause}", path.display()))
            .help("the file was left as it is; mend it, or leave out --write and paste the entry")
    };
    let whole = read(path).map_err(left_alone)?;
    let (bom, text) = whole.strip_prefix(BOM).map_or(("", whole.as_str()), |text| (BOM, text));
    let (section, name) = (client.section(), launch.name.as_str());
    let is_toml = client == Client::Codex;
    let find = if is_toml { toml::find } else { json::find };
    let put = if is_toml { toml::put } else { json::put };

    let mut entry = client.entry(launch);
    let old = find(text, section, name).map_err(left_alone)?;
    if let Some(old) = &old {
        keep_credentials(&mut entry, old, launch);
        if holds(old, &entry) {
            return Ok(Merged::Unchanged);
        }
        if !may_replace {
            let message = format!("`{}` has a different entry called `{name}`", path.display());
            return Err(Diagnostic::error("client::taken", message)
                .help("add --force to replace it, or --name SERVER to keep both"));
        }
    }
    let merged = put(text, section, name, &entry).map_err(left_alone)?;
    // A mistake here would cost the person every other server, so the result is read back first.
    if find(&merged, section, name).ok().flatten().as_ref() != Some(&entry) {
        return Err(left_alone(Fault::new("the entry cannot be added to a file of this form")));
    }
    let is_new = !path.exists();
    toolkiln::write_whole(path, format!("{bom}{merged}"))?;
    if is_new && client == Client::ClaudeDesktop {
        keep_private(path);
    }
    Ok(if old.is_some() { Merged::Replaced } else { Merged::Added })
}

/// For a file that the person will type a credential into. Elsewhere a profile is private already.
fn keep_private(_path: &Path) {
    #[cfg(unix)]
    let _ = fs::set_permissions(_path, std::os::unix::fs::PermissionsExt::from_mode(0o600));
}

fn read(path: &Path) -> Result<String, Fault> {
    let bytes = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(String::new()),
        // Reading a pipe would hang, and a device must not be replaced.
        Ok(found) if !found.is_file() => return Err(Fault::new("it is not a plain file")),
        _ => fs::read(path).map_err(|error| Fault::new(error.to_string()))?,
    };
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| Fault::new("it is not UTF-8, which is what clients read"))
}

/// A value that the person gave one of the server's variables is theirs, and stays.
fn keep_credentials(entry: &mut Value, old: &Value, launch: &Launch) {
    for name in launch.variables.keys() {
        if let Some(value) = old["env"][name].as_str().filter(|value| !value.is_empty()) {
            entry["env"][name] = value.into();
        }
    }
}

/// Whether `old` says all that `new` does. More, such as a timeout, is the person's own.
fn holds(old: &Value, new: &Value) -> bool {
    match new.as_object() {
        Some(members) => members.iter().all(|(key, member)| holds(&old[key], member)),
        None => old == new,
    }
}
