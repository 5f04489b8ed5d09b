//! Where a fetch header or the secret in a URL goes.

use super::*;

#[test]
fn a_header_goes_only_to_the_descriptions_own_origin() {
    let (mut project, site, other) = (empty(), Site::new(), Site::new());
    project.env.push(("DOCS_KEY", SECRET.into()));
    site.put("/api.json", referring_to("a.json"));
    site.redirect("/a.json", &other.redirect("/bounce", &format!("{}/back.json", site.url)));
    site.put("/back.json", holding(&other.put("/b.json", "{}")));
    let url = site.redirect("/start", "/api.json");
    project.write(
        "deploy/c.yaml",
        format!(
            "spec: {url}\nrefs_lock: refs.lock\nfetch:\n  headers: {{X-Key: {{env: DOCS_KEY}}}}"
        ),
    );
    for sources in [
        format!("{url} --lock refs.lock --fetch-header 'X-Key: {SECRET}'"),
        format!("{url} --lock refs.lock --fetch-header-env 'X-Key: DOCS_KEY'"),
        "--config deploy/c.yaml".to_owned(),
    ] {
        let done =
            run(&project, &format!("vendor-refs {sources} --update {}", other.allowed())).exits(0);
        let carried =
            |site: &Site| site.heads().iter().map(|it| it.contains(SECRET)).collect::<Vec<_>>();
        assert_eq!(
            (carried(&site), carried(&other)),
            (vec![true, true, true, false], vec![false; 2])
        );
        assert!(!format!("{done:?}{}", lock(&project)).contains(SECRET), "{done:?}");
    }
    assert_eq!(project.read("deploy/refs.lock"), project.read("refs.lock"));

    // Neither another version of the description nor the API is given it.
    let old = other.put("/old.json", notes());
    run(&project, &format!("diff --config deploy/c.yaml --against {old}")).exits(1);
    let api = Upstream::ok();
    let url = site.put("/notes.json", notes());
    run(&project, &format!("call {url} list_notes --config deploy/c.yaml --base-url {}", api.url))
        .exits(0);
    assert!(!other.heads()[0].contains(SECRET) && api.take()[0].header("x-key").is_none());

    run(&project, &format!("inspect {url} --fetch-header-env 'X-Key: UNSET'"))
        .exits(2)
        .says("UNSET is not set");
    let locked = site.answer("/locked", Reply::json(401, SECRET));
    let refused =
        run(&project, &format!("inspect {locked}")).exits(2).says("401").says("--fetch-header");
    assert!(!refused.err.contains(SECRET));
}

#[test]
fn no_secret_of_a_url_is_shown_or_stored() {
    let (project, site) = (empty(), Site::new());
    site.put(
        &format!("/api.json?v=1&api_key={SECRET}"),
        referring_to(&format!("a.json?sig={SECRET}")),
    );
    site.redirect(
        &format!("/a.json?sig={SECRET}"),
        &site.put(&format!("/b.json?odd={SECRET}"), "{}"),
    );
    let with_user = site.url.replace("//", &format!("//me:{SECRET}@"));
    let url = format!("'{with_user}/api.json?v=1&api_key={SECRET}'");

    let mut seen =
        run(&project, &format!("vendor-refs {url} --lock refs.lock --record")).exits(0).err;
    let basic = "authorization: basic bwu6bwfkzs11cc1zzwnyzxqtotnkmq==";
    assert_eq!(site.heads().iter().filter(|head| head.contains(basic)).count(), 3);
    for verb in
        ["approve --name it --anonymous", "inspect", "inspect --format ir", "review", "generate"]
    {
        let done = run(&project, &format!("{verb} {url} --overlay o.json --refs-lock refs.lock"));
        seen += &format!("{:?}", done.exits(0));
    }
    project.write("c.yaml", format!("{{spec: {url}, typo: 1}}"));
    for unusable in [
        format!("{with_user}/absent?token={SECRET}"),
        format!("http://me:{SECRET}/x@127.0.0.1/"),
        format!("me:{SECRET}@127.0.0.1:9/api.json"),
        format!("ftp://me:{SECRET}@127.0.0.1/"),
        format!("{url} --fetch-header {SECRET}"),
        "--config c.yaml".to_owned(),
    ] {
        seen += &run(&project, &format!("inspect {unusable}")).exits(2).err;
    }
    project.describe(&referring_to(&format!("{with_user}/a.json?sig={SECRET}")));
    seen += &project.ok("inspect --format json").out;
    seen.extend(["refs.lock", "o.json", "o.contracts.json"].map(|name| project.read(name)));
    assert!(seen.contains("?v=1&api_key=REDACTED") && !seen.contains(SECRET), "{seen}");
}

#[test]
fn references_that_differ_only_in_a_secret_each_get_their_own_bytes() {
    let (project, site) = (empty(), Site::new());
    let target = |key: &str| format!("/s?key={SECRET}-{key}");
    let [customer, invoice] =
        ["customer", "invoice"].map(|key| site.put(&target(key), json!({"enum": [key]})));
    let both = |first: &str, second: &str| {
        let post = |url| json!({"post": body("application/json", json!({"$ref": url}))});
        document(json!({"/a": post(first), "/b": post(second)}), json!({}))
    };
    let values = |sources: &str| {
        let sources = format!("{sources} --overlay o.json");
        run(&project, &format!("approve {sources} --risk write --anonymous")).exits(0);
        ["post_a", "post_b"].map(|tool| {
            let takes = |value: &&str| {
                let call =
                    format!("call {sources} {tool} --dry-run --args '{}'", json!({"body": value}));
                run(&project, &call).code == 0
            };
            ["customer", "invoice"].into_iter().filter(takes).collect::<String>()
        })
    };
    let vendor = format!("vendor-refs --lock refs.lock --record {}", site.allowed());

    // The pin of one value never stands in for another.
    project.describe(&referring_to(&customer));
    project.ok(&vendor);
    project.describe(&referring_to(&invoice));
    assert_blocked(&first_row(&project, "api.json --refs-lock refs.lock"), "not pinned");

    project.describe(&both(&invoice, &customer));
    let said = project.ok(&vendor).says("2 remote documents pinned").err;
    assert_eq!(values("api.json --refs-lock refs.lock"), ["invoice", "customer"]);
    // Nor does the description itself stand in for them.
    let url = site.put(&target("api"), both(&customer, &invoice));
    assert_eq!(values(&url), ["customer", "invoice"]);
    let stored = ["refs.lock", "o.json", "o.contracts.json"].map(|name| project.read(name));
    assert!(!(said + &stored.concat()).contains(SECRET));

    // A new token for the description is no change to it.
    let url = site.put(&target("rotated"), both(&customer, &invoice));
    run(&project, &format!("validate {url} --overlay o.json --locked")).exits(0);
}

#[test]
fn another_origin_cannot_choose_what_is_fetched_with_the_header() {
    let (own, other, project) = (Site::new(), Site::new(), empty());
    let chosen = own.put("/chosen.json", json!({"type": "string"}));
    let theirs = other.put("/theirs.json", holding(&chosen));
    let url = own.put("/api.json", referring_to(&theirs));
    let flags = format!("--fetch-header 'X-Key: {SECRET}' {}", other.allowed());
    run(&project, &format!("vendor-refs {url} --lock refs.lock --record {flags}")).exits(0);
    let sent: Vec<_> = own.heads().iter().map(|head| head.contains(SECRET)).collect();
    assert_eq!(sent, [true, false]);
}
