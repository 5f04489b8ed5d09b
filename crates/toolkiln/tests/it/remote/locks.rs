//! Remote references, pinned in a lock.

use super::*;

#[test]
fn a_failed_update_counts_each_document_once() {
    let site = Site::new();
    site.put("/b.json", "{}");
    let project = Project::new(&referring_to(&site.put("/a.json", holding("b.json"))));
    let update = format!("vendor-refs --lock refs.lock --update {}", site.allowed());
    project.ok(&update);
    site.answer("/b.json", Reply::json(503, ""));
    project
        .run(&update)
        .exits(1)
        .says("1 of 2 remote documents failed; 1 pinned, 1 left as pinned before\n");
    site.put("/a.json", holding("absent.json"));
    project.run(&update).exits(1).says("1 of 2 remote documents failed; 1 pinned\n");
}

#[test]
fn references_are_pinned_transitively_and_only_on_request() {
    let site = Site::new();
    let url = site.redirect("/latest.json", "/v3/a.json");
    site.put(
        "/v3/a.json",
        json!({"A": holding("../shared/b.yaml"), "Unused": holding("never.json")}),
    );
    site.put("/shared/b.yaml", "type: string\r\nenum: [deep]\r\n");
    let project = Project::new(&referring_to(&format!("{url}#/A")));
    let vendor = format!("vendor-refs --lock refs.lock {}", site.allowed());

    project.run(&vendor).exits(1).says("does not name").says("--record");
    project
        .run("vendor-refs --lock other.lock --record")
        .exits(1)
        .says("loopback")
        .says(&site.allowed());
    project.run("inspect --refs-lock refs.lock").exits(2).says("does not exist");
    assert!(site.heads().is_empty());

    let done = project.ok(&format!("{vendor} --record")).says("--refs-lock refs.lock");
    assert!(done.out.is_empty() && done.err.contains(&format!("fetching {url}")));
    assert_eq!(site.targets(), ["/latest.json", "/v3/a.json", "/shared/b.yaml"]);
    let schema = toolkiln::contracts::schema("lock").unwrap();
    assert!(jsonschema::is_valid(&schema, &lock(&project)));
    assert_eq!(
        lock(&project)["references"][&url]["redirected_to"],
        format!("{}/v3/a.json", site.url)
    );
    assert!(project.read("refs.lock.files/.gitattributes").contains("* -text"));

    // The lock and its folder work from anywhere, with no server.
    let moved = Project::new(&referring_to(&format!("{url}#/A")));
    for name in ["refs.lock", "refs.lock.files"] {
        fs::rename(project.path(name), moved.path(name)).unwrap();
    }
    moved.ok("approve --name it --anonymous --refs-lock refs.lock");
    moved.ok("generate --refs-lock refs.lock").says("deep");
    moved.write("config.yaml", "refs_lock: refs.lock");
    moved.ok("validate --locked");
    moved.ok("vendor-refs").says("2 remote documents pinned");
    assert!(site.heads().is_empty());

    moved.write("refs.lock", r#"{"version": 2}"#);
    moved.run("inspect").exits(2).says("version 2");
    moved.write(
        "refs.lock",
        json!({"version": 1, "references": {"file:///a": {"digest": Digest::of("")}}}).to_string(),
    );
    moved.run("inspect").exits(2).says("only http and https");
}

#[test]
fn a_pin_moves_only_on_update_and_a_mismatch_is_reported() {
    let site = Site::new();
    let (first, second) = (holding("b.json").to_string(), r#"{"type": "string"}"#);
    let url = site.put("/a.json", &first);
    site.put("/b.json", "{}");
    let project = Project::new(&referring_to(&url));
    let vendor = |flag: &str| {
        project.run(&format!("vendor-refs --lock refs.lock {flag} {}", site.allowed()))
    };
    vendor("--record").exits(0);
    project.ok("approve --name it --anonymous --refs-lock refs.lock");
    let recorded = project.read("refs.lock");

    project.write(&pinned_file(&first), second);
    project
        .run("inspect --refs-lock refs.lock")
        .exits(2)
        .says("does not match its digest")
        .says(&url);
    vendor("").exits(0).says(&format!("restored {url}"));
    fs::remove_file(project.path(&pinned_file(&first))).unwrap();
    project.run("serve --refs-lock refs.lock").exits(2).says("cannot be read");

    site.put("/a.json", second);
    for flag in ["", "--record"] {
        vendor(flag).exits(1).says("the lock pins").says("--update");
    }
    site.answer("/a.json", Reply::json(503, ""));
    vendor("--update").exits(1).says("503");
    assert_eq!(project.read("refs.lock"), recorded);

    site.put("/a.json", second);
    project.write("refs.lock.files/NOTES", "not toolkiln's");
    vendor("--update").exits(0).says(&format!("changed {url}")).says("dropped");
    assert_eq!(lock(&project)["references"], json!({url: {"digest": Digest::of(second)}}));
    assert!(
        !project.path(&pinned_file("{}")).exists()
            && project.path("refs.lock.files/NOTES").exists()
    );
    project.run("diff --refs-lock refs.lock").exits(1);
}

#[test]
fn a_schema_that_has_the_url_as_its_id_is_not_fetched() {
    let site = Site::new();
    let id = format!("{}/own", site.url);
    let mut spec = referring_to(&id);
    spec["components"] = json!({"schemas": {"Own": {"$id": id, "type": "object"}}});
    Project::new(&spec)
        .ok(&format!("vendor-refs --lock refs.lock --record {}", site.allowed()))
        .says("needs no remote document");
    assert!(site.heads().is_empty());
}

#[cfg(unix)]
#[test]
fn a_lock_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::new();
    let project = Project::new(&referring_to(&site.put("/a.json", "{}")));
    project.write("refs.lock", r#"{"version": 1}"#);
    fs::set_permissions(project.path("refs.lock"), fs::Permissions::from_mode(0o600)).unwrap();
    project.ok(&format!("vendor-refs --lock refs.lock --record {}", site.allowed()));
    assert_eq!(lock(&project)["references"].as_object().unwrap().len(), 1);
    let mode = fs::metadata(project.path("refs.lock")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}
