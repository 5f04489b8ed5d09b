//! Times building the search index, and one search.
//!
//! `cargo bench --bench search -- SPEC [QUERIES]`, where QUERIES has one task to a line. Without
//! it, the first sentence of each tool's description is a task.

use std::error::Error;
use std::io::Write as _;
use std::time::Instant;

use toolkiln::Project;
use toolkiln::compile::decide::{self, Selection, Terms};
use toolkiln::config::Config;
use toolkiln::mcp::Finder;
use toolkiln::overlay::Signature;

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
    let notes = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/notes/openapi.yaml");
    let spec = words.next().unwrap_or_else(|| notes.to_owned());
    let mut project = Project::open(Config { spec: Some(spec.into()), ..Config::default() })?;
    // Every tool is approved, so that all of them are indexed in full.
    let signature = Signature { by: "bench".into(), at: String::new(), reason: None };
    let terms = Terms { anonymous: true, ..Terms::default() };
    project.overlay =
        decide::approve(&project.compile()?, &Selection::default(), terms, &signature)?.overlay;
    let surface = project.compile()?.surface();

    let tasks: Vec<String> = match words.next() {
        Some(path) => std::fs::read_to_string(path)?.lines().map(str::to_owned).collect(),
        None => surface
            .tools
            .iter()
            .filter_map(|it| Some(it.description.split(". ").next()?.to_owned()))
            .collect(),
    };
    let started = Instant::now();
    let finder = Finder::new(&surface);
    let indexing = started.elapsed();
    let time = |task: &String| {
        let started = Instant::now();
        std::hint::black_box(finder.answer(&surface, task, None).to_string());
        started.elapsed()
    };
    let mut times: Vec<_> = tasks.iter().map(time).collect();
    times.sort_unstable();
    let at = |percent: usize| {
        times.get(times.len().saturating_sub(1) * percent / 100).copied().unwrap_or_default()
    };
    writeln!(
        std::io::stdout(),
        "{} tools indexed in {indexing:.1?}; {} searches: median {:.2?}, 99th percentile {:.2?}, slowest {:.2?}",
        surface.tools.len(),
        times.len(),
        at(50),
        at(99),
        at(100)
    )?;
    Ok(())
}
