//! A validator of what a value meets says what one of the whole schema says.

use std::cell::Cell;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Map, Value, json};
use toolkiln_schema::{Graph, Scope, Slot};

const NAMES: &[&str] = &["a", "b", "c"];
const SCHEMAS: usize = 10;
const HOLDING_ONE: &[&str] = &[
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "items",
    "contains",
    "unevaluatedItems",
    "not",
    "if",
    "then",
    "else",
];

fn keyword() -> impl Strategy<Value = (&'static str, Value)> {
    let id = || 0..SCHEMAS + 2;
    let named = || btree_map(select(NAMES), id(), 1..4).prop_map(|it| json!(it));
    // The library looks a name up in another way among many.
    let wide = (named(), id()).prop_map(|(mut named, id)| {
        (0..20).for_each(|at| named[format!("other{at}")] = id.into());
        named
    });
    let plain = json!({"minimum": 1, "maxLength": 1, "minProperties": 2, "enum": [0, "a", {}]});
    let plain = ["minimum", "maxLength", "minProperties", "enum"].map(|it| (it, plain[it].clone()));
    prop_oneof![
        8 => (Just("properties"), named()),
        1 => (Just("properties"), wide),
        1 => (select(&["patternProperties", "dependentSchemas"][..]), named()),
        5 => (select(HOLDING_ONE), id().prop_map(Value::from)),
        1 => Just(("additionalProperties", json!(1))),
        4 => (select(&["allOf", "anyOf", "oneOf", "prefixItems"][..]), vec(id(), 1..3).prop_map(Value::from)),
        2 => (Just("required"), subsequence(NAMES, 1..3).prop_map(Value::from)),
        2 => (Just("type"), select(&["object", "array", "string"][..]).prop_map(Value::from)),
        1 => (select(&["readOnly", "nullable"][..]), Just(json!(true))),
        2 => select(plain.to_vec()),
    ]
}

/// `schemas` have the ids from 2 on, and the first is that of `body`.
fn graph(schemas: impl IntoIterator<Item = Value>) -> Graph {
    let all = [json!({}), json!({"type": []})].into_iter().chain(schemas).enumerate();
    let all: Map<_, _> = all.map(|(id, schema)| (id.to_string(), schema)).collect();
    serde_json::from_str(&json!(all).to_string()).unwrap()
}

fn body(graph: &Graph) -> [Slot<'static>; 1] {
    [Slot {
        name: "body",
        required: true,
        description: None,
        schema: graph.iter().nth(2).unwrap().0,
    }]
}

fn value() -> impl Strategy<Value = Value> {
    select(vec![json!(0), json!(2), json!("a"), json!("bb"), json!(null), json!({})])
        .prop_recursive(4, 16, 3, |inner| {
            prop_oneof![
                4 => btree_map(select(NAMES), inner.clone(), 1..4).prop_map(|it| json!(it)),
                1 => vec(inner, 0..3).prop_map(Value::from),
            ]
        })
}

/// All that a message is made from.
fn told(error: &ValidationError<'_>) -> Value {
    let what = match error.kind() {
        Kind::AnyOf { context }
        | Kind::OneOfNotValid { context }
        | Kind::OneOfMultipleValid { context } => {
            context.iter().map(|branch| branch.iter().map(told).collect::<Value>()).collect()
        }
        Kind::Not { .. } => Value::Null,
        _ => error.to_string().into(),
    };
    json!([error.instance_path().as_str(), error.schema_path().as_str(), what])
}

fn judged(graph: &Graph, scope: &Scope, arguments: &Value) -> (bool, Vec<Value>) {
    let schema = graph.validation_schema(&body(graph), scope, &|_| true);
    let validator = jsonschema::draft202012::new(&schema).unwrap();
    (validator.is_valid(arguments), validator.iter_errors(arguments).map(|it| told(&it)).collect())
}

#[test]
fn verdicts_and_errors_are_those_of_the_whole_schema() {
    let schema = vec(keyword(), 1..4).prop_map(Value::from_iter);
    let config = ProptestConfig {
        cases: 1500,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    };
    // How often a smaller scope gave each verdict.
    let (refused, accepted) = (Cell::new(0), Cell::new(0));
    let cases = (vec(schema, SCHEMAS).prop_map(graph), value(), value());
    let outcome = TestRunner::new(config).run(&cases, |(graph, value, earlier)| {
        let (slots, arguments) = (body(&graph), json!({"body": value}));
        prop_assume!(graph.unfolds_within(slots[0].schema, &value, 5000));
        let (whole, own) = (graph.whole_scope(&slots), graph.scope_of(&slots, &arguments));
        let gathered = own.joined(&graph.scope_of(&slots, &json!({"body": earlier})));
        let wanted = judged(&graph, &whole, &arguments);
        prop_assert!(whole.covers(&gathered));
        prop_assert_eq!(&judged(&graph, &own, &arguments), &wanted);
        prop_assert_eq!(&judged(&graph, &gathered, &arguments), &wanted);
        let count = if wanted.0 { &accepted } else { &refused };
        count.set(count.get() + usize::from(!own.covers(&whole)));
        Ok(())
    });
    outcome.unwrap();
    assert!(refused.get() > 150 && accepted.get() > 150, "{refused:?} {accepted:?}");
}

#[test]
fn a_schema_that_is_not_met_still_loosens_one_that_it_extends() {
    let graph = graph([
        json!({"properties": {"base": 3, "extended": 4}}),
        json!({"required": ["id"], "additionalProperties": 1}),
        json!({"allOf": [3], "properties": {"id": 5, "note": 0}}),
        json!({"readOnly": true}),
    ]);
    let verdict = |base: Value| {
        let arguments = json!({"body": {"base": base}});
        let scope = graph.scope_of(&body(&graph), &arguments);
        assert!(!scope.covers(&graph.whole_scope(&body(&graph))));
        judged(&graph, &scope, &arguments).0
    };
    assert_eq!([json!({"note": 1}), json!({"other": 1})].map(verdict), [true, false]);
}
