//! A disk that is full, as a limit on the size of files makes one.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Client, Era, Person, Project, Ran, Upstream, notes};

const BLOCK: usize = 512;

/// `command`, which can make no file longer than so many blocks.
fn within(blocks: usize, command: &Command) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("ulimit -f {blocks}; exec \"$0\" \"$@\"")]);
    shell.arg(command.get_program()).args(command.get_args()).env_clear();
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(command.get_current_dir().unwrap());
    shell
}

fn unattended() -> (Project, Upstream) {
    let project = Project::new(&notes());
    project.ok("approve --name create_note --unattended");
    (project, Upstream::ok())
}

fn create(project: &Project, api: &Upstream, flags: &str) -> Command {
    project.command(&format!(
        r#"call create_note --args '{{"body": {{}}}}' --base-url {} {flags}"#,
        api.url
    ))
}

fn outcomes(audit: &str) -> Vec<String> {
    let lines = audit.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.map(|line| line["outcome"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_decision_is_saved_whole_or_changes_nothing() {
    let (project, _) = unattended();
    let before = project.files("");
    // Two blocks hold the overlay, and not the contracts beside it.
    for blocks in [0, 2] {
        let mut approve = within(blocks, &project.command("approve --name delete_note"));
        Ran::of(&mut approve).exits(2).says("cannot write").says("File too large");
        assert_eq!(project.files(""), before);
    }
    project.ok("approve --name delete_note");
}

#[test]
fn an_emit_changes_nothing() {
    let (project, _) = unattended();
    let emit = |blocks| Ran::of(&mut within(blocks, &project.command("serve --out out")));
    for blocks in [0, 64] {
        emit(blocks).exits(2).says("cannot write");
        assert!(!project.path("out").exists());
    }
    project.ok("serve --out out");
    let before = project.files("out");
    project.ok("approve --name delete_note");
    emit(8).exits(2).says("cannot write");
    assert_eq!(project.files("out"), before);
}

#[test]
fn a_change_that_the_store_cannot_record_is_not_sent_and_spends_nothing() {
    let (project, api) = unattended();
    project.write("config.yaml", "budgets: {write: {per_day: 12}}");
    Ran::of(&mut within(8, &create(&project, &api, ""))).exits(1).says("room on their disk");
    Ran::of(&mut create(&project, &api, "")).exits(0);

    // The store's log grows with each call, and meets the limit long before the audit file does.
    let serve = project.command(&format!("serve --base-url {}", api.url));
    let mut full = Client::start(within(80, &serve), Era::Legacy, Person::Absent);
    let refused = (0..11)
        .filter(|_| full.call("create_note", json!({"body": {}}))["error"] == "not_configured")
        .count();
    assert!(refused > 0 && api.take().len() == 12 - refused, "{refused}");
    assert_eq!(full.call("list_notes", json!({}))["status"], 200);
    let outcomes = outcomes(&project.read("state/audit.jsonl"));
    let count = |wanted: &str| outcomes.iter().filter(|it| *it == wanted).count();
    assert_eq!(
        (count("ok"), count("not_configured"), count("sent")),
        (12 - refused, refused + 1, 0)
    );

    let mut roomy = project.serve(&api);
    let made = (0..12).filter(|_| roomy.call("create_note", json!({"body": {}}))["status"] == 200);
    assert_eq!(made.count(), refused);
}

#[test]
fn a_line_that_does_not_fit_leaves_no_part_of_itself() {
    let (project, api) = unattended();
    let earlier = format!("{{\"outcome\":\"earlier\"}}{}\n", " ".repeat(400 * BLOCK - 60));
    project.write("audit.jsonl", &earlier);
    let call = create(&project, &api, "--audit audit.jsonl");
    Ran::of(&mut within(400, &call)).exits(1).says("audit.jsonl").says("Nothing was sent");
    assert!(project.read("audit.jsonl") == earlier && api.take().is_empty());
    let read =
        project.command(&format!("call list_notes --audit audit.jsonl --base-url {}", api.url));
    Ran::of(&mut within(400, &read)).exits(0).says("warning: cannot write");
    Ran::of(&mut create(&project, &api, "--audit audit.jsonl")).exits(0);
    assert_eq!(outcomes(&project.read("audit.jsonl")), ["earlier", "ok"]);
}

#[test]
fn a_line_that_a_crash_cut_short_does_not_swallow_the_next() {
    let (project, api) = unattended();
    project.write("audit.jsonl", r#"{"version":1,"ti"#);
    Ran::of(&mut create(&project, &api, "--audit audit.jsonl")).exits(0);
    assert_eq!(outcomes(project.read("audit.jsonl").split_once('\n').unwrap().1), ["ok"]);
}

#[test]
fn output_that_is_lost_is_a_failure_that_says_what_was_done() {
    let (project, api) = unattended();
    for (command, words) in [
        (project.command("generate"), "cannot write the output"),
        (create(&project, &api, ""), "do not repeat"),
    ] {
        let mut command = within(400, &command);
        let full = std::fs::File::options().append(true).create(true).open(project.path("full"));
        let full = full.unwrap();
        full.set_len(400 * BLOCK as u64).unwrap();
        Ran::of(command.stdout(full)).exits(2).says(words);
    }
    assert_eq!(api.take().len(), 1);
}

#[test]
fn a_server_that_cannot_answer_says_why() {
    let project = Project::new(&notes());
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let opening = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    project.write("opening", format!("{opening}\n"));
    project.write("full", vec![0; 400 * BLOCK]);
    let ended = within(400, &project.command("serve --mock"))
        .stdin(std::fs::File::open(project.path("opening")).unwrap())
        .stdout(std::fs::File::options().append(true).open(project.path("full")).unwrap())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert_eq!(ended.status.code(), Some(1), "{said}");
    assert!(said.contains("cannot write to standard output: File too large"), "{said}");
}
