//! The bytes that a call puts on the wire.

use serde_json::{Value, json};

use crate::support::{Served, body, document, single};

fn with_parameter(path: &str, parameter: Value) -> Served {
    let mut declared = json!({"name": "p", "required": true, "schema": {}});
    declared.as_object_mut().unwrap().extend(parameter.as_object().unwrap().clone());
    Served::new(&single(&format!("GET {path}"), json!({"parameters": [declared]})))
}

fn shapes() -> [Value; 3] {
    [json!("a/b"), json!(["x", "y,z"]), json!({"k": 1, "m": true})]
}

#[test]
fn path_styles() {
    for (style, explode, wanted) in [
        ("simple", false, ["a%2Fb", "x,y%2Cz", "k,1,m,true"]),
        ("simple", true, ["a%2Fb", "x,y%2Cz", "k=1,m=true"]),
        ("label", false, [".a%2Fb", ".x,y%2Cz", ".k,1,m,true"]),
        ("label", true, [".a%2Fb", ".x.y%2Cz", ".k=1.m=true"]),
        ("matrix", false, [";p=a%2Fb", ";p=x,y%2Cz", ";p=k,1,m,true"]),
        ("matrix", true, [";p=a%2Fb", ";p=x;p=y%2Cz", ";k=1;m=true"]),
    ] {
        let mut served =
            with_parameter("/{p}", json!({"in": "path", "style": style, "explode": explode}));
        assert_eq!(
            shapes().map(|value| served.sent(json!({"p": value})).target[1..].to_owned()),
            wanted
        );
    }
}

#[test]
fn query_styles() {
    for (style, explode, wanted) in [
        ("form", true, ["p=a%2Fb", "p=x&p=y%2Cz", "k=1&m=true"]),
        ("form", false, ["p=a%2Fb", "p=x,y%2Cz", "p=k,1,m,true"]),
        ("spaceDelimited", false, ["p=a%2Fb", "p=x%20y%2Cz", "p=k%201%20m%20true"]),
        ("pipeDelimited", false, ["p=a%2Fb", "p=x%7Cy%2Cz", "p=k%7C1%7Cm%7Ctrue"]),
        ("deepObject", true, ["p=a%2Fb", "p%5B0%5D=x&p%5B1%5D=y%2Cz", "p%5Bk%5D=1&p%5Bm%5D=true"]),
    ] {
        let mut served =
            with_parameter("/q", json!({"in": "query", "style": style, "explode": explode}));
        assert_eq!(
            shapes().map(|value| served.sent(json!({"p": value})).target[3..].to_owned()),
            wanted
        );
    }
}

#[test]
fn a_list_in_an_exploded_object_repeats_its_key() {
    let value = json!({"page": 1, "sort": ["a,asc", null, "b"], "none": [], "box": {"k": 1}});
    assert_eq!(
        with_parameter("/q", json!({"in": "query"})).sent(json!({"p": value})).target,
        "/q?page=1&sort=a%2Casc&sort=b&box=%7B%22k%22%3A1%7D"
    );
}

#[test]
fn json_in_a_header_is_ascii() {
    let mut served =
        with_parameter("/q", json!({"in": "header", "content": {"application/json": {}}}));
    assert_eq!(
        served.sent(json!({"p": {"é": "😀\u{7f}\n"}})).headers["p"],
        r#"{"\u00e9":"\ud83d\ude00\u007f\n"}"#
    );
}

#[test]
fn header_and_cookie_styles() {
    for (parameter, header, wanted) in [
        (json!({"in": "header"}), "p", ["a/b", "x,y,z", "k,1,m,true"]),
        (json!({"in": "header", "explode": true}), "p", ["a/b", "x,y,z", "k=1,m=true"]),
        (json!({"in": "cookie"}), "cookie", ["p=a%2Fb", "p=x; p=y%2Cz", "k=1; m=true"]),
        (
            json!({"in": "cookie", "style": "cookie", "explode": false}),
            "cookie",
            ["p=a/b", "p=x,y,z", "p=k,1,m,true"],
        ),
    ] {
        let mut served = with_parameter("/q", parameter);
        assert_eq!(
            shapes().map(|value| served.sent(json!({"p": value})).headers[header].clone()),
            wanted
        );
    }
}

#[test]
fn a_value_cannot_change_the_shape_of_the_request() {
    for (parameter, value) in [
        (json!({"in": "path"}), json!("..")),
        (json!({"in": "path"}), json!("")),
        (json!({"in": "path"}), json!([])),
        (json!({"in": "path", "style": "label"}), json!(".")),
        (json!({"in": "path", "x-multi-segment": true}), json!("a//b")),
        (json!({"in": "path", "x-multi-segment": true}), json!("a/./b")),
        (json!({"in": "header"}), json!("a\nb: c")),
        (json!({"in": "cookie", "style": "cookie"}), json!("a; admin=1")),
        (json!({"in": "query", "style": "pipeDelimited"}), json!(["a|b"])),
        (json!({"in": "query", "style": "deepObject"}), json!({"a][b": 1})),
        (json!({"in": "query"}), json!({"_method": "DELETE"})),
    ] {
        let path = if parameter["in"] == "path" { "/a/{p}" } else { "/a" };
        assert!(with_parameter(path, parameter).refusal(json!({"p": value})).starts_with("`p` "));
    }
    let mut reserved = with_parameter("/a", json!({"in": "query", "allowReserved": true}));
    assert_eq!(reserved.sent(json!({"p": "/:@&b=#%41%"})).target, "/a?p=/:@%26b=%23%41%25");
}

#[test]
fn a_path_key_may_hold_a_query_a_fragment_and_sloppy_placeholders() {
    let query = |name| json!({"name": name, "in": "query", "schema": {"type": "string"}});
    let mut served = Served::new(&single(
        "GET /a b/{+rest}?op=look&q={q}#other",
        json!({"parameters": [query("op"), query("q")]}),
    ));
    assert_eq!(
        served.sent(json!({"rest": "x/y z", "q": "1"})).target,
        "/a%20b/x/y%20z?op=look&q=1"
    );
    assert!(served.refusal(json!({"rest": "x", "op": "wipe"})).contains("`op` is not an argument"));
}

#[test]
fn content_parameters_and_whole_query_strings() {
    let mut served = Served::new(&single(
        "GET /a",
        json!({"parameters": [{"name": "f", "in": "query", "content": {"application/json": {}}}]}),
    ));
    assert_eq!(served.sent(json!({"f": {"a": [1]}})).target, "/a?f=%7B%22a%22%3A%5B1%5D%7D");
    let whole = json!({"name": "f", "in": "querystring", "content": {"application/x-www-form-urlencoded": {"schema": {"type": "object"}}}});
    let paths = json!({"/a": {"query": {"operationId": "it", "parameters": [whole]}}});
    let request = Served::new(&document(paths, json!({"openapi": "3.2.0"})))
        .sent(json!({"f": {"a": "b c", "n": [1, 2]}}));
    assert_eq!((request.method.as_str(), request.target.as_str()), ("QUERY", "/a?a=b%20c&n=1&n=2"));
}

#[test]
fn numbers_keep_their_digits_or_are_refused() {
    let mut served = with_parameter("/a", json!({"in": "query", "schema": {"type": "integer"}}));
    assert_eq!(served.sent(json!({"p": u64::MAX})).target, "/a?p=18446744073709551615");
    assert_eq!(served.sent(json!({"p": 5.0})).target, "/a?p=5");
    assert!(served.refusal(json!({"p": 1e30})).contains("every digit"));
    let mut served = with_parameter("/a", json!({"in": "query", "schema": {"type": "number"}}));
    assert_eq!(served.sent(json!({"p": 1e-7})).target, "/a?p=0.0000001");
}

#[test]
fn form_fields_follow_their_encoding() {
    let mut operation = body(
        "application/x-www-form-urlencoded",
        json!({"type": "object", "properties": {"gone": {"type": "string"}, "cleared": {"type": ["string", "null"]}}}),
    );
    operation["requestBody"]["content"]["application/x-www-form-urlencoded"]["encoding"] =
        json!({"deep": {"style": "deepObject"}, "list": {"contentType": "application/json"}});
    let request = Served::new(&single("POST /a", operation)).sent(json!({"body": {"deep": [{"a": "+"}], "list": [1], "plain": {"b": 2}, "gone": null, "cleared": null}}));
    assert_eq!(
        request.text(),
        "deep%5B0%5D%5Ba%5D=%2B&list=%5B1%5D&plain=%7B%22b%22%3A2%7D&cleared="
    );
}

#[test]
fn multipart_parts_are_files_text_or_json() {
    let files =
        json!({"type": "array", "items": {"type": "string", "contentMediaType": "image/png"}});
    let schema = json!({"allOf": [{"type": "object", "properties": {"files": files, "n": {"type": "integer"}}}]});
    let mut served = Served::new(&single("POST /a", body("multipart/form-data", schema)));
    let request = served.sent(json!({"body": {"files": [{"base64": "aGk", "filename": "a\"\r\n.png"}], "n": 2, "meta": {"base64": 1}}}));
    let boundary =
        request.headers["content-type"].strip_prefix("multipart/form-data; boundary=").unwrap();
    let wanted = "--B\nContent-Disposition: form-data; name=\"n\"\n\n2\n\
        --B\nContent-Disposition: form-data; name=\"meta\"\nContent-Type: application/json\n\n{\"base64\":1}\n\
        --B\nContent-Disposition: form-data; name=\"files\"; filename=\"a%22%0D%0A.png\"\nContent-Type: application/octet-stream\n\nhi\n--B--\n";
    assert_eq!(request.text().replace(boundary, "B"), wanted.replace('\n', "\r\n"));
    assert!(
        served
            .refusal(json!({"body": {"files": ["hi"]}}))
            .contains("`body.files[0]` is binary content")
    );
    assert!(
        served
            .refusal(json!({"body": {"files": [{"base64": "!"}]}}))
            .contains("not standard base64")
    );
}

#[test]
fn xml_follows_the_schema() {
    let schema = json!({"type": "object", "xml": {"name": "book", "prefix": "b", "namespace": "urn:b"}, "properties": {
        "id": {"type": "integer", "xml": {"attribute": true}},
        "title": {"type": "string"},
        "tags": {"type": "array", "xml": {"wrapped": true}, "items": {"type": "string", "xml": {"name": "tag"}}},
        "note": {"type": "array", "items": {"type": "string"}},
    }});
    let mut served = Served::new(&single("POST /a", body("application/xml", schema)));
    let request =
        served.sent(json!({"body": {"note": ["m", "n"], "tags": ["t"], "title": "<&>", "id": 7}}));
    let wanted = r#"<b:book xmlns:b="urn:b" id="7"><title>&lt;&amp;&gt;</title><tags><tag>t</tag></tags><note>m</note><note>n</note></b:book>"#;
    assert_eq!(request.text(), format!(r#"<?xml version="1.0" encoding="UTF-8"?>{wanted}"#));
    assert!(served.refusal(json!({"body": {"a><b": 1}})).contains("cannot be a name"));
}

#[test]
fn each_media_type_gets_its_own_kind_of_body() {
    let object = json!({"type": "object"});
    for (media_type, schema, value, content_type, wanted) in [
        (
            "application/vnd.a+json; v=2",
            &object,
            json!({"a": 1}),
            "application/vnd.a+json; v=2",
            r#"{"a":1}"#,
        ),
        ("*/*", &object, json!({"a": 1}), "application/json", r#"{"a":1}"#),
        (
            "application/x-ndjson",
            &json!({"type": "array"}),
            json!([{"a": 1}, 2]),
            "application/x-ndjson",
            "{\"a\":1}\n2\n",
        ),
        ("text/csv", &json!({"type": "string"}), json!("a,\"b\""), "text/csv", "a,\"b\""),
        ("application/xml", &json!({"type": "string"}), json!("<a/>"), "application/xml", "<a/>"),
        (
            "image/*",
            &json!({}),
            json!({"base64": "aGk=", "content_type": "image/gif"}),
            "image/gif",
            "hi",
        ),
    ] {
        let request = Served::new(&single("PUT /a", body(media_type, schema.clone())))
            .sent(json!({"body": value}));
        assert_eq!(
            (request.header("content-type"), request.text().as_str()),
            (Some(content_type), wanted)
        );
    }
}

#[test]
fn a_post_without_a_body_says_so_and_asks_for_json() {
    let replies = json!({"200": {"content": {"application/xml": {}, "application/json": {}}}});
    let request = Served::new(&single("POST /a", json!({"responses": replies}))).sent(json!({}));
    assert_eq!(
        ["content-length", "content-type", "accept"].map(|name| request.header(name)),
        [Some("0"), None, Some("application/json")]
    );
}

#[test]
fn swagger_lists_and_forms() {
    let list = |name, place, format| json!({"name": name, "in": place, "type": "array", "items": {"type": "integer"}, "collectionFormat": format});
    let parameters = json!([
        list("a", "path", "pipes"),
        list("b", "query", "tsv"),
        list("c", "header", "ssv"),
        list("d", "formData", "multi")
    ]);
    let paths = json!({"/{a}": {"post": {"operationId": "it", "parameters": parameters}}});
    let mut served =
        Served::new(&document(paths, json!({"openapi": null, "servers": null, "swagger": "2.0"})));
    let request =
        served.sent(json!({"a": [1, 2], "b": [3, 4], "c": [5, 6], "body": {"d": [7, 8]}}));
    assert_eq!(
        (request.target.as_str(), request.header("c"), request.text().as_str()),
        ("/1%7C2?b=3%094", Some("5 6"), "d=7&d=8")
    );
}
