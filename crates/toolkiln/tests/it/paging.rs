//! The call that follows a reply: the next page, or the poll after a 202.

use serde_json::{Value, json};

use crate::support::{Era, Person, Project, Reply, Served, Upstream, body, document, single};

const OUT_OF_REACH: &str = "a note that there is more";

/// A read with these query parameters. Those that end in `#` are integers.
fn listing(parameters: &str) -> Value {
    let parameter = |name: &str| {
        let kind = if name.ends_with('#') { "integer" } else { "string" };
        let words = if name == "page#" { "Starts at 1." } else { "" };
        json!({"name": name.trim_end_matches('#'), "in": "query", "description": words, "schema": {"type": kind}})
    };
    single(
        "GET /things",
        json!({"parameters": parameters.split(' ').map(parameter).collect::<Value>()}),
    )
}

fn records(count: usize) -> Value {
    (0..count).map(|n| json!({"id": format!("r{n}"), "next": "a record's own"})).collect()
}

fn ok(body: Value) -> Reply {
    Reply::json(200, body)
}

/// Each case is a call's arguments, its reply, and the arguments for the next page.
#[track_caller]
fn check(document: &Value, cases: Vec<(Value, Reply, Value)>) {
    let mut served =
        Served::replying(document, cases.iter().map(|(_, reply, _)| reply.clone()).collect());
    let mut wrong = Vec::new();
    for (at, (arguments, _, wanted)) in cases.into_iter().enumerate() {
        let result = served.client.call("it", arguments);
        assert_eq!(result["status"], 200, "{result}");
        let is_noted = result["note"].as_str().is_some_and(|note| note.contains("more pages"));
        let found =
            if is_noted { OUT_OF_REACH.into() } else { result["next_page"]["arguments"].clone() };
        wrong.extend((found != wanted).then(|| format!("case {at}: {found}, not {wanted}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_link_gives_the_arguments_whatever_its_host() {
    let linked = |header: &str| ok(records(2)).with(&format!("link: {header}"));
    check(
        &listing("state page# per_page# since token"),
        vec![
            (
                json!({"state": "open"}),
                linked(r#"<https://else.example/r/1?page=2&x=1>; rel="next""#),
                json!({"state": "open", "page": 2}),
            ),
            (
                json!({"state": "open"}),
                linked("</things?since=a%20b>; rel=next"),
                json!({"since": "a b"}),
            ),
            (
                json!({"page": 2, "_select": "[].id"}),
                linked("<?page=3>; rel=next"),
                json!({"page": 3, "_select": "[].id"}),
            ),
            (json!({"per_page": 2}), linked("<?page=1>; rel=prev"), Value::Null),
            (json!({}), linked("<?page=2&token=abc>; rel=next"), json!({"page": 2})),
            (
                json!({}),
                ok(json!({"results": [], "links": {"next": {"href": "/things?since=9"}}})),
                json!({"since": "9"}),
            ),
        ],
    );
}

#[test]
fn a_cursor_is_found_wherever_the_reply_puts_it() {
    let with = |more: Value| ok(json!({"data": records(2), "meta": more}));
    check(
        &listing("q cursor"),
        vec![
            (
                json!({"q": "a"}),
                with(json!({"next_cursor": "12"})),
                json!({"q": "a", "cursor": "12"}),
            ),
            (
                json!({}),
                with(json!({"pageInfo": {"endCursor": "e", "hasNextPage": true}})),
                json!({"cursor": "e"}),
            ),
            (json!({}), with(json!({"endCursor": "e", "hasNextPage": false})), Value::Null),
            (json!({}), with(json!({"cursor": "mine", "next_cursor": ""})), Value::Null),
            (json!({"cursor": "same"}), with(json!({"cursor": "same"})), Value::Null),
            (json!({}), ok(records(2)).with("x-next-cursor: h"), json!({"cursor": "h"})),
            (json!({}), ok(records(2)), Value::Null),
        ],
    );
    check(
        &listing("starting_after limit#"),
        vec![
            (
                json!({}),
                ok(json!({"data": records(3), "has_more": true})),
                json!({"starting_after": "r2"}),
            ),
            (json!({}), ok(json!({"data": records(3), "has_more": false})), Value::Null),
        ],
    );
}

#[test]
fn pages_and_offsets_are_counted_until_the_reply_shows_the_end() {
    let of = |count, total: u64| ok(json!({"items": records(count), "total_count": total}));
    check(
        &listing("page# limit#"),
        vec![
            (json!({"limit": 3}), ok(records(3)), json!({"limit": 3, "page": 2})),
            (json!({"limit": 3, "page": 2}), ok(records(2)), Value::Null),
            (json!({"limit": 100}), ok(records(50)), json!({"limit": 100, "page": 2})),
            (json!({"limit": 100, "page": 2}), of(50, 120), json!({"limit": 100, "page": 3})),
            (json!({"limit": 50, "page": 3}), of(21, 121), Value::Null),
            (
                json!({}),
                ok(json!({"content": records(2), "pageable": {"pageNumber": 0}})),
                json!({"page": 1}),
            ),
            (
                json!({"page": 0}),
                ok(json!({"content": records(2), "totalPages": 2})),
                json!({"page": 1}),
            ),
            (json!({"page": 4}), ok(records(0)), Value::Null),
            (json!({"page": u64::MAX}), ok(records(1)), Value::Null),
        ],
    );
    check(
        &listing("offset# limit#"),
        vec![
            (json!({"offset": 4}), of(4, 9), json!({"offset": 8})),
            (json!({"offset": 8}), of(1, 9), Value::Null),
        ],
    );
}

#[test]
fn counting_skips_no_record() {
    let of = |count, total: u64| ok(json!({"items": records(count), "total": total}));
    check(
        &listing("page# limit#"),
        vec![
            // The server gives 50 at most.
            (json!({"limit": 100, "page": 2}), of(50, 150), json!({"limit": 100, "page": 3})),
            // It did not count.
            (json!({"limit": 3}), of(3, 0), json!({"limit": 3, "page": 2})),
            (
                json!({}),
                ok(json!({"items": records(2), "has_more": true}))
                    .with("link: <?page=1>; rel=first"),
                json!({"page": 2}),
            ),
        ],
    );
    check(
        &listing("offset# limit#"),
        vec![(
            json!({}),
            ok(json!({"data": records(2), "facets": records(9)})),
            json!({"offset": 2}),
        )],
    );
    let from_one = || ok(json!({"Resources": records(10), "totalResults": 11, "startIndex": 1}));
    check(
        &listing("startIndex# count#"),
        vec![
            (json!({"startIndex": 1}), from_one(), json!({"startIndex": 11})),
            (json!({}), from_one(), json!({"startIndex": 11})),
        ],
    );
}

#[test]
fn no_page_is_skipped_where_pages_may_count_from_zero() {
    let next = |words: &str, arguments: Value, reply: Reply| {
        let page = json!({"name": "page", "in": "query", "description": words, "schema": {"type": "integer"}});
        let document = single("GET /things", json!({"parameters": [page]}));
        let result = Served::replying(&document, vec![reply]).client.call("it", arguments);
        (result["next_page"]["arguments"]["page"].as_u64().unwrap(), result["note"].is_string())
    };
    for (words, wanted) in [
        ("The page, of 10 records", (1, true)),
        ("Defaults to 10 pages", (1, true)),
        ("Zero-based page index", (1, false)),
        ("The first page is 0.", (1, false)),
        ("Page number (1-based)", (2, false)),
        ("Default: 1", (2, false)),
    ] {
        assert_eq!(next(words, json!({}), ok(records(2))), wanted, "{words}");
    }
    assert_eq!(next("", json!({"page": 1}), ok(records(2))), (2, false));
    assert_eq!(next("", json!({}), ok(json!({"data": records(2), "page": 1}))), (2, false));
    assert_eq!(next("", json!({}), ok(records(2)).with("x-next-page: 1")), (1, false));
}

#[test]
fn a_value_that_stands_for_yes_or_no_is_no_position() {
    let with = |name: &str, value: Value| ok(json!({"data": records(2), name: value}));
    check(
        &listing("page#"),
        vec![
            (json!({"page": 3}), with("next_page", json!(0)), Value::Null),
            (json!({"page": 3}), with("next_page", json!(false)), Value::Null),
            (json!({"page": 3}), with("next_page", json!(true)), json!({"page": 4})),
            (json!({"page": 0}), with("has_more", json!(0)), Value::Null),
        ],
    );
    check(
        &listing("cursor"),
        vec![
            (json!({"cursor": "7"}), with("next_cursor", json!(0)), Value::Null),
            (json!({"cursor": "7"}), with("next", json!(false)), Value::Null),
        ],
    );
    check(
        &listing("offset"),
        vec![
            (json!({}), with("offset", json!("itr1/rec2")), json!({"offset": "itr1/rec2"})),
            (json!({"offset": "itr1/rec2"}), with("other", json!(1)), Value::Null),
            (json!({"offset": "4"}), with("next_offset", json!(-1)), Value::Null),
        ],
    );
}

#[test]
fn pages_that_the_tool_cannot_get_are_noted() {
    let with = |name: &str, value: &str| ok(json!({"data": records(2), name: value}));
    check(
        &listing("sort"),
        vec![
            (json!({}), with("next_cursor", "abc"), json!(OUT_OF_REACH)),
            (json!({}), with("next", "https://else.example/things/page/2"), json!(OUT_OF_REACH)),
            (json!({}), with("next", "/things?sort=id&cursor=abc"), json!(OUT_OF_REACH)),
            (json!({}), with("next", "a word"), Value::Null),
        ],
    );
}

#[test]
fn a_change_is_not_offered_again_on_a_guess() {
    let operation = listing("offset#")["paths"]["/things"]["get"].clone();
    check(
        &single("POST /things", operation),
        vec![
            (json!({}), ok(records(2)), Value::Null),
            (json!({}), ok(json!({"items": records(2), "total": 5})), json!({"offset": 2})),
        ],
    );
}

#[test]
fn a_position_in_a_body_is_set_and_a_pin_is_not_shown() {
    let members = json!({"tenant": {"type": "string"}, "nextToken": {"type": "string"}});
    let project = Project::new(&single(
        "POST /search",
        body("application/json", json!({"properties": members})),
    ));
    project.ok("edit --name it --pin body.tenant=acme");
    project.ok("approve --name it --anonymous");
    let api = Upstream::new(vec![ok(json!({"nextToken": "n"})), ok(json!({}))]);
    let mut client = project.serve(&api);
    let next = client.call("it", json!({"body": {}}))["next_page"].clone();
    assert_eq!(next, json!({"tool": "it", "arguments": {"body": {"nextToken": "n"}}}));
    assert_eq!(client.follow(&next).get("next_page"), None);
    assert_eq!(
        (api.take()[1].text().as_str(), client.prompts.len()),
        (r#"{"nextToken":"n","tenant":"acme"}"#, 2)
    );
}

#[test]
fn a_202_names_the_read_to_poll() {
    let id = json!([{"name": "id", "in": "path", "required": true, "schema": {"type": "integer"}}]);
    let jobs = |accepted: Value| {
        let start = json!({"post": {"operationId": "it", "responses": {"202": accepted}}});
        document(
            json!({"/jobs": start, "/jobs/{id}": {"get": {"operationId": "getJob", "parameters": id}}}),
            json!({}),
        )
    };
    let accepted = || Reply::json(202, r#"{"job":{"id":"7"}}"#);
    let link = |target: Value, value: &str| {
        let mut link = target;
        link["parameters"] = json!({"path.id": value});
        json!({"links": {"status": link}})
    };
    let wanted = json!({"tool": "get_job", "arguments": {"id": 7}});
    for (declared, reply, wanted) in [
        (link(json!({"operationId": "getJob"}), "$response.body#/job/id"), accepted(), &wanted),
        (
            link(json!({"operationRef": "#/paths/~1jobs~1{id}/get"}), "$response.header.X-Job"),
            accepted().with("x-job: 7"),
            &wanted,
        ),
        (json!({}), accepted().with("location: /base/jobs/7"), &wanted),
        (
            link(json!({"operationId": "getJob"}), "$response.body#/absent"),
            accepted().with("location: /base/jobs/7"),
            &wanted,
        ),
        (json!({}), accepted().with("location: https://else.example/base/jobs/7"), &Value::Null),
    ] {
        let result = Served::replying(&jobs(declared), vec![reply]).client.call("it", json!({}));
        assert_eq!(&result["poll"], wanted, "{result}");
        assert!(result["note"].as_str().unwrap().contains("not done"));
    }
}

#[test]
fn a_poll_takes_a_header_in_any_case_and_leaves_out_what_is_hidden() {
    let path =
        |name, schema| json!({"name": name, "in": "path", "required": true, "schema": schema});
    let get = json!({"operationId": "getJob", "parameters": [path("v", json!({"enum": ["a"]})), path("id", json!({}))]});
    let link =
        json!({"operationId": "getJob", "parameters": {"v": "a", "id": "$request.header.x-job"}});
    let post = json!({
        "operationId": "it",
        "parameters": [{"name": "X-Job", "in": "header"}],
        "responses": {"202": {"links": {"status": link}}},
    });
    let paths = json!({"/jobs": {"post": post}, "/jobs/{v}/{id}": {"get": get}});
    let project = Project::new(&document(paths, json!({})));
    project.ok("accept --kind hide");
    project.ok("approve --name it --anonymous");
    let api = Upstream::new(vec![Reply::json(202, "{}").with("location: /base/jobs/a/k")]);
    let mut client = project.serve(&api);
    assert_eq!(
        [json!({"X_Job": "j"}), json!({})]
            .map(|it| client.call("it", it)["poll"]["arguments"].clone()),
        [json!({"id": "j"}), json!({"id": "k"})]
    );
}

#[test]
fn a_reply_settles_what_the_description_leaves_open() {
    let page = |more: Value| {
        let mut body = json!({"results": records(2)});
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        ok(body)
    };
    check(
        &listing("page# limit#"),
        vec![
            (json!({}), page(json!({"number": 0, "totalPages": 3})), json!({"page": 1})),
            (json!({"page": 3}), page(json!({"count": 22, "next": null})), Value::Null),
            (
                json!({"limit": 2}),
                ok(records(2)).with("x-total-count: 2"),
                json!({"limit": 2, "page": 2}),
            ),
        ],
    );
    let cursor = |text: &str| page(json!({"pageInfo": {"endCursor": text, "hasNextPage": true}}));
    check(&listing("after"), vec![(json!({}), cursor("\"e\""), json!({"after": "\"e\""}))]);
}

#[test]
fn on_the_search_surface_the_next_page_is_a_call_of_a_listed_tool() {
    let (project, api) = (Project::new(&listing("page#")), Upstream::new(vec![ok(records(2))]));
    let mut client = project.serve_with(&api, "--surface search", Era::Legacy, Person::Absent);
    let next =
        client.call("call_read_tool", json!({"name": "it", "select": "[0].id"}))["next_page"]
            .clone();
    assert_eq!(
        (&client.follow(&next)["body"], api.take()[1].target.as_str()),
        (&json!("r0"), "/things?page=2")
    );
}
