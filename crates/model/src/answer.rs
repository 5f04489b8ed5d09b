//! Reads JSON out of what a model wrote.

use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value};

/// The object in `text`, which a model without an enforced schema may put in a fence or among words.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let text = after_thinking(text);
    let fenced = || first_object(text.split_once("```")?.1).ok();
    let value = first_object(text).or_else(|why| fenced().ok_or(why))?;
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

/// A model that thinks aloud may draft objects first. Some templates write the opening tag for it.
fn after_thinking(text: &str) -> &str {
    match text.split_once("</think>") {
        Some((_, answer)) if !text.trim_start().starts_with(['{', '`']) => answer,
        None if text.trim_start().starts_with("<think>") => "",
        _ => text,
    }
}

fn first_object(text: &str) -> Result<Value, String> {
    let start = text.find('{').ok_or("it holds no JSON object")?;
    let first = Deserializer::from_str(&text[start..]).into_iter::<Value>().next();
    first.unwrap_or(Ok(Value::Null)).map_err(|error| format!("it is not JSON: {error}"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn the_object_is_found_or_the_fault_is_named() {
        let read = parse::<BTreeMap<String, String>>;
        for text in [
            r#"{"a":"```"}"#,
            "Use {this}:\n```json\n{\"a\":\"```\"}\n```",
            r#"So: {"a":"```"} ok"#,
            r#"<think>Say {"a":"b"}?</think>{"a":"```"}"#,
            r#"Say {"a":"b"}?</think>{"a":"```"}"#,
            r#"{"a":"```","b":"</think>"}"#,
        ] {
            assert_eq!(read(text).unwrap()["a"], "```", "{text}");
        }
        assert!(read(r#"<think>Say {"a":"b"}, or"#).is_err());
        assert_eq!(read("Sorry.").unwrap_err(), "it holds no JSON object");
        assert!(read(r#"{"a": "b"#).unwrap_err().starts_with("it is not JSON"));
        assert!(read(r#"{"a": 1}"#).unwrap_err().starts_with("a: invalid type"));
        assert!(read(&"{\"a\":".repeat(100_000)).unwrap_err().contains("recursion limit"));
    }
}
