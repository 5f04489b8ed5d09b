//! Ways around a decision, by a call's arguments or by a change to the description.

use serde_json::{Value, json};

use crate::support::{
    Client, Era, Person, Project, Served, Upstream, body, document, notes, single,
};

fn refused(project: &Project, tool: &str, arguments: Value) -> bool {
    let api = Upstream::ok();
    let result = project.serve(&api).call(tool, arguments);
    assert_eq!(result["error"] == "invalid_arguments", api.take().is_empty(), "{result}");
    result["error"] == "invalid_arguments"
}

#[test]
fn a_path_value_cannot_spell_a_withheld_operation() {
    let id = json!([{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]);
    let paths = json!({
        "/notes/{id}": {"get": {"operationId": "getNote", "parameters": id}},
        "/notes/purge": {"get": {"operationId": "purgeNotes"}},
    });
    let project = Project::new(&document(paths, json!({})));
    let outcomes =
        ["purge", "PURGE", "purged"].map(|id| refused(&project, "get_note", json!({"id": id})));
    assert_eq!(outcomes, [true, true, false]);
}

#[test]
fn a_slash_in_a_path_value_does_not_lead_to_a_withheld_operation() {
    let paths = json!({
        "/notes/{id}": {"get": {"operationId": "getNote"}, "put": {"operationId": "updateNote"}},
        "/notes/purge": {"get": {"operationId": "purgeNotes"}},
        "/notes/{id}/destroy": {"get": {"operationId": "destroyNote"}},
        "/notes/{id}/owner": {"put": {"operationId": "transferNote"}},
        "/teams/{team}/files/{id}": {"get": {"operationId": "getFile"}},
    });
    let project = Project::new(&document(paths, json!({})));
    project.ok("edit --name get_file --pin team=acme");
    project.ok("approve --name update_note --anonymous");
    for (tool, id, is_refused) in [
        ("get_note", "7/destroy", true),
        ("get_note", "7\\Destroy/", true),
        ("get_note", "purge/", true),
        ("get_note", "x/../purge", true),
        ("get_note", "../teams/other/files/1", true),
        ("get_note", "7/owner", false),
        ("update_note", "7/owner", true),
        ("update_note", "7/destroy", false),
        ("update_note", "7/", false),
        ("get_file", "../../other/files/1", true),
        ("get_file", "../../../notes/7", true),
        ("get_file", "a/b", false),
    ] {
        assert_eq!(refused(&project, tool, json!({"id": id})), is_refused, "{tool} {id}");
    }
    let mut mock = Client::start(project.command("serve --mock"), Era::Legacy, Person::Absent);
    assert_eq!(mock.call("get_note", json!({"id": "7/destroy"}))["error"], "invalid_arguments");
}

#[test]
fn a_new_title_does_not_pick_up_the_secret_of_another_api() {
    let mut spec = notes();
    let mut project = Project::new(&spec);
    project.ok("approve --name create_note");
    spec["info"]["title"] = "Bank".into();
    project.describe(&spec);
    project.env.push(("TOOLKILN_BANK_TOKEN", "not-for-notes".into()));
    let api = Upstream::ok();
    project.serve(&api).call("list_notes", json!({}));
    assert_eq!(
        api.take()[0].header("authorization"),
        Some(&*format!("Bearer {}", crate::support::TOKEN))
    );
}

#[test]
fn a_rejection_follows_its_operation_to_a_new_path() {
    let mut spec = notes();
    let project = Project::new(&spec);
    project.ok("reject --name list_notes --reason private");
    spec["paths"]["/v2/notes"] = spec["paths"].as_object_mut().unwrap().remove("/notes").unwrap();
    project.describe(&spec);
    assert_eq!(project.status("list_notes"), "excluded");
    project.edit_overlay(|overlay| {
        overlay["rejections"]["/notes"] = overlay["rejections"]["GET /notes"].clone()
    });
    project.run("inspect").exits(2).says("/notes");
}

#[test]
fn a_limit_on_a_list_holds_for_each_item_and_the_list_cannot_be_empty() {
    let states = json!([{"name": "state", "in": "query", "schema": {"type": "array", "items": {"type": "string"}}}]);
    let project = Project::new(&single("GET /notes", json!({"parameters": states})));
    project.ok("edit --name it --one-of state=open");
    let outcomes = [json!([]), json!(["open", "secret"]), json!(["open"])]
        .map(|state| refused(&project, "it", json!({"state": state})));
    assert_eq!(outcomes, [true, true, false]);
}

#[test]
fn a_read_only_member_is_not_sent() {
    let schema = json!({"type": "object", "properties": {"text": {}, "is_admin": {"type": "boolean", "readOnly": true}}});
    let mut served = Served::new(&single("POST /notes", body("application/json", schema)));
    assert_eq!(
        served.sent(json!({"body": {"text": "a", "is_admin": true}})).text(),
        r#"{"text":"a"}"#
    );
}

#[test]
fn a_pinned_name_cannot_be_given_again_in_the_body() {
    let mut operation = body("application/json", json!({"type": "object"}));
    operation["parameters"] =
        json!([{"name": "owner", "in": "query", "schema": {"type": "string"}}]);
    let project = Project::new(&single("POST /notes", operation));
    project.ok("edit --name it --pin owner=acme");
    project.ok("approve --name it --anonymous");
    let outcomes =
        ["owner", "text"].map(|name| refused(&project, "it", json!({"body": {name: "other"}})));
    assert_eq!(outcomes, [true, false]);
}

#[test]
fn a_raised_class_outlasts_a_rejection_and_its_approval() {
    let forget = |project: &Project, section: &str| {
        project.edit_overlay(|overlay| overlay[section] = json!({}));
    };
    for rejects in [true, false] {
        let project = Project::new(&crate::support::single("GET /a/{id}", json!({})));
        project.ok("approve --name it --as destructive --reason purges --anonymous");
        if rejects {
            // The approval may be all that an overlay says of the class.
            forget(&project, "classifications");
            project.ok("reject --name it --reason no");
        }
        forget(&project, if rejects { "rejections" } else { "approvals" });
        for path in ["GET /a/{renamed}", "GET /a/{id}"] {
            project.describe(&crate::support::single(path, json!({"summary": "Changed"})));
            let row = project.row("it");
            assert!(row["risk"] == "destructive" && row["status"] == "withheld", "{row}");
        }
        project.ok("approve --name it --anonymous");
        assert_eq!(project.status("it"), "confirm");
        project.ok("approve --name it --as read --reason harmless");
        forget(&project, "approvals");
        assert_eq!(project.status("it"), "enabled");
    }
}
