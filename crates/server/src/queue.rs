//! The commands for the calls that wait for a person.

use clap::builder::styling::Style;
use clap::{Subcommand, ValueEnum};
use serde_json::json;
use toolkiln_base::{Diagnostic, text};
use toolkiln_runtime::{Decided, QueuedCall, Store, Verdict};

use crate::desk::Desk;
use crate::http::Wanted;
use crate::table::{self, Column};
use crate::{Exit, Outcome, terminal};

#[derive(Subcommand)]
pub enum Command {
    /// List the calls that wait for a person
    Pending {
        /// A table for people, or JSON with the requests
        #[arg(long, value_enum, default_value_t)]
        format: ListFormat,
        #[command(flatten)]
        desk: Desk,
    },
    /// Show a waiting call and ask whether it may run
    Confirm {
        /// The call, as `pending` lists it
        id: String,
        /// Why, for the history
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        desk: Desk,
    },
    /// Refuse a waiting call
    Deny {
        /// The call, as `pending` lists it
        id: String,
        /// Why, for the agent and the history; --server needs one
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        desk: Desk,
    },
    /// List the latest decisions on waiting calls
    History {
        /// A table for people, or JSON with the requests
        #[arg(long, value_enum, default_value_t)]
        format: ListFormat,
        #[command(flatten)]
        desk: Desk,
    },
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

    /// `store` is the one that the program was emitted with.
    pub(crate) fn run_on(&self, store: Option<Store>) -> Outcome {
        match self {
            Self::Pending { format, desk } => {
                pending(&desk.on(store).listing(Wanted::PENDING)?.pending, *format)
            }
            Self::Confirm { id, reason, desk } => confirm(&desk.on(store), id, reason.clone()),
            Self::Deny { id, reason, desk } => deny(&desk.on(store), id, reason.clone()),
            Self::History { format, desk } => {
                history(&desk.on(store).listing(Wanted::default())?.history, *format)
            }
        }
    }
}

fn print_table<const N: usize>(
    columns: [(&'static str, Option<u8>); N],
    rows: impl Iterator<Item = [String; N]>,
    if_empty: &str,
) -> Outcome {
    let rows: Vec<_> = rows.map(|cells| cells.map(|cell| (cell, Style::new())).into()).collect();
    if rows.is_empty() {
        terminal::say(if_empty);
        return Ok(Exit::Done);
    }
    let columns = columns.map(|(heading, yields)| Column { heading, yields });
    terminal::print(&table::render(&columns, rows, terminal::width()))
}

fn to_the_second(moment: &str) -> String {
    format!("{}Z", text::prefix(moment, 19))
}

fn pending(calls: &[QueuedCall], format: ListFormat) -> Outcome {
    if let ListFormat::Json = format {
        return terminal::print_json(&json!({"pending": calls}));
    }
    let columns = [
        ("ID", None),
        ("RISK", None),
        ("TOOL", None),
        ("CALLER", Some(1)),
        ("ASKED", Some(0)),
        ("REQUEST", Some(2)),
    ];
    let row = |QueuedCall { id, risk, tool, caller, asked_at, request, .. }: &QueuedCall| {
        let line = request.lines().next().unwrap_or_default().to_owned();
        [
            id.clone(),
            risk.to_string(),
            tool.to_string(),
            caller.clone(),
            to_the_second(asked_at),
            line,
        ]
    };
    print_table(columns, calls.iter().map(row), "no call is waiting")
}

fn history(all: &[Decided], format: ListFormat) -> Outcome {
    if let ListFormat::Json = format {
        return terminal::print_json(&json!({"history": all}));
    }
    let columns = [
        ("DECIDED", Some(0)),
        ("VERDICT", None),
        ("TOOL", None),
        ("CALLER", Some(2)),
        ("BY", Some(3)),
        ("REASON", Some(1)),
    ];
    let row = |Decided { call, ruling, decided_at }: &Decided| {
        let reason = ruling.reason.clone().unwrap_or_default();
        [
            to_the_second(decided_at),
            ruling.verdict.given().to_owned(),
            call.tool.to_string(),
            call.caller.clone(),
            ruling.by.clone(),
            reason,
        ]
    };
    print_table(columns, all.iter().map(row), "nothing has been decided")
}

fn confirm(desk: &Desk, id: &str, reason: Option<String>) -> Outcome {
    if !terminal::has_person() {
        let error =
            Diagnostic::error("queue::no_terminal", "a confirmation is taken only from a terminal");
        return Err(error.help("run this command yourself, without a pipe or a redirection"));
    }
    let call = desk.confirmable(id)?;
    let question = format!(
        "{} asked at {} to run {} ({}) on {}:\n\n{}",
        call.caller, call.asked_at, call.tool, call.risk, call.service, call.request
    );
    if !terminal::ask(&question) {
        let reason = call.approvers.map(|_| "the approver read the request and said no".to_owned());
        return deny(desk, id, reason).map(|_| Exit::Failed);
    }
    desk.decide(id, Verdict::Confirm, reason)?;
    terminal::say("confirmed: it runs once, when the agent repeats the call");
    Ok(Exit::Done)
}

fn deny(desk: &Desk, id: &str, reason: Option<String>) -> Outcome {
    desk.decide(id, Verdict::Deny, reason)?;
    terminal::say("denied: the agent is told so if it repeats the call");
    Ok(Exit::Done)
}
