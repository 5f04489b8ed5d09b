use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use toolkiln::base::Diagnostic;
use toolkiln::config::{Audit, Auth, Config, Credential, HeaderSource, Variable};
use toolkiln::contracts;
use toolkiln::fetch::Spec;
use toolkiln::plan::{Kind, Planner};
pub(super) use toolkiln::server::queue::ListFormat;
use toolkiln::server::team::NewKey;
use toolkiln::server::{Overrides, queue};

use super::{
    call, client, curate, decide, edit, init, inspect, remote, search, serve, understand, validate,
};

/// Compiles an API description into an MCP server that is safe to hand to an agent.
#[derive(Parser)]
#[command(name = "toolkiln", version, after_help = "Start with: toolkiln init")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Set up a server by answering a few questions
    Init(init::Init),
    /// Show each operation's tool, risk and status
    Inspect(inspect::Inspect),
    /// Find the tools for a task, as an agent would
    Search(search::Search),
    /// Show why each of a tool's values is what it is, with the source lines
    Explain(understand::Explain),
    /// Print what a person must decide, riskiest first, as Markdown
    Review(understand::Review),
    /// Write the review as one HTML page, with search and tick boxes
    Report(understand::Report),
    /// Show what changed since the review, or since an older description
    Diff(understand::Diff),
    /// Let tools run, as they are now
    Approve(decide::Approve),
    /// Keep tools out, however they change
    Reject(decide::Reject),
    /// Take the planner's proposals, such as a better name or a POST that only reads
    Accept(decide::Accept),
    /// Ask a model to propose better names, descriptions, merges and omissions
    Curate(curate::Curate),
    /// Rename, describe, pin, limit or budget one tool
    Edit(edit::EditTool),
    /// Run the MCP server on standard input and output or on HTTP, or emit it as a project
    Serve(serve::Serve),
    /// Print the entry that adds the server to an MCP client, or write it to the client's file
    Client(client::AddToClient),
    /// Sign in to the API's OAuth provider, for the scopes that the runnable tools need
    Login(super::login::WithSource<toolkiln::server::login::In>),
    /// Remove the stored OAuth tokens, and revoke them
    Logout(super::login::WithSource<toolkiln::server::login::Out>),
    /// Make one call through the gate, with no MCP client
    Call(call::Call),
    /// Show what --mock does with each operation, and which of that is a guess
    Mock(super::mock::ShowMock),
    /// Score the tools on a file of tasks, by replay or with a model
    Evaluate(super::evaluate::Evaluate),
    /// Have a model draft tasks, and keep those that hold up
    DraftTasks(super::evaluate::draft::DraftTasks),
    /// Fix a comparison of two surfaces before it is run
    Register(super::evaluate::study::Register),
    /// Test a registered comparison on its two runs
    Compare(super::evaluate::study::Compare),
    #[command(flatten)]
    Queue(queue::Command),
    /// Make an API key for one caller of `serve --listen`
    Key(NewKey),
    /// Check the artifacts, and list what is unresolved
    Validate(validate::Validate),
    /// Fetch remote references once, and pin them by digest
    VendorRefs(remote::VendorRefs),
    /// Print the plan as JSON: names, groups, descriptions, risk and proposals
    Plan(Source),
    /// Print the policy manifest as JSON
    Policy(Source),
    /// Print the surface that a server runs from, as JSON
    Generate(Source),
    /// Print the JSON Schema of one of toolkiln's documents
    Schema {
        /// The kind of document
        #[arg(value_parser = PossibleValuesParser::new(contracts::ALL.iter().map(|contract| contract.name)))]
        name: String,
    },
    /// Print a script that completes toolkiln's commands and flags in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum PlannerChoice {
    /// Make proposals, and apply those that were accepted
    Semantic,
    /// One plain tool for each operation, for comparison
    Baseline,
}

/// What every command that reads a description takes.
#[derive(Args, Clone)]
pub(super) struct Source {
    /// An OpenAPI or Swagger file, in JSON or YAML, or a WSDL file; or the URL of one
    pub(super) spec: Option<PathBuf>,
    /// The file of reviewers' decisions
    #[arg(long, value_name = "FILE", help_heading = "Sources")]
    pub(super) overlay: Option<PathBuf>,
    /// Deployment settings, in YAML or JSON; flags win over them
    #[arg(long, value_name = "FILE", help_heading = "Sources")]
    pub(super) config: Option<PathBuf>,
    /// Let the description refer to files in this folder
    #[arg(long, value_name = "DIR", help_heading = "Sources")]
    allow_dir: Vec<PathBuf>,
    /// Whether accepted proposals apply [default: semantic]
    #[arg(long, value_enum, help_heading = "Sources")]
    planner: Option<PlannerChoice>,
    /// Keep only operations with this tag
    #[arg(long, help_heading = "Filters")]
    tag: Vec<String>,
    /// Leave out operations with this tag
    #[arg(long, value_name = "TAG", help_heading = "Filters")]
    exclude_tag: Vec<String>,
    /// Leave out everything but reads
    #[arg(long, help_heading = "Filters")]
    read_only: bool,
    /// Replace every server URL in the description, path included
    #[arg(long, value_name = "URL", help_heading = "The API")]
    base_url: Option<String>,
    /// The WSDL port, service or binding to use, where there are several
    #[arg(long, value_name = "NAME", help_heading = "The API")]
    port: Option<String>,
    /// Send the token in this environment variable as a bearer credential
    #[arg(long, value_name = "VAR", help_heading = "The API")]
    bearer_env: Option<String>,
    /// Add this header to every request
    #[arg(long, value_name = "NAME: VALUE", help_heading = "The API")]
    header: Vec<String>,
    #[command(flatten)]
    pub(super) remote: remote::Remote,
}

/// What the commands that make calls add.
#[derive(Args, Clone)]
pub(super) struct Running {
    /// Answer from a fake of the API that keeps what it is sent, with no network and no credential
    #[arg(long, group = "mocked", help_heading = "The API")]
    pub(super) mock: bool,
    /// Start the mock with these records, in place of the description's examples
    #[arg(long, value_name = "FILE", requires = "mocked", help_heading = "The API")]
    fixtures: Option<PathBuf>,
    /// Give up on a call after this long [default: 30]
    #[arg(long, value_name = "SECONDS", help_heading = "The API")]
    timeout: Option<f64>,
    /// Append one JSON line for each call to this file
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
}

pub(super) fn proposal_kind() -> impl TypedValueParser<Value = Kind> {
    let kinds = Kind::ALL.map(|kind| PossibleValue::new(kind.as_str()).help(kind.effect()));
    PossibleValuesParser::new(kinds).try_map(|name| name.parse::<Kind>())
}

pub(super) fn no_tool() -> Diagnostic {
    Diagnostic::error("usage::tool", "no tool was named")
        .help("name one after SPEC, as `toolkiln inspect` shows it")
}

/// These flags are checked here and not by the parser, whose errors would repeat a secret.
pub(super) fn invalid<E: std::fmt::Display>(flag: &'static str) -> impl Fn(E) -> Diagnostic {
    move |why| Diagnostic::error("usage::flag", format!("{flag}: {why}"))
}

impl Source {
    /// The config file, if one was named, with the flags laid over it.
    pub(super) fn config(&self) -> Result<Config, Diagnostic> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.spec = self.spec.clone().or(config.spec);
        config.overlay = self.overlay.clone().or(config.overlay);
        config.allow_dirs.extend_from_slice(&self.allow_dir);
        config.exclude_tags.extend_from_slice(&self.exclude_tag);
        config.soap.port = self.port.clone().or(config.soap.port);
        self.remote.lay_over(&mut config)?;
        config.read_only |= self.read_only;
        config.planner = match self.planner {
            Some(PlannerChoice::Semantic) => Planner::Semantic,
            Some(PlannerChoice::Baseline) => Planner::Baseline,
            None => config.planner,
        };
        if !self.tag.is_empty() {
            config.tags.clone_from(&self.tag);
        }
        if let Some(url) = self.base_url.clone() {
            config.base_url = Some(url.try_into().map_err(invalid("--base-url"))?);
        }
        if let Some(variable) = &self.bearer_env {
            config.auth = Some(Auth::Everywhere(Credential::Bearer {
                token_env: Variable::typed(variable).map_err(invalid("--bearer-env"))?,
            }));
        }
        for header in &self.header {
            let (name, value) = header
                .split_once(':')
                .ok_or("write it as 'Name: value'")
                .map_err(invalid("--header"))?;
            let value = HeaderSource::try_from(serde_json::Value::from(value.trim()))
                .map_err(invalid("--header"))?;
            config
                .headers
                .insert(name.trim().to_owned().try_into().map_err(invalid("--header"))?, value);
        }
        Ok(config)
    }

    fn is_empty(&self) -> bool {
        self.command("serve", &[]) == "toolkiln serve" && self.header.is_empty()
    }

    /// One flag for several APIs could send one's credential to another.
    pub(super) fn refuse_beside_mounts(&self) -> Result<(), Diagnostic> {
        if (Self { config: None, read_only: false, ..self.clone() }).is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error(
            "usage::mounts",
            "the config has `mounts`, so SPEC and flags about one API cannot be given",
        )
        .help("set them in that API's own config"))
    }

    /// SPEC and the words after it. With a config that names the description, SPEC may be left out.
    pub(super) fn and_words(
        &self,
        words: &[&Option<String>],
        missing: fn() -> Diagnostic,
    ) -> Result<(Self, Vec<String>), Diagnostic> {
        let mut source = self.clone();
        let mut words: Vec<_> = words.iter().copied().flatten().cloned().collect();
        let is_word = |first: &mut PathBuf| {
            self.config.is_some() && !Spec::is_url(first) && (words.is_empty() || !first.exists())
        };
        if let Some(first) = source.spec.take_if(is_word) {
            words.insert(0, first.display().to_string());
        }
        if words.is_empty() {
            return Err(missing());
        }
        Ok((source, words))
    }

    /// A command line for `verb` with the same sources and filters. Headers may be secret, and are left out.
    pub(super) fn command(&self, verb: &str, more: &[&str]) -> String {
        let path = |path: &PathBuf| path.display().to_string();
        let flags = [
            ("--overlay", self.overlay.iter().map(path).collect::<Vec<_>>()),
            ("--config", self.config.iter().map(path).collect()),
            ("--allow-dir", self.allow_dir.iter().map(path).collect()),
            ("--tag", self.tag.clone()),
            ("--exclude-tag", self.exclude_tag.clone()),
            (
                "--planner",
                self.planner
                    .iter()
                    .filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()))
                    .collect(),
            ),
            ("--port", self.port.iter().cloned().collect()),
            ("--base-url", self.base_url.iter().cloned().collect()),
            ("--bearer-env", self.bearer_env.iter().cloned().collect()),
        ];
        let mut words = vec!["toolkiln".to_owned(), verb.to_owned()];
        words.extend(self.spec.as_deref().map(Spec::shown));
        words.extend(flags.into_iter().flat_map(|(flag, values)| {
            values.into_iter().flat_map(move |value| [flag.to_owned(), value])
        }));
        words.extend(self.remote.words());
        words.extend(self.read_only.then(|| "--read-only".to_owned()));
        words.extend(more.iter().map(|word| (*word).to_owned()));
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

impl Running {
    /// For an emitted project, in which all else is fixed.
    pub(super) fn overrides(&self, source: &Source, locked: bool) -> Result<Overrides, Diagnostic> {
        let fixed = Source { spec: None, base_url: None, ..source.clone() };
        if locked || self.fixtures.is_some() || !fixed.is_empty() {
            let message = "an emitted project takes only --base-url, --mock, --surface, --timeout, --audit, --listen and --team";
            return Err(Diagnostic::error("usage::project", message)
                .help("give the other flags to `toolkiln serve SPEC --out DIR`"));
        }
        let (base_url, audit) = (source.base_url.clone(), self.audit.clone());
        Ok(Overrides {
            base_url,
            mock: self.mock,
            timeout: self.timeout,
            audit,
            ..Overrides::default()
        })
    }

    pub(super) fn config(&self, source: &Source) -> Result<Config, Diagnostic> {
        let mut config = source.config()?;
        if let Some(seconds) = self.timeout {
            config.timeout_seconds = Some(seconds.try_into().map_err(invalid("--timeout"))?);
        }
        config.fixtures = self.fixtures.clone().or(config.fixtures);
        config.audit = self.audit.clone().map(|path| Audit { path }).or(config.audit);
        Ok(config)
    }
}
