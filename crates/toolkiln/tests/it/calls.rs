//! What happens between a valid call and its result: replies, failures, retries, budgets and audit.

use std::io::Write as _;

use serde_json::{Value, json};

use crate::support::{Client, Era, Person, Project, Reply, Served, TOKEN, Upstream, notes, single};

fn read_with(replies: Vec<Reply>) -> Served {
    Served::replying(&single("GET /a", json!({})), replies)
}

fn write_with(replies: Vec<Reply>) -> Served {
    Served::replying(&single("POST /a", json!({})), replies)
}

fn gzip(bytes: &[u8]) -> Reply {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    Reply::of(200, "application/json", encoder.finish().unwrap()).with("content-encoding: gzip")
}

fn unattended() -> Project {
    let project = Project::new(&notes());
    project.ok("approve --name create_note --unattended");
    project
}

fn audit(project: &Project, file: &str) -> Vec<Value> {
    project.read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_kind_of_reply_becomes_the_right_content() {
    let text = |text: &str| json!({"type": "text", "text": text});
    for (reply, wanted) in [
        (Reply::of(200, "text/plain; charset=iso-8859-1", *b"caf\xe9"), text("café")),
        (
            Reply::of(200, "image/png", *b"\x89PNG"),
            json!({"type": "image", "data": "iVBORw==", "mimeType": "image/png"}),
        ),
        (
            Reply::of(200, "audio/wav", *b"\xff\0"),
            json!({"type": "audio", "data": "/wA=", "mimeType": "audio/wav"}),
        ),
        (
            Reply::of(200, "application/pdf", "%PDF"),
            json!({"type": "resource", "resource": {"uri": "toolkiln://reply", "mimeType": "application/pdf", "blob": "JVBERg=="}}),
        ),
        (Reply::json(200, "{not json"), text("{not json")),
        (
            Reply::of(200, "text/html", "[1.10, 123456789012345678901234]"),
            text(r#"{"status":200,"body":[1.10,123456789012345678901234]}"#),
        ),
        (gzip(b"[1]"), text(r#"{"status":200,"body":[1]}"#)),
        (
            Reply::json(202, "").with("location: /jobs/1"),
            text(
                r#"{"status":202,"note":"The work was accepted, and is not done yet.","headers":{"location":"/jobs/1"}}"#,
            ),
        ),
    ] {
        let reply = read_with(vec![reply]).client.call_raw("it", json!({}));
        assert_eq!(reply["result"]["content"].as_array().unwrap().last(), Some(&wanted));
    }
}

#[test]
fn a_reply_past_the_cap_is_dropped_while_it_streams() {
    for reply in [Reply::Endless, gzip(&vec![b' '; 11_000_000])] {
        let result = read_with(vec![reply]).client.call("it", json!({}));
        assert!(result["message"].as_str().unwrap().contains("max_response_bytes"), "{result}");
    }
    assert_eq!(
        write_with(vec![Reply::Endless]).client.call("it", json!({}))["next"],
        "The call itself succeeded. Do not repeat it."
    );
}

#[test]
fn a_read_is_retried_and_a_write_is_not() {
    let flaky = || {
        vec![Reply::HangUp, Reply::json(429, "{}").with("retry-after: 0"), Reply::json(200, "7")]
    };
    let mut read = read_with(flaky());
    assert_eq!(
        (read.client.call("it", json!({}))["body"].clone(), read.api.take().len()),
        (json!(7), 3)
    );
    for (replies, code) in [
        (flaky(), "outcome_unknown"),
        (vec![Reply::json(504, "{}")], "outcome_unknown"),
        (vec![Reply::json(503, "{}")], "upstream_error"),
    ] {
        let mut write = write_with(replies);
        assert_eq!(
            (write.client.call("it", json!({}))["error"].clone(), write.api.take().len()),
            (json!(code), 1)
        );
    }
    let mut purge =
        Served::replying(&single("GET /purge", json!({"summary": "Purge the cache"})), flaky());
    assert_eq!(
        (purge.client.call("it", json!({}))["error"].clone(), purge.api.take().len()),
        (json!("outcome_unknown"), 1)
    );
}

#[test]
fn a_wait_that_is_longer_than_the_timeout_is_handed_to_the_model() {
    let mut served = read_with(vec![Reply::json(429, "{}").with("retry-after: 600")]);
    let result = served.client.call("it", json!({}));
    assert_eq!(
        (&result["error"], &result["retry_after_seconds"], served.api.take().len()),
        (&json!("rate_limited"), &json!(600), 1)
    );
}

#[test]
fn an_idempotency_key_is_the_same_across_retries_and_new_for_each_call() {
    let key = json!({"parameters": [{"name": "Idempotency-Key", "in": "header", "required": true, "schema": {"type": "string"}}]});
    let mut served = Served::replying(
        &single("POST /a", key),
        vec![Reply::json(504, "{}"), Reply::json(200, "{}")],
    );
    served.client.call("it", json!({}));
    served.client.call("it", json!({}));
    let keys: Vec<_> = served
        .api
        .take()
        .iter()
        .map(|request| request.headers["idempotency-key"].clone())
        .collect();
    assert!(keys.len() == 3 && keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
    assert_eq!(served.sent(json!({"Idempotency_Key": "mine"})).headers["idempotency-key"], "mine");
    assert!(
        !write_with(vec![Reply::json(200, "{}")])
            .sent(json!({}))
            .headers
            .contains_key("idempotency-key")
    );
}

#[test]
fn only_a_read_follows_a_redirect_and_only_within_its_origin() {
    let moved = |location: &str| {
        vec![Reply::json(307, "").with(&format!("location: {location}")), Reply::json(200, "7")]
    };
    let mut read = read_with(moved("/base/b?x=1"));
    assert_eq!(read.client.call("it", json!({}))["body"], 7);
    assert_eq!(read.api.take()[1].target, "/b?x=1");
    let other = Upstream::ok();
    assert_eq!(
        read_with(moved(&other.url)).client.call("it", json!({}))["headers"]["location"],
        other.url
    );
    assert!(other.take().is_empty());
    assert_eq!(write_with(moved("/base/b")).client.call("it", json!({}))["status"], 307);
}

#[test]
fn a_timeout_says_whether_something_may_have_changed() {
    let (project, api) = (unattended(), Upstream::new(vec![Reply::Silence]));
    let mut client = project.serve_with(&api, "--timeout 0.5", Era::Modern, Person::Absent);
    assert_eq!(client.call("list_notes", json!({}))["error"], "timeout");
    assert_eq!(client.call("create_note", json!({"body": {}}))["error"], "outcome_unknown");
}

#[test]
fn a_write_that_could_not_connect_is_known_not_to_have_happened() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let ran = unattended()
        .run(&format!(r#"call create_note --args '{{"body": {{}}}}' --base-url http://{closed}"#))
        .exits(1);
    assert_eq!(ran.says("Nothing was sent").json()["error"], "upstream_error");
}

#[test]
fn calls_run_at_once() {
    let mut served = read_with(vec![Reply::After(20)]);
    (0..20).for_each(|_| _ = served.client.begin("tools/call", json!({"name": "it"})));
    assert!((0..20).all(|_| served.client.receive()["result"]["isError"] == false));
}

#[test]
fn a_cancelled_read_hangs_up() {
    let mut served = read_with(vec![Reply::Silence]);
    let id = served.client.begin("tools/call", json!({"name": "it"}));
    served.api.wait_for(1);
    served.client.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    served.api.wait_for(2);
    assert_eq!(served.api.take()[1].method, "HANGUP");
}

#[test]
fn a_write_is_recorded_before_it_is_sent_and_finished_though_the_client_leaves() {
    let (project, api) =
        (unattended(), Upstream::new(vec![Reply::After(2), Reply::json(200, "{}")]));
    let mut client = project.serve(&api);
    let id = client.begin("tools/call", json!({"name": "create_note", "arguments": {"body": {}}}));
    api.wait_for(1);
    assert_eq!(audit(&project, "state/audit.jsonl")[0]["outcome"], "sent");
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    drop(client.process.stdin.take());
    project.ok(&format!("call list_notes --base-url {}", api.url));
    assert!(client.process.wait().unwrap().success());
    assert_eq!(
        audit(&project, "state/audit.jsonl")
            .iter()
            .map(|line| &line["outcome"])
            .collect::<Vec<_>>(),
        ["ok"]
    );
}

#[test]
fn each_call_is_one_audit_line_with_no_secret() {
    let (project, api) = (Project::new(&notes()), Upstream::ok());
    project.ok("approve --name create_note");
    let mut client = project.serve_with(&api, "--audit audit.jsonl", Era::Modern, Person::Accepts);
    client.call("list_notes", json!({}));
    client.call("list_notes", json!({"bad": 1}));
    client.call("create_note", json!({"body": {"text": "private words"}}));
    client.call_raw("delete_note", json!({"id": "1"}));
    let lines = audit(&project, "audit.jsonl");
    let brief = |line: &Value| {
        format!("{} {} {}", line["tool"], line["decision"], line["outcome"]).replace('"', "")
    };
    let wanted = [
        "list_notes allowed ok",
        "list_notes refused invalid_arguments",
        "create_note confirmed ok",
        "delete_note refused not_offered",
    ];
    assert_eq!(lines.iter().map(brief).collect::<Vec<_>>(), wanted);
    assert_eq!(lines[2]["tool_digest"], project.row("create_note")["digest"]);
    assert_eq!(
        lines[2]["decided_by"],
        format!("{} in the client", lines[2]["caller"].as_str().unwrap())
    );
    assert!(
        !project.read("audit.jsonl").contains(TOKEN)
            && !project.read("audit.jsonl").contains("private words")
    );
    let schema = toolkiln::contracts::schema("audit").unwrap();
    assert!(lines.iter().all(|line| jsonschema::is_valid(&schema, line)));
}

#[test]
fn a_write_that_cannot_be_recorded_is_refused() {
    let (project, api) = (unattended(), Upstream::ok());
    let mut client = project.serve_with(&api, "--audit audit.jsonl", Era::Legacy, Person::Absent);
    std::fs::remove_file(project.path("audit.jsonl")).unwrap();
    std::fs::create_dir(project.path("audit.jsonl")).unwrap();
    assert_eq!(client.call("create_note", json!({"body": {}}))["error"], "not_configured");
    assert!(api.take().is_empty());
}

#[test]
fn processes_share_a_write_budget() {
    let (project, api) = (unattended(), Upstream::ok());
    project.write("config.yaml", "budgets: {write: {per_day: 5}}");
    let mut clients: Vec<Client> = (0..4).map(|_| project.serve(&api)).collect();
    for client in &mut clients {
        client.call("create_note", json!({"invalid": 1}));
        (0..4).for_each(|_| {
            _ = client
                .begin("tools/call", json!({"name": "create_note", "arguments": {"body": {}}}))
        });
    }
    let replies: Vec<_> = clients
        .iter_mut()
        .flat_map(|client| [(); 4].map(|()| client.receive().to_string()))
        .collect();
    assert_eq!(
        (api.take().len(), replies.iter().filter(|reply| reply.contains("rate_limited")).count()),
        (5, 11)
    );
}

#[test]
fn a_call_past_the_limit_in_flight_is_refused() {
    let (project, api) = (Project::new(&notes()), Upstream::new(vec![Reply::Silence]));
    project.write("config.yaml", "budgets: {read: {concurrent: 1}}");
    let mut client = project.serve(&api);
    client.begin("tools/call", json!({"name": "list_notes"}));
    api.wait_for(1);
    assert_eq!(client.call("list_notes", json!({}))["error"], "rate_limited");
}

#[test]
fn the_usual_proxy_variables_are_obeyed() {
    let (mut project, api, proxy) = (Project::new(&notes()), Upstream::ok(), Upstream::ok());
    project.env.push(("HTTP_PROXY", proxy.url.replace("/base", "")));
    project.serve(&api).call("list_notes", json!({}));
    assert_eq!(proxy.take()[0].target, format!("{}/notes", api.url));
    project.env.push(("NO_PROXY", "127.0.0.1".into()));
    project.serve(&api).call("list_notes", json!({}));
    assert_eq!((api.take().len(), proxy.take().len()), (1, 0));
}
