//! Tools that are made of other tools: merged reads, and a lookup followed by a change.

use serde_json::{Value, json};

use crate::support::{Era, Person, Project, Reply, Request, Upstream, crm, own_arguments};

const DELETE: &str = "delete_contact_by_email";

fn composed() -> Project {
    let project = Project::new(&crm());
    project.ok("accept --kind composite");
    project.ok("approve --name delete_contact");
    project
}

/// One page of `total` contacts, with these ids and addresses.
fn page(contacts: &[(u64, &str)], total: usize) -> Reply {
    let data: Value =
        contacts.iter().map(|(id, email)| json!({"id": id, "email": email})).collect();
    Reply::json(200, json!({"data": data, "total": total}))
}

fn lines(requests: Vec<Request>) -> Vec<String> {
    requests.iter().map(|request| format!("{} {}", request.method, request.target)).collect()
}

fn compound(project: &Project, name: &str) -> Value {
    let listing = project.ok("inspect --format json").json();
    listing["compounds"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
}

fn who() -> Value {
    json!({"team": "t", "email": "b@example.com"})
}

#[test]
fn merged_reads_are_one_tool_that_sends_what_each_did() {
    let (project, api) = (Project::new(&crm()), Upstream::new(vec![Reply::json(200, "[1]")]));
    project.ok("accept --kind merge");
    let mut client = project.serve_with(&api, "--audit audit.jsonl", Era::Legacy, Person::Absent);
    let tools = client.tools();
    assert!(!tools.iter().any(|tool| tool["name"] == "list_calls"));
    let merged =
        own_arguments(tools.iter().find(|tool| tool["name"] == "get_contact_details").unwrap());
    assert_eq!(
        (&merged["view"]["enum"], &merged["page"]["description"]),
        (&json!(["calls", "notes"]), &json!("Only for calls."))
    );

    let mut call = |view: &str, page: Value| {
        client.call(
            "get_contact_details",
            json!({"view": view, "team": "t", "contact_id": 1, "page": page}),
        )
    };
    assert_eq!(call("notes", Value::Null)["status"], 200);
    assert_eq!(
        [call("notes", json!(2)), call("other", json!(2))].map(|it| it["error"].clone()),
        ["invalid_arguments"; 2]
    );
    let next = call("calls", json!(1))["next_page"].clone();
    client.follow(&next);
    let wanted = ["notes", "calls?page=1", "calls?page=2"]
        .map(|end| format!("GET /teams/t/contacts/1/{end}"));
    assert_eq!(lines(api.take()), wanted);
    assert!(
        project
            .read("audit.jsonl")
            .contains(r#""tool":"list_notes","through":"get_contact_details""#)
    );

    let hit = project.ok("search phone calls --format json").json()["tools"][0].clone();
    assert_eq!(
        (&hit["name"], &hit["arguments"]),
        (&json!("get_contact_details"), &json!({"view": "calls"}))
    );
    project
        .ok(r#"call list_notes --args '{"team":"t","contact_id":1}' --dry-run"#)
        .says("/1/notes");
}

#[test]
fn a_rejected_read_is_no_view() {
    let (project, api) = (Project::new(&crm()), Upstream::ok());
    project.ok("accept --kind merge");
    project.ok("reject --name list_notes --reason private");
    project.ok("validate").says("fewer than two of its views");
    let names = project.serve(&api).tool_names();
    assert!(names.contains(&"list_calls".into()) && !names.contains(&"get_contact_details".into()));
}

#[test]
fn a_composite_reads_every_page_and_confirms_the_resolved_change() {
    for era in [Era::Legacy, Era::Modern] {
        let pages = [page(&[(7, "b@example.com")], 2), page(&[(8, "B@example.com")], 2)];
        let api = Upstream::new([&pages[..], &pages[..], &[Reply::json(200, "{}")]].concat());
        let project = composed();
        let mut client = project.serve_with(&api, "--surface search", era, Person::Accepts);
        let example = client.call("describe_tool", json!({"name": DELETE}))["example"].clone();
        assert_eq!(example.as_object().unwrap().keys().collect::<Vec<_>>(), ["email", "team"]);
        let call = json!({"name": DELETE, "arguments": who()});
        assert_eq!(client.call("call_read_tool", call.clone())["error"], "invalid_arguments");
        assert_eq!(client.call("call_write_tool", call)["status"], 200);
        assert_eq!(
            lines(api.take())[2..],
            ["GET /teams/t/contacts", "GET /teams/t/contacts?page=1", "DELETE /teams/t/contacts/7"]
        );
        let [prompt] = &client.prompts[..] else { panic!("{:?}", client.prompts) };
        assert!(
            prompt.contains("/teams/t/contacts/7") && prompt.contains("b@example.com"),
            "{prompt}"
        );
    }
}

#[test]
fn a_composite_stops_unless_exactly_one_record_matches() {
    let project = composed();
    let endless =
        (0..20).map(|n| page(&[(n, if n == 0 { "b@example.com" } else { "c" })], 99)).collect();
    for (replies, code, why) in [
        (vec![page(&[(1, "a@example.com")], 1)], "not_one_match", "no record"),
        (
            vec![page(&[(1, "b@example.com")], 2), page(&[(2, "b@example.com")], 2)],
            "not_one_match",
            "several",
        ),
        (endless, "not_one_match", "more than 10 pages"),
        (
            vec![Reply::json(200, r#"{"data":[{"email":"b@example.com"}]}"#)],
            "not_one_match",
            "without `id`",
        ),
        (
            vec![page(&[(1, "b@example.com")], 2), Reply::json(403, "{}")],
            "upstream_error",
            "nothing was changed",
        ),
        (
            vec![Reply::json(
                200,
                r#"{"data":[{"id":1,"email":"b@example.com"}],"next":"/c?undeclared=1","has_more":true}"#,
            )],
            "not_one_match",
            "more pages",
        ),
    ] {
        let api = Upstream::new(replies);
        let mut client = project.serve(&api);
        let error = client.call(DELETE, who());
        assert!(
            error["error"] == code && error["message"].as_str().unwrap().contains(why),
            "{error}"
        );
        assert!(
            client.prompts.is_empty() && api.take().iter().all(|request| request.method == "GET")
        );
    }
    let api = Upstream::ok();
    let error =
        project.serve(&api).call(DELETE, json!({"team": "t", "email": "b", "contact_id": 5}));
    assert!(error["error"] == "invalid_arguments" && api.take().is_empty(), "{error}");
}

/// What became of deleting by email, with a lookup that has these parameters after `team`.
fn outcome(parameters: &[Value], bodies: &[Value]) -> String {
    let mut document = crm();
    let list = &mut document["paths"]["/teams/{team}/contacts"]["get"]["parameters"];
    *list = [&[list[0].clone()], parameters].concat().into();
    let project = Project::new(&document);
    project.ok("accept --kind composite");
    project.ok("approve --name delete_contact");
    let api = Upstream::new(bodies.iter().map(|body| Reply::json(200, body)).collect());
    let result = project.serve_with(&api, "", Era::Legacy, Person::Absent).call(DELETE, who());
    result["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_composite_never_acts_on_part_of_a_list() {
    let one = |id: Value| json!([{"id": id, "email": "b@example.com"}]);
    let with = |name: &str, value: Value| json!({"data": one(json!(1)), name: value});
    let (first, second) = (json!({"data": one(json!(1))}), json!({"data": one(json!(2))}));
    let page =
        [json!({"name": "page", "in": "query", "schema": {"type": "integer", "minimum": 0}})];
    let cursor = [json!({"name": "cursor", "in": "query"})];
    let empty = |cursor: &str| json!({"data": [], "next_cursor": cursor});
    let many: Value = (0..30_000).map(|id| json!({"id": id, "email": "b@example.com"})).collect();
    let cases = [
        (outcome(&[], &[with("next_cursor", json!("a"))]), "more pages"),
        (outcome(&[], &[with("is_last", json!(false))]), "more pages"),
        (outcome(&[], &[with("total_pages", json!(2))]), "more pages"),
        (outcome(&page, &[with("total", json!(9)), json!({"data": [], "total": 9})]), "more pages"),
        // Page 0 and page 1 are the same.
        (outcome(&page, &[first.clone(), first.clone(), second.clone()]), "several"),
        (
            outcome(&cursor, &[with("next_cursor", json!("a")), empty("b"), empty("c"), second]),
            "several",
        ),
        (outcome(&[], &[json!({"data": many})]), "several"),
        (outcome(&[], &[json!({"data": one(json!(" 7"))})]), "exactly"),
        (outcome(&page, &[first]), "waits for a person"),
    ];
    assert!(cases.iter().all(|(message, why)| message.contains(why)), "{cases:#?}");
}

#[test]
fn a_composite_looks_where_its_action_will_act() {
    let mut document = crm();
    let scope = json!([{"name": "region", "in": "query"}, {"name": "page", "in": "query"}]);
    let paths = &mut document["paths"];
    paths["/teams/{team}/contacts"]["parameters"] = scope.clone();
    paths["/teams/{team}/contacts/{contact_id}"]["delete"]["parameters"] = scope;
    paths["/teams/{team}/contacts/{contact_id}"]["patch"]["servers"] =
        json!([{"url": "https://other.example"}]);
    let (project, api) = (Project::new(&document), Upstream::new(vec![page(&[], 0)]));
    project.ok("accept --kind composite");
    project.ok("approve --name delete_contact");
    let arguments = json!({"team": "t", "email": "b", "region": "eu", "page": 2});
    assert_eq!(project.serve(&api).call(DELETE, arguments)["error"], "not_one_match");
    assert_eq!(lines(api.take()), ["GET /teams/t/contacts?region=eu"]);
    assert!(!project.read("overlay.json").contains("update_contact_by_email"));

    project.ok("edit --name list_contacts --pin region=us");
    let api = Upstream::new(vec![page(&[(7, "b@example.com")], 1)]);
    project.serve(&api).call(DELETE, who());
    assert_eq!(lines(api.take()).last().unwrap(), "DELETE /teams/t/contacts/7?region=us");

    project.edit_overlay(|overlay| {
        overlay["accepted"]["composite:delete_contact"]["change"]["lookup_arguments"]["page"] =
            "page".into();
    });
    project.ok("validate").says("must start at its first page");
}

#[test]
fn a_yes_for_one_record_is_no_yes_for_another() {
    let api =
        Upstream::new(vec![page(&[(7, "b@example.com")], 1), page(&[(8, "b@example.com")], 1)]);
    let project = composed();
    let mut client = project.serve_with(&api, "", Era::Modern, Person::Accepts);
    client.call_raw(DELETE, who());
    assert!(client.prompts.len() == 1 && api.take().iter().all(|request| request.method == "GET"));
}

#[test]
fn a_composite_is_confirmed_even_where_its_action_is_not() {
    let (project, api) = (composed(), Upstream::new(vec![page(&[(7, "b@example.com")], 1)]));
    project.ok("edit --name contacts_update --pin team=acme");
    project.ok("approve --name contacts_update --unattended");
    let mut client = project.serve_with(&api, "", Era::Legacy, Person::Absent);
    let arguments = json!({"email": "b@example.com", "body": {}});
    assert_eq!(client.call("update_contact_by_email", arguments)["error"], "confirmation_pending");
    assert_eq!(lines(api.take()), ["GET /teams/acme/contacts"]);
}

#[test]
fn a_composite_has_the_risk_and_the_standing_of_its_worst_step() {
    let standing = |project: &Project, name| {
        ["risk", "status"].map(|key| compound(project, name)[key].clone())
    };
    let project = composed();
    assert_eq!(standing(&project, DELETE), ["destructive", "confirm"]);
    assert_eq!(standing(&project, "update_contact_by_email"), ["write", "withheld"]);
    project.run(&format!("approve --name {DELETE}")).exits(2).says("list_contacts, delete_contact");
    for step in ["list_contacts", "delete_contact"] {
        let (project, api) = (composed(), Upstream::ok());
        project.ok(&format!("reject --name {step} --reason never"));
        assert_eq!(standing(&project, DELETE), ["destructive", "excluded"]);
        let refusal = project.serve(&api).call_raw(DELETE, who())["error"]["message"].to_string();
        assert!(refusal.contains("rejected: never") && api.take().is_empty(), "{refusal}");
    }
    project.write("config.yaml", "exclude: ['*_by_email']");
    assert!(!project.serve(&Upstream::ok()).tool_names().contains(&DELETE.to_owned()));
}

#[test]
fn a_composite_reads_on_until_the_list_shows_its_end() {
    let bare =
        |id: u64, email: &str| Reply::json(200, json!({"data": [{"id": id, "email": email}]}));
    let project = composed();
    // Pages count from 0, which nothing says, and the twin is on page 1.
    let api = Upstream::new(vec![bare(7, "b@example.com"), bare(8, "b@example.com")]);
    assert_eq!(project.serve(&api).call(DELETE, who())["error"], "not_one_match");
    assert_eq!(lines(api.take())[1], "GET /teams/t/contacts?page=1");

    let once = [bare(7, "b@example.com"), Reply::json(404, "{}")];
    let api = Upstream::new([&once[..], &once[..], &[Reply::json(200, "{}")]].concat());
    assert_eq!(project.serve(&api).call(DELETE, who())["status"], 200);
}

#[test]
fn the_steps_of_a_composite_must_be_pinned_to_the_same_secret() {
    let mut document = crm();
    let token = json!([{"name": "tenant_secret", "in": "query", "required": true}]);
    document["paths"]["/teams/{team}/contacts"]["parameters"] = token.clone();
    document["paths"]["/teams/{team}/contacts/{contact_id}"]["delete"]["parameters"] = token;
    let project = Project::new(&document);
    project.ok("accept --kind composite");
    for (lookup, action, is_same) in [
        ("-env team=ONE", "-env team=TWO", false),
        ("-env team=ONE", "-env team=ONE", true),
        (" tenant_secret=a", " tenant_secret=b", false),
        (" tenant_secret=a", "-env tenant_secret=ONE", false),
        (" tenant_secret=a", " tenant_secret=a", true),
    ] {
        project.ok(&format!("edit --name list_contacts --reset --pin{lookup}"));
        project.ok(&format!("edit --name delete_contact --reset --pin{action}"));
        let listing = project.ok("inspect --format json").json();
        let mut offered = listing["compounds"].as_array().into_iter().flatten();
        assert_eq!(offered.any(|it| it["name"] == DELETE), is_same, "{lookup} {action}");
        if !is_same {
            project.ok("validate").says("pinned to another secret");
        }
    }
}
