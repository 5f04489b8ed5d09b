//! Guided set-up, with a person at a pseudo-terminal.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rexpect::process::{Signal, WaitStatus};
use rexpect::session::{PtySession, spawn_command};
use signal_hook::consts::SIGINT;

use super::*;

/// Waits for each text to be shown, and types the line after it.
#[track_caller]
fn talk(project: &Project, line: &str, dialogue: &[(&str, &str)]) -> PtySession {
    let mut terminal = spawn_command(project.bare(line), Some(60_000)).unwrap();
    for (shown, typed) in dialogue {
        terminal.exp_string(shown).unwrap();
        terminal.send_line(typed).unwrap();
    }
    terminal
}

#[track_caller]
fn ends(mut terminal: PtySession, code: i32) -> String {
    let rest = terminal.exp_eof().unwrap();
    let status = terminal.process().wait().unwrap();
    assert!(matches!(status, WaitStatus::Exited(_, got) if got == code), "{status:?} {rest}");
    rest
}

#[test]
fn no_arguments_leads_through_every_question() {
    let mut spec = notes();
    spec["servers"] = Value::Null;
    spec["paths"]["/refunds"] = json!({"post": {"operationId": "refundPayment"}});
    let project = Project::new(&spec);
    let mut terminal = talk(
        &project,
        "",
        &[
            ("File or URL:", "missing.json"),
            ("cannot read", "'api.json'"),
            ("has 4 operations", "9"),
            ("a number from 1 to 3", "full"),
            ("POST /refunds", ""),
            ("DELETE /notes/{id}", "y"),
            ("TOOLKILN_TEST_TOKEN", "bearer"),
            ("variable's name", TOKEN),
            ("not its value", "NOTES_TOKEN"),
            ("Its URL", "http://127.0.0.1:9/v1"),
        ],
    );
    terminal.exp_string("Write toolkiln.yaml").unwrap();
    assert_untouched(&project);
    terminal.send_line("y").unwrap();
    let printed = ends(terminal, 0);
    assert_eq!(
        standing(&project, "toolkiln.yaml"),
        "read:enabled write:confirm destructive:confirm financial:withheld"
    );
    let config = project.read("toolkiln.yaml");
    assert!(config.contains("NOTES_TOKEN") && config.contains("127.0.0.1:9/v1"), "{config}");
    assert_repeatable(&project, &printed);
}

#[test]
fn a_url_is_fetched_once_with_the_header_that_it_asks_for() {
    let mut project = Project::new(&Value::Null);
    project.env.push(("DOCS_AUTH", TOKEN.into()));
    let mut spec = notes();
    spec["servers"] = Value::Null;
    let api = Upstream::new(vec![Reply::json(401, "{}"), Reply::json(200, spec)]);
    let url = format!("{}/openapi.json?v=1&w=2", api.url);
    let dialogue = [
        ("File or URL:", url.as_str()),
        ("[Authorization]", ""),
        ("variable's name", "DOCS_AUTH"),
        ("agent do?", "standard"),
        ("authenticate?", ""),
        ("Calls go to http://127.0.0.1", "y"),
    ];
    let printed = ends(talk(&project, "init", &dialogue), 0);
    let fetches = api.take();
    let sent: Vec<_> = fetches.iter().map(|it| it.header("authorization")).collect();
    assert_eq!(sent, [None, Some(TOKEN)]);
    assert!(project.read("toolkiln.yaml").contains(&url));
    assert!(!written(&project).concat().contains(TOKEN));
    assert_repeatable(&project, &printed);
    assert!(project.read(".mcp.json").contains("${DOCS_AUTH:-}"));
}

#[test]
fn a_no_ctrl_c_and_ctrl_d_leave_nothing() {
    // A child inherits a signal that is ignored, as in a background job, and not one that is handled.
    signal_hook::flag::register_conditional_default(SIGINT, Arc::new(AtomicBool::new(true)))
        .unwrap();
    let project = Project::new(&notes());
    let at_the_end = || {
        let answers = [("agent do?", "2"), ("authenticate?", "")];
        let mut terminal = talk(&project, "init api.json --dir new/folder", &answers);
        terminal.exp_string("[y/N]").unwrap();
        terminal
    };
    let mut terminal = at_the_end();
    terminal.send_line("").unwrap();
    assert!(ends(terminal, 1).contains("Nothing was written"));

    let mut terminal = at_the_end();
    terminal.send_control('d').unwrap();
    assert!(ends(terminal, 2).contains("nothing was written"));

    let mut terminal = at_the_end();
    terminal.send_control('c').unwrap();
    terminal.exp_eof().unwrap();
    let status = terminal.process().wait().unwrap();
    assert!(matches!(status, WaitStatus::Signaled(_, Signal::SIGINT, _)), "{status:?}");
    assert_untouched(&project);
}

#[test]
fn soap_is_classified_one_operation_at_a_time() {
    let project = ledger();
    let dialogue = [
        ("classify them?", "each"),
        ("get_account [read]", ""),
        ("pay_invoice [financial]", "unknown"),
        ("a class is", "destructive"),
        ("agent do?", "3"),
        ("Approve 1 destructive tool?", "y"),
        ("authenticate?", "username-token"),
        ("[TOOLKILN_LEDGER_LOGIN]", ""),
        ("Write toolkiln.yaml", "y"),
    ];
    let printed = ends(talk(&project, "init api.json", &dialogue), 0);
    assert_eq!(standing(&project, "toolkiln.yaml"), "read:enabled destructive:confirm");
    assert_repeatable(&project, &printed);
}

#[test]
fn it_asks_before_it_reads_other_files_or_replaces_any() {
    let project = Project::new(&single("GET /x", json!({"parameters": [{"$ref": "p.json"}]})));
    project.write("p.json", r#"{"name": "q", "in": "query", "schema": {"type": "string"}}"#);
    project.write("toolkiln.yaml", "mine");
    let line = "init api.json --access read-only --auth none";
    let elsewhere =
        [("is there already", ""), ("Folder:", "sub"), ("other files", ""), ("Write sub/", "y")];
    ends(talk(&project, line, &elsewhere), 0);
    assert_eq!(standing(&project, "sub/toolkiln.yaml"), "read:enabled");
    assert_eq!(project.read("toolkiln.yaml"), "mine");

    let replace = [("is there already", "replace"), ("other files", ""), ("Replace toolk", "y")];
    ends(talk(&project, line, &replace), 0);
    assert_eq!(standing(&project, "toolkiln.yaml"), "read:enabled");
}

#[test]
fn what_changes_while_the_last_question_is_open_is_neither_approved_nor_overwritten() {
    let project = Project::new(&notes());
    let at_the_end = || {
        let mut terminal = talk(&project, "init api.json --access standard --auth declared", &[]);
        terminal.exp_string("[y/N]").unwrap();
        terminal
    };
    let (mut first, mut second) = (at_the_end(), at_the_end());
    project.write("api.json", project.read("api.json").replace("Create a note", "Post it"));
    first.send_line("y").unwrap();
    ends(first, 0);
    assert!(standing(&project, "toolkiln.yaml").contains("write:withheld"));
    second.send_line("y").unwrap();
    assert!(ends(second, 2).contains("is there already"));
}
