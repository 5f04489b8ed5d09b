//! Finds what a caller asked for by name.

use toolkiln_base::{ToolName, text};
use toolkiln_surface::{Offer, Tool};

use crate::{CallError, Code, Live, Runtime};

impl Runtime {
    /// What a caller gets by `name`. The error says why there is nothing, and what to do instead.
    pub fn offer(&self, name: &str) -> Result<Offer<'_>, CallError> {
        let shown = text::shorten(name, 80);
        if let Some(tool) = self.tool(name) {
            let Some((merged, selector, view)) = self.surface.view_of(tool) else {
                return Ok(Offer::Tool(tool));
            };
            let next = format!("Call `{merged}` with `{selector}` set to `{view}`.");
            return Err(CallError::new(
                Code::NotOffered,
                format!("`{shown}` is merged into `{merged}`"),
                next,
            ));
        }
        if let Some(compound) = self.compound(name) {
            return Ok(Offer::Compound(compound));
        }
        Err(match self.surface.withheld.iter().find(|tool| tool.name.as_str() == name) {
            Some(tool) => {
                let message = format!("`{shown}` is {}: {}", tool.status, tool.reasons.join("; "));
                CallError::new(
                    Code::NotOffered,
                    message,
                    "Tell the user: only a reviewer can change this.",
                )
            }
            None => {
                let meant = text::nearest(name, self.surface.offers().map(|it| it.name().as_str()));
                let next = meant.map_or_else(
                    || "List the tools.".to_owned(),
                    |meant| format!("Did you mean `{meant}`?"),
                );
                CallError::new(Code::UnknownTool, format!("there is no tool `{shown}`"), next)
            }
        })
    }

    pub(super) fn runnable(&self, name: &ToolName) -> Result<(&Tool, &Live), CallError> {
        let at = self.positions.get(name).ok_or_else(|| {
            CallError::not_configured(format!("the surface lacks `{name}`"), "compile it again")
        })?;
        Ok((&self.surface.tools[*at], &self.live[*at]))
    }
}
