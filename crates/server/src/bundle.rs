//! What an emitted server runs from, whether it was built in or is read from its folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolkiln_base::wire::Server;
use toolkiln_base::{Diagnostic, OperationKey, Version, is_default, json};
use toolkiln_mcp::Mounted;
use toolkiln_runtime::fake::StoredMock;
use toolkiln_runtime::{Header, OauthClient, Sample, Settings, Store, Tls};
use toolkiln_surface::{Prefix, Surface};

use crate::{
    Address, LayoutChoice, Loaded, Mount, Team, Watched, open_runtime, os_user, state_dir,
};

/// The texts that a project's `compiled` folder has for one API.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    /// The name of its mount, if the project has mounts.
    pub prefix: Option<&'a str>,
    pub surface: &'a str,
    pub settings: &'a str,
    pub mock: &'a str,
}

/// All of a project's APIs.
#[derive(Clone)]
pub struct Bundle<'a>(Vec<Compiled<'a>>);

/// One API of a project. Its surface has no prefix yet.
pub struct Bundled {
    pub prefix: Option<Prefix>,
    pub surface: Surface,
    pub deployed: Deployed,
}

/// The settings that an API was emitted with. Secrets are only named here, by their variables.
/// Of several APIs, the first one's `surface`, `audits_reads`, `store` and `team` are the server's.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deployed {
    pub version: Version<1>,
    pub surface: LayoutChoice,
    pub timeout_seconds: f64,
    pub max_response_bytes: u64,
    pub result_tokens: Option<u64>,
    pub headers: Vec<Header>,
    #[serde(default)]
    pub oauth: Vec<OauthClient>,
    #[serde(default)]
    pub tls: Tls,
    pub soap_headers: Map<String, Value>,
    pub soap_arguments: Map<String, Value>,
    /// Every confirmation is queued for an operator.
    pub operator_confirms: bool,
    /// Reads are recorded too, in the state folder unless `--audit` names a file.
    pub audits_reads: bool,
    /// What replicas share. `TOOLKILN_STORE` takes its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub store: Option<Store>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub team: Team,
}

/// The flags of a server that several callers share.
#[derive(Args, Clone, Default)]
pub struct Listening {
    /// Serve Streamable HTTP at /mcp on this port or address, and not standard input and output
    #[arg(long, value_name = "ADDR", help_heading = "Teams")]
    pub listen: Option<Address>,
    /// Who may call: a file with what a config has under `team`, which it replaces
    #[arg(long, value_name = "FILE", help_heading = "Teams")]
    pub team: Option<PathBuf>,
}

impl Listening {
    /// The team that the flag names, or else `otherwise`.
    pub fn team_or(&self, otherwise: Team, watched: &mut Watched) -> Result<Team, Diagnostic> {
        let Some(path) = &self.team else { return Ok(otherwise) };
        watched.add(path);
        Team::read(path)
    }
}

/// What may differ from one run to the next. None of it makes a tool runnable.
#[derive(Args, Clone, Default)]
pub struct Overrides {
    /// How tools are offered [default: as emitted]
    #[arg(long, value_enum)]
    pub surface: Option<LayoutChoice>,
    /// Replace every server URL, path included
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Answer from a fake of the API that keeps what it is sent, with no network and no credential
    #[arg(long)]
    pub mock: bool,
    /// Give up on a call after this long [default: as emitted]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
    /// Append one JSON line for each call to this file
    #[arg(long, value_name = "FILE")]
    pub audit: Option<PathBuf>,
    #[command(flatten)]
    pub listening: Listening,
}

impl Deployed {
    pub fn of(settings: &Settings, surface: LayoutChoice, team: Team) -> Self {
        let members =
            |value: Value| if let Value::Object(members) = value { members } else { Map::new() };
        Self {
            version: Version,
            surface,
            timeout_seconds: settings.timeout.as_secs_f64(),
            max_response_bytes: settings.max_response_bytes,
            result_tokens: settings.result_tokens,
            headers: settings.headers.clone(),
            oauth: settings.oauth.clone(),
            tls: settings.tls.clone(),
            soap_headers: members(settings.soap_headers.clone().into()),
            soap_arguments: members(settings.soap_arguments.clone().into()),
            operator_confirms: settings.operator_confirms,
            audits_reads: settings.audit.is_some(),
            store: settings.store.clone(),
            team,
        }
    }

    pub(crate) fn settings(self, state_dir: PathBuf) -> Result<Settings, Diagnostic> {
        let timeout = Settings::timeout_of(self.timeout_seconds)
            .map_err(|why| Diagnostic::error("usage::flag", format!("--timeout: {why}")))?;
        Ok(Settings {
            timeout,
            max_response_bytes: self.max_response_bytes,
            result_tokens: self.result_tokens,
            headers: self.headers,
            oauth: self.oauth,
            tls: self.tls,
            soap_headers: self.soap_headers.into(),
            soap_arguments: self.soap_arguments.into(),
            operator_confirms: self.operator_confirms,
            audits_reads: self.audits_reads,
            store: self.store,
            ..Settings::new(state_dir, os_user())
        })
    }
}

impl Compiled<'_> {
    /// Where a project has the surface, the settings and the mock of the API with this prefix.
    pub fn paths(prefix: Option<&str>) -> [String; 3] {
        let start = prefix.map(|prefix| format!("{prefix}_")).unwrap_or_default();
        ["surface", "settings", "mock"].map(|part| format!("compiled/{start}{part}.json"))
    }

    fn read(self) -> Result<Bundled, Diagnostic> {
        let [surface, settings, _] = Self::paths(self.prefix);
        let prefix = self.prefix.map(|it| Prefix::try_from(it.to_owned())).transpose();
        Ok(Bundled {
            prefix: prefix.map_err(unreadable(&surface))?,
            surface: Surface::from_json(self.surface).map_err(unreadable(&surface))?,
            deployed: json::from_str(self.settings).map_err(unreadable(&settings))?,
        })
    }

    fn samples(self) -> Result<BTreeMap<OperationKey, Sample>, Diagnostic> {
        let [.., path] = Self::paths(self.prefix);
        let stored: StoredMock = json::from_str(self.mock).map_err(unreadable(&path))?;
        Ok(stored.operations)
    }
}

fn unreadable<E: std::fmt::Display>(path: &str) -> impl Fn(E) -> Diagnostic {
    move |cause| {
        Diagnostic::error("project::unreadable", format!("`{path}` cannot be read: {cause}"))
            .help("emit the project again with `toolkiln serve SPEC --out DIR`")
    }
}

impl<'a> Bundle<'a> {
    pub fn of(apis: impl IntoIterator<Item = Compiled<'a>>) -> Self {
        Self(apis.into_iter().collect())
    }

    pub fn read(&self) -> Result<Vec<Bundled>, Diagnostic> {
        self.0.iter().map(|api| api.read()).collect()
    }

    /// Each API's runtime as it was emitted, to log in with.
    pub fn runtimes(&self) -> Result<Vec<Mounted>, Diagnostic> {
        let open = |Bundled { prefix, surface, deployed }| {
            let settings = Settings { store: None, ..deployed.settings(state_dir())? };
            Ok(Mounted { prefix, runtime: open_runtime(surface, settings)? })
        };
        self.read()?.into_iter().map(open).collect()
    }

    /// `watched` has the files that this bundle was read from, if any.
    pub fn load(&self, overrides: &Overrides, mut watched: Watched) -> Result<Loaded, Diagnostic> {
        let (mut mounts, mut of_server) = (Vec::new(), None);
        for compiled in &self.0 {
            let Bundled { prefix, mut surface, mut deployed } = compiled.read()?;
            if let Some(url) = &overrides.base_url {
                surface.point_at(&base_url(url, prefix.as_ref())?);
            }
            of_server.get_or_insert((deployed.surface, std::mem::take(&mut deployed.team)));
            deployed.timeout_seconds = overrides.timeout.unwrap_or(deployed.timeout_seconds);
            let mut settings = deployed.settings(state_dir())?;
            settings.audit.clone_from(&overrides.audit);
            if overrides.mock {
                settings.fake = Some(Box::new(compiled.samples()?));
            }
            mounts.push(Mount { prefix, surface, settings });
        }
        let (layout, team) = of_server.unwrap_or_default();
        let team = overrides.listening.team_or(team, &mut watched)?;
        Ok(Loaded { mounts, layout: overrides.surface.unwrap_or(layout), team, watched })
    }
}

/// One URL for several APIs would send one's credential to another.
fn base_url(url: &str, prefix: Option<&Prefix>) -> Result<Server, Diagnostic> {
    if prefix.is_some() {
        let message = "--base-url is about one API, and this project has mounts";
        return Err(Diagnostic::error("usage::mounts", message)
            .help("set `base_url` in that API's own config, and emit again"));
    }
    Server::parse(url).map_err(|why| Diagnostic::error("usage::flag", format!("--base-url: {why}")))
}
