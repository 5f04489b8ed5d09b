//! The SOAP headers and arguments that the config fills.

use serde_json::{Map, Value};
use toolkiln_base::template::{Secret, Template};
use toolkiln_base::wire::Placement;
use toolkiln_base::wire::soap::SoapPart;
use toolkiln_schema::Graph;
use toolkiln_surface::Tool;

use super::{Additions, MASK, sendable};
use crate::soap::{self, SuppliedArguments};
use crate::{CallError, Settings, http};

fn masked(template: &Template) -> Value {
    template.fill(&mut |_| MASK.into())
}

impl SuppliedArguments {
    /// For a request that no real API gets.
    pub(crate) fn of_masks(shown: Map<String, Value>) -> Self {
        Self { sent: shown.clone(), shown, sends_masks: true }
    }
}

impl Additions {
    /// A fake API gets no credential, and only stand-ins where a message needs a value.
    pub(crate) fn for_fake(settings: &Settings) -> Self {
        let templates = settings.soap_arguments.iter();
        let shown = templates.map(|(key, template)| (key.to_owned(), masked(template))).collect();
        Self { soap_arguments: SuppliedArguments::of_masks(shown), ..Self::default() }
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
            let Some(template) = configured.get(key) else {
                unfilled.push(key.as_str());
                continue;
            };
            let (value, shown) = (self.filled(template)?, masked(template));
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

    /// `template` with each variable read. Its secrets are hidden from then on.
    fn filled(&mut self, template: &Template) -> Result<Value, CallError> {
        let mut unset = None;
        let value = template.fill(&mut |secret| {
            let value = match secret {
                Secret::Written(value) => value.clone(),
                Secret::Variable(name) => {
                    sendable(name).map_err(|error| _ = unset.get_or_insert(error)).ok().into()
                }
            };
            self.hide(&http::scalar(&value));
            value
        });
        unset.map_or(Ok(value), Err)
    }
}
