use crate::redact::tokens;

/// The start of compact `json` in about `bytes`, still valid. It ends after a whole element of
/// the outermost list or object that leaves it at least half full.
pub(crate) fn json(json: &str, bytes: usize) -> String {
    let mut closers = Vec::new();
    // For each depth, the last place where an element ended, and what closes the text there.
    let mut cuts: Vec<(usize, String)> = Vec::new();
    let mut end = 0;
    for token in tokens(json) {
        if end + token.len() > bytes {
            let deepest = cuts.iter().max_by_key(|(at, _)| *at);
            let cut = cuts
                .iter()
                .find(|(at, _)| *at >= bytes / 2)
                .or(deepest)
                .filter(|(at, _)| *at >= bytes / 2 || !token.starts_with('"'));
            let is_value = !json[end + token.len()..].starts_with(':');
            return match cut.or(deepest.filter(|_| !is_value)) {
                Some((at, closing)) => format!("{}{closing}", &json[..*at]),
                // One long text takes most of the room, so the cut falls inside it.
                None => {
                    let text: String = serde_json::from_str(token).unwrap_or_default();
                    let start = serde_json::Value::from(format!(
                        "{}…",
                        toolkiln_base::text::prefix(&text, bytes - end)
                    ));
                    format!("{}{start}{}", &json[..end], closers.iter().rev().collect::<String>())
                }
            };
        }
        match token {
            "[" => closers.push(']'),
            "{" => closers.push('}'),
            "]" | "}" => _ = closers.pop(),
            _ => {}
        }
        if matches!(token, "," | "[" | "{") && closers.len() <= 64 {
            cuts.truncate(closers.len() - 1);
            cuts.push((if token == "," { end } else { end + 1 }, closers.iter().rev().collect()));
        }
        end += token.len();
    }
    json.to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn a_cut_keeps_whole_records_where_it_can() {
        let rows = json!({"rows": (0..100).map(|n| json!({"id": n, "tags": ["a", "b"]})).collect::<Vec<_>>()});
        let cut: Value = serde_json::from_str(&super::json(&rows.to_string(), 200)).unwrap();
        assert_eq!(cut["rows"].as_array().unwrap()[..], rows["rows"].as_array().unwrap()[..7]);
        assert_eq!(super::json(&json!({"a": "é".repeat(99)}).to_string(), 11), r#"{"a":"ééé…"}"#);
    }

    #[test]
    fn a_cut_at_any_length_is_valid() {
        let text = json!([{"a": [1, [2.5, {}], "x\"y"], "long key here": {"c": null}}, [], "tail"])
            .to_string();
        for bytes in 1..text.len() {
            let cut = super::json(&text, bytes);
            assert!(serde_json::from_str::<Value>(&cut).is_ok(), "{bytes}: {cut}");
        }
    }
}
