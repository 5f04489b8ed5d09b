//! Several descriptions on one server.

use serde_json::{Value, json};

use crate::support::site::Site;
use crate::support::{Project, Ran, Reply, TOKEN, Upstream, crm, notes, single};

/// The notes API as `memo` and the CRM as `crm`, each with its own server, token and overlay.
pub(crate) fn mounted(apis: [&Upstream; 2], more: Value) -> Project {
    let mut project = Project::new(&Value::Null);
    project.env.push(("CRM_TOKEN", "another-made-up-token".into()));
    for ((name, document), api) in [("memo", notes()), ("crm", crm())].into_iter().zip(apis) {
        let mut config =
            json!({"spec": "api.json", "overlay": "overlay.json", "base_url": api.url});
        if name == "crm" {
            config["service"] = "crm".into();
            config["auth"] = json!({"type": "bearer", "token_env": "CRM_TOKEN"});
        }
        project.write(&format!("{name}/api.json"), document.to_string());
        project.write(&format!("{name}/config.yaml"), config.to_string());
    }
    let mut config = more;
    config["mounts"] = json!({"memo": "memo/config.yaml", "crm": "crm/config.yaml"});
    project.write("all.yaml", config.to_string());
    for line in [
        "approve --config memo/config.yaml --name create_note --unattended",
        "accept --config crm/config.yaml --kind merge --kind composite",
        "approve --config crm/config.yaml --name delete_contact",
    ] {
        Ran::of(&mut project.bare(line)).exits(0);
    }
    project
}

#[test]
fn one_search_finds_each_apis_tools_and_each_keeps_its_own_credential_and_overlay() {
    let (memo, crm) = (Upstream::ok(), Upstream::new(vec![Reply::json(200, "[1]")]));
    let project = mounted([&memo, &crm], json!({}));
    let site = Site::start(project.bare("serve --config all.yaml --listen 0 --surface search"));
    let caller = site.caller("anyone");
    let best =
        |query| caller.call("search_tools", json!({"query": query}))["tools"][0]["name"].clone();
    assert_eq!(
        [best("create a note"), best("list contacts")],
        ["memo_create_note", "crm_list_contacts"]
    );

    let create = json!({"name": "memo_create_note", "arguments": {"body": {}}});
    assert_eq!(caller.call("call_write_tool", create.clone())["status"], 200);
    let view = json!({"view": "calls", "team": "t", "contact_id": 1, "page": 1});
    let page = caller
        .call("call_read_tool", json!({"name": "crm_get_contact_details", "arguments": view}));
    assert_eq!(page["next_page"]["arguments"]["name"], "crm_get_contact_details");
    let tokens = [&memo, &crm].map(|api| api.take().remove(0).headers["authorization"].clone());
    assert_eq!(tokens, [format!("Bearer {TOKEN}"), "Bearer another-made-up-token".to_owned()]);
    let composite = caller.call("describe_tool", json!({"name": "crm_delete_contact_by_email"}));
    assert!(composite["description"].as_str().unwrap().contains("in crm_list_contacts,"));

    Ran::of(&mut project.bare("reject --config memo/config.yaml --name create_note --reason no"))
        .exits(0);
    assert_eq!(caller.call("call_write_tool", create)["error"], "not_offered");
}

#[test]
fn the_servers_own_limits_reach_every_mount() {
    let api = Upstream::ok();
    let project = mounted([&api, &api], json!({"read_only": true}));
    let tools =
        Site::start(project.bare("serve --config all.yaml --listen 0")).caller("anyone").tools();
    assert!(tools.contains(&"memo_list_notes".to_owned()), "{tools:?}");
    assert!(
        !tools.iter().any(|name| name.contains("create") || name.contains("delete")),
        "{tools:?}"
    );
}

#[test]
fn names_that_are_cut_stay_apart() {
    let project = Project::new(&Value::Null);
    let mut document = single("GET /a", json!({}));
    let name =
        |end| json!({"get": {"operationId": format!("get_{}_{end}", "long_".repeat(7) + "x")}});
    document["paths"] = json!({"/a": name("aa"), "/b": name("ab")});
    project.describe(&document);
    project.write("one.yaml", "spec: api.json");
    project.write("all.yaml", "mounts: {longprefix: one.yaml}");
    let tools = Site::start(project.bare("serve --config all.yaml --listen 0 --mock"))
        .caller("anyone")
        .tools();
    assert!(
        tools[0] != tools[1]
            && tools.iter().all(|it| it.len() <= 44 && it.starts_with("longprefix_get")),
        "{tools:?}"
    );
}

#[test]
fn nothing_that_is_meant_for_one_api_is_shared_or_dropped() {
    let api = Upstream::ok();
    let project = mounted([&api, &api], json!({}));
    let serve = |flags: &str| {
        Ran::of(&mut project.bare(&format!("serve --config all.yaml {flags}"))).exits(2)
    };
    serve("--bearer-env CRM_TOKEN").says("flags about one API");
    serve("--out server --base-url http://127.0.0.1:9").says("flags about one API");
    Ran::of(&mut project.bare("inspect --config all.yaml")).exits(2).says("is about one API");
    for (config, words) in [
        ("mounts: {memo: memo/config.yaml}\nexclude: ['DELETE *']", "`exclude` is about one API"),
        ("mounts: {a: memo/config.yaml, b: memo/config.yaml}", "both called `test`"),
        ("mounts: {a: all.yaml}", "about the whole server"),
        ("mounts: {call: memo/config.yaml}", "own tools"),
        ("mounts: {a_b: memo/config.yaml}", "a prefix is"),
    ] {
        project.write("all.yaml", config);
        serve("").says(words);
    }
}

#[test]
fn a_confirmation_for_one_mount_of_an_api_is_no_good_for_another() {
    let (project, api) = (Project::new(&notes()), Upstream::ok());
    project.ok("approve --name delete_note");
    for name in ["live", "trial"] {
        let config = json!({"spec": "api.json", "overlay": "overlay.json", "service": name, "base_url": api.url, "auth": {"type": "bearer", "token_env": "TOOLKILN_TEST_TOKEN"}});
        project.write(&format!("{name}.yaml"), config.to_string());
    }
    project.write("all.yaml", "mounts: {live: live.yaml, trial: trial.yaml}");
    let site = Site::start(project.bare("serve --config all.yaml --listen 0"));
    let id = |tool| {
        site.caller("anyone").call(tool, json!({"id": "1"}))["id"].as_str().unwrap().to_owned()
    };
    assert_ne!(id("live_delete_note"), id("trial_delete_note"));
}
