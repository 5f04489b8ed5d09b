use std::path::Path;

use base64::Engine as _;
use clap::Args;
use serde_json::{Map, Value, json};
use toolkiln::Project;
use toolkiln::base::Diagnostic;
use toolkiln::runtime::{Attachment, CallError, Channel, Consent, Output, Question, Runtime, Step};
use toolkiln::server::{block_on, interrupted};
use toolkiln_document::{Document, Source as Text};

use super::args::{Running, Source, no_tool};

use super::{Exit, Outcome, terminal};

#[derive(Args)]
#[command(override_usage = "toolkiln call [OPTIONS] [SPEC] <TOOL>")]
pub(super) struct Call {
    #[command(flatten)]
    source: Source,
    /// The tool, as `toolkiln inspect` names it
    tool: Option<String>,
    /// Its arguments as a JSON object, or @FILE
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    /// Keep only what this JMESPath expression picks from the reply
    #[arg(long, value_name = "EXPRESSION")]
    select: Option<String>,
    /// Print the request, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    running: Running,
}

pub(super) fn run(args: &Call) -> Outcome {
    let (source, words) = args.source.and_words(&[&args.tool], no_tool)?;
    let mut arguments = arguments(&args.args)?;
    let project = Project::open(args.running.config(&source)?)?;
    let compilation = project.compile()?;
    let mut name = match compilation.compounds().iter().any(|it| it.name.as_str() == words[0]) {
        true => words[0].clone(),
        false => compilation.verdicts()[compilation.position(&words[0])?].name.to_string(),
    };
    let surface = compilation.surface();
    drop(compilation);
    // Nothing could read the rest once this process has ended.
    let runtime = project.into_runtime(surface, args.running.mock, |it| it.result_tokens = None)?;
    if let Some(tool) = runtime.tool(&name).filter(|tool| tool.merged_into.is_some()) {
        let merged = runtime.suggestion(tool, Map::new());
        name = merged.tool.to_string();
        arguments.extend(merged.arguments);
    }
    if let (Some(select), Ok(offer)) = (&args.select, runtime.offer(&name)) {
        arguments.insert(offer.select_name(), select.as_str().into());
    }
    if args.dry_run {
        return runtime
            .preview(&name, arguments)
            .map_or_else(|error| failed(&error), |request| terminal::print_data(&request));
    }
    let call = async {
        let outcome = converse(&runtime, &name, arguments).await;
        runtime.settle().await;
        outcome
    };
    let made = "the call itself was made, so do not repeat a change";
    match block_on(call)? {
        Ok(output) => print(output).map_err(|error| error.help(made)),
        Err(error) => failed(&error).map_err(|unprinted| {
            unprinted.help(format!("the call ended with {}. {}", error.code.as_str(), error.next))
        }),
    }
}

async fn converse(
    runtime: &Runtime,
    name: &str,
    arguments: Map<String, Value>,
) -> Result<Output, CallError> {
    let mut consent = if terminal::has_person() { Consent::CanAsk } else { Consent::Unavailable };
    loop {
        let Question { ticket, message } =
            match runtime.call(name, arguments.clone(), consent, interrupted()).await {
                Step::Done(outcome) => return outcome,
                Step::Ask(question) => question,
            };
        let yes = tokio::select! {
            answer = tokio::task::spawn_blocking(move || terminal::ask(&message)) => answer.unwrap_or(false),
            () = interrupted() => false,
        };
        consent = Consent::Answer { ticket, yes, channel: Channel::Terminal };
    }
}

fn arguments(given: &str) -> Result<Map<String, Value>, Diagnostic> {
    let text = match given.strip_prefix('@') {
        Some(path) => Text::read(Path::new(path))?,
        None => {
            let not_json = |error| {
                Diagnostic::error("usage::args", format!("--args is not JSON: {error}"))
                    .help("check how your shell treats the quotes, or use @FILE")
            };
            serde_json::from_str::<serde::de::IgnoredAny>(given).map_err(not_json)?;
            Text::decode("--args".to_owned(), given.into())?
        }
    };
    match Document::parse(text)?.root().to_value() {
        Value::Object(members) => Ok(members),
        _ => Err(Diagnostic::error("usage::args", "--args must be a JSON object")
            .help(r#"for example --args '{"id": 7}'"#)),
    }
}

fn print(output: Output) -> Outcome {
    terminal::print_data(&output.envelope)?;
    match output.attachment {
        Some(Attachment::Text(text)) => terminal::print_data(&text),
        Some(Attachment::Bytes { media_type, bytes }) => {
            let content = json!({"content_type": media_type, "base64": base64::engine::general_purpose::STANDARD.encode(bytes)});
            terminal::print_data(&content.to_string())
        }
        None => Ok(Exit::Done),
    }
}

/// The error is the call's result, as a model would get it.
fn failed(error: &CallError) -> Outcome {
    terminal::print_data(&error.to_string()).map(|_| Exit::Failed)
}
