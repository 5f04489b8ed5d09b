mod client;
mod crm;
pub(crate) mod curated;
mod documents;
pub(crate) mod model;
pub(crate) mod oauth;
mod served;
pub(crate) mod site;
mod upstream;
pub(crate) mod wsdl;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub(crate) use client::{Client, Era, Person};
pub(crate) use crm::crm;
pub(crate) use documents::{body, document, ingest, note, notes, single};
use serde_json::Value;
pub(crate) use served::{Served, own_arguments};
pub(crate) use upstream::{Reply, Request, Upstream};

pub(crate) const TOKEN: &str = "made-up-token-61c7";

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// Asserts that it printed `words`, on either stream.
    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "no {words:?} in:\n{}{}",
            self.out,
            self.err
        );
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// A folder with `api.json`, its overlay and the server's state.
pub(crate) struct Project {
    folder: tempfile::TempDir,
    pub(crate) env: Vec<(&'static str, String)>,
}

impl Project {
    pub(crate) fn new(document: &Value) -> Self {
        let project = Self {
            folder: tempfile::tempdir().unwrap(),
            env: vec![("TOOLKILN_TEST_TOKEN", TOKEN.into())],
        };
        project.describe(document);
        project
    }

    /// The format is told from the content, so a WSDL may keep the usual file name.
    pub(crate) fn of_wsdl(wsdl: &str) -> Self {
        let project = Self::new(&Value::Null);
        project.write("api.json", wsdl);
        project
    }

    /// A copy of an example that has tasks.
    pub(crate) fn example(name: &str) -> Self {
        let (project, folder) = (Self::new(&Value::Null), repository().join("examples").join(name));
        let read = |file: &str| std::fs::read(folder.join(file));
        project.write("api.json", read("openapi.yaml").or(read(&format!("{name}.wsdl"))).unwrap());
        for file in ["overlay.json", "tasks.yaml"] {
            project.write(file, read(file).unwrap());
        }
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The text of each file under `folder`, by its path there.
    pub(crate) fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.path(folder)]);
        while let Some(inner) = folders.pop() {
            for path in std::fs::read_dir(inner).unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.strip_prefix(self.path(folder)).unwrap().display().to_string();
                match path.is_dir() {
                    true => folders.push(path),
                    false => _ = files.insert(name, std::fs::read_to_string(path).unwrap()),
                }
            }
        }
        files
    }

    pub(crate) fn describe(&self, document: &Value) {
        self.write("api.json", format!("{document:#}"));
    }

    pub(crate) fn edit_overlay(&self, change: impl FnOnce(&mut Value)) {
        let mut overlay = serde_json::from_str(&self.read("overlay.json")).unwrap();
        change(&mut overlay);
        self.write("overlay.json", overlay.to_string());
    }

    /// `toolkiln` with exactly these words.
    pub(crate) fn bare(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolkiln"));
        command.args(shlex::split(line).unwrap()).current_dir(self.folder.path()).env_clear();
        command.env("TOOLKILN_STATE_DIR", self.path("state")).envs(self.env.iter().cloned());
        command
    }

    /// A verb and its flags. The description is added, and so are the overlay and config if there are any.
    pub(crate) fn command(&self, line: &str) -> Command {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let decides = ["approve", "reject", "accept", "edit"].contains(&verb);
        let overlay = if decides || self.path("overlay.json").exists() {
            "--overlay overlay.json"
        } else {
            ""
        };
        let config = if self.path("config.yaml").exists() { "--config config.yaml" } else { "" };
        self.bare(&format!("{verb} api.json {overlay} {config} {rest}"))
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub(crate) fn row(&self, name: &str) -> Value {
        let listing = self.ok("inspect --format json").json();
        listing["tools"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap_or_else(|| panic!("no {name} in {listing}"))
            .clone()
    }

    #[track_caller]
    pub(crate) fn status(&self, name: &str) -> String {
        self.row(name)["status"].as_str().unwrap().to_owned()
    }

    pub(crate) fn serve(&self, api: &Upstream) -> Client {
        self.serve_with(api, "", Era::Legacy, Person::Accepts)
    }

    pub(crate) fn serve_with(
        &self,
        api: &Upstream,
        flags: &str,
        era: Era,
        person: Person,
    ) -> Client {
        Client::start(self.command(&format!("serve --base-url {} {flags}", api.url)), era, person)
    }
}

/// Runs `toolkiln` with exactly these words.
pub(crate) fn run(project: &Project, line: &str) -> Ran {
    Ran::of(&mut project.bare(line))
}
