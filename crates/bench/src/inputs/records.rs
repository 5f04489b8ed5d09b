//! What the API answers with, and what the mock starts with. Ids count from 1.

use serde_json::{Value, json};

use super::wsdl::NAMESPACE;
use super::{Resource, Words};

/// In every record of a reply, and so never in a result.
pub(crate) const PASSWORD: &str = "made-up-password";

pub(crate) fn name(id: usize) -> String {
    format!("Record {id}")
}

/// About 1 KB.
fn record(id: usize, words: &mut Words) -> Value {
    let mut record = json!({
        "id": id,
        "name": name(id),
        "created_at": "2024-05-17T09:30:00Z",
        "owner": {"id": words.random.u32(..), "login": words.noun(), "password": PASSWORD},
        "labels": words.fields(3..6),
        "remarks": words.prose(6..7),
    });
    for field in words.fields(10..13) {
        record[field] = words.random.u32(..).into();
    }
    record
}

/// About 1 KB too.
fn element(tag: &str, id: usize, words: &mut Words) -> String {
    let remarks: String =
        (0..9).map(|_| format!("<remark>{}</remark>", words.sentence())).collect();
    let name = name(id);
    format!(
        "<{tag}><id>{id}</id><name>{name}</name><password>{PASSWORD}</password>{remarks}</{tag}>"
    )
}

fn envelope(operation: &str, content: &str) -> String {
    format!(
        "<s:Envelope xmlns:s=\"http://schemas.xmlsoap.org/soap/envelope/\"><s:Body>\
         <{operation}Response xmlns=\"{NAMESPACE}\">{content}</{operation}Response></s:Body></s:Envelope>"
    )
}

/// The first resource's first record, or a list of `count` records.
pub(crate) fn reply(is_soap: bool, count: Option<usize>, seed: u64) -> String {
    let (words, kind) = (&mut Words::new(seed), Resource::nth(0).type_name());
    match (is_soap, count) {
        (false, None) => record(1, words).to_string(),
        (false, Some(count)) => {
            let items: Vec<_> = (1..=count).map(|id| record(id, words).to_string()).collect();
            format!(r#"{{"total":{count},"items":[{}]}}"#, items.join(","))
        }
        (true, None) => envelope(&format!("Get{kind}"), &element("item", 1, words)),
        (true, Some(count)) => {
            let items: String = (1..=count).map(|id| element("items", id, words)).collect();
            envelope(&format!("List{kind}s"), &items)
        }
    }
}

/// `count` short records for each of the first `resources` collections, by address.
pub(crate) fn fixtures(resources: usize, count: usize, seed: u64) -> Value {
    let words = &mut Words::new(seed);
    let mut record = |id| json!({"id": id, "name": name(id), "remarks": words.sentence()});
    let collection =
        |at| (Resource::nth(at).path(), (1..=count).map(&mut record).collect::<Value>());
    (0..resources).map(collection).collect()
}
