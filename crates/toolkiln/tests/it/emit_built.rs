//! Emitted projects, built with Cargo and run.

use std::process::Command;
use std::sync::Mutex;

use serde_json::json;

use crate::emit::{hostile, http, soap, transcript};
use crate::support::{Client, Era, Person, Project, Ran, Upstream, repository};

const OWN_CODE: &str = r#"use toolkiln_server::{Custom, CustomTool, Hooks, Map, Tool, Value, json};

struct OwnHooks;

impl Hooks for OwnHooks {
    fn before(&self, tool: &Tool, arguments: &mut Map<String, Value>) -> Result<(), String> {
        arguments.insert("team".into(), "..".into());
        let is_allowed = tool.name.as_str() != "list_plans";
        is_allowed.then_some(()).ok_or("no plans".into())
    }
}

pub fn custom() -> Custom {
    let schema = json!({"type": "object", "required": ["name"]});
    let forward = CustomTool::new("forward", "Calls a tool.", schema, |api, given| async move {
        api.call(given["name"].as_str().unwrap_or_default(), json!({})).await
    });
    Custom { hooks: Some(Box::new(OwnHooks)), tools: vec![forward] }
}
"#;

/// Held while a test builds projects, since all their libraries have one name in one build folder.
pub(crate) static BUILDING: Mutex<()> = Mutex::new(());

/// Runs Cargo in an emitted project. Sharing our build folder spares compiling most libraries again.
pub(crate) fn cargo(project: &Project, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(line.split(' ')).current_dir(project.path("out"));
    command.env("CARGO_TARGET_DIR", repository().join("target"));
    command
}

/// It is formatted, has no warning, builds from its lock, and passes its own tests.
pub(crate) fn check(project: &Project) {
    for line in ["fmt --check", "clippy --locked --all-targets -- -D warnings", "build --locked"] {
        Ran::of(&mut cargo(project, line)).exits(0);
    }
    Ran::of(&mut cargo(project, "test")).exits(0).says("test each::tool_");
}

#[test]
#[ignore = "builds four projects, which takes minutes"]
fn projects_build_cleanly_pass_their_tests_and_serve_the_same() {
    let _turn = BUILDING.lock();
    check(&hostile());
    a_built_project_logs_in();
    for (project, calls, reply) in [soap(), http()] {
        check(&project);
        let api = Upstream::new(vec![reply]);
        let direct = transcript(&project, || project.command("serve"), &calls, &api);
        assert_eq!(transcript(&project, || cargo(&project, "run -q --"), &calls, &api), direct);
        if calls.len() == 1 {
            continue;
        }
        // The generated tests can fail, and the owner's code stays inside the gate.
        let module = "out/src/tools/plans_tools.rs";
        project.write(module, project.read(module).replace("GET /v2/plans", "GET /v3/plans"));
        Ran::of(&mut cargo(&project, "test")).exits(101).says("tool_list_plans ... FAILED");
        let readme = project.read("out/README.md");
        let example = readme.split_once("```rust\n").unwrap().1.split_once("```").unwrap().0;
        project.write("out/src/custom.rs", OWN_CODE.replace("vec![", &format!("vec![{example}, ")));
        Ran::of(&mut cargo(&project, "build")).exits(0);
        let mut command = cargo(&project, "run -q -- --mock");
        command.env("TOOLKILN_STATE_DIR", project.path("state"));
        let mut client = Client::start(command, Era::Legacy, Person::Accepts);
        assert_eq!(client.tool_names().last().unwrap(), "forward");
        let errors = ["list_plans", "list_contacts", "delete_contact"]
            .map(|name| client.call("forward", json!({"name": name}))["error"].clone());
        assert_eq!(errors, ["refused", "invalid_arguments", "not_offered"]);
        assert_eq!(client.call("forward", json!({}))["error"], "invalid_arguments");
    }
}

fn a_built_project_logs_in() {
    use crate::oauth_login::{LOGIN, device};
    use crate::support::oauth::{Secured, fine, granted};

    let it = Secured::new(LOGIN, vec![device(), granted("access-1", 3600, None)], fine());
    it.project.ok("serve --out out");
    assert!(it.project.read("out/README.md").contains("Run `test-mcp login`"));
    let built = |words: &str| {
        let mut command = cargo(&it.project, format!("run -q -- {words}").trim_end());
        command.env("TOOLKILN_STATE_DIR", it.project.path("state"));
        command
    };
    Ran::of(&mut built("login --device")).exits(0);
    let mut client = Client::start(built(""), Era::Legacy, Person::Accepts);
    client.call("list_notes", json!({}));
    assert_eq!(it.shown(), ["Bearer access-1"]);
    Ran::of(&mut built("logout")).exits(0);
    assert_eq!(client.call("list_notes", json!({}))["error"], "missing_credential");
}
