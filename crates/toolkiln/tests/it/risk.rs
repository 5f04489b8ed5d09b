//! Each risk rule, with a case that fires it and a near miss that does not.

use serde_json::{Value, json};
use toolkiln::overlay::Overlay;

use crate::support::{body, document, ingest};

/// `METHOD path | id | summary` as `risk rule`, and then `-> rule` if a read is proposed.
fn assess(case: &str, mut operation: Value) -> String {
    let mut parts = case.split('|').map(str::trim);
    let (method, path) = parts.next().unwrap().split_once(' ').unwrap();
    operation["operationId"] = parts.next().into();
    operation["summary"] = parts.next().into();
    let api =
        ingest(&document(json!({path: {"additionalOperations": {method: operation}}}), json!({})));
    let assessment = toolkiln::plan::plan(
        &api,
        &toolkiln::plan::decisions(&api, &Overlay::default(), Default::default()),
    )
    .tools
    .remove(0)
    .assessment;
    let proposal =
        assessment.proposal.map(|proposal| format!(" -> {}", proposal.derivation.rule().unwrap()));
    format!(
        "{} {}{}",
        assessment.risk,
        assessment.reasons.last().unwrap().derivation.rule().unwrap(),
        proposal.unwrap_or_default()
    )
}

fn check(cases: &[(&str, &str)]) {
    let results = cases.iter().map(|(case, wanted)| (case, wanted, assess(case, json!({}))));
    let wrong: Vec<_> = results.filter(|(_, wanted, got)| got != *wanted).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const READ: &str = "read method.reads";
const WRITE: &str = "write method.changes";

#[test]
fn the_method_sets_the_floor() {
    check(&[
        ("HEAD /a", READ),
        ("QUERY /a", READ),
        ("PUT /a | getOrStore | Get a thing", WRITE),
        ("DELETE /a | listThings", "destructive method.deletes"),
        ("LINK /a", "unknown method.unknown"),
    ]);
}

#[test]
fn a_verb_raises_a_get_in_every_naming_style() {
    let destroys = "destructive verb.destroys";
    check(&[
        ("GET /?Action=TerminateInstances", destroys),
        ("GET /#X-Target=Service.DeleteQueue", destroys),
        ("GET /v1/jobs/{id}:cancel", destroys),
        ("GET /chat.delete", destroys),
        ("GET /a | projects.jobs.cancel", destroys),
        ("GET /a | Notes_Purge", destroys),
        ("GET /a | noteRemoveLabel", destroys),
        ("GET /a | | Permanently erases the note", destroys),
        ("GET /notes/purge | get_notes_purge", destroys),
        ("GET /a | getThing | Drop the table", destroys),
        ("GET /a | findAndDelete", destroys),
        ("GET /a | getOrCreateCart", "write verb.changes"),
        ("GET /a | setWatchList", "write verb.changes"),
        ("GET /a | | Send a reminder", "write verb.changes"),
        ("GET /a | | Pay the bill", "financial verb.moves_money"),
        ("GET /a | logOut", "privileged verb.alters_access"),
        ("GET /?Action=FrobnicateQueue", "write action.unknown"),
        ("GET /?Action=VerifyAddress", "write action.unknown"),
    ]);
}

#[test]
fn a_noun_never_makes_a_read_a_change() {
    check(&[
        ("GET /points | listDropOffPoints | List drop off points", READ),
        ("GET /refunds/{id} | getRefund | Refund details", READ),
        ("GET /roles | listRolesAndGrants | List roles and grants", READ),
        ("GET /cancel-reasons | cancel_reasons_list | List the reasons", READ),
        ("GET /purge | getPurge | Get the status of a purge", "read method.reads"),
        ("GET /transfers | transfers.list", READ),
        ("GET /archive | | Archive of old posts", READ),
        ("GET /?Action=DescribeTerminationPolicy", READ),
        ("GET /robots.txt", READ),
    ]);
}

#[test]
fn nouns_say_how_much_a_change_matters() {
    check(&[
        ("POST /payouts", "financial noun.money"),
        ("POST /a | createTransfer", "financial noun.money"),
        ("POST /a | createOrderNote", WRITE),
        ("PUT /a | | Change the order of columns", WRITE),
        ("PUT /a | putBucketPolicy", "privileged noun.permissions"),
        ("POST /a | createUser", "privileged noun.identity"),
        ("POST /a | createUserNote", WRITE),
        ("PUT /a | | Follow a user", WRITE),
        ("POST /a | resetPassword", "privileged noun.secrets"),
        ("POST /a | createKeyResult", WRITE),
        ("POST /a | createWebhook", "privileged noun.data_flow"),
        ("POST /a | pingWebhook", WRITE),
        ("POST /a | | Transfer a repository", "privileged wording.handover"),
        ("PUT /a | | Add a board to a team", "privileged wording.handover"),
        ("PUT /a | | Add a card to a board", WRITE),
    ]);
}

#[test]
fn a_read_that_hands_out_secrets_or_everything_is_privileged() {
    check(&[
        ("GET /a | getSecretValue", "privileged read.secret"),
        ("POST /a | getAccessToken", "privileged read.secret"),
        ("GET /a | getPasswordPolicy", READ),
        ("GET /a | getPublicKey", READ),
        ("GET /users/export", "privileged verb.exports"),
        ("GET /a | downloadBackup", "privileged read.bulk"),
        ("GET /a | getExportStatus", READ),
    ]);
}

#[test]
fn a_post_that_seems_to_read_is_only_proposed() {
    check(&[
        ("POST /notes/search | postNotesSearch", "write method.changes -> verb.reads"),
        ("POST /?Action=ListPolicies", "write method.changes -> verb.reads"),
        ("POST /a | validateAddress", "write method.changes -> verb.examines"),
        ("POST /a | validateCode", WRITE),
        ("POST /a | createSearch | Search for things", WRITE),
        ("POST /a | bulkSetLabelsList", WRITE),
        ("POST /notifications/read", WRITE),
        ("POST /a | | Returns the order", WRITE),
        ("POST /sql | query", WRITE),
    ]);
}

#[test]
fn inputs_and_scopes_are_evidence_too() {
    let scopes = |scopes: &[&str]| json!({"security": [{"oauth": scopes}]});
    let fields = |names: &[&str]| {
        body(
            "application/json",
            json!({"properties": names.iter().map(|name| (name.to_string(), json!({}))).collect::<Value>()}),
        )
    };
    let action = |required| json!({"parameters": [{"name": "action", "in": "query", "required": required, "schema": {"enum": ["show", "delete"]}}]});
    for (case, operation, wanted) in [
        ("POST /a", fields(&["amount", "currency"]), "financial input.money"),
        ("POST /a", fields(&["amount"]), WRITE),
        ("GET /a", action(true), "destructive input.action"),
        ("GET /a", action(false), READ),
        (
            "GET /a",
            json!({"parameters": [{"name": "X-HTTP-Method-Override", "in": "header"}]}),
            "destructive input.method_override",
        ),
        ("GET /a", scopes(&["chat:write"]), "write scope.writes"),
        ("GET /a | listThings", scopes(&["chat:write"]), READ),
        ("POST /a", scopes(&["things.readonly"]), "write method.changes -> scope.reads"),
        ("POST /a", scopes(&["things.read", "things.write"]), WRITE),
        ("POST /a", scopes(&["payments:write"]), "financial scope.money"),
        ("POST /a", scopes(&["admin"]), "privileged scope.access"),
    ] {
        assert_eq!(assess(case, operation), wanted, "{case}");
    }
}
