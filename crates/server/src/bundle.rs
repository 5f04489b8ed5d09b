//! What an emitted server runs from, whether it was built in or is read from its folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolkiln_base::wire::Server;
use toolkiln_base::{Diagnostic, OperationKey, Version, is_default, json};
use toolkiln_runtime::fake::StoredMock;
use toolkiln_runtime::{Header, OauthClient, Runtime, Sample, Settings, Store, Tls};
use toolkiln_surface::Surface;

use crate::{
    Address, LayoutChoice, Loaded, Mount, Team, Watched, open_runtime, os_user, state_dir,
};

/// The texts of a project's `compiled` folder.
#[derive(Clone, Copy)]
pub struct Bundle<'a> {
    pub surface: &'a str,
    pub settings: &'a str,
    pub mock: &'a str,
}

/// The settings that a project was emitted with. Secrets are only named here, by their variables.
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

fn unreadable<E: std::fmt::Display>(file: &'static str) -> impl Fn(E) -> Diagnostic {
    move |cause| {
        Diagnostic::error(
            "project::unreadable",
            format!("`compiled/{file}` cannot be read: {cause}"),
        )
        .help("emit the project again with `toolkiln serve SPEC --out DIR`")
    }
}

impl Bundle<'_> {
    pub fn read(self) -> Result<(Surface, Deployed), Diagnostic> {
        let surface = Surface::from_json(self.surface).map_err(unreadable("surface.json"))?;
        Ok((surface, json::from_str(self.settings).map_err(unreadable("settings.json"))?))
    }

    /// The runtime as it was emitted, to log in with.
    pub fn runtime(self) -> Result<Runtime, Diagnostic> {
        let (surface, deployed) = self.read()?;
        open_runtime(surface, Settings { store: None, ..deployed.settings(state_dir())? })
    }

    pub(crate) fn samples(self) -> Result<BTreeMap<OperationKey, Sample>, Diagnostic> {
        let stored: StoredMock = json::from_str(self.mock).map_err(unreadable("mock.json"))?;
        Ok(stored.operations)
    }

    /// `watched` has the files that this bundle was read from, if any.
    pub fn load(self, overrides: &Overrides, mut watched: Watched) -> Result<Loaded, Diagnostic> {
        let (mut surface, mut deployed) = self.read()?;
        if let Some(url) = &overrides.base_url {
            let invalid = |why| Diagnostic::error("usage::flag", format!("--base-url: {why}"));
            surface.point_at(&Server::parse(url).map_err(invalid)?);
        }
        deployed.timeout_seconds = overrides.timeout.unwrap_or(deployed.timeout_seconds);
        let layout = overrides.surface.unwrap_or(deployed.surface);
        let team = overrides.listening.team_or(std::mem::take(&mut deployed.team), &mut watched)?;
        let mut settings = deployed.settings(state_dir())?;
        settings.audit.clone_from(&overrides.audit);

        if overrides.mock {
            settings.fake = Some(Box::new(self.samples()?));
        }
        Ok(Loaded {
            mounts: vec![Mount { prefix: None, surface, settings }],
            layout,
            team,
            watched,
        })
    }
}
