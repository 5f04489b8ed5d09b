//! Servers that share a store. Those that need one run when `TOOLKILN_TEST_REDIS` names a server program.

#[path = "../../../runtime/src/state/tests/process.rs"]
mod process;

use serde_json::{Value, json};
use toolkiln::runtime::{Caller, Consent, Step, Store};

use self::process::{Server, eventually};
use crate::support::{Client, Era, Person, Project, Ran, Reply, Upstream, notes};

const PASSWORD: &str = "made-up-9f2";

/// Each has a state folder of its own, as on its own machine.
fn replica(store: &Server, api: &Upstream, config: &str) -> (Client, Project) {
    let mut project = Project::new(&notes());
    project.ok("approve --name create_note");
    project.write("config.yaml", format!("store: {{env: STORE}}\n{config}"));
    project.env.push(("STORE", store.url()));
    (project.serve_with(api, "", Era::Modern, Person::Accepts), project)
}

fn write(client: &mut Client) -> Value {
    client.call("create_note", json!({"body": {"text": "a"}}))
}

fn read(client: &mut Client) -> Value {
    client.call("list_notes", json!({}))
}

#[test]
fn replicas_draw_on_one_budget() {
    let (Some(store), api) = (Server::start(), Upstream::ok()) else { return };
    let config =
        "budgets: {read: {per_minute: 3, concurrent: 1}, write: {per_day: 3, concurrent: 1}}";
    let mut replicas = [(); 2].map(|()| replica(&store, &api, config));
    for call in [read, write] {
        let errors = [0, 1, 0, 1, 0].map(|at| call(&mut replicas[at].0)["error"].clone());
        assert_eq!(json!(errors), json!([null, null, null, "rate_limited", "rate_limited"]));
    }
    assert_eq!(api.take().len(), 6);
    assert!(!replicas[0].1.path("state/state.sqlite").exists());
}

#[test]
fn a_call_in_flight_on_one_replica_takes_a_place_on_all() {
    let Some(store) = Server::start() else { return };
    let api = Upstream::new(vec![Reply::Silence, Reply::json(200, "{}")]);
    let [(mut first, _a), (mut second, _b)] =
        [(); 2].map(|()| replica(&store, &api, "budgets: {read: {concurrent: 1}}"));
    let id = first.begin("tools/call", json!({"name": "list_notes"}));
    api.wait_for(1);
    assert_eq!(read(&mut second)["message"], "this tool's budget is 1 call at once");
    first.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    eventually(|| read(&mut second)["status"] == 200);
}

#[test]
fn without_its_store_a_replica_reads_within_its_own_budget_and_writes_nothing() {
    let (Some(mut store), api) = (Server::start(), Upstream::ok()) else { return };
    let (mut client, project) = replica(&store, &api, "budgets: {read: {per_day: 2}}");
    assert_eq!(read(&mut client)["status"], 200);
    store.kill();
    assert_eq!(write(&mut client)["error"], "store_unavailable");
    assert!(read(&mut client)["status"] == 200 && read(&mut client)["error"] == "rate_limited");
    assert!(api.take().iter().all(|request| request.method == "GET"));
    assert!(project.read("state/audit.jsonl").contains(r#""outcome":"store_unavailable""#));
    store.revive();
    eventually(|| write(&mut client)["status"] == 200);
    assert_eq!(api.take().len(), 1);
}

#[test]
fn the_queue_commands_reach_the_store_that_the_variable_names() {
    let (Some(store), api) = (Server::start(), Upstream::ok()) else { return };
    let (mut client, project) = replica(&store, &api, "confirmation: operator");
    let id = write(&mut client)["id"].as_str().unwrap().to_owned();
    Ran::of(&mut project.bare(&format!("deny {id}"))).exits(2).says("TOOLKILN_STORE");
    let operator = |line: &str| Ran::of(project.bare(line).env("TOOLKILN_STORE", store.url()));
    assert_eq!(operator("pending --format json").json()["pending"][0]["id"], id);
    operator(&format!("deny {id}")).exits(0);
    assert_eq!(write(&mut client)["error"], "confirmation_declined");
}

#[test]
fn a_kept_reply_is_read_on_any_replica_by_its_caller_alone_and_makes_room() {
    let Some(store) = Server::start() else { return };
    let api = Upstream::new(vec![Reply::json(200, json!((0..400).collect::<Vec<_>>()))]);
    let project = Project::new(&notes());
    project
        .write("config.yaml", format!("spec: api.json\nbase_url: {}\nresult_tokens: 100", api.url));
    let open = |caller: &str| {
        let config = toolkiln::config::Config::read(&project.path("config.yaml")).unwrap();
        let opened = toolkiln::Project::open(config).unwrap();
        let surface = opened.compile().unwrap().surface();
        let shared = Some(Store::Url(store.url().try_into().unwrap()));
        let runtime = opened.into_runtime(surface, false, |settings| settings.store = shared);
        runtime.unwrap().for_caller(Caller::named(caller).into())
    };
    let first = open("a");
    let keep = || {
        let arguments = json!({"_select": "[1:]"}).as_object().cloned().unwrap();
        let call =
            first.call("list_notes", arguments, Consent::Unavailable, std::future::pending());
        let Ok(Step::Done(Ok(output))) = toolkiln::server::block_on(call) else { panic!() };
        let envelope: Value = serde_json::from_str(&output.envelope).unwrap();
        envelope["handle"].as_str().unwrap().to_owned()
    };
    let (used, unused) = (keep(), keep());
    let part = |runtime: &toolkiln::runtime::Runtime, handle| {
        runtime.read_result(handle, 2, None).map(|it| it.envelope).map_err(|it| it.code.as_str())
    };
    assert_eq!(part(&open("a"), &used).unwrap(), part(&first, &used).unwrap());
    assert_eq!(part(&open("b"), &used), Err("result_expired"));
    (0..255).for_each(|_| _ = keep());
    assert!(part(&open("a"), &used).is_ok() && part(&open("a"), &unused).is_err());
}

#[test]
fn a_store_that_has_no_url_stops_the_start() {
    let project = Project::new(&notes());
    project.write("config.yaml", "store: {env: STORE}");
    project.run("serve --mock").exits(2).says("STORE, which names the store, is not set");
    project.ok("serve --out out");
    assert!(project.read("out/.env.example").contains("STORE="));
    Ran::of(&mut project.bare("serve out --mock")).exits(2).says("STORE, which names");
}

#[test]
fn the_password_of_a_store_is_neither_shown_nor_emitted() {
    // It takes connections and says nothing.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (project, address) = (Project::new(&notes()), silent.local_addr().unwrap());
    let is_discreet = |ran: Ran| assert!(!format!("{ran:?}").contains(PASSWORD), "{ran:?}");
    for (url, words) in [
        (format!("redis://:{PASSWORD}@{address}"), "in `store` looks like a secret"),
        (format!("redis://:{PASSWORD}@{address}/x"), "a store is"),
        (format!("{{env: 'redis://:{PASSWORD}@{address}'}}"), "the name of a variable"),
        (format!("[redis://:{PASSWORD}@{address}"), "error"),
    ] {
        project.write("config.yaml", format!("store: {url}"));
        is_discreet(project.run("serve --out out").exits(2).says(words));
    }
    let pending = |url| Ran::of(project.bare("pending").env("TOOLKILN_STORE", url)).exits(2);
    is_discreet(pending(format!("redis://:{PASSWORD}@{address}")).says("did not answer in time"));
    is_discreet(pending(format!("reddis://:{PASSWORD}@{address}")).says("TOOLKILN_STORE cannot"));

    project.write("config.yaml", format!("store: redis://{address}/2"));
    project.ok("serve --out out");
    assert!(project.read("out/compiled/settings.json").contains(&format!("redis://{address}/2")));
}

#[test]
fn mounted_apis_are_on_the_store_of_their_server() {
    let project = Project::new(&notes());
    project.write("one.yaml", "spec: api.json");
    project.write("all.yaml", "mounts: {a: one.yaml}\nstore: {env: STORE}");
    let serve = || Ran::of(&mut project.bare("serve --config all.yaml --mock")).exits(2);
    serve().says("STORE, which names the store, is not set");
    project.write("one.yaml", "spec: api.json\nstore: {env: OTHER}");
    serve().says("has `store`, which is about the whole server");
}
