//! Nothing changes state until a person has allowed exactly that call.

use serde_json::{Value, json};
use toolkiln::runtime::{Ruling, State, Verdict};

use crate::support::{Era, Person, Project, Ran, TOKEN, Upstream, notes};

const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

fn approved() -> (Project, Upstream) {
    let project = Project::new(&notes());
    project.ok("approve --name create_note");
    (project, Upstream::ok())
}

fn note(text: &str) -> Value {
    json!({"body": {"text": text}})
}

fn waiting(project: &Project) -> Vec<Value> {
    Ran::of(&mut project.bare("pending --format json")).json()["pending"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_tool_that_is_not_approved_is_neither_listed_nor_callable() {
    for era in ERAS {
        let (project, api) = approved();
        let mut client = project.serve_with(&api, "", era, Person::Accepts);
        assert_eq!(
            client.tools().iter().map(|tool| &tool["name"]).collect::<Vec<_>>(),
            ["list_notes", "create_note", "read_result"]
        );
        assert_eq!(client.call_raw("delete_note", json!({"id": "1"}))["error"]["code"], -32602);
        let resource = client.request("resources/read", json!({"uri": "toolkiln://withheld"}));
        let withheld: Value =
            serde_json::from_str(resource["result"]["contents"][0]["text"].as_str().unwrap())
                .unwrap();
        assert_eq!(
            withheld["tools"],
            json!([{"name": "delete_note", "status": "withheld", "reasons": ["DELETE destroys something", "not approved"]}])
        );
        assert!(api.take().is_empty());
    }
}

#[test]
fn only_true_is_a_yes() {
    for era in ERAS {
        let (project, api) = approved();
        let mut client = project.serve_with(&api, "", era, Person::Accepts);
        for answer in [
            json!({"action": "decline", "content": {"confirm": true}}),
            json!({"action": "cancel"}),
            json!({"action": "accept"}),
            json!({"action": "accept", "content": {"confirm": "true"}}),
            json!({"action": "accept", "content": {"confirm": false}}),
        ] {
            client.person = Person::Answers(answer);
            assert_eq!(client.call("create_note", note("a"))["error"], "confirmation_declined");
        }
        client.person = Person::Accepts;
        assert_eq!(client.call("create_note", note("a"))["status"], 200);
        assert_eq!((api.take().len(), client.prompts.len()), (1, 6));
    }
}

#[test]
fn the_person_sees_the_whole_request_and_no_credential() {
    let (project, api) = approved();
    let mut client = project.serve(&api);
    client.call("create_note", note(&format!("{}\u{202E}end", "x".repeat(50_000))));
    let prompt = &client.prompts[0];
    assert!(
        prompt.contains(&format!("POST {}/notes\n", api.url))
            && prompt.contains("authorization: [credential]")
    );
    assert!(prompt.contains(r"x\u{202e}end") && !prompt.contains(TOKEN));
}

#[test]
fn fifty_uses_of_one_confirmation_send_one_request() {
    let (project, api) = approved();
    project.write("config.yaml", "budgets: {write: {concurrent: 100}}");
    let mut clients = [(); 2].map(|()| project.serve_with(&api, "", Era::Modern, Person::Accepts));
    let call = json!({"name": "create_note", "arguments": note("a")});
    let question = clients[0].request("tools/call", call.clone());
    let answered = clients[0].answered(call, &question);
    (0..50).for_each(|n| _ = clients[n % 2].begin("tools/call", answered.clone()));
    let asked_again = (0..50)
        .filter(|n| clients[n % 2].receive()["result"]["resultType"] == "input_required")
        .count();
    assert_eq!((api.take().len(), asked_again), (1, 49));
}

#[test]
fn a_confirmation_is_for_one_set_of_arguments_and_one_server() {
    let ((project, api), other) = (approved(), Upstream::ok());
    let [mut client, mut elsewhere] =
        [&api, &other].map(|api| project.serve_with(api, "", Era::Modern, Person::Accepts));
    let call = json!({"name": "create_note", "arguments": note("a")});
    let question = client.request("tools/call", call.clone());
    let answered = client.answered(call, &question);
    let mut altered = answered.clone();
    altered["arguments"] = note("b");
    client.request("tools/call", altered);
    elsewhere.request("tools/call", answered.clone());
    assert!(api.take().is_empty() && other.take().is_empty());
    client.request("tools/call", answered);
    assert_eq!(api.take().len(), 1);
}

#[test]
fn a_yes_after_the_call_was_cancelled_sends_nothing() {
    let (project, api) = approved();
    let mut client = project.serve(&api);
    let id = client.begin("tools/call", json!({"name": "create_note", "arguments": note("a")}));
    let question = client.receive();
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    client.send(
        json!({"id": question["id"], "result": {"action": "accept", "content": {"confirm": true}}}),
    );
    drop(client.process.stdin.take());
    client.process.wait().unwrap();
    assert!(api.take().is_empty());
}

#[test]
fn without_elicitation_the_call_waits_for_an_operator_and_outlives_a_kill() {
    let (project, api) = approved();
    let call = |text| {
        project.serve_with(&api, "", Era::Legacy, Person::Absent).call("create_note", note(text))
    };
    let first = call("a");
    assert_eq!(
        (&first["error"], &call("a")["id"], waiting(&project).len()),
        (&json!("confirmation_pending"), &first["id"], 1)
    );
    let id = first["id"].as_str().unwrap();
    Ran::of(&mut project.bare(&format!("confirm {id}"))).exits(2).says("only from a terminal");
    assert!(
        State::new(project.path("state"))
            .decide(id, Ruling { verdict: Verdict::Confirm, by: "operator".into(), reason: None })
            .unwrap()
    );
    let denied = call("b");
    Ran::of(&mut project.bare(&format!("deny {}", denied["id"]))).exits(0);
    assert_eq!(
        [call("b"), call("a"), call("a")].map(|result| result["error"].clone()),
        [json!("confirmation_declined"), json!(null), json!("confirmation_pending")]
    );
    assert_eq!(api.take().len(), 1);
}

#[test]
fn an_operator_can_take_every_confirmation_from_the_client() {
    let (project, api) = approved();
    project.write("config.yaml", "confirmation: operator");
    for era in ERAS {
        let mut client = project.serve_with(&api, "", era, Person::Accepts);
        assert_eq!(client.call("create_note", note("a"))["error"], "confirmation_pending");
        assert!(client.prompts.is_empty() && api.take().is_empty());
    }
}

#[test]
fn a_call_from_a_script_is_queued() {
    let (project, api) = approved();
    let line = format!("call create_note --args '{}' --base-url {}", note("a"), api.url);
    project.ok(&format!("{line} --dry-run")).says("\"text\": \"a\"");
    assert!(waiting(&project).is_empty());
    project.run(&line).exits(1).says("confirmation_pending");
    assert!(
        waiting(&project)[0]["request"].as_str().unwrap().starts_with("POST http://127.0.0.1")
            && api.take().is_empty()
    );
}
