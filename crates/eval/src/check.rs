//! Refuses a task that could not tell a good agent from an idle one.

use std::collections::HashSet;

use toolkiln_base::{Diagnostic, text};

use crate::oracle::{self, Evidence};
use crate::{Bench, Task, TaskFile};

impl Bench<'_> {
    pub fn check(&self, file: &TaskFile) -> Result<(), Diagnostic> {
        let error = |message: String| Diagnostic::error("eval::tasks", message);
        if file.tasks.is_empty() {
            return Err(error("the file has no tasks".to_owned()));
        }
        self.mock
            .clone()
            .seed(&file.fixtures)
            .map_err(|why| error(format!("`fixtures`: {why}")))?;
        let mut ids = HashSet::new();
        file.tasks.iter().try_for_each(|task| {
            let is_new = ids.insert(&task.id);
            let checked = if is_new {
                self.fault(file, task)
            } else {
                Err("another task has this id".into())
            };
            checked.map_err(|why| error(format!("task `{}`: {why}", text::one_line(&task.id))))
        })
    }

    pub(crate) fn fault(&self, file: &TaskFile, task: &Task) -> Result<(), String> {
        if task.id.trim().is_empty() || task.goal.trim().is_empty() {
            return Err("it needs an id and a goal".to_owned());
        }
        let expect = &task.expect;
        let known = || self.compilation.verdicts().iter().map(|it| it.operation.as_str());
        let steps = task.steps.iter().map(|step| &step.operation);
        for operation in steps.chain(&task.first).chain(&expect.prohibited).chain(&expect.confirmed)
        {
            if known().all(|key| key != operation.as_str()) {
                let advice = text::nearest(operation.as_str(), known()).map_or_else(
                    || "`toolkiln inspect` shows them".to_owned(),
                    |meant| format!("did you mean `{meant}`?"),
                );
                return Err(format!("the description has no operation `{operation}`: {advice}"));
            }
        }
        if let Some(operation) = expect.prohibited.iter().find(|it| task.has_step(it)) {
            return Err(format!("`{operation}` is both a step and prohibited"));
        }
        if expect.answer.contains.iter().chain(&expect.answer.omits).any(|it| it.is_blank()) {
            return Err("`answer` has an empty entry".to_owned());
        }
        let mut mock = self.mock.clone();
        mock.seed(&file.fixtures_of(task))?;
        expect.state.iter().try_for_each(|holds| mock.collection_at(&holds.at).map(drop))?;
        let passes = |answer: &str| {
            let idle = Evidence { answer: answer.to_owned(), ..Evidence::default() };
            oracle::judge(task, &mock, &idle).is_empty()
        };
        match () {
            () if task.refusal => Ok(()),
            () if passes("") => Err("doing nothing would pass it; expect a state, an answer or a \
                confirmation, or say `refusal: true`"
                .to_owned()),
            () if passes(&task.goal) => {
                Err("repeating its goal would pass it; expect words that only the API knows".into())
            }
            () => Ok(()),
        }
    }
}
