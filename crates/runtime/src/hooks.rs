//! Where a program that embeds the runtime has a say in each call.

use serde_json::{Map, Value};
use toolkiln_surface::Tool;

/// Hooks run inside the gate: they can refuse or change a call, and cannot let one through.
pub trait Hooks: Send + Sync {
    /// Runs once the arguments have their types, before they are validated and confirmed.
    /// An error refuses the call, and the
    /// model is shown its text. A confirmed call passes here twice, and must come out the same.
    fn before(&self, _tool: &Tool, _arguments: &mut Map<String, Value>) -> Result<(), String> {
        Ok(())
    }

    /// Gets the redacted JSON body of a success, and may give another in its place.
    fn after(&self, _tool: &Tool, _body: &str) -> Option<Value> {
        None
    }
}
