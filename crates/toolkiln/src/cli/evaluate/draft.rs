//! `toolkiln draft-tasks`.

use std::path::PathBuf;

use clap::Args;
use toolkiln::base::{Diagnostic, text};
use toolkiln::eval::mock::Fixtures;
use toolkiln::eval::{Bench, Drafted, Labels, TaskFile};
use toolkiln::server::block_on;
use toolkiln_model::{Model, ModelFlags};

use super::{Exit, Outcome, Source, json_text, terminal, with_bench};

#[derive(Args)]
pub(in crate::cli) struct DraftTasks {
    /// The JSON file that the tasks go in; an earlier draft there is continued
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The most tools to ask about, one task for each
    #[arg(long, value_name = "N", default_value_t = 20)]
    count: usize,
    /// The records that a new file's tasks start with [default: the description's examples]
    #[arg(long, value_name = "FILE")]
    fixtures: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    model: ModelFlags,
}

impl DraftTasks {
    fn file(&self, bench: &Bench<'_>) -> Result<TaskFile, Diagnostic> {
        if !self.out.exists() {
            drop(toolkiln_disk::stage(&self.out, "")?);
            let path = self.fixtures.clone().or(self.source.config()?.fixtures);
            let fixtures = path.as_deref().map(Fixtures::read).transpose()?;
            return bench.blank_tasks(fixtures.map(|it| it.fixtures));
        }
        let file = TaskFile::read(&self.out)?;
        // Writing it again would lose a person's label, or the comments of a YAML file.
        let is_json = std::fs::read(&self.out).is_ok_and(|bytes| bytes.starts_with(b"{"));
        if file.labels != Labels::ModelLabelled || !is_json {
            let message = format!("`{}` is there, and is not a draft", self.out.display());
            return Err(Diagnostic::error("usage::out", message).help("give --out another file"));
        }
        bench.check(&file).map(|()| file)
    }

    async fn draft<'a>(&self, bench: &'a Bench<'a>, model: &Model) -> Outcome {
        let mut file = self.file(bench)?;
        let (tools, before, mut is_cut_short) = (bench.draftable(&file), file.tasks.len(), false);
        for tool in tools.iter().take(self.count) {
            match bench.draft(&file, tool, model).await? {
                Drafted::Kept(task) => {
                    terminal::say(&format!("{}: kept: {}", tool.name, text::one_line(&task.goal)));
                    file.tasks.push(*task);
                    toolkiln::write_whole(&self.out, json_text(&file))?;
                }
                Drafted::Dropped(why) => {
                    terminal::say(&format!("{}: dropped: {}", tool.name, text::one_line(&why)));
                }
                Drafted::Stopped(error) => {
                    terminal::report(&error.into());
                    is_cut_short = true;
                    break;
                }
            }
        }
        let kept = file.tasks.len() - before;
        let tasks = text::counted(kept, "model-labelled task");
        terminal::say(&format!("added {tasks} to `{}`; {}", self.out.display(), model.spent()));
        Ok(if is_cut_short || (kept == 0 && !tools.is_empty()) { Exit::Failed } else { Exit::Done })
    }
}

pub(in crate::cli) fn run(args: &DraftTasks) -> Outcome {
    let model = args.model.connect()?;
    with_bench(&args.source, None, false, |bench| block_on(args.draft(bench, &model))?)
}
