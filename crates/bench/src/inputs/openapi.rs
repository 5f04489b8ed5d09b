//! An OpenAPI 3.0 description of a REST API.

use serde_json::{Map, Value, json};

use super::schemas::{self, reference};
use super::{Recipe, Resource, Words};

pub(super) fn document(recipe: Recipe, words: &mut Words) -> Value {
    let (mut paths, mut schemas) = (Map::new(), schemas::parts(recipe, words));
    for at in 0..recipe.resources {
        let resource = Resource::nth(at);
        let name = resource.type_name();
        let input = format!("{name}Input");
        schemas.insert(name, schemas::stored(&input));
        schemas.insert(input, schemas::input(recipe, at, words));
        paths.insert(resource.path(), collection(&resource, words));
        paths.insert(resource.path() + "/{id}", item(&resource, words));
    }
    let count = |name, most| {
        let schema = json!({"type": "integer", "minimum": 1, "maximum": most});
        json!({"name": name, "in": "query", "schema": schema})
    };
    let problem = json!({"type": "object", "properties": {"message": {"type": "string"}}});
    let mut document = json!({
        "openapi": "3.0.3",
        "info": {"title": "Estate", "version": "1", "description": words.prose(5..9)},
        "servers": [{"url": "https://estate.invalid/v1"}],
        "security": [{"token": []}],
        "paths": null,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {"page": count("page", 100_000), "limit": count("limit", 500)},
            "responses": {"Problem": reply("The request was not carried out.", problem)},
        },
    });
    // `json!` would copy these.
    document["paths"] = paths.into();
    document["components"]["schemas"] = schemas.into();
    document
}

fn reply(description: &str, schema: Value) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}

fn operation(resource: &Resource, verb: &str, status: &str, words: &mut Words) -> Value {
    let (name, phrase, lower) = (resource.type_name(), resource.phrase(), verb.to_lowercase());
    let plural = if verb == "List" { "s" } else { "" };
    let success = match verb {
        "Delete" => json!({"description": "It is gone."}),
        "List" => {
            let items = json!({"type": "array", "items": reference(&name)});
            let properties = json!({"total": {"type": "integer"}, "items": items});
            reply("One page.", json!({"type": "object", "properties": properties}))
        }
        _ => reply(&format!("The {phrase}."), reference(&name)),
    };
    let mut operation = json!({
        "operationId": format!("{lower}{name}{plural}"),
        "summary": format!("{verb} the {phrase}{plural}"),
        "description": words.prose(2..8),
        "tags": [resource.group()],
        "responses": {status: success, "default": {"$ref": "#/components/responses/Problem"}},
    });
    if matches!(verb, "Create" | "Update") {
        let example = json!({"name": format!("A {phrase} for the {}", words.noun())});
        let content = json!({"schema": reference(&format!("{name}Input")), "example": example});
        operation["requestBody"] =
            json!({"required": true, "content": {"application/json": content}});
    }
    operation
}

fn collection(resource: &Resource, words: &mut Words) -> Value {
    let mut parameters = vec![
        json!({"$ref": "#/components/parameters/page"}),
        json!({"$ref": "#/components/parameters/limit"}),
        json!({"name": "name", "in": "query", "schema": {"type": "string"}}),
    ];
    for name in words.fields(1..6) {
        let (about, schema) = (words.sentence(), schemas::scalar(words));
        parameters
            .push(json!({"name": name, "in": "query", "description": about, "schema": schema}));
    }
    let mut list = operation(resource, "List", "200", words);
    list["parameters"] = parameters.into();
    json!({"get": list, "post": operation(resource, "Create", "201", words)})
}

fn item(resource: &Resource, words: &mut Words) -> Value {
    let schema = json!({"type": "integer", "format": "int64"});
    json!({
        "parameters": [{"name": "id", "in": "path", "required": true, "schema": schema, "example": 7}],
        "get": operation(resource, "Get", "200", words),
        "patch": operation(resource, "Update", "200", words),
        "delete": operation(resource, "Delete", "204", words),
    })
}
