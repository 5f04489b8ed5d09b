//! Reports every key that the adapter passed over, so that nothing is dropped silently.

use foldhash::HashMap;
use toolkiln_base::{Severity, text};
use toolkiln_ir::Subject;

use super::item::{File, Item};
use crate::record::Record;

/// Keys that the standards define and that no tool depends on.
const UNUSED: &[&str] = &[
    "$comment",
    "$schema",
    "$vocabulary",
    "allowEmptyValue",
    "authorizationUrl",
    "bearerFormat",
    "callbacks",
    "contact",
    "contentSchema",
    "deprecated",
    "description",
    "enum",
    "example",
    "examples",
    "externalDocs",
    "flow",
    "flows",
    "headers",
    "jsonSchemaDialect",
    "license",
    "links",
    "name",
    "oauth2MetadataUrl",
    "openIdConnectUrl",
    "scopes",
    "summary",
    "tags",
    "termsOfService",
    "title",
    "tokenUrl",
    "version",
    "webhooks",
];

/// Keys that change a request when they are misspelt.
const SIGNIFICANT: &[&str] = &[
    "additionalProperties",
    "content",
    "delete",
    "enum",
    "explode",
    "items",
    "maxLength",
    "maximum",
    "minLength",
    "minimum",
    "nullable",
    "operationId",
    "parameters",
    "patch",
    "paths",
    "properties",
    "readOnly",
    "requestBody",
    "required",
    "responses",
    "schema",
    "security",
    "servers",
    "style",
];

/// The first use of each key that was passed over, and how many there are.
pub(super) fn unconsumed<'a>(files: &[&'a File]) -> Vec<(Item<'a>, usize)> {
    let mut keys: HashMap<&str, (Item<'_>, usize)> = HashMap::default();
    let order = |item: Item<'_>| (toolkiln_ir::Place::from(item).file, item.node().offset());
    for item in files.iter().flat_map(|file| file.leftovers()) {
        let (first, count) = keys.entry(item.key()).or_insert((item, 0));
        *count += 1;
        if order(item) < order(*first) {
            *first = item;
        }
    }
    let mut keys: Vec<_> = keys.into_values().collect();
    keys.sort_by_key(|(first, _)| (order(*first), first.key()));

    keys
}

pub(super) fn report(keys: Vec<(Item<'_>, usize)>, record: &mut Record) {
    record.subject = Subject::Document;
    for (first, count) in keys {
        let key = first.key();
        let (severity, code, message) = match key {
            "x-ms-paths" => (
                Severity::Warning,
                "sweep::extension",
                "the operations under `x-ms-paths` are not read".to_owned(),
            ),
            _ if key.starts_with("x-") => {
                (Severity::Note, "sweep::extension", format!("the extension `{key}` is not used"))
            }
            _ if UNUSED.contains(&key) => {
                (Severity::Note, "sweep::unused", format!("`{key}` is not used"))
            }
            _ => (
                Severity::Warning,
                "sweep::unknown_key",
                format!("`{key}` means nothing here, and was ignored"),
            ),
        };
        let id = record.add(severity, code, first.into(), message);
        let finding = &mut record.findings[id.0];
        finding.count = count;
        if code == "sweep::unknown_key" {
            let meant = text::nearest(key, SIGNIFICANT.iter().copied())
                .filter(|meant| *meant != key && key != "type");
            finding.help = meant.map(|meant| format!("did you mean `{meant}`?"));
        }
    }
}
