//! The texts that a tool is found by, and how much each counts.

use toolkiln_base::{Risk, text, words};
use toolkiln_schema::{Graph, Keyword};
use toolkiln_surface::{Offer, Tool};

use super::lexicon::{self, Effect};
use super::postings::Document;
use super::terms::Reader;

pub(super) const FIELDS: usize = 6;
/// For the name, summary, route, description, arguments' names and their descriptions and values.
pub(super) const WEIGHTS: [f32; FIELDS] = [3.0, 2.0, 1.5, 0.7, 0.5, 0.2];
/// The first fields say what a tool is; the others only mention things.
pub(super) const TITLES: usize = 3;

const MAX_INPUTS: usize = 60;
/// A longer list of values, such as of countries, says nothing about the tool.
const MAX_CHOICES: usize = 10;
const MAX_INPUT_BYTES: usize = 160;

/// `main` is the tool itself, or the step that a compound is for.
pub(super) fn terms<'a>(
    graph: &'a Graph,
    offer: Offer<'a>,
    main: Option<&'a Tool>,
    reader: &mut Reader<'a>,
) -> Document {
    let purpose = main
        .map_or(offer.description(), |tool| &tool.description)
        .trim_start_matches("Deprecated. ");
    let (summary, rest) = purpose.split_once(". ").unwrap_or((purpose, ""));
    let mut inputs = Vec::with_capacity(16);
    for slot in offer.open_slots() {
        inputs.push((slot.name, slot.description, slot.schema));
        if graph[slot.schema].children().next().is_none() {
            continue;
        }
        for (name, ids) in graph.possible(&[slot.schema]).properties() {
            if inputs.len() >= MAX_INPUTS {
                break;
            }
            if let Some(id) = ids.first().filter(|_| !ids.iter().any(|id| graph.is_read_only(*id)))
            {
                inputs.push((name, graph.certain(&ids).text(Keyword::Description), *id));
            }
        }
    }
    inputs.truncate(MAX_INPUTS);
    let (mut names, mut details) = (Vec::with_capacity(inputs.len() * 2), Vec::with_capacity(64));
    inputs.iter().for_each(|(name, ..)| reader.vocabulary.learn_into(name, &mut names));
    let about =
        inputs.iter().filter_map(|(_, words, _)| Some(text::prefix((*words)?, MAX_INPUT_BYTES)));
    let choices = inputs.iter().filter_map(|(.., id)| graph[*id].value(Keyword::Enum)?.as_array());
    let choices = choices.filter(|values| values.len() <= MAX_CHOICES).flatten();
    about.for_each(|text| reader.learn_shared(text, &mut details));
    for choice in choices.filter_map(|value| value.as_str()) {
        reader.vocabulary.learn_into(text::prefix(choice, MAX_INPUT_BYTES), &mut details);
    }
    let path = main.map(|tool| route(tool).1).unwrap_or_default();
    [
        reader.vocabulary.learn(offer.name().as_str()),
        reader.vocabulary.learn(summary),
        reader.vocabulary.learn(&format!("{} {path}", offer.group())),
        reader.vocabulary.learn(rest),
        names,
        details,
    ]
}

/// The method, if there is one, and the path without its placeholders' names.
fn route(tool: &Tool) -> (String, String) {
    let shape = tool.operation.shape();
    let (method, path) = shape.split_once(' ').unwrap_or(("", &shape));
    (method.to_owned(), path.to_owned())
}

/// What a tool does, by its own verb and else by its method. Risk alone would not tell: a search
/// sent by POST is a write.
pub(super) fn effect(tool: &Tool) -> Option<Effect> {
    let by_method = match route(tool).0.as_str() {
        _ if tool.risk == Risk::Read => return Some(Effect::Read),
        "GET" => Some(Effect::Read),
        "DELETE" => Some(Effect::Remove),
        "PUT" | "PATCH" => Some(Effect::Change),
        _ => None,
    };
    let opening = words::lower(text::prefix(&tool.description, 24));
    let by_summary = opening.first().and_then(|word| lexicon::effect(word));
    by_summary.or(by_method).or_else(|| named_effect(tool.name.as_str()))
}

pub(super) fn named_effect(name: &str) -> Option<Effect> {
    name.split('_').find_map(lexicon::effect)
}
