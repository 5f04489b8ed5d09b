//! The commands that evaluate, and those that ask a model. The model answers at once.

use serde_json::json;

use crate::Result;
use crate::inputs::{Format, Resource, records};
use crate::rig::{Finding, Lab, Site, Table, verify};

const TASKS: usize = 23;
const REGISTER: &str = "register $SPEC tasks.json --hypothesis 'Search helps' \
    --control '$APPROVED --surface flat' --treatment '$APPROVED --surface search' --out";

/// The usual description with `tasks.json`, in which each task creates a record.
fn with_tasks(lab: &Lab) -> Result<Site<'_>> {
    let site = Site::of(lab, lab.usual(Format::Json))?;
    let task = |at| {
        let resource = Resource::nth(at);
        let operation = format!("POST {}", resource.path());
        json!({
            "id": format!("add-{at}"),
            "goal": format!("Add a {} called Oak.", resource.phrase()),
            "steps": [{"operation": operation, "arguments": {"body": {"name": "Oak"}}}],
            "expect": {
                "state": [{"at": resource.path(), "where": {"name": "Oak"}}],
                "confirmed": [operation],
            },
        })
    };
    let count = lab.size(TASKS);
    let tasks: Vec<_> = (0..count).map(task).collect();
    let fixtures = records::fixtures(count, 11, lab.seed);
    let file =
        json!({"version": 1, "labels": "model-labelled", "fixtures": fixtures, "tasks": tasks});
    site.write("tasks.json", file)?;
    Ok(site)
}

pub(super) fn rows(lab: &Lab, table: &mut Table) -> Result {
    let tasks = lab.size(TASKS);
    table.row("cli/evaluate", || {
        let site = with_tasks(lab)?;
        // It exits with 1 unless every task passes.
        let measure = site.time("evaluate $APPROVED tasks.json --format json", |ran| {
            ran.prints(r#""id": "add-"#, tasks)
        })?;
        Ok(Finding::new(format!("{site}, {tasks} tasks"), measure))
    })?;
    table.row("cli/register", || {
        let site = with_tasks(lab)?;
        site.finding(&format!("{REGISTER} new/study.json"), |_| {
            let study = site.read("new/study.json")?;
            verify(study.contains("Search helps"), "the hypothesis", study)
        })
    })?;
    table.row("cli/compare", || {
        let site = with_tasks(lab)?;
        site.ok(&format!("{REGISTER} study.json"))?;
        for arm in ["flat", "search"] {
            let flags = format!("--surface {arm} --registration study.json --out {arm}.json");
            site.ok(&format!("evaluate $APPROVED tasks.json {flags}"))?;
        }
        let line = "compare study.json flat.json search.json --format json";
        let measure = site.time(line, |ran| ran.says("inconclusive"))?;
        Ok(Finding::new(format!("{tasks} tasks"), measure))
    })?;

    let model = format!("--model scripted --model-url {}/model/v1", lab.api.origin);
    table.row("cli/draft-tasks", || {
        let site = with_tasks(lab)?;
        let line = format!(
            "draft-tasks $APPROVED {model} --fixtures tasks.json --count 1 --out new/it.json"
        );
        site.finding(&line, |_| {
            let drafted = site.read("new/it.json")?;
            verify(drafted.contains("the first one called"), "the drafted task", drafted)
        })
    })?;
    table.row("cli/curate", || {
        let site = Site::of(lab, lab.usual(Format::Json))?;
        site.finding(&format!("curate $API --overlay new/it.json {model}"), |_| {
            let rated = site.read("new/it.curation.json")?.matches("usefulness").count();
            verify(rated == site.recipe.operations(), "a rating for each tool", rated)
        })
    })
}
