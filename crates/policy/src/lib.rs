//! How each tool may run: credentials, confirmation, retries, budgets and redaction.

mod configured;
mod credentials;
mod manifest;
mod rules;
mod soap_values;

use std::collections::BTreeMap;

pub use configured::{ConfiguredAuth, ConfiguredCredential, Kind};
pub use credentials::Credentials;
pub use manifest::{Manifest, Requirement, ToolPolicy};
pub use rules::{budget, hints, needs_confirmation, redaction, retry};
use toolkiln_base::template::Template;
use toolkiln_base::wire::Server;
use toolkiln_base::{Budget, Risk};

/// What the person who runs the server decides. None of it can enable a tool that is not approved.
#[derive(Clone, Debug, Default)]
pub struct Deployment {
    /// Replaces the API's title in the names of variables and of the server.
    pub service: Option<String>,
    /// Replaces every server in the document.
    pub base_url: Option<Server>,
    pub auth: ConfiguredAuth,
    /// TLS shows the server a client certificate.
    pub client_certificate: bool,
    /// What OAuth clients and TLS read from the environment, each with what it must hold.
    pub variables: BTreeMap<String, String>,
    /// The headers that are added to every request.
    pub headers: Vec<FixedHeader>,
    /// The declared SOAP headers that the deployment fills.
    pub soap_headers: Vec<FixedHeader>,
    /// The arguments in a SOAP body that it fills.
    pub soap_arguments: Vec<FixedHeader>,
    /// Sends binary values with MTOM even where no policy asks for it.
    pub mtom: bool,
    pub budgets: BTreeMap<Risk, Budget>,
}

#[derive(Clone, Debug)]
pub struct FixedHeader {
    pub name: String,
    /// Its value must not be shown, or sent where a credential may not go.
    pub is_secret: bool,
    /// The environment variables that its value is read from.
    pub variables: Vec<String>,
    /// The value of a SOAP header or argument.
    pub template: Option<Template>,
}
