//! What servers need of a body beyond its values: order, labels and namespaces.

use serde_json::{Value, json};

use crate::support::{Request, Served, body, single};

fn taking(media_type: &str, schema: Value, encoding: Value) -> Served {
    let mut operation = body(media_type, schema);
    operation["requestBody"]["content"][media_type]["encoding"] = encoding;
    Served::new(&single("POST /a", operation))
}

fn part_names(request: &Request) -> Vec<String> {
    let name = |rest: &str| rest.split('"').next().unwrap().to_owned();
    request.text().split("; name=\"").skip(1).map(name).collect()
}

#[test]
fn parts_go_in_the_order_of_the_schema_and_a_form_has_its_files_last() {
    let schema = json!({"properties": {
        "z": {"type": "object"}, "file": {"type": "string", "format": "binary"}, "a": {"type": "string"},
    }});
    let value = json!({"body": {"more": 1, "a": "", "file": {"base64": "aGk="}, "z": {}}});
    let form = taking("multipart/form-data", schema.clone(), json!({})).sent(value.clone());
    assert_eq!(part_names(&form), ["z", "a", "more", "file"]);
    let related = taking("multipart/related", schema, json!({})).sent(value);
    assert_eq!(part_names(&related), ["z", "file", "a", "more"]);
    let content_type = &related.headers["content-type"];
    assert!(content_type.starts_with("multipart/related; type=\"application/json\"; boundary="));
}

#[test]
fn a_part_is_written_as_the_first_type_that_it_declares() {
    let item = json!({"type": "object", "xml": {"name": "x"}});
    let schema =
        json!({"properties": {"a": {"type": "array", "items": item}, "b": {"type": "string"}}});
    let encoding = json!({"a": {"contentType": "text/xml"}, "b": {"contentType": "application/json, text/plain"}});
    let sent = taking("multipart/form-data", schema, encoding)
        .sent(json!({"body": {"a": [{"k": 1}], "b": "c"}}))
        .text();
    assert!(
        sent.contains(
            "text/xml\r\n\r\n<?xml version=\"1.0\" encoding=\"UTF-8\"?><x><k>1</k></x>\r\n"
        ),
        "{sent}"
    );
    assert!(sent.contains("application/json\r\n\r\n\"c\"\r\n"), "{sent}");
}

#[test]
fn a_list_of_files_under_any_name_is_sent_as_files() {
    let files = json!({"type": "array", "items": {"type": "string", "format": "binary"}});
    let schema = json!({"type": "object", "additionalProperties": files});
    let sent = taking("multipart/form-data", schema, json!({}))
        .sent(json!({"body": {"f": [{"base64": "aGk="}]}}))
        .text();
    assert!(sent.contains("filename=\"f\"") && sent.contains("\r\n\r\nhi\r\n"), "{sent}");
}

#[test]
fn a_null_item_is_no_field() {
    let mut served =
        taking("application/x-www-form-urlencoded", json!({"type": "object"}), json!({}));
    assert_eq!(served.sent(json!({"body": {"a": [1, null, ""]}})).text(), "a=1&a=");
}

#[test]
fn text_is_labelled_as_what_it_is() {
    for (declared, ascii, other) in [
        ("text/plain", "text/plain", "text/plain; charset=utf-8"),
        ("text/csv;charset=latin1", "text/csv;charset=latin1", "text/csv;charset=utf-8"),
        ("text/plain; charset=UTF-16", "text/plain; charset=utf-8", "text/plain; charset=utf-8"),
        ("application/json", "application/json", "application/json"),
    ] {
        let mut served = taking(declared, json!({"type": "string"}), json!({}));
        let label = |text| served.sent(json!({"body": text})).headers["content-type"].clone();
        assert_eq!(["a", "é"].map(label), [ascii, other]);
    }
}

#[test]
fn xml_has_attributes_in_namespaces_text_and_tuples() {
    let named = |name| json!({"xml": {"name": name}});
    let schema = json!({"xml": {"name": "r"}, "properties": {
        "id": {"xml": {"attribute": true, "namespace": "urn:n"}},
        "text": {"xml": {"x-text": true}},
        "pair": {"type": "array", "prefixItems": [named("x"), named("y")]},
        "list": {"type": ["array", "null"], "items": {}},
    }});
    let sent = taking("application/xml", schema, json!({}))
        .sent(json!({"body": {"id": 1, "text": "t", "pair": [2, 3], "list": null}}))
        .text();
    assert!(sent.ends_with(r#"<r xmlns:ns0="urn:n" ns0:id="1">t<x>2</x><y>3</y></r>"#), "{sent}");
}

#[test]
fn xml_that_no_parser_would_read_is_not_sent() {
    let root = json!({"name": "r"});
    let twin = json!({"xml": {"attribute": true, "name": "a"}});
    for (xml, value) in [
        (root.clone(), json!({"a:b": 1})),
        (root.clone(), json!({"xmlns:a": 1})),
        (root.clone(), json!({"d²": 1})),
        (root, json!({"one": 1, "two": 2})),
        (json!({"name": "r", "prefix": "p"}), json!({})),
        (json!({"name": "r", "namespace": "urn:\u{1}"}), json!({})),
        (json!({"name": "r", "nodeType": "none"}), json!({})),
    ] {
        let schema = json!({"xml": xml, "properties": {"one": twin, "two": twin}});
        let refusal = taking("application/xml", schema, json!({})).refusal(json!({"body": value}));
        assert!(refusal.contains("XML"), "{refusal}");
    }
}
