//! What a fetched document may reach and cost.

use super::*;

#[test]
fn a_fetched_document_reaches_no_local_file_and_no_other_origin() {
    let (project, site, other) = (empty(), Site::new(), Site::new());
    project.write("part.json", "{}");
    let path = project.path("part.json").display().to_string();
    for (target, why) in [
        (format!("file://{path}"), "cannot refer to a local file"),
        (path.clone(), "404"),
        ("part.json".to_owned(), "404"),
        (site.redirect("/to-file", &format!("file://{path}")), "not an http or https URL"),
        (other.put("/a.json", "{}"), "vendor-refs"),
        (site.redirect("/away", &format!("{}/a.json", other.url)), "loopback address"),
    ] {
        let url = site.put("/api.json", referring_to(&target));
        assert_blocked(&first_row(&project, &format!("{url} --allow-dir .")), why);
    }
    // A pinned document is no more local than a fresh one.
    project.describe(&referring_to(&site.put("/pinned.json", holding(&format!("file://{path}")))));
    project
        .ok(&format!("vendor-refs --lock refs.lock --record {}", site.allowed()))
        .says("lead nowhere");
    assert_blocked(
        &first_row(&project, "api.json --refs-lock refs.lock --allow-dir ."),
        "local file",
    );
    assert!(other.heads().is_empty());
}

#[test]
fn size_count_redirects_and_time_are_limited() {
    let (project, site) = (empty(), Site::new());
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(&[b' '; 200_000]).unwrap();
    let packed = Reply::of(200, "application/json", packer.finish().unwrap());
    let (endless, silent) =
        (Upstream::new(vec![Reply::Endless]), Upstream::new(vec![Reply::Silence]));
    (0..5).for_each(|n| _ = site.put(&format!("/{n}"), holding(&(n + 1).to_string())));
    let chain = site.put("/chain", referring_to("0"));
    let chain_bytes = referring_to("0").to_string().len() + holding("1").to_string().len();
    for (url, limit, says) in [
        (
            &site.answer("/packed", packed.with("content-encoding: gzip")),
            "max_bytes: 100000",
            "100000 bytes",
        ),
        (&endless.url, "max_bytes: 100000", "fetch.max_bytes"),
        (&chain, &format!("max_bytes: {chain_bytes}"), "/1`: the limit"),
        (&chain, "max_documents: 3", "/2`: the limit of 3 documents"),
        (&silent.url, "timeout_seconds: 0.2", "0.2 seconds"),
        (&site.redirect("/loop", "/loop"), "", "more than 5 times"),
    ] {
        project.write("c.yaml", format!("{{spec: '{url}', fetch: {{{limit}}}}}"));
        run(&project, "inspect --config c.yaml").exits(2).says(says);
        run(&project, "vendor-refs --config c.yaml --lock refs.lock --record").exits(2).says(says);
        assert!(!project.path("refs.lock").exists() && !project.path("refs.lock.files").exists());
    }
}

#[test]
fn a_reference_in_the_form_of_a_windows_share_is_never_opened() {
    let project = empty();
    project.write("a.json", "{}");
    let path = project.path("a.json").display().to_string();
    for share in [format!("\\{}", path.replace('/', "\\")), format!("%2F{path}")] {
        project.describe(&referring_to(&share));
        assert_blocked(&first_row(&project, "api.json --allow-dir ."), "--allow-dir");
    }
}
