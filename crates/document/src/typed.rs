use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toolkiln_base::{Diagnostic, text};

use crate::{Document, Node};

impl Document {
    /// Reads the document as a `T`. An error points at the value at fault.
    pub fn deserialize<T: DeserializeOwned>(&self, code: &'static str) -> Result<T, Diagnostic> {
        let mut value = self.root().to_value();
        if let Some(members) = value.as_object_mut() {
            // A section whose lines are all commented out is null.
            members.retain(|_, section| !section.is_null());
            // Another version explains every other fault, so it is read first.
            if let Some(version) = members.shift_remove("version") {
                members.shift_insert(0, "version".to_owned(), version);
            }
        }
        serde_path_to_error::deserialize(value).map_err(|error| {
            let node = error.path().iter().fold(self.root(), |node, segment| {
                let child = match segment {
                    Segment::Seq { index } => node.children().nth(*index),
                    Segment::Map { key } | Segment::Enum { variant: key } => node.get(key),
                    Segment::Unknown => None,
                };
                child.unwrap_or(node)
            });
            explain(code, &error.inner().to_string(), node)
        })
    }
}

/// Rewords serde's message, which quotes the name at fault and then the valid ones.
fn explain(code: &'static str, message: &str, node: Node<'_>) -> Diagnostic {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let noun = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find_map(|(start, noun)| message.starts_with(start).then_some(noun));
    let (Some(noun), Some(given)) = (noun, quoted.next()) else {
        let message = message
            .replace("missing field", "missing key")
            .replace("expected u32", "expected a whole number")
            .replace("expected u64", "expected a whole number");
        return Diagnostic::error(code, message).at(node.excerpt());
    };
    let valid: Vec<_> = quoted.collect();
    let help = match text::nearest(given, valid.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use one of {}", valid.join(", ")),
    };
    let at = node.get(given).unwrap_or(node).excerpt();
    Diagnostic::error(code, format!("unknown {noun} `{given}`")).at(at).help(help)
}
