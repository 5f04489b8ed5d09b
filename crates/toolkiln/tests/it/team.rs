//! Callers: their keys, their roles, and what belongs to each alone.

use serde_json::{Value, json};

use crate::support::site::{Site, key, outcome, shared_notes, status, team};
use crate::support::{Project, Ran, Reply, TOKEN, Upstream, crm, document};

fn two_agents() -> Value {
    team(&[("one", "agent"), ("two", "agent")])
}

#[test]
fn a_new_key_opens_the_server_and_nothing_else_does() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let made = Ran::of(&mut project.bare("key bot --role agent")).exits(0);
    project.write("config.yaml", &made.err[made.err.find("team:").unwrap()..]);
    let (site, secret) = (Site::of(&project, &api, "--audit audit.jsonl"), made.out.trim());
    assert_eq!(site.bearing(secret).call("list_notes", json!({}))["status"], 200);
    assert!(project.read("audit.jsonl").contains(r#""caller":"bot""#));
    let sent = api.take().remove(0);
    assert_eq!(sent.header("authorization"), Some(format!("Bearer {TOKEN}").as_str()));
    assert!(!format!("{sent:?}").contains(secret));

    let hash = toolkiln::base::Digest::of(secret).to_string();
    assert_eq!([&secret[1..], &hash, ""].map(|it| status(site.bearing(it).listing())), [401; 3]);
    let bare = site.post("/mcp").send().unwrap();
    assert_eq!(bare.headers()["www-authenticate"], r#"Bearer realm="toolkiln""#);
}

#[test]
fn mistakes_in_a_team_are_named() {
    let oauth = json!({"issuer": "https://login.example.com", "audience": "a"});
    for (settings, words) in [
        (team(&[("bot", "agnet")]), "did you mean `agent`?"),
        (team(&[("oauth:bot", "agent")]), "a name has"),
        (team(&[("bot", "agent"), ("bot", "approver")]), "the same key"),
        (json!({"roles": {"reader": {}}}), "built in"),
        (json!({"hosts": ["https://mcp.example.com"]}), "not a host name"),
        (json!({"url": "https://example.com/tools"}), "no path"),
        (json!({"oauth": oauth}), "needs `team.url`"),
        (json!({"url": "https://example.com", "oauth": oauth}), "gives nobody a role"),
        (json!({"oauth": {"issuer": "http://login.example.com", "audience": "a"}}), "https"),
    ] {
        let project = shared_notes(json!({}));
        project.write("config.yaml", json!({"team": settings}).to_string());
        project.run("serve --listen 0").exits(2).says(words);
    }
    let project = shared_notes(json!({}));
    project.write(
        "config.yaml",
        "team:\n  api_keys:\n    - {name: bot, hash: tk_pasted_by_mistake, roles: [agent]}",
    );
    assert!(
        !project.run("serve --listen 0").exits(2).says("a digest is").err.contains("tk_pasted")
    );
}

#[test]
fn no_path_value_spells_a_read_that_a_role_lacks() {
    let id = json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}});
    let paths = json!({
        "/notes/{id}": {"get": {"operationId": "getNote", "parameters": [id]}},
        "/notes/drafts": {"get": {"operationId": "listDrafts"}},
    });
    let (project, api) = (Project::new(&document(paths, json!({}))), Upstream::ok());
    let mut settings = team(&[("all", "agent"), ("narrow", "single")]);
    settings["roles"] = json!({"single": {"tools": ["get_note"]}});
    project.write("config.yaml", json!({"team": settings}).to_string());
    let site = Site::of(&project, &api, "");
    for (caller, id, requests) in
        [("narrow", "7", 1), ("narrow", "drafts", 0), ("all", "drafts", 1)]
    {
        site.caller(caller).call("get_note", json!({"id": id}));
        assert_eq!(api.take().len(), requests, "{caller} asks for {id}");
    }
}

#[test]
fn roles_narrow_what_is_listed_found_and_called() {
    let mut settings = team(&[
        ("all", "agent"),
        ("reads", "reader"),
        ("writes", "writer"),
        ("none", "empty"),
        ("boss", "approver"),
    ]);
    settings["roles"] = json!({"writer": {"tools": ["*_note"], "risks": ["read", "write"]}, "empty": {"tools": null}});
    let (project, api) = (shared_notes(json!({"team": settings})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let lists = ["all", "reads", "writes", "none"].map(|name| site.caller(name).tools().join(" "));
    assert_eq!(lists, ["list_notes create_note delete_note", "list_notes", "create_note", ""]);
    assert_eq!(status(site.caller("boss").listing()), 403);
    let note = json!({"body": {"text": "a"}});
    for reader in [site.caller("reads"), site.caller("reads").legacy()] {
        assert_eq!(reader.call("create_note", note.clone())["error"]["code"], -32602);
    }

    let site = Site::of(&project, &api, "--surface search");
    let reader = site.caller("reads");
    let found = reader.call("search_tools", json!({"query": "create a note"}));
    assert!(
        found["tools"][0]["name"] == "list_notes" && !found.to_string().contains("create_note"),
        "{found}"
    );
    assert_eq!(
        reader.call("describe_tool", json!({"name": "create_note"}))["error"],
        "unknown_tool"
    );
    assert_eq!(
        reader.call("call_write_tool", json!({"name": "create_note", "arguments": note}))["error"],
        "unknown_tool"
    );
    assert!(api.take().is_empty());
}

#[test]
fn a_compound_needs_every_one_of_its_steps() {
    let (project, api) = (Project::new(&crm()), Upstream::ok());
    project.ok("accept --kind composite --kind merge");
    project.ok("approve --name delete_contact");
    let mut settings = team(&[("part", "part"), ("whole", "whole")]);
    settings["roles"] = json!({
        "part": {"tools": ["list_calls", "delete_contact*"]},
        "whole": {"tools": ["get_contact_details", "delete_contact", "list_contacts"]},
    });
    project.write("config.yaml", json!({"team": settings}).to_string());
    let site = Site::of(&project, &api, "");
    let sorted =
        |name| site.caller(name).tools().into_iter().collect::<std::collections::BTreeSet<_>>();
    assert_eq!(Vec::from_iter(sorted("part")), ["delete_contact", "list_calls"]);
    assert_eq!(
        Vec::from_iter(sorted("whole")),
        ["delete_contact", "delete_contact_by_email", "get_contact_details", "list_contacts"]
    );
}

#[test]
fn budgets_are_each_callers_own() {
    let budgets = json!({"read": {"per_minute": 1}, "write": {"per_minute": 1}});
    let (project, api) =
        (shared_notes(json!({"team": two_agents(), "budgets": budgets})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    for (tool, arguments) in [("list_notes", json!({})), ("create_note", json!({"body": {}}))] {
        let errors = ["one", "one", "two"]
            .map(|name| site.caller(name).call(tool, arguments.clone())["error"].clone());
        assert_eq!(errors, [Value::Null, "rate_limited".into(), Value::Null]);
    }
}

#[test]
fn handles_tickets_and_sessions_are_useless_to_another_caller() {
    let api = Upstream::new(vec![Reply::json(200, json!(vec!["a long line of text"; 5000]))]);
    let project = shared_notes(json!({"team": two_agents()}));
    let site = Site::of(&project, &api, "");
    let (one, two) = (site.caller("one").eliciting(), site.caller("two").eliciting());

    let handle = one.call("list_notes", json!({}))["truncated"]["next_part"]["arguments"].clone();
    assert_eq!(two.call("read_result", handle.clone())["error"], "result_expired");
    assert!(one.call("read_result", handle)["body"].is_array());
    api.take();

    let mut params = json!({"name": "delete_note", "arguments": {"id": "1"}});
    params["requestState"] =
        one.request("tools/call", params.clone())["result"]["requestState"].clone();
    params["inputResponses"] =
        json!({"confirm": {"action": "accept", "content": {"confirm": true}}});
    assert_eq!(two.request("tools/call", params.clone())["result"]["resultType"], "input_required");
    assert!(api.take().is_empty());
    assert_eq!(outcome(one.request("tools/call", params))["status"], 200);

    let (owner, mut thief) = (one.legacy(), site.bearing(&key("two")));
    thief.session.clone_from(&owner.session);
    assert_eq!(status(thief.listing()), 404);
    assert_eq!(status(thief.http(reqwest::Method::GET)), 404);
    thief.http(reqwest::Method::DELETE).send().unwrap();
    assert_eq!(owner.tools().len(), 3);
}

#[test]
fn a_callers_oldest_session_makes_room() {
    let (project, api) = (shared_notes(json!({"team": two_agents()})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let other = site.caller("two").legacy();
    let sessions: Vec<_> = (0..257).map(|_| site.caller("one").legacy()).collect();
    assert_eq!(
        [&sessions[0], &sessions[1], &other].map(|it| status(it.listing())),
        [404, 200, 200]
    );
}

#[test]
fn an_emitted_project_serves_its_team() {
    let (project, api) = (shared_notes(json!({"team": two_agents()})), Upstream::ok());
    project.ok(&format!("serve --base-url {} --out server", api.url));
    let site = Site::start(project.bare("serve server --listen 0"));
    assert_eq!(["one", "three"].map(|name| status(site.caller(name).listing())), [200, 401]);
    project.ok("reject --name create_note --reason no");
    project.ok(&format!("serve --base-url {} --out server", api.url));
    assert_eq!(site.caller("one").tools(), ["list_notes", "delete_note"]);

    project.write("team.yaml", team(&[("three", "reader")]).to_string());
    let site = Site::start(project.bare("serve server --listen 0 --team team.yaml"));
    assert_eq!(["one", "three"].map(|name| status(site.caller(name).listing())), [401, 200]);
}

#[test]
fn a_callers_own_credential_is_part_of_what_is_confirmed_and_is_never_their_key() {
    let auth = json!({"type": "caller_header", "header": "X-Own"});
    let (project, api) =
        (shared_notes(json!({"team": two_agents(), "auth": auth})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let delete = |own: &str| {
        let request = site.caller("one").calling("delete_note", json!({"id": "1"}));
        outcome(request.header("x-own", own).send().unwrap().json().unwrap())
    };
    let ids =
        ["first-account", "first-account", "second-account"].map(|own| delete(own)["id"].clone());
    assert!(ids[0].is_string() && ids[0] == ids[1] && ids[0] != ids[2], "{ids:?}");
    assert_eq!(delete(&key("one"))["error"], "missing_credential");
}

#[test]
fn a_key_in_the_wrong_place_is_not_repeated() {
    let (project, digits) = (shared_notes(json!({})), "5e".repeat(32));
    for text in
        ["api_keys:\n  - KEY", "api_keys: KEY", "KEY: agent", "api_keys: [{name: a, roles: KEY}]"]
    {
        project.write("team.yaml", text.replace("KEY", &format!("tk_{digits}")));
        let said = project.run("serve --listen 0 --team team.yaml").exits(2).err;
        assert!(!said.contains(&digits[..16]), "{said}");
    }
}

#[test]
fn settings_that_will_not_work_are_logged() {
    let mut config = json!({"team": two_agents()});
    config["team"]["roles"] = json!({"desk": {"tools": ["create_not"]}});
    let (project, api) = (shared_notes(config.clone()), Upstream::ok());
    project.write("state", "a file in the folder's place");
    let mut site = Site::of(&project, &api, "");
    site.logged("the store cannot be used");
    config["audit"] = json!({"path": "audit.jsonl"});
    project.write("config.yaml", config.to_string());
    site.logged("needs a restart");
    assert_eq!(site.logged("fits no runnable tool")["help"], "did you mean `create_note`?");
}
