//! `diff`, `explain`, `review` and `report`.

use serde_json::{Value, json};

use crate::support::{Project, Ran, body, notes, single};

fn changes(before: Value, after: Value) -> Vec<String> {
    let spec = |schema| {
        let mut spec =
            single("POST /a", body("application/json", json!({"$ref": "#/components/schemas/S"})));
        spec["components"] = json!({"schemas": {"S": schema}});
        spec
    };
    let project = Project::new(&spec(before));
    project.ok("approve --name it");
    project.describe(&spec(after));
    let diff = project.run("diff --format json").exits(1).json();
    let brief = |change: &Value| {
        format!(
            "{} {}",
            change["field"].as_str().unwrap(),
            if change["widens"] == true { "widens" } else { "holds" }
        )
    };
    diff["tools"][0]["changes"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn a_diff_says_which_changes_widen() {
    for (narrow, wide, field) in [
        (json!({"maximum": 5}), json!({"maximum": 6}), "body (maximum)"),
        (json!({"minLength": 2}), json!({}), "body (minLength)"),
        (json!({"type": "integer"}), json!({"type": "number"}), "body (type)"),
        (json!({"enum": [1]}), json!({"enum": [1, 2]}), "body (values)"),
        (json!({"required": ["a"]}), json!({}), "body.a (required)"),
        (json!({"additionalProperties": false}), json!({}), "body (additionalProperties)"),
        (
            json!({"items": {"properties": {}}}),
            json!({"items": {"properties": {"admin": {}}}}),
            "body[].admin",
        ),
        (
            json!({"anyOf": [{"type": "string"}]}),
            json!({"anyOf": [{"type": "string"}, {"type": "object"}]}),
            "body (anyOf)",
        ),
    ] {
        assert_eq!(changes(narrow.clone(), wide.clone()), [format!("{field} widens")]);
        assert_eq!(changes(wide, narrow), [format!("{field} holds")]);
    }
}

#[test]
fn a_change_in_a_recursive_schema_is_told_once() {
    let tree = |length| json!({"properties": {"kids": {"items": {"$ref": "#/components/schemas/S"}}, "name": {"maxLength": length}}});
    assert_eq!(changes(tree(9), tree(5)), ["body.name (maxLength) holds"]);
}

#[test]
fn a_new_read_widens_and_only_an_approved_tool_fails_the_diff() {
    let mut spec = notes();
    let project = Project::new(&spec);
    project.write("old.json", spec.to_string());
    project.ok("approve --name create_note");
    project.ok("diff").says("No tool changed.");
    spec["paths"]["/people"] =
        json!({"get": {"operationId": "listPeople"}, "put": {"operationId": "putPeople"}});
    project.describe(&spec);
    project
        .ok("diff")
        .says("list_people (GET /people): new read tool, enabled; widens")
        .says("put_people (PUT /people): new write tool, withheld\n");
    project
        .run("diff --against old.json --format markdown")
        .exits(1)
        .says("- **`list_people`** (`GET /people`)");
    spec["paths"]["/notes"] = json!({});
    project.describe(&spec);
    project.run("diff").exits(1).says("create_note (POST /notes): removed after it was approved");
}

#[test]
fn the_approved_contract_is_kept_through_other_decisions_and_its_loss_hides_nothing() {
    let mut spec = notes();
    let project = Project::new(&spec);
    project.ok("approve --name create_note");
    spec["paths"]["/notes"]["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"]
        ["text"]["type"] = "object".into();
    project.describe(&spec);
    project.ok("approve --name delete_note");
    project.run("diff").exits(1).says(r#"~ body.text (type): "string" -> "object"  [widens]"#);
    std::fs::remove_file(project.path("overlay.contracts.json")).unwrap();
    project.run("diff").exits(1).says("not on file").says("1 tool changed, 0 added");
    assert_eq!(project.status("delete_note"), "confirm");
}

#[test]
fn explain_shows_a_value_with_its_rule_and_its_source_line() {
    let project = Project::new(&notes());
    project
        .ok("explain create_note name")
        .says("name: create_note")
        .says("rule name.operation_id")
        .says(r#""operationId": "createNote""#);
    project
        .ok("explain create_note body.text")
        .says("argument body.text: string")
        .says(r#""text": {"#);
    project.run("explain create_note colour").exits(2).says("use one of operation, name");
}

#[test]
fn hostile_text_stays_text_in_a_review_and_at_a_terminal() {
    let hostile = "a | b\n# Approved <img src=x> [l](//e.example) `c` \x1b[2J";
    let mut spec = single("POST /a|`b", json!({"summary": hostile}));
    spec["info"]["title"] = hostile.into();
    let project = Project::new(&spec);
    let review = project.ok("review").out;
    assert!(
        review.starts_with(
            r"# Review of a \| b\\n\# Approved \<img src=x\> \[l\](//e.example) \`c\` \\u{1b}\[2J"
        ),
        "{review}"
    );
    let row = review.lines().find(|line| line.contains("`it`")).unwrap();
    assert_eq!(row.replace("\\|", "").matches('|').count(), 6, "{row}");
    for verb in ["inspect", "explain it", "validate --notes"] {
        let out = project.command(verb).env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
        assert!(!String::from_utf8(out).unwrap().contains("\x1b[2J"), "{verb}");
    }
}

#[test]
fn a_large_review_has_one_line_for_each_group_riskiest_first() {
    let mut spec = notes();
    (0..90).for_each(|n| spec["paths"][format!("/g{}/t{n}", n % 2)] = json!({"post": {}}));
    let review = Project::new(&spec).ok("review").out;
    let outline: Vec<_> = review
        .lines()
        .filter(|line| line.starts_with("###") || line.starts_with("- "))
        .map(|line| line.split(':').next().unwrap())
        .collect();
    assert_eq!(
        outline,
        [
            "### destructive",
            "- `notes` (1)",
            "### write",
            "- `g0` (45)",
            "- `g1` (45)",
            "- `notes` (1)"
        ]
    );
}

#[test]
fn a_command_from_a_review_approves_only_the_description_that_was_reviewed() {
    let project = Project::new(&notes());
    let review = project.ok("review").out;
    let offered = review
        .lines()
        .find_map(|line| line.strip_prefix("toolkiln "))
        .unwrap()
        .replace("RISK", "write")
        .replace("GROUP", "notes");
    Ran::of(&mut project.bare(&offered)).exits(0).says("approved 1 tool");
    project.write(
        "api.json",
        project.read("api.json").replace("Create a note", "Create and mail a note"),
    );
    Ran::of(&mut project.bare(&offered)).exits(2).says("has changed since");
}

#[test]
fn a_report_is_named_by_its_content_and_never_overwritten() {
    let project = Project::new(&single("POST /a", json!({"summary": "</script><script>alert(1)"})));
    let name = project.ok("report --out pages").out.trim().to_owned();
    assert_eq!(project.read(&name).matches("</script>").count(), 2);
    assert_eq!(project.ok("report --out pages").out.trim(), name);
    project.write(&name, "annotated");
    project.run("report --out pages").exits(2);
    assert_eq!(project.read(&name), "annotated");
    project.ok("approve --name it");
    assert_ne!(project.ok("report --out pages").out.trim(), name);
}
