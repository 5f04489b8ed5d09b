use serde_json::{Value, json};

use crate::support::{Project, Reply, Request, Upstream, document, notes, own_arguments};

fn secured(security: Value) -> Project {
    let schemes = json!({
        "login": {"type": "http", "scheme": "basic"},
        "queryKey": {"type": "apiKey", "in": "query", "name": "key"},
        "headerKey": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "adminToken": {"type": "http", "scheme": "bearer"},
        "oauth": {"type": "oauth2"},
    });
    let parameters = json!([{"name": "X-Key", "in": "header", "required": true}, {"name": "X-Space", "in": "header"}]);
    let paths = json!({"/a": {"get": {"operationId": "it", "security": security, "parameters": parameters}}, "/public": {"get": {"operationId": "public", "security": []}}});
    Project::new(&document(paths, json!({"components": {"securitySchemes": schemes}})))
}

fn request(project: &Project, tool: &str) -> Request {
    let api = Upstream::ok();
    project.serve(&api).call(tool, json!({}));
    api.take().remove(0)
}

#[test]
fn the_least_privileged_alternative_that_is_set_is_sent_alone() {
    let mut project = secured(
        json!([{"adminToken": []}, {"login": []}, {"queryKey": []}, {"headerKey": []}, {"oauth": ["read"]}]),
    );
    for (variable, value, wanted) in [
        ("TOOLKILN_TEST_ADMIN_TOKEN", "Bearer admin\n", "/a Some(\"Bearer admin\") None"),
        ("TOOLKILN_TEST_LOGIN", "u:p", "/a Some(\"Basic dTpw\") None"),
        ("TOOLKILN_TEST_QUERY_KEY", "q&", "/a?key=q%26 None None"),
        ("TOOLKILN_TEST_HEADER_KEY", "h", "/a None Some(\"h\")"),
        ("TOOLKILN_TEST_OAUTH", "o", "/a Some(\"Bearer o\") None"),
    ] {
        project.env.push((variable, value.into()));
        let sent = request(&project, "it");
        assert_eq!(
            format!(
                "{} {:?} {:?}",
                sent.target,
                sent.header("authorization"),
                sent.header("x-key")
            ),
            wanted
        );
    }
}

#[test]
fn the_config_supplies_credentials_and_headers_which_the_model_is_not_asked_for() {
    let mut project = secured(json!([{"headerKey": []}]));
    project.write("config.yaml", "auth: {type: basic, username_env: WHO, password_env: WORD}\nheaders: {X-Space: {env: SPACE}, X-Version: 2}");
    project.env.extend([("WHO", "u".into()), ("WORD", "p".into()), ("SPACE", "s".into())]);
    let sent = request(&project, "it");
    assert_eq!(
        ["authorization", "x-space", "x-version"].map(|name| sent.header(name)),
        [Some("Basic dTpw"), Some("s"), Some("2")]
    );
    assert_eq!(request(&project, "public").header("authorization"), None);
    assert_eq!(own_arguments(&project.serve(&Upstream::ok()).tools()[0]), json!({}));
}

#[test]
fn with_no_credential_a_read_goes_without_and_a_write_does_not_go() {
    let (mut project, api) = (Project::new(&notes()), Upstream::new(vec![Reply::json(401, "{}")]));
    project.ok("approve --name create_note");
    project.env = vec![("TOOLKILN_TEST_TOKEN", String::new())];
    let mut client = project.serve(&api);
    assert!(
        client.call("list_notes", json!({}))["next"]
            .as_str()
            .unwrap()
            .contains("TOOLKILN_TEST_TOKEN")
    );
    let refused = client.call("create_note", json!({"body": {}}));
    assert!(
        refused["error"] == "missing_credential"
            && refused["message"].as_str().unwrap().contains("TOOLKILN_TEST_TOKEN")
    );
    assert_eq!((api.take().len(), client.prompts.len()), (1, 0));
}

#[test]
fn a_write_needs_a_credential_or_leave_to_go_without() {
    let mut spec = notes();
    spec["security"] = json!([]);
    let project = Project::new(&spec);
    project.ok("approve --name create_note").says("--anonymous");
    assert_eq!(project.status("create_note"), "withheld");
    project.ok("inspect --bearer-env MINE").says("1 confirm");
    project.ok("approve --name create_note --anonymous");
    assert_eq!(project.status("create_note"), "confirm");
}

#[test]
fn a_credential_goes_over_plain_http_only_where_the_user_said() {
    let mut spec = notes();
    spec["servers"] = json!([{"url": "http://api.example.com"}]);
    let project = Project::new(&spec);
    project.run("call list_notes --dry-run").exits(1).says("plain HTTP");
    project.ok("call list_notes --dry-run --base-url http://api.example.com").says("[credential]");
}

#[test]
fn a_read_does_not_take_a_credential_to_a_server_that_nobody_approved() {
    let mut spec = notes();
    spec["paths"]["/far"] =
        json!({"get": {"operationId": "far", "servers": [{"url": "https://far.example.com"}]}});
    let project = Project::new(&spec);
    assert_eq!(["far", "list_notes"].map(|name| project.status(name)), ["withheld", "enabled"]);
    project.ok("approve --name far");
    spec["servers"] = json!([{"url": "https://moved.example.com"}]);
    project.describe(&spec);
    project.ok("approve --name create_note");
    assert_eq!(["far", "list_notes"].map(|name| project.status(name)), ["enabled", "withheld"]);
    project.ok("approve --risk read");
    assert_eq!(project.status("list_notes"), "enabled");
}
