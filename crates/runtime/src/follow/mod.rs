//! Works out the call that follows a reply: the next page, or the read that polls accepted work.
//!
//! These are only suggestions, made from what the model may see. Each goes through the gate.

mod counting;
mod link;
pub(crate) mod page;
mod poll;
mod signs;

use serde::Serialize;
use serde_json::{Map, Value};
use toolkiln_base::{ToolName, own_tool};
use toolkiln_surface::Tool;

pub(crate) use self::page::{Doubt, NextPage, may_be_a_page, next_page, says_there_is_more, total};
pub(crate) use self::poll::poll;
use crate::Runtime;

/// A call as the model would make it.
#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub tool: ToolName,
    pub arguments: Map<String, Value>,
}

impl Runtime {
    /// Its results suggest calls in the form that the search surface takes.
    pub fn through_search(self) -> Self {
        Self { is_searched: true, ..self }
    }

    /// `call`, which is about `tool`, as a call of a tool that the client has listed.
    pub(crate) fn listed_form(&self, tool: &Tool, call: Suggestion) -> Suggestion {
        if tool.listed || !self.is_searched {
            return call;
        }
        let arguments = [("name", call.tool.as_str().into()), ("arguments", call.arguments.into())];
        let arguments = arguments.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Suggestion { tool: ToolName::nearest(own_tool::caller(tool.risk)), arguments }
    }

    /// A call of `tool`, or of the tool that it is merged into, without the values that are pinned.
    pub fn suggestion(&self, tool: &Tool, arguments: Map<String, Value>) -> Suggestion {
        let view = self.surface.view_of(tool);
        let picked = view.map(|(_, selector, view)| (selector.to_string(), view.into()));
        let mut arguments: Map<_, _> = picked.into_iter().chain(arguments).collect();
        for guard in tool.guards.iter().filter(|guard| guard.pinned.is_some()) {
            guard.remove_from(&mut arguments);
        }
        Suggestion { tool: view.map_or(&tool.name, |(merged, ..)| merged).clone(), arguments }
    }
}
