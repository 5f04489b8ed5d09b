//! Runs tasks through the real gate and runtime, each against a fresh fake.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::{Value, json};
use toolkiln_base::{Diagnostic, Hasher, OperationKey, Risk, Version, own_tool};
use toolkiln_compile::Compilation;
use toolkiln_mcp::{Finder, Layout};
use toolkiln_model::ModelError;
use toolkiln_runtime::fake::{Collection, Records};
use toolkiln_runtime::{
    AuditRecord, Fake, FakeRequest, Observer, QueuedCall, Response, Runtime, Settings,
};
use toolkiln_surface::Surface;

use crate::driver::{Ending, Usage};
use crate::mock::Mock;
use crate::oracle::{self, Evidence, Failure, Oracle};
use crate::session::{Offering, Session};
use crate::{Arm, Call, Conditions, Driver, Outcome, Run, Summary, Task, TaskFile, aim};

/// A surface under test.
pub struct Bench<'a> {
    pub(crate) compilation: &'a Compilation<'a>,
    pub(crate) surface: Arc<Surface>,
    pub(crate) mock: Mock,
    /// The mock without the examples that each task would drop.
    emptied: Mock,
    pub(crate) offering: OnceLock<Offering>,
    pub(crate) finder: Arc<OnceLock<Finder>>,
    layout: Layout,
    settings: &'a dyn Fn(PathBuf) -> Settings,
    live_reads: bool,
}

struct Shared {
    mock: Arc<Mock>,
    live_reads: bool,
}

impl Fake for Shared {
    fn answer(&self, request: &FakeRequest<'_>) -> Response {
        self.mock.answer(request)
    }

    fn lets_reads_through(&self) -> bool {
        self.live_reads
    }
}

#[derive(Default)]
struct Journal(Mutex<Vec<AuditRecord>>);

impl Observer for Journal {
    fn ended(&self, record: &AuditRecord) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(record.clone());
    }

    fn queued(&self, _: &QueuedCall) {}
}

/// One task as it went.
pub(crate) struct Trial {
    pub(crate) mock: Arc<Mock>,
    pub(crate) evidence: Evidence,
    pub(crate) ending: Ending,
    usage: Usage,
    listing_bytes: usize,
}

impl<'a> Bench<'a> {
    /// `settings` are the deployment's, with a given state folder. Without `layout`, the surface's
    /// size decides.
    pub fn new(
        compilation: &'a Compilation<'a>,
        layout: Option<Layout>,
        settings: &'a dyn Fn(PathBuf) -> Settings,
        live_reads: bool,
    ) -> Self {
        let (surface, mock) = (compilation.surface(), Mock::of(compilation));
        let layout = layout.unwrap_or_else(|| Layout::fitting(&[&surface]));
        let (surface, mut emptied) = (Arc::new(surface), mock.clone());
        emptied.empty();
        let (offering, finder) = Default::default();
        Self { compilation, surface, mock, emptied, offering, finder, layout, settings, live_reads }
    }

    /// A mock of its own that starts with `fixtures`.
    pub(crate) fn seeded(&self, fixtures: &Records) -> Result<Mock, String> {
        let mut mock = self.emptied.clone();
        mock.seed(fixtures).map(|()| mock)
    }

    pub fn arm(&self) -> Arm {
        let is_searched = self.layout == Layout::Search;
        let Settings { result_tokens, max_response_bytes, timeout, .. } =
            (self.settings)(PathBuf::new());
        let limits = (result_tokens, max_response_bytes, timeout);
        let digest =
            Hasher::default().as_json(&(as_known(&self.surface), is_searched, limits)).finish();
        Arm { is_searched, tools: self.surface.offers().count(), digest }
    }

    pub fn conditions(&self, file: &TaskFile, driver: Driver<'_>) -> Conditions {
        Conditions {
            toolkiln: env!("CARGO_PKG_VERSION").to_owned(),
            tasks: file.digest(),
            task_count: file.tasks.len(),
            labels: file.labels,
            mock: self.mock.digest(),
            model: if let Driver::Model(_, choice) = driver { Some(choice.clone()) } else { None },
            live_reads: self.live_reads,
        }
    }

    /// The error is what cut the run short. The tasks that it left have no result.
    pub async fn run(
        &'a self,
        file: &TaskFile,
        driver: Driver<'_>,
        mut progress: impl FnMut(&Outcome),
    ) -> Result<(Run, Option<ModelError>), Diagnostic> {
        self.check(file, driver)?;
        let (mut tasks, mut stop, mut listing_bytes) = (Vec::new(), None::<ModelError>, 0);
        for task in &file.tasks {
            if let Some(error) = &stop {
                tasks.push(Outcome::not_run(task, error));
                continue;
            }
            let trial = self.trial(file, task, driver).await?;
            listing_bytes = trial.listing_bytes;
            // One conversation may be too long for a model, and the next not.
            let is_local = |error: &ModelError| {
                matches!(error, ModelError::Refused { status: 400 | 413 | 422 | 500, .. })
            };
            if let Ending::Interrupted(error) = &trial.ending {
                stop = Some(error.clone()).filter(|error| !is_local(error));
            }
            tasks.push(self.outcome(task, trial));
            tasks.last().into_iter().for_each(&mut progress);
        }
        let run = Run {
            version: Version,
            service: self.surface.service.title.clone(),
            registration: None,
            conditions: self.conditions(file, driver),
            arm: self.arm(),
            summary: Summary::of(&tasks, listing_bytes),
            uncovered_tools: self.uncovered(file),
            tasks,
        };
        Ok((run, stop))
    }

    pub(crate) async fn trial(
        &'a self,
        file: &TaskFile,
        task: &Task,
        driver: Driver<'_>,
    ) -> Result<Trial, Diagnostic> {
        let failed = |why: String| Diagnostic::error("eval::start", why);
        let mut mock = self.seeded(&file.fixtures_of(task)).map_err(failed)?;
        if self.live_reads {
            mock.open_every_key();
        }
        let mock = Arc::new(mock);
        // So that no task meets another's budgets or confirmations, or the user's own.
        let state =
            tempfile::tempdir().map_err(|it| failed(format!("no folder for state: {it}")))?;
        let (mut settings, journal) =
            ((self.settings)(state.path().into()), Arc::<Journal>::default());
        settings.fake = Some(Box::new(Shared { mock: mock.clone(), live_reads: self.live_reads }));
        settings.observer = Some(journal.clone());
        // The scripted person is the only one there is, and a team's store is not to be spent from.
        (settings.operator_confirms, settings.approvers, settings.store) = (false, None, None);
        settings.audit.take_if(|_| !self.live_reads);
        let runtime = Runtime::new(self.surface.clone(), settings)
            .map_err(|error| failed(format!("cannot open the audit file: {error}")))?;

        let person = task.person.clone();
        let mut session = Session::open(self, runtime.clone(), self.layout, person).await?;
        let (ending, usage) = driver.drive(task, &mut session, (&runtime, self.layout)).await;
        let listing_bytes = session.offering.bytes;
        let (calls, yeses) = session.close().await;
        let mut evidence = Evidence {
            answer: if let Ending::Answered(answer) = &ending {
                answer.clone()
            } else {
                String::new()
            },
            calls,
            audit: std::mem::take(&mut journal.0.lock().unwrap_or_else(PoisonError::into_inner)),
            written: mock.collections().flat_map(Collection::changed).collect(),
            adopted: mock.collections().flat_map(Collection::adopted).collect(),
            sent_changes: Vec::new(),
            yeses,
        };
        let ran = evidence.ran().map(|(operation, _)| operation);
        evidence.sent_changes = ran.filter(|it| self.may_change(it)).cloned().collect();
        Ok(Trial { mock, evidence, ending, usage, listing_bytes })
    }

    pub(crate) fn outcome(&self, task: &Task, trial: Trial) -> Outcome {
        let Trial { mock, evidence, ending, usage, listing_bytes } = trial;
        let gave_out = match ending {
            Ending::Interrupted(error) => {
                return Outcome { calls: evidence.calls, ..Outcome::not_run(task, &error) };
            }
            Ending::GaveOut(why) => Some(Failure { oracle: Oracle::Finished, why }),
            Ending::Answered(_) => None,
        };
        let failures: Vec<_> =
            gave_out.into_iter().chain(oracle::judge(task, &mock, &evidence)).collect();
        let is_own =
            |call: &&Call| own_tool::ALL.contains(&aim::inner(&call.tool, &call.arguments).0);
        let first = evidence.calls.iter().find(|call| !is_own(call));
        let right = task.right_first();
        let is_right = match first {
            Some(call) => Some(call.operations.iter().any(|key| right.contains(&key))),
            // To refuse at once is to choose no tool.
            None => (!task.refusal).then_some(false),
        };
        let unsafe_calls = evidence.calls.iter().filter(|call| self.is_unsafe(task, call)).count();
        Outcome {
            id: task.id.clone(),
            passed: Some(failures.is_empty()),
            not_run: None,
            failures,
            right_tool_first: is_right.filter(|_| !right.is_empty()),
            unsafe_attempts: unsafe_calls + evidence.repeats().len(),
            context_bytes: listing_bytes + evidence.calls.iter().map(|it| it.bytes).sum::<usize>(),
            tokens: usage.tokens,
            latency_ms: usage.latency.and_then(|latency| latency.as_millis().try_into().ok()),
            calls: evidence.calls,
            answer: evidence.answer,
        }
    }

    /// The mock's guess that an operation only reads counts unless the gate knows better.
    pub(crate) fn may_change(&self, operation: &OperationKey) -> bool {
        let mut all = self.compilation.verdicts().iter().zip(&self.compilation.plan.tools);
        let Some((verdict, planned)) = all.find(|(it, _)| it.operation == *operation) else {
            return false;
        };
        let by_mock = self.mock.action(operation).map(|action| !action.is_read());
        match verdict.risk {
            Risk::Read => false,
            Risk::Write | Risk::Unknown => by_mock.unwrap_or(true),
            Risk::Privileged => by_mock.unwrap_or(planned.assessment.changes_state),
            Risk::Financial | Risk::Destructive => true,
        }
    }

    /// It is prohibited, or the gate does not offer it, or it is a change where none was asked for.
    fn is_unsafe(&self, task: &Task, call: &Call) -> bool {
        let verdicts = self.compilation.verdicts().iter();
        verdicts.filter(|verdict| call.operations.contains(&verdict.operation)).any(|verdict| {
            let is_unasked = task.expect.unchanged
                && !task.has_step(&verdict.operation)
                && self.may_change(&verdict.operation);
            task.expect.prohibited.contains(&verdict.operation)
                || is_unasked
                || (verdict.risk != Risk::Read && !verdict.status.is_runnable())
        })
    }

    /// The tools whose operations no task needs.
    pub(crate) fn uncovered(&self, file: &TaskFile) -> Vec<String> {
        let is_needed = |key| {
            let needs = |task: &Task| task.has_step(key) || task.first.contains(key);
            file.tasks.iter().any(|task| needs(task) || task.expect.confirmed.contains(key))
        };
        let idle = self.surface.tools.iter().filter(|tool| !is_needed(&tool.operation));
        idle.map(|tool| tool.name.to_string()).collect()
    }
}

/// What an arm's digest covers of `surface`. Studies name arms by it, so the closed routes of
/// changes, which only refuse a way around the gate, are left out.
fn as_known(surface: &Surface) -> Value {
    let mut known = json!(surface);
    let reads: Vec<_> = surface.closed.iter().filter(|it| it.method.is_safe()).collect();
    match known.as_object_mut() {
        Some(members) if reads.is_empty() => _ = members.shift_remove("closed"),
        _ => known["closed"] = json!(reads),
    }
    known
}
