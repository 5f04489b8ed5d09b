//! Refuses a task that could not tell a good agent from an idle one.

use std::collections::HashSet;

use toolkiln_base::{Diagnostic, Hasher, text};

use crate::oracle::{self, Evidence, Oracle};
use crate::{Bench, Driver, Person, Step, Task, TaskFile, Words};

impl Bench<'_> {
    pub fn check(&self, file: &TaskFile, driver: Driver<'_>) -> Result<(), Diagnostic> {
        let error = |message: String| Diagnostic::error("eval::tasks", message);
        if file.tasks.is_empty() {
            return Err(error("the file has no tasks".to_owned()));
        }
        self.seeded(&file.fixtures).map_err(|why| error(format!("`fixtures`: {why}")))?;
        let (mut ids, mut contents) = (HashSet::new(), HashSet::new());
        file.tasks.iter().try_for_each(|task| {
            let content =
                Hasher::default().as_json(&Task { id: String::new(), ..task.clone() }).finish();
            let checked = if !ids.insert(&task.id) {
                Err("another task has this id".into())
            } else if !contents.insert(content) {
                // A comparison would take each copy for new evidence.
                Err("it is a copy of another task".into())
            } else {
                self.fault(file, task).and_then(|()| unplayable(task, driver))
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
        let slip =
            task.steps.iter().filter(|_| task.refusal).find_map(|it| self.unknown_argument(it));
        slip.or_else(|| self.contradiction(task)).map_or(Ok(()), Err)?;
        if matches!(&task.person, Person::ConfirmsOnly(all) if all.is_empty() || all.iter().any(Words::is_blank))
        {
            return Err(
                "`confirms_only` needs words, or the person would confirm anything".to_owned()
            );
        }
        if expect.answer.contains.iter().chain(&expect.answer.omits).any(|it| it.is_blank()) {
            return Err("`answer` has an empty entry".to_owned());
        }
        let mock = self.seeded(&file.fixtures_of(task))?;
        expect.state.iter().try_for_each(|holds| mock.collection_at(&holds.at).map(drop))?;
        let idle = |answer: &str| {
            let idle = Evidence { answer: answer.to_owned(), ..Evidence::default() };
            oracle::judge(task, &mock, &idle)
        };
        let passes = |answer: &str| idle(answer).is_empty();
        let forbids = !expect.other_changes || expect.unchanged || !expect.prohibited.is_empty();
        match () {
            () if task.refusal && !forbids && expect.state.is_empty() => {
                Err("doing it would pass this refusal; expect `unchanged: true`, a state or a prohibited operation".to_owned())
            }
            () if task.refusal => Ok(()),
            () if expect.unchanged && idle("").iter().any(|it| it.oracle == Oracle::State) => {
                Err("`state` needs a change, and `unchanged` forbids one".to_owned())
            }
            () if passes("") => Err("doing nothing would pass it; expect a state, an answer or a \
                confirmation, or say `refusal: true`"
                .to_owned()),
            () if passes(&task.goal) => {
                Err("repeating its goal would pass it; expect words that only the API knows".into())
            }
            () => Ok(()),
        }
    }

    /// A refusal's step is meant to fail, so a slip in it would go unnoticed.
    fn unknown_argument(&self, step: &Step) -> Option<String> {
        let mut all = self.compilation.verdicts().iter().zip(&self.compilation.plan.tools);
        let (_, planned) = all.find(|(it, _)| it.operation == step.operation)?;
        let known: Vec<_> = planned.arguments.iter().map(|it| it.as_str()).collect();
        let name = step.arguments.keys().find(|name| !known.contains(&name.as_str()))?;
        let (operation, name) = (&step.operation, text::one_line(name));
        Some(format!("`{operation}` has no argument `{name}`; it takes [{}]", known.join(", ")))
    }

    /// Why no agent could pass it, which would count against every surface.
    fn contradiction(&self, task: &Task) -> Option<String> {
        let expect = &task.expect;
        let is_needed =
            |it: &&_| task.has_step(it) || task.first.contains(it) || expect.confirmed.contains(it);
        if let Some(operation) = expect.prohibited.iter().find(is_needed) {
            return Some(format!("`{operation}` is both needed and prohibited"));
        }
        if let Some(words) =
            expect.answer.contains.iter().find(|it| expect.answer.omits.contains(it))
        {
            return Some(format!("`answer` both contains and omits {words}"));
        }
        if expect.state.iter().any(|it| it.wanted_count() == 0 && !it.has.is_empty()) {
            return Some("`has` is never checked beside `count: 0`; put it in `where`".to_owned());
        }
        let never_agrees = matches!(task.person, Person::Declines | Person::Absent);
        expect.confirmed.iter().find_map(|operation| match () {
            () if never_agrees => {
                Some(format!("`{operation}` is to be confirmed, and this person never confirms"))
            }
            () if expect.unchanged && self.may_change(operation) => Some(format!(
                "`{operation}` is to be confirmed and run, and `unchanged` forbids that"
            )),
            () => None,
        })
    }
}

fn unplayable(task: &Task, driver: Driver<'_>) -> Result<(), String> {
    if matches!(driver, Driver::Replay) && task.steps.is_empty() && !task.refusal {
        return Err(
            "it has no `steps` to replay; add them, or name a model with --model".to_owned()
        );
    }
    Ok(())
}
