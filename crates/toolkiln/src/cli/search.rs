use clap::Args;
use clap::builder::styling::Style;
use serde_json::Value;
use toolkiln::base::{Diagnostic, text};
use toolkiln::mcp::Finder;

use super::args::{ListFormat, Source};
use super::table::{self, Column};
use super::{Exit, Outcome, terminal};

#[derive(Args)]
#[command(override_usage = "toolkiln search [OPTIONS] [SPEC] <QUERY>...")]
pub(super) struct Search {
    #[command(flatten)]
    source: Source,
    /// The task, such as: close an issue
    query: Vec<String>,
    /// The most tools to show, up to 50 [default: 8]
    #[arg(long, value_name = "COUNT")]
    limit: Option<std::num::NonZeroUsize>,
    /// A table for people, or exactly what search_tools answers
    #[arg(long, value_enum, default_value_t)]
    format: ListFormat,
}

pub(super) fn run(args: &Search) -> Outcome {
    let query = Some(args.query.join(" ")).filter(|query| !query.trim().is_empty());
    let no_query = || {
        Diagnostic::error("usage::query", "no task was given")
            .help("say it after SPEC, as in: close an issue")
    };
    let (source, words) = args.source.and_words(&[&query], no_query)?;
    let surface = source.open()?.compile()?.surface();
    let found =
        Finder::new(&surface).answer(&surface, &words.join(" "), args.limit.map(usize::from));
    if let ListFormat::Json = args.format {
        return terminal::print_json(&found);
    }
    let all = |key: &str| found[key].as_array().into_iter().flatten();
    let field = |hit: &Value, key: &str| hit[key].as_str().unwrap_or_default().to_owned();
    let row = |hit: &Value| {
        let members = |key: &str| hit[key].as_object().into_iter().flatten();
        let fixed = members("arguments").map(|(name, value)| format!("{name}={value}"));
        let required: Vec<_> =
            fixed.chain(members("required").map(|(name, _)| name.clone())).collect();
        let summary = field(hit, "summary").split(". ").next().unwrap_or_default().to_owned();
        let cells = [field(hit, "name"), field(hit, "risk"), required.join(", "), summary];
        cells.map(|cell| (cell, Style::new())).into()
    };
    let columns = [
        Column { heading: "TOOL", yields: None },
        Column { heading: "RISK", yields: None },
        Column { heading: "REQUIRES", yields: Some(0) },
        Column { heading: "SUMMARY", yields: Some(1) },
    ];
    let rows: Vec<_> = all("tools").map(row).collect();
    let mut page = if rows.is_empty() {
        String::new()
    } else {
        table::render(&columns, rows, terminal::width())
    };
    for hit in all("withheld") {
        let line =
            format!("{} is {}: {}", field(hit, "name"), field(hit, "status"), field(hit, "reason"));
        page += &format!("{}\n", text::one_line(&line));
    }
    if page.is_empty() {
        terminal::say("no tool matches; try other words, or the name of a group");
        return Ok(Exit::Done);
    }
    terminal::print(&page)
}
