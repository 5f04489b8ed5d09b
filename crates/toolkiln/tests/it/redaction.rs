use serde_json::json;

use crate::support::{Project, Reply, Served, TOKEN, Upstream, notes, single};

#[test]
fn a_schema_marks_a_secret_at_its_own_place_only() {
    let card = json!({"type": "object", "properties": {"value": {"type": "string", "format": "password"}, "pin": {"writeOnly": true}}});
    let schema = json!({"allOf": [{"properties": {"cards": {"type": "array", "items": card}}}]});
    let spec = single(
        "GET /a",
        json!({"responses": {"default": {"content": {"application/json": {"schema": schema}}}}}),
    );
    let reply = json!({"value": "kept", "cards": [{"value": "v", "pin": 1234, "name": "n"}]});
    let mut served = Served::replying(
        &spec,
        vec![
            Reply::json(200, &reply),
            Reply::json(400, &reply),
            Reply::of(400, "text/xml", "<pin>1</pin>"),
        ],
    );
    let wanted = json!({"value": "kept", "cards": [{"value": "[redacted]", "pin": "[redacted]", "name": "n"}]});
    assert_eq!(
        [(); 3].map(|()| served.client.call("it", json!({}))["body"].clone()),
        [wanted.clone(), wanted, json!("<pin>[redacted]</pin>")]
    );
}

#[test]
fn the_credential_does_not_come_back_in_any_kind_of_reply() {
    let project = Project::new(&notes());
    for reply in [
        Reply::json(200, json!([{"note": format!("x{TOKEN}x")}])),
        Reply::json(200, format!("\"{}\"", TOKEN.replace('-', "\\u002d"))),
        Reply::of(500, "text/html", format!("<p>{TOKEN}</p>")),
        Reply::json(200, "{}").with(&format!("link: </next?t={TOKEN}>; rel=next")),
        Reply::of(200, "application/zip", [b"\xff", TOKEN.as_bytes()].concat()),
    ] {
        let shown = project
            .serve(&Upstream::new(vec![reply]))
            .call_raw("list_notes", json!({}))
            .to_string();
        assert!(
            (shown.contains("[redacted]") || shown.contains("withheld"))
                && !shown.contains("61c7")
                && !shown.contains("blob"),
            "{shown}"
        );
    }
}

#[test]
fn a_reviewer_can_reveal_a_field_but_never_the_credential() {
    let project = Project::new(&notes());
    project.ok("edit --name list_notes --reveal token");
    let api = Upstream::new(vec![Reply::json(
        200,
        json!([{"token": "t", "secret": "s"}, {"token": TOKEN}]),
    )]);
    assert_eq!(
        project.serve(&api).call("list_notes", json!({}))["body"],
        json!([{"token": "t", "secret": "[redacted]"}, {"token": "[redacted]"}])
    );
}
