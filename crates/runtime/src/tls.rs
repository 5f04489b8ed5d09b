//! A private certificate authority, and a client certificate.

use std::path::{Path, PathBuf};

use reqwest::{Certificate, ClientBuilder, Identity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_document::Source;

/// For the API and for its OAuth provider.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// Trusted beside the system's certificates.
    pub ca: Option<Pem>,
    /// With its chain, and with its key unless that is given apart.
    pub client_cert: Option<Pem>,
    pub client_key: Option<Pem>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pem {
    /// It holds the PEM text, or the path of a file that does.
    Variable(String),
    File(PathBuf),
}

impl Pem {
    fn read(&self, key: &str) -> Result<String, String> {
        let source = match self {
            Self::File(path) => Source::read(path),
            Self::Variable(name) => match crate::credentials::variable(name) {
                None => return Err(format!("`tls.{key}`: the variable {name} is not set")),
                // An env file cannot hold a line break.
                Some(text) if text.contains("-----BEGIN") => return Ok(text.replace("\\n", "\n")),
                // What is no path may be a key, and is not repeated.
                Some(path) => Source::read_as(Path::new(&path), format!("${name}")),
            },
        };
        source.map(|it| it.text).map_err(|error| format!("`tls.{key}`: {}", error.message))
    }
}

impl Tls {
    /// Each part that is set, with its key in the config and what it holds.
    pub fn parts(&mut self) -> impl Iterator<Item = (&'static str, &'static str, &mut Pem)> {
        let parts = [
            ("ca", "the certificate authority", &mut self.ca),
            ("client_cert", "the client certificate", &mut self.client_cert),
            ("client_key", "the client certificate's key", &mut self.client_key),
        ];
        parts.into_iter().filter_map(|(key, holds, pem)| Some((key, holds, pem.as_mut()?)))
    }

    pub(crate) fn apply(&self, mut builder: ClientBuilder) -> Result<ClientBuilder, String> {
        if let Some(ca) = &self.ca {
            let roots = Certificate::from_pem_bundle(ca.read("ca")?.as_bytes()).ok();
            let roots = roots.filter(|roots| !roots.is_empty());
            builder = builder.tls_certs_merge(roots.ok_or("`tls.ca` holds no PEM certificate")?);
        }
        if let Some(certificate) = &self.client_cert {
            let key = self.client_key.as_ref().map(|key| key.read("client_key")).transpose()?;
            let pem = format!("{}\n{}", certificate.read("client_cert")?, key.unwrap_or_default());
            builder = builder.identity(Identity::from_pem(pem.as_bytes()).map_err(|_| {
                "`tls.client_cert` and `tls.client_key` must hold a PEM certificate and an unencrypted key"
            })?);
        }
        Ok(builder)
    }
}
