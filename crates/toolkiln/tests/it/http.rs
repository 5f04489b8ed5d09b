//! The HTTP transport: both eras, who may reach it, its limits, and how it stops.

use std::io::{Read, Write};
use std::net::TcpStream;

use reqwest::Method;
use serde_json::json;

use crate::support::site::{Site, messages, outcome, shared_notes, status, team};
use crate::support::{Reply, Upstream, note};

#[test]
fn both_eras_confirm_a_write_in_the_client() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let yes = json!({"action": "accept", "content": {"confirm": true}});
    let mut params = json!({"name": "delete_note", "arguments": {"id": "1"}});

    let legacy = site.caller("anyone").eliciting().legacy();
    let mut stream = messages(legacy.build("tools/call", params.clone()).send().unwrap());
    let question = stream.next().unwrap();
    assert!(question["method"] == "elicitation/create" && api.take().is_empty());
    legacy.send(json!({"id": question["id"], "result": yes}));
    assert_eq!(outcome(stream.next().unwrap())["status"], 200);

    let modern = site.caller("anyone").eliciting();
    let asked = modern.request("tools/call", params.clone());
    params["requestState"] = asked["result"]["requestState"].clone();
    params["inputResponses"] = json!({"confirm": yes});
    assert_eq!(outcome(modern.request("tools/call", params.clone()))["status"], 200);
    assert_eq!(modern.request("tools/call", params)["result"]["resultType"], "input_required");
    assert_eq!(api.take().len(), 2);

    let listed = &modern.request("tools/list", json!({}))["result"];
    assert_eq!((&listed["cacheScope"], &listed["ttlMs"]), (&json!("private"), &json!(0)));
}

#[test]
fn a_server_that_others_can_reach_must_know_its_callers() {
    for (config, address) in [
        (json!({}), "0.0.0.0:0"),
        (json!({"team": {"api_keys": []}}), "[::]:0"),
        (json!({"team": {"url": "https://mcp.example.com"}}), "127.0.0.1:0"),
        (json!({"team": {"hosts": ["mcp.example.com"]}}), "0"),
    ] {
        shared_notes(config)
            .run(&format!("serve --listen {address}"))
            .exits(2)
            .says("must know who is calling");
    }
}

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let mut settings = team(&[("bot", "agent")]);
    settings["url"] = "https://mcp.example.com".into();
    settings["origins"] = json!(["https://app.example.com"]);
    let (project, api) = (shared_notes(json!({"team": settings})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let with = |name, value: &str| status(site.caller("bot").listing().header(name, value));
    let hosts = [
        "mcp.example.com",
        "LOCALHOST:9",
        "10.0.0.7",
        "other.example",
        "mcp.example.com.other.example",
    ];
    assert_eq!(hosts.map(|host| with("host", host)), [200, 200, 200, 403, 403]);
    let origins = [
        &site.url,
        "https://mcp.example.com",
        "https://app.example.com",
        "https://other.example",
        "null",
        "http://localhost:9",
    ];
    assert_eq!(origins.map(|origin| with("origin", origin)), [200, 200, 200, 403, 403, 403]);

    let from_app = |method, path| {
        site.request(method, path).header("origin", "https://app.example.com").send().unwrap()
    };
    let preflight = from_app(Method::OPTIONS, "/mcp");
    assert_eq!(preflight.headers()["access-control-allow-origin"], "https://app.example.com");
    assert_eq!(from_app(Method::GET, "/approvals").status(), 403);
    assert_eq!(status(site.get("/healthz").header("host", "any.example")), 200);

    let open = shared_notes(json!({}));
    let open = Site::of(&open, &api, "");
    assert_eq!(status(open.caller("anyone").listing().header("host", "10.0.0.7")), 403);
}

#[test]
fn bodies_and_connections_are_limited() {
    let config = json!({"team": {"max_body_bytes": 1000, "max_connections": 2}});
    let (project, api) = (shared_notes(config), Upstream::ok());
    let site = Site::of(&project, &api, "");
    let probe = |path| {
        let mut stream = TcpStream::connect(site.url.trim_start_matches("http://")).unwrap();
        write!(stream, "GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        (String::from_utf8_lossy(&start[9..]).into_owned(), stream)
    };
    let held = ["/metrics", "/metrics", "/metrics", "/healthz"].map(probe);
    assert_eq!(held.each_ref().map(|(status, _)| status.as_str()), ["200", "200", "503", "200"]);

    let site = Site::of(&project, &api, "");
    let large = json!({"body": {"text": "x".repeat(1000)}});
    assert_eq!(status(site.caller("anyone").calling("create_note", large)), 413);
    assert!(api.take().is_empty());
}

/// A request to the API that lets those go which wait for it.
pub(crate) fn release(api: &Upstream) {
    let mut stream =
        TcpStream::connect(api.url.trim_start_matches("http://").trim_end_matches("/base"))
            .unwrap();
    stream.write_all(b"GET /release HTTP/1.1\r\n\r\n").unwrap();
}

#[cfg(unix)]
#[test]
fn stopping_lets_sent_writes_finish_and_be_audited() {
    let (project, api) = (shared_notes(json!({})), Upstream::new(vec![Reply::After(4)]));
    let mut site = Site::of(&project, &api, "--audit audit.jsonl");
    let (modern, legacy) = (site.caller("anyone"), site.caller("anyone").legacy());
    let _endless = legacy.http(Method::GET).send().unwrap();
    let writes = [modern.clone(), legacy]
        .map(|caller| std::thread::spawn(move || caller.call("create_note", note())));
    api.wait_for(2);
    let abandoned = modern.calling("create_note", note()).build().unwrap();
    let mut vanishing = TcpStream::connect(site.url.trim_start_matches("http://")).unwrap();
    let body = String::from_utf8_lossy(abandoned.body().unwrap().as_bytes().unwrap());
    let head = abandoned
        .headers()
        .iter()
        .map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap()));
    let (head, length) = (head.collect::<String>(), body.len());
    write!(
        vanishing,
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\n{head}content-length: {length}\r\n\r\n{body}"
    )
    .unwrap();
    api.wait_for(3);
    drop(vanishing);

    site.terminate();
    site.logged("stopping");
    assert!(modern.calling("create_note", note()).send().is_err());
    release(&api);
    assert_eq!(writes.map(|write| write.join().unwrap()["status"].clone()), [200, 200]);
    site.ended();
    assert_eq!(project.read("audit.jsonl").matches(r#""outcome":"ok""#).count(), 3);
}
