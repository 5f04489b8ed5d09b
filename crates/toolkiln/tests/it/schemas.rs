//! Which arguments are accepted, what a model is told of the rest, and what it is shown.

use serde_json::{Value, json};

use crate::support::{Served, body, single};

fn reference(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn serving(version: &str, schema: Value, components: Value) -> Served {
    let mut document = single("POST /a", body("application/json", schema));
    document["openapi"] = version.into();
    document["components"] = json!({"schemas": components});
    Served::new(&document)
}

#[test]
fn an_error_names_the_argument_what_was_expected_and_what_was_meant() {
    let item = json!({"type": "object", "additionalProperties": false, "required": ["price"], "properties": {
        "price": {"type": "integer", "maximum": 9}, "colour": {"enum": ["red", "green"]}, "code": {"type": "string", "pattern": "^[a-z]+$"},
    }});
    let mut served = serving(
        "3.1.0",
        json!({"type": "object", "properties": {"items": {"type": "array", "items": item}}}),
        json!({}),
    );
    for (item, wanted) in [
        (
            json!({"price": "secret-value"}),
            "`body.items[0].price` must be of type integer, not string",
        ),
        (json!({"price": 10}), "`body.items[0].price` is greater than the maximum of 9"),
        (
            json!({"price": 1, "colour": "gren"}),
            r#"`body.items[0].colour` must be one of "red", "green": did you mean "green"?"#,
        ),
        (
            json!({"price": 1, "color": "red"}),
            "`body.items[0].color` is not a field: did you mean `colour`?",
        ),
        (json!({"price": 1, "code": "A"}), "`body.items[0].code` must match the pattern ^[a-z]+$"),
        (json!({}), "`body.items[0].price` is required"),
    ] {
        assert_eq!(served.refusal(json!({"body": {"items": [item]}})), wanted);
    }
    assert_eq!(
        served.refusal(json!({"bdoy": {}})),
        "`bdoy` is not an argument: did you mean `body`?"
    );
}

#[test]
fn json_in_a_string_is_parsed_only_where_no_string_is_allowed() {
    let schema = json!({"type": "object", "properties": {"list": {"type": "array"}, "either": {"anyOf": [{"type": "string"}, {"type": "object"}]}}});
    let request = serving("3.1.0", schema, json!({}))
        .sent(json!({"body": r#"{"list": "[1]", "either": "{}"}"#}));
    assert_eq!(request.text(), r#"{"list":[1],"either":"{}"}"#);
}

#[test]
fn nullable_holds_beside_references_and_enums() {
    let schema = json!({"type": "object", "properties": {
        "a": {"nullable": true, "allOf": [reference("Thing")]},
        "b": {"nullable": true, "type": "string", "enum": ["x"]},
        "c": {"nullable": true, "oneOf": [{"type": "string"}, {"type": "integer"}]},
        "d": reference("Thing"),
    }});
    let mut served = serving("3.0.3", schema, json!({"Thing": {"type": "object"}}));
    assert_eq!(
        served.sent(json!({"body": {"a": null, "b": null, "c": null}})).text(),
        r#"{"a":null,"b":null,"c":null}"#
    );
    assert_eq!(
        served.refusal(json!({"body": {"d": null}})),
        "`body.d` must be of type object, not null"
    );
    assert_eq!(
        served.refusal(json!({"body": {"c": true}})),
        "`body.c` must be of type integer or string, not boolean"
    );
}

#[test]
fn a_read_only_property_is_neither_required_nor_shown() {
    let base = json!({"type": "object", "additionalProperties": false, "properties": {"id": {"type": "integer", "readOnly": true}}});
    let schema = json!({"allOf": [reference("Base"), {"required": ["id", "name"], "properties": {"name": {"type": "string"}}}]});
    let mut served = serving("3.0.3", schema, json!({"Base": base}));
    assert_eq!(served.sent(json!({"body": {"name": "n"}})).text(), r#"{"name":"n"}"#);
    assert!(
        served
            .refusal(json!({"body": {"name": "n", "other": 1}}))
            .contains("`body.other` is not a field")
    );
    let listed = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"], "additionalProperties": false});
    assert_eq!(served.listed()["properties"]["body"], listed);
}

#[test]
fn a_closed_object_accepts_what_it_requires_and_nothing_else() {
    let schema = json!({"additionalProperties": false, "required": ["a"], "properties": {"b": {}}});
    let mut served = serving("3.1.0", schema, json!({}));
    assert_eq!(served.sent(json!({"body": {"a": 1}})).text(), r#"{"a":1}"#);
    assert!(served.refusal(json!({"body": {"a": 1, "c": 2}})).contains("body.c"));
}

#[test]
fn one_of_excludes_only_where_its_branches_can_be_told_apart() {
    let mut exclusive =
        serving("3.1.0", json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}), json!({}));
    assert!(exclusive.refusal(json!({"body": {"a": 1, "b": 2}})).contains("only one"));
    let mut overlapping =
        serving("3.1.0", json!({"oneOf": [{"type": "integer"}, {"type": "number"}]}), json!({}));
    assert_eq!(overlapping.sent(json!({"body": 3})).text(), "3");
}

#[test]
fn a_discriminator_picks_the_schema_to_satisfy() {
    let pet = |extra: Value| {
        let mut pet = json!({"type": "object", "required": ["kind"], "properties": {"kind": {"type": "string"}}});
        pet["discriminator"] =
            json!({"propertyName": "kind", "mapping": {"dog": "#/components/schemas/Dog"}});
        pet.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        json!({
            "Pet": pet,
            "Cat": {"allOf": [reference("Pet"), {"properties": {"lives": {"type": "integer"}}}]},
            "Dog": {"allOf": [reference("Pet"), {"required": ["bark"], "properties": {"bark": {"type": "boolean"}}}]},
        })
    };
    // The parent may list its subtypes, which makes a cycle, or leave them to be found.
    for parent in [json!({"oneOf": [reference("Cat"), reference("Dog")]}), json!({})] {
        let mut served = serving("3.0.3", reference("Pet"), pet(parent));
        assert_eq!(
            served.sent(json!({"body": {"kind": "Cat", "lives": 9}})).text(),
            r#"{"kind":"Cat","lives":9}"#
        );
        assert_eq!(served.refusal(json!({"body": {"kind": "dog"}})), "`body.bark` is required");
        assert!(
            served
                .refusal(json!({"body": {"kind": "Cat", "lives": "x"}}))
                .contains("`body.lives` must be of type integer")
        );
        assert!(served.listed().to_string().contains("bark"));
    }
}

#[test]
fn sloppy_schemas_are_repaired_or_relaxed() {
    let schema = json!({"type": "object", "properties": {
        "quoted": {"type": "int", "maximum": "5"},
        "lookahead": {"type": "string", "pattern": "^(?!x)"},
        "huge": {"type": "string", "pattern": "^(\\p{L}{1000}){1000}$"},
        "strict": {"type": "string", "pattern": "/^a$/", "required": true},
        "version": {"type": "string", "enum": [1.5, true]},
    }});
    let mut served = serving("3.0.3", schema, json!({}));
    served.sent(json!({"body": {"quoted": 5, "lookahead": "x", "strict": "a", "version": "1.5"}}));
    assert_eq!(
        served.refusal(json!({"body": {"quoted": 6, "strict": "b"}})).matches("`body.").count(),
        2
    );
    assert_eq!(served.refusal(json!({"body": {}})), "`body.strict` is required");
}

#[test]
fn a_listed_schema_is_bounded_and_calls_are_checked_beyond_it() {
    let level = |n: usize| json!({"type": "object", "description": "words ".repeat(50), "properties": {"a": reference(n + 1), "b": {"type": "array", "items": reference(n + 1)}}});
    let mut components: Value = (0..3000).map(|n| (n.to_string(), level(n))).collect();
    components["3000"] = reference(0);
    let mut served = serving("3.1.0", reference(0), components);
    let listed = served.listed().to_string();
    assert!(
        listed.len() <= 16 * 1024 && !listed.contains("$ref") && listed.contains("not listed"),
        "{listed}"
    );
    let deep = (0..30).fold(json!(1), |inner, _| json!({"a": inner}));
    assert!(
        served.refusal(json!({"body": deep})).ends_with(".a` must be of type object, not integer")
    );
}

#[test]
fn schemas_that_only_name_each_other_do_not_hang() {
    let twice = |n: usize| json!({"allOf": [reference(n + 1), reference(n + 1)], "anyOf": [reference(n + 1), reference(0)]});
    let mut components: Value = (0..60).map(|n| (n.to_string(), twice(n))).collect();
    components["60"] = json!({"type": "string"});
    let mut served = serving("3.1.0", reference(0), components);
    assert!(served.listed().is_object());
    assert_eq!(served.sent(json!({"body": "x"})).text(), "\"x\"");
    assert!(served.refusal(json!({"body": 1})).contains("must be of type string"));
}

#[test]
fn a_tool_with_too_many_arguments_to_list_keeps_its_required_ones() {
    let parameter = |n| json!({"name": format!("a_rather_long_name_{n}"), "in": "query", "required": n == 999, "schema": {"type": "string"}});
    let listed = Served::new(&single(
        "GET /a",
        json!({"parameters": (0..1000).map(parameter).collect::<Value>()}),
    ))
    .listed();
    assert!(listed.to_string().len() <= 16 * 1024);
    assert!(
        listed["properties"].get("a_rather_long_name_999").is_some()
            && listed.get("additionalProperties").is_none()
    );
}
