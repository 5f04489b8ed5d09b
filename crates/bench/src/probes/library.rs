//! Toolkiln as a library, in this process.

use std::hint::black_box;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use toolkiln::Project;
use toolkiln::compile::decide::{self, Selection, Terms};
use toolkiln::config::Config;
use toolkiln::mcp::Finder;
use toolkiln::overlay::Signature;
use toolkiln::runtime::{Consent, Step};

use crate::Result;
use crate::inputs::{OPERATIONS_OF_A_RESOURCE, Resource, records};
use crate::rig::{Effort, verify};

fn open(file: PathBuf) -> Result<Project> {
    Ok(Project::open(Config { spec: Some(file), ..Config::default() })?)
}

fn pass(file: &Path) -> Result<Duration> {
    let start = Instant::now();
    let project = open(file.to_owned())?;
    let compilation = project.compile()?;
    let _surface = black_box(compilation.surface());
    Ok(start.elapsed())
}

pub(super) fn compile(file: &Path, times: usize) -> Result {
    (0..times).try_for_each(|_| Ok(writeln!(stdout(), "{}", pass(file)?.as_secs_f64())?))
}

pub(super) fn search(file: PathBuf, queries: Option<PathBuf>) -> Result {
    let mut project = open(file)?;
    // Every tool is approved, so that all of them are indexed in full.
    let signature = Signature { by: "bench".into(), at: String::new(), reason: None };
    let terms = Terms { anonymous: true, ..Terms::default() };
    project.overlay =
        decide::approve(&project.compile()?, &Selection::default(), terms, &signature)?.overlay;
    let surface = project.compile()?.surface();

    let first_sentences = surface.tools.iter().filter_map(|it| it.description.split(". ").next());
    let given = queries.map(std::fs::read_to_string).transpose()?;
    let tasks: Vec<_> = given.as_ref().map_or(first_sentences.collect(), |it| it.lines().collect());
    let started = Instant::now();
    let finder = Finder::new(&surface);
    let indexing = started.elapsed();
    let time = |task| {
        let started = Instant::now();
        black_box(finder.answer(&surface, task, None).to_string());
        started.elapsed()
    };
    let mut times: Vec<_> = tasks.into_iter().map(time).collect();
    times.sort_unstable();
    let [median, high, slowest] = [50, 99, 100].map(|percent| super::percentile(&times, percent));
    Ok(writeln!(
        stdout(),
        "{} tools indexed in {indexing:.1?}; {} searches: median {median:.2?}, 99th percentile {high:.2?}, slowest {slowest:.2?}",
        surface.tools.len(),
        times.len(),
    )?)
}

/// On a generated description with every tool approved. A repeated job prints its measure.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Job {
    Compile,
    Search,
    Read,
}

impl Job {
    pub(super) fn run(self, config: &Path, overlay: PathBuf, effort: Effort) -> Result {
        let project = Project::open(Config { overlay: Some(overlay), ..Config::read(config)? })?;
        let surface = project.compile()?.surface();
        let measure = match self {
            Self::Compile => return Ok(writeln!(stdout(), "{} tools", surface.tools.len())?),
            Self::Search => {
                let finder = Finder::new(&surface);
                effort.per_call(std::process::id(), |at| {
                    let resource =
                        Resource::nth(at % (surface.tools.len() / OPERATIONS_OF_A_RESOURCE));
                    let found = finder.answer(&surface, &resource.search_query(), None);
                    resource.verify_found(&found)
                })?
            }
            Self::Read => {
                let runtime = project.into_runtime(surface, false, |_| ())?;
                let executor =
                    tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                let (tool, name) = (Resource::nth(0).tool("get"), records::name(1));
                effort.per_call(std::process::id(), |_| {
                    let arguments = Map::from_iter([("id".to_owned(), Value::from(1))]);
                    let call = runtime.call(
                        &tool,
                        arguments,
                        Consent::Unavailable,
                        std::future::pending(),
                    );
                    match executor.block_on(call) {
                        Step::Done(Ok(it)) => {
                            verify(it.envelope.contains(&name), &name, &it.envelope)
                        }
                        other => Err(format!("{other:?}").into()),
                    }
                })?
            }
        };
        Ok(serde_json::to_writer(stdout(), &measure)?)
    }
}
