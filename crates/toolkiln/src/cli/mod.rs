//! The command line. It has no rules of its own: each command reads, calls a stage, and prints.

mod apis;
mod args;
mod call;
mod client;
mod curate;
mod decide;
mod edit;
mod emit;
mod evaluate;
mod home;
mod init;
mod inspect;
mod lapsed;
mod login;
mod mock;

mod readiness;
mod remote;
mod search;
mod serve;

mod understand;
mod validate;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use toolkiln::base::Diagnostic;
use toolkiln::policy::Manifest;
use toolkiln::server::{Exit, Outcome, table, terminal};
use toolkiln::{Project, contracts};

use self::args::{Cli, Command};

pub(crate) fn run() -> ExitCode {
    toolkiln::server::run(|| {
        let is_bare = std::env::args_os().len() == 1 && terminal::has_person();
        dispatch(if is_bare { Command::Init(init::Init::default()) } else { parse().command })
    })
}

fn matches() -> ArgMatches {
    home::in_every_path(Cli::command()).get_matches()
}

fn parse() -> Cli {
    Cli::from_arg_matches(&matches()).unwrap_or_else(|error| error.exit())
}

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Init(args) => init::run(args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Plan(source) => {
            terminal::print_json(&source.open()?.compile_curated()?.into_full_plan())
        }
        Command::Search(args) => search::run(&args),
        Command::Policy(source) => {
            terminal::print_json(&Manifest::of(&source.open()?.compile()?.surface()))
        }
        Command::Generate(source) => terminal::print_json(&source.open()?.compile()?.surface()),
        Command::Validate(args) => validate::run(&args),
        Command::VendorRefs(args) => remote::vendor_refs(&args),
        Command::Explain(args) => understand::explain(&args),
        Command::Review(args) => understand::review(&args),
        Command::Report(args) => understand::report(&args),
        Command::Diff(args) => understand::diff(&args),
        Command::Approve(args) => decide::approve(&args),
        Command::Reject(args) => decide::reject(&args),
        Command::Accept(args) => decide::accept(&args),
        Command::Curate(args) => curate::run(&args),
        Command::Edit(args) => edit::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Client(args) => client::run(&args),
        Command::Login(args) => args.command.run(&login::runtimes(&args.source)?),
        Command::Logout(args) => args.command.run(&login::runtimes(&args.source)?),
        Command::Call(args) => call::run(&args),
        Command::Mock(args) => mock::run(&args),
        Command::Evaluate(args) => evaluate::run(&args),
        Command::DraftTasks(args) => evaluate::draft::run(&args),
        Command::Register(args) => evaluate::study::register(&args),
        Command::Compare(args) => evaluate::study::compare(&args),
        Command::Queue(command) => command.run(),
        Command::Key(key) => key.run(),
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
