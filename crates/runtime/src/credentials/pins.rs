//! Pinned secrets. A call's arguments hold only their masks, so that nothing else can show them.

use serde_json::Value;
use toolkiln_schema::{Graph, Types};
use toolkiln_surface::{Guard, Tool};

use super::{Additions, sendable};
use crate::{CallError, http};

impl Additions {
    pub(super) fn add_pins(&mut self, tool: &Tool, graph: &Graph) -> Result<(), CallError> {
        for guard in tool.guards.iter().filter(|guard| guard.is_secret()) {
            guard.written_secrets().into_iter().for_each(|it| self.hide(&http::scalar(it)));
            let value = match &guard.variable {
                Some(name) => {
                    let text = sendable(name)?;
                    self.hide(&text);
                    typed(text, guard, tool, graph)
                }
                None => guard.pinned.clone().unwrap_or_default(),
            };
            self.pins.push((guard.path.clone(), value));
        }
        Ok(())
    }

    /// `arguments` as they are sent, if that is not as they are.
    pub(crate) fn unmasked(&self, arguments: &Value) -> Option<Value> {
        let mut sent = (!self.pins.is_empty()).then(|| arguments.clone())?;
        for (path, value) in &self.pins {
            if let Some(place) = path.iter().try_fold(&mut sent, |it, step| it.get_mut(step)) {
                place.clone_from(value);
            }
        }
        Some(sent)
    }
}

/// A variable's text stays text wherever text is allowed.
fn typed(text: String, guard: &Guard, tool: &Tool, graph: &Graph) -> Value {
    let members: Vec<_> = guard.path.iter().skip(1).map(String::as_str).collect();
    let argument = guard.path.first().and_then(|name| tool.argument(name));
    match argument.map(|it| graph.either_type(&graph.declared_at(it.schema, &members, false))) {
        Some(types) if !types.allows(Types::STRING) => types.read(&text),
        _ => text.into(),
    }
}
