//! Commands that are killed, or overtaken, while they write.

use std::process::Stdio;

use serde_json::json;
use toolkiln::config::Config;

use crate::support::{Project, notes};

/// Kills the command as soon as `is_time`, unless it has ended by then.
fn kill_when(project: &Project, line: &str, is_time: impl Fn() -> bool) {
    let mut child = project.command(line).stderr(Stdio::null()).spawn().unwrap();
    while !is_time() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

fn has_staged(project: &Project, folder: &str) -> bool {
    let mut entries = std::fs::read_dir(project.path(folder)).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().starts_with(".toolkiln-"))
}

#[test]
fn a_killed_approval_loses_no_earlier_one_and_holds_up_nobody() {
    let mut spec = notes();
    (0..4).for_each(|n| {
        spec["paths"][format!("/t{n}")] = json!({"post": {"operationId": format!("t{n}")}})
    });
    let project = Project::new(&spec);
    project.ok("approve --name create_note");
    for n in 0..4 {
        let (line, contracts) =
            (format!("approve --name t{n}"), project.read("overlay.contracts.json"));
        kill_when(&project, &line, || match n % 2 {
            0 => has_staged(&project, ""),
            _ => project.read("overlay.contracts.json") != contracts,
        });
        assert_eq!(project.status("create_note"), "confirm");
        project.ok("diff");
        project.write(".toolkiln-turn-left", "{");
        project.ok(&line);
        assert!(!has_staged(&project, ""));
    }
    project.ok("inspect").says("5 confirm");
}

#[test]
fn any_later_emit_finishes_what_a_killed_one_left() {
    let project = Project::new(&notes());
    project.ok("approve --name create_note");
    let emitted = |folder: &str, flags: &str| {
        project.ok(&format!("serve --out {folder} {flags}"));
        project.files(folder)
    };
    let wanted = emitted("clean", "--read-only");
    let manifest =
        |folder: &str| std::fs::read(project.path(folder).join("toolkiln.project.json")).ok();
    for (folder, is_first, is_early) in
        [("a", true, true), ("b", true, false), ("c", false, true), ("d", false, false)]
    {
        if !is_first {
            emitted(folder, "--timeout 5");
        }
        let before = manifest(folder);
        kill_when(&project, &format!("serve --out {folder}"), || match is_early {
            true => has_staged(&project, folder),
            false => manifest(folder) != before,
        });
        assert!(emitted(folder, "--read-only") == wanted, "{folder}");
    }
}

#[test]
fn a_decision_never_overwrites_one_that_came_without_a_turn() {
    let project = Project::new(&notes());
    project.ok("approve --name create_note");
    let (spec, overlay) = (Some(project.path("api.json")), Some(project.path("overlay.json")));
    let (opened, file) =
        toolkiln::Project::open_to_decide(Config { spec, overlay, ..Config::default() }).unwrap();
    project.edit_overlay(|overlay| {
        overlay["rejections"] = json!({"GET /notes": {"reason": "private"}})
    });
    assert_eq!(file.save(&opened.compile().unwrap()).unwrap_err().code, "overlay::changed");
    assert_eq!(project.status("list_notes"), "excluded");
}
