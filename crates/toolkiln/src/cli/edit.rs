use clap::Args;
use toolkiln::base::{Budget, Diagnostic, OperationKey, ToolName};
use toolkiln::compile::decide;
use toolkiln::config::Variable;
use toolkiln::overlay::Edit;

use super::args::{Source, invalid};
use super::decide::{Signing, record};
use super::{Outcome, terminal};

#[derive(Args)]
#[command(
    after_help = "An approval covers these edits, so approve the tool after you change them."
)]
pub(super) struct EditTool {
    /// The tool, or its operation
    #[arg(long, value_name = "TOOL")]
    name: String,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    signing: Signing,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
struct Changes {
    /// Give it another name
    #[arg(long, value_name = "NAME", value_parser = |name: &str| ToolName::try_from(name.to_owned()), help_heading = "Edits")]
    rename: Option<ToolName>,
    /// Replace the document's text about it
    #[arg(long, value_name = "TEXT", help_heading = "Edits")]
    description: Option<String>,
    /// Always send this value, and hide the argument: owner=acme
    #[arg(long, value_name = "PATH=VALUE", value_parser = assignment::<String>, help_heading = "Edits")]
    pin: Vec<(String, String)>,
    /// Always send this variable's value, for a secret: body.password=SHOP_PASSWORD
    #[arg(long, value_name = "PATH=VARIABLE", value_parser = assignment::<String>, help_heading = "Edits")]
    pin_env: Vec<(String, String)>,
    /// The highest number allowed: body.amount=5000
    #[arg(long, value_name = "PATH=NUMBER", value_parser = assignment::<serde_json::Number>, help_heading = "Edits")]
    max: Vec<(String, serde_json::Number)>,
    /// The lowest number allowed
    #[arg(long, value_name = "PATH=NUMBER", value_parser = assignment::<serde_json::Number>, help_heading = "Edits")]
    min: Vec<(String, serde_json::Number)>,
    /// The most characters of a text, or items of a list
    #[arg(long, value_name = "PATH=COUNT", value_parser = assignment::<u64>, help_heading = "Edits")]
    max_length: Vec<(String, u64)>,
    /// The only values allowed: body.currency=eur,usd
    #[arg(long, value_name = "PATH=A,B", value_parser = assignment::<String>, help_heading = "Edits")]
    one_of: Vec<(String, String)>,
    /// The most calls in any minute
    #[arg(long, value_name = "CALLS", help_heading = "Edits")]
    per_minute: Option<u32>,
    /// The most calls in any 24 hours
    #[arg(long, value_name = "CALLS", help_heading = "Edits")]
    per_day: Option<u32>,
    /// The most calls in flight
    #[arg(long, value_name = "CALLS", help_heading = "Edits")]
    concurrent: Option<u32>,
    /// Show this field of replies although it looks like a secret
    #[arg(long, value_name = "FIELD", help_heading = "Edits")]
    reveal: Vec<String>,
    /// Keep it listed beside the tools of the search surface; its approval holds
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Edits")]
    listed: Option<bool>,
    /// Drop the tool's earlier edits first
    #[arg(long, help_heading = "Edits")]
    reset: bool,
}

fn assignment<T: std::str::FromStr<Err: std::fmt::Display>>(
    text: &str,
) -> Result<(String, T), String> {
    let (path, value) = text.split_once('=').ok_or("write it as PATH=VALUE")?;
    Ok((path.trim().to_owned(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

pub(super) fn run(args: &EditTool) -> Outcome {
    for (_, name) in &args.changes.pin_env {
        Variable::typed(name).map_err(invalid("--pin-env"))?;
    }
    record(
        &args.source,
        &args.signing,
        "edited",
        |compilation, signature| -> Result<_, Diagnostic> {
            let position = compilation.position(&args.name)?;
            let typed =
                |path: &str, text: &str| decide::value_for(compilation, position, path, text);
            let operation = &compilation.verdicts()[position].operation;
            decide::edit(
                compilation,
                position,
                |edit| args.changes.apply(operation, edit, typed),
                signature,
            )
        },
    )
}

impl Changes {
    fn apply(
        &self,
        operation: &OperationKey,
        edit: &mut Edit,
        typed: impl Fn(&str, &str) -> serde_json::Value,
    ) {
        if self.reset {
            *edit = Edit::default();
        }
        edit.name = self.rename.clone().or(edit.name.take());
        edit.description = self.description.clone().or(edit.description.take());
        for (path, text) in &self.pin {
            edit.pin_env.remove(path);
            edit.pin.insert(path.clone(), typed(path, text));
            if edit.pins_secret(operation, path) {
                let message =
                    format!("`{path}` looks like a secret, and the overlay holds it in the clear");
                let help = format!("read it from a variable, with --pin-env {path}=VARIABLE");
                terminal::report(&Diagnostic::warning("edit::secret", message).help(help));
            }
        }
        for (path, variable) in &self.pin_env {
            edit.pin.remove(path);
            edit.pin_env.insert(path.clone(), variable.clone());
        }
        edit.budget = Budget {
            per_minute: self.per_minute,
            per_day: self.per_day,
            concurrent: self.concurrent,
        }
        .or(edit.budget);
        edit.listed = self.listed.unwrap_or(edit.listed);
        edit.reveal.extend(self.reveal.iter().cloned());
        let limits = &mut edit.limit;
        for (path, number) in &self.max {
            limits.entry(path.clone()).or_default().maximum = Some(number.clone());
        }
        for (path, number) in &self.min {
            limits.entry(path.clone()).or_default().minimum = Some(number.clone());
        }
        for (path, length) in &self.max_length {
            limits.entry(path.clone()).or_default().max_length = Some(*length);
        }
        for (path, list) in &self.one_of {
            limits.entry(path.clone()).or_default().one_of =
                Some(list.split(',').map(|text| typed(path, text.trim())).collect());
        }
    }
}
