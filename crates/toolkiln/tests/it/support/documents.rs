//! Small OpenAPI documents.

use serde_json::{Value, json};
use toolkiln::ir::Api;
use toolkiln_document::Source;

/// An OpenAPI 3.1 document with these paths. `more` adds or replaces top-level keys.
pub(crate) fn document(paths: Value, more: Value) -> Value {
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {"title": "Test", "version": "1"},
        "servers": [{"url": "https://api.example.com"}],
        "paths": paths,
    });
    document.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    document.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    document
}

/// A document with one operation, whose tool is called `it`.
pub(crate) fn single(key: &str, mut operation: Value) -> Value {
    let (method, path) = key.split_once(' ').unwrap();
    operation["operationId"] = "it".into();
    document(json!({path: {method.to_lowercase(): operation}}), json!({}))
}

pub(crate) fn body(media_type: &str, schema: Value) -> Value {
    json!({"requestBody": {"required": true, "content": {media_type: {"schema": schema}}}})
}

/// A small API behind a bearer token, with a read, a write and a destructive tool.
pub(crate) fn notes() -> Value {
    let mut create = body(
        "application/json",
        json!({"type": "object", "properties": {"text": {"type": "string"}}}),
    );
    create["operationId"] = "createNote".into();
    create["summary"] = "Create a note".into();
    let id = json!([{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]);
    document(
        json!({
            "/notes": {"get": {"operationId": "listNotes"}, "post": create},
            "/notes/{id}": {"delete": {"operationId": "deleteNote", "parameters": id}},
        }),
        json!({"security": [{"token": []}], "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}}),
    )
}

/// The arguments of `create_note` in [`notes`].
pub(crate) fn note() -> Value {
    json!({"body": {"text": "a"}})
}

pub(crate) fn ingest(document: &Value) -> Api {
    toolkiln::ingest::from_source(
        Source::decode("api.json".into(), document.to_string().into()).unwrap(),
        &Default::default(),
    )
    .unwrap()
}
