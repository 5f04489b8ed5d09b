//! Finds the verb and its object in each place where an operation says what it does.

use toolkiln_base::wire::Piece;
use toolkiln_base::{prose, words};
use toolkiln_ir::{Operation, OriginId};

use super::lexicon::{self, Verb, among};
use crate::group::{is_boilerplate, literal_segments};

/// Query keys, or their last word, by which one URL serves many procedures.
const ACTION_KEYS: &str = "act action cmd command do function method op operation target";
/// Words that may stand before a sentence's verb.
const PREAMBLE: &str = "action allow allows api async batch beta bulk call can deprecated endpoint \
    experimental force hard lets method operation soft the this to use used user will you";
const PREPOSITIONS: &str = "as at by for from in into of on that to using via when which with";
/// Words after the object that do not name it.
const TRAILERS: &str =
    "async config delete details endpoint endpoints get id json list patch post put xml";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// A procedure named in the URL, as in `?Action=StopTask` or `/jobs/1:cancel`.
    Action,
    Id,
    Summary,
    Path,
}

impl Source {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Action => "action",
            Self::Id => "operation id",
            Self::Summary => "summary",
            Self::Path => "path",
        }
    }
}

#[derive(Debug)]
pub(super) struct Phrase {
    pub(super) source: Source,
    pub(super) origin: OriginId,
    pub(super) words: Vec<String>,
    /// The main verb, and any joined to it as in `getOrCreate`, each with its place in `words`.
    pub(super) verbs: Vec<(usize, Verb)>,
    /// The main verb is followed by `a` or `the`, or otherwise cannot be a noun.
    pub(super) is_clear: bool,
}

impl Phrase {
    pub(super) fn verb(&self) -> Option<Verb> {
        self.verbs.first().map(|(_, verb)| *verb)
    }

    /// What the verb acts on: the words after it up to a preposition, or else those before it.
    pub(super) fn object(&self) -> &[String] {
        let at = self.verbs.first().map(|(at, _)| *at);
        let after = &self.words[at.map_or(0, |at| at + 1)..];
        let after = &after
            [..after.iter().position(|word| among(PREPOSITIONS, word)).unwrap_or(after.len())];
        let mut object = if after.is_empty() { &self.words[..at.unwrap_or(0)] } else { after };
        while let [rest @ .., last] = object
            && !rest.is_empty()
            && (among(TRAILERS, last) || is_boilerplate(last))
        {
            object = rest;
        }
        object
    }

    fn new(
        source: Source,
        origin: OriginId,
        words: Vec<String>,
        main: Option<(usize, Verb)>,
    ) -> Self {
        let mut verbs: Vec<_> = main.into_iter().collect();
        let mut is_clear = false;
        if let Some((at, verb)) = main {
            let has_article =
                |at: usize| words.get(at + 1).is_some_and(|next| among("a an all the", next));
            let leads = source == Source::Id && leads(&words, at, verb);
            is_clear = !verb.is_nounlike || leads || has_article(at) || source == Source::Action;
            for next in at + 2..words.len().min(at + 7) {
                let joined =
                    inflected_verb(&words[next]).filter(|_| among("and or then", &words[next - 1]));
                // `list tags and releases` joins two nouns, and `get or create` two verbs.
                let is_verb = |verb: &Verb| {
                    next == at + 2
                        || (!verb.is_nounlike && has_article(next))
                        || (source != Source::Summary && !verb.is_nounlike)
                };
                verbs.extend(joined.filter(is_verb).map(|verb| (next, verb)));
            }
        }
        Self { source, origin, words, verbs, is_clear }
    }

    /// An identifier such as `listNotes`, `notes_list`, `Notes_Purge` or `projects.jobs.cancel`.
    pub(super) fn identifier(source: Source, origin: OriginId, name: &str) -> Self {
        let words = joined_particles(words::lower(name));
        let verbs =
            || words.iter().enumerate().filter_map(|(at, word)| Some((at, lexicon::verb(word)?)));
        // In `resource.verbObject` the last part starts with the verb, whatever the resource is called.
        let has_parts = name.contains(['.', '/', ':'])
            || (name.contains('_') && name.contains(|c: char| c.is_ascii_uppercase()));
        let marks: &[char] = if name.contains(['.', '/', ':']) { &['.', '/', ':'] } else { &['_'] };
        let last_part = name
            .rsplit(marks)
            .next()
            .filter(|_| has_parts)
            .map(|part| joined_particles(words::lower(part)).len());
        let last_part =
            last_part.and_then(|count| verbs().find(|(at, _)| at + count == words.len()));
        let leading = verbs().next().filter(|(at, verb)| {
            ((*at == 0 && !verb.is_nounlike) || leads(&words, *at, *verb))
                && !name.contains(['.', '/', ':'])
        });
        let main = leading
            .or(last_part)
            .or_else(|| verbs().find(|(_, verb)| !verb.is_nounlike))
            .or_else(|| {
                verbs().find(|(at, _)| {
                    *at == 0 || at + 1 == words.len() || among(PREAMBLE, &words[at - 1])
                })
            });
        Self::new(source, origin, words, main)
    }

    /// A procedure's name, whose first word is its verb.
    fn action(origin: OriginId, name: &str) -> Self {
        let words = joined_particles(words::lower(name));
        let first = words.iter().position(|word| !among("admin batch bulk", word)).unwrap_or(0);
        match words.get(first).and_then(|word| lexicon::verb(word)) {
            Some(verb) => Self::new(Source::Action, origin, words, Some((first, verb))),
            None => Self::identifier(Source::Action, origin, name),
        }
    }

    fn sentence(origin: OriginId, text: &str) -> Self {
        let text = prose::plain(toolkiln_base::text::prefix(text, 300), 120);
        let words = joined_particles(words::lower(
            &text.split(". ").next().unwrap_or_default().replace("'s ", " "),
        ));
        let at = words.iter().position(|word| {
            !among(PREAMBLE, word) && (!word.ends_with("ly") || lexicon::verb(word).is_some())
        });
        let main = at.and_then(|at| Some((at, inflected_verb(&words[at])?)));
        // `Updates the note` has a verb, and `Updates for a note` may not.
        let is_noun = |(at, verb): &(usize, Verb)| {
            verb.is_nounlike && words.get(at + 1).is_some_and(|next| among("for of", next))
        };
        let main = main.filter(|main| !is_noun(main));
        Self::new(Source::Summary, origin, words, main)
    }
}

fn leads(words: &[String], at: usize, verb: Verb) -> bool {
    among(lexicon::LEADING_VERBS, verb.word)
        && words[..at].iter().all(|word| among("batch bulk", word))
}

fn inflected_verb(word: &str) -> Option<Verb> {
    lexicon::verb(word).or_else(|| lexicon::stems(word).find_map(|stem| lexicon::verb(&stem)))
}

/// Writes `log out` as `logout`, since the particle decides what the verb means.
fn joined_particles(words: Vec<String>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::with_capacity(words.len());
    for word in words {
        let is_particle = word.len() <= 4 && among("back down in off on out up", &word);
        match joined.last_mut() {
            Some(last)
                if is_particle
                    && (lexicon::verb(&format!("{last}{word}")).is_some()
                        || (last == "drop" && word == "off")) =>
            {
                last.push_str(&word)
            }
            _ => joined.push(word),
        }
    }
    joined
}

/// What the operation says of itself, most telling first.
pub(super) fn of(operation: &Operation) -> Vec<Phrase> {
    let key = &operation.key;
    let Some(route) = operation.binding.value.route() else {
        // Whatever is not HTTP is a procedure, and its id names it.
        let name = operation.id.iter().map(|id| Phrase::action(id.origin, &id.value));
        return name
            .chain(
                operation.description.iter().map(|text| Phrase::sentence(text.origin, &text.value)),
            )
            .collect();
    };
    let mut phrases = Vec::with_capacity(4);

    let pairs =
        key.value.as_str().split(['?', '#', '&']).skip(1).filter_map(|pair| pair.split_once('='));
    let mut actions = pairs.filter(|(name, value)| is_action_key(name) && !value.starts_with('{'));
    phrases.extend(
        actions.next().map(|(_, value)| {
            Phrase::action(key.origin, value.rsplit('.').next().unwrap_or(value))
        }),
    );

    if let Some(id) = &operation.id {
        // Generators put the method in front of the real name, which says nothing new.
        let method = route.method.as_str();
        let name = id
            .value
            .strip_prefix(method)
            .and_then(|rest| rest.strip_prefix(['_', '-', ' ']))
            .unwrap_or(&id.value);
        let name = name.split("Using").next().unwrap_or(name);
        let mut phrase = Phrase::identifier(Source::Id, id.origin, name);
        // An id that was made from the path ends in its placeholder, which is not the object.
        let placeholder = route.path.placeholders().last().map(words::lower).unwrap_or_default();
        let kept = phrase.words.len().saturating_sub(placeholder.len());
        if kept > 1
            && phrase.words.ends_with(&placeholder)
            && phrase.verbs.iter().all(|(at, _)| *at < kept)
        {
            phrase.words.truncate(kept);
        }
        phrases.push(phrase);
    }
    let summary = operation.summary.as_ref().or(operation.description.as_ref());
    phrases.extend(summary.map(|text| Phrase::sentence(text.origin, &text.value)));
    if let (Some(_), Some(description)) = (&operation.summary, &operation.description)
        && phrases.last().is_some_and(|summary| summary.verb().is_none())
    {
        // A summary that is only a title leaves the verb to the description.
        phrases.extend(
            Some(Phrase::sentence(description.origin, &description.value))
                .filter(|phrase| phrase.verb().is_some()),
        );
    }

    if let Some(segment) = literal_segments(operation)
        .rfind(|segment| words::split(segment).any(|word| !among("json xml", word)))
    {
        let ends_path = matches!(route.path.0.last(), Some(Piece::Literal(_)));
        let name = segment.trim_end_matches(".json").trim_end_matches(".php");
        phrases.push(match name.split_once(':') {
            Some((_, custom)) if ends_path => Phrase::action(key.origin, custom),
            _ if is_dotted_procedure(operation, name) => {
                Phrase::identifier(Source::Action, key.origin, name)
            }
            _ => Phrase::identifier(Source::Path, key.origin, name),
        });
    }
    phrases
}

/// Whether the whole path is a name such as `chat.delete`, and not a file such as `robots.txt`.
fn is_dotted_procedure(operation: &Operation, name: &str) -> bool {
    let is_procedure = |(_, last): (&str, &str)| last.len() > 4 || lexicon::verb(last).is_some();
    let is_alone =
        literal_segments(operation).filter(|segment| !is_boilerplate(segment)).count() == 1;
    is_alone && name.trim_start_matches('.').rsplit_once('.').is_some_and(is_procedure)
}

fn is_action_key(name: &str) -> bool {
    words::split(name).last().is_some_and(|word| among(ACTION_KEYS, &word.to_ascii_lowercase()))
}
