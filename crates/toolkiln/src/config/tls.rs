//! `tls:`, for the API and its OAuth provider.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toolkiln_base::Diagnostic;
use toolkiln_runtime::{self as runtime, Pem};

use super::{HeaderSource, Variable};

/// Certificates in PEM, for the API and its OAuth provider.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Tls {
    /// Trusted beside the system's certificates.
    pub ca: Option<PemSource>,
    /// With its chain, and with its key unless `client_key` is given.
    pub client_cert: Option<PemSource>,
    pub client_key: Option<PemSource>,
}

/// A file, or a variable that holds the PEM text or a file's path.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "HeaderSource")]
pub enum PemSource {
    File(PathBuf),
    Variable(Variable),
}

impl TryFrom<Value> for PemSource {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let is_path = value.as_str().is_some_and(|text| !text.contains("-----BEGIN"));
        match HeaderSource::try_from(value) {
            Ok(HeaderSource::Literal(path)) if is_path => Ok(Self::File(path.into())),
            Ok(HeaderSource::Variable(variable)) => Ok(Self::Variable(variable)),
            _ => Err("give a file's path, or `{env: VARIABLE}`"),
        }
    }
}

impl Tls {
    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let sources = [&mut self.ca, &mut self.client_cert, &mut self.client_key];
        sources.into_iter().filter_map(|source| match source {
            Some(PemSource::File(path)) => Some(path),
            _ => None,
        })
    }

    pub(super) fn has_client_certificate(&self) -> Result<bool, Diagnostic> {
        if self.client_key.is_some() && self.client_cert.is_none() {
            return Err(Diagnostic::error("config::tls", "`client_key` needs a `client_cert`"));
        }
        Ok(self.client_cert.is_some())
    }

    pub(super) fn settings(&self) -> runtime::Tls {
        let pem = |source: &Option<PemSource>| {
            source.clone().map(|source| match source {
                PemSource::File(path) => Pem::File(path),
                PemSource::Variable(name) => Pem::Variable(name.as_str().to_owned()),
            })
        };
        runtime::Tls {
            ca: pem(&self.ca),
            client_cert: pem(&self.client_cert),
            client_key: pem(&self.client_key),
        }
    }
}

/// The variables that `tls` reads, each with what it must hold.
pub(super) fn variables(tls: &mut runtime::Tls) -> BTreeMap<String, String> {
    let named = tls.parts().filter_map(|(_, holds, pem)| match pem {
        Pem::Variable(name) => Some((name.clone(), format!("{holds} in PEM, or its file's path"))),
        Pem::File(_) => None,
    });
    named.collect()
}

/// A project holds no path, so a variable takes each file's place. Gives all that `tls` then reads.
pub(crate) fn without_paths(tls: &mut runtime::Tls, service: &str) -> BTreeMap<String, String> {
    for (key, _, pem) in tls.parts().filter(|(.., pem)| matches!(pem, Pem::File(_))) {
        let name = format!("TOOLKILN_{service}_TLS_{key}").replace('-', "_");
        *pem = Pem::Variable(name.to_ascii_uppercase());
    }
    variables(tls)
}
