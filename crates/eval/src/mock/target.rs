//! Which collection an operation is about, by its path or by its name.

use std::collections::HashSet;

use toolkiln_base::wire::Route;
use toolkiln_base::{OperationKey, words};

use super::call::{Call, Given};
use super::rules::{self, Rule, Verb};
use super::shape::singular;

/// What follows these in a name says how, and not what.
const PREPOSITIONS: &[&str] = &["by", "for", "from", "in", "of", "to", "with"];
const FILLERS: &[&str] = &["a", "all", "detail", "details", "info", "list", "new", "properties"];
const FORMATS: &[&str] = &[".json", ".{format}"];

pub(super) struct Target<'a> {
    pub(super) collection: String,
    /// In the singular.
    pub(super) noun: Vec<String>,
    pub(super) is_plural: bool,
    pub(super) parents: Vec<Given<'a>>,
    /// The placeholder that picks a record.
    pub(super) item: Option<Given<'a>>,
    pub(super) verb: Verb,
    pub(super) rule: Rule,
}

impl Target<'_> {
    /// The same for two spellings of one collection's placeholders.
    pub(super) fn identity(&self) -> String {
        shape(&self.collection)
    }
}

fn shape(path: &str) -> String {
    OperationKey::new(path).shape()
}

fn is_open(segment: &str) -> bool {
    segment.starts_with('{') && segment.find('}') == Some(segment.len() - 1)
}

fn joined(segments: &[String]) -> String {
    segments.iter().flat_map(|segment| ["/", segment]).collect()
}

/// The verb in `{name}:cancel` or `users.list` becomes a segment of its own.
fn segments(route: &Route) -> Vec<String> {
    let path = route.path.to_string();
    let path = FORMATS.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(&path);
    let mut segments: Vec<_> = path.split('/').filter(|it| !it.is_empty()).collect();
    let parted = segments.last().and_then(|last| last.rsplit_once([':', '.']));
    if let Some((head, tail)) =
        parted.filter(|(head, tail)| !head.is_empty() && !tail.contains('}'))
    {
        segments.pop();
        segments.extend([head, tail]);
    }
    segments.into_iter().map(str::to_owned).collect()
}

/// What a description's other paths tell about each one.
#[derive(Default)]
pub(super) struct Paths {
    with_items: HashSet<String>,
    read: HashSet<String>,
}

impl Paths {
    pub(super) fn of(calls: &[Call<'_>]) -> Self {
        let mut paths = Self::default();
        for route in calls.iter().filter_map(|call| call.operation.binding.value.route()) {
            let segments = segments(route);
            let open = (0..segments.len()).filter(|at| is_open(&segments[*at]));
            paths.with_items.extend(open.map(|at| shape(&joined(&segments[..at]))));
            paths.read.extend((route.method.as_str() == "GET").then(|| shape(&joined(&segments))));
        }
        paths
    }

    pub(super) fn target<'a>(&self, call: &Call<'a>) -> Option<Target<'a>> {
        let key = call.operation.key.value.as_str();
        match call.operation.binding.value.route() {
            // The path is then no more than an endpoint.
            Some(route) if route.query.is_some() || key.contains('#') => None,
            Some(route) => self.by_path(call, route),
            None => by_name(key.rsplit('/').next()?),
        }
    }

    fn by_path<'a>(&self, call: &Call<'a>, route: &Route) -> Option<Target<'a>> {
        let (segments, method) = (segments(route), route.method.as_str());
        let (last, before) = segments.split_last()?;
        let verb = match method {
            "GET" => Verb::Get,
            "POST" if is_open(last) => Verb::Merge,
            "POST" => Verb::Create,
            "PUT" => Verb::Replace,
            "PATCH" => Verb::Merge,
            "DELETE" => Verb::Delete,
            _ => return None,
        };
        if is_open(last) {
            return at(call, &segments, verb, rules::ITEM);
        }
        let (path, words) = (shape(&joined(&segments)), words::lower(last));
        let has_items = self.with_items.contains(&path);
        let said = words.first().filter(|_| !has_items).and_then(|first| match first.as_str() {
            "info" if key_ends(call, ".info") => Some(Verb::Get),
            word => Verb::of(word),
        });
        if let Some(said) = said {
            let (noun, own) = (noun_in(&words[1..]), noun_of(before));
            let is_other = !noun.is_empty() && singular(noun.clone()).last() != own.last();
            let more = is_other.then(|| singular(noun).join("_"));
            let fits =
                if said.reads() { ["GET", "POST"].contains(&method) } else { method != "GET" };
            let segments: Vec<_> = before.iter().cloned().chain(more).collect();
            return at(call, &segments, said, rules::PATH_VERB).filter(|_| fits);
        }
        let is_plural = singular(words.clone()) != words;
        if has_items || self.read.contains(&path) {
            at(call, &segments, verb, rules::COLLECTION)
        } else if is_plural && verb == Verb::Create {
            at(call, &segments, verb, rules::UNREAD)
        } else {
            let undo = if verb == Verb::Delete { "un" } else { "" };
            at(call, before, Verb::Act(format!("{undo}{}", words.first()?)), rules::SETS_STATE)
        }
    }
}

fn key_ends(call: &Call<'_>, end: &str) -> bool {
    call.operation.key.value.as_str().ends_with(end)
}

fn last_literal(segments: &[String]) -> Vec<String> {
    segments.iter().rfind(|it| !is_open(it)).map(|it| words::lower(it)).unwrap_or_default()
}

fn noun_of(segments: &[String]) -> Vec<String> {
    singular(last_literal(segments))
}

fn noun_in(words: &[String]) -> Vec<String> {
    let named = words.iter().take_while(|word| !PREPOSITIONS.contains(&word.as_str()));
    named.filter(|word| !FILLERS.contains(&word.as_str())).cloned().collect()
}

/// The collection that `segments` name, or whose record they do.
fn at<'a>(call: &Call<'a>, segments: &[String], verb: Verb, rule: Rule) -> Option<Target<'a>> {
    let (item, segments) = match segments.split_last()? {
        (last, before) if is_open(last) => {
            (Some(call.placeholder(&last[1..last.len() - 1])?), before)
        }
        _ => (None, segments),
    };
    let collection = Some(joined(segments)).filter(|it| !it.is_empty()).unwrap_or("/".to_owned());
    let placeholders = collection.split('{').skip(1).map(|rest| rest.split('}').next());
    let parents = placeholders.map(|name| call.placeholder(name?)).collect::<Option<_>>()?;
    let noun = noun_of(segments);
    let is_plural = noun != last_literal(segments);
    Some(Target { collection, noun, is_plural, parents, item, verb, rule })
}

/// `GetBook`, `book_get` and `ListAllBooks` are all about `book`.
fn by_name<'a>(name: &str) -> Option<Target<'a>> {
    let words = words::lower(name);
    let known = words.iter().enumerate().find_map(|(at, word)| Some((at, Verb::of(word)?)));
    let (at, verb) = known.or_else(|| Some((0, Verb::Act(words.first()?.clone()))))?;
    let named = noun_in(&[&words[..at], &words[at + 1..]].concat());
    let noun = Some(singular(named.clone())).filter(|noun| !noun.is_empty())?;
    Some(Target {
        collection: noun.join("_"),
        is_plural: noun != named,
        noun,
        parents: Vec::new(),
        item: None,
        verb,
        rule: rules::NAME,
    })
}
