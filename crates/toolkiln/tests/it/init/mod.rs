//! Guided set-up, with flags.

#[cfg(unix)]
mod at_a_terminal;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{
    Era, Person, Project, Ran, Reply, TOKEN, Upstream, notes, repository, run, single,
};

const FILES: [&str; 3] = ["toolkiln.yaml", "overlay.json", "overlay.contracts.json"];

fn ledger() -> Project {
    let wsdl = std::fs::read_to_string(repository().join("examples/ledger/ledger.wsdl"));
    Project::of_wsdl(&wsdl.unwrap())
}

fn undeclared() -> Value {
    let mut spec = notes();
    spec.as_object_mut().unwrap().retain(|key, _| !["security", "components"].contains(&&**key));
    spec
}

/// Each tool's class and status, as the config that was written gives them.
#[track_caller]
fn standing(project: &Project, config: &str) -> String {
    let listing = run(project, &format!("inspect --config {config} --format json")).exits(0).json();
    let rows = listing["tools"].as_array().unwrap().iter();
    let rows: Vec<_> = rows.map(|it| format!("{}:{}", it["risk"], it["status"])).collect();
    rows.join(" ").replace('"', "")
}

fn listed(project: &Project) -> BTreeSet<String> {
    let entries = std::fs::read_dir(project.path("")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[track_caller]
fn assert_untouched(project: &Project) {
    assert_eq!(listed(project), BTreeSet::from(["api.json".to_owned()]));
}

/// The three files, without the time of each decision.
fn written(project: &Project) -> Vec<String> {
    let timeless = |text: String| {
        let mut parts = text.split("\"at\":");
        let head = parts.next().unwrap().to_owned();
        parts.fold(head, |all, part| all + part.split_once("Z\"").unwrap().1)
    };
    FILES.iter().map(|name| timeless(project.read(name))).collect()
}

/// Runs the commands in `printed` from nothing, and expects the files that are there now.
#[track_caller]
fn assert_repeatable(project: &Project, printed: &str) {
    let wanted = written(project);
    let commands: Vec<_> = printed.lines().filter_map(|it| it.strip_prefix("toolkiln ")).collect();
    let [init, decisions @ .., client] = &commands[..] else { panic!("{printed}") };
    let remove = |names: &[&str]| {
        names.iter().for_each(|name| std::fs::remove_file(project.path(name)).unwrap())
    };
    remove(&FILES);
    run(project, init).exits(0);
    assert_eq!(written(project), wanted, "{init}");
    remove(&FILES[1..]);
    decisions.iter().for_each(|line| drop(run(project, line).exits(0)));
    assert_eq!(written(project), wanted, "{decisions:?}");
    run(project, client).exits(0);
    assert!(project.read(".mcp.json").contains("toolkiln.yaml"));
}

#[test]
fn each_level_of_access_approves_its_classes_and_prints_commands_that_do_the_same() {
    for (flags, wanted) in [
        ("read-only", "read:enabled write:withheld destructive:withheld"),
        ("standard", "read:enabled write:confirm destructive:withheld"),
        ("full --allow financial", "read:enabled write:confirm destructive:withheld"),
        ("full --allow destructive", "read:enabled write:confirm destructive:confirm"),
    ] {
        let project = Project::new(&notes());
        let printed = run(&project, &format!("init api.json --yes --access {flags}")).exits(0).out;
        assert_eq!(standing(&project, "toolkiln.yaml"), wanted);
        run(&project, "validate --config toolkiln.yaml --locked").exits(0);
        assert_repeatable(&project, &printed);
    }
}

#[test]
fn without_a_terminal_it_names_flags_that_work() {
    let project = Project::new(&notes());
    run(&project, "").exits(2).says("toolkiln init");
    run(&project, "init api.json --yes").exits(2).says("--access");
    run(&project, "init api.json --access standard").exits(2).says("--yes");
    let advice = run(&project, "init").exits(2).says("no terminal").err;
    assert_untouched(&project);
    let command = advice.split('`').nth(1).unwrap().replace("SPEC", "api.json");
    run(&project, command.strip_prefix("toolkiln ").unwrap()).exits(0);
    assert!(standing(&project, "toolkiln.yaml").starts_with("read:enabled"));
}

#[test]
fn what_takes_a_decision_has_no_default() {
    let project = Project::new(&undeclared());
    for (flags, words) in [
        ("--access standard", "--auth none"),
        ("--access standard --auth declared", "declares no credential"),
        ("--access full --auth none", "of: destructive"),
        ("--access standard --allow destructive", "--access full"),
        ("--access standard --auth api-key", "--key-name"),
        ("--access standard --auth none --auth-env X", "needs a kind"),
        ("--access standard --auth username-token", "SOAP"),
        ("--access read-only --class create_note=read", "is write"),
        ("--access read-only --base-url nowhere", "--base-url"),
    ] {
        run(&project, &format!("init api.json --yes {flags}")).exits(2).says(words);
    }
    project.describe(&single("POST /x", json!({})));
    run(&project, "init api.json --yes --access read-only").exits(2).says("no tool would run");
    assert_untouched(&project);
}

#[test]
fn each_kind_of_credential_is_sent_and_none_is_written() {
    for (flags, header, wanted) in [
        ("bearer --auth-env MINE", "authorization", Some("Bearer ann:pw-61c7")),
        ("basic --auth-env MINE", "authorization", Some("Basic YW5uOnB3LTYxYzc=")),
        ("api-key --auth-env MINE --key-name X-Key", "x-key", Some("ann:pw-61c7")),
        ("none", "authorization", None),
    ] {
        let (mut project, api) = (Project::new(&undeclared()), Upstream::ok());
        project.env.push(("MINE", "ann:pw-61c7".into()));
        let line =
            format!("init api.json -y --access standard --base-url {} --auth {flags}", api.url);
        let printed = run(&project, &line).exits(0).out;
        let serve = project.bare("serve --config toolkiln.yaml");
        let mut client = crate::support::Client::start(serve, Era::Legacy, Person::Accepts);
        client.call("create_note", json!({"body": {"text": "a"}}));
        assert_eq!((api.take()[0].header(header), client.prompts.len()), (wanted, 1));
        assert!(!written(&project).concat().contains("pw-61c7"));
        assert_repeatable(&project, &printed);
    }
}

#[test]
fn a_secret_in_the_wrong_place_is_refused_and_not_repeated() {
    let project = Project::new(&notes());
    for flags in [
        format!("api.json --auth bearer --auth-env {TOKEN}"),
        "api.json --auth bearer --auth-env pw61c7".to_owned(),
        format!("api.json --fetch-header-env 'Authorization: Bearer {TOKEN}'"),
        format!("api.json --base-url http://ann:{TOKEN}@127.0.0.1:9"),
        format!("http://127.0.0.1:9/api.json?api_key={TOKEN}"),
    ] {
        let ran = run(&project, &format!("init --yes --access standard {flags}")).exits(2);
        assert!(!ran.err.contains("61c7"), "{ran:?}");
    }
    assert_untouched(&project);
}

#[test]
fn files_that_are_there_are_replaced_only_when_asked() {
    for name in FILES {
        let project = Project::new(&notes());
        project.write(name, "mine");
        run(&project, "init api.json --yes --access standard").exits(2).says(name).says("--force");
        assert_eq!((project.read(name).as_str(), listed(&project).len()), ("mine", 2));
    }
    let project = Project::new(&notes());
    run(&project, "init api.json --yes --access standard").exits(0);
    run(&project, "init api.json --yes --access read-only --force").exits(0);
    assert!(standing(&project, "toolkiln.yaml").contains("write:withheld"));
}

#[test]
fn a_failed_write_leaves_the_files_as_they_were() {
    let project = Project::new(&notes());
    run(&project, "init api.json --yes --access standard").exits(0);
    project.write("overlay.contracts.json", "[");
    let before = FILES.map(|name| project.read(name));
    run(&project, "init api.json --yes --access read-only --auth bearer --force").exits(2);
    assert_eq!(FILES.map(|name| project.read(name)), before);
}

#[test]
fn a_config_in_another_folder_finds_the_description() {
    let project = Project::new(&notes());
    project.write("in/api.json", project.read("api.json"));
    let elsewhere = project.path("far").display().to_string();
    for (spec, dir) in
        [("api.json", "a/b"), ("in/api.json", "in"), ("api.json", "./c"), ("api.json", &elsewhere)]
    {
        run(&project, &format!("init {spec} --yes --access standard --dir '{dir}'")).exits(0);
        assert!(standing(&project, &format!("'{dir}/toolkiln.yaml'")).contains("write:confirm"));
    }
    assert!(project.read("a/b/toolkiln.yaml").contains("\"../../api.json\""));
}

#[test]
fn a_lock_of_references_is_kept_in_the_config() {
    let parameter = json!({"name": "q", "in": "query", "schema": {"type": "string"}});
    let api = Upstream::new(vec![Reply::json(200, parameter)]);
    let operation = json!({"parameters": [{"$ref": format!("{}/q.json", api.url)}]});
    let project = Project::new(&single("GET /x", operation));
    let line = "init api.json --yes --access read-only --dir sub";
    run(&project, line).exits(2).says("vendor-refs");
    run(&project, "vendor-refs api.json --lock refs.lock --record --allow-host 127.0.0.1").exits(0);
    run(&project, &format!("{line} --refs-lock refs.lock")).exits(0).says("--refs-lock refs.lock");
    assert_eq!(standing(&project, "sub/toolkiln.yaml"), "read:enabled");
}

#[test]
fn soap_runs_only_what_was_classified_and_is_within_the_access() {
    let project = ledger();
    run(&project, "init api.json --yes --access read-only").exits(2).says("--accept-classes");
    assert_untouched(&project);
    for (flags, wanted) in [
        ("--accept-classes --access standard", "read:enabled financial:withheld"),
        ("--accept-classes --access full --allow financial", "read:enabled financial:confirm"),
        ("--class pay_invoice=write --access standard", "unknown:withheld write:confirm"),
        (
            "--accept-classes --class Ledger/GetAccount=privileged --access full --allow financial",
            "unknown:withheld financial:confirm",
        ),
    ] {
        let project = ledger();
        let printed = run(&project, &format!("init api.json -y --auth basic {flags}")).exits(0).out;
        assert_eq!(standing(&project, "toolkiln.yaml"), wanted);
        assert_repeatable(&project, &printed);
    }
}

#[test]
fn read_only_does_not_approve_a_read_that_takes_the_credential_elsewhere() {
    let mut spec = notes();
    spec["paths"]["/other"] = json!({"get": {"servers": [{"url": "https://other.example.com"}]}});
    let project = Project::new(&spec);
    let ran = run(&project, "init api.json --yes --access read-only").exits(0).says("nobody has");
    assert!(standing(&project, "toolkiln.yaml").ends_with("read:withheld"));
    assert_repeatable(&project, &ran.out);
}

#[cfg(unix)]
#[test]
fn hostile_text_stays_text() {
    let mut spec = notes();
    spec["info"]["title"] = "x\"\nread_only: true\n\u{1b}[2J$(touch pwned)".into();
    spec["components"]["securitySchemes"]["token"] =
        json!({"type": "apiKey", "in": "query", "name": "k\"'; touch pwned #"});
    let project = Project::new(&spec);
    let name = "-a b'$(touch pwned): #.json";
    project.write(name, project.read("api.json"));
    let mut init = project.bare("init --yes --access standard --auth api-key --");
    let ran = Ran::of(init.arg(name)).exits(0);
    assert!(!ran.err.contains('\u{1b}') && !ran.err.contains("\nread_only"), "{ran:?}");
    assert!(standing(&project, "toolkiln.yaml").contains("write:confirm"));

    let wanted = written(&project);
    FILES.iter().for_each(|name| std::fs::remove_file(project.path(name)).unwrap());
    let script = format!("set -e; toolkiln() {{ \"$PROGRAM\" \"$@\"; }}\n{}", ran.out);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script]).current_dir(project.path("")).env("HOME", project.path("home"));
    Ran::of(shell.env("PROGRAM", env!("CARGO_BIN_EXE_toolkiln"))).exits(0);
    assert!(written(&project) == wanted && !project.path("pwned").exists());
}
