//! Narrows the records of a list to their main fields, and leaves all else in a body as it is.

use toolkiln_surface::Projection;

use crate::json_text::{Json, unquoted};

/// None if nothing is left out, as when the API does not answer as its description says.
pub(super) fn apply(projection: &Projection, body: Json<'_>) -> Option<String> {
    let record = |record: Json<'_>| {
        let is_main = |key: &str| projection.fields.iter().any(|field| *field == unquoted(key));
        let main = record.elements().filter_map(|(key, value)| {
            Some(format!("{}:{}", key.filter(|key| is_main(key))?, value.0))
        });
        let main: Vec<_> = main.collect();
        if main.is_empty() { record.0.to_owned() } else { format!("{{{}}}", main.join(",")) }
    };
    let records = match &projection.member {
        Some(name) => body.member(name)?,
        None => body,
    };
    let narrowed = format!("[{}]", records.items().map(record).collect::<Vec<_>>().join(","));
    let start = records.0.as_ptr().addr() - body.0.as_ptr().addr();
    let (before, after) = (body.0.get(..start)?, body.0.get(start + records.0.len()..)?);
    (records.is_list() && narrowed.len() < records.0.len())
        .then(|| [before, &narrowed, after].concat())
}
