//! A project is meant to be committed, so no secret may be written into one.

use serde_json::{Map, Value};
use toolkiln_base::template::Secret;
use toolkiln_base::{Diagnostic, secret};
use toolkiln_runtime::{HeaderValue, Pem, Sample, Store};

use crate::Api;

pub(crate) fn refuse(api: &Api) -> Result<(), Diagnostic> {
    let Api { prefix, surface, settings, credential_headers, .. } = api;
    let place = prefix.as_ref().map(|it| format!(" of the mount `{}`", it.as_str()));
    let place = place.unwrap_or_default();
    let error = |what: String, remedy: &str| {
        Err(Diagnostic::error(
            "emit::secret",
            format!("{what}{place} looks like a secret, and would be written into the project"),
        )
        .help(remedy))
    };
    let from_variable = "give it in the config as {env: VARIABLE}";
    if matches!(&settings.store, Some(Store::Url(url)) if url.has_credentials()) {
        return error("the user or password in `store`".to_owned(), from_variable);
    }
    for header in &settings.headers {
        if let HeaderValue::Literal(value) = &header.value
            && secret::is_secret_header(&header.name, value, credential_headers)
        {
            return error(format!("the header `{}`", header.name), from_variable);
        }
    }
    if let Some((key, ..)) =
        settings.tls.clone().parts().find(|(.., it)| matches!(it, Pem::File(_)))
    {
        return error(format!("the path in `tls.{key}`"), from_variable);
    }
    for (name, template) in settings.soap_headers.iter().chain(settings.soap_arguments.iter()) {
        if template.secrets().iter().any(|it| matches!(it, Secret::Written(_))) {
            return error(format!("a value in `{name}`"), from_variable);
        }
    }
    for tool in &surface.tools {
        let mut query = tool.server.iter().flat_map(|server| server.query_names());
        if let Some(name) = query.find(|name| secret::is_secret_in_query(name)) {
            let remedy =
                "emit with a --base-url that lacks it, and supply it as a credential in the config";
            return error(format!("`{name}` in the server's URL"), remedy);
        }
        for guard in &tool.guards {
            if !guard.written_secrets().is_empty() {
                let what = format!("the pinned `{}` of `{}`", guard.path.join("."), tool.name);
                return error(
                    what,
                    "read it from a variable, with `toolkiln edit --pin-env PATH=VARIABLE`",
                );
            }
        }
    }
    Ok(())
}

/// Replaces the text under each secret's name. A description's examples often hold lifelike tokens.
pub(crate) fn blank_sample(sample: &mut Sample) {
    sample.content.iter_mut().for_each(blank);
    if let Some(kept) = &mut sample.keeps {
        let records = kept.examples.iter_mut().chain(kept.fixtures.values_mut().flatten());
        records.chain([&mut kept.blank]).for_each(blank_members);
    }
}

fn blank(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(blank),
        Value::Object(members) => blank_members(members),
        _ => {}
    }
}

fn blank_members(members: &mut Map<String, Value>) {
    for (name, member) in members {
        if member.is_string() && secret::is_secret_name(name) {
            *member = "example".into();
        }
        blank(member);
    }
}
