//! Asks a model about the tools, a few at a time, and keeps each answer as it comes.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroUsize;

use clap::Args;
use toolkiln::base::{Diagnostic, text, words};
use toolkiln::compile::Compilation;
use toolkiln::compile::decide::Selection;
use toolkiln::curate::{Curation, Question, Vetted, vet};
use toolkiln::plan::{Kind, Planner};
use toolkiln::server::block_on;
use toolkiln::{CurationFile, Project};
use toolkiln_model::{Model, ModelFlags};

use super::args::Source;
use super::{Exit, Outcome, terminal};

#[derive(Args)]
#[command(
    after_help = "Run it again to go on where it stopped. Nothing changes until `toolkiln accept --curated`."
)]
pub(super) struct Curate {
    /// The most tools to be left with; 0 for no limit [default: the last run's]
    #[arg(long, value_name = "TOOLS")]
    budget: Option<usize>,
    /// Ask only about this group
    #[arg(long)]
    group: Vec<String>,
    /// The most tools in one request
    #[arg(long, value_name = "TOOLS", default_value = "12")]
    batch: NonZeroUsize,
    /// Also ask about the tools that have an answer already
    #[arg(long)]
    again: bool,
    /// Print what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    model: ModelFlags,
}

fn say(line: &str) {
    terminal::say(&text::one_line(line));
}

pub(super) fn run(args: &Curate) -> Outcome {
    let config = args.source.config()?;
    if config.planner == Planner::Baseline {
        return Err(Diagnostic::error("usage::planner", "the baseline planner takes no proposals")
            .help("add --planner semantic"));
    }
    let file = CurationFile::of(&config)?;
    // The overlay is not held while the model works, so that reviewers need not wait.
    let (project, _) = Project::open_to_decide(config)?;
    let compilation = project.compile()?;
    let set_budget = |curation: &mut Curation| {
        curation.budget = args.budget.map_or(curation.budget, NonZeroUsize::new);
    };
    let mut curation = file.read()?;
    set_budget(&mut curation);
    let (system, questions) =
        (Question::system(&compilation, &curation), questions(args, &compilation, &curation)?);
    if args.dry_run {
        let users = questions.iter().map(|question| question.user(&compilation));
        say(&format!("would make {}", text::counted(questions.len(), "request")));
        return terminal::print_data(
            &Vec::from_iter([system].into_iter().chain(users)).join("\n\n"),
        );
    }
    let model = (!questions.is_empty()).then(|| args.model.connect()).transpose()?;
    // Writing first shows that answers can be kept before any is paid for.
    file.update(set_budget)?;
    let mut outcome = Ok(Exit::Done);
    if let Some(model) = &model {
        outcome = block_on(ask(model, &system, questions, &compilation, &file))?;
        say(&format!("used {}", model.spent()));
    }
    let curation = file.read()?;
    terminal::print(&summary(args, &vet(&compilation, &curation), curation.budget))?;
    outcome
}

fn questions(
    args: &Curate,
    compilation: &Compilation<'_>,
    curation: &Curation,
) -> Result<VecDeque<Question>, Diagnostic> {
    if !args.group.is_empty() {
        Selection { groups: args.group.clone(), ..Selection::default() }.apply(compilation)?;
    }
    let groups: Vec<_> = args.group.iter().map(|group| words::snake(group)).collect();
    let nothing = Curation::default();
    let open =
        Question::open(compilation, if args.again { &nothing } else { curation }, args.batch);
    Ok(open.into_iter().filter(|it| groups.is_empty() || groups.contains(&it.group)).collect())
}

/// An answer that cannot be used fails the run, and stops nothing.
async fn ask(
    model: &Model,
    system: &str,
    mut questions: VecDeque<Question>,
    compilation: &Compilation<'_>,
    file: &CurationFile,
) -> Outcome {
    let tools = text::counted(questions.iter().map(Question::tools).sum(), "tool");
    say(&format!("asking {} at {} about {tools}", model.name(), model.origin()));
    let (mut asked, mut exit) = (0, Exit::Done);
    while let Some(question) = questions.pop_front() {
        asked += 1;
        let tools = text::counted(question.tools(), "tool");
        say(&format!("[{asked}/{}] {}: {tools}", asked + questions.len(), question.group));
        let (user, schema) = (question.user(compilation), question.schema(compilation));
        match (model.json(system, &user, &schema).await, question.halves()) {
            (Ok(answer), _) => {
                let reading = question.read(compilation, model.name(), answer);
                reading.faults.iter().for_each(|fault| say(&format!("  malformed: {fault}")));
                if reading.advice.len() < question.tools() {
                    exit = Exit::Failed;
                }
                file.update(|curation| curation.advice.extend(reading.advice))?;
            }
            (Err(error), Some(halves)) if error.is_too_long() => {
                say(&format!("  {error}; asking in two halves"));
                halves.into_iter().rev().for_each(|half| questions.push_front(half));
            }
            (Err(error), _) if error.concerns_one_answer() || error.is_too_long() => {
                say(&format!("  {error}"));
                exit = Exit::Failed;
            }
            (Err(error), _) => return Err(error.into()),
        }
    }
    Ok(exit)
}

fn summary(args: &Curate, vetted: &Vetted, budget: Option<NonZeroUsize>) -> String {
    let Vetted { proposals, refusals, unanswered, tools: (now, after) } = vetted;
    let mut lines: Vec<_> = refusals.iter().map(ToString::to_string).collect();
    let mut kinds = BTreeMap::<Kind, usize>::new();
    proposals.iter().for_each(|it| *kinds.entry(it.change.kind()).or_default() += 1);
    let kinds: String = kinds.iter().map(|(kind, count)| format!("; {kind} {count}")).collect();
    lines.push(format!(
        "{}, {} refused{kinds}",
        text::counted(proposals.len(), "open proposal"),
        refusals.len()
    ));
    let limit = match budget.map(NonZeroUsize::get) {
        None => String::new(),
        Some(budget) if *after <= budget => format!(", within the budget of {budget}"),
        Some(budget) if *unanswered > 0 => {
            format!("; the budget of {budget} applies once every tool has an answer")
        }
        Some(budget) => {
            format!(", over the budget of {budget}: reviewers have listed or combined the rest")
        }
    };
    lines.push(format!(
        "{} now, {after} with all of them accepted{limit}",
        text::counted(*now, "tool")
    ));
    if *unanswered > 0 {
        let tools = text::counted(*unanswered, "tool");
        lines.push(format!("no answer yet for {tools}; run `toolkiln curate` again to go on"));
    }
    if !proposals.is_empty() {
        lines.push(format!("next: {}", args.source.command("review", &["--curated"])));
    }
    lines.iter().map(|line| format!("{}\n", text::one_line(line))).collect()
}
