//! A reviewer's renames, pins, limits and budgets.

use serde_json::{Value, json};

use crate::support::{Project, Upstream, body, single};

fn refunds() -> Value {
    let line = json!({"type": "object", "properties": {"count": {"type": "integer"}}});
    let properties = json!({"amount": {"type": ["integer", "string"]}, "currency": {"enum": ["eur", "usd"]}, "lines": {"type": "array", "items": line}});
    let mut operation = body(
        "application/json",
        json!({"type": "object", "required": ["currency"], "properties": properties}),
    );
    operation["parameters"] =
        json!([{"name": "owner", "in": "path", "schema": {"type": "string"}}]);
    single("POST /{owner}/refunds", operation)
}

fn edited(flags: &str) -> Project {
    let project = Project::new(&refunds());
    project.ok(&format!("edit --name it {flags}"));
    project.ok("approve --risk financial --anonymous");
    project
}

#[test]
fn a_pinned_value_is_sent_and_never_shown_or_replaced() {
    let (project, api) = (edited("--pin owner=007 --pin body.currency=eur"), Upstream::ok());
    let mut client = project.serve(&api);
    let listed = client.tools()[0].to_string().replace("{owner}", "");
    assert!(
        !listed.contains("owner") && !listed.contains("currency") && !listed.contains("007"),
        "{listed}"
    );
    for arguments in [
        json!({"owner": "other"}),
        json!({"body": {"currency": "usd"}}),
        json!({"body": {"Currency": "usd"}}),
        json!({"body": {"currency[]": "usd"}}),
        json!({"body": []}),
    ] {
        assert_eq!(client.call("it", arguments)["error"], "invalid_arguments");
    }
    client.call("it", json!({"body": {"amount": 1}}));
    let sent = api.take();
    assert_eq!(
        (sent.len(), sent[0].target.as_str(), sent[0].text().as_str()),
        (1, "/007/refunds", r#"{"amount":1,"currency":"eur"}"#)
    );
}

#[test]
fn a_limit_cannot_be_passed_left_out_or_spelled_around() {
    let (project, api) = (
        edited("--max body.amount=5000 --max body.lines.count=2 --one-of owner=a,b"),
        Upstream::ok(),
    );
    let mut client = project.serve(&api);
    assert_eq!(
        client.tools()[0]["inputSchema"]["properties"]["body"]["properties"]["amount"],
        json!({"type": "integer", "maximum": 5000})
    );
    let allowed =
        json!({"owner": "a", "body": {"currency": "eur", "amount": 5000, "lines": [{"count": 2}]}});
    for (key, value) in [
        ("amount", json!(5001)),
        ("amount", json!("5001")),
        ("amount", json!(null)),
        ("AMOUNT", json!(9999)),
        ("lines", json!([{"count": 1}, {"count": 3}])),
    ] {
        let mut arguments = allowed.clone();
        arguments["body"][key] = value;
        arguments["body"].as_object_mut().unwrap().retain(|_, value| !value.is_null());
        assert_eq!(client.call("it", arguments)["error"], "invalid_arguments", "{key}");
    }
    assert_eq!(
        client.call("it", json!({"owner": "c", "body": allowed["body"]}))["error"],
        "invalid_arguments"
    );
    assert_eq!((client.call("it", allowed)["status"].clone(), api.take().len()), (json!(200), 1));
}

#[test]
fn the_model_sees_the_reviewers_name_and_words() {
    let tool = edited("--rename refund_order --description 'Only for damaged goods'")
        .serve(&Upstream::ok())
        .tools()
        .remove(0);
    assert_eq!(
        [&tool["name"], &tool["description"]],
        ["refund_order", "Only for damaged goods. Can move money. A person confirms each call."]
    );
}

#[test]
fn the_config_can_lower_a_reviewers_budget_and_not_raise_it() {
    let project = edited("--per-day 5 --per-minute 100");
    project.write("config.yaml", "budgets: {financial: {per_day: 50, per_minute: 70}}");
    assert_eq!(
        project.ok("policy").json()["enforced"][0]["budget"],
        json!({"per_minute": 70, "per_day": 5, "concurrent": 4})
    );
}

#[test]
fn loosening_an_edit_withdraws_the_approval() {
    let project = edited("--max body.amount=5000");
    project.edit_overlay(|overlay| {
        overlay["edits"]["POST /{owner}/refunds"]["limit"]["body.amount"]["maximum"] = 9000.into()
    });
    assert_eq!(project.status("it"), "withheld");
    project
        .run("diff")
        .exits(1)
        .says(r#"edit.limit.body.amount: {"maximum":5000} -> {"maximum":9000}  [widens]"#);
}

#[test]
fn an_edit_that_does_not_fit_is_refused() {
    let project = Project::new(&refunds());
    for (flags, words) in [
        ("--pin body.curency=eur", "did you mean `currency`?"),
        ("--pin body.currency=gbp", "cannot be \"gbp\""),
        ("--max owner=3", "does not apply"),
        ("--rename search_tools", "is taken"),
    ] {
        project.run(&format!("edit --name it {flags}")).exits(2).says(words);
    }
    assert!(!project.path("overlay.json").exists());
}

#[test]
fn a_read_whose_pin_no_longer_fits_is_withheld() {
    let project = Project::new(&single("GET /repos/{owner}", json!({})));
    project.ok("edit --name it --pin owner=acme");
    assert_eq!(project.status("it"), "enabled");
    project.describe(&single("GET /repos/{org}", json!({})));
    assert_eq!(project.status("it"), "withheld");
    project.ok("approve --name it").says("whose edit does not fit");
}
