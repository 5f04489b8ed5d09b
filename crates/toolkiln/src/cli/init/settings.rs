//! The answers as a config: in memory to compile with, and as the file's text.

use std::path::Path;

use serde_json::{Map, Value, json};
use toolkiln::base::Diagnostic;
use toolkiln::config::{Config, HeaderName};

use super::files::OVERLAY;
use super::{Init, auth};
use crate::cli::{client, terminal};

/// With paths as they were typed, and no overlay, since none is written yet.
pub(super) fn config(init: &Init) -> Result<Config, Diagnostic> {
    let members = members(init, None, |path| Ok(path.to_owned()))?;
    let mut config: Config = serde_json::from_value(members.into())
        .map_err(|error| Diagnostic::error("config::invalid", error.to_string()))?;
    config.fetch.progress = Some(terminal::say);
    Ok(config)
}

/// YAML whose values are JSON, so that no text can become a key.
pub(super) fn text(init: &Init, file: &Path) -> Result<String, Diagnostic> {
    let members = members(init, Some(OVERLAY), |path| seen_from(file, path))?;
    let mut text =
        "# Paths are relative to this file. `toolkiln schema config` has every key.\n".to_owned();
    for (key, value) in members {
        match value {
            Value::Object(inner) => {
                text.push_str(&format!("{key}:\n"));
                text.extend(inner.iter().map(|(key, value)| format!("  {key}: {value}\n")));
            }
            value => text.push_str(&format!("{key}: {value}\n")),
        }
    }
    Ok(text)
}

fn members(
    init: &Init,
    overlay: Option<&str>,
    place: impl Fn(&str) -> Result<String, Diagnostic>,
) -> Result<Map<String, Value>, Diagnostic> {
    let allowed: Vec<_> = init.allow_dir.iter().map(|it| place(it)).collect::<Result<_, _>>()?;
    let headers = fetch_headers(init)?;
    let members = [
        ("spec", json!(init.spec.as_deref().map(&place).transpose()?)),
        ("overlay", json!(overlay)),
        ("allow_dirs", json!(allowed)),
        ("refs_lock", json!(init.refs_lock.as_deref().map(&place).transpose()?)),
        ("fetch", json!((!headers.is_empty()).then(|| json!({"headers": headers})))),
        ("base_url", json!(init.base_url)),
        ("auth", json!(init.auth.setting())),
        ("tags", json!(init.tag)),
        ("soap", json!(init.port.as_ref().map(|port| json!({"port": port})))),
    ];
    let given = members.into_iter().filter(|(_, it)| !it.is_null() && *it != json!([]));
    Ok(given.map(|(key, value)| (key.to_owned(), value)).collect())
}

/// Checked here and not by the parser, whose errors would repeat a secret.
pub(super) fn fetch_headers(init: &Init) -> Result<Map<String, Value>, Diagnostic> {
    let read = |header: &String| -> Result<_, String> {
        let (name, variable) = header.split_once(':').ok_or("write it as 'Name: VARIABLE'")?;
        HeaderName::try_from(name.trim().to_owned())?;
        Ok((name.trim().to_owned(), json!({"env": auth::variable(variable.trim())?})))
    };
    let headers = init.fetch_header_env.iter().map(read).collect::<Result<_, _>>();
    headers.map_err(|why| Diagnostic::error("usage::flag", format!("--fetch-header-env: {why}")))
}

/// `path` as the config at `file` must spell it: relative where it can be, so that the folder can move.
fn seen_from(file: &Path, path: &str) -> Result<String, Diagnostic> {
    if client::is_url(path) || Path::new(path).is_absolute() {
        return Ok(path.to_owned());
    }
    let folder = file.parent().unwrap_or(Path::new(""));
    if let Some(inside) = Path::new(path).strip_prefix(folder).ok().and_then(Path::to_str) {
        return Ok(if inside.is_empty() { "." } else { inside }.to_owned());
    }
    // Going up undoes going down only through plain folders, and not through a link or a `..`.
    let is_plain = folder.components().all(|it| matches!(it, std::path::Component::Normal(_)))
        && !folder.ancestors().any(Path::is_symlink);
    if is_plain {
        Ok(format!("{}{path}", "../".repeat(folder.components().count())))
    } else {
        client::absolute(Path::new(path))
    }
}
