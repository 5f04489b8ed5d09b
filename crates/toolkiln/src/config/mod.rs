//! Deployment settings, from a YAML or JSON file and from flags.

mod auth;
mod fetch;
mod mounts;
mod oauth;
mod store;
pub(crate) mod tls;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use auth::{Auth, CallerHeader, Credential, KeyLocation};
pub use fetch::Fetch;
pub use oauth::Oauth;
use schemars::JsonSchema;
use serde::Deserialize;
pub use store::StoreSource;
pub use tls::{PemSource, Tls};
use toolkiln_base::{Budget, Diagnostic, Risk, Version};
use toolkiln_compile::{Filters, Options};
use toolkiln_document::{Document, Source};
use toolkiln_plan::Planner;
use toolkiln_policy::{Deployment, FixedHeader};
use toolkiln_runtime::{Header, HeaderValue, Settings, Store};
use toolkiln_server::Team;
use toolkiln_surface::Prefix;
pub use values::{BaseUrl, HeaderName, HeaderSource, Seconds, SoapValues, Variable};

/// Settings for one deployment. None of them enables a tool or lifts a reviewer's limit.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub version: Version<1>,
    /// For editors; toolkiln does not read it.
    #[serde(rename = "$schema")]
    pub json_schema: Option<String>,
    /// The API description: a file or a URL. Every path is relative to this file.
    #[serde(alias = "description")]
    pub spec: Option<PathBuf>,
    pub overlay: Option<PathBuf>,
    /// Folders whose files the description may refer to.
    pub allow_dirs: Vec<PathBuf>,
    /// The lock of remote references, which `vendor-refs` writes.
    pub refs_lock: Option<PathBuf>,
    pub fetch: Fetch,
    /// Replaces the API's title in the names of variables and of the server.
    pub service: Option<String>,
    /// Replaces every server URL in the description, path included.
    pub base_url: Option<BaseUrl>,
    pub auth: Option<Auth>,
    pub tls: Tls,
    /// Added to every request.
    pub headers: BTreeMap<HeaderName, HeaderSource>,
    /// Keeps only operations with one of these tags.
    pub tags: Vec<String>,
    pub exclude_tags: Vec<String>,
    /// Keeps only operations or tool names that match one of these, such as `GET /orders*`.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// Leaves out everything but reads.
    pub read_only: bool,
    /// `baseline` gives one plain tool for each operation, whatever was accepted.
    pub planner: Planner,
    /// For a whole call, retries included. The default is 30.
    pub timeout_seconds: Option<Seconds>,
    /// Counted after decompression. The default is 10,000,000.
    pub max_response_bytes: Option<u64>,
    /// About how much of a reply the model is given. The default is 8,000.
    pub result_tokens: Option<std::num::NonZeroU64>,
    pub budgets: Budgets,
    /// A Valkey or Redis server, through which replicas share budgets and confirmations.
    pub store: Option<StoreSource>,
    pub confirmation: Confirmation,
    pub audit: Option<Audit>,
    /// The records that `--mock` starts with, in place of the description's examples.
    pub fixtures: Option<PathBuf>,
    pub soap: Soap,
    /// Who may call a server that runs with `--listen`.
    pub team: Team,
    /// Several APIs on one server: each one's own config, by the prefix of its tools' names.
    pub mounts: BTreeMap<Prefix, PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Soap {
    /// The port, service or binding to use, where the WSDL has several.
    pub port: Option<String>,
    /// Sends binary values with MTOM even where no policy asks for it.
    pub mtom: bool,
    /// Values for declared headers, by name. Anywhere in one, `{env: VARIABLE}` is read at call time.
    pub headers: SoapValues,
    /// The same for top-level arguments in the body, such as a password that every operation takes.
    pub arguments: SoapValues,
}

/// The budget of each tool of a class.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Budgets {
    pub read: Budget,
    pub write: Budget,
    pub financial: Budget,
    pub privileged: Budget,
    pub destructive: Budget,
}

/// Who is asked to confirm a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Confirmation {
    /// The person at the client, if the client can ask; otherwise an operator.
    #[default]
    Client,
    /// Always an operator, for clients that answer by themselves.
    Operator,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    pub path: PathBuf,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let document =
            Source::read(path).and_then(Document::parse).map_err(Diagnostic::without_secrets)?;
        let mut config: Self =
            document.deserialize("config::invalid").map_err(Diagnostic::without_secrets)?;
        config.team.check()?;
        if !config.mounts.is_empty() {
            mounts::check_keys(&document)?;
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let audit = config.audit.as_mut().map(|audit| &mut audit.path);
        for path in config
            .spec
            .iter_mut()
            .filter(|spec| !toolkiln_fetch::Spec::is_url(spec))
            .chain(&mut config.refs_lock)
            .chain(&mut config.overlay)
            .chain(&mut config.fixtures)
            .chain(&mut config.allow_dirs)
            .chain(config.tls.paths())
            .chain(config.mounts.values_mut())
            .chain(audit)
        {
            *path = folder.join(&path);
        }
        Ok(config)
    }

    pub fn ingest_options(&self) -> toolkiln_ingest::Options {
        toolkiln_ingest::Options {
            allow_dirs: self.allow_dirs.clone(),
            port: self.soap.port.clone(),
        }
    }

    pub fn compile_options(&self) -> Result<Options, Diagnostic> {
        let Budgets { read, write, financial, privileged, destructive } = self.budgets;
        let deployment = Deployment {
            service: self.service.clone(),
            base_url: self.base_url.clone().map(|url| url.0),
            auth: self.auth.as_ref().map(Auth::configured).transpose()?.unwrap_or_default(),
            client_certificate: self.tls.has_client_certificate()?,
            variables: (self.auth.iter().flat_map(Auth::oauth_clients).flat_map(oauth::variables))
                .chain(tls::variables(&mut self.tls.settings()))
                .collect(),
            headers: self
                .fixed_headers()
                .map(|header| FixedHeader {
                    is_secret: header.is_secret(),
                    name: header.name,
                    variables: match header.value {
                        HeaderValue::Variable(name) => vec![name],
                        HeaderValue::Literal(_) => Vec::new(),
                    },
                    template: None,
                })
                .collect(),
            soap_headers: self.soap.headers.fixed(),
            soap_arguments: self.soap.arguments.fixed(),
            mtom: self.soap.mtom,
            budgets: Risk::ALL
                .into_iter()
                .zip([read, write, financial, privileged, destructive])
                .collect(),
        };
        let Self { tags, exclude_tags, include, exclude, read_only, .. } = self.clone();
        Ok(Options {
            deployment,
            filters: Filters { tags, exclude_tags, include, exclude, read_only },
            planner: self.planner,
        })
    }

    pub fn settings(&self, state_dir: PathBuf, caller: String) -> Settings {
        let default = Settings::new(state_dir, caller);
        Settings {
            timeout: self.timeout_seconds.map_or(default.timeout, Duration::from),
            max_response_bytes: self.max_response_bytes.unwrap_or(default.max_response_bytes),
            store: self.store.clone().map(|store| store.0),
            result_tokens: self.result_tokens.map(u64::from).or(default.result_tokens),
            headers: self.fixed_headers().collect(),
            oauth: self.auth.iter().flat_map(Auth::oauth_clients).collect(),
            tls: self.tls.settings(),
            soap_headers: self.soap.headers.0.clone(),
            soap_arguments: self.soap.arguments.0.clone(),
            operator_confirms: self.confirmation == Confirmation::Operator,
            audit: self.audit.as_ref().map(|audit| audit.path.clone()),
            ..default
        }
    }

    /// The variable that names the store, with what it must hold.
    pub fn store_variable(&self) -> Option<(String, String)> {
        let Some(StoreSource(Store::Variable(name))) = &self.store else { return None };
        Some((name.clone(), "the store's URL, such as redis://localhost:6379".to_owned()))
    }

    fn fixed_headers(&self) -> impl Iterator<Item = Header> {
        self.headers.iter().map(|(name, source)| Header {
            name: name.as_str().to_owned(),
            value: match source {
                HeaderSource::Literal(text) => HeaderValue::Literal(text.clone()),
                HeaderSource::Variable(variable) => {
                    HeaderValue::Variable(variable.as_str().to_owned())
                }
            },
        })
    }
}
