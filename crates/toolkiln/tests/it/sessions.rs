//! What the legacy protocol's sessions keep, and its oldest version.

use std::io::{BufRead, BufReader};

use reqwest::Method;
use reqwest::blocking::Response;
use serde_json::{Value, json};

use crate::http::release;
use crate::support::site::{Caller, Site, messages, outcome, shared_notes, status};
use crate::support::{Client, Era, Person, Reply, Upstream};

fn first_event_id(response: &mut Response) -> String {
    let mut lines = BufReader::new(response).lines().map(Result::unwrap);
    lines.find_map(|line| Some(line.strip_prefix("id:")?.trim().to_owned())).unwrap()
}

fn resumed(caller: &Caller, event_id: &str) -> Option<Value> {
    let request = caller.http(Method::GET).header("last-event-id", event_id);
    messages(request.send().unwrap()).find(|it| it.get("result").is_some())
}

#[test]
fn a_client_that_loses_its_connection_during_a_write_gets_the_reply_when_it_is_back() {
    let (project, api) = (shared_notes(json!({})), Upstream::new(vec![Reply::After(2)]));
    let site = Site::of(&project, &api, "");
    let caller = site.caller("anyone").legacy();
    let write = write_as(99);
    let mut lost = caller.send(write.clone());
    let event_id = first_event_id(&mut lost);
    api.wait_for(1);
    drop(lost);
    (0..20).for_each(|_| _ = caller.request("ping", json!({})));
    // As a proxy that retries would.
    assert_eq!(messages(caller.send(write)).next().unwrap()["error"]["code"], -32600);
    release(&api);
    assert_eq!(outcome(resumed(&caller, &event_id).unwrap())["status"], 200);
    assert_eq!(api.take().iter().filter(|it| it.method == "POST").count(), 1);
}

#[test]
fn only_the_latest_replies_that_were_delivered_are_held() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let caller = site.caller("anyone").legacy();
    let ping = |_| {
        let whole = caller.build("ping", json!({})).send().unwrap().text().unwrap();
        whole.lines().find_map(|line| line.strip_prefix("id:")).unwrap().trim().to_owned()
    };
    let ids: Vec<_> = (0..12).map(ping).collect();
    assert_eq!([11, 4, 0].map(|at| resumed(&caller, &ids[at]).is_some()), [true, true, false]);
}

#[test]
fn a_callers_longest_unused_session_gives_way_and_a_closed_one_frees_its_place() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let open = || site.caller("anyone").legacy();
    let all: Vec<_> = (0..256).map(|_| open()).collect();
    assert_eq!(status(all[9].http(Method::DELETE)), 204);
    open();
    assert_eq!([0, 9].map(|at| status(all[at].listing())), [200, 404]);
    open();
    assert_eq!([0, 1].map(|at| status(all[at].listing())), [200, 404]);
}

fn write_as(id: u32) -> Value {
    let params = json!({"name": "create_note", "arguments": {"body": {}}});
    json!({"id": id, "method": "tools/call", "params": params})
}

#[test]
fn a_session_that_waits_for_a_reply_outlasts_idle_ones() {
    let (project, api) = (shared_notes(json!({})), Upstream::new(vec![Reply::After(2)]));
    let site = Site::of(&project, &api, "");
    let open = || site.caller("anyone").legacy();
    let waiting = open().send(write_as(99));
    api.wait_for(1);
    let others: Vec<_> = (0..256).map(|_| open()).collect();
    release(&api);
    assert_eq!(outcome(messages(waiting).next().unwrap())["status"], 200);
    assert_eq!(status(others[0].listing()), 404);
}

#[test]
fn the_id_of_a_cancelled_write_is_taken_until_the_write_ends() {
    let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": 99}});
    let ping = json!({"id": 99, "method": "ping"});
    let assert_freed = |api: &Upstream, ask: &mut dyn FnMut() -> Value| {
        assert_eq!(ask()["error"]["code"], -32600);
        release(api);
        let mut replies = (0..1200).map(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            ask()
        });
        assert_eq!(replies.find_map(|it| it.get("result").cloned()), Some(json!({})));
    };
    let (project, api) = (shared_notes(json!({})), Upstream::new(vec![Reply::After(2)]));
    let mut client = project.serve(&api);
    client.send(write_as(99));
    api.wait_for(1);
    client.send(cancel.clone());
    assert_freed(&api, &mut || {
        client.send(ping.clone());
        client.receive()
    });

    let api = Upstream::new(vec![Reply::After(2)]);
    let site = Site::of(&project, &api, "");
    let caller = site.caller("anyone").legacy();
    let waiting = caller.send(write_as(99));
    api.wait_for(1);
    caller.send(cancel);
    assert_eq!(messages(waiting).count(), 0);
    assert_freed(&api, &mut || messages(caller.send(ping.clone())).next().unwrap());
}

#[test]
fn a_version_that_has_no_audio_gets_it_as_a_resource() {
    let api = Upstream::new(vec![Reply::of(200, "audio/wav", *b"\xff\0")]);
    let project = shared_notes(json!({}));
    for (version, kind) in [("2024-11-05", "resource"), ("2025-03-26", "audio")] {
        // Such a client sends nothing by itself.
        let command = project.command(&format!("serve --base-url {}", api.url));
        let mut client = Client::start(command, Era::Modern, Person::Absent);
        let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        client.send(json!({"id": 1, "method": "initialize", "params": hello}));
        client.receive();
        client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "list_notes"}}));
        assert_eq!(client.receive()["result"]["content"][1]["type"], kind);
    }
}
