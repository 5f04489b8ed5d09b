//! Descriptions that are very deep or very wide, or that stand for far more than their size.

use serde_json::{Value, json};
use toolkiln_schema::{Need, Slot};

use crate::support::{body, ingest, single};

fn example(schema: Value) -> Option<Value> {
    let api = ingest(&single("POST /a", body("application/json", schema)));
    let schema = api.operations[0].inputs[0].schema;
    let slot = Slot { name: "it", required: true, description: None, schema };
    api.schemas.example(&[slot], |_| Need::Nothing).remove("it")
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
