use serde::Serialize;
use serde_json::Value;

/// `document` as JSON with one line for each entry of each top-level mapping, so that a pull
/// request shows one decision as one line.
pub fn one_entry_a_line(document: &impl Serialize) -> serde_json::Result<String> {
    let Value::Object(sections) = serde_json::to_value(document)? else {
        return serde_json::to_string(document);
    };
    let quoted = |key: &str| Value::from(key).to_string();
    let section = |(name, content): (&String, &Value)| match content {
        Value::Object(entries) if !entries.is_empty() => {
            let lines: Vec<_> = entries
                .iter()
                .map(|(key, entry)| format!("    {}: {entry}", quoted(key)))
                .collect();
            format!("  {}: {{\n{}\n  }}", quoted(name), lines.join(",\n"))
        }
        other => format!("  {}: {other}", quoted(name)),
    };
    Ok(format!("{{\n{}\n}}\n", sections.iter().map(section).collect::<Vec<_>>().join(",\n")))
}
