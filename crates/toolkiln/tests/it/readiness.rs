//! The account that `validate` gives of how ready the tools are for an agent.

use serde_json::{Map, json};

use crate::support::{Project, body, crm, single};

const API: &str = "\
openapi: 3.1.0
info: {title: Test, version: '1'}
paths:
  /bare:
    post: {operationId: bare}
  /cats:
    get:
      operationId: listCats
      summary: List them all
  /dogs:
    delete:
      operationId: dropDogs
      summary: list them all.
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      description: Newest first.
  /archive:
    get:
      operationId: legacy
      summary: List orders
      description: Only those of past years.
  /plants:
    get:
      operationId: findPlants
      summary: Find plants
      parameters:
        - {name: sort, in: query, required: true, schema: {enum: [up, down]}}
        - {name: q, in: query, required: true, schema: {type: string}}
        - {name: note, in: query, schema: {type: string}}
";

fn findings(project: &Project, flags: &str) -> Vec<String> {
    let account = project.ok(&format!("validate {flags}")).out;
    account
        .lines()
        .filter_map(|line| Some(line.strip_prefix("    api.json:")?.to_owned()))
        .collect()
}

#[test]
fn each_finding_has_its_line_and_goes_once_that_is_fixed() {
    let project = Project::new(&json!({}));
    project.write("api.json", API);
    let expected = [
        "5:5: `bare` has no description",
        "9:7: `list_cats` has the same description as `drop_dogs`",
        "13:7: `drop_dogs` has the same description as `list_cats`",
        "22:7: `legacy` loses to `list_orders` in a search for its own summary, \"List orders\"",
        "30:11: `find_plants` requires the text `q`, and does not say what it is",
    ];
    assert_eq!(findings(&project, ""), expected);
    project.ok("validate").says("readiness: 1 of 6 tools with no finding");

    let fixed = API
        .replace("operationId: bare", "operationId: bare, summary: Ring the bell")
        .replace("List them all", "List cats")
        .replace("legacy\n      summary: List", "legacy\n      summary: Browse the archive of")
        .replace("name: q,", "name: q, description: A species,");
    project.write("api.json", fixed);
    project.ok("validate").says("readiness: 6 of 6 tools");

    project.write("api.json", API);
    project.ok("edit --name bare --description 'Rings the bell'");
    project.ok("edit --name find_plants --pin q=fern");
    project.ok("reject --name drop_dogs --name legacy --reason no");
    project.ok("validate").says("readiness: 4 of 4 tools");
}

#[test]
fn a_placeholder_describes_nothing_and_a_label_is_no_summary() {
    let project = Project::new(&json!({}));
    let api = API
        .replace("operationId: bare", "operationId: bare, summary: POST /bare")
        .replace("List them all", "Beta. List cats")
        .replace("list them all.", "Beta. Drop dogs")
        .replace("Find plants", "TODO");
    project.write("api.json", api);
    let found = findings(&project, "").join("\n");
    assert!(found.contains("`bare` has only \"POST /bare\""), "{found}");
    assert!(found.contains("`find_plants` has only \"TODO\""), "{found}");
    assert!(!found.contains("Beta"), "{found}");
}

#[test]
fn an_oversized_schema_is_traced_to_its_largest_argument() {
    for (fields, is_oversized) in [(100, false), (400, true)] {
        let fields = (0..fields).map(|n| (format!("field_{n}"), json!({"type": "string"})));
        let mut operation = body("application/json", json!({"properties": Map::from_iter(fields)}));
        operation["summary"] = "Stores it".into();
        operation["parameters"] = json!([{"name": "wait", "in": "query"}]);
        let project = Project::new(&single("POST /it", operation));
        let found = findings(&project, "");
        assert_eq!(found.len(), usize::from(is_oversized));
        if let Some(finding) = found.first() {
            let line = project.read("api.json").lines().position(|it| it.contains("requestBody"));
            assert!(finding.starts_with(&format!("{}:", line.unwrap() + 1)), "{finding}");
            assert!(finding.ends_with("`body` is its largest part"), "{finding}");
        }
    }
}

#[test]
fn a_long_account_is_cut_unless_all_of_it_is_asked_for() {
    let project = Project::new(&crm());
    project.ok("validate").says("undescribed (7)").says("--readiness shows 4 more");
    assert_eq!((findings(&project, "").len(), findings(&project, "--readiness").len()), (3, 7));
}

#[test]
fn the_preview_of_withheld_tools_holds_nothing_to_run_them_by() {
    let (api, overlay, options) =
        (crate::support::ingest(&crm()), Default::default(), Default::default());
    let preview = toolkiln::compile::compile(&api, &overlay, &options).unwrap().preview();
    assert!(preview.tools.iter().any(|tool| tool.name.as_str() == "delete_contact"));
    for tool in preview.tools {
        assert!(tool.server.is_none() && tool.binding.route().unwrap().path.0.is_empty());
        assert!(tool.policy.access.alternatives.is_empty() && !tool.policy.access.anonymous);
    }
}

#[test]
fn a_tool_that_loses_its_own_search_is_found_among_thousands() {
    let get = |id: String, summary: String| json!({"get": {"operationId": id, "summary": summary}});
    let filler = |at| (format!("/r{at}"), get(format!("listR{at}"), format!("List r{at} records")));
    let mut paths: Map<_, _> = (0..2000).map(filler).collect();
    paths.shift_insert(0, "/orders".into(), get("listOrders".into(), "List orders by date".into()));
    paths.insert("/old".into(), get("legacy".into(), "List orders".into()));
    let project = Project::new(&crate::support::document(paths.into(), json!({})));
    let [only] = &findings(&project, "")[..] else { panic!("one tool loses") };
    assert!(only.contains("`legacy` loses to `list_orders`"), "{only}");
}
