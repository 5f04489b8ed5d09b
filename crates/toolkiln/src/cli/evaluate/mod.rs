//! `toolkiln evaluate`, and what it shares with the commands around it.

pub(super) mod draft;
pub(super) mod study;

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde::Serialize;
use toolkiln::base::{Diagnostic, Digest, text};
use toolkiln::eval::study::Registration;
use toolkiln::eval::{Bench, Driver, ModelChoice, TaskFile};
use toolkiln::mcp::Layout;
use toolkiln::server::{LayoutChoice, block_on};
use toolkiln_model::{Model, ModelFlags};

use super::args::Source;
use super::{Exit, Outcome, terminal};

#[derive(Args)]
#[command(override_usage = "toolkiln evaluate [OPTIONS] [SPEC] <TASKS>")]
pub(super) struct Evaluate {
    #[command(flatten)]
    surface: SurfaceFlags,
    /// A file of tasks, in YAML or JSON
    tasks: Option<String>,
    /// A page for people, or the run as JSON
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also save the run as JSON, which `compare` reads
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Run as an arm of this registered comparison, or refuse to
    #[arg(long, value_name = "FILE")]
    registration: Option<PathBuf>,
    #[command(flatten)]
    driving: Driving,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Markdown,
    Json,
}

/// What decides the surface under test.
#[derive(Args)]
struct SurfaceFlags {
    /// How tools are offered [default: auto]
    #[arg(long, value_enum)]
    surface: Option<LayoutChoice>,
    #[command(flatten)]
    source: Source,
}

/// What plays the agent, and what answers it.
#[derive(Args)]
struct Driving {
    /// Send reads to the real API; everything else still goes to the mock
    #[arg(long)]
    live_reads: bool,
    /// The most answers that a model may take for one task
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..))]
    max_turns: u32,
    #[command(flatten)]
    model: ModelFlags,
}

impl Format {
    fn print(self, it: &(impl Serialize + ToString)) -> Outcome {
        match self {
            Self::Markdown => terminal::print_data(&it.to_string()),
            Self::Json => terminal::print_json(it),
        }
    }
}

impl Driving {
    /// None for replay. A model's flag without a model is a mistake, and no wish for replay.
    fn connect(
        &self,
        environment: fn(&str) -> Option<String>,
    ) -> Result<Option<(Model, ModelChoice)>, Diagnostic> {
        let flags = &self.model;
        if flags.model.is_none() && flags.model_url.is_none() && flags.provider.is_none() {
            return Ok(None);
        }
        let model = flags.connect_with(environment)?;
        let choice = ModelChoice {
            name: model.name().to_owned(),
            provider: model.provider(),
            endpoint: flags.model_url.as_deref().map(|url| Digest::of(url.trim_end_matches('/'))),
            temperature: flags.temperature,
            max_answer_tokens: flags.max_answer_tokens,
            max_turns: self.max_turns,
        };
        Ok(Some((model, choice)))
    }
}

fn driver(model: Option<&(Model, ModelChoice)>) -> Driver<'_> {
    model.map_or(Driver::Replay, |(model, choice)| Driver::Model(model, choice))
}

fn with_bench<T>(
    source: &Source,
    layout: Option<LayoutChoice>,
    live_reads: bool,
    work: impl for<'a> FnOnce(&'a Bench<'a>) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let project = source.open()?;
    let compilation = project.compile()?;
    if live_reads && compilation.lacks_server() {
        return Err(Diagnostic::error(
            "usage::flag",
            "--live-reads needs a server, and the description names none",
        )
        .help("add --base-url"));
    }
    let layout = match layout.unwrap_or_default() {
        LayoutChoice::Auto => None,
        LayoutChoice::Flat => Some(Layout::Flat),
        LayoutChoice::Search => Some(Layout::Search),
    };
    let settings = |state| {
        let mut settings = project.config.settings(state, "evaluation".to_owned());
        settings.logins_from = live_reads.then(toolkiln::state_dir);
        settings
    };
    work(&Bench::new(&compilation, layout, &settings, live_reads))
}

fn json_text(it: &impl Serialize) -> String {
    serde_json::to_string_pretty(it).unwrap_or_default() + "\n"
}

fn no_tasks() -> Diagnostic {
    Diagnostic::error("usage::tasks", "no file of tasks was named")
        .help("name one after SPEC; `toolkiln draft-tasks` has a model start one")
}

pub(super) fn run(args: &Evaluate) -> Outcome {
    let (source, words) = args.surface.source.and_words(&[&args.tasks], no_tasks)?;
    let file = TaskFile::read(Path::new(&words[0]))?;
    let registration = args.registration.as_deref().map(Registration::read).transpose()?;
    if let Some(out) = &args.out {
        // Before anything is spent. A slip here would also cost the tasks or the registration.
        if out.exists() && toolkiln::eval::Run::read(out).is_err() {
            let message = format!("`{}` is there, and is not a run", out.display());
            return Err(Diagnostic::error("usage::out", message).help("give --out another file"));
        }
        drop(toolkiln_disk::stage(out, "")?);
    }
    let model = args.driving.connect(|name| std::env::var(name).ok())?;
    let driver = driver(model.as_ref());
    let (mut run, stop) =
        with_bench(&source, args.surface.surface, args.driving.live_reads, |bench| {
            if let Some(registration) = &registration {
                registration.admit(&bench.conditions(&file, driver), &bench.arm())?;
            }
            block_on(bench.run(&file, driver, |task| {
                if model.is_some() {
                    terminal::say(&format!("{}: {}", text::one_line(&task.id), task.result()));
                }
            }))?
        })?;
    run.registration = registration.as_ref().map(Registration::digest);
    model.iter().for_each(|(model, _)| terminal::say(&model.spent().to_string()));
    stop.into_iter().for_each(|error| terminal::report(&error.into()));
    let saved = args.out.as_ref().map(|out| toolkiln::write_whole(out, json_text(&run)));
    args.format.print(&run)?;
    saved.transpose()?;
    Ok(if run.is_all_passed() { Exit::Done } else { Exit::Failed })
}
