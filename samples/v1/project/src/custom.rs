//! Your own hooks and tools. Emitting again leaves this file alone.

use toolkiln_server::{Custom, Hooks, Map, Tool, Value};

struct OwnHooks;

impl Hooks for OwnHooks {
    /// Runs before a call is validated and confirmed.
    /// Change the arguments, or refuse the call with a reason for the model.
    fn before(&self, _tool: &Tool, _arguments: &mut Map<String, Value>) -> Result<(), String> {
        Ok(())
    }

    /// Gets the redacted JSON body of a success, and may give another in its place.
    fn after(&self, _tool: &Tool, _body: &str) -> Option<Value> {
        None
    }
}

/// README.md shows how to add a tool.
pub fn custom() -> Custom {
    Custom {
        hooks: Some(Box::new(OwnHooks)),
        tools: vec![],
    }
}
