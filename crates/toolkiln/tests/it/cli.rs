//! The command line itself: the table, filters, the config, and the mock.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Project, Ran, notes, repository, single};

#[test]
fn the_table_fits_the_terminal() {
    let project = Project::new(&single(
        &format!("GET /{}/end", "長い".repeat(40)),
        json!({"tags": ["group"]}),
    ));
    let table = Ran::of(project.command("inspect").env("COLUMNS", "50")).out;
    let row = table.lines().nth(1).unwrap();
    assert!(
        unicode_width::UnicodeWidthStr::width(row) <= 50
            && row.starts_with("enabled  read  it    GET /")
            && row.ends_with("/end"),
        "{table}"
    );
}

#[test]
fn the_commands_that_inspect_suggests_work() {
    let project = Project::new(&notes());
    let suggestion = project
        .ok("inspect")
        .out
        .lines()
        .last()
        .unwrap()
        .trim()
        .strip_prefix("toolkiln ")
        .unwrap()
        .to_owned();
    Ran::of(&mut project.bare(&suggestion)).exits(0);
    assert_eq!(project.status("create_note"), "confirm");
}

#[test]
fn filters_only_leave_tools_out() {
    let mut spec = notes();
    spec["paths"]["/people"] = json!({"get": {"tags": ["Directory", "All People"]}});
    let project = Project::new(&spec);
    project.ok("approve --name create_note --unattended");
    let runnable = |flags: &str| {
        project.ok(&format!("generate {flags}")).json()["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(runnable("--read-only"), "list_notes get_people");
    assert_eq!(runnable("--tag 'all people'"), "get_people");
    assert_eq!(runnable("--exclude-tag directory"), "list_notes create_note");
    project.run("inspect --exclude-tag directry").exits(2).says("did you mean `directory`?");
    project.write("config.yaml", "include: ['* /notes*']\nexclude: [list_*]");
    assert_eq!(runnable(""), "create_note");
}

#[test]
fn a_config_alone_is_enough_and_its_paths_are_its_own() {
    let project = Project::new(&notes());
    project.write(
        "deploy/app.yaml",
        "\u{FEFF}spec: ../api.json\r\noverlay: decided.json\r\nservice: shop\r\nheaders:\r\n",
    );
    Ran::of(&mut project.bare("approve --config deploy/app.yaml --risk write")).exits(0);
    assert!(project.path("deploy/decided.json").exists());
    Ran::of(&mut project.bare("inspect --config deploy/app.yaml"))
        .says("1 confirm")
        .says("TOOLKILN_SHOP_TOKEN");
    Ran::of(&mut project.bare("call --config deploy/app.yaml list_notes --mock"))
        .exits(0)
        .says(r#"{"status":200,"body":[]}"#);
}

#[test]
fn a_fault_in_the_config_is_shown_in_place_without_any_secret() {
    let project = Project::new(&notes());
    for (config, words, position) in [
        ("timeout: 5", "did you mean `timeout_seconds`?", "1:1"),
        ("budgets:\n  write: {per_minut: 1}", "did you mean `per_minute`?", "2:11"),
        ("confirmation: operater", "did you mean `operator`?", "1:1"),
        ("timeout_seconds: -1", "more than 0", "1:1"),
        ("auth: {type: bearer, token: hunter2}", "did you mean `token_env`?", "1:22"),
        ("auth: {type: bearer, token_env: sk-hunter2}", "not its value", "1:1"),
        ("base_url: https://u:hunter2@example.com", "user name or password", "1:1"),
    ] {
        project.write("config.yaml", config);
        let ran =
            project.run("inspect").exits(2).says(words).says(&format!("config.yaml:{position}"));
        assert!(!ran.err.contains("hunter2"), "{}", ran.err);
    }
}

#[test]
fn an_error_looks_like_a_compilers() {
    let project = Project::new(&json!({}));
    project.write("api.json", "openapi: 3.1.0\npaths:\n  /a: {}\n  /a: {}\n");
    let wanted = "\
error[input::duplicate_key]: duplicate key `/a`
 --> api.json:4:3
  |
4 |   /a: {}
  |   ^^
  |
  = help: it is also on line 3; merge the two, or remove one
";
    assert_eq!(project.run("inspect").exits(2).err, wanted);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let mut spec = notes();
    (0..3000).for_each(|n| spec["paths"][format!("/p{n}")] = json!({"get": {}}));
    let project = Project::new(&spec);
    for line in ["inspect", "inspect --format ir", "review"] {
        let mut child =
            project.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn the_mock_answers_from_examples_and_schemas_through_the_same_gate() {
    let project = Project::new(&json!({}));
    let call = |example: &str, rest: &str| {
        let folder = repository().join("examples").join(example);
        Ran::of(
            project
                .bare(&format!(
                    "call --mock --overlay '{0}/overlay.json' '{0}/openapi.yaml' {rest}",
                    folder.display()
                ))
                .env_remove("TOOLKILN_TEST_TOKEN"),
        )
    };
    assert_eq!(
        call("notes", "list_notes").json()["body"],
        json!([{"id": 7, "text": "Buy oak", "colour": "yellow"}])
    );
    assert_eq!(
        call("shop", "list_refunds").json()["body"][0]["card"],
        json!({"last4": "0000", "pin": "[redacted]"})
    );
    call("notes", r#"create_note --args '{"body": {"text": "a"}}'"#)
        .exits(1)
        .says("confirmation_pending");
    call("notes", r#"delete_note --args '{"id": 1}'"#).exits(1).says("not_offered");
}

#[test]
fn the_example_session_gets_every_answer() {
    let (project, folder) = (Project::new(&json!({})), repository().join("examples/notes"));
    let mut serve = project.bare(&format!("serve '{}/openapi.yaml' --mock", folder.display()));
    let output =
        serve.stdin(std::fs::File::open(folder.join("session.jsonl")).unwrap()).output().unwrap();
    let answers = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success()
            && answers.lines().count() == 4
            && answers.contains("Buy oak")
            && answers.contains("not approved"),
        "{answers}"
    );
}
