//! A running server whose overlay or config changes.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::site::{Site, messages, outcome, shared_notes, status, team};
use crate::support::{Era, Person, Upstream, note};

#[test]
fn a_rejection_holds_from_the_next_request_and_clients_are_told() {
    let (project, api) =
        (shared_notes(json!({"budgets": {"read": {"per_minute": 1}}})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let (modern, legacy) = (site.caller("anyone"), site.caller("anyone").legacy());
    let listening =
        modern.build("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    let mut streams = [listening, legacy.http(Method::GET)].map(|it| messages(it.send().unwrap()));
    assert_eq!(modern.call("list_notes", json!({}))["status"], 200);

    project.ok("reject --name create_note --reason no");
    for caller in [&modern, &legacy] {
        assert!(
            caller.call("create_note", note())["error"]["message"]
                .as_str()
                .unwrap()
                .contains("excluded")
        );
    }
    for stream in &mut streams {
        assert!(stream.any(|message| message["method"] == "notifications/tools/list_changed"));
    }
    assert_eq!(modern.call("list_notes", json!({}))["error"], "rate_limited");
    assert_eq!(api.take().len(), 1);
}

#[test]
fn a_tool_that_is_revoked_while_a_person_is_asked_is_not_sent() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let caller = site.caller("anyone").eliciting().legacy();
    let mut stream = messages(caller.calling("delete_note", json!({"id": "1"})).send().unwrap());
    let question = stream.next().unwrap();
    project.ok("reject --name delete_note --reason no");
    caller.send(
        json!({"id": question["id"], "result": {"action": "accept", "content": {"confirm": true}}}),
    );
    assert_eq!(outcome(stream.next().unwrap())["error"]["code"], -32602);
    assert!(api.take().is_empty());
}

#[test]
fn a_broken_overlay_is_reported_and_widens_nothing() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let both = project.read("overlay.json");
    project.ok("reject --name list_notes --reason no");
    let mut site = Site::of(&project, &api, "");
    let caller = site.caller("anyone");
    let ready = |site: &Site| {
        site.get("/readyz").send().unwrap().json::<Value>().unwrap()["status"].clone()
    };
    for broken in [Some(&both[..both.len() / 2]), Some(""), None] {
        match broken {
            Some(text) => project.write("overlay.json", text),
            None => std::fs::remove_file(project.path("overlay.json")).unwrap(),
        }
        assert!(caller.tools().is_empty());
        assert!(site.logged("ERROR").to_string().contains("overlay"));
    }
    assert!(caller.call("create_note", note()).to_string().contains("cannot be read"));
    assert_eq!(ready(&site), "reads_only");
    project.write("overlay.json", &both);
    assert_eq!((caller.tools().len(), ready(&site)), (3, "ready".into()));
    project.write("overlay.json", "{");
    assert_eq!(caller.tools(), ["list_notes"]);
    assert!(api.take().is_empty());
}

#[test]
fn a_removed_key_is_refused_and_removing_the_last_opens_nothing() {
    let (project, api) = (shared_notes(json!({"team": team(&[("one", "agent")])})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let session = site.caller("one").legacy();
    project.write(
        "config.yaml",
        json!({"team": team(&[("one", "reader"), ("two", "agent")])}).to_string(),
    );
    assert_eq!((session.tools().len(), site.caller("two").tools().len()), (1, 3));
    project.write("config.yaml", "{}");
    assert_eq!([session.listing(), site.post("/mcp")].map(status), [401, 401]);
}

#[test]
fn a_server_on_standard_input_reloads_too() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let mut client = project.serve_with(&api, "", Era::Legacy, Person::Absent);
    assert_eq!(client.call("create_note", note())["status"], 200);
    project.ok("reject --name create_note --reason no");
    assert_eq!(client.receive()["method"], "notifications/tools/list_changed");
    assert_eq!(client.call_raw("create_note", note())["error"]["code"], -32602);
}

#[test]
fn a_role_that_changes_while_a_person_is_asked_holds_for_that_call() {
    let with = |roles: Value| {
        let mut settings = team(&[("one", "agent")]);
        settings["roles"] = json!({"watched": {"four_eyes": true}});
        settings["api_keys"][0]["roles"] = roles;
        json!({"team": settings})
    };
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    for (roles, words) in [
        (json!(["reader", "watched"]), "no tool"),
        (json!(["agent", "watched"]), "confirmation_pending"),
    ] {
        project.write("config.yaml", with(json!(["agent"])).to_string());
        let site = Site::of(&project, &api, "");
        let caller = site.caller("one").eliciting().legacy();
        let mut stream =
            messages(caller.calling("delete_note", json!({"id": "1"})).send().unwrap());
        let question = stream.next().unwrap();
        project.write("config.yaml", with(roles).to_string());
        caller.send(json!({"id": question["id"], "result": {"action": "accept", "content": {"confirm": true}}}));
        assert!(stream.next().unwrap().to_string().contains(words) && api.take().is_empty());
    }
}
