//! Replies that fit: selection, parts, and the handle that keeps the rest.

use serde_json::{Value, json};

use crate::support::{Client, Era, Person, Project, Reply, Served, Upstream, notes, single};

fn replying(key: &str, reply: Reply) -> Served {
    Served::replying(&single(key, json!({})), vec![reply])
}

fn rows(count: usize) -> Vec<Value> {
    (0..count).map(|id| json!({"id": id, "text": "x".repeat(60)})).collect()
}

/// `first` and each result after it.
fn all_parts(client: &mut Client, first: Value) -> Vec<Value> {
    let next = |part: &Value| part["truncated"].get("next_part").map(|call| client.follow(call));
    std::iter::successors(Some(first), next).collect()
}

#[test]
fn all_of_a_large_reply_is_read_in_parts_from_one_request() {
    let mut served =
        replying("POST /things", Reply::json(201, json!({"items": rows(2000), "total": 2000})));
    let first = served.client.call("it", json!({}));
    let count = first["body"]["items"].as_array().unwrap().len();
    assert_eq!(
        ["from", "through", "items"].map(|key| first["truncated"][key].clone()),
        [json!("total"), json!(format!("items[{}]", count - 1)), json!(2000)]
    );
    assert!(
        first["body"]["total"] == 2000 && first["note"].as_str().unwrap().contains("Do not repeat")
    );
    let parts = all_parts(&mut served.client, first);
    assert!(
        parts
            .iter()
            .all(|part| part.to_string().len() <= 24_000
                && part["truncated"]["parts"] == parts.len())
    );
    let items = parts.iter().flat_map(|part| part["body"]["items"].as_array().unwrap().clone());
    assert_eq!((items.collect::<Vec<_>>(), served.api.take().len()), (rows(2000), 1));

    let mut read = |more: Value| {
        let mut arguments = json!({"handle": parts[0]["handle"]});
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        served.client.call("read_result", arguments)
    };
    assert_eq!(read(json!({"select": "items[-1].id"}))["body"], 1999);
    assert_eq!(
        read(json!({"select": "items[].text"}))["truncated"]["next_part"]["arguments"]["select"],
        "items[].text"
    );
    assert_eq!(read(json!({"part": 99}))["error"], "invalid_arguments");
    assert_eq!(read(json!({"handle": "0"}))["error"], "result_expired");
}

#[test]
fn a_handle_is_good_only_where_it_was_given() {
    let (project, api) =
        (Project::new(&notes()), Upstream::new(vec![Reply::json(200, json!(rows(900)))]));
    let mut owner = project.serve(&api);
    let next = owner.call("list_notes", json!({}))["truncated"]["next_part"].clone();
    assert_eq!(project.serve(&api).follow(&next)["error"], "result_expired");
    assert_eq!(owner.follow(&next)["truncated"]["part"], 2);
}

#[test]
fn long_text_and_the_body_of_an_error_are_kept_too() {
    let lines: String = (0..9000).map(|n| format!("line {n}\n")).collect();
    let mut served = replying("GET /log", Reply::of(200, "text/plain", lines.clone()));
    let mut call = json!({"tool": "it", "arguments": {}});
    let mut read = String::new();
    while let Some(tool) = call["tool"].as_str() {
        let blocks =
            served.client.call_raw(tool, call["arguments"].clone())["result"]["content"].clone();
        read += blocks[1]["text"].as_str().unwrap();
        assert!(read.ends_with('\n'));
        call = serde_json::from_str::<Value>(blocks[0]["text"].as_str().unwrap()).unwrap()["truncated"]["next_part"].clone();
    }
    assert_eq!(read, lines);

    let mut served = replying("POST /things", Reply::json(422, json!(rows(900))));
    let error = served.client.call("it", json!({"_select": "id"}));
    assert_eq!(error["error"], "upstream_error");
    let parts = all_parts(&mut served.client, error);
    assert_eq!(parts.iter().map(|part| part["body"].as_array().unwrap().len()).sum::<usize>(), 900);
}

#[test]
fn a_selection_sees_only_what_redaction_left() {
    let mut served = replying(
        "GET /users",
        Reply::json(200, r#"[{"id":9007199254740993,"password":"hunter2"}]"#),
    );
    let mut select = |expression: &str| served.client.call("it", json!({"_select": expression}));
    assert_eq!(
        select("[].{p: password, n: id}")["body"],
        json!([{"p": "[redacted]", "n": 9007199254740993_u64}])
    );
    assert_eq!(select("[?starts_with(password, 'h')].id")["body"], json!([]));
    assert_eq!(
        select("data[].id")["select_note"],
        "Nothing matched. The body is like [{id, password}]"
    );
    let failed = select("abs(@)");
    assert!(failed["body"][0]["id"].is_u64() && failed["select_note"].is_string(), "{failed}");
    assert!(served.api.take().iter().all(|request| request.target == "/users"));
    assert!(served.refusal(json!({"_select": "[].{"})).contains("is not JMESPath"));
}

#[test]
fn what_a_selection_leaves_out_of_a_write_is_kept() {
    let (project, api) =
        (Project::new(&notes()), Upstream::new(vec![Reply::json(201, r#"{"id":7,"text":"a"}"#)]));
    project.ok("approve --name create_note");
    let mut client = project.serve_with(&api, "--surface search", Era::Modern, Person::Accepts);
    let made = client.call(
        "call_write_tool",
        json!({"name": "create_note", "arguments": {"body": {}}, "select": "txt"}),
    );
    assert_eq!(made["body"], Value::Null);
    let whole = client.call("read_result", json!({"handle": made["handle"], "select": "@"}));
    assert_eq!((&whole["body"], api.take().len()), (&json!({"id": 7, "text": "a"}), 1));
}

#[test]
fn an_argument_of_the_api_keeps_its_name() {
    let document = single("GET /a", json!({"parameters": [{"name": "_select", "in": "query"}]}));
    let mut served = Served::replying(&document, vec![Reply::json(200, r#"{"a":1}"#)]);
    assert_eq!(served.client.call("it", json!({"_select": "x", "_select_": "a"}))["body"], 1);
    assert_eq!(served.api.take()[0].target, "/a?_select=x");
}

#[test]
fn the_command_line_prints_a_whole_reply() {
    let (project, api) =
        (Project::new(&notes()), Upstream::new(vec![Reply::json(200, json!(rows(900)))]));
    let call =
        |flags: &str| project.ok(&format!("call list_notes --base-url {} {flags}", api.url)).json();
    assert_eq!(call("")["body"], json!(rows(900)));
    assert_eq!(call("--select 'length(@)'")["body"], 900);
}
