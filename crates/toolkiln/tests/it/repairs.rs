//! Descriptions that break their standard, but whose requests can still be sent as they are meant.

use serde_json::{Value, json};

use crate::support::{Project, Served, body, document, single};

fn swagger(parameters: Value) -> Value {
    let paths = json!({"/a": {"post": {"operationId": "it", "parameters": parameters}}});
    let definitions = json!({"Pet": {"type": "object", "required": ["name"]}, "pet.json": {}});
    document(
        paths,
        json!({"openapi": null, "servers": null, "swagger": "2.0", "definitions": definitions}),
    )
}

#[test]
fn the_caller_names_a_part_that_the_schema_does_not() {
    let file = json!({"type": "string", "format": "binary"});
    let upload = single("POST /a", body("multipart/form-data", file.clone()));
    Project::new(&upload).run("validate").says("names no part");
    let mut served = Served::new(&upload);
    let sent = served.sent(json!({"body": {"file": {"base64": "aGk=", "filename": "a"}}})).text();
    assert!(
        sent.contains("name=\"file\"; filename=\"a\"") && sent.contains("\r\nhi\r\n"),
        "{sent}"
    );
    for wrong in [json!({}), json!({"file": "hi"}), json!({"base64": "aGk="})] {
        served.refusal(json!({"body": wrong}));
    }

    let list = json!({"type": "array", "items": {"type": "string"}});
    let mut columns = body("multipart/form-data", list.clone());
    columns["requestBody"]["content"]["*/*"] = json!({"schema": list});
    let sent = Served::new(&single("PUT /a", columns)).sent(json!({"body": {"c": ["x", "y"]}}));
    assert_eq!(sent.text().matches("name=\"c\"").count(), 2);

    let mixed = Project::new(&single("POST /a", body("multipart/mixed", file)));
    assert_eq!(mixed.status("it"), "blocked");
}

#[test]
fn a_type_that_needs_no_name_beats_a_part_without_one() {
    let file = json!({"type": "string", "format": "binary"});
    let mut operation = body("multipart/form-data", file.clone());
    operation["requestBody"]["content"]["application/pdf"] = json!({"schema": file});
    let sent = Served::new(&single("PUT /a", operation)).sent(json!({"body": {"base64": "aGk="}}));
    assert_eq!((sent.header("content-type"), &*sent.text()), (Some("application/pdf"), "hi"));
}

#[test]
fn an_object_is_an_xml_part_where_its_element_has_a_name() {
    let with = |media_type: &str, field: Value| {
        let mut operation = body(media_type, json!({"properties": {"meta": field}}));
        operation["requestBody"]["content"][media_type]["encoding"] =
            json!({"meta": {"contentType": "application/xml"}});
        let mut document = single("POST /a", operation);
        document["components"] = json!({"schemas": {"Meta": {"type": "object"}}});
        document
    };
    let inline = json!({"type": "object"});
    let mut served = Served::new(&with("multipart/form-data", inline.clone()));
    assert!(
        served.sent(json!({"body": {"meta": {"a": 1}}})).text().contains("<meta><a>1</a></meta>")
    );
    for unsendable in [
        with("multipart/form-data", json!({"$ref": "#/components/schemas/Meta"})),
        with("application/x-www-form-urlencoded", inline),
    ] {
        assert_eq!(Project::new(&unsendable).status("it"), "blocked");
    }
}

#[test]
fn a_pattern_in_a_placeholder_may_have_braces() {
    let mut served = Served::new(&single("GET /a/{id:[0-9]{3}}/{b}", json!({})));
    assert_eq!(served.sent(json!({"id": "123", "b": "c"})).target, "/a/123/c");
    assert_eq!(Project::new(&single("GET /a:b/{{id}}", json!({}))).status("it"), "blocked");
}

#[test]
fn a_definition_may_be_named_without_its_path() {
    let taking = |name| swagger(json!([{"name": "b", "in": "Body", "schema": {"$ref": name}}]));
    assert!(Served::new(&taking("Pet")).refusal(json!({"body": {}})).contains("name"));
    assert_eq!(Project::new(&taking("pet.json")).status("it"), "blocked");
}

#[test]
fn a_form_field_may_misspell_its_place() {
    let field = |name, place| json!({"name": name, "in": place, "type": "string"});
    let mut served = Served::new(&swagger(json!([field("a", "form"), field("b", "formdata")])));
    assert_eq!(served.sent(json!({"body": {"a": "1", "b": "2"}})).text(), "a=1&b=2");
}

#[test]
fn a_second_body_is_not_dropped_silently() {
    let body = |name| json!({"name": name, "in": "body", "schema": {}});
    Project::new(&swagger(json!([body("a"), body("b")]))).run("validate").says("only the last");
}
