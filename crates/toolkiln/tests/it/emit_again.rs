//! What an emitted project says of where it came from, and what changes under it.

use serde_json::{Value, json};
use toolkiln::base::Digest;

use crate::support::{Project, Reply, TOKEN, Upstream, body, document, notes, run, single};

fn readme_command(project: &Project, folder: &str) -> String {
    let readme = project.read(&format!("{folder}/README.md"));
    readme.lines().find(|line| line.ends_with(" --out DIR")).unwrap().to_owned()
}

fn edit_manifest(project: &Project, change: impl FnOnce(&mut Value)) {
    let mut manifest = project.read("out/toolkiln.project.json").parse().unwrap();
    change(&mut manifest);
    project.write("out/toolkiln.project.json", manifest.to_string());
}

#[test]
fn the_readmes_command_emits_the_same_project() {
    let project = Project::new(&notes());
    project.ok("reject --name list_notes --reason no");
    project.write("my config.yaml", "timeout_seconds: 7");
    let overlay = project.path("overlay.json").canonicalize().unwrap();
    let flags = format!("--overlay {} --config 'my config.yaml'", overlay.display());
    run(&project, &format!("serve --out out --read-only --surface flat api.json {flags}")).exits(0);
    let command = readme_command(&project, "out");
    assert_eq!(
        command,
        "toolkiln serve api.json --surface flat --overlay overlay.json --config 'my config.yaml' --read-only --out DIR"
    );
    run(&project, &command.replace("toolkiln ", "").replace("DIR", "out")).says("0 files written");
}

#[test]
fn the_readmes_command_holds_no_secret_and_no_absolute_path() {
    let (project, other) = (Project::new(&notes()), Project::new(&notes()));
    other.ok("approve --name create_note");
    let site = Upstream::new(vec![Reply::json(200, notes())]);
    let url = site.url.replace("//", &format!("//me:{TOKEN}@"));
    let overlay = other.path("overlay.json").display().to_string();
    let flags = format!("--overlay {overlay} --fetch-header 'X-Docs: {TOKEN}'");
    run(&project, &format!("serve {url}/a?token={TOKEN} --out out {flags}")).exits(0);
    assert_eq!(
        readme_command(&project, "out"),
        format!(
            "toolkiln serve '{}/a?token=REDACTED' --overlay path/to/overlay.json --fetch-header 'X-Docs: VALUE' --out DIR",
            site.url
        )
    );
    assert!(project.files("out").values().all(|it| !it.contains(TOKEN) && !it.contains(&overlay)));
}

#[test]
fn an_overlay_or_config_is_not_dropped_by_emitting_again() {
    let project = Project::new(&notes());
    project.ok("reject --name list_notes --reason no");
    project.write("config.yaml", "exclude: ['GET /*']");
    project.ok("serve --out out");
    let before = project.files("out");
    let again = |flags: &str| run(&project, &format!("serve api.json --out out {flags}"));
    again("--config config.yaml").exits(2).says("the overlay `overlay.json`");
    again("--overlay overlay.json").exits(2).says("the config `config.yaml`");
    assert_eq!(project.files("out"), before);

    project.write("both.yaml", "overlay: overlay.json");
    again("--config both.yaml").exits(0).says("with 0 tools");
    edit_manifest(&project, |manifest| manifest["emitted_with"] = json!({}));
    again("").exits(0).says("with 1 tool");
}

#[test]
fn an_upgrade_renews_a_cargo_lock_only_if_it_never_changed() {
    let project = Project::new(&notes());
    project.ok("serve --out out");
    let current = project.read("out/Cargo.lock");
    for (present, wanted) in [("older", current.as_str()), ("mine", "mine")] {
        edit_manifest(&project, |manifest| manifest["lock"] = json!(Digest::of("older")));
        project.write("out/Cargo.lock", present);
        let said = project.ok("serve --out out").err;
        assert_eq!(said.contains("Cargo.lock is yours"), present == "mine");
        assert_eq!(project.read("out/Cargo.lock"), wanted);
    }
    assert!(!project.ok("serve --out out").err.contains("Cargo.lock"));
}

#[test]
fn an_approval_that_no_longer_holds_is_named_with_its_cause() {
    let post = |name: &str, schema: Value| {
        let mut operation = body("application/json", schema);
        operation["operationId"] = name.into();
        json!({"post": operation})
    };
    let mut api = document(json!({}), json!({}));
    for name in ["same", "changed", "broken", "gone", "unapproved"] {
        api["paths"][format!("/{name}")] = post(name, json!({"type": "string"}));
    }
    let project = Project::new(&api);
    project.ok("approve --name same --name changed --name broken --name gone --anonymous");
    assert!(!project.ok("serve --mock").err.contains("warning"));

    api["paths"]["/changed"] = post("changed", json!({"type": "integer"}));
    api["paths"]["/broken"] = post("broken", json!({"$ref": "#/nowhere"}));
    api["paths"].as_object_mut().unwrap().remove("/gone");
    project.describe(&api);
    for line in ["serve --mock", "serve --out out"] {
        let ran = project
            .ok(line)
            .says("`changed` is not offered: changed after approval")
            .says("`broken` is not offered: `#/nowhere`")
            .says("`gone` is not offered: approved, but no longer in the description")
            .says("toolkiln diff");
        assert_eq!(ran.err.matches("overlay::lapsed").count(), 3, "{ran:?}");
    }
}

#[test]
fn the_readmes_own_tool_calls_a_tool_that_is_offered() {
    let readme = |project: &Project| {
        project.ok("serve --out out");
        project.read("out/README.md")
    };
    let read = readme(&Project::new(&notes()));
    assert!(read.contains("api.call(\"list_notes\"") && read.contains(".read_only()"));
    let project = Project::new(&single("POST /a", json!({})));
    assert!(!readme(&project).contains("api.call("));
    project.ok("approve --name it --anonymous");
    let write = readme(&project);
    assert!(write.contains("api.call(\"it\"") && !write.contains(".read_only()"));
}

#[test]
fn a_command_that_needs_a_description_says_what_a_folder_is() {
    let project = Project::new(&notes());
    project.ok("serve --out out");
    for line in
        ["inspect out", "call out list_notes", "serve out --out b", "vendor-refs out --lock l"]
    {
        run(&project, line).exits(2).says("`out` is an emitted project").says("its README");
    }
    run(&project, "inspect out/src").exits(2).says("`out/src` is a folder");
}

#[test]
fn a_team_is_not_dropped_by_emitting_again() {
    let project = Project::new(&notes());
    let team = crate::support::site::team(&[("bot", "reader")]);
    project.write("team.yaml", team.to_string());
    project.write("config.yaml", "{}");
    project.ok("serve --out out --team team.yaml");
    let before = project.files("out");
    project.run("serve --out out").exits(2).says("emit::dropped").says("add --team");
    project.write("config.yaml", json!({"team": team}).to_string());
    project.run("serve --out out").exits(2).says("the team in `team.yaml`");
    project.write("team.yaml", "{}");
    project.run("serve --out out --team team.yaml").exits(2).says("`api_keys`");
    assert_eq!(project.files("out"), before);

    edit_manifest(&project, |manifest| manifest["emitted_with"]["team"] = Value::Null);
    project.ok("serve --out out");
    project.ok("serve --out out");
    project.write("config.yaml", "{}");
    project.run("serve --out out").exits(2).says("the team in `config.yaml`");
}

#[test]
fn a_project_that_an_emit_left_unfinished_says_so() {
    let project = Project::new(&notes());
    for path in ["compiled/surface.json", "src/custom.rs", "toolkiln.project.json"] {
        project.ok("serve --out out");
        project.write("out/.toolkiln-staged", "");
        std::fs::remove_file(project.path(&format!("out/{path}"))).unwrap();
        run(&project, "serve out").exits(2).says("interrupted").says("emit again");
    }
}

#[cfg(unix)]
#[test]
fn no_emit_takes_its_turn_while_a_project_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let is_free = || std::fs::File::open(folder.path()).unwrap().try_lock().is_ok();
    assert!(!toolkiln_disk::Turn::between(folder.path(), is_free));
}

#[cfg(unix)]
#[test]
fn a_new_folder_is_locked_and_stays_only_with_something_in_it() {
    use std::fs::{self, File};

    use toolkiln_disk::Turn;

    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("a/b");
    let first = Turn::take_making(&folder);
    assert!(File::open(&folder).unwrap().try_lock().is_err());
    drop(first);
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);

    let first = Turn::take_making(&folder);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let second = Turn::take_making(&folder);
            assert!(File::open(&folder).unwrap().try_lock().is_err());
            second.stage_generated("file", "text").unwrap().commit().unwrap();
        });
        drop(first);
    });
    assert!(folder.join("file").is_file());
}

#[test]
fn first_emits_at_once_leave_a_whole_project() {
    let project = Project::new(&notes());
    for folder in ["a/out", "b/out", "c/out"] {
        std::thread::scope(|scope| {
            for layout in ["flat", "search", "flat", "search"] {
                let project = &project;
                scope
                    .spawn(move || project.ok(&format!("serve --out {folder} --surface {layout}")));
            }
        });
        project.ok(&format!("serve --out {folder}"));
    }
}
