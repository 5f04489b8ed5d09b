//! The server's own tools: those that find, describe and call the API's, and the one that reads
//! the rest of a reply.

mod describe;
mod find;
mod given;
mod listing;
mod lookup;

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, JsonObject};
use toolkiln_base::own_tool::{CALL_READ, CALL_WRITE, DESCRIBE, READ_RESULT, SEARCH, caller};
use toolkiln_base::text;
use toolkiln_runtime::{CallError, Code};

pub use self::describe::example_of;
pub use self::find::Finder;
use self::given::{Given, Invalid};
pub(crate) use self::listing::{
    SELECT_HELP, describe_tool, hints, instructions, read_result, search_surface,
};
use crate::menu::Visit;
use crate::{Layout, content};

pub(crate) enum Routed {
    Answer(CallToolResult),
    /// Goes to the runtime.
    Call {
        name: String,
        arguments: JsonObject,
    },
}

impl Visit {
    /// On the search surface only what is listed can be named here, since a client's permissions know nothing else.
    pub(crate) fn route(&self, name: &str, arguments: JsonObject) -> Result<Routed, ErrorData> {
        let is_listed =
            || self.runtime(name).offer(name).is_ok_and(|offer| self.menu.layout.lists(offer));
        let routed = match (name, self.menu.layout) {
            (DESCRIBE, _) => self.describe(arguments),
            (READ_RESULT, _) => self.read_result(arguments),
            (SEARCH, Layout::Search) => self.search(arguments),
            (CALL_READ | CALL_WRITE, Layout::Search) => self.call(name, arguments),
            (_, Layout::Search) if !is_listed() => {
                let message = format!(
                    "there is no listed tool `{}`. Pass the API's tools by name to {CALL_READ} or {CALL_WRITE}.",
                    text::shorten(name, 80)
                );
                return Err(ErrorData::invalid_params(message, None));
            }
            _ => Ok(Routed::Call { name: name.to_owned(), arguments }),
        };
        Ok(routed.unwrap_or_else(|invalid| Routed::Answer(invalid.into())))
    }

    fn search(&self, arguments: JsonObject) -> Result<Routed, Invalid> {
        let mut given = Given::new(arguments, &["query", "limit"])?;
        let (query, limit) = (given.text("query")?, given.count("limit")?);
        let found = self.menu.finder().answer_across(&self.menu.surfaces(), &query, limit);
        Ok(Routed::Answer(CallToolResult::structured(found)))
    }

    fn describe(&self, arguments: JsonObject) -> Result<Routed, Invalid> {
        let mut given = Given::new(arguments, &["name", "path"])?;
        let (name, path) = (given.text("name")?, given.optional_text("path")?);
        let runtime = self.runtime(&name);
        let described = match (runtime.offer(&name), path.filter(|path| !path.is_empty())) {
            (Ok(offer), None) => describe::whole(&runtime, offer, self.menu.layout),
            (Ok(offer), Some(path)) => describe::part(&runtime.surface().schemas, offer, &path)?,
            (Err(error), _) if self.menu.layout == Layout::Flat => {
                return Ok(Routed::Answer(content::failure(&error)));
            }
            (Err(error), _) => return Ok(Routed::Answer(failure(error))),
        };
        Ok(Routed::Answer(CallToolResult::structured(described)))
    }

    fn read_result(&self, arguments: JsonObject) -> Result<Routed, Invalid> {
        let mut given = Given::new(arguments, &["handle", "part", "select"])?;
        let (handle, part) = (given.text("handle")?, given.count("part")?);
        let select = given.optional_text("select")?.filter(|select| !select.trim().is_empty());
        let read = self.runtime("").read_result(&handle, part.unwrap_or(1), select.as_deref());
        Ok(Routed::Answer(read.map_or_else(failure, content::success)))
    }

    fn call(&self, through: &str, arguments: JsonObject) -> Result<Routed, Invalid> {
        let mut given = Given::new(arguments, &["name", "arguments", "select"])?;
        let (name, mut arguments) = (given.text("name")?, given.object("arguments")?);
        let select = given.optional_text("select")?.filter(|select| !select.trim().is_empty());
        let runtime = self.runtime(&name);
        // Any other name is refused, and audited, by the runtime.
        let Ok(offer) = runtime.offer(&name) else {
            return Ok(Routed::Call { name, arguments });
        };
        let risk = offer.risk();
        if caller(risk) != through {
            let error = CallError::new(
                Code::InvalidArguments,
                format!("the risk of `{name}` is {risk}, so it runs only through {}", caller(risk)),
                "Nothing was sent. Call it through that tool.",
            );
            runtime.record_refusal(&name, &error);
            return Ok(Routed::Answer(failure(error)));
        }
        arguments.extend(select.map(|select| (offer.select_name(), select.into())));
        Ok(Routed::Call { name, arguments })
    }
}

/// A tool's name is an argument here, so a wrong one is a failed call and no protocol error.
pub(crate) fn failure(mut error: CallError) -> CallToolResult {
    if error.code == Code::UnknownTool && !error.next.ends_with('?') {
        error.next = format!("Find its name with {SEARCH}.");
    }
    content::failure(&error)
}
