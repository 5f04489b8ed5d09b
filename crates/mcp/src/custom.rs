//! Tools that a program adds beside the API's.

use std::pin::Pin;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use serde_json::Value;
use toolkiln_base::{Risk, ToolName, own_tool};
use toolkiln_runtime::{CallError, Consent, Runtime, Step};

use crate::content;
use crate::menu::Visit;

type Work = Pin<Box<dyn Future<Output = Result<Value, String>> + Send>>;

/// Its own code is trusted. What it asks of the API passes the gate.
pub struct CustomTool {
    listed: Tool,
    validator: Result<jsonschema::Validator, String>,
    run: Box<dyn Fn(Api, JsonObject) -> Work + Send + Sync>,
}

/// The tools of every API on the server, as a custom tool reaches them: by the names that a model sees.
#[derive(Clone)]
pub struct Api(Visit);

impl Api {
    /// The result as a model would get it, or else the error as one JSON object. A call that needs
    /// a confirmation is queued for an operator.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        let Value::Object(arguments) = arguments else {
            return Err("the arguments must be an object".to_owned());
        };
        let runtime = self.0.runtime(tool);
        match runtime.call(tool, arguments, Consent::Unavailable, std::future::pending()).await {
            Step::Done(Ok(output)) => {
                serde_json::from_str(&output.envelope).map_err(|error| error.to_string())
            }
            Step::Done(Err(error)) => Err(error.to_string()),
            Step::Ask(_) => Err("the call needs a confirmation".to_owned()),
        }
    }
}

impl CustomTool {
    /// `schema` is the JSON Schema of its arguments. Only those that meet it reach `run`.
    pub fn new<F>(
        name: &str,
        description: &str,
        schema: Value,
        run: impl Fn(Api, JsonObject) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Value, String>> + Send + 'static,
    {
        let validator = jsonschema::options().offline().build(&schema);
        let validator =
            validator.map_err(|error| format!("the schema of `{name}` is invalid: {error}"));
        let schema = if let Value::Object(schema) = schema { schema } else { JsonObject::new() };
        let listed = Tool::new(name.to_owned(), description.to_owned(), schema)
            .with_annotations(hints(false));
        Self {
            listed,
            validator,
            run: Box::new(move |api, arguments| Box::pin(run(api, arguments))),
        }
    }

    /// Tells clients that it changes nothing.
    pub fn read_only(self) -> Self {
        Self { listed: self.listed.with_annotations(hints(true)), ..self }
    }

    pub fn name(&self) -> &str {
        &self.listed.name
    }

    /// A read if it says that it changes nothing, and else a write.
    pub fn risk(&self) -> Risk {
        let is_read = self.listed.annotations.as_ref().and_then(|it| it.read_only_hint);
        if is_read == Some(true) { Risk::Read } else { Risk::Write }
    }

    pub(crate) fn listed(&self) -> Tool {
        self.listed.clone()
    }

    /// Why it cannot be served beside the tools of `runtime`, if it cannot.
    pub fn fault(&self, runtime: &Runtime) -> Option<String> {
        let (name, surface) = (self.name(), runtime.surface());
        let is_taken = own_tool::ALL.contains(&name)
            || runtime.tool(name).is_some()
            || surface
                .compounds
                .iter()
                .map(|it| &it.name)
                .chain(surface.withheld.iter().map(|it| &it.name))
                .any(|it| it.as_str() == name);
        match ToolName::try_from(name.to_owned()) {
            Err(error) => Some(error.to_string()),
            Ok(_) if is_taken => Some(format!("the name `{name}` is taken")),
            Ok(_) if self.listed.input_schema.get("type").is_none_or(|kind| kind != "object") => {
                Some(format!("the schema of `{name}` must have \"type\": \"object\""))
            }
            Ok(_) => self.validator.as_ref().err().cloned(),
        }
    }

    fn problem(&self, arguments: &JsonObject) -> Option<String> {
        let validator = match &self.validator {
            Ok(validator) => validator,
            Err(cause) => return Some(cause.clone()),
        };
        let arguments = Value::Object(arguments.clone());
        let error = validator.validate(&arguments).err()?;
        Some(format!("at `{}`: {}", error.instance_path(), error.masked()))
    }

    pub(crate) async fn call(&self, visit: Visit, arguments: JsonObject) -> CallToolResult {
        if let Some(problem) = self.problem(&arguments) {
            return content::failure(&CallError::invalid_arguments(vec![problem]));
        }
        match (self.run)(Api(visit), arguments).await {
            Ok(result) => CallToolResult::success(vec![ContentBlock::text(result.to_string())]),
            Err(message) => CallToolResult::error(vec![ContentBlock::text(message)]),
        }
    }
}

fn hints(read_only: bool) -> ToolAnnotations {
    crate::own::hints(read_only, true)
}
