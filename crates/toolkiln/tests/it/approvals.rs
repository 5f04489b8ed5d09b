//! What an approval covers, and for how long.

use serde_json::{Value, json};

use crate::support::{Project, Ran, notes};

const CREATE: &str = "/paths/~1notes/post";
const SCHEMA: &str = "/paths/~1notes/post/requestBody/content/application~1json/schema";

fn status_after(change: impl FnOnce(&mut Value)) -> String {
    let mut spec = notes();
    let project = Project::new(&spec);
    project.ok("approve --name create_note");
    change(&mut spec);
    project.describe(&spec);
    let rows = project.ok("inspect --format json").json();
    rows["tools"].as_array().unwrap().iter().find(|row| row["operation"] == "POST /notes").unwrap()
        ["status"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn set(spec: &mut Value, parent: &str, key: &str, value: Value) {
    spec.pointer_mut(parent).unwrap()[key] = value;
}

#[test]
fn an_approval_outlasts_what_does_not_change_its_tool() {
    for (parent, key, value) in [
        ("/info", "title", json!("Renamed")),
        ("/servers/0", "url", json!("https://api.example.com/")),
        (CREATE, "summary", json!("Create\n  a note ")),
        (CREATE, "tags", json!(["new"])),
        (
            CREATE,
            "responses",
            json!({"201": {"content": {"application/json": {"schema": {"type": "object"}}}}}),
        ),
        (SCHEMA, "examples", json!([{"text": "a"}])),
        (&format!("{SCHEMA}/properties"), "id", json!({"type": "integer", "readOnly": true})),
        ("/paths", "/a", json!({"post": {"operationId": "createNote"}})),
    ] {
        assert_eq!(status_after(|spec| set(spec, parent, key, value)), "confirm", "{key}");
    }
    let moved = |spec: &mut Value| {
        let schema = std::mem::replace(
            spec.pointer_mut(SCHEMA).unwrap(),
            json!({"$ref": "#/components/schemas/Note"}),
        );
        spec["components"]["schemas"] = json!({"Note": schema});
        spec.sort_all_objects();
    };
    assert_eq!(status_after(moved), "confirm");
}

#[test]
fn an_approval_lapses_with_any_change_to_its_tool() {
    for (parent, key, value) in [
        ("/servers/0", "url", json!("https://api.example.com/v2")),
        (
            "/components/securitySchemes",
            "token",
            json!({"type": "apiKey", "in": "query", "name": "t"}),
        ),
        (CREATE, "security", json!([])),
        (CREATE, "description", json!("More words")),
        (CREATE, "operationId", json!("addNote")),
        (CREATE, "parameters", json!([{"name": "force", "in": "query"}])),
        (&format!("{CREATE}/requestBody"), "required", json!(false)),
        (&format!("{SCHEMA}/properties/text"), "description", json!("Words for the model")),
        (&format!("{SCHEMA}/properties/text"), "maxLength", json!(5)),
    ] {
        assert_eq!(status_after(|spec| set(spec, parent, key, value)), "withheld", "{key}");
    }
}

#[test]
fn no_edit_by_hand_lowers_a_risk_or_lifts_its_confirmation() {
    let project = Project::new(&notes());
    project.ok("approve --risk write --risk destructive");
    project.edit_overlay(|overlay| {
        overlay["approvals"]
            .as_object_mut()
            .unwrap()
            .values_mut()
            .for_each(|approval| approval["unattended"] = true.into())
    });
    assert_eq!(
        ["create_note", "delete_note"].map(|name| project.status(name)),
        ["enabled", "confirm"]
    );
    for risk in ["write", "read"] {
        project.edit_overlay(|overlay| {
            overlay["approvals"]["DELETE /notes/{id}"]["risk"] = risk.into()
        });
        let row = project.row("delete_note");
        assert_eq!([&row["status"], &row["risk"]], ["withheld", "destructive"]);
    }
}

#[test]
fn a_raised_class_outlasts_its_approval_and_a_lowered_one_does_not() {
    let mut spec = notes();
    let project = Project::new(&spec);
    project.run("approve --name create_note --as read").exits(2).says("needs a reason");
    project.ok("approve --name create_note --as read --reason drafts");
    project.ok("approve --name list_notes --as privileged --reason private");
    assert_eq!(
        ["create_note", "list_notes"].map(|name| project.status(name)),
        ["enabled", "confirm"]
    );
    ["get", "post"]
        .iter()
        .for_each(|method| spec["paths"]["/notes"][method]["description"] = "New".into());
    project.describe(&spec);
    assert_eq!(
        ["create_note", "list_notes"].map(|name| project.status(name)),
        ["withheld", "withheld"]
    );
}

#[test]
fn a_rejection_follows_its_operation_and_no_approval_lifts_it() {
    let project = Project::new(&notes());
    project.ok("reject --name 'DELETE /notes/{id}' --reason never");
    project.write(
        "api.json",
        project.read("api.json").replace("{id}", "{note}").replace("\"id\"", "\"note\""),
    );
    project.ok("approve --name delete_note").says("left 1 tool, rejected");
    assert_eq!(project.status("delete_note"), "excluded");
}

#[test]
fn a_selection_reports_what_it_covered_and_what_it_left() {
    let mut spec = notes();
    spec["paths"]["/notes/import"] =
        json!({"post": {"operationId": "importNotes", "parameters": [{"$ref": "#/gone"}]}});
    spec["paths"]["/notes/copy"] =
        json!({"additionalOperations": {"COPY": {"operationId": "copyNotes"}}});
    let project = Project::new(&spec);
    let ran = project
        .ok("approve --group notes")
        .says("approved 2 tools")
        .says("destructive, confirm: delete_note");
    ran.says("blocked (`toolkiln validate` says why): import_notes")
        .says("not classified")
        .says("running already: list_notes");
    project.run("approve --risk unknown").exits(2).says("--as RISK");
}

#[test]
fn a_command_that_fails_leaves_the_overlay_as_it_was() {
    let project = Project::new(&notes());
    project.run("approve --risk financial").exits(2).says("matches no tool");
    assert!(!project.path("overlay.json").exists());
    project.ok("approve --name delete_note");
    let before = project.read("overlay.json");
    project
        .run("approve --name create_note --name creat_note")
        .exits(2)
        .says("did you mean `create_note`?");
    project.run("approve --group notes --unattended").exits(2).says("plain writes only");
    project.run("reject --name create_note").exits(2).says("needs a reason");
    assert_eq!(project.read("overlay.json"), before);
}

#[test]
fn reviewers_who_decide_at_once_lose_nothing() {
    let mut spec = notes();
    (0..8).for_each(|n| {
        spec["paths"][format!("/t{n}")] = json!({"post": {"operationId": format!("t{n}")}})
    });
    let project = Project::new(&spec);
    std::thread::scope(|scope| {
        (0..8).for_each(|n| {
            _ = scope.spawn({
                let project = &project;
                move || project.ok(&format!("approve --name t{n}"))
            })
        })
    });
    project.ok("inspect").says("8 confirm");
}

#[test]
fn a_proposal_changes_nothing_until_it_is_accepted() {
    let mut spec = notes();
    spec["paths"]["/notes/search"] = json!({"post": {"operationId": "searchNotes"}});
    let project = Project::new(&spec);
    let row = project.row("search_notes");
    assert_eq!(
        [&row["status"], &row["risk"], &row["proposed_risk"]],
        ["withheld", "write", "read"]
    );
    project.run("accept --id risk:create_note").exits(2);
    project.ok("accept --kind risk").says("read, enabled: search_notes");
    assert_eq!(
        ["search_notes", "create_note"].map(|name| project.status(name)),
        ["enabled", "withheld"]
    );
}

#[test]
fn locked_fails_on_any_byte_of_any_file() {
    let mut spec = notes();
    *spec.pointer_mut(SCHEMA).unwrap() = json!({"$ref": "parts/note.yaml"});
    let project = Project::new(&spec);
    project.write("parts/note.yaml", "type: object");
    project.ok("approve --name create_note --allow-dir .");
    project.ok("validate --locked --allow-dir .");
    project.write("parts/note.yaml", "type: object # the same");
    project.ok("diff --allow-dir .");
    for verb in ["validate", "serve"] {
        project
            .run(&format!("{verb} --locked --allow-dir ."))
            .exits(1)
            .says("`parts/note.yaml` differs");
    }
}

#[test]
fn an_overlay_that_cannot_be_understood_is_an_error() {
    let project = Project::new(&notes());
    Ran::of(&mut project.bare("serve api.json --overlay none.json"))
        .exits(2)
        .says("does not exist");
    for (overlay, words) in [
        (r#"{"new_section": 1, "version": 2}"#, "has version 2"),
        (r#"{"version": 1, "rejectons": {}}"#, "did you mean `rejections`?"),
        ("", "is empty"),
    ] {
        project.write("overlay.json", overlay);
        project.run("inspect").exits(2).says(words);
    }
}
