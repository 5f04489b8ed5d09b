//! Several descriptions in one emitted project.

use std::process::Command;

use serde_json::{Value, json};

use crate::emit::failures_of_generated_tests;
use crate::emit_built::{BUILDING, cargo, check};
use crate::mounts::mounted;
use crate::oauth_login::{LOGIN, device};
use crate::support::oauth::{Secured, fine, granted};
use crate::support::site::{Site, status, team};
use crate::support::{Client, Era, Person, Project, Ran, Reply, TOKEN, Upstream, run};

const EMIT: &str = "serve --config all.yaml --out out";

fn edit(project: &Project, path: &str, change: impl FnOnce(&mut Value)) {
    let mut value = project.read(path).parse().unwrap();
    change(&mut value);
    project.write(path, value.to_string());
}

/// Two APIs that differ in their settings too, and a team of one.
fn emitted() -> (Project, [Upstream; 2]) {
    let apis = [Upstream::ok(), Upstream::new(vec![Reply::json(200, "[1]")])];
    let project = mounted([&apis[0], &apis[1]], json!({"team": team(&[("bot", "agent")])}));
    edit(&project, "memo/config.yaml", |it| it["headers"] = json!({"X-Desk": "memo"}));
    edit(&project, "crm/config.yaml", |it| it["max_response_bytes"] = 2.into());
    run(&project, EMIT).exits(0).says("emitted crm-memo-mcp");
    (project, apis)
}

/// All that a client and the APIs see of some calls, on both surfaces.
fn transcript(command: impl Fn() -> Command, apis: &[Upstream; 2]) -> Vec<String> {
    let start = |surface| {
        let mut command = command();
        command.args(["--surface", surface]);
        Client::start(command, Era::Modern, Person::Accepts)
    };
    let (mut flat, mut search) = (start("flat"), start("search"));
    let mut seen = flat.tools();
    seen.extend([
        flat.call_raw("memo_create_note", json!({"body": {"text": "a"}})),
        flat.call_raw("memo_delete_note", json!({"id": "1"})),
        flat.call_raw("crm_list_contacts", json!({"team": "t"})),
        flat.call_raw("crm_delete_contact", json!({"team": "t", "contact_id": 1})),
        search.call_raw("search_tools", json!({"query": "list notes and contacts"})),
        search.call_raw("call_read_tool", json!({"name": "memo_list_notes"})),
    ]);
    let mut seen: Vec<_> = seen.iter().map(Value::to_string).collect();
    seen.append(&mut flat.prompts);
    for requests in apis.iter().map(Upstream::take) {
        assert_eq!(requests.len(), 2, "{seen:#?}");
        seen.extend(requests.iter().map(|it| {
            let headers = ["authorization", "x-desk"].map(|name| it.header(name));
            format!("{} {} {headers:?} {}", it.method, it.target, it.text())
        }));
    }
    seen
}

/// The team that it was emitted with reads, and nobody else does.
fn serves_its_team(mut command: Command, memo: &Upstream) {
    command.args(["--listen", "0"]);
    let site = Site::start(command);
    assert_eq!([site.post("/mcp"), site.caller("stranger").listing()].map(status), [401, 401]);
    assert!(memo.take().is_empty());
    assert_eq!(site.caller("bot").call("memo_list_notes", json!({}))["status"], 200);
    assert_eq!(memo.take()[0].header("authorization"), Some(&*format!("Bearer {TOKEN}")));
}

#[test]
fn a_project_serves_its_mounts_as_the_config_does() {
    let (project, apis) = emitted();
    let direct = transcript(|| project.bare("serve --config all.yaml"), &apis);
    assert_eq!(transcript(|| project.bare("serve out"), &apis), direct);
    serves_its_team(project.bare("serve out"), &apis[0]);
    assert_eq!(failures_of_generated_tests(&project), [""; 0]);

    let mut mock = Client::start(project.bare("serve out --mock"), Era::Legacy, Person::Absent);
    assert_eq!(mock.call("memo_list_notes", json!({}))["status"], 200);
    assert!(apis.iter().all(|api| api.take().is_empty()));
    run(&project, "serve out --base-url http://127.0.0.1:9").exits(2).says("about one API");
    project.write("out/compiled/memo_settings.json", "{}");
    run(&project, "serve out").exits(2).says("memo_settings.json` is not what was emitted");
}

#[test]
fn its_pages_and_a_clients_entry_name_every_mount_and_variable() {
    let (project, _apis) = emitted();
    let files = project.files("out");
    let readme = &files["README.md"];
    assert!(readme.contains("| `memo_` | Test | 2 |") && readme.contains("| `crm_` |"), "{readme}");
    assert!(readme.contains("api.call(\"crm_") && !readme.contains("--base-url"), "{readme}");
    assert!(files["tests/tools/each.rs"].contains("\"memo_delete_note\","));
    assert!(files[".env.example"].contains("# for the mount `crm`: "));
    run(&project, "call out it").exits(2).says("`login` and `logout` take a project");
    for source in ["out", "--config all.yaml"] {
        let entry = run(&project, &format!("client claude-code {source}")).exits(0).json();
        for variable in ["CRM_TOKEN", "TOOLKILN_TEST_TOKEN"] {
            assert!(entry["mcpServers"]["crm-memo"]["env"][variable].is_string(), "{entry}");
            assert!(files[".env.example"].contains(&format!("\n{variable}=\n")));
        }
    }
    edit(&project, "memo/config.yaml", |it| it["headers"] = json!({"X-Api-Key": "123456"}));
    run(&project, EMIT).exits(2).says("of the mount `memo` looks like a secret");
}

#[test]
fn a_running_project_follows_an_emit_that_changes_its_mounts() {
    let (project, _apis) = emitted();
    run(&project, EMIT).exits(0).says("0 files written, 0 removed");
    let mut client = Client::start(project.bare("serve out"), Era::Modern, Person::Absent);
    assert!(client.tool_names().iter().any(|name| name.starts_with("crm_")));
    project.write("all.yaml", "mounts: {pad: memo/config.yaml}");
    edit(&project, "out/toolkiln.project.json", |it| it["emitted_with"]["team"] = Value::Null);
    run(&project, EMIT).exits(0).says("emitted crm-memo-mcp");
    assert_eq!(client.tool_names(), ["pad_list_notes", "pad_create_note", "read_result"]);
    let compiled: Vec<_> = project.files("out/compiled").into_keys().collect();
    assert_eq!(compiled, ["pad_mock.json", "pad_settings.json", "pad_surface.json"]);

    run(&project, "serve --config memo/config.yaml --out out").exits(0);
    assert_eq!(client.tool_names(), ["list_notes", "create_note", "read_result"]);
}

#[test]
fn a_mounts_overlay_is_not_dropped_under_its_own_prefix_or_another() {
    let (project, _apis) = emitted();
    let before = project.files("out");
    edit(&project, "memo/config.yaml", |it| it["overlay"] = Value::Null);
    for mounts in ["memo: memo/config.yaml", "pad: memo/config.yaml"] {
        project.write("all.yaml", format!("mounts: {{crm: crm/config.yaml, {mounts}}}"));
        run(&project, EMIT).exits(2).says("`overlay.json` for the mount `memo`");
    }
    run(&project, "serve --config memo/config.yaml --out out").exits(2).says("for the mount");
    assert_eq!(project.files("out"), before);
    edit(&project, "out/toolkiln.project.json", |manifest| {
        manifest["emitted_with"]["team"] = Value::Null;
        manifest["emitted_with"]["overlays"].as_object_mut().unwrap().remove("memo");
    });
    run(&project, EMIT).exits(0);
}

#[test]
fn each_mount_has_its_own_login() {
    let tokens = ["access-1", "access-2"].map(|token| [device(), granted(token, 3600, None)]);
    let it = Secured::new(LOGIN, tokens.concat(), fine());
    let config = it.project.read("config.yaml");
    for name in ["one", "two"] {
        let own = config.replace("grant:", &format!("profile: {name}, grant:"));
        it.project
            .write(&format!("{name}.yaml"), format!("spec: api.json\nservice: {name}\n{own}"));
    }
    it.project.write("all.yaml", "mounts: {one: one.yaml, two: two.yaml}");
    run(&it.project, EMIT).exits(0);
    run(&it.project, "login out --device --mount three")
        .exits(2)
        .says("no mount `three`")
        .says("`one`, `two`");
    for source in ["out", "--config all.yaml"] {
        run(&it.project, &format!("client cursor {source}")).exits(0).says("`toolkiln login`");
    }
    run(&it.project, "login --config all.yaml --device").exits(0);
    run(&it.project, "logout out --mount one").exits(0).says("one: Logged out");
    let mut client = Client::start(it.project.bare("serve out"), Era::Legacy, Person::Absent);
    let refusal = client.call("one_list_notes", json!({}));
    assert_eq!(refusal["error"], "missing_credential");
    assert!(refusal["message"].as_str().unwrap().contains("the mount `one`"), "{refusal}");
    client.call("two_list_notes", json!({}));
    assert_eq!(it.shown(), ["Bearer access-2"]);
}

const OWN_CODE: &str = r#"use toolkiln_server::{Custom, CustomTool, Hooks, Map, Tool, Value, json};

struct OwnHooks;

impl Hooks for OwnHooks {
    fn before(&self, tool: &Tool, _: &mut Map<String, Value>) -> Result<(), String> {
        let refused = ["crm_list_plans", "memo_create_note"];
        if refused.contains(&tool.name.as_str()) { Err("not here".into()) } else { Ok(()) }
    }
}

pub fn custom() -> Custom {
    let schema = json!({"type": "object"});
    let forward = CustomTool::new("forward", "Calls a tool.", schema, |api, given| async move {
        api.call(given["name"].as_str().unwrap_or_default(), json!({})).await
    });
    Custom { hooks: Some(Box::new(OwnHooks)), tools: vec![forward] }
}
"#;

#[test]
#[ignore = "builds a project, which takes minutes"]
fn a_built_project_serves_its_mounts_its_team_and_its_owners_code() {
    let _turn = BUILDING.lock();
    let (project, apis) = emitted();
    check(&project);
    // Not through Cargo, which need not pass on the signal that ends the server.
    let built = || {
        let name = format!("target/debug/crm-memo-mcp{}", std::env::consts::EXE_SUFFIX);
        let mut command = Command::new(crate::support::repository().join(name));
        command.env("TOOLKILN_STATE_DIR", project.path("state")).envs(project.env.iter().cloned());
        command
    };
    let direct = transcript(|| project.bare("serve --config all.yaml"), &apis);
    assert_eq!(transcript(built, &apis), direct);
    serves_its_team(built(), &apis[0]);

    project.write("out/src/custom.rs", OWN_CODE);
    Ran::of(&mut cargo(&project, "build --locked")).exits(0);
    let mut client = Client::start(built(), Era::Legacy, Person::Absent);
    let mut forward = |name| client.call("forward", json!({"name": name}));
    assert_eq!(forward("memo_list_notes")["status"], 200);
    assert_eq!(
        ["crm_list_plans", "memo_create_note", "memo_delete_note"]
            .map(|it| forward(it)["error"].clone()),
        ["refused", "refused", "not_offered"]
    );
    assert_eq!(apis.each_ref().map(|api| api.take().len()), [1, 0]);
}
