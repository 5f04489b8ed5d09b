//! The command line. It has no rules of its own: each command reads, calls a stage, and prints.

mod args;
mod call;
mod client;
mod decide;
mod edit;
mod init;
mod inspect;
mod queue;
mod search;
mod serve;
mod table;
mod terminal;
mod understand;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use toolkiln::base::Diagnostic;
use toolkiln::policy::Manifest;
use toolkiln::{Project, contracts};

use self::args::{Cli, Command};

/// How a command that could run ended. One that could not is a [`Diagnostic`], and exits with 2.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done,
    /// A call failed, or a check found something.
    Failed,
}

type Outcome = Result<Exit, Diagnostic>;

pub(crate) fn run() -> ExitCode {
    let is_bare = std::env::args_os().len() == 1 && terminal::has_person();
    let command = if is_bare { Command::Init(init::Init::default()) } else { Cli::parse().command };
    match dispatch(command) {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::Failed) => ExitCode::FAILURE,
        Err(error) => {
            terminal::report(&error);
            ExitCode::from(2)
        }
    }
}

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Init(args) => init::run(args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Plan(source) => terminal::print_json(&source.open()?.compile()?.into_full_plan()),
        Command::Search(args) => search::run(&args),
        Command::Policy(source) => {
            terminal::print_json(&Manifest::of(&source.open()?.compile()?.surface()))
        }
        Command::Generate(source) => terminal::print_json(&source.open()?.compile()?.surface()),
        Command::Validate(args) => validate::run(&args),
        Command::Explain(args) => understand::explain(&args),
        Command::Review(args) => understand::review(&args),
        Command::Report(args) => understand::report(&args),
        Command::Diff(args) => understand::diff(&args),
        Command::Approve(args) => decide::approve(&args),
        Command::Reject(args) => decide::reject(&args),
        Command::Accept(args) => decide::accept(&args),
        Command::Edit(args) => edit::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Client(args) => client::run(&args),
        Command::Call(args) => call::run(&args),
        Command::Pending { format } => queue::pending(format),
        Command::Confirm { id } => queue::confirm(&id),
        Command::Deny { id } => queue::deny(&id),
        Command::Schema { name } => terminal::print_json(&contracts::schema(&name)),
        Command::Completions { shell } => {
            // Into memory first: the generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "toolkiln", &mut script);
            terminal::print_data(&String::from_utf8_lossy(&script))
        }
    }
}

impl args::Source {
    fn open(&self) -> Result<Project, Diagnostic> {
        Project::open(self.config()?)
    }
}
