//! The few tools that stand in for a list that is too large.

use serde_json::{Map, Value, json};

use crate::support::{Client, Era, Person, Project, Upstream, body, document, notes, single};

fn searching(project: &Project, api: &Upstream) -> Client {
    project.serve_with(api, "--surface search", Era::Legacy, Person::Accepts)
}

fn names(tools: &Value) -> Vec<&str> {
    tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

/// A project whose one tool, `it`, is approved and takes this JSON body.
fn taking(schema: Value, components: Value) -> Project {
    let mut document = single("POST /things", body("application/json", schema));
    document["components"] = json!({"schemas": components});
    let project = Project::new(&document);
    project.ok("approve --name it --anonymous");
    project
}

fn described(project: &Project) -> Value {
    searching(project, &Upstream::ok()).call("describe_tool", json!({"name": "it"}))
}

fn reads(count: usize, parameters: &Value) -> Project {
    let read = |n| (format!("/collection{n}"), json!({"get": {"parameters": parameters}}));
    Project::new(&document((0..count).map(read).collect(), json!({})))
}

#[test]
fn auto_searches_when_the_list_has_too_many_tools_or_bytes() {
    let parameter = |n| json!({"name": format!("p{n}"), "in": "query", "description": "word ".repeat(80), "schema": {"type": "string"}});
    let wide: Value = (0..10).map(parameter).collect();
    for (count, parameters, listed) in
        [(126, &json!([]), 127), (127, &json!([]), 5), (60, &wide, 5)]
    {
        assert_eq!(reads(count, parameters).serve(&Upstream::ok()).tools().len(), listed);
    }
}

#[test]
fn what_a_client_is_told_does_not_grow_with_the_api() {
    let project = reads(1000, &json!([]));
    let mut client = project.serve_with(&Upstream::ok(), "", Era::Modern, Person::Absent);
    let instructions =
        client.request("server/discover", json!({}))["result"]["instructions"].to_string();
    assert!(
        instructions.contains("Test") && instructions.contains("collection0"),
        "{instructions}"
    );
    let bytes = instructions.len() + json!(client.tools()).to_string().len();
    // 1,500 tokens, at a cautious three bytes each.
    assert!(bytes < 4500, "{bytes}");
}

#[test]
fn each_caller_runs_only_its_own_risks_through_the_gate() {
    for era in [Era::Legacy, Era::Modern] {
        let (project, api) = (Project::new(&notes()), Upstream::ok());
        project.ok("approve --name create_note");
        let no = Person::Answers(json!({"action": "decline"}));
        let mut client = project.serve_with(&api, "--surface search", era, no);
        let create = json!({"name": "create_note", "arguments": {"body": {}}});
        for (caller, arguments, code) in [
            ("call_read_tool", create.clone(), "invalid_arguments"),
            ("call_write_tool", create.clone(), "confirmation_declined"),
            ("call_write_tool", json!({"name": "list_notes"}), "invalid_arguments"),
            ("call_write_tool", json!({"name": "delete_note"}), "not_offered"),
            ("call_read_tool", json!({"name": "list_notes", "tag": "a"}), "invalid_arguments"),
            ("call_read_tool", json!({"name": "zzz"}), "unknown_tool"),
            ("describe_tool", json!({"name": "delete_note"}), "not_offered"),
            ("search_tools", json!({"query": "notes", "limit": 0}), "invalid_arguments"),
        ] {
            assert_eq!(client.call(caller, arguments)["error"], code);
        }
        assert_eq!(client.call_raw("list_notes", json!({}))["error"]["code"], -32602);
        assert!(api.take().is_empty());
        assert!(
            project.read("state/audit.jsonl").lines().next().unwrap().contains("invalid_arguments")
        );

        client.person = Person::Accepts;
        client.call("call_read_tool", json!({"name": "list_notes", "arguments": "{}"}));
        client.call("call_write_tool", create);
        assert_eq!(api.take().iter().map(|sent| &sent.method).collect::<Vec<_>>(), ["GET", "POST"]);
    }
}

#[test]
fn a_search_ranks_by_verb_and_names_withheld_matches_apart() {
    let (project, api) = (Project::new(&notes()), Upstream::ok());
    project.ok("approve --name create_note");
    let mut client = searching(&project, &api);
    for (query, first) in [("add a note", "create_note"), ("show my notes", "list_notes")] {
        assert_eq!(
            names(&client.call("search_tools", json!({"query": query, "limit": 1}))["tools"]),
            [first]
        );
    }
    let reply = client.call_raw("search_tools", json!({"query": "remove a note"}));
    let found = &reply["result"]["structuredContent"];
    assert!(!names(&found["tools"]).contains(&"delete_note"));
    assert_eq!(names(&found["withheld"]), ["delete_note"]);
    assert!(found["withheld"][0]["reason"].is_string());
    assert_eq!(client.call("search_tools", json!({"query": ""}))["tools"], json!([]));

    project.ok("approve --name delete_note");
    let found = searching(&project, &api).call("search_tools", json!({"query": "delete_note"}));
    let hit = &found["tools"][0];
    assert_eq!((&hit["risk"], &hit["required"]), (&json!("destructive"), &json!({"id": "string"})));
    assert_eq!(hit["values_from"], json!({"id": "list_notes"}));
}

#[test]
fn an_example_is_accepted_by_its_tool() {
    let tree = json!({"$ref": "#/components/schemas/Tree"});
    let members = json!({
        "signature": {"type": "string", "pattern": "^0x[a-f0-9]{192}$"},
        "stretched": {"type": "string", "pattern": "^[A-Z]+-[0-9]$", "minLength": 12},
        "short": {"type": "string", "maxLength": 2},
        "step": {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5},
        "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        "set": {"type": "array", "items": {"type": "string"}, "minItems": 3, "uniqueItems": true},
        "map": {"type": "object", "minProperties": 2, "additionalProperties": {"type": "integer"}},
        "both": {"allOf": [{"enum": ["a", "b"]}, {"enum": ["b", "c"]}]},
        "needs": {"required": ["a"], "properties": {"a": {}, "b": {}}, "dependentRequired": {"a": ["b"]}},
        "tree": tree,
    });
    let required: Vec<_> = members.as_object().unwrap().keys().collect();
    let branch = json!({"type": "object", "required": ["left"], "properties": {"left": tree}});
    let project = taking(
        json!({"type": "object", "required": required, "properties": members}),
        json!({"Tree": {"oneOf": [branch, {"type": "integer"}]}}),
    );
    let (described, api) = (described(&project), Upstream::ok());
    assert!(jsonschema::is_valid(&described["input_schema"], &described["example"]), "{described}");
    let call = json!({"name": "it", "arguments": described["example"]});
    let result = searching(&project, &api).call("call_write_tool", call);
    assert_eq!(api.take().len(), 1, "{result}");
}

#[test]
fn a_description_shows_no_pin_markup_or_unapproved_example() {
    let properties = json!({
        "currency": {"type": "string"},
        "text": {"type": "string", "description": "<b>Words</b><!-- unseen -->", "example": "an unseen sentence"},
    });
    let schema =
        json!({"type": "object", "required": ["currency", "text"], "properties": properties});
    let project = taking(schema, json!({}));
    project.ok("edit --name it --pin body.currency=eur");
    project.ok("approve --name it --anonymous");
    let mut client = searching(&project, &Upstream::ok());
    let described = client.call("describe_tool", json!({"name": "it"}));
    assert_eq!(described["example"], json!({"body": {"text": "example"}}));
    let shown = format!("{described} {}", client.call("search_tools", json!({"query": "things"})));
    assert!(!["currency", "unseen", "<b>"].iter().any(|word| shown.contains(word)), "{shown}");
    let pinned = client.call("describe_tool", json!({"name": "it", "path": "body.currency"}));
    assert_eq!(pinned["error"], "invalid_arguments");
}

#[test]
fn a_huge_graph_is_cut_and_the_rest_is_reached_by_path() {
    let level = |n: usize| json!({"$ref": format!("#/components/schemas/L{n}")});
    let doubling = |n: usize| {
        let properties = json!({"a": level(n + 1), "b": level(n + 1)});
        (
            format!("L{n}"),
            json!({"type": "object", "required": ["a", "b"], "properties": properties}),
        )
    };
    let mut levels: Map<_, _> = (0..40).map(doubling).collect();
    levels.insert("L40".into(), json!({"type": "boolean"}));
    let project = taking(level(0), levels.into());
    let whole = described(&project);
    assert!(whole["truncated"].is_string() && whole["example_note"].is_string(), "{whole}");
    assert!(whole.to_string().len() < 64 * 1024);
    let deep = json!({"name": "it", "path": format!("body{}", ".a".repeat(30))});
    let part = searching(&project, &Upstream::ok()).call("describe_tool", deep);
    assert!(part["truncated"].is_null() && part.to_string().contains("boolean"), "{part}");
}

#[test]
fn a_flat_list_offers_the_rest_of_a_schema_that_it_cut() {
    let values: Vec<_> = (0..400).map(|n| format!("value-{n}")).collect();
    let project =
        taking(json!({"type": "object", "properties": {"kind": {"enum": values}}}), json!({}));
    let mut client = project.serve(&Upstream::ok());
    assert_eq!(client.tool_names(), ["it", "describe_tool", "read_result"]);
    let listed = client.tools()[0].to_string();
    assert!(
        listed.contains("describe_tool has the rest") && !listed.contains("value-399"),
        "{listed}"
    );
    let described = client.call("describe_tool", json!({"name": "it"}));
    assert!(described.to_string().contains("value-399") && described.get("call_with").is_none());
}

#[test]
fn a_tool_that_a_reviewer_keeps_listed_is_called_directly_and_stays_approved() {
    let (project, api) = (Project::new(&notes()), Upstream::ok());
    project.ok("approve --name create_note");
    for name in ["create_note", "delete_note"] {
        project.ok(&format!("edit --name {name} --listed"));
    }
    let mut client = searching(&project, &api);
    assert_eq!(client.tool_names()[5..], ["create_note"]);
    assert_eq!(client.call("create_note", json!({"body": {}}))["status"], 200);
    assert_eq!((api.take().len(), client.prompts.len()), (1, 1));
    assert_eq!(client.call_raw("list_notes", json!({}))["error"]["code"], -32602);
    project.ok("edit --name create_note --listed=false");
    assert_eq!(
        (searching(&project, &api).tools().len(), project.status("create_note")),
        (5, "confirm".into())
    );
}

#[test]
fn a_person_searches_as_an_agent_does() {
    let project = Project::new(&notes());
    let agent = searching(&project, &Upstream::ok())
        .call("search_tools", json!({"query": "delete a note"}));
    assert_eq!(project.ok("search delete a note --format json").json(), agent);
    project
        .ok("search 'delete a note'")
        .says("list_notes")
        .says("delete_note is withheld: not approved");
    project.ok("search zebra").says("no tool matches");
    project.run("search").exits(2).says("no task was given");
}

#[test]
fn a_change_of_state_finds_its_own_tool_or_else_the_update() {
    let summary = |text: &str| json!({"summary": text});
    let project = Project::new(&document(
        json!({
            "/tickets": {"get": summary("List open or closed tickets"), "post": summary("Create a ticket")},
            "/tickets/{id}": {"patch": summary("Edit a ticket")},
            "/tickets/{id}/archive": {"post": summary("Archive a ticket")},
        }),
        json!({}),
    ));
    project.ok("approve --risk write --anonymous");
    let best = |task| {
        project.ok(&format!("search {task} --format json")).json()["tools"][0]["name"].clone()
    };
    assert_eq!(
        [best("close a ticket"), best("archive a ticket")],
        ["patch_tickets_by_id", "post_tickets_by_id_archive"]
    );
}
