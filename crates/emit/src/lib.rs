//! Writes surfaces as a Rust project that serves them, and reads such a project back.

mod folder;
mod modules;
mod pages;
mod restrictions;
mod runtime_copy;
mod secrets;

use std::collections::BTreeMap;
use std::path::Path;

pub use folder::{Emitted, Manifest, Written, is_project};
pub use pages::server_name;
pub use restrictions::Restrictions;
use serde::Serialize;
use toolkiln_base::layout::{Lists, spread};
use toolkiln_base::{Diagnostic, OperationKey, Version};
use toolkiln_runtime::fake::StoredMock;
use toolkiln_runtime::{Runtime, Sample, Settings};
use toolkiln_server::{Compiled, Deployed, LayoutChoice, Team, open_runtime};
use toolkiln_surface::{Prefix, Surface};

const LOCK: &str = "Cargo.lock";
const CUSTOM: &str = "src/custom.rs";
const CUSTOM_SEED: &str = include_str!("../templates/custom.rs.in");

/// What a project is made from.
pub struct Inputs {
    /// One with no prefix, or else the mounts.
    pub apis: Vec<Api>,
    pub layout: LayoutChoice,
    pub team: Team,
    /// The name of the file that `team` is from, if that is not the config.
    pub team_file: Option<String>,
    /// The name of the config's file.
    pub config: Option<String>,
    /// The command that emits it, less `--out`, with no secret and no absolute path.
    pub command: Option<String>,
}

/// One API of a project.
pub struct Api {
    pub prefix: Option<Prefix>,
    pub surface: Surface,
    pub settings: Settings,
    /// The variables that credentials are read from, each with what it must hold.
    pub variables: BTreeMap<String, String>,
    /// The headers that the API takes credentials in, whatever they are called.
    pub credential_headers: Vec<String>,
    /// What `--mock` answers.
    pub samples: BTreeMap<OperationKey, Sample>,
    /// The name of the overlay's file.
    pub overlay: Option<String>,
}

/// All that a project says of where a file was.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A project's files, by their paths.
pub struct Files {
    /// Rewritten by each emit.
    pub generated: BTreeMap<String, String>,
    /// Written once, and the owner's from then on.
    pub seeded: BTreeMap<String, String>,
    package: String,
    variables: BTreeMap<String, String>,
}

impl Inputs {
    /// The same inputs give the same bytes. `package` is the name that an earlier emit gave the project.
    pub fn files(mut self, package: Option<String>) -> Result<Files, Diagnostic> {
        self.apis.iter().try_for_each(secrets::refuse)?;
        let variables = pages::variables(&self.apis);
        let mut generated = BTreeMap::new();
        for api in &mut self.apis {
            // The first API's settings speak for the server.
            generated.extend(api.compiled(self.layout, std::mem::take(&mut self.team)));
            // From here on, tools have the names that a model sees.
            api.prefix.iter().for_each(|prefix| api.surface.add_prefix(prefix));
        }
        let package = package.unwrap_or_else(|| pages::package_name(&self));
        let texts = [
            ("README.md", pages::readme(&self, &variables, &package)),
            (".env.example", pages::env_example(&variables)),
            ("src/lib.rs", modules::library(&self.apis)),
            ("src/main.rs", include_str!("../templates/main.rs.in").to_owned()),
            ("tests/tools/main.rs", include_str!("../templates/tests.rs.in").to_owned()),
        ];
        generated.extend(texts.map(|(path, text)| (path.to_owned(), text)));
        let runtimes: Result<Vec<_>, _> = self.apis.into_iter().map(Api::against_a_fake).collect();
        generated.extend(modules::files(&runtimes?));
        generated.extend(runtime_copy::files());
        let seeded = [
            ("Cargo.toml", format!(include_str!("../templates/Cargo.toml.in"), package = package)),
            (LOCK, runtime_copy::lock(&package)),
            ("Dockerfile", format!(include_str!("../templates/Dockerfile.in"), package = package)),
            (".dockerignore", ".env\n.git\ntarget\n".to_owned()),
            (".gitignore", "/target\n.env\n".to_owned()),
            (CUSTOM, CUSTOM_SEED.to_owned()),
        ];
        let seeded = seeded.map(|(path, text)| (path.to_owned(), text)).into();
        Ok(Files { generated, seeded, package, variables })
    }
}

impl Api {
    fn paths(&self) -> [String; 3] {
        Compiled::paths(self.prefix.as_ref().map(Prefix::as_str))
    }

    /// Its files in `compiled/`, which take its samples.
    fn compiled(&mut self, layout: LayoutChoice, team: Team) -> Vec<(String, String)> {
        self.samples.values_mut().for_each(secrets::blank_sample);
        let mock = StoredMock { version: Version, operations: std::mem::take(&mut self.samples) };
        let deployed = Deployed::of(&self.settings, layout, team);
        let texts = [json(&self.surface), json(&deployed), json_to_depth(&mock, 3)];
        self.paths().into_iter().zip(texts).collect()
    }

    /// Examples are tried on this, which needs no credential and keeps no state.
    fn against_a_fake(self) -> Result<Runtime, Diagnostic> {
        let fake = BTreeMap::<OperationKey, Sample>::new();
        let settings =
            Settings { fake: Some(Box::new(fake)), audit: None, store: None, ..self.settings };
        open_runtime(self.surface, settings)
    }
}

/// One line for each member of the first two levels, so that a changed tool is a changed line.
fn json(value: &impl Serialize) -> String {
    json_to_depth(value, 2)
}

fn json_to_depth(value: &impl Serialize, levels: usize) -> String {
    // These types are text, numbers, lists and maps with text keys, which always serialize.
    spread(value, levels, Lists::LikeMappings).unwrap_or_default()
}
