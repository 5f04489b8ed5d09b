//! Reads back the JSON that toolkiln wrote.

use serde::de::{DeserializeOwned, Error as _};

/// Above what a description may nest, which the parser's own limit of 128 is not.
const MAX_DEPTH: usize = 512;

pub fn from_str<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    if is_too_deep(json) {
        return Err(serde_json::Error::custom(format!("it nests more than {MAX_DEPTH} deep")));
    }
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    let value = T::deserialize(&mut deserializer)?;
    deserializer.end().map(|()| value)
}

fn is_too_deep(json: &str) -> bool {
    let (mut depth, mut is_text, mut bytes) = (0_usize, false, json.bytes());
    while let Some(byte) = bytes.next().filter(|_| depth <= MAX_DEPTH) {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_text = !is_text,
            b'[' | b'{' if !is_text => depth += 1,
            b']' | b'}' if !is_text => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > MAX_DEPTH
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_text_are_no_nesting() {
        let text = format!("\"{}", "[".repeat(2 * MAX_DEPTH));
        assert_eq!(from_str::<String>(&serde_json::to_string(&text).unwrap()).unwrap(), text);
    }
}
