//! Descriptions that are very deep or very wide, or that stand for far more than their size.

use serde_json::{Map, Value, json};
use toolkiln::ir::Api;
use toolkiln_document::Source;
use toolkiln_schema::{Need, Slot};

use crate::support::wsdl::{VALUE, wsdl};
use crate::support::{Served, body, document, ingest, single};

fn reference(at: usize) -> Value {
    json!({"$ref": format!("#/components/schemas/S{at}")})
}

/// `POST /a` takes the first of `schemas`, and `GET /b` takes nothing.
fn taking(schemas: impl IntoIterator<Item = Value>) -> Value {
    let named = schemas.into_iter().enumerate().map(|(at, schema)| (format!("S{at}"), schema));
    let mut document = single("POST /a", body("application/json", reference(0)));
    document["paths"]["/b"] = json!({"get": {}});
    document["components"] = json!({"schemas": named.collect::<Map<_, _>>()});
    document
}

fn joined(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

/// Why each operation is blocked; empty for one that is not.
fn blockers(api: &Api) -> Vec<String> {
    let why = |ids: &[toolkiln::ir::FindingId]| {
        ids.iter().map(|id| api.findings[id.0].message.as_str()).collect()
    };
    api.operations.iter().map(|operation| why(&operation.blockers)).collect()
}

fn wsdl_blocker(content: &str, types: &str) -> String {
    let source = Source::decode("f".to_owned(), wsdl(content, types).into_bytes()).unwrap();
    blockers(&toolkiln::ingest::from_source(source, &Default::default()).unwrap()).remove(0)
}

fn example(schema: Value) -> Option<Value> {
    let api = ingest(&single("POST /a", body("application/json", schema)));
    let schema = api.operations[0].inputs[0].schema;
    let slot = Slot { name: "it", required: true, description: None, schema };
    api.schemas.example(&[slot], |_| Need::Nothing).remove("it")
}

#[test]
fn a_long_chain_of_combined_schemas_blocks_only_its_own_tool() {
    for keyword in ["allOf", "anyOf", "oneOf", "not"] {
        let why = |length, last: Value| {
            let link = |at: usize| match keyword {
                "not" => json!({"not": reference(at + 1)}),
                _ => json!({keyword: [reference(at + 1)], "minLength": 1}),
            };
            blockers(&ingest(&taking((0..length).map(link).chain([last]))))
        };
        assert_eq!(why(200, json!({})), ["", ""], "{keyword}");
        assert_eq!(why(3, reference(0)), ["", ""], "{keyword}");
        for why in [why(201, json!({})), why(2000, reference(0))] {
            assert!(why[0].contains("more than 200 levels") && why[1].is_empty(), "{why:?}");
        }
    }
}

#[test]
fn an_operation_is_limited_in_its_path_and_its_parameters() {
    let parameter = |at| json!({"name": format!("p{at}"), "in": "query"});
    let wide = json!({"get": {"parameters": (0..5001).map(parameter).collect::<Value>()}});
    let long = joined(1000, |at| format!("/{{p{at}}}"));
    let api =
        ingest(&document(json!({"/a": wide, long: {"get": {}}, "/b": {"get": {}}}), json!({})));
    assert_eq!(blockers(&api), ["this operation has more than 5000 parameters", ""]);
    assert!(api.findings.iter().any(|finding| finding.message.contains("over 4096 bytes long")));
}

#[test]
fn shared_parameters_and_subtypes_cannot_multiply_past_the_limit() {
    let shared = json!({"get": {"parameters": vec![json!({"name": "p", "in": "query"}); 1000]}});
    let paths = (0..300).map(|at| (format!("/a{at}"), json!({"$ref": "#/x-item"})));
    let why = blockers(&ingest(&document(paths.collect(), json!({"x-item": shared}))));
    assert!(why[0].is_empty() && why[299].contains("shared parts pass the limit"), "{}", why[299]);

    // Each of 600 parents is offered with the 601 subtypes that they share.
    let parents = || (2..602).map(reference);
    let schemas = [
        json!({"prefixItems": parents().collect::<Value>()}),
        json!({"allOf": parents().collect::<Value>()}),
    ]
    .into_iter()
    .chain(vec![json!({"discriminator": {"propertyName": "tag"}}); 600])
    .chain(vec![json!({"allOf": [reference(1)], "minLength": 1}); 600]);
    let why = blockers(&ingest(&taking(schemas)));
    assert!(why[0].contains("shared parts pass the limit") && why[1].is_empty(), "{why:?}");
}

#[test]
fn shared_xsd_members_cannot_multiply_past_the_limit() {
    let elements = joined(600, |at| format!(r#"<xs:element name="e{at}" type="xs:int"/>"#));
    let heirs = joined(600, |at| {
        format!(
            r#"<xs:complexType name="H{at}"><xs:complexContent><xs:extension base="t:V"/></xs:complexContent></xs:complexType>"#
        )
    });
    let base = format!(
        r#"<xs:complexType name="V"><xs:sequence>{elements}</xs:sequence></xs:complexType>"#
    );
    assert_eq!(wsdl_blocker(VALUE, &base), "");
    assert!(wsdl_blocker(VALUE, &(base + &heirs)).contains("shared parts pass the limit"));

    let substitutes =
        joined(600, |at| format!(r#"<xs:element name="s{at}" substitutionGroup="t:h"/>"#));
    let uses = r#"<xs:element ref="t:h" maxOccurs="2"/>"#.repeat(600);
    let why = wsdl_blocker(
        &format!("<xs:sequence>{uses}</xs:sequence>"),
        &format!(r#"<xs:element name="h" type="xs:int"/>{substitutes}"#),
    );
    assert!(why.contains("shared parts pass the limit"), "{why}");
}

#[test]
fn attributes_count_as_members_of_their_type() {
    let attributes = |count| joined(count, |at| format!(r#"<xs:attribute name="a{at}"/>"#));
    assert!(wsdl_blocker(&attributes(6000), "").contains("more than 5000 members"));
    let group = format!(r#"<xs:attributeGroup name="G">{}</xs:attributeGroup>"#, attributes(10));
    let uses = r#"<xs:attributeGroup ref="t:G"/>"#.repeat(5000);
    assert!(wsdl_blocker(&uses, &group).contains("more than 50000 parts"));
}

#[test]
fn the_work_on_an_example_does_not_multiply() {
    let letters = json!({"type": "string", "pattern": "^\\p{L}{20}$"});
    let list = example(json!({"type": "array", "minItems": 1000, "items": letters})).unwrap();
    assert_eq!(list, json!(vec!["a".repeat(20); 1000]));

    let listing = |from: u32| json!({"enum": (from..from + 50_000).collect::<Value>()});
    assert_eq!(example(json!({"allOf": [listing(0), listing(49_999)]})), Some(json!(49_999)));

    let names: Value = (0..50_000).map(|at| format!("p{at}")).collect();
    for too_large in [json!({"required": names}), json!({"type": "array", "minItems": u64::MAX})] {
        assert_eq!(example(too_large), None);
    }
}

#[test]
fn a_pattern_for_keys_that_is_too_large_to_compile_is_not_enforced() {
    let schema = json!({
        "properties": {"size": {"type": "integer"}},
        "patternProperties": {"((a{1000}){1000}){1000}|b": {}},
        "additionalProperties": false,
    });
    let mut served = Served::new(&single("POST /a", body("application/json", schema)));
    assert_eq!(served.sent(json!({"body": {"b": 1}})).text(), r#"{"b":1}"#);
    assert!(served.refusal(json!({"body": {"size": "a"}})).contains("must be of type integer"));
}
