//! Logs, metrics and traces.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::support::site::{Site, key, shared_notes, status, team};
use crate::support::{Reply, TOKEN, Upstream};

const TRACE: [u8; 16] = *b"a-trace-of-calls";

#[test]
fn every_call_is_logged_counted_and_traced_without_a_secret() {
    let (api, collector) =
        (Upstream::new(vec![Reply::json(200, r#"{"text": "private-reply"}"#)]), Upstream::ok());
    let mut project =
        shared_notes(json!({"team": team(&[("bot", "agent"), ("scraper", "monitor")])}));
    project.env.push(("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url.clone()));
    let mut site = Site::of(&project, &api, "");
    let trace: String = TRACE.iter().map(|byte| format!("{byte:02x}")).collect();
    let meta = json!({"traceparent": format!("00-{trace}-00000000000000aa-01")});
    let bot = site.caller("bot");
    bot.request("tools/call", json!({"name": "create_note", "arguments": {"body": {"text": "private-argument"}}, "_meta": meta}));
    bot.request(
        "tools/call",
        json!({"name": "list_notes", "_meta": {"traceparent": "private-trace"}}),
    );
    bot.call("private_name", json!({}));
    assert_eq!(status(site.caller("stranger").listing()), 401);

    assert_eq!(
        [site.get("/metrics"), site.get("/metrics").bearer_auth(key("bot"))].map(status),
        [401, 403]
    );
    let metrics = site.get("/metrics").bearer_auth(key("scraper")).send().unwrap().text().unwrap();
    for line in [
        r#"toolkiln_calls_total{service="test",tool="create_note",risk="write",decision="allowed",outcome="ok"} 1"#,
        r#"toolkiln_call_seconds_count{service="test",risk="read"} 1"#,
        r#"toolkiln_refusals_total{reason="invalid_token"} 1"#,
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }

    site.terminate();
    let log = site.ended();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls = lines
        .filter(|line| line["message"] == "call")
        .map(|it| json!([it["caller"], it["tool"], it["outcome"]]));
    assert_eq!(
        calls.collect::<Value>(),
        json!([
            ["bot", "create_note", "ok"],
            ["bot", "list_notes", "ok"],
            ["bot", "none", "unknown_tool"]
        ])
    );
    let spans: String = collector
        .take()
        .iter()
        .filter(|it| it.target == "/v1/traces")
        .map(|it| it.text())
        .collect();
    assert!(
        spans.contains("tools/call create_note") && spans.contains(str::from_utf8(&TRACE).unwrap())
    );
    for secret in ["private", "tk_", TOKEN] {
        assert!([&log, &metrics, &spans].iter().all(|text| !text.contains(secret)), "{secret}");
    }
}
