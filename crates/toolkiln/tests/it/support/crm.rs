//! A description that gives the planner something of each kind to propose.

use serde_json::{Map, Value, json};

use super::{body, document};

pub(crate) fn crm() -> Value {
    let path = |name: &str, kind: &str| json!({"name": name, "in": "path", "required": true, "schema": {"type": kind}});
    let (team, contact) = (path("team", "string"), path("contact_id", "integer"));
    let query =
        |name: &str, kind: &str| json!({"name": name, "in": "query", "schema": {"type": kind}});
    let mut fields: Map<_, _> =
        (0..12).map(|n| (format!("extra_field_{n}"), json!({"type": "string"}))).collect();
    fields.extend(
        [("id", "integer"), ("email", "string"), ("status", "string")]
            .map(|(name, kind)| (name.to_owned(), json!({"type": kind}))),
    );
    let page = json!({"properties": {"data": {"type": "array", "items": {"properties": fields}}, "total": {"type": "integer"}}});
    let headers = [
        json!({"name": "X-Request-Id", "in": "header"}),
        json!({"name": "Api-Version", "in": "header", "required": true, "schema": {"enum": ["7"]}}),
    ];
    let mut update = body("application/json", json!({"type": "object"}));
    update["operationId"] = "contacts_update".into();
    update["summary"] = "Updates a contact".into();
    let paths = json!({
        "/teams/{team}/contacts": {"get": {
            "operationId": "listContacts",
            "parameters": [team, query("page", "integer"), query("limit", "integer")],
            "responses": {"200": {"content": {"application/json": {"schema": page}}}},
        }},
        "/teams/{team}/contacts/{contact_id}": {
            "parameters": [team, contact],
            "get": {"parameters": headers},
            "patch": update,
            "delete": {"operationId": "deleteContact"},
        },
        "/teams/{team}/contacts/{contact_id}/calls": {"get": {
            "operationId": "listCalls", "summary": "List phone calls", "parameters": [team, contact, query("page", "integer")],
        }},
        "/teams/{team}/contacts/{contact_id}/notes": {"get": {"operationId": "listNotes", "parameters": [team, contact]}},
        "/v1/plans": {"get": {"operationId": "listPlansOld"}},
        "/v2/plans": {"get": {"operationId": "listPlans"}},
        "/leads": {"get": {"operationId": "listLeads", "deprecated": true}},
    });
    let scheme = json!({"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}});
    document(paths, json!({"security": [{"token": []}], "components": scheme}))
}
