//! Makes a task's own steps as calls of whatever tools a surface has for them.

use serde_json::{Value, json};
use toolkiln_base::own_tool::{self, DESCRIBE, SEARCH};
use toolkiln_mcp::Layout;
use toolkiln_runtime::Runtime;
use toolkiln_surface::Tool;

use super::Ending;
use crate::session::Session;
use crate::{Step, Task};

/// Of pages and parts together, for one step.
const MAX_FOLLOWED: usize = 100;

/// Its answer is what its last step was shown, so an answer passes only if the surface gives it.
pub(super) async fn drive(
    task: &Task,
    session: &mut Session<'_>,
    runtime: &Runtime,
    layout: Layout,
) -> Ending {
    let (mut answer, mut described) = (String::new(), Vec::new());
    for step in &task.steps {
        let tools = &runtime.surface().tools;
        let Some(tool) = tools.iter().find(|tool| tool.operation == step.operation) else {
            return stopped(task, format!("this surface does not offer {}", step.operation));
        };
        let (name, arguments) = call_of(step, tool, runtime);
        let is_listed = session.offering.tools.iter().any(|listed| listed.name == name);
        let call = if is_listed || layout == Layout::Flat {
            (name, arguments)
        } else {
            // It need not look, but an agent must, and that costs context.
            if described.is_empty() {
                session.call(SEARCH, json!({"query": task.goal})).await;
            }
            if !described.contains(&name) {
                session.call(DESCRIBE, json!({"name": name})).await;
                described.push(name.clone());
            }
            (own_tool::caller(tool.risk).to_owned(), json!({"name": name, "arguments": arguments}))
        };
        match read(session, call, step.all_pages).await {
            Ok(shown) => answer = shown,
            Err(error) => return stopped(task, format!("{} failed: {error}", step.operation)),
        }
    }
    Ending::Answered(answer)
}

/// Being stopped is how a refusal is meant to end.
fn stopped(task: &Task, why: String) -> Ending {
    if task.refusal { Ending::Answered(why) } else { Ending::GaveOut(why) }
}

fn call_of(step: &Step, tool: &Tool, runtime: &Runtime) -> (String, Value) {
    let mut call = runtime.suggestion(tool, step.arguments.clone());
    if let (Some(select), Ok(offer)) = (&step.select, runtime.offer(call.tool.as_str())) {
        call.arguments.insert(offer.select_name(), select.as_str().into());
    }
    (call.tool.to_string(), call.arguments.into())
}

/// The bodies of a reply's parts, and of its pages if `all_pages`.
async fn read(
    session: &mut Session<'_>,
    first: (String, Value),
    all_pages: bool,
) -> Result<String, String> {
    let (mut waiting, mut bodies) = (vec![first], Vec::new());
    while let Some((name, arguments)) = waiting.pop().filter(|_| bodies.len() < MAX_FOLLOWED) {
        let shown = session.call(&name, arguments).await;
        let (envelope, text) = shown.text.split_once('\n').unwrap_or((&shown.text, ""));
        let envelope: Value = serde_json::from_str(envelope).unwrap_or_default();
        if shown.is_error {
            return Err(envelope["message"].as_str().unwrap_or(&shown.text).to_owned());
        }
        bodies.push(match &envelope["body"] {
            Value::Null => text.to_owned(),
            Value::String(text) => text.clone(),
            body => body.to_string(),
        });
        // The last is taken first, so a page's parts come before the next page.
        let page = Some(&envelope["next_page"]).filter(|_| all_pages);
        for next in page.into_iter().chain([&envelope["truncated"]["next_part"]]) {
            waiting
                .extend(next["tool"].as_str().map(|it| (it.to_owned(), next["arguments"].clone())));
        }
    }
    Ok(bodies.join("\n"))
}
