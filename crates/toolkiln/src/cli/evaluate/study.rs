//! `toolkiln register` and `toolkiln compare`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, FromArgMatches};
use toolkiln::base::{Diagnostic, Version};
use toolkiln::eval::study::{Registered, Registration, Threshold};
use toolkiln::eval::{Run, TaskFile};

use super::{
    Driving, Exit, Format, Outcome, SurfaceFlags, driver, json_text, terminal, with_bench,
};
use crate::cli::args::invalid;

#[derive(Args)]
pub(in crate::cli) struct Register {
    /// An OpenAPI, Swagger or WSDL file, or the URL of one
    spec: PathBuf,
    /// A file of tasks, in YAML or JSON
    tasks: PathBuf,
    /// Why the treatment should pass more tasks than the control
    #[arg(long, value_name = "TEXT")]
    hypothesis: String,
    /// The flags of `evaluate` that make the first surface, such as '--overlay overlay.json --planner baseline'
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    control: String,
    /// Those that make the surface that should do better
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    treatment: String,
    /// The p-value must be below this
    #[arg(long, value_name = "LEVEL", default_value_t = 0.05)]
    alpha: f64,
    /// The share of tasks that pass must rise by at least this, such as 0.1
    #[arg(long, value_name = "SHARE", default_value_t = 0.0)]
    min_gain: f64,
    /// Where the registration goes; it never replaces another
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    driving: Driving,
}

#[derive(Args)]
pub(in crate::cli) struct Compare {
    /// What `register` wrote
    registration: PathBuf,
    /// What `evaluate --out` wrote for one arm
    run: PathBuf,
    /// And for the other
    other_run: PathBuf,
    /// A page for people, or the finding as JSON
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Register {
    fn surface(&self, flag: &'static str, line: &str) -> Result<SurfaceFlags, Diagnostic> {
        let words = shlex::split(line).ok_or("a quote is not closed").map_err(invalid(flag))?;
        let words = words.into_iter().map(OsString::from).chain([self.spec.clone().into()]);
        let command = SurfaceFlags::augment_args(clap::Command::new(flag).no_binary_name(true));
        let parsed = command.try_get_matches_from(words);
        let parsed = parsed.and_then(|matches| SurfaceFlags::from_arg_matches(&matches));
        // The parser's own message could repeat a header's secret.
        parsed.map_err(|error| {
            invalid(flag)(error.kind())
                .help("it takes the flags of `evaluate` that decide a surface")
        })
    }
}

pub(in crate::cli) fn register(args: &Register) -> Outcome {
    let file = TaskFile::read(&args.tasks)?;
    // The model is only named here, and is sent nothing, so it needs no key.
    let model = args.driving.connect(|_| Some("unused".to_owned()))?;
    let arm = |flag, line: &str| {
        let SurfaceFlags { surface, source } = args.surface(flag, line)?;
        let layout = surface.and_then(|it| clap::ValueEnum::to_possible_value(&it));
        let more: Vec<_> = layout.iter().flat_map(|it| ["--surface", it.get_name()]).collect();
        // Spelled anew, which leaves out any header.
        let flags = source.command("evaluate", &more).replacen("toolkiln evaluate ", "", 1);
        with_bench(&source, surface, args.driving.live_reads, |bench| {
            bench.check(&file, driver(model.as_ref()))?;
            Ok((
                Registered { flags, arm: bench.arm() },
                bench.conditions(&file, driver(model.as_ref())),
            ))
        })
    };
    let (control, conditions) = arm("--control", &args.control)?;
    let (treatment, same) = arm("--treatment", &args.treatment)?;
    let threshold = Threshold { alpha: args.alpha, min_gain: args.min_gain };
    let hypothesis = args.hypothesis.clone();
    let registration =
        Registration { version: Version, hypothesis, threshold, conditions, control, treatment }
            .checked()?;
    registration.admit(&same, &registration.treatment.arm)?;
    toolkiln::write_once(&args.out, json_text(&registration))?;
    let least = threshold.least_differences();
    if file.tasks.len() < least {
        terminal::say(&format!(
            "warning: with fewer than {least} tasks, every result is inconclusive"
        ));
    }
    terminal::say("Commit it, then run `evaluate` for each arm with --registration and --out.");
    terminal::print_data(&registration.digest().to_string())
}

pub(in crate::cli) fn compare(args: &Compare) -> Outcome {
    let runs = [Run::read(&args.run)?, Run::read(&args.other_run)?];
    args.format.print(&Registration::read(&args.registration)?.compare(runs)?)?;
    Ok(Exit::Done)
}
