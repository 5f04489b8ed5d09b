//! The commands for the calls that wait for a person.

use clap::builder::styling::Style;
use clap::{Subcommand, ValueEnum};
use toolkiln_base::{Diagnostic, text};
use toolkiln_runtime::{QueuedCall, Ruling, State, StateError, Store, Verdict};

use crate::table::{self, Column};
use crate::{Exit, Outcome, os_user, terminal};

#[derive(Subcommand)]
pub enum Command {
    /// List the calls that wait for a person
    Pending {
        #[arg(long, value_enum, default_value_t)]
        format: ListFormat,
    },
    /// Show a waiting call and ask whether it may run
    Confirm { id: String },
    /// Refuse a waiting call
    Deny { id: String },
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ListFormat {
    #[default]
    Table,
    Json,
}

impl Command {
    pub fn run(&self) -> Outcome {
        self.run_on(None)
    }

    pub(crate) fn run_on(&self, configured: Option<Store>) -> Outcome {
        let state = &crate::store::open_state(configured)?;
        match self {
            Self::Pending { format } => pending(state, *format),
            Self::Confirm { id } => confirm(state, id),
            Self::Deny { id } => deny(state, id),
        }
    }
}

fn with_state<T>(
    state: &State,
    work: impl FnOnce(&State) -> Result<T, StateError>,
) -> Result<T, Diagnostic> {
    work(state).map_err(|error| {
        Diagnostic::error("state::unusable", format!("cannot use the state in `{state}`: {error}"))
    })
}

fn not_waiting(state: &State, id: &str) -> Diagnostic {
    Diagnostic::error("queue::unknown_id", format!("no call `{id}` waits in `{state}`"))
        .help("it may have run or expired; `toolkiln pending` lists the others, given the server's TOOLKILN_STATE_DIR or TOOLKILN_STORE")
}

fn pending(state: &State, format: ListFormat) -> Outcome {
    let calls = with_state(state, State::waiting)?;
    if let ListFormat::Json = format {
        return terminal::print_json(&serde_json::json!({"pending": calls}));
    }
    if calls.is_empty() {
        terminal::say("no call is waiting");
        return Ok(Exit::Done);
    }
    let columns =
        [("ID", None), ("RISK", None), ("TOOL", None), ("ASKED", Some(0)), ("REQUEST", Some(1))];
    let row = |call: &QueuedCall| {
        let asked = format!("{}Z", text::prefix(&call.asked_at, 19));
        let cells = [
            &call.id,
            call.risk.as_str(),
            call.tool.as_str(),
            &asked,
            call.request.lines().next().unwrap_or_default(),
        ];
        cells.map(|cell| (cell.to_owned(), Style::new())).into()
    };
    terminal::print(&table::render(
        &columns.map(|(heading, yields)| Column { heading, yields }),
        calls.iter().map(row).collect(),
        terminal::width(),
    ))
}

fn confirm(state: &State, id: &str) -> Outcome {
    if !terminal::has_person() {
        let error =
            Diagnostic::error("queue::no_terminal", "a confirmation is taken only from a terminal");
        return Err(error.help("run this command yourself, without a pipe or a redirection"));
    }
    let call = with_state(state, |state| state.find(id))?.ok_or_else(|| not_waiting(state, id))?;
    let question = format!(
        "{} asked at {} to run {} ({}) on {}:\n\n{}",
        call.caller, call.asked_at, call.tool, call.risk, call.service, call.request
    );
    if terminal::ask(&question) {
        decide(
            state,
            id,
            Verdict::Confirm,
            "confirmed: it runs once, when the agent repeats the call",
        )
    } else {
        deny(state, id).map(|_| Exit::Failed)
    }
}

fn deny(state: &State, id: &str) -> Outcome {
    with_state(state, |state| state.find(id))?.ok_or_else(|| not_waiting(state, id))?;
    decide(state, id, Verdict::Deny, "denied: the agent is told so if it repeats the call")
}

fn decide(state: &State, id: &str, verdict: Verdict, done: &str) -> Outcome {
    let ruling = Ruling { verdict, by: format!("{} at the terminal", os_user()), reason: None };
    if !with_state(state, |state| state.decide(id, ruling))? {
        return Err(not_waiting(state, id));
    }
    terminal::say(done);
    Ok(Exit::Done)
}
