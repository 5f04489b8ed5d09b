//! `samples/v1` holds each stored format as version 1 wrote it. Every later release must open it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolkiln::base::OperationKey;
use toolkiln::config::Config;
use toolkiln::runtime::fake::StoredMock;
use toolkiln::runtime::{Channel, Consent, Runtime, Sample, Settings, State, Step};
use toolkiln::surface::Surface;
use toolkiln_document::{Document, Source};

use crate::support::{Client, Era, Person, Project, Upstream, repository, run};

const TOKENS: &str = "state/tokens/414d13facdf65f74efe086ff2c55a460.json";

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

fn samples() -> Project {
    let mut project = Project::new(&Value::Null);
    copy(&repository().join("samples/v1"), &project.path(""));
    let variables = ["DEPOT_TOKEN", "DEPOT_PASSWORD", "DEPOT_TENANT"];
    project.env.extend(variables.map(|name| (name, name.to_lowercase())));
    project
}

/// The first value in `old` that `new` lacks. A later release may add to what it writes.
fn lost(old: &Value, new: &Value, at: &str) -> Option<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            old.iter().find_map(|(key, old)| lost(old, &new[key], &format!("{at}/{key}")))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).find_map(|(old, new)| lost(old, new, at))
        }
        _ => (old != new).then(|| format!("{at}: {old} became {new}")),
    }
}

#[track_caller]
fn assert_opens_whole<T: DeserializeOwned + Serialize>(name: &str) {
    let source = Source::read(&repository().join("samples/v1").join(name)).unwrap();
    let document = Document::parse(source).unwrap();
    let written_again = json!(document.deserialize::<T>("sample").unwrap());
    assert_eq!(lost(&document.root().to_value(), &written_again, name), None);
}

#[test]
fn each_opens_with_nothing_lost() {
    use toolkiln::{curate, emit, eval, fetch, overlay, review, runtime, server};
    assert_opens_whole::<overlay::Overlay>("overlay.json");
    assert_opens_whole::<overlay::Overlay>("ledger.overlay.json");
    assert_opens_whole::<review::Snapshot>("overlay.contracts.json");
    assert_opens_whole::<review::Snapshot>("ledger.overlay.contracts.json");
    assert_opens_whole::<curate::Curation>("overlay.curation.json");
    assert_opens_whole::<fetch::Lock>("refs.lock");
    assert_opens_whole::<Surface>("project/compiled/surface.json");
    assert_opens_whole::<Surface>("ledger.surface.json");
    assert_opens_whole::<server::Deployed>("project/compiled/settings.json");
    assert_opens_whole::<server::Deployed>("ledger.settings.json");
    assert_opens_whole::<StoredMock>("project/compiled/mock.json");
    assert_opens_whole::<emit::Manifest>("project/toolkiln.project.json");
    assert_opens_whole::<runtime::StoredTokens>(TOKENS);
    assert_opens_whole::<eval::TaskFile>("tasks.yaml");
    assert_opens_whole::<eval::Run>("control.json");
    assert_opens_whole::<eval::study::Registration>("registration.json");
    assert_opens_whole::<eval::study::Registration>("model.registration.json");
    for name in ["http", "oauth", "soap"] {
        assert_opens_whole::<Surface>(&format!("rare/{name}.surface.json"));
    }
    assert_opens_whole::<server::Deployed>("rare/oauth.settings.json");
    assert_opens_whole::<StoredMock>("rare/mock.json");
    assert_opens_whole::<eval::Run>("rare/model.run.json");
    // A config refuses any key that it does not know.
    for name in ["config", "ledger", "login", "credentials", "mounts"] {
        Config::read(&repository().join(format!("samples/v1/{name}.yaml"))).unwrap();
    }
}

#[test]
fn decisions_hold_against_the_locked_sources() {
    let project = samples();
    let statuses = |config: &str| {
        let sources = format!("--config {config}.yaml");
        run(&project, &format!("validate {sources} --locked")).exits(0);
        let listing = run(&project, &format!("inspect {sources} --format json")).exits(0).json();
        let rows = listing["tools"].as_array().unwrap().iter();
        let rows = rows.map(|it| format!("{}:{}:{}", it["name"], it["risk"], it["status"]));
        rows.collect::<Vec<_>>().join(" ").replace('"', "")
    };
    assert_eq!(
        statuses("config"),
        "list_crates:read:enabled create_crate:write:enabled show_crate:read:enabled \
         delete_crate:destructive:confirm list_scans:read:enabled list_moves:read:enabled \
         purge_crates:destructive:excluded export_file:privileged:withheld \
         get_health:read:excluded refund_delivery:financial:confirm"
    );
    assert_eq!(statuses("ledger"), "get_account:read:enabled pay_invoice:financial:withheld");
    run(&project, "diff --config config.yaml").exits(0).says("No tool changed.");
    run(&project, "review --curated --config config.yaml").exits(0).says("list_crate_moves");
    project.write("crate.yaml", project.read("crate.yaml").replace("weight", "mass"));
    run(&project, "diff --config config.yaml").exits(1).says("body.weight");
}

#[test]
fn the_config_and_the_project_send_the_same_guarded_request() {
    for sources in ["--config config.yaml", "project"] {
        let (project, api) = (samples(), Upstream::ok());
        let serve = project.bare(&format!("serve {sources} --base-url {}", api.url));
        let mut client = Client::start(serve, Era::Legacy, Person::Accepts);
        let mut names = client.tool_names();
        names.retain(|name| name.contains("crate") || name.contains("refund"));
        names.sort();
        assert_eq!(
            names.join(" "),
            "create_crate delete_crate delete_crate_by_label get_crate_log list_crates refund_delivery show_crate"
        );
        let mut refund = |amount: u32| {
            let body =
                json!({"amount": amount, "currency": "eur", "note": "n", "tags": ["a", "b"]});
            client.call("refund_delivery", json!({"body": body}))["error"].take()
        };
        assert_eq!([refund(5001), refund(5000)], [json!("invalid_arguments"), Value::Null]);
        let [sent] = &api.take()[..] else { panic!("{sources}") };
        assert_eq!(
            [&sent.target, &sent.text(), &sent.headers["authorization"], &sent.headers["x-tenant"]],
            [
                "/sites/north/refunds",
                "amount=5000&currency=eur&note=n&tags=a%7Cb&password=depot_password",
                "Bearer depot_token",
                "depot_tenant"
            ]
        );
    }
}

#[test]
fn the_project_serves_its_mock_and_can_be_emitted_again() {
    let project = samples();
    let mut client =
        Client::start(project.bare("serve project --mock"), Era::Legacy, Person::Absent);
    assert_eq!(client.call("show_crate", json!({"id": 2}))["body"]["label"], "Tools");
    run(&project, "serve --config config.yaml --out project").exits(0).says("emitted depot-mcp");
}

#[test]
fn the_queue_the_rulings_and_the_budgets_survive() {
    let project = samples();
    let state = State::new(project.path("state"));
    let [waiting] = &state.waiting().unwrap()[..] else { panic!("one call waits") };
    assert!(waiting.request.starts_with("DELETE http://mock.invalid/crates/1"));
    let reasons: Vec<_> = state.history().unwrap().into_iter().map(|it| it.ruling.reason).collect();
    assert_eq!(reasons, [Some("Still in use".to_owned()), None]);
    assert_eq!(state.session("sample").unwrap().as_deref(), Some("signed in"));

    let surface = Surface::from_json(&project.read("project/compiled/surface.json")).unwrap();
    let mut settings = Settings::new(project.path("state"), "root".to_owned());
    settings.fake = Some(Box::new(BTreeMap::<OperationKey, Sample>::new()));
    let runtime = Runtime::new(surface, settings).unwrap();
    let call = |tool: &str, arguments: Value, consent: Consent| {
        let arguments = serde_json::from_value(arguments).unwrap();
        let call = runtime.call(tool, arguments, consent, std::future::pending());
        match toolkiln::server::block_on(call).unwrap() {
            Step::Done(result) => result.map_or_else(|error| error.code.as_str(), |_| "ok"),
            Step::Ask(_) => "asks",
        }
    };
    let delete = |id: u32| call("delete_crate", json!({"id": id}), Consent::Unavailable);
    assert_eq!(
        [1, 2, 2, 3].map(delete),
        ["confirmation_pending", "ok", "confirmation_pending", "confirmation_declined"]
    );
    assert_eq!(state.waiting().unwrap().len(), 2);
    let answer =
        || Consent::Answer { ticket: "sample".into(), yes: true, channel: Channel::Client };
    assert_eq!([(); 2].map(|()| call("delete_crate", json!({"id": 4}), answer())), ["ok", "asks"]);
    let create = || call("create_crate", json!({"body": {"label": "a"}}), Consent::Unavailable);
    assert_eq!([create(), create()], ["ok", "rate_limited"]);

    let schema = toolkiln::contracts::schema("audit").unwrap();
    let is_valid = |line| jsonschema::is_valid(&schema, &serde_json::from_str(line).unwrap());
    assert!(project.read("state/audit.jsonl").lines().all(is_valid));
}

#[test]
fn a_stored_login_is_found_and_used() {
    let (project, api) = (samples(), Upstream::ok());
    run(&project, &format!("call list_crates --config login.yaml --base-url {}", api.url)).exits(0);
    assert_eq!(api.take()[0].header("authorization"), Some("Bearer sample-access"));
}

#[test]
fn tasks_pass_and_stored_runs_are_compared() {
    let project = samples();
    run(&project, "evaluate tasks.yaml --config config.yaml").exits(0);
    let compare = "compare registration.json control.json treatment.json";
    run(&project, compare).says("Changes need approvals").says("nconclusive");
}

#[test]
fn a_later_version_is_refused_by_its_number() {
    const COMPARE: &str = "compare registration.json control.json treatment.json";
    for (file, line) in [
        ("overlay.json", "inspect --config config.yaml"),
        ("overlay.contracts.json", "diff --config config.yaml"),
        ("overlay.curation.json", "review --config config.yaml"),
        ("refs.lock", "inspect --config config.yaml"),
        ("config.yaml", "inspect --config config.yaml"),
        ("fixtures.yaml", "call list_crates --mock --config config.yaml"),
        ("tasks.yaml", "evaluate tasks.yaml --config config.yaml"),
        ("registration.json", COMPARE),
        ("control.json", COMPARE),
        ("project/toolkiln.project.json", "serve project"),
        ("project/toolkiln.project.json", "serve --config config.yaml --out project"),
    ] {
        let project = samples();
        let later = r#"{"version": 99, "a_new_part": {}}"#;
        project.write(file, later);
        run(&project, line).exits(2).says("has version 99, and this release");
        assert_eq!(project.read(file), later);
    }

    let project = samples();
    let compiled = |name: &str| project.read(&format!("project/compiled/{name}.json"));
    let later = |name| compiled(name).replacen("\"version\": 1", "\"version\": 99", 1);
    let errors = [
        Surface::from_json(&later("surface")).err(),
        serde_json::from_str::<toolkiln::server::Deployed>(&later("settings"))
            .err()
            .map(|it| it.to_string()),
        serde_json::from_str::<StoredMock>(&later("mock")).err().map(|it| it.to_string()),
    ];
    assert!(
        errors.iter().all(|it| it.as_ref().is_some_and(|it| it.contains("version 99"))),
        "{errors:?}"
    );

    project.write(TOKENS, r#"{"version": 99}"#);
    run(&project, "call list_crates --config login.yaml").exits(1).says("of a later version");

    // SQLite keeps the number in bytes 60 to 63 of its file.
    let mut state = fs::read(project.path("state/state.sqlite")).unwrap();
    state[63] = 99;
    project.write("state/state.sqlite", &state);
    run(&project, "pending").exits(2).says("has version 99, and this release");
    let call = "call delete_crate --args '{\"id\": 2}' --mock --config config.yaml";
    run(&project, call).exits(1).says("has version 99").says("Nothing was sent");
    assert!(fs::read(project.path("state/state.sqlite")).unwrap() == state);
}
