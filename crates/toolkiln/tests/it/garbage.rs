//! A client that sends garbage or vanishes, on standard input and on HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Stdio;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::http::release;
use crate::support::site::{Site, outcome, shared_notes};
use crate::support::{Client, Era, Person, Project, Reply, Upstream};

const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

/// A whole request for a write that needs no confirmation. `text` is JSON.
fn write(id: &str, text: &str) -> String {
    let params =
        format!(r#"{{{META},"name":"create_note","arguments":{{"body":{{"text":{text}}}}}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#)
}

/// Writes that went wrong, each with the id, the code and some words of its error.
fn garbled() -> Vec<(Vec<u8>, Value, i64, &'static str)> {
    let whole = write("7", r#""?""#);
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let not_utf8 = whole.bytes().map(|byte| if byte == b'?' { 0xE9 } else { byte });
    vec![
        (not_utf8.collect(), 7.into(), -32700, "not UTF-8"),
        (whole[..whole.len() - 9].into(), 7.into(), -32700, "EOF"),
        (format!("{whole}{whole}").into(), 7.into(), -32700, "trailing"),
        (write(r#""a""#, &deep).into(), "a".into(), -32700, "recursion limit"),
        (r#"{"jsonrpc":"2.0","method":"tools/call","id":1"#.into(), Value::Null, -32700, "EOF"),
        ("Content-Length: 5".into(), Value::Null, -32700, "JSON"),
        (format!("[{whole},{whole}]").into(), Value::Null, -32600, "batches"),
        (whole.replace("2.0", "1.0").into(), 7.into(), -32600, "JSON-RPC"),
        (write("null", "1").into(), Value::Null, -32600, "`id`"),
        ("7".into(), Value::Null, -32600, "JSON-RPC"),
    ]
}

#[track_caller]
fn assert_error(reply: &Value, id: &Value, code: i64, words: &str) {
    let error = &reply["error"];
    let says = error["message"].as_str().is_some_and(|it| it.contains(words));
    assert!(reply["id"] == *id && error["code"] == code && says, "{words}: {reply}");
}

fn feed(client: &mut Client, bytes: impl AsRef<[u8]>) {
    client.process.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
}

fn recorded(project: &Project) -> usize {
    project.read("audit.jsonl").matches(r#""outcome":"ok""#).count()
}

#[test]
fn each_garbled_line_gets_its_error_and_the_server_goes_on() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    for era in [Era::Legacy, Era::Modern] {
        let mut client = project.serve_with(&api, "", era, Person::Absent);
        // None of these may be answered.
        feed(&mut client, " \r\n{\"jsonrpc\":\"2.0\",\"id\":9,\"result\":{}}\n");
        feed(
            &mut client,
            "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\",\"params\":5}\n",
        );
        for (line, id, code, words) in garbled() {
            feed(&mut client, [&line[..], b"\n"].concat());
            assert_error(&client.receive(), &id, code, words);
        }
        assert!(api.take().is_empty());
        assert_eq!(client.call("create_note", json!({"body": {}}))["status"], 200);
        assert_eq!(api.take().len(), 1);
        assert_eq!(client.request("resources/read", json!({"uri": 5}))["error"]["code"], -32602);
        assert_eq!(client.request("resources/burn", json!({}))["error"]["code"], -32601);
    }
}

#[test]
fn an_endless_line_is_refused_before_it_ends_and_none_of_it_runs() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let mut client = project.serve_with(&api, "", Era::Modern, Person::Absent);
    let start = r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":"#;
    feed(&mut client, start.to_owned() + &" ".repeat(17 << 20));
    assert_error(&client.receive(), &7.into(), -32600, "at most 16777216 bytes");
    feed(&mut client, " ".repeat(17 << 20) + &write("8", r#""tail""#) + "\n");
    feed(&mut client, format!("\u{FEFF}{}\r\n", write("9", r#""next""#)));
    assert_eq!(client.receive()["id"], 9);
    assert_eq!(api.take().len(), 1);
}

#[test]
fn the_last_line_needs_no_end_but_must_be_whole() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let whole = write("7", r#""a""#);
    for (line, requests) in [(&whole[..], 1), (&whole[..whole.len() - 1], 0)] {
        let mut client = project.serve_with(&api, "", Era::Modern, Person::Absent);
        feed(&mut client, line);
        drop(client.process.stdin.take());
        let reply = client.receive();
        assert!(reply["id"] == 7 && reply.get("error").is_some() == (requests == 0), "{reply}");
        assert!(client.process.wait().unwrap().success());
        assert_eq!(api.take().len(), requests);
    }
}

#[test]
fn a_write_with_the_id_of_one_in_flight_is_not_sent() {
    let (project, api) = (shared_notes(json!({})), Upstream::new(vec![Reply::After(2)]));
    let mut client = project.serve_with(&api, "", Era::Modern, Person::Absent);
    let line = write("7", r#""a""#) + "\n";
    feed(&mut client, line.repeat(2));
    assert_error(&client.receive(), &Value::Null, -32600, "not answered yet");
    api.wait_for(1);
    release(&api);
    assert_eq!(outcome(client.receive())["status"], 200);
    feed(&mut client, line);
    assert_eq!(outcome(client.receive())["status"], 200);
    assert_eq!(api.take().iter().filter(|it| it.method == "POST").count(), 2);
}

#[test]
fn a_garbled_yes_sends_nothing_and_the_call_waits_for_an_operator() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let mut client = project.serve(&api);
    client.begin("tools/call", json!({"name": "delete_note", "arguments": {"id": "1"}}));
    let id = client.receive()["id"].clone();
    let yes = r#""result":{"action":"accept","content":{"confirm":true}"#;
    feed(&mut client, format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},{yes}\n"));
    assert_eq!(outcome(client.receive())["error"], "confirmation_pending");
    assert!(api.take().is_empty());
}

#[test]
fn a_client_that_stops_reading_ends_the_server_once_its_write_is_recorded() {
    let (project, api) = (shared_notes(json!({})), Upstream::new(vec![Reply::After(2)]));
    let mut command = project.command(&format!("serve --base-url {} --audit audit.jsonl", api.url));
    let mut server =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // It stays open to the end.
    let mut input = server.stdin.take().unwrap();
    writeln!(input, "{}", write("1", r#""a""#)).unwrap();
    api.wait_for(1);
    drop(server.stdout.take());
    release(&api);
    // A process that another test is starting may hold the pipe for a moment, so it is tried again.
    let mut tries = (0..600).map(|id| {
        let _ = writeln!(input, r#"{{"jsonrpc":"2.0","id":"{id}","method":"ping"}}"#);
        std::thread::sleep(Duration::from_millis(100));
        server.try_wait().unwrap()
    });
    let ended = tries.find_map(|status| status);
    drop(input);
    assert!(server.wait().unwrap().success() && ended.is_some());
    assert_eq!((recorded(&project), api.take().len()), (1, 2));
}

/// A connection on which the head of a write was sent, but for the empty line that ends it.
fn opened(site: &Site, framing: &str) -> TcpStream {
    let mut stream = TcpStream::connect(site.url.trim_start_matches("http://")).unwrap();
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
        content-type: application/json\r\naccept: application/json, text/event-stream\r\n\
        mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: create_note\r\n";
    write!(stream, "{head}{framing}\r\n").unwrap();
    stream
}

fn status_of(stream: impl Read) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].to_owned()
}

#[test]
fn each_garbled_body_gets_the_same_error() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let site = Site::of(&project, &api, "");
    for caller in [site.caller("anyone"), site.caller("anyone").legacy()] {
        for (body, id, code, words) in garbled() {
            let request = caller.http(Method::POST).header("content-type", "application/json");
            let response = request.body(body).send().unwrap();
            assert_eq!(response.status(), 400);
            assert_error(&response.json().unwrap(), &id, code, words);
        }
        assert!(api.take().is_empty());
        assert_eq!(caller.call("create_note", json!({"body": {}}))["status"], 200);
        assert_eq!(api.take().len(), 1);
    }
}

#[test]
fn a_body_that_is_endless_cut_or_badly_framed_runs_nothing() {
    let (project, api) = (shared_notes(json!({"team": {"max_body_bytes": 1000}})), Upstream::ok());
    let (site, whole) = (Site::of(&project, &api, ""), write("1", r#""a""#));
    let (chunked, length) = ("transfer-encoding: chunked", whole.len());
    let chunk = format!("{length:x}\r\n{whole}\r\n");
    for (framing, body, ends, status) in [
        ("content-length: 99999999999", String::new(), false, "413"),
        (chunked, chunk.repeat(5), false, "413"),
        (chunked, format!("{chunk}zz\r\n"), false, "400"),
        (chunked, chunk.clone(), true, "400"),
        (&format!("content-length: {}", length + 1), whole.clone(), true, "400"),
        ("no header", String::new(), false, "400"),
    ] {
        let mut stream = opened(&site, framing);
        // The server may have answered already.
        let _ = stream.write_all(format!("\r\n{body}").as_bytes());
        if ends {
            stream.shutdown(Shutdown::Write).unwrap();
        }
        assert_eq!(status_of(stream), status, "{framing}");
    }
    assert!(api.take().is_empty());
}

#[test]
fn slow_clients_hold_up_nobody_and_do_not_outlast_a_revocation() {
    let (project, api) = (shared_notes(json!({})), Upstream::ok());
    let (site, whole) = (Site::of(&project, &api, ""), write("1", r#""a""#));
    let length = format!("content-length: {}", whole.len());
    let mut slow: Vec<_> = (0..50).map(|_| opened(&site, &length)).collect();
    assert_eq!(site.caller("anyone").call("list_notes", json!({}))["status"], 200);
    for byte in format!("\r\n{whole}").bytes() {
        slow[0].write_all(&[byte]).unwrap();
    }
    assert_eq!((status_of(&slow[0]), api.take().len()), ("200".to_owned(), 2));

    // A small body is read before the files are looked at, and a large one after.
    let large = write("1", &format!("{:?}", "a".repeat(20_000)));
    let late = [whole, large].map(|body| {
        let mut stream = opened(&site, &format!("content-length: {}", body.len()));
        stream.write_all(b"expect: 100-continue\r\n\r\n").unwrap();
        assert_eq!(status_of(&stream), "100");
        (stream, body)
    });
    project.ok("reject --name create_note --reason no");
    for (mut stream, body) in late {
        stream.write_all(body.as_bytes()).unwrap();
        assert!(std::io::read_to_string(stream).unwrap().contains("excluded"));
    }
    assert!(api.take().is_empty());
}
