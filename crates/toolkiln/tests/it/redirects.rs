//! A redirect is no way around the gate.

use serde_json::{Value, json};
use toolkiln::surface::Surface;

use crate::support::site::{Site, team};
use crate::support::{Client, Era, Person, Project, Reply, Upstream, body, document, run};

fn project() -> Project {
    let get = |id: &str| json!({"get": {"operationId": id}});
    let many = json!([{"name": "path", "in": "path", "x-multi-segment": true}]);
    let paths = json!({
        "/notes": get("listNotes"),
        "/notes/recent": get("listRecent"),
        "/notes/{id}": get("getNote"),
        "/notes?action=purge": get("purgeNotes"),
        "/export": get("exportAll"),
        "/files/{path}": {"get": {"operationId": "deleteFile", "parameters": many}},
        "/owners/{owner}": get("getOwner"),
        "/tags": {"get": {"operationId": "listTags"}, "delete": {"operationId": "deleteTags"}},
    });
    let project = Project::new(&document(paths, json!({})));
    project.ok("reject --name get_note --reason private");
    project.ok("edit --name get_owner --pin owner=acme");
    project
}

/// The places among `targets` to which `tool` follows a redirect.
fn followed<'t>(project: &Project, tool: &str, targets: &[&'t str]) -> Vec<&'t str> {
    let follows = |target: &&str| {
        let moved = Reply::json(302, "").with(&format!("location: /base{target}"));
        let api = Upstream::new(vec![moved, Reply::json(200, "7")]);
        let result = project.run(&format!("call {tool} --base-url {}", api.url)).json();
        assert_eq!(api.take().len(), if result["body"] == 7 { 2 } else { 1 }, "{result}");
        result["body"] == 7
    };
    targets.iter().copied().filter(follows).collect()
}

#[test]
fn no_spelling_of_a_withheld_rejected_or_pinned_route_is_followed() {
    let targets = [
        "/export",
        "/EXPORT/?a=1",
        "//%65xport.json",
        "/export;v=1",
        "/x/..%2Fexport",
        "/notes/7",
        "/notes?a=1&action=purge",
        "/files/a/b",
        "/owners/other",
    ];
    assert_eq!(followed(&project(), "list_notes", &targets), [""; 0]);
}

#[test]
fn other_routes_and_a_respelling_of_its_own_are_followed() {
    let project = project();
    let targets = ["/tags", "/notes/?action=list", "/exports", "/v2/things/7"];
    assert_eq!(followed(&project, "list_notes", &targets), targets);
    assert_eq!(followed(&project, "list_recent", &["/notes/recent/"]), ["/notes/recent/"]);
    assert_eq!(followed(&project, "get_owner", &["/owners/acme/", "/owners/b"]), ["/owners/acme/"]);
}

#[test]
fn an_emitted_project_at_another_base_url_knows_them_too() {
    let project = project();
    project.ok("serve --out out");
    let api = Upstream::new(vec![Reply::json(307, "").with("location: /base/export")]);
    let serve = project.bare(&format!("serve out --base-url {}", api.url));
    let mut client = Client::start(serve, Era::Legacy, Person::Absent);
    assert_eq!(
        (client.call("list_notes", json!({}))["status"].take(), api.take().len()),
        (json!(307), 1)
    );
}

#[test]
fn a_read_that_a_role_lacks_is_closed_to_it() {
    let whole = Surface::from_json(&project().ok("generate").out).unwrap();
    let narrowed = whole.narrowed(|tool| tool.name.as_str() != "list_tags");
    let added: Vec<Value> =
        narrowed.closed[whole.closed.len()..].iter().map(|it| json!(it)).collect();
    let origin = whole.tools[0].server.as_ref().unwrap().origin();
    assert_eq!(added, [json!({"method": "GET", "origin": origin, "segments": ["tags"]})]);
}

#[test]
fn a_route_that_one_mount_closes_is_closed_to_the_others_on_its_origin() {
    let moved = |to: &str| Reply::json(302, "").with(&format!("location: /base{to}"));
    for (target, caller, shares_origin, requests) in [
        ("/export", "all", true, 1),
        ("/tags", "narrow", true, 1),
        ("/tags", "all", true, 2),
        ("/export", "all", false, 2),
    ] {
        let project = project();
        let replies = [moved(target), Reply::json(200, "7")];
        let (api, other) = (Upstream::new([&replies[..requests]; 2].concat()), Upstream::ok());
        let paths = json!({"/go": {"get": {"operationId": "look"}}});
        project.write("front.json", document(paths, json!({})).to_string());
        let front = json!({"spec": "front.json", "service": "front", "base_url": api.url});
        let url = if shares_origin { &api.url } else { &other.url };
        let back = json!({"spec": "api.json", "overlay": "overlay.json", "base_url": url});
        let mut team = team(&[("all", "agent"), ("narrow", "front")]);
        team["roles"] = json!({"front": {"tools": ["front_*"]}});
        let all = json!({"mounts": {"front": "front.yaml", "back": "back.yaml"}, "team": team});
        for (name, config) in [("front.yaml", front), ("back.yaml", back), ("all.yaml", all)] {
            project.write(name, config.to_string());
        }
        run(&project, "serve --config all.yaml --out out").exits(0);
        for source in ["--config all.yaml", "out"] {
            let site = Site::start(project.bare(&format!("serve {source} --listen 0")));
            let result = site.caller(caller).call("front_look", json!({}));
            assert_eq!(api.take().len(), requests, "{target} {caller} {source}: {result}");
        }
    }
}

#[test]
fn no_value_spells_a_closed_route_by_any_method_server_suffix_or_query() {
    let api = Upstream::ok();
    let text = |name: &str, place: &str| json!({"name": name, "in": place, "x-multi-segment": name == "path"});
    let with = |id: &str, parameters: Value| json!({"operationId": id, "parameters": parameters});
    let (a, b) = (text("a", "path"), text("b", "path"));
    let own_server = json!([{"url": format!("{}/x/v2", api.url)}]);
    let paths = json!({
        "/notes": {"get": with("listNotes", json!([text("a", "query"), text("b", "query")]))},
        "/notes?a=purge": {"get": {"operationId": "purgeByQuery"}},
        "/notes/{a}": {"get": with("getNote", json!([a])), "head": with("checkNote", json!([a]))},
        "/notes/{a}/wipe": {"get": with("getWipes", json!([a]))},
        "/notes/wipe": {"get": {"operationId": "wipeNotes"}},
        "/notes/dump.json": {"get": {"operationId": "purgeDump"}},
    "/notes?b": {"get": {"operationId": "purgeByKey"}},
    "/notes/all.purge": {"get": {"operationId": "purgeAll"}},
        "/x/{a}/{b}": {"get": with("look", json!([a, b]))},
        "/reset": {"get": {"operationId": "resetAll", "servers": own_server}},
        "/r/{a}/files/{path}": {"get": with("deleteFile", json!([a, text("path", "path")]))},
        "/r/{a}/tags/{b}/log": {"get": with("getLog", json!([a, b]))},
    });
    let project = Project::new(&document(paths, json!({"servers": [{"url": api.url}]})));
    project.ok("reject --name wipe_notes --reason no");
    for (tool, arguments, is_sent) in [
        ("check_note", json!({"a": "wipe"}), false),
        ("look", json!({"a": "v2", "b": "reset"}), false),
        ("get_note", json!({"a": "all.purge.json"}), false),
        ("get_note", json!({"a": "all.purge;x"}), false),
        ("get_wipes", json!({"a": ";"}), false),
        ("list_notes", json!({"a": "purge"}), false),
        ("list_notes", json!({"a": "Purge "}), false),
        ("list_notes", json!({"b": "x"}), false),
        ("get_note", json!({"a": "dump"}), false),
        ("get_note", json!({"a": "wipe\0x"}), false),
        ("list_notes", json!({"a": "read"}), true),
        ("get_note", json!({"a": "all"}), true),
        ("get_wipes", json!({"a": "a;b"}), true),
        ("look", json!({"a": "v1", "b": "reset"}), true),
        // Only `path` may stand for several segments.
        ("get_log", json!({"a": "x", "b": "files"}), true),
    ] {
        let result = project.run(&format!("call {tool} --args '{arguments}'")).json().to_string();
        let outcome = (api.take().len(), result.contains("another operation"));
        assert_eq!(outcome, (usize::from(is_sent), !is_sent), "{tool} {arguments}: {result}");
    }
}

#[test]
fn no_path_value_spells_a_route_that_another_mount_closes() {
    let id = json!([{"name": "id", "in": "path", "required": true}]);
    let named = |name: &str| json!({"operationId": name, "parameters": id});
    let front = json!({
        "/{id}": {"get": named("look"), "put": named("change")},
        "/notes/{id}": {"get": named("peek")},
    });
    let back = json!({
        "/export": {"get": {"operationId": "exportAll"}},
        "/mode": {"put": {"operationId": "setMode"}},
        "/tags": {"get": {"operationId": "listTags"}},
        "/notes/{id}": {"get": named("deleteNote")},
    });
    for shares_origin in [true, false] {
        let project = Project::new(&document(front.clone(), json!({})));
        project.ok("approve --name change --anonymous --unattended");
        project.write("back.json", document(back.clone(), json!({})).to_string());
        let (api, other) = (Upstream::ok(), Upstream::ok());
        let url = if shares_origin { &api.url } else { &other.url };
        let front = json!({"spec": "api.json", "overlay": "overlay.json", "base_url": api.url});
        let back = json!({"spec": "back.json", "service": "back", "base_url": url});
        let mounts = json!({"front": "front.yaml", "back": "back.yaml"});
        let all = json!({"mounts": mounts, "team": team(&[("all", "agent")])});
        for (name, config) in [("front.yaml", front), ("back.yaml", back), ("all.yaml", all)] {
            project.write(name, config.to_string());
        }
        let site = Site::start(project.bare("serve --config all.yaml --listen 0"));
        for (tool, id, is_closed) in [
            ("front_look", "export", true),
            ("front_look", "Export.json", true),
            ("front_change", "mode", true),
            ("front_look", "mode", false),
            ("front_look", "tags", false),
            // The same route is this mount's own, whatever the other says of it.
            ("front_peek", "7", false),
        ] {
            let result = site.caller("all").call(tool, json!({"id": id}));
            let is_refused = is_closed && shares_origin;
            assert_eq!(api.take().len(), usize::from(!is_refused), "{tool} {id}: {result}");
            assert_eq!(result.to_string().contains("another operation"), is_refused, "{result}");
        }
    }
}

#[test]
fn a_redirect_is_followed_only_with_each_guarded_value() {
    let query = json!([{"name": "owner", "in": "query"}, {"name": "page", "in": "query"}]);
    let mut search = body("application/json", json!({"properties": {"owner": {"type": "string"}}}));
    search["operationId"] = "findItems".into();
    let paths = json!({
        "/items": {"get": {"operationId": "listItems", "parameters": query}},
        "/teams/{owner}/latest": {"get": {"operationId": "getLatest"}},
        "/found": {"get": search},
    });
    let project = Project::new(&document(paths, json!({})));
    project.ok("edit --name list_items --pin owner=acme");
    project.ok("edit --name get_latest --pin owner=acme");
    project.ok("edit --name find_items --pin body.owner=acme");
    let kept = ["/items/?owner=acme", "/v2/items?page=2&owner=%61cme"];
    let lost =
        ["/items/", "/v2/items?owner=b", "/all?owner=acme&owner=b", "/all?owner=acme&Owner=b"];
    assert_eq!(followed(&project, "list_items", &[&kept[..], &lost].concat()), kept);
    let targets = ["/teams/acme/v/7", "/teams/b/v/7", "/latest", "/teams/acme/..%2Fb/v/7"];
    assert_eq!(followed(&project, "get_latest", &targets), targets[..1]);
    for (status, requests) in [(303, 1), (307, 2)] {
        let moved = Reply::json(status, "").with("location: /base/elsewhere");
        let api = Upstream::new(vec![moved, Reply::json(200, "7")]);
        project.run(&format!("call find_items --base-url {}", api.url));
        assert_eq!(api.take().len(), requests, "{status}");
    }
}

#[test]
fn a_path_that_routers_may_give_to_either_of_two_routes_is_refused() {
    let get = |id: &str| json!({"get": {"operationId": id}});
    let paths = json!({"/notes/{id}": get("getNote"), "/{kind}/purge": get("purgeAll")});
    let project = Project::new(&document(paths, json!({})));
    let api = Upstream::ok();
    let result = project.serve(&api).call("get_note", json!({"id": "purge"}));
    assert_eq!((&result["error"], api.take().len()), (&json!("invalid_arguments"), 0));
}
