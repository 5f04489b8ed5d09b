//! A generated description in its folder, and the commands that run there.

use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Api, Finding, Lab, Measure, Ran};
use crate::Result;
use crate::inputs::{Format, Recipe, Resource};

const REPORT: &str = "ending.json";

pub(crate) struct Site<'a> {
    pub(crate) lab: &'a Lab,
    pub(crate) recipe: Recipe,
    folder: PathBuf,
    /// Of the description's files.
    pub(crate) bytes: u64,
    /// The state folder, within `folder`.
    pub(crate) state: String,
}

impl<'a> Site<'a> {
    /// Generates the description, unless an earlier row has.
    pub(crate) fn of(lab: &'a Lab, recipe: Recipe) -> Result<Self> {
        let folder = lab.folder.join(recipe.name());
        let mut site = Self { lab, recipe, folder, bytes: 0, state: "state".to_owned() };
        if !site.folder.exists() {
            fs::create_dir(&site.folder)?;
            recipe.write(&site.folder, lab.seed)?;
            site.configure("config.json", json!({}))?;
        }
        site.bytes = fs::metadata(site.path(recipe.file()))?.len();
        for part in
            ["paths", "schemas"].map(|it| site.path(it)).iter().flat_map(fs::read_dir).flatten()
        {
            site.bytes += part?.metadata()?.len();
        }
        Ok(site)
    }

    /// Writes the usual config, with `changes` in place of its keys. Budgets are counted, and ample.
    pub(crate) fn configure(&self, file: &str, changes: Value) -> Result {
        let ample = json!({"per_minute": 10_000_000, "per_day": 10_000_000});
        let mut config = json!({
            "spec": self.recipe.file(),
            "allow_dirs": ["."],
            "base_url": self.lab.api.base_url(),
            "auth": {"type": "bearer", "token_env": Api::TOKEN_VARIABLE},
            "max_response_bytes": self.lab.size(12_000_000).max(1_000_000),
            "budgets": {"read": {"per_minute": 10_000_000}, "write": ample, "destructive": ample},
        });
        for (key, value) in changes.as_object().into_iter().flatten() {
            config[key] = value.clone();
        }
        self.write(file, config)
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub(crate) fn read(&self, file: &str) -> Result<String> {
        Ok(fs::read_to_string(self.path(file)).map_err(|error| format!("{file}: {error}"))?)
    }

    pub(crate) fn write(&self, file: &str, content: impl ToString) -> Result {
        Ok(fs::write(self.path(file), content.to_string())?)
    }

    /// Makes `new/` an empty folder, for what a command writes.
    pub(crate) fn clear(&self) -> Result {
        let folder = self.path("new");
        folder.exists().then(|| fs::remove_dir_all(&folder)).transpose()?;
        Ok(fs::create_dir(folder)?)
    }

    /// Every tool is approved. The first resource's update runs unattended.
    fn approve(&self) -> Result {
        let on = "--config config.json --overlay approved.json";
        if self.recipe.format == Format::Wsdl {
            self.ok(&format!("accept {on} --kind risk"))?;
        }
        self.ok(&format!("approve {on} --risk write --risk destructive"))?
            .says("0 tools withheld")?;
        self.ok(&format!("approve {on} --name $UPDATE --unattended")).map(drop)
    }

    /// Puts a copy of the overlay that approves all in an empty `new/`.
    pub(crate) fn copy_approvals(&self) -> Result {
        self.words("$APPROVED")?;
        self.clear()?;
        for file in ["approved.json", "approved.contracts.json"] {
            fs::copy(self.path(file), self.path("new").join(file))?;
        }
        Ok(())
    }

    /// The words of a command line. These stand for others:
    ///
    /// - `$API` for the config, and `$APPROVED` for the config and an overlay that approves all;
    /// - `$SPEC` for the description, and `$NEXT` for its next release;
    /// - `$GET` and the like for the first resource's tools.
    fn words(&self, line: &str) -> Result<Vec<String>> {
        if line.contains("$APPROVED") && !self.path("approved.json").exists() {
            self.approve()?;
        }
        if line.contains("$NEXT") && !self.path("next.json").exists() {
            self.write("next.json", Recipe::next_release(&self.read(self.recipe.file())?))?;
        }
        let mut line = (line.replace("$APPROVED", "$API --overlay approved.json"))
            .replace("$API", "--config config.json")
            .replace("$SPEC", self.recipe.file())
            .replace("$NEXT", "next.json");
        for verb in ["list", "create", "get", "update"] {
            line = line.replace(&format!("${}", verb.to_uppercase()), &Resource::nth(0).tool(verb));
        }
        Ok(shlex::split(&line).ok_or("a quote is not closed")?)
    }

    fn here(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("TOOLKILN_STATE_DIR", self.path(&self.state));
        command.env(Api::TOKEN_VARIABLE, Api::TOKEN).env("NO_PROXY", "127.0.0.1");
        command.env("NO_COLOR", "1").env_remove("TOOLKILN_STORE").stdin(Stdio::null());
        command
    }

    pub(crate) fn command(&self, program: &Path, line: &str) -> Result<Command> {
        let mut command = self.here(program);
        command.args(self.words(line)?);
        Ok(command)
    }

    /// Output goes to files, so that no reader sets the pace.
    pub(crate) fn run_program(&self, program: &Path, line: &str) -> Result<Ran> {
        let mut meter = self.here(&self.lab.bench);
        meter.args(["meter", REPORT]).arg(program).arg("--").args(self.words(line)?);
        meter.stdout(File::create(self.path("out"))?).stderr(File::create(self.path("err"))?);
        meter.status()?;
        Ran::collect(&self.path(REPORT), self.read("out")?, self.read("err")?)
    }

    pub(crate) fn run(&self, line: &str) -> Result<Ran> {
        self.run_program(&self.lab.toolkiln, line)
    }

    pub(crate) fn ok(&self, line: &str) -> Result<Ran> {
        self.run(line)?.exits(0)
    }

    /// Runs toolkiln at a terminal, which util-linux's `script` provides, and answers its question with yes.
    pub(crate) fn agree(&self, line: &str) -> Result<Ran> {
        let mut script = self.here(Path::new("script"));
        let metered = format!(r#""$BENCH" meter {REPORT} "$TOOLKILN" -- {line}"#);
        script.args(["-qc", &metered, "/dev/null"]).env("SHELL", "/bin/sh");
        script.env("BENCH", &self.lab.bench).env("TOOLKILN", &self.lab.toolkiln);
        let spawned = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut script = spawned.map_err(|error| format!("cannot run `script`: {error}"))?;
        let (mut keys, mut screen) =
            script.stdin.take().zip(script.stdout.take()).ok_or("no pipe")?;
        keys.write_all(b"y\n")?;
        let mut shown = String::new();
        screen.read_to_string(&mut shown)?;
        script.wait()?;
        Ran::collect(&self.path(REPORT), shown, String::new())?.exits(0)
    }

    /// The median of runs that must each succeed and pass `check`. Each finds `new/` empty.
    pub(crate) fn time(&self, line: &str, check: impl Fn(&Ran) -> Result) -> Result<Measure> {
        self.lab.effort.median(|| {
            self.clear()?;
            let ran = self.ok(line)?;
            check(&ran).map(|()| ran.measure)
        })
    }

    pub(crate) fn finding(&self, line: &str, check: impl Fn(&Ran) -> Result) -> Result<Finding> {
        Ok(Finding::new(self, self.time(line, check)?))
    }
}

impl fmt::Display for Site<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} operations, {:.1} MB", self.recipe.operations(), self.bytes as f64 / 1e6)
    }
}
