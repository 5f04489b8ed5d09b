//! A project is meant to be committed, so no secret may be written into one.

use serde_json::Value;
use toolkiln_base::template::Secret;
use toolkiln_base::{Diagnostic, secret};
use toolkiln_runtime::{HeaderValue, Settings};
use toolkiln_surface::Surface;

pub(crate) fn refuse(surface: &Surface, settings: &Settings) -> Result<(), Diagnostic> {
    let error = |what: String, remedy: &str| {
        Err(Diagnostic::error(
            "emit::secret",
            format!("{what} looks like a secret, and would be written into the project"),
        )
        .help(remedy))
    };
    let from_variable = "give it in the config as {env: VARIABLE}";
    if let Some(header) = settings
        .headers
        .iter()
        .find(|it| it.is_secret() && matches!(it.value, HeaderValue::Literal(_)))
    {
        return error(format!("the header `{}`", header.name), from_variable);
    }
    for (name, template) in settings.soap_headers.iter().chain(settings.soap_arguments.iter()) {
        if template.secrets().iter().any(|it| matches!(it, Secret::Written(_))) {
            return error(format!("a value in `{name}`"), from_variable);
        }
    }
    for tool in &surface.tools {
        for guard in &tool.guards {
            let Some(value) = guard.pinned.clone() else { continue };
            let pinned = guard
                .path
                .iter()
                .rev()
                .fold(value, |inner, name| [(name.as_str(), inner)].into_iter().collect());
            let mut blanked = pinned.clone();
            blank(&mut blanked);
            if blanked != pinned {
                let what = format!("the pinned `{}` of `{}`", guard.path.join("."), tool.name);
                return error(what, "supply it as a credential in the config, and drop the pin");
            }
        }
    }
    Ok(())
}

/// Replaces the text under each secret's name. A description's examples often hold lifelike tokens.
pub(crate) fn blank(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(blank),
        Value::Object(members) => {
            for (name, member) in members {
                if member.is_string() && secret::is_secret_name(name) {
                    *member = "example".into();
                }
                blank(member);
            }
        }
        _ => {}
    }
}
