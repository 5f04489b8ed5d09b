//! What the semantic planner proposes, and what accepting it does.

use serde_json::{Value, json};

use crate::support::{Era, Person, Project, Reply, Upstream, crm, document, own_arguments};

const GET: &str = "get_teams_by_team_contacts_by_contact_id";
const EVERY_KIND: &str = "--kind name --kind omit --kind hide --kind projection --kind resource --kind merge --kind composite";

fn proposals(project: &Project) -> Vec<Value> {
    project.ok("plan").json()["proposals"].as_array().cloned().unwrap_or_default()
}

#[test]
fn each_proposal_has_an_id_a_reason_and_a_confidence_and_changes_nothing() {
    let project = Project::new(&crm());
    let all = proposals(&project);
    assert_eq!(
        all.iter().map(|it| it["id"].as_str().unwrap().replace(GET, "GET")).collect::<Vec<_>>(),
        [
            "name:contacts_update",
            "name:GET",
            "omit:list_leads",
            "omit:list_plans_old",
            "hide:GET",
            "projection:list_contacts",
            "resource:GET",
            "merge:get_contact_details",
            "composite:contacts_update",
            "composite:delete_contact",
        ]
    );
    assert!(
        all.iter().all(|it| it["reason"].as_str().unwrap().len() > 10 && it["confidence"].is_u64())
    );
    assert_eq!(project.ok("generate").out, project.ok("generate --planner baseline").out);
    project.ok("review").says("`composite:delete_contact`").says("rename to `update_contact`");
    assert!(
        !project
            .ok("review --kind omit")
            .says("`GET /v2/plans` has the same route")
            .out
            .contains("rename")
    );
    project.ok("explain list_contacts proposal").says("projection.main_fields");
}

#[test]
fn the_baseline_ignores_all_that_was_accepted_and_no_approval_lapses() {
    let project = Project::new(&crm());
    project.ok("approve --name contacts_update");
    let plain = project.ok("generate").out;
    project.ok(&format!("accept {EVERY_KIND}"));
    assert_eq!(
        (proposals(&project), project.status("update_contact")),
        (Vec::new(), "confirm".into())
    );
    assert_ne!(project.ok("generate").out, plain);
    assert_eq!(project.ok("generate --planner baseline").out, plain);
    project.ok("validate --locked").says("0 warnings");
    project.ok("diff");
    project.ok("approve --name update_contact --unattended");
    project.ok("inspect --planner baseline").says("contacts_update");
    project.run("accept --id name:contacts_update").exits(2).says("accepted already");
}

#[test]
fn a_choice_narrows_by_kind_confidence_and_tool() {
    let project = Project::new(&crm());
    project.run("accept --group teams").exits(2).says("no open proposal");
    project.ok("accept --kind omit --min-confidence 80 --id name:contacts_update");
    project.ok("accept --kind composite --name delete_contact");
    let overlay: Value = serde_json::from_str(&project.read("overlay.json")).unwrap();
    let ids: Vec<_> = overlay["accepted"].as_object().unwrap().keys().collect();
    assert_eq!(ids, ["composite:delete_contact", "name:contacts_update", "omit:list_leads"]);
    assert_eq!(
        project.row("list_leads")["reasons"].as_array().unwrap().last().unwrap(),
        "omitted: it is marked deprecated"
    );
    assert_eq!(
        project.serve(&Upstream::ok()).call_raw("list_leads", json!({}))["error"]["code"],
        -32602
    );
}

#[test]
fn a_name_says_the_task_and_never_makes_a_change_sound_like_a_read() {
    let summary = |text: &str| json!({"summary": text});
    let paths = json!({
        "/v1/orders": {"get": {}, "post": {"operationId": "OrderController_make", "summary": "Creates a new order"}},
        "/v1/orders/{id}": {"get": summary("Retrieve an order"), "delete": summary("Get rid of an order")},
        "/v1/orders/{id}/cancel": {"post": {}},
        "/bins/{id}": {"delete": {"operationId": "remove_bin_bins__id__delete", "summary": "Remove Bin"}},
        "/v1/orders/{id}/addresses": {"get": summary("List items")},
        "/v1/boxes": {"get": summary("List items"), "post": {"operationId": "createBox", "summary": "Add a box"}},
    });
    let all = proposals(&Project::new(&document(paths, json!({}))));
    let mut names: Vec<_> = all
        .iter()
        .filter(|it| it["change"]["kind"] == "name")
        .map(|it| it["change"]["name"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    assert_eq!(
        names,
        [
            "cancel_order",
            "create_order",
            "delete_order",
            "get_order",
            "list_boxes",
            "list_order_addresses",
            "list_orders",
            "remove_bin"
        ]
    );
}

#[test]
fn an_accepted_name_outlasts_a_newcomer_and_opens_no_filter() {
    let (mut document, project) = (crm(), Project::new(&crm()));
    project.ok("accept --kind name");
    document["paths"]["/c"] = json!({"get": {"operationId": "getTeamContact"}});
    project.describe(&document);
    assert_eq!(
        project.row("get_team_contact")["operation"],
        "GET /teams/{team}/contacts/{contact_id}"
    );
    project.write("config.yaml", "exclude: [get_teams_by*]");
    assert_eq!(project.status("get_team_contact"), "excluded");
}

#[test]
fn a_hidden_argument_is_neither_shown_nor_taken_and_a_constant_is_sent() {
    let (project, api) = (Project::new(&crm()), Upstream::ok());
    project.ok("accept --kind hide");
    let mut client = project.serve(&api);
    let listed = own_arguments(client.tools().iter().find(|tool| tool["name"] == GET).unwrap());
    assert_eq!(listed.as_object().unwrap().keys().collect::<Vec<_>>(), ["team", "contact_id"]);
    assert_eq!(
        client.call(GET, json!({"team": "a", "contact_id": 1, "X_Request_Id": "x"}))["error"],
        "invalid_arguments"
    );
    client.call(GET, json!({"team": "a", "contact_id": 1}));
    let sent = api.take().remove(0);
    assert_eq!((sent.header("api-version"), sent.header("x-request-id")), (Some("7"), None));
}

#[test]
fn a_change_that_no_longer_fits_does_nothing_and_says_so() {
    let (mut document, project) = (crm(), Project::new(&crm()));
    project.ok(&format!("accept {EVERY_KIND}"));
    document["paths"]["/teams/{team}/contacts/{contact_id}"]["get"]["parameters"][0]["required"] =
        true.into();
    document["paths"].as_object_mut().unwrap().remove("/teams/{team}/contacts/{contact_id}/calls");
    project.describe(&document);
    let said = project.ok("validate").says("3 warnings").says("`X_Request_Id` is required");
    said.says("`merge:get_contact_details` does nothing");
    let mut client = project.serve(&Upstream::ok());
    assert!(
        client.tool_names().contains(&"list_notes".to_owned())
            && json!(client.tools()).to_string().contains("X_Request_Id")
    );
}

#[test]
fn a_projection_applies_unless_the_caller_selects_or_the_reply_is_another() {
    let record = json!({"id": 1, "email": "a@example.com", "status": "new", "extra_field_1": "x"});
    let (whole, other) = (
        json!({"data": [record, {"odd": 1}], "total": 9, "partial": true}),
        json!({"ok": false, "error": "scope", "data": {"id": 1, "b": 2}}),
    );
    let (project, api) = (
        Project::new(&crm()),
        Upstream::new([&whole, &whole, &other].map(|it| Reply::json(200, it)).into()),
    );
    project.ok("accept --kind projection");
    let mut client = project.serve(&api);
    let usual = client.call("list_contacts", json!({"team": "a"}));
    assert_eq!(
        usual["body"],
        json!({"data": [{"id": 1, "email": "a@example.com", "status": "new"}, {"odd": 1}], "total": 9, "partial": true})
    );
    assert!(
        usual["note"].as_str().unwrap().contains("_select")
            && usual["next_page"]["arguments"] == json!({"team": "a", "page": 1})
    );
    assert_eq!(client.call("list_contacts", json!({"team": "a", "_select": "@"}))["body"], whole);
    assert_eq!(client.call("list_contacts", json!({"team": "a"}))["body"], other);
}

#[test]
fn a_resource_is_read_through_the_same_gate() {
    for (era, missing) in [(Era::Legacy, -32002), (Era::Modern, -32602)] {
        let project = Project::new(&crm());
        let api =
            Upstream::new(vec![Reply::json(200, r#"{"password":"p"}"#), Reply::json(404, "{}")]);
        project.ok("accept --kind resource --kind name");
        let mut client = project.serve_with(&api, "--audit audit.jsonl", era, Person::Absent);
        let templates =
            client.request("resources/templates/list", json!({}))["result"]["resourceTemplates"]
                .clone();
        assert_eq!(templates[0]["uriTemplate"], "toolkiln://get_team_contact/{team}/{contact_id}");
        let mut read = |uri: &str| {
            client.request("resources/read", json!({"uri": format!("toolkiln://{uri}")}))
        };
        assert_eq!(
            read("get_team_contact/a%2Fb/7")["result"]["contents"][0]["text"],
            r#"{"status":200,"body":{"password":"[redacted]"}}"#
        );
        assert_eq!(read("get_team_contact/a/8")["error"]["code"], missing);
        for uri in [
            "list_contacts/a",
            "get_team_contact/a",
            "get_team_contact/../7",
            "get_team_contact/a/x",
        ] {
            assert!(read(uri)["error"].is_object(), "{uri}");
        }
        let targets: Vec<_> = api.take().into_iter().map(|request| request.target).collect();
        assert_eq!(targets, ["/teams/a%2Fb/contacts/7", "/teams/a/contacts/8"]);
        assert!(project.read("audit.jsonl").contains("get_team_contact"));
    }
}

#[test]
fn an_algorithm_is_hidden_only_as_part_of_a_signature() {
    let with = |names: &[&str]| json!({"get": {"parameters": names.iter().map(|name| json!({"name": name, "in": "header"})).collect::<Value>()}});
    let paths = json!({
        "/a": with(&["X-Encryption-Algorithm"]),
        "/b": with(&["X-Algorithm", "X-SignedHeaders", "X-Encryption-Algorithm"]),
    });
    let all = proposals(&Project::new(&document(paths, json!({}))));
    let hidden = all.iter().filter(|it| it["change"]["kind"] == "hide");
    assert_eq!(
        hidden.map(|it| it["change"]["arguments"].clone()).collect::<Value>(),
        json!([["X_Algorithm", "X_SignedHeaders"]])
    );
}

#[test]
fn a_very_long_id_or_path_still_gets_a_name() {
    let id: String = (0..30_000).map(|n| format!("w{n}_")).collect();
    let parent: String = (0..400).map(|n| format!("/part{n}x")).collect();
    let paths = json!({
        format!("{parent}/a"): {"get": {"operationId": format!("get_{id}thing")}},
        format!("{parent}/b"): {"get": {"operationId": "getOther"}},
    });
    let plan = Project::new(&document(paths, json!({}))).ok("plan").out;
    assert!(plan.contains("w29999_thing_") && plan.contains("merge:get_part398"));
}
