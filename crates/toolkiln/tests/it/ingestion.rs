//! What is read from a description, and what is said of the rest.

use serde_json::{Value, json};
use toolkiln::ir::{Api, Derivation};

use crate::support::{Project, Ran, body, document, ingest, single};

fn messages(api: &Api) -> Vec<String> {
    api.findings
        .iter()
        .map(|finding| format!("{} x{}: {}", finding.code, finding.count, finding.message))
        .collect()
}

fn referring_to(target: &str) -> Project {
    let paths = json!({
        "/needs": {"post": body("application/json", json!({"properties": {"a": {"$ref": target}}}))},
        "/replies": {"get": {"responses": {"200": {"content": {"application/json": {"schema": {"$ref": target}}}}}}},
    });
    let project = Project::new(&json!({}));
    project.write(
        "api/main.json",
        document(paths, json!({"x-loop": {"$ref": "#/x-loop"}})).to_string(),
    );
    project.write("api/parts/a b.yaml", "Thing: {$ref: '../leaf.yaml'}");
    project.write("api/leaf.yaml", "type: string");
    project.write("api/broken.yaml", "a: 1\na: 2");
    project.write("private.yaml", "description: private words");
    project
}

fn inspected(project: &Project, flags: &str) -> Value {
    let ran = Ran::of(&mut project.bare(&format!("inspect api/main.json --format json {flags}")))
        .exits(0);
    assert!(!ran.out.contains("private words"));
    ran.json()["tools"].clone()
}

#[test]
fn a_reference_that_cannot_be_followed_blocks_only_the_tools_whose_inputs_need_it() {
    for (target, flags, words) in [
        ("#/components/schemas/Gone", "", "`#/components/schemas/Gone` does not exist"),
        ("#/x-loop", "", "leads only to other references"),
        ("leaf.yaml", "", "--allow-dir"),
        ("../private.yaml", "--allow-dir api", "--allow-dir"),
        ("../absent.yaml", "--allow-dir api", "--allow-dir"),
        ("absent.yaml", "--allow-dir api", "cannot be read"),
        ("parts", "--allow-dir api", "not a regular file"),
        ("broken.yaml", "--allow-dir api", "broken.yaml:2: duplicate key"),
        ("https://example.com/a.json", "--allow-dir api", "vendor-refs"),
    ] {
        let rows = inspected(&referring_to(target), flags);
        assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["blocked", "enabled"], "{target}");
        assert!(
            rows[0]["reasons"]
                .as_array()
                .unwrap()
                .last()
                .unwrap()
                .as_str()
                .unwrap()
                .contains(words),
            "{rows}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_out_of_an_allowed_folder() {
    let project = referring_to("link/private.yaml");
    std::os::unix::fs::symlink("..", project.path("api/link")).unwrap();
    assert_eq!(inspected(&project, "--allow-dir api")[0]["status"], "blocked");
}

#[test]
fn each_file_is_named_relative_to_the_entry_file_with_its_digest() {
    let project = referring_to("parts/a%20b.yaml#/Thing");
    let api = toolkiln::ingest::read(
        &project.path("api/main.json"),
        &toolkiln::ingest::Options { allow_dirs: vec![project.path("api")], port: None },
    )
    .unwrap();
    let files: Vec<_> = api.provenance.digests().collect();
    assert_eq!(
        files.iter().map(|(path, _)| *path).collect::<Vec<_>>(),
        ["main.json", "parts/a b.yaml", "leaf.yaml"]
    );
    assert_eq!(files[2].1, toolkiln::base::Digest::of("type: string"));
    assert!(api.operations.iter().all(|operation| operation.blockers.is_empty()));
}

#[test]
fn anchors_and_ids_are_found_within_a_file() {
    let schemas = json!({"A": {"$anchor": "a"}, "B": {"$id": "https://example.com/schemas/b", "$defs": {"c": {}}}});
    for target in ["#a", "https://example.com/schemas/b", "b#/$defs/c"] {
        let mut spec = single("POST /a", body("application/json", json!({"$ref": target})));
        spec["components"] = json!({"schemas": schemas});
        assert_eq!(ingest(&spec).operations[0].blockers, [], "{target}");
    }
}

#[test]
fn operations_that_cannot_be_read_at_all_are_not_passed_over_in_silence() {
    Project::new(&document(json!({"/a": {"$ref": "a.yaml"}}), json!({})))
        .ok("inspect")
        .says("the operations of `/a` are missing")
        .says("--allow-dir");
}

#[test]
fn the_nearest_server_is_used_with_its_variables_filled_in() {
    let server = |url: &str| json!([{"url": url, "variables": {"zone": {"default": "eu"}}}]);
    let paths = json!({"/a": {"get": {}}, "/b": {"servers": server("//path.example"), "get": {}, "put": {"servers": server("/v2")}}});
    let api = ingest(&document(paths, json!({"servers": server("https://{zone}.example/v1")})));
    let servers: Vec<_> =
        api.operations.iter().map(|operation| &operation.server.as_ref().unwrap().value).collect();
    assert_eq!(servers, ["https://eu.example/v1", "https://path.example", "/v2"]);
    Project::new(&single("GET /a", json!({"servers": server("/v2")})))
        .run("call it")
        .exits(1)
        .says("--base-url");
}

#[test]
fn swagger_origins_point_into_the_swagger_file() {
    let spec = json!({"swagger": "2.0", "host": "h.example", "schemes": ["http", "https"], "paths": {"/a": {"get": {"parameters": [{"name": "page", "in": "query", "type": "integer"}]}}}});
    let api = ingest(&spec);
    let (ir, operation) = (serde_json::to_value(&api).unwrap(), &api.operations[0]);
    let pointer = |origin| {
        ir["provenance"]["origins"][serde_json::to_string(&origin).unwrap()]["pointer"].clone()
    };
    let (server, paging) = (operation.server.as_ref().unwrap(), operation.paging.as_ref().unwrap());
    assert_eq!(
        (server.value.as_str(), pointer(server.origin)),
        ("https://h.example/", json!("/host"))
    );
    assert_eq!(pointer(paging.origin), "/paths/~1a/get/parameters/0");
    assert!(matches!(
        api.provenance.derivation(paging.origin),
        Derivation::Inferred { rule: "paging.page", .. }
    ));
}

#[test]
fn every_key_that_is_not_read_is_reported() {
    let operation = json!({"x-team": 1, "callbacks": {}, "parameters": [{"name": "a", "in": "query", "requried": true, "x-team": 2}]});
    let api = ingest(&single("GET /a", operation));
    let wanted = [
        "sweep::unused x1: `version` is not used",
        "sweep::extension x2: the extension `x-team` is not used",
        "sweep::unused x1: `callbacks` is not used",
        "sweep::unknown_key x1: `requried` means nothing here, and was ignored",
    ];
    assert_eq!(messages(&api), wanted);
    assert_eq!(api.findings[3].help.as_deref(), Some("did you mean `required`?"));
}

#[test]
fn what_cannot_be_sent_faithfully_blocks_its_operation() {
    for (key, operation, words) in [
        ("GET /a/{id", json!({}), "unpaired braces"),
        ("GET /a/../b", json!({}), "`..` segment"),
        ("GET /a", json!({"parameters": [{"name": "a", "in": "nowhere"}]}), "no part of a request"),
        (
            "GET /a",
            json!({"parameters": [{"name": "a b", "in": "header", "required": true}]}),
            "not a valid header name",
        ),
        ("POST /a", body("multipart/mixed", json!({"type": "array"})), "needs an object schema"),
    ] {
        let api = ingest(&single(key, operation));
        assert!(
            api.findings[api.operations[0].blockers[0].0].message.contains(words),
            "{:?}",
            messages(&api)
        );
    }
}

#[test]
fn a_file_of_the_wrong_kind_is_named() {
    let project = Project::new(&json!({}));
    for (content, words) in [
        ("\n<!DOCTYPE html><title>Docs</title>", "HTML page"),
        (r#"{"info": {}, "item": []}"#, "Postman collection"),
        ("openapi: 4.0.0", "unknown openapi version"),
        ("type Query { a: Int }", "not an API description"),
        ("openapi: 3.1.0\npaths: [a]", "`paths` must be a mapping"),
        ("openapi: 3.1.0\ninfo:\n\ttitle: a", "spaces, not tabs"),
    ] {
        project.write("api.json", content);
        project.run("inspect").exits(2).says(words).says("--> api.json:");
    }
}
