//! Writes a surface as a Rust project that serves it, and reads such a project back.

mod folder;
mod modules;
mod pages;
mod runtime_copy;
mod secrets;

use std::collections::BTreeMap;
use std::path::Path;

pub use folder::{Emitted, Manifest, Written, is_project};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkiln_base::{Diagnostic, OperationKey, Version};
use toolkiln_runtime::fake::StoredMock;
use toolkiln_runtime::{Sample, Settings};
use toolkiln_server::{Deployed, LayoutChoice, Team, open_runtime};
use toolkiln_surface::Surface;

const SURFACE: &str = "compiled/surface.json";
const SETTINGS: &str = "compiled/settings.json";
const MOCK: &str = "compiled/mock.json";
const LOCK: &str = "Cargo.lock";
const CUSTOM: &str = "src/custom.rs";
const CUSTOM_SEED: &str = include_str!("../templates/custom.rs.in");

/// What a project is made from.
pub struct Inputs {
    pub surface: Surface,
    pub settings: Settings,
    pub layout: LayoutChoice,
    pub team: Team,
    /// The variables that credentials are read from, each with what it must hold.
    pub variables: BTreeMap<String, String>,
    /// The headers that the API takes credentials in, whatever they are called.
    pub credential_headers: Vec<String>,
    /// What `--mock` answers.
    pub samples: BTreeMap<OperationKey, Sample>,
    pub restrictions: Restrictions,
    /// The command that emits it, less `--out`, with no secret and no absolute path.
    pub command: Option<String>,
}

/// The names of the files that may keep tools out. Emitting again without one would let those back in.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restrictions {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlay: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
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
        secrets::refuse(&self)?;
        self.samples.values_mut().for_each(secrets::blank_sample);
        let package = package.unwrap_or_else(|| pages::package_name(&self.surface));
        let deployed = Deployed::of(&self.settings, self.layout, self.team.clone());
        let mock = StoredMock { version: Version, operations: std::mem::take(&mut self.samples) };
        let mut generated: BTreeMap<_, _> = [
            (SURFACE, json(&self.surface)),
            (SETTINGS, json(&deployed)),
            (MOCK, json_to_depth(&mock, 3)),
            ("README.md", pages::readme(&self, &package)),
            (".env.example", pages::env_example(&self.variables)),
            ("src/lib.rs", include_str!("../templates/lib.rs.in").to_owned()),
            ("src/main.rs", include_str!("../templates/main.rs.in").to_owned()),
            ("tests/tools/main.rs", include_str!("../templates/tests.rs.in").to_owned()),
        ]
        .map(|(path, text)| (path.to_owned(), text))
        .into();
        // Examples are tried against a fake, which needs no credential and keeps no state.
        let fake = BTreeMap::<OperationKey, Sample>::new();
        let settings =
            Settings { fake: Some(Box::new(fake)), audit: None, store: None, ..self.settings };
        generated.extend(modules::files(&open_runtime(self.surface, settings)?));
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
        Ok(Files { generated, seeded, package, variables: self.variables })
    }
}

/// One line for each member of the first two levels, so that a changed tool is a changed line.
fn json(value: &impl Serialize) -> String {
    json_to_depth(value, 2)
}

fn json_to_depth(value: &impl Serialize, levels: usize) -> String {
    fn spread(value: &serde_json::Value, levels: usize, indent: &str) -> String {
        use serde_json::Value;
        let inner = format!("{indent}  ");
        let line =
            |key: String, value| format!("{inner}{key}{}", spread(value, levels - 1, &inner));
        let (lines, [open, close]): (Vec<_>, _) = match value {
            Value::Array(items) if levels > 0 && !items.is_empty() => {
                (items.iter().map(|item| line(String::new(), item)).collect(), ['[', ']'])
            }
            Value::Object(members) if levels > 0 && !members.is_empty() => {
                let keyed = |(key, member): (&String, _)| {
                    line(format!("{}: ", Value::from(key.as_str())), member)
                };
                (members.iter().map(keyed).collect(), ['{', '}'])
            }
            _ => return value.to_string(),
        };
        format!("{open}\n{}\n{indent}{close}", lines.join(",\n"))
    }
    // These types are text, numbers, lists and maps with text keys, which always serialize.
    spread(&serde_json::to_value(value).unwrap_or_default(), levels, "") + "\n"
}
