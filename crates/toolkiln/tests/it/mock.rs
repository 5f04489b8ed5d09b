//! `--mock` keeps what it is sent.

use serde_json::{Value, json};
use toolkiln::base::{OperationKey, Risk};
use toolkiln::eval::mock::Samples;
use toolkiln::runtime::{Fake, FakeRequest};
use toolkiln::server::{Bundle, Compiled, Overrides, Watched};

use crate::support::{Client, Era, Person, Project, Ran, document};

fn serve(project: &Project, flags: &str) -> Client {
    Client::start(project.command(&format!("serve --mock {flags}")), Era::Legacy, Person::Accepts)
}

fn ids(records: &Value) -> Value {
    records.as_array().unwrap().iter().map(|record| record["id"].clone()).collect()
}

/// The records on each page, as an agent that follows `next_page` gets them.
fn pages(client: &mut Client, tool: &str, arguments: Value, at: &str) -> Value {
    let (mut result, mut pages) = (client.call(tool, arguments), Vec::new());
    loop {
        pages.push(ids(result["body"].pointer(at).unwrap()));
        if result["next_page"].is_null() || pages.len() > 9 {
            return pages.into();
        }
        result = client.follow(&result["next_page"]);
    }
}

/// `/things` with these query parameters and this list reply, and all of its changes approved.
fn things(query: &[(&str, &str)], list: Value) -> Project {
    let thing = json!({"type": "object", "properties": {
        "id": {"type": "integer"}, "name": {"type": "string"}, "size": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}}, "locked": {"type": "boolean"},
    }});
    let list =
        serde_json::from_str::<Value>(&list.to_string().replace("\"THING\"", &thing.to_string()))
            .unwrap();
    let content = |schema: &Value| json!({"description": "", "content": {"application/json": {"schema": schema}}});
    let takes = |id: &str, schema: &Value| json!({"operationId": id, "requestBody": content(schema), "responses": {"200": content(&thing)}});
    let query: Vec<_> = query
        .iter()
        .map(|(name, kind)| json!({"name": name, "in": "query", "schema": {"type": kind}}))
        .collect();
    let id =
        json!([{"name": "thingId", "in": "path", "required": true, "schema": {"type": "integer"}}]);
    let steps = json!({"type": "array", "items": {"type": "object"}});
    let project = Project::new(&document(
        json!({
            "/things": {
                "get": {"operationId": "list", "parameters": query, "responses": {"200": content(&list)}},
                "post": takes("create", &thing),
                "delete": {"operationId": "clear"},
            },
            "/things/{thingId}": {
                "parameters": id,
                "get": {"operationId": "read", "responses": {"200": content(&thing)}},
                "put": takes("replace", &thing),
                "patch": takes("change", &steps),
                "delete": {"operationId": "delete"},
            },
            "/things/{thingId}/lock": {"parameters": id, "put": {"operationId": "lock"}, "delete": {"operationId": "unlock"}},
        }),
        json!({}),
    ));
    project.ok("approve --risk write --risk destructive --anonymous");
    let record = |id| json!({"id": id, "name": format!("n{id}"), "size": id * 10, "tags": [if id % 2 == 0 { "even" } else { "odd" }]});
    project.write(
        "seed.json",
        json!({"version": 1, "fixtures": {"/things": Value::from_iter((1..=5).map(record))}})
            .to_string(),
    );
    project
}

fn bare_list() -> Value {
    json!({"type": "array", "items": "THING"})
}

#[test]
fn a_record_is_created_read_changed_and_deleted() {
    let project = Project::example("boards");
    let mut client = serve(&project, "");
    let made =
        client.call("create_card", json!({"board_id": 4, "body": {"title": "a", "notes": "b"}}));
    let card = json!({"id": 2, "status": "open", "title": "a", "notes": "b"});
    assert_eq!((&made["status"], &made["body"]), (&json!(201), &card));
    assert_eq!(made["headers"]["location"], "/boards/4/cards/2");
    let it = json!({"board_id": 4, "card_id": 2});
    assert_eq!(client.call("get_card", it.clone())["body"], card);
    assert_eq!(client.call("get_card", json!({"board_id": 5, "card_id": 2}))["status"], 404);

    client.call("update_card", json!({"board_id": 4, "card_id": 2, "body": {"title": "c"}}));
    client.call("close_card", it.clone());
    assert_eq!(
        client.call("get_card", it.clone())["body"],
        json!({"id": 2, "status": "closed", "title": "c", "notes": "b"})
    );
    let listed = client.call("list_cards", json!({"board_id": 4, "status": "closed"}));
    let summary = json!({"id": 2, "status": "closed", "title": "c"});
    assert_eq!(listed["body"], json!({"items": [summary], "total": 1, "next_cursor": null}));

    assert_eq!(client.call("delete_card", it.clone())["status"], 204);
    assert_eq!(client.call("delete_card", it)["status"], 404);
    assert_eq!(
        ids(&client.call("list_cards", json!({"board_id": 4}))["body"]["items"]),
        json!([1])
    );
    let again = client.call("create_card", json!({"board_id": 4, "body": {}}));
    assert_eq!(again["body"]["id"], 3, "a deleted key is not given out again");
}

#[test]
fn soap_operations_share_records_by_their_names() {
    let project = Project::example("library");
    let mut client = serve(&project, "--fixtures tasks.yaml");
    let book = json!({"code": "X", "title": "t", "subject": "s", "year": 1});
    client.call("add_book", json!({"book": book}));
    assert_eq!(client.call("add_book", json!({"book": book}))["status"], 409);
    assert_eq!(client.call("get_book", json!({"code": "X"}))["body"], json!({"book": book}));
    client.call("delete_book", json!({"code": "B-101"}));
    assert_eq!(client.call("find_books", json!({}))["body"]["total"], 5);
    assert_eq!(
        client.call("create_loan", json!({"bookCode": "X", "card": "c"}))["body"],
        json!({"loanId": 504})
    );
}

#[test]
fn every_kind_of_paging_ends_and_loses_nothing() {
    let wrapped = json!({"type": "object", "properties": {
        "data": bare_list(), "has_more": {"type": "boolean"}, "next": {"type": "string", "format": "uri"},
        "meta": {"type": "object", "properties": {"total": {"type": "integer"}, "next_cursor": {"type": "string"}}},
    }});
    for position in [
        ("page", "integer"),
        ("offset", "integer"),
        ("cursor", "string"),
        ("starting_after", "integer"),
    ] {
        for (list, at) in [(bare_list(), ""), (wrapped.clone(), "/data")] {
            let project = things(&[position, ("limit", "integer"), ("tag", "string")], list);
            let mut client = serve(&project, "--fixtures seed.json");
            assert_eq!(
                pages(&mut client, "list", json!({"limit": 2}), at),
                json!([[1, 2], [3, 4], [5]]),
                "{position:?}"
            );
            assert_eq!(
                pages(&mut client, "list", json!({"limit": 1, "tag": "even"}), at),
                json!([[2], [4]]),
                "{position:?}"
            );
        }
    }
}

#[test]
fn a_cursor_outlives_its_record_and_a_made_up_one_is_refused() {
    let project = things(&[("cursor", "string"), ("limit", "integer")], bare_list());
    let mut client = serve(&project, "--fixtures seed.json");
    let first = client.call("list", json!({"limit": 2}));
    client.call("delete", json!({"thingId": 2}));
    assert_eq!(ids(&client.follow(&first["next_page"])["body"]), json!([3, 4]));
    assert_eq!(client.call("list", json!({"cursor": "zz"}))["status"], 400);
}

#[test]
fn filters_compare_search_and_bound() {
    let query = [
        ("name", "string"),
        ("q", "string"),
        ("min_size", "integer"),
        ("size_lt", "integer"),
        ("ids", "array"),
        ("sort", "string"),
    ];
    let project = things(&query, bare_list());
    let mut client = serve(&project, "--fixtures seed.json");
    for (arguments, wanted) in [
        (json!({"name": "n2"}), json!([2])),
        (json!({"name": "n"}), json!([])),
        (json!({"q": "EVE"}), json!([2, 4])),
        (json!({"min_size": 9, "size_lt": 30}), json!([1, 2])),
        (json!({"ids": [5, 1]}), json!([1, 5])),
        (json!({"sort": "name"}), json!([1, 2, 3, 4, 5])),
    ] {
        assert_eq!(ids(&client.call("list", arguments.clone())["body"]), wanted, "{arguments}");
    }
}

#[test]
fn a_put_resets_a_patch_edits_and_nothing_deletes_in_bulk() {
    let project = things(&[], bare_list());
    let mut client = serve(&project, "--fixtures seed.json");
    let replaced = client.call("replace", json!({"thingId": 1, "body": {"id": 9, "name": "x"}}));
    assert_eq!(replaced["body"], json!({"id": 1, "name": "x"}));
    let step = |op| json!({"op": op, "path": "/size", "value": 7});
    assert_eq!(
        client.call("change", json!({"thingId": 2, "body": [step("add"), step("move")]}))["status"],
        422
    );
    assert_eq!(client.call("read", json!({"thingId": 2}))["body"]["size"], 20);
    assert_eq!(
        client.call("change", json!({"thingId": 2, "body": [step("replace")]}))["body"]["size"],
        7
    );
    for (tool, locked) in [("lock", true), ("unlock", false)] {
        client.call(tool, json!({"thingId": 3}));
        assert_eq!(client.call("read", json!({"thingId": 3}))["body"]["locked"], locked);
    }
    client.call("clear", json!({}));
    assert_eq!(ids(&client.call("list", json!({}))["body"]), json!([1, 2, 3, 4, 5]));
}

#[test]
fn a_save_makes_or_changes_and_a_name_can_be_changed() {
    let label = json!({"type": "object", "properties": {"name": {"type": "string"}, "colour": {"type": "string"}}});
    let content =
        |schema| json!({"description": "", "content": {"application/json": {"schema": schema}}});
    let many = json!({"type": "array", "items": label});
    let name =
        json!([{"name": "name", "in": "path", "required": true, "schema": {"type": "string"}}]);
    let paths = json!({
        "/labels": {
            "get": {"operationId": "list", "responses": {"200": content(&many)}},
            "put": {"operationId": "save", "requestBody": content(&many)},
        },
        "/labels/{name}": {"patch": {"operationId": "change", "parameters": name, "requestBody": content(&label)}},
    });
    let project = Project::new(&document(paths, json!({})));
    project.ok("approve --risk write --anonymous");
    project.write("seed.yaml", "version: 1\nfixtures: {/labels: [{name: a}]}");
    let mut client = serve(&project, "--fixtures seed.yaml");
    client.call("save", json!({"body": [{"name": "a", "colour": "red"}, {"name": "b"}]}));
    assert_eq!(client.call("change", json!({"name": "a", "body": {"name": "b"}}))["status"], 409);
    client.call("change", json!({"name": "a", "body": {"name": "c"}}));
    assert_eq!(
        client.call("list", json!({}))["body"],
        json!([{"name": "c", "colour": "red"}, {"name": "b"}])
    );
}

#[test]
fn what_a_reviewer_calls_a_read_changes_nothing() {
    let project = Project::example("library");
    project.ok("approve --name delete_loan --as read --reason test");
    let mut client = serve(&project, "--fixtures tasks.yaml");
    assert_eq!(client.call("delete_loan", json!({"loanId": 501}))["status"], 200);
    assert_eq!(ids(&client.call("list_loans", json!({}))["body"]["loan"]), json!([501, 502, 503]));
}

#[test]
fn each_rule_names_itself_and_guesses_are_told_apart() {
    let content = |schema: Value| json!({"content": {"application/json": {"schema": schema}}, "description": ""});
    let record = json!({"properties": {"id": {"type": "string"}, "owner": {"type": "string"}, "state": {"enum": ["new", "cancelled"]}}});
    let (reads, takes) = (
        json!({"responses": {"200": content(record.clone())}}),
        json!({"requestBody": content(record.clone())}),
    );
    let paths = json!({
        "/orders": {"post": takes, "put": takes}, "/orders/{id}": {"get": reads}, "/me": {"get": reads},
        "/orders/{id}/cancel": {"post": {}}, "/orders/{id}/assign": {"post": takes}, "/orders/{id}/ping": {"post": {}},
        "/orders.delete": {"post": takes}, "/orders/delete-all": {"get": {}}, "/events": {"post": takes}, "/login": {"post": takes},
    });
    let project = Project::new(&document(paths, json!({})));
    let rows = project.ok("mock --format json").json();
    let row = |it: &Value| {
        format!("{} {} {} {}", it["operation"], it["effect"], it["rule"], it["is_guess"])
            .replace('"', "")
    };
    assert_eq!(
        rows["operations"].as_array().unwrap().iter().map(row).collect::<Vec<_>>(),
        [
            "POST /orders create path.collection false",
            "PUT /orders update path.key_argument true",
            "GET /orders/{id} read path.item false",
            "GET /me read path.single false",
            "POST /orders/{id}/cancel update action.sets_state true",
            "POST /orders/{id}/assign update action.sets_fields true",
            "POST /orders/{id}/ping null null true",
            "POST /orders.delete delete path.verb true",
            "GET /orders/delete-all null null true",
            "POST /events create path.unread true",
            "POST /login null null true",
        ]
    );
    let guesses =
        project.ok("mock --guesses").says("3 with a sure effect, 5 with a guessed one, 3 that");
    assert!(guesses.out.contains("/login") && !guesses.out.contains("/me"), "{}", guesses.out);
}

#[test]
fn fixtures_that_the_mock_cannot_serve_are_refused() {
    let project = Project::example("boards");
    for (fixtures, words) in [
        ("/bords: []", "did you mean `/boards`?"),
        ("'/boards/{board_id}/cards': []", "fill in the placeholders"),
        ("/boards: [{name: a}]", "lacks its `id`"),
        ("/boards: [{id: 1}, {id: '1'}]", "two records"),
        ("/settings: [{}, {}]", "holds one record"),
        ("/boards: [7]", "seed.yaml:2"),
    ] {
        project.write("seed.yaml", format!("version: 1\nfixtures: {{{fixtures}}}"));
        project.run("call list_boards --mock --fixtures seed.yaml").exits(2).says(words);
    }
    project
        .run("call list_boards --fixtures tasks.yaml --base-url http://127.0.0.1:1")
        .exits(2)
        .says("--mock");
}

#[test]
fn an_emitted_project_has_the_same_mock_and_none_of_its_secrets() {
    let project = Project::example("boards");
    project.write(
        "seed.yaml",
        "version: 1\nfixtures: {/boards: [{id: 8, name: a, api_key: lifelike}]}",
    );
    project.ok("serve --out out --fixtures seed.yaml");
    let files = project.files("out");
    assert!(!files["compiled/mock.json"].contains("lifelike"));
    assert!(!files["compiled/mock.json"].contains("DELETE /boards/{board_id}\""), "it is withheld");
    assert!(files.iter().all(|(path, text)| !path.ends_with(".toml")
        || !text.contains("toolkiln-eval") && !text.contains("toolkiln-model")));
    let mut client = Client::start(project.bare("serve out --mock"), Era::Legacy, Person::Accepts);
    client.call("create_board", json!({"body": {"name": "b"}}));
    assert_eq!(ids(&client.call("list_boards", json!({}))["body"]), json!([8, 9]));
    Ran::of(&mut project.bare("serve out --mock --fixtures seed.yaml")).exits(2);
    let mut later: Value = serde_json::from_str(&files["compiled/mock.json"]).unwrap();
    later["version"] = 2.into();
    let (surface, settings) = (&files["compiled/surface.json"], &files["compiled/settings.json"]);
    let mock = later.to_string();
    let overrides = Overrides { mock: true, ..Overrides::default() };
    let compiled = Compiled { prefix: None, surface, settings, mock: &mock };
    let loaded = Bundle::of([compiled]).load(&overrides, Watched::default());
    assert!(format!("{:?}", loaded.err()).contains("has version 2"));
}

#[test]
fn a_full_collection_refuses_more_until_a_record_is_deleted() {
    let effect =
        |action| json!({"collection": "/a", "key": ["id"], "action": action, "shows": {"key": []}});
    let create = effect(json!({"create": {"inputs": [{"from": ["text"], "field": "text"}]}}));
    let keeps = json!({"name": "/a", "key": {"field": ["id"], "form": "number"}});
    let fake: Samples = serde_json::from_value(json!({
        "POST /a": {"status": 201, "effect": create, "keeps": keeps},
        "DELETE /a/{id}": {"status": 200, "effect": effect(json!("delete"))},
    }))
    .unwrap();
    let status = |operation: &str, arguments: &Value| {
        let operation = &OperationKey::new(operation);
        fake.answer(&FakeRequest { operation, risk: Risk::Write, arguments, method: "", path: "" })
            .status
    };
    let large = json!({"text": "x".repeat(8 << 20)});
    assert_eq!((0..20).take_while(|_| status("POST /a", &large) == 201).count(), 8);
    assert_eq!(status("POST /a", &json!({"text": "x"})), 413);
    assert_eq!(status("DELETE /a/{id}", &json!({"id": [1, 1]})), 200);
    assert_eq!([status("POST /a", &large), status("POST /a", &large)], [201, 413]);
}
