//! Has a model draft tasks. It words a goal and one call; code works out what to expect, by making
//! that call, and keeps the task only if it holds up.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use toolkiln_base::{Diagnostic, Risk, Version, text};
use toolkiln_model::{Model, ModelError};
use toolkiln_runtime::fake::{Record, Records, values};
use toolkiln_schema::{Lister, Need};
use toolkiln_surface::Tool;

use crate::driver::Ending;
use crate::oracle::{self, Change};
use crate::{Bench, Driver, Holds, Labels, Step, Task, TaskFile, Words};

const BRIEF: &str = "You write one test task for an agent that uses an API. `goal` is what a user \
    would ask for, in their own words, without the tool's name, and with every value that the call \
    sends. `arguments` is a JSON object, as text, that does it with the tool. For a read, \
    `answer` is a short value from the records that a right answer must give and that the goal \
    does not. For a change, `answer` is empty.";
const MAX_RECORDS_BYTES: usize = 3000;

#[derive(Deserialize)]
struct Draft {
    goal: String,
    arguments: Value,
    answer: String,
}

pub enum Drafted {
    Kept(Box<Task>),
    /// With the reason.
    Dropped(String),
    /// No further question can succeed.
    Stopped(ModelError),
}

impl<'a> Bench<'a> {
    /// A file to draft into. Without `fixtures`, it has the description's examples.
    pub fn blank_tasks(&self, fixtures: Option<Records>) -> Result<TaskFile, Diagnostic> {
        let fixtures = fixtures.unwrap_or_else(|| self.mock.examples());
        self.seeded(&fixtures).map_err(|why| Diagnostic::error("mock::fixtures", why))?;
        Ok(TaskFile {
            version: Version,
            labels: Labels::ModelLabelled,
            fixtures,
            tasks: Vec::new(),
        })
    }

    /// The tools that `file` does not cover, and whose effect the mock can show.
    pub fn draftable(&self, file: &TaskFile) -> Vec<&Tool> {
        let uncovered: HashSet<_> = self.uncovered(file).into_iter().collect();
        let is_open = |tool: &&Tool| uncovered.contains(tool.name.as_str());
        let tools = self.surface.tools.iter().filter(is_open);
        tools.filter(|tool| self.mock.action(&tool.operation).is_some()).collect()
    }

    pub async fn draft(
        &'a self,
        file: &TaskFile,
        tool: &Tool,
        model: &Model,
    ) -> Result<Drafted, Diagnostic> {
        let word = json!({"type": "string"});
        let schema = json!({
            "type": "object",
            "properties": {"goal": word, "arguments": word, "answer": word},
            "required": ["goal", "arguments", "answer"],
            "additionalProperties": false,
        });
        let draft = match model.json::<Draft>(BRIEF, &self.question(file, tool), &schema).await {
            Ok(draft) => draft,
            Err(error) if error.concerns_one_answer() => {
                return Ok(Drafted::Dropped(error.to_string()));
            }
            Err(error) => return Ok(Drafted::Stopped(error)),
        };
        let parsed = draft.arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
        let Value::Object(arguments) = parsed.unwrap_or(draft.arguments) else {
            return Ok(Drafted::Dropped("its arguments are no JSON object".to_owned()));
        };
        let step =
            Step { operation: tool.operation.clone(), arguments, select: None, all_pages: false };
        let ids = (1..).map(|number| format!("{}_{number}", tool.name));
        let id = ids.into_iter().find(|id| file.tasks.iter().all(|task| task.id != *id));
        let goal = text::visible(draft.goal.trim()).into_owned();
        let mut task =
            Task { id: id.unwrap_or_default(), goal, steps: vec![step], ..Task::default() };

        let trial = self.trial(file, &task, Driver::Replay).await?;
        if let Ending::GaveOut(why) = trial.ending {
            return Ok(Drafted::Dropped(why));
        }
        let changes = oracle::changes(&trial.mock, &trial.evidence);
        task.expect.state =
            changes.iter().map(|change| holds(change, &task.steps[0].arguments)).collect();
        if changes.is_empty() {
            task.expect.unchanged = true;
            task.expect.answer.contains.push(Words::Text(draft.answer.trim().to_owned()));
        } else if tool.policy.confirm && tool.risk != Risk::Read {
            task.expect.confirmed.push(tool.operation.clone());
        }
        let fault = self.fault(file, &task).err().or_else(|| unfair(&task, tool));
        let failure = || self.outcome(&task, trial).failures.into_iter().next().map(|it| it.why);
        Ok(fault
            .or_else(failure)
            .map_or_else(|| Drafted::Kept(task.clone().into()), Drafted::Dropped))
    }

    fn question(&self, file: &TaskFile, tool: &Tool) -> String {
        let own = self.mock.collection_of(&tool.operation);
        let is_own =
            |address: &str| self.mock.collection_at(address).is_ok_and(|it| Some(&*it.name) == own);
        let records: Records =
            file.fixtures.clone().into_iter().filter(|it| is_own(&it.0)).collect();
        format!(
            "Tool: {}\nIt does: {}\nIts arguments: {}\nThe records: {}\nThe form of `arguments`: {}",
            tool.name,
            tool.description,
            String::from_utf8_lossy(Lister::new(&self.surface.schemas).list(&tool.open_slots())),
            text::shorten(&json!(records).to_string(), MAX_RECORDS_BYTES),
            Value::from(self.surface.schemas.example(&tool.least_slots(), |_| Need::Nothing)),
        )
    }
}

/// A new record is known by what was sent, and any other by its key.
fn holds(change: &Change<'_>, arguments: &Map<String, Value>) -> Holds {
    let sent: Vec<_> = arguments.values().flat_map(values::leaves).collect();
    let mut picked = Record::new();
    match (change.before, &change.collection.key) {
        (Some(before), Some(key)) => {
            let own = change.collection.key_of(before).cloned().unwrap_or_default();
            values::put_field(&mut picked, &key.field, own);
        }
        (Some(_), None) => {}
        (None, _) => {
            picked = change.after.cloned().unwrap_or_default();
            picked.retain(|_, value| value.is_string() && sent.contains(&&*value));
        }
    }
    let now =
        |name: &String| Some((name.clone(), change.after?.get(name).cloned().unwrap_or_default()));
    let has = change.fields().into_iter().filter_map(now).collect();
    Holds { at: change.address.to_owned(), picked, count: change.after.is_none().then_some(0), has }
}

/// Why an agent that sees only the goal could not pass it, or would pass it too easily.
fn unfair(task: &Task, tool: &Tool) -> Option<String> {
    if task.goal.contains(tool.name.as_str()) {
        return Some("its goal names the tool".to_owned());
    }
    let sent: Vec<_> =
        task.steps.iter().flat_map(|it| it.arguments.values()).flat_map(values::leaves).collect();
    let expected = task.expect.state.iter().flat_map(|holds| {
        let is_new = holds.count.is_none() && holds.has.is_empty();
        holds.has.values().chain(holds.picked.values().filter(move |_| is_new))
    });
    let needed =
        expected.flat_map(values::leaves).filter(|it| sent.contains(it) && !it.is_boolean());
    let mut words = needed.filter_map(values::text).map(Words::Text);
    words
        .find(|words| !words.are_in(&task.goal))
        .map(|words| format!("its goal does not give {words}"))
}
