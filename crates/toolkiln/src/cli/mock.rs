//! `toolkiln mock`: what the fake API does with each operation, and which of that is a guess.

use clap::Args;
use clap::builder::styling::{AnsiColor, Style};
use toolkiln::base::text;
use toolkiln::eval::mock::Row;

use super::args::{ListFormat, Source};
use super::table::{self, Column};
use super::{Outcome, terminal};

#[derive(Args)]
pub(super) struct ShowMock {
    /// Show only the operations with a doubtful rule, or none
    #[arg(long)]
    guesses: bool,
    /// A table for people, or JSON with the arguments that pick and filter records
    #[arg(long, value_enum, default_value_t)]
    format: ListFormat,
    #[command(flatten)]
    source: Source,
}

pub(super) fn run(args: &ShowMock) -> Outcome {
    let mut account = args.source.open()?.mock()?.account();
    let all = &mut account.operations;
    let count = |is_counted: fn(&Row) -> bool| all.iter().filter(|row| is_counted(row)).count();
    let summary = format!(
        "{}: {} with a sure effect, {} with a guessed one, {} that only repeat an example",
        text::counted(all.len(), "operation"),
        count(|row| !row.is_guess),
        count(|row| row.is_guess && row.rule.is_some()),
        count(|row| row.rule.is_none()),
    );
    all.retain(|row| row.is_guess || !args.guesses);
    if let ListFormat::Json = args.format {
        return terminal::print_json(&account);
    }
    let cells = |row: &Row| {
        let style = if row.is_guess { AnsiColor::Yellow.on_default() } else { Style::new() };
        let guess = if row.is_guess { ", a guess" } else { "" };
        let cells = [
            row.effect.unwrap_or("none").to_owned(),
            row.operation.to_string(),
            row.collection.clone().unwrap_or_default(),
            row.key.clone().unwrap_or_default(),
            row.rule.map(|it| format!("{} {}{guess}", it.id, it.confidence)).unwrap_or_default(),
        ];
        cells.map(|cell| (cell, style)).into()
    };
    let columns = [
        Column { heading: "EFFECT", yields: None },
        Column { heading: "OPERATION", yields: Some(1) },
        Column { heading: "COLLECTION", yields: Some(0) },
        Column { heading: "KEY", yields: None },
        Column { heading: "RULE", yields: None },
    ];
    let rows = account.operations.iter().map(cells).collect();
    let exit = terminal::print(&table::render(&columns, rows, terminal::width()))?;
    terminal::say(&summary);
    Ok(exit)
}
