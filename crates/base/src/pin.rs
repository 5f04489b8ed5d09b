//! The secrets in a value that a reviewer pinned. They are told by name, as a reply's are.

use serde_json::{Value, json};

use crate::OperationKey;
use crate::secret::{self, MASK};

/// [`MASK`] as the content of a file.
const MASK_IN_BASE64: &str = "W2NyZWRlbnRpYWxd";

fn is_under_secret_name(path: &[impl AsRef<str>]) -> bool {
    path.iter().any(|name| secret::is_secret_name(name.as_ref()))
        || path.last().is_some_and(|name| secret::is_secret_argument(name.as_ref()))
}

/// Whether `path` is a bare `key` or `sid` in the URL path of `operation`, where it says which record.
pub fn is_record_id(operation: &OperationKey, path: &[impl AsRef<str>]) -> bool {
    let [name] = path else { return false };
    let (name, route) = (name.as_ref(), operation.as_str().split('?').next().unwrap_or_default());
    let mut placeholders = route.split('{').skip(1).filter_map(|it| it.split(['}', '+']).next());
    ["key", "sid"].iter().any(|id| id.eq_ignore_ascii_case(name))
        && placeholders.any(|it| it == name)
}

/// `value`, which is pinned at `path`, as a person or a model may be shown it.
pub fn shown(path: &[impl AsRef<str>], value: &Value) -> Value {
    masked(value, is_under_secret_name(path), &mut |_| {})
}

/// Each text and number that [`shown`] hides.
pub fn secrets<'v>(path: &[impl AsRef<str>], value: &'v Value) -> Vec<&'v Value> {
    let mut found = Vec::new();
    masked(value, is_under_secret_name(path), &mut |secret| found.push(secret));
    found
}

fn masked<'v>(value: &'v Value, is_secret: bool, found: &mut impl FnMut(&'v Value)) -> Value {
    match value {
        Value::String(_) | Value::Number(_) if is_secret => {
            found(value);
            MASK.into()
        }
        Value::Object(file) if is_secret && file.contains_key("base64") => {
            found(&value["base64"]);
            json!({"base64": MASK_IN_BASE64})
        }
        Value::Object(members) => members
            .iter()
            .map(|(name, it)| (name, masked(it, is_secret || is_under_secret_name(&[name]), found)))
            .collect(),
        Value::Array(items) => items.iter().map(|item| masked(item, is_secret, found)).collect(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_under_a_secrets_name_is_masked() {
        let login = json!({"user": "ann", "pass": 7, "api_keys": ["k"], "has_password": true});
        assert_eq!(
            shown(&["body", "login"], &login),
            json!({"user": "ann", "pass": MASK, "api_keys": [MASK], "has_password": true})
        );
        let names = ["key", "X_Auth", "sig", "project_key", "AccountSid", "ticket_id"];
        assert_eq!(names.map(|name| secrets(&[name], &json!("v")).len()), [1, 1, 1, 0, 0, 0]);
    }
}
