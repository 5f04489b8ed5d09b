//! An API that stalls, drips, resets, sends without end, or lies about its body.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::wsdl::wsdl;
use crate::support::{Client, Era, Person, Project, Reply, Served, document, single};

const OK: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\n";
const SECRET_JSON: &str = r#"{"password":"hunter2"}"#;
/// Sixteen million spaces.
const BROTLI_BOMB: &[u8] = &[159, 255, 35, 244, 0, 36, 64, 226, 177, 64, 114, 55, 232, 1];

/// What a server does once it has sent the start of a reply.
#[derive(Clone)]
enum Then {
    Closes,
    Resets,
    Stalls,
    /// Sends this again and again, with a pause of so many milliseconds.
    Repeats(&'static [u8], u64),
}

fn misbehave(mut stream: TcpStream, start: &[u8], then: &Then) -> io::Result<()> {
    let mut request = [0; 8192];
    // A socket that is closed with bytes unread is reset.
    match then {
        Then::Resets => stream.peek(&mut request)?,
        _ => stream.read(&mut request)?,
    };
    stream.write_all(start)?;
    match then {
        Then::Resets => Ok(()),
        Then::Closes | Then::Stalls => {
            if matches!(then, Then::Closes) {
                stream.shutdown(std::net::Shutdown::Write)?;
            }
            io::copy(&mut stream, &mut io::sink()).map(drop)
        }
        Then::Repeats(piece, pause) => loop {
            stream.write_all(piece)?;
            std::thread::sleep(Duration::from_millis(*pause));
        },
    }
}

/// The URL of a server that treats every request so, and how many it has had.
fn faulty(start: impl Into<Vec<u8>>, then: Then) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, start) = (format!("http://{}", listener.local_addr().unwrap()), start.into());
    let count = Arc::new(AtomicUsize::new(0));
    let counted = count.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            counted.fetch_add(1, Ordering::SeqCst);
            let (start, then) = (start.clone(), then.clone());
            std::thread::spawn(move || misbehave(stream, &start, &then));
        }
    });
    (url, count)
}

/// A result, and how many requests it took.
type Outcome = (Value, usize);

/// A read, and then a write that a person confirms.
fn read_and_write(start: impl Into<Vec<u8>>, then: Then, timeout: u32) -> [Outcome; 2] {
    let paths = json!({"/a": {"get": {"operationId": "look"}, "post": {"operationId": "add"}}});
    let (project, (url, count)) = (Project::new(&document(paths, json!({}))), faulty(start, then));
    project.write("config.yaml", "max_response_bytes: 100000");
    project.ok("approve --name add --anonymous");
    let serve = project.command(&format!("serve --base-url {url} --timeout {timeout}"));
    let mut client = Client::start(serve, Era::Legacy, Person::Accepts);
    let outcomes =
        ["look", "add"].map(|tool| (client.call(tool, json!({})), count.swap(0, Ordering::SeqCst)));

    // However it ended, the confirmation is spent and the outcome recorded.
    client.person = Person::Answers(json!({"action": "decline"}));
    assert_eq!(client.call("add", json!({}))["error"], "confirmation_declined");
    assert_eq!((client.prompts.len(), count.load(Ordering::SeqCst)), (2, 0));
    let audit = project.read("state/audit.jsonl");
    let line: Value = serde_json::from_str(audit.lines().next().unwrap()).unwrap();
    assert_eq!(line["outcome"], outcomes[1].0["error"]);
    outcomes
}

#[track_caller]
fn assert_ends((result, sent): &Outcome, code: &str, words: &str, requests: usize) {
    assert!(result["error"] == code && result.to_string().contains(words), "{result}");
    assert_eq!(*sent, requests, "{result}");
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn coded(coding: &str, body: &[u8]) -> Vec<u8> {
    [format!("{OK}content-encoding: {coding}\r\n\r\n").as_bytes(), body].concat()
}

#[test]
fn a_reply_that_never_ends_runs_into_the_timeout() {
    let gzip_head = coded("gzip", b"\x1f\x8b\x08\0\0\0\0\0\0\x03");
    let cases = [
        (format!("{OK}content-length: 9\r\n\r\n[1").into_bytes(), Then::Stalls),
        (format!("{OK}x-slow: ").into(), Then::Repeats(b"a", 50)),
        (format!("{OK}\r\n").into(), Then::Repeats(b" ", 50)),
        (Vec::new(), Then::Repeats(b"HTTP/1.1 100 Continue\r\n\r\n", 1)),
        // Blocks that unpack to nothing never reach a limit on size.
        (gzip_head, Then::Repeats(b"\0\0\0\xff\xff", 1)),
    ];
    std::thread::scope(|scope| {
        for (start, then) in cases {
            scope.spawn(|| {
                let [read, write] = read_and_write(start, then, 3);
                assert_ends(&read, "timeout", "within 3 s", 1);
                assert_ends(&write, "outcome_unknown", "may or may not have happened", 1);
            });
        }
    });
}

#[test]
fn with_no_usable_status_a_read_is_tried_again_and_a_write_is_in_doubt() {
    for (start, then) in [
        (String::new(), Then::Resets),
        ("HTTP/1.1 20".to_owned(), Then::Closes),
        ("SSH-2.0\r\n\r\n".to_owned(), Then::Closes),
        (format!("{OK}content-length: 2\r\ncontent-length: 3\r\n\r\n[1]"), Then::Closes),
        (OK.to_owned(), Then::Repeats(b"a: b\r\n", 0)),
    ] {
        let [read, write] = read_and_write(start, then, 60);
        assert_ends(&read, "upstream_error", "the connection to", 3);
        assert_ends(&write, "outcome_unknown", "may or may not have happened", 1);
    }
}

#[test]
fn a_damaged_body_is_read_again_and_a_write_is_known_to_be_done() {
    let packed = gzip("[1]");
    for start in [
        format!("{OK}content-length: 9\r\n\r\n[1").into_bytes(),
        format!("{OK}transfer-encoding: chunked\r\n\r\n2\r\n[1\r\n").into(),
        coded("gzip", b"this is plain text"),
        coded("gzip", &packed[..packed.len() - 4]),
    ] {
        let [read, write] = read_and_write(start, Then::Closes, 60);
        assert_ends(&read, "upstream_error", "Try again later", 3);
        assert_ends(&write, "upstream_error", "succeeded. Do not repeat it", 1);
    }
}

#[test]
fn a_body_past_the_cap_is_dropped_in_every_coding() {
    // A frame's head, then a hundred blocks that each repeat one byte 131,072 times.
    let zstd = [&b"\x28\xb5\x2f\xfd\x00\x58"[..], &b"\x02\x00\x10 ".repeat(100)].concat();
    for (start, then) in [
        (format!("{OK}\r\n").into_bytes(), Then::Repeats(&[b' '; 8192], 0)),
        (format!("{OK}content-length: 99999999999999\r\n\r\n").into(), Then::Stalls),
        (coded("gzip", &gzip(vec![b' '; 200_000])), Then::Closes),
        (coded("br", BROTLI_BOMB), Then::Closes),
        (coded("zstd", &zstd), Then::Closes),
    ] {
        let [read, write] = read_and_write(start, then, 60);
        assert_ends(&read, "upstream_error", "max_response_bytes", 1);
        assert_ends(&write, "upstream_error", "succeeded. Do not repeat it", 1);
    }
}

#[test]
fn every_member_of_a_gzip_body_is_read_under_any_of_its_names() {
    let packed = [gzip("[1,"), gzip("2]")].concat();
    let reply = |name| {
        Reply::of(200, "application/json", packed.clone())
            .with(&format!("content-encoding: {name}"))
    };
    let replies = vec![reply("gzip"), reply("x-gzip")];
    let mut served = Served::replying(&single("GET /a", json!({})), replies);
    for _ in 0..2 {
        assert_eq!(served.client.call("it", json!({}))["body"], json!([1, 2]));
    }
    assert_eq!(served.api.take()[0].header("accept-encoding"), Some("zstd,gzip,deflate,br"));

    let description = single("GET /a", json!({})).to_string();
    let (head, tail) = description.split_at(20);
    let (url, _) = faulty(coded("gzip", &[gzip(head), gzip(tail)].concat()), Then::Closes);
    crate::support::run(&Project::new(&Value::Null), &format!("inspect {url}/api.json")).exits(0);
}

#[test]
fn a_body_that_is_still_packed_is_not_passed_on() {
    let (once, twice) = (gzip(SECRET_JSON), gzip(gzip(SECRET_JSON)));
    for start in [coded("gzip, gzip", &twice), coded("compress", &once)] {
        let [read, write] = read_and_write(start, Then::Closes, 60);
        assert_ends(&read, "upstream_error", "compressed twice, or in a way", 1);
        assert_ends(&write, "upstream_error", "succeeded. Do not repeat it", 1);
    }
}

#[test]
fn no_failure_that_may_have_changed_something_invites_a_repeat() {
    for (status, code) in [
        (302, "upstream_error"),
        (500, "upstream_error"),
        (507, "upstream_error"),
        (502, "outcome_unknown"),
        (524, "outcome_unknown"),
    ] {
        for length in [2, 9] {
            let start = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{{}}"
            );
            let [_, write] = read_and_write(start, Then::Closes, 60);
            assert_ends(&write, code, "Check with a read", 1);
        }
    }
}

#[test]
fn a_soap_change_whose_envelope_is_lost_is_in_doubt() {
    let (url, count) = faulty(format!("{OK}content-length: 99\r\n\r\n<s:Env"), Then::Closes);
    let project = Project::of_wsdl(&wsdl("", ""));
    project.ok("approve --name it --as write --reason test --anonymous --unattended");
    let result = project.run(&format!("call it --base-url {url}")).exits(1).json();
    assert_ends(&(result, count.load(Ordering::SeqCst)), "outcome_unknown", "not read", 1);
}

#[test]
fn a_wrong_content_type_takes_no_secret_past_redaction() {
    let wide =
        |order: fn(u16) -> [u8; 2]| SECRET_JSON.encode_utf16().flat_map(order).collect::<Vec<_>>();
    let json = "application/json";
    let cases = [
        (Reply::of(200, json, wide(u16::to_le_bytes)), "[redacted]"),
        (Reply::of(200, "application/octet-stream", wide(u16::to_be_bytes)), "[redacted]"),
        (Reply::of(200, "application/json; charset=utf-16", SECRET_JSON), "[redacted]"),
        (Reply::of(200, "application/zip", *b"{\"password\":\"hunter2\xe9\"}"), "[redacted]"),
        (Reply::of(200, "image/png", "<password>hunter2</password>"), "[redacted]"),
        (Reply::json(200, SECRET_JSON).with("content-encoding: UTF-8"), "[redacted]"),
        (Reply::of(200, json, gzip(SECRET_JSON)), "is withheld"),
        (
            Reply::of(200, json, gzip(gzip(SECRET_JSON))).with("content-encoding: gzip"),
            "is withheld",
        ),
        (Reply::json(200, &SECRET_JSON[..19]), "may be cut short"),
        (Reply::json(200, "<html>Sign in</html>"), "an error page"),
        (
            Reply::of(200, "text/xml", *b"<?xml version='1.0' encoding='latin1'?><a>\xe9</a>"),
            "<a>é</a>",
        ),
    ];
    let replies = cases.iter().map(|(reply, _)| reply.clone()).collect();
    let mut served = Served::replying(&single("GET /a", json!({})), replies);
    for (at, (_, words)) in cases.iter().enumerate() {
        let reply = served.client.call_raw("it", json!({})).to_string();
        assert!(reply.contains(words) && !reply.contains("hunter"), "case {at}: {reply}");
    }
}

#[test]
fn a_body_of_any_depth_leaves_the_server_running() {
    let nested = |depth| Reply::json(200, "[".repeat(depth) + &"]".repeat(depth));
    let replies = vec![nested(200), nested(200_000), Reply::json(200, "7")];
    let mut served = Served::replying(&single("GET /a", json!({})), replies);
    for _ in 0..2 {
        assert_eq!(served.client.call_raw("it", json!({}))["result"]["isError"], false);
    }
    assert_eq!(served.client.call("it", json!({}))["body"], 7);
}
