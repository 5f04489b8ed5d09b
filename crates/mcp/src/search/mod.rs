//! The search surface: four fixed tools that find, describe and call all the others.

mod describe;
mod find;
mod given;
mod listing;
mod lookup;

use std::sync::OnceLock;

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use toolkiln_base::{Risk, text};
use toolkiln_runtime::{CallError, Code, Runtime};
use toolkiln_surface::Tool;

use self::find::Finder;
use self::given::{Given, Invalid};
pub(crate) use self::listing::{instructions, tools};

const SEARCH: &str = "search_tools";
const DESCRIBE: &str = "describe_tool";
const CALL_READ: &str = "call_read_tool";
const CALL_WRITE: &str = "call_write_tool";

pub(crate) enum Routed {
    Answer(CallToolResult),
    /// Goes to the runtime, as a call of a listed tool does.
    Call {
        name: String,
        arguments: JsonObject,
    },
}

#[derive(Default)]
pub(crate) struct Search {
    /// Built on the first search, so that starting costs nothing.
    finder: OnceLock<Finder>,
}

impl Search {
    /// Only the four tools can be named here, since a client's permissions know no others.
    pub(crate) fn route(
        &self,
        runtime: &Runtime,
        name: &str,
        arguments: JsonObject,
    ) -> Result<Routed, ErrorData> {
        let routed = match name {
            SEARCH => self.search(runtime, arguments),
            DESCRIBE => describe(runtime, arguments),
            CALL_READ | CALL_WRITE => call(runtime, name, arguments),
            _ => {
                let message = format!(
                    "there is no listed tool `{}`. Pass the API's tools by name to {CALL_READ} or {CALL_WRITE}.",
                    text::shorten(name, 80)
                );
                return Err(ErrorData::invalid_params(message, None));
            }
        };
        Ok(routed.unwrap_or_else(|invalid| Routed::Answer(invalid.into())))
    }

    fn search(&self, runtime: &Runtime, arguments: JsonObject) -> Result<Routed, Invalid> {
        let mut given = Given::new(arguments, &["query", "limit"])?;
        let (query, limit) = (given.text("query")?, given.count("limit")?);
        let finder = self.finder.get_or_init(|| Finder::new(runtime.surface()));
        let found = finder.answer(runtime.surface(), &query, limit);
        Ok(Routed::Answer(CallToolResult::structured(found)))
    }
}

fn describe(runtime: &Runtime, arguments: JsonObject) -> Result<Routed, Invalid> {
    let mut given = Given::new(arguments, &["name", "path"])?;
    let (name, path) = (given.text("name")?, given.optional_text("path")?);
    let described = match (runnable(runtime, &name), path.filter(|path| !path.is_empty())) {
        (Some(tool), None) => describe::whole(runtime, tool),
        (Some(tool), Some(path)) => describe::part(&runtime.surface().schemas, tool, &path)?,
        // The runtime knows why: the tool is withheld, or the name is misspelt.
        (None, _) => {
            return match runtime.preview(&name, JsonObject::new()) {
                Err(error) => Ok(Routed::Answer(failure(error))),
                Ok(_) => Err(Invalid("`name` is not a tool".to_owned())),
            };
        }
    };
    Ok(Routed::Answer(CallToolResult::structured(described)))
}

fn call(runtime: &Runtime, through: &str, arguments: JsonObject) -> Result<Routed, Invalid> {
    let mut given = Given::new(arguments, &["name", "arguments"])?;
    let (name, arguments) = (given.text("name")?, given.object("arguments")?);
    // Any other name is refused, and audited, by the runtime.
    match runnable(runtime, &name).filter(|tool| caller(tool.risk) != through) {
        Some(tool @ Tool { risk, .. }) => {
            let message = format!(
                "the risk of `{name}` is {risk}, so it runs only through {}",
                caller(*risk)
            );
            let error = CallError::new(
                Code::InvalidArguments,
                message,
                "Nothing was sent. Call it through that tool.",
            );
            runtime.record_refusal(tool, &error);
            Ok(Routed::Answer(failure(error)))
        }
        None => Ok(Routed::Call { name, arguments }),
    }
}

fn runnable<'a>(runtime: &'a Runtime, name: &str) -> Option<&'a Tool> {
    runtime.surface().tools.iter().find(|tool| tool.name.as_str() == name)
}

/// The one tool that runs calls of this risk.
fn caller(risk: Risk) -> &'static str {
    if risk == Risk::Read { CALL_READ } else { CALL_WRITE }
}

/// A tool's name is an argument here, so a wrong one is a failed call and no protocol error.
pub(crate) fn failure(mut error: CallError) -> CallToolResult {
    if error.code == Code::UnknownTool && !error.next.ends_with('?') {
        error.next = format!("Find its name with {SEARCH}.");
    }
    CallToolResult::error(vec![ContentBlock::text(error.to_string())])
}
