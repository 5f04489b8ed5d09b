//! Reads the arguments of the server's own tools.

use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde_json::{Value, json};
use toolkiln_base::text;
use toolkiln_runtime::Code;

/// What is wrong with the arguments, in words for the model.
pub(super) struct Invalid(pub(super) String);

impl From<Invalid> for CallToolResult {
    fn from(Invalid(message): Invalid) -> Self {
        let next = "Nothing was sent. Correct the arguments and call again.";
        let error = json!({"error": Code::InvalidArguments, "message": message, "next": next});
        Self::error(vec![ContentBlock::text(error.to_string())])
    }
}

/// Arguments whose names are all known. Null means absent.
pub(super) struct Given(JsonObject);

impl Given {
    /// Dropping a filter that was put beside `arguments` would widen the call, so it is refused.
    pub(super) fn new(mut arguments: JsonObject, known: &[&str]) -> Result<Self, Invalid> {
        if let Some(name) = arguments.keys().find(|name| !known.contains(&name.as_str())) {
            let (name, known) = (text::shorten(name, 80), known.join("` and `"));
            return Err(Invalid(format!(
                "`{name}` is not an argument: the arguments are `{known}`"
            )));
        }
        arguments.retain(|_, value| !value.is_null());
        Ok(Self(arguments))
    }

    pub(super) fn text(&mut self, name: &str) -> Result<String, Invalid> {
        self.optional_text(name)?.ok_or_else(|| Invalid(format!("`{name}` is required")))
    }

    pub(super) fn optional_text(&mut self, name: &str) -> Result<Option<String>, Invalid> {
        match self.0.remove(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(Invalid(format!("`{name}` must be a string"))),
        }
    }

    pub(super) fn count(&mut self, name: &str) -> Result<Option<usize>, Invalid> {
        let read = |value: Value| {
            let count = value.as_f64().filter(|count| *count >= 1.0 && count.fract() == 0.0);
            let problem = || Invalid(format!("`{name}` must be a whole number, 1 or more"));
            count.map(|count| count as usize).ok_or_else(problem)
        };
        self.0.remove(name).map(read).transpose()
    }

    /// Some clients send an object as JSON text.
    pub(super) fn object(&mut self, name: &str) -> Result<JsonObject, Invalid> {
        let object = match self.0.remove(name) {
            None => Some(JsonObject::new()),
            Some(Value::Object(object)) => Some(object),
            Some(Value::String(text)) => serde_json::from_str(&text).ok(),
            Some(_) => None,
        };
        object.ok_or_else(|| Invalid(format!("`{name}` must be an object")))
    }
}
