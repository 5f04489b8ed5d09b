//! Descriptions that are URLs, and remote references pinned in a lock.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolkiln::base::Digest;

use crate::support::wsdl::{VALUE, restriction, wsdl};
use crate::support::{Project, Ran, Reply, Upstream, body, document, notes, single};

const SECRET: &str = "made-up-secret-93d1";

/// A web server on loopback. What it was not given is 404.
struct Site {
    url: String,
    pages: Arc<Mutex<HashMap<String, Reply>>>,
    /// The head of each request, in lower case.
    heads: Arc<Mutex<Vec<String>>>,
}

impl Site {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let site = Self { url, pages: Arc::default(), heads: Arc::default() };
        let (pages, heads) = (site.pages.clone(), site.heads.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let page = pages.lock().unwrap().get(head.split(' ').nth(1).unwrap_or("")).cloned();
                heads.lock().unwrap().push(head.to_lowercase());
                if let Reply::Whole { status, headers, body } =
                    page.unwrap_or(Reply::json(404, "{}"))
                {
                    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n");
                    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
                }
            }
        });
        site
    }

    /// Returns the page's URL.
    fn answer(&self, target: &str, reply: Reply) -> String {
        self.pages.lock().unwrap().insert(target.to_owned(), reply);
        format!("{}{target}", self.url)
    }

    fn put(&self, target: &str, content: impl ToString) -> String {
        self.answer(target, Reply::json(200, content))
    }

    fn redirect(&self, target: &str, to: &str) -> String {
        self.answer(target, Reply::json(302, "").with(&format!("location: {to}")))
    }

    fn heads(&self) -> Vec<String> {
        std::mem::take(&mut self.heads.lock().unwrap())
    }

    fn targets(&self) -> Vec<String> {
        self.heads().iter().map(|head| head.split(' ').nth(1).unwrap().to_owned()).collect()
    }

    fn allowed(&self) -> String {
        self.url.replace("http://", "--allow-host ")
    }
}

fn empty() -> Project {
    Project::new(&Value::Null)
}

fn run(project: &Project, line: &str) -> Ran {
    Ran::of(&mut project.bare(line))
}

fn first_row(project: &Project, sources: &str) -> Value {
    run(project, &format!("inspect {sources} --format json")).exits(0).json()["tools"][0].take()
}

#[track_caller]
fn assert_blocked(row: &Value, why: &str) {
    assert!(row["status"] == "blocked" && row["reasons"].to_string().contains(why), "{row}");
}

fn referring_to(target: &str) -> Value {
    single("POST /a", body("application/json", json!({"$ref": target})))
}

fn holding(target: &str) -> Value {
    json!({"type": "object", "properties": {"inner": {"$ref": target}}})
}

fn lock(project: &Project) -> Value {
    serde_json::from_str(&project.read("refs.lock")).unwrap()
}

fn pinned_file(content: &str) -> String {
    format!("refs.lock.files/{}", Digest::of(content).short(64))
}

#[test]
fn a_url_is_fetched_once_kept_by_digest_and_its_approvals_hold() {
    let (project, site, mut spec) = (empty(), Site::new(), notes());
    spec.as_object_mut().unwrap().remove("servers");
    let url = site.put("/v1/openapi.json", &spec);
    site.put("/notes", "[7]");
    let sources = format!("{url} --overlay overlay.json");

    let approved = run(&project, &format!("approve {sources} --name create_note --unattended"));
    assert!(approved.exits(0).err.contains(&format!("fetching {url}")));
    assert_eq!(site.targets(), ["/v1/openapi.json"]);
    let kept = format!("state/descriptions/{}", Digest::of(spec.to_string()).short(64));
    assert_eq!(project.read(&kept), spec.to_string());

    run(&project, &format!("call {sources} create_note --args '{{\"body\": {{}}}}'")).exits(0);
    assert!(site.heads()[1].starts_with("post /notes "));
    run(&project, &format!("serve {sources} --locked")).exits(0).says("serving 2 tools");
    assert_eq!(site.targets().len(), 1);

    spec["info"]["version"] = "2".into();
    site.put("/v1/openapi.json", &spec);
    run(&project, &format!("serve {sources} --locked")).exits(1).says("differs");
    run(&project, &format!("diff {sources}")).exits(0);
    let changed = site.put("/v2.json", referring_to("#/info"));
    run(&project, &format!("diff {changed} --against {url}")).exits(1).says("create_note");
}

#[test]
fn a_server_url_resolves_against_where_the_description_was() {
    let (project, site) = (empty(), Site::new());
    let url = site.redirect("/moved", "/docs/api.json?v=1");
    let open = |server: &str| document(json!({}), json!({"servers": [{"url": server}]}));
    for (spec, server) in [
        (open("/api"), "SITE/api"),
        (open("v2"), "SITE/docs/v2"),
        (open("//api.example/v1"), "http://api.example/v1"),
        (open("https://api.example"), "https://api.example"),
        (open("/{tenant}"), "/{tenant}"),
        (document(json!({}), json!({"servers": []})), "SITE/"),
        (json!({"swagger": "2.0"}), "SITE/"),
        (json!({"swagger": "2.0", "basePath": "/b", "schemes": ["https"]}), "SITE/b"),
        (json!({"swagger": "2.0", "host": "api.example"}), "http://api.example/"),
    ] {
        site.put("/docs/api.json?v=1", &spec);
        let ir = run(&project, &format!("inspect {url} --format ir")).exits(0).json();
        assert_eq!(ir["server"]["value"], server.replace("SITE", &site.url), "{spec}");
    }
}

#[test]
fn a_wsdl_brings_the_schemas_of_its_own_origin_and_is_called_where_it_was_found() {
    let (project, site) = (empty(), Site::new());
    let schema = |content: &str| {
        format!(
            r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:t">{content}</xs:schema>"#
        )
    };
    let include = |location: &str| format!(r#"<xs:include schemaLocation="{location}"/>"#);
    let url =
        site.put("/ws/Pay?wsdl", wsdl(VALUE, &include(&format!("{}/ws/Pay?xsd=1", site.url))));
    site.put("/ws/Pay?xsd=1", schema(&include("?xsd=2")));
    let last = include("Pay?xsd=1") + &restriction("V", "xs:int", "");
    site.put("/ws/Pay?xsd=2", schema(&last));
    let sources = format!("{url} --overlay overlay.json");

    run(&project, &format!("approve {sources} --name it --as read --reason test")).exits(0);
    assert_eq!(site.targets(), ["/ws/pay?wsdl", "/ws/pay?xsd=1", "/ws/pay?xsd=2"]);
    run(&project, &format!("call {sources} it --args '{{\"v\": 3}}' --dry-run"))
        .exits(0)
        .says(&format!("POST {}/ws/Pay\n", site.url));
    run(&project, &format!("validate {sources} --locked")).exits(0);

    // The same WSDL as a file needs a lock, and then no server.
    project.write("pay.wsdl", wsdl(VALUE, &include(&format!("{}/ws/Pay?xsd=1", site.url))));
    assert_blocked(&first_row(&project, "pay.wsdl"), "vendor-refs");
    run(&project, &format!("vendor-refs pay.wsdl --lock refs.lock --record {}", site.allowed()))
        .exits(0)
        .says("2 remote documents pinned");
    site.put("/ws/Pay?xsd=2", schema(&restriction("V", "xs:long", "")));
    site.heads();
    assert_eq!(first_row(&project, "pay.wsdl --refs-lock refs.lock")["status"], "withheld");
    assert!(site.heads().is_empty());

    run(&project, &format!("validate {sources} --locked")).exits(1).says("?xsd=2` differs");
    run(&project, &format!("validate {sources} --locked --refs-lock refs.lock")).exits(0);
}

#[test]
fn a_port_may_be_in_a_wsdl_that_is_yet_to_be_fetched() {
    let (project, site) = (empty(), Site::new());
    site.put("/s?wsdl=1", wsdl("", ""));
    let outer = r#"<definitions xmlns="http://schemas.xmlsoap.org/wsdl/"><import namespace="urn:t" location="?wsdl=1"/></definitions>"#;
    let url = site.put("/s?wsdl", outer);
    assert_eq!(first_row(&project, &format!("{url} --port B"))["operation"], "P/it");
}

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
fn a_page_gets_a_message_that_names_what_to_pass() {
    let (project, site) = (empty(), Site::new());
    for (content, kind, advice) in [
        (
            "<script>SwaggerUIBundle({url: '/openapi.json'})</script>",
            "Swagger UI",
            "SITE/openapi.json",
        ),
        (r#"<redoc spec-url="spec.yaml"></redoc>"#, "ReDoc", "SITE/v1/spec.yaml"),
        (r#"<div id="swagger-ui"></div>"#, "Swagger UI", "/v3/api-docs"),
        ("<form>Sign in</form>", "HTML page", "--fetch-header"),
    ] {
        let url = site.put("/v1/docs", format!("\n<!DOCTYPE html><html>{content}</html>"));
        run(&project, &format!("inspect {url}"))
            .exits(2)
            .says(kind)
            .says(&advice.replace("SITE", &site.url));
    }
    let url = site.put("/api.json", referring_to("/v1/docs"));
    assert_blocked(&first_row(&project, &url), "is an HTML page");
}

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
fn a_state_folder_that_cannot_be_written_stops_nothing() {
    let (project, site) = (empty(), Site::new());
    project.write("state", "a file");
    let url = site.put("/api.json", notes());
    run(&project, &format!("inspect {url}")).exits(0).says("no copy is kept").says("list_notes");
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
