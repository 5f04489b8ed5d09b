//! The commands that help a reviewer: `explain`, `review`, `report` and `diff`.

use std::path::PathBuf;

use clap::builder::styling::Style;
use clap::{Args, ValueEnum};
use toolkiln::base::{Diagnostic, Digest, text};
use toolkiln::compile::{Compilation, compile};
use toolkiln::plan::Kind;
use toolkiln::review::{self, Changes, Commands};
use toolkiln::{CurationFile, Project, reviewed_contracts, write_once};

use super::args::{Source, no_tool, proposal_kind};
use super::decide::review_mark;
use super::{Exit, Outcome, terminal};

#[derive(Args)]
#[command(override_usage = "toolkiln explain [OPTIONS] [SPEC] <TOOL> [FIELD]")]
pub(super) struct Explain {
    #[command(flatten)]
    source: Source,
    /// The tool, or its operation
    tool: Option<String>,
    /// One value, such as risk or name, or an argument, such as body.amount
    field: Option<String>,
}

#[derive(Args)]
pub(super) struct Review {
    /// Show only the proposals of this kind, each with its reason
    #[arg(long, value_parser = proposal_kind())]
    kind: Vec<Kind>,
    /// Show what `toolkiln curate` got from a model, in full
    #[arg(long)]
    curated: bool,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
pub(super) struct Report {
    /// The folder to write the page in
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
pub(super) struct Diff {
    /// Compare with this older description, a file or a URL, and not with what was reviewed
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// Text for a terminal, Markdown for a pull request, or JSON
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Markdown,
    Json,
}

pub(super) fn explain(args: &Explain) -> Outcome {
    let (source, words) = args.source.and_words(&[&args.tool, &args.field], no_tool)?;
    let project = source.open()?;
    let compilation = project.compile_curated()?;
    let bold = Style::new().bold();
    let mut lines = Vec::new();
    for entry in review::explain(
        &compilation,
        compilation.position(&words[0])?,
        words.get(1).map(String::as_str),
    )? {
        lines.push(format!(
            "{bold}{}{bold:#}: {}",
            text::one_line(&entry.field),
            text::one_line(&entry.value)
        ));
        for ground in &entry.grounds {
            lines.push(format!("  {}", text::one_line(&ground.why)));
            lines.extend(
                ground
                    .origin
                    .and_then(|origin| project.api.provenance.excerpt(origin))
                    .as_ref()
                    .map(terminal::render_excerpt),
            );
        }
        lines.push(String::new());
    }
    terminal::print(&lines.join("\n"))
}

pub(super) fn review(args: &Review) -> Outcome {
    let project = args.source.open()?;
    let compilation = project.compile_curated()?;
    if args.curated || args.kind == [Kind::Description] {
        CurationFile::of(&project.config)?;
        project.vet(&compilation)?.refusals.iter().for_each(|it| terminal::say(&it.to_string()));
        let commands = commands(&args.source, &project);
        return terminal::print_data(&review::curated(&compilation, &args.kind, &commands));
    }
    if !args.kind.is_empty() {
        let commands = commands(&args.source, &project);
        return terminal::print_data(&review::proposals(&compilation, &args.kind, &commands));
    }
    terminal::print_data(&review::markdown(
        &compilation,
        &since_review(&project, &compilation)?,
        &commands(&args.source, &project),
    ))
}

pub(super) fn report(args: &Report) -> Outcome {
    let project = args.source.open()?;
    let compilation = project.compile_curated()?;
    let page = review::html(
        &compilation,
        &since_review(&project, &compilation)?,
        &commands(&args.source, &project),
    );
    let path = args.out.join(format!("toolkiln-report-{}.html", Digest::of(&page).short(16)));
    write_once(&path, page)?;
    terminal::print_data(&path.display().to_string())
}

pub(super) fn diff(args: &Diff) -> Outcome {
    let project = args.source.open()?;
    let compilation = project.compile()?;
    let (changes, fails) = match (&args.against, &project.config.overlay) {
        (Some(path), _) => {
            let old = project.config.read_other_description(path)?;
            // A tag or a scheme that the settings name may be new.
            let changes = Changes::between(
                &compile(&old, &project.overlay, &Default::default())?,
                &compilation,
            );
            let fails = !changes.tools.is_empty();
            (changes, fails)
        }
        (None, Some(_)) => {
            let changes = since_review(&project, &compilation)?;
            let fails = changes.tools.iter().any(|tool| tool.was_approved);
            (changes, fails)
        }
        (None, None) => {
            return Err(Diagnostic::error("usage::diff", "there is nothing to compare with")
                .help("add --overlay FILE or --against OLD"));
        }
    };
    match args.format {
        Format::Text => terminal::print_data(&changes.text()),
        Format::Markdown => terminal::print_data(&changes.markdown()),
        Format::Json => terminal::print_json(&changes),
    }?;
    Ok(if fails { Exit::Failed } else { Exit::Done })
}

fn since_review(project: &Project, compilation: &Compilation<'_>) -> Result<Changes, Diagnostic> {
    let reviewed = project.config.overlay.as_deref().map(reviewed_contracts).transpose()?;
    Ok(Changes::since_review(&reviewed.unwrap_or_default(), compilation))
}

fn commands(source: &Source, project: &Project) -> Commands {
    let mark = review_mark(project);
    let overlay: &[&str] =
        if project.config.overlay.is_none() { &["--overlay", "overlay.json"] } else { &[] };
    let deciding = |verb| source.command(verb, &[overlay, &["--reviewed", &mark]].concat());
    Commands {
        approve: deciding("approve"),
        reject: deciding("reject"),
        accept: deciding("accept"),
        review: source.command("review", &[]),
    }
}
