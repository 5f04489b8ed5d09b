//! The call that follows a reply: the next page, or the poll after a 202.

use serde_json::{Value, json};

use crate::support::{Project, Reply, Served, Upstream, body, document, single};

/// A read with these query parameters. Those that end in `#` are integers.
fn listing(parameters: &str) -> Value {
    let parameter = |name: &str| {
        let kind = if name.ends_with('#') { "integer" } else { "string" };
        json!({"name": name.trim_end_matches('#'), "in": "query", "schema": {"type": kind}})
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
    for (at, (arguments, _, wanted)) in cases.into_iter().enumerate() {
        let result = served.client.call("it", arguments);
        assert_eq!(
            (at, &result["status"], &result["next_page"]["arguments"]),
            (at, &json!(200), &wanted)
        );
    }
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
            (json!({"limit": 50, "page": 3}), of(20, 120), Value::Null),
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
        (json!({}), accepted().with("location: https://else.example/base/jobs/7"), &Value::Null),
    ] {
        let result = Served::replying(&jobs(declared), vec![reply]).client.call("it", json!({}));
        assert_eq!(&result["poll"], wanted, "{result}");
        assert!(result["note"].as_str().unwrap().contains("not done"));
    }
}
