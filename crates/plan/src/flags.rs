//! Points a reviewer at text that is aimed at the model. The model itself is never shown it.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::{parallel, steering, text};
use toolkiln_ir::{Api, Operation, OriginId};
use toolkiln_schema::{Keyword, SchemaId};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Flag {
    pub rule: &'static str,
    pub message: &'static str,
    /// The text at fault, with invisible characters spelled out.
    pub quote: String,
    pub origin: OriginId,
}

/// The schemas that lead to suspect text.
pub(crate) struct Suspects<'a> {
    api: &'a Api,
    schemas: HashMap<SchemaId, SchemaId>,
}

impl<'a> Suspects<'a> {
    pub(crate) fn new(api: &'a Api) -> Self {
        let graph = &api.schemas;
        let described = graph.iter().filter(|(_, schema)| schema.has(Keyword::Description));
        let described: Vec<_> = described.map(|(id, _)| id).collect();
        let flagged =
            parallel::map(&described, 1024, |id| schema_flag(api, *id).map(|_| (*id, *id)));
        let suspects = flagged.into_iter().flatten().collect();
        Self { api, schemas: graph.leading_to(suspects, |id| graph.input_children(id)) }
    }

    pub(crate) fn flags(&self, operation: &Operation) -> Vec<Flag> {
        let own = [&operation.summary, &operation.description].into_iter().flatten();
        let mut flags: Vec<_> = own.filter_map(|field| flag(&field.value, field.origin)).collect();
        for input in &operation.inputs {
            flags.extend(
                input.description.as_ref().and_then(|field| flag(&field.value, field.origin)),
            );
            flags.extend(self.schemas.get(&input.schema).and_then(|id| schema_flag(self.api, *id)));
        }
        flags
    }
}

fn schema_flag(api: &Api, id: SchemaId) -> Option<Flag> {
    flag(api.schemas[id].text(Keyword::Description)?, (*api.schema_origins.get(id.index())?)?)
}

fn flag(words: &str, origin: OriginId) -> Option<Flag> {
    let quote = |words: &str| text::one_line(&text::shorten(words, 160)).into_owned();
    if let Some(sentence) = steering::find(&text::visible(words)) {
        return Some(Flag {
            rule: "text.steering",
            message: "its text tries to instruct the model",
            quote: quote(sentence),
            origin,
        });
    }
    // A stray zero-width space is an accident of pasting. These can carry or reorder a message.
    let carries_text = |c: char| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E0FFF}');
    let at = Some(words).filter(|words| !words.is_ascii())?.find(carries_text)?;
    Some(Flag {
        rule: "text.hidden",
        message: "its text holds hidden characters",
        quote: quote(&words[at..]),
        origin,
    })
}
