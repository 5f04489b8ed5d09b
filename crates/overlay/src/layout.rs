use serde::Serialize;
use toolkiln_base::layout::{Lists, spread};

/// `document` as JSON with one line for each entry of each top-level mapping, so that a pull
/// request shows one decision as one line.
pub fn one_entry_a_line(document: &impl Serialize) -> serde_json::Result<String> {
    spread(document, 2, Lists::OnOneLine)
}
