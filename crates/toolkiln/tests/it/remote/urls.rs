//! A description that is a URL.

use super::*;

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
fn a_state_folder_that_cannot_be_written_stops_nothing() {
    let (project, site) = (empty(), Site::new());
    project.write("state", "a file");
    let url = site.put("/api.json", notes());
    run(&project, &format!("inspect {url}")).exits(0).says("no copy is kept").says("list_notes");
}
