//! The SOAP headers and arguments that the config fills.

use serde_json::Value;
use toolkiln_base::secret;
use toolkiln_base::wire::Placement;
use toolkiln_base::wire::soap::{SoapPart, TYPE_KEY};
use toolkiln_schema::Graph;
use toolkiln_surface::Tool;

use super::{Additions, MASK, sendable};
use crate::soap::{self, SuppliedArguments};
use crate::{CallError, Settings};

/// Replaces each secret in `value`, which is `{"env": NAME}` or text under a secret's name.
fn replace_secrets(
    value: &mut Value,
    is_secret: bool,
    with: &mut impl FnMut(&Value) -> Result<String, CallError>,
) -> Result<(), CallError> {
    if value["env"].is_string() || (is_secret && value.is_string()) {
        *value = with(value)?.into();
        return Ok(());
    }
    match value {
        Value::Object(members) => {
            members.iter_mut().filter(|(key, _)| *key != TYPE_KEY).try_for_each(|(key, member)| {
                replace_secrets(member, is_secret || secret::is_secret_in_header(key), with)
            })
        }
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| replace_secrets(item, is_secret, with))
        }
        _ => Ok(()),
    }
}

fn masked_value(key: &str, value: &Value) -> Value {
    let mut value = value.clone();
    // Masking cannot fail.
    let _ =
        replace_secrets(&mut value, secret::is_secret_in_header(key), &mut |_| Ok(MASK.to_owned()));
    value
}

impl Additions {
    /// A fake API gets no credential, and only stand-ins where a message needs a value.
    pub(crate) fn for_fake(settings: &Settings) -> Self {
        let masked = settings
            .soap_arguments
            .iter()
            .map(|(key, value)| (key.clone(), masked_value(key, value)));
        let shown: serde_json::Map<_, _> = masked.collect();
        Self { soap_arguments: SuppliedArguments { sent: shown.clone(), shown }, ..Self::default() }
    }

    /// Gives the names of the headers that only the config can fill, and that it does not.
    pub(super) fn add_soap_parts<'t>(
        &mut self,
        tool: &'t Tool,
        settings: &Settings,
        graph: &Graph,
    ) -> Result<Vec<&'t str>, CallError> {
        let mut unfilled = Vec::new();
        let Some(binding) = tool.binding.soap() else { return Ok(unfilled) };
        for part in &tool.supplied {
            let Placement::Soap(SoapPart { key, in_header }) = &part.placement else { continue };
            let configured =
                if *in_header { &settings.soap_headers } else { &settings.soap_arguments };
            let Some(written) = configured.get(key) else {
                unfilled.push(key.as_str());
                continue;
            };
            let (value, shown) = (self.filled(key, written)?, masked_value(key, written));
            if !in_header {
                self.soap_arguments.sent.insert(key.clone(), value);
                self.soap_arguments.shown.insert(key.clone(), shown);
                continue;
            }
            let xml = soap::encode_header(binding, graph, part, &value).map_err(|problem| {
                CallError::not_configured(problem, "correct `soap.headers` in the config")
            })?;
            self.soap_headers.1 +=
                &if shown == value { xml.clone() } else { format!("<{key}>{MASK}</{key}>") };
            self.soap_headers.0 += &xml;
        }
        Ok(unfilled)
    }

    /// `written` with each variable read. Its secrets are hidden from then on.
    fn filled(&mut self, key: &str, written: &Value) -> Result<Value, CallError> {
        let mut value = written.clone();
        replace_secrets(&mut value, secret::is_secret_in_header(key), &mut |given| {
            let literal = || Ok(given.as_str().unwrap_or_default().to_owned());
            given["env"].as_str().map_or_else(literal, sendable).inspect(|secret| self.hide(secret))
        })?;
        Ok(value)
    }
}
