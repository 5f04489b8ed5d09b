//! The JSON Schemas of a generated description.

use std::ops::Range;

use serde_json::{Map, Value, json};

use super::{Recipe, Shape, Words};

/// No other limit in a description has this value.
pub(super) const NAME_LENGTH: usize = 1201;

pub(super) fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn part(at: usize) -> Value {
    reference(&format!("Part{at}"))
}

pub(super) fn scalar(words: &mut Words) -> Value {
    match words.random.u8(..8) {
        0 => json!({"type": "integer", "minimum": 0, "maximum": words.random.u32(9..99_999)}),
        1 => json!({"type": "boolean", "default": false}),
        2 => json!({"type": "string", "format": "date-time", "nullable": true}),
        3 => json!({"type": "string", "enum": words.fields(3..8)}),
        4 => json!({"type": "number", "example": f64::from(words.random.u16(..)) / 8.0}),
        5 => {
            let pattern = format!("^[A-Z]{{2}}-[0-9]{{{}}}$", words.random.u8(3..9));
            json!({"type": "string", "pattern": pattern})
        }
        6 => json!({"type": "array", "items": {"type": "string"}, "maxItems": 50}),
        _ => json!({"type": "string", "maxLength": words.random.u8(20..), "example": words.noun()}),
    }
}

fn object(words: &mut Words, fields: Range<usize>) -> Value {
    let mut properties = Map::new();
    for name in words.fields(fields) {
        let mut schema = scalar(words);
        schema["description"] = words.sentence().into();
        properties.insert(name, schema);
    }
    json!({"type": "object", "description": words.sentence(), "properties": properties})
}

fn part_count(recipe: Recipe) -> usize {
    match recipe.shape {
        Shape::Layered => recipe.resources.div_ceil(3),
        Shape::Deep(depth) => recipe.resources * depth,
        Shape::Tangled => recipe.resources * 3,
    }
}

/// The schemas that resources share.
pub(super) fn parts(recipe: Recipe, words: &mut Words) -> Map<String, Value> {
    let count = part_count(recipe);
    let schema = |at: usize| {
        let mut schema = object(words, 3..8);
        let links = match recipe.shape {
            Shape::Layered => (at >= 7).then(|| [at / 7, words.random.usize(..at / 7)]),
            Shape::Deep(depth) => (at % depth != depth - 1).then_some([at + 1; 2]),
            Shape::Tangled => Some([(at + 1) % count, words.random.usize(..count)]),
        };
        if let Some([one, many]) = links {
            schema["properties"]["detail"] = part(one);
            schema["properties"]["entries"] = json!({"type": "array", "items": part(many)});
        }
        (format!("Part{at}"), schema)
    };
    (0..count).map(schema).collect()
}

/// What a create or an update of the resource `at` sends.
pub(super) fn input(recipe: Recipe, at: usize, words: &mut Words) -> Value {
    let mut shared = || match recipe.shape {
        Shape::Deep(depth) => part(at * depth),
        _ => part(words.random.usize(..part_count(recipe))),
    };
    let (detail, either) = (shared(), shared());
    let mut schema = object(words, 16..29);
    schema["required"] = json!(["name"]);
    let properties = &mut schema["properties"];
    properties["name"] = json!({"type": "string", "minLength": 1, "maxLength": NAME_LENGTH});
    properties["detail"] = detail;
    properties["parent"] = json!({"oneOf": [{"type": "string"}, either]});
    properties["options"] = object(words, 2..6);
    schema
}

/// What the API answers with.
pub(super) fn stored(input: &str) -> Value {
    let assigned = json!({
        "id": {"type": "integer", "format": "int64", "readOnly": true},
        "created_at": {"type": "string", "format": "date-time", "readOnly": true},
    });
    json!({"allOf": [reference(input), {"type": "object", "properties": assigned}]})
}
