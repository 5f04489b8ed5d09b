//! A change that needs a record's id, joined to the list that gives the id for a name.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use toolkiln_base::wire::Location;
use toolkiln_base::{OperationKey, Risk, ToolName, words};
use toolkiln_ir::Api;
use toolkiln_overlay::{Change, Composite};
use toolkiln_schema::Types;

use super::records::{self, Field, Records};
use super::route::{self, Segment};
use super::{Proposal, Rule, Subject};
use crate::{names, risk};

const FILTERED: Rule = Rule::new::<75>("composite.filtered_lookup");
const SCANNED: Rule = Rule::new::<55>("composite.scanned_lookup");
/// What people know a record by, the most nearly unique first.
const KEYS: &[&str] = &["email", "username", "login", "slug", "name", "title"];
/// What a program knows it by.
const IDS: &[&str] = &["id", "number", "uid", "uuid"];

pub(super) fn propose(
    api: &Api,
    subjects: &[Subject<'_>],
    better_names: &HashMap<&OperationKey, &ToolName>,
    taken: &mut HashSet<ToolName>,
) -> Vec<Proposal> {
    let current = || subjects.iter().filter(|subject| subject.operation.deprecated.is_none());
    let lists: HashMap<_, _> = current()
        .filter(|subject| subject.risk == Risk::Read)
        .filter_map(|subject| Some((subject, subject.path().filter(|path| path.method == "GET")?)))
        .map(|(subject, path)| (route::shape(&path.segments), (subject, path.segments)))
        .collect();
    let compose = |action: &Subject<'_>| {
        let segments = action.path()?.segments;
        let at = segments.iter().rposition(|segment| matches!(segment, Segment::Open(_)))?;
        // In `add_role_by_name` for a group's roles, the name would seem to be the role's.
        let is_about_record = match &segments[at + 1..] {
            // A PUT or POST with no body adds the record to that list, so the list cannot find it.
            [] => {
                action.path()?.method == "DELETE"
                    || action.arguments().any(|(_, it)| it.placement.parameter().is_none())
            }
            [Segment::Literal(last)] => {
                matches!(&words::lower(last)[..], [verb] if risk::opening_verb(verb).is_some_and(|(it, _)| it == verb))
            }
            _ => false,
        };
        let (lookup, lookup_segments) =
            lists.get(&route::shape(&segments[..at])).filter(|_| is_about_record)?;
        let [theirs, ours] =
            [*lookup, action].map(|it| it.operation.server.as_ref().map(|url| &url.value));
        if theirs != ours {
            return None;
        }
        let records = records::of(api, lookup.operation)?;
        let placeholder = route::placeholders(&segments[at..]).next()?;
        let field = KEYS.iter().find_map(|key| {
            records
                .fields
                .iter()
                .find(|it| it.words == [*key] && it.is_plain() && it.types.allows(Types::STRING))
        })?;
        let bound = action.filling(placeholder)?;
        let (_, input) = action.arguments().find(|(name, _)| *name == bound)?;
        let said =
            input.description.as_ref().map(|text| words::lower(&text.value)).unwrap_or_default();
        // `{tag}` may take a tag's name as well as its id. A path never takes a title, and seldom an email.
        let may_take_key = match said.iter().any(|word| word == "id" || word == "identifier") {
            true => said.iter().any(|word| KEYS.contains(&word.as_str())),
            false => !said.is_empty() || !["email", "title"].contains(&field.words[0].as_str()),
        };
        let id =
            id_field(&records, placeholder, route::nouns(&segments[..=at]).last()?, may_take_key)?;
        let is_free = |name: &String| action.arguments().all(|(it, _)| it.as_str() != name);
        let key = [field.words.concat(), format!("current_{}", field.words.concat())]
            .into_iter()
            .find(is_free)?;

        let parents = route::placeholders(lookup_segments).zip(route::placeholders(&segments));
        let mut lookup_arguments: BTreeMap<_, _> = parents
            .map(|(theirs, ours)| {
                Some((lookup.filling(theirs)?.to_string(), action.filling(ours)?.to_string()))
            })
            .collect::<Option<_>>()?;
        lookup_arguments.extend(shared(lookup, action));
        let filter = lookup.arguments().find(|(_, input)| {
            input.placement.parameter().is_some_and(|it| it.is(Location::Query, field.name))
                && api.schemas.meant_types(input.schema).allows(Types::STRING)
        });
        lookup_arguments.extend(filter.map(|(name, _)| (name.to_string(), key.clone())));
        if lookup
            .arguments()
            .any(|(name, it)| it.required && !lookup_arguments.contains_key(name.as_str()))
        {
            return None;
        }

        let base =
            better_names.get(&action.tool.operation).copied().unwrap_or(&action.tool.name.value);
        let base = base.as_str().trim_end_matches("_by_id");
        let base = base.strip_suffix(&format!("_by_{}", words::snake(placeholder))).unwrap_or(base);
        let name = names::whole(words::lower(&format!("{base} by {}", field.name)))?;
        let name = Some(name).filter(|name| taken.insert(name.clone()))?;

        let reason = format!(
            "`{}` gives the `{bound}` that it needs, for a record's `{}`",
            lookup.tool.name.value, field.name
        );
        let change = Change::Composite(Composite {
            name,
            key,
            lookup: lookup.key(),
            lookup_arguments,
            records: records
                .member
                .map(|it| format!("/{}", it.replace('~', "~0").replace('/', "~1")))
                .unwrap_or_default(),
            field: field.name.to_owned(),
            action: action.key(),
            bind: [(bound.to_string(), id.name.to_owned())].into(),
        });
        Some(if filter.is_some() { FILTERED } else { SCANNED }.proposes(
            action.tool.stable_name(),
            change,
            reason,
        ))
    };
    let is_change = |it: &&Subject<'_>| it.risk != Risk::Read && it.tool.assessment.changes_state;
    current().filter(is_change).filter_map(compose).collect()
}

/// The parameters that both have outside their paths. One may pick a region or a tenant, and an id
/// that was found in one would mean another record in the next.
fn shared(lookup: &Subject<'_>, action: &Subject<'_>) -> Vec<(String, String)> {
    let paging = lookup.operation.paging.iter().map(|it| &it.value);
    let paging: Vec<_> =
        paging.flat_map(|it| it.size.iter().chain([&it.position])).map(|it| it.input).collect();
    let pairs = lookup.arguments().enumerate().filter_map(|(at, (theirs, input))| {
        let wanted = input.placement.parameter().filter(|it| it.location != Location::Path)?;
        let (ours, _) = action.arguments().find(|(_, input)| {
            input.placement.parameter().is_some_and(|it| it.is(wanted.location, &wanted.name))
        })?;
        (!paging.contains(&at)).then(|| (theirs.to_string(), ours.to_string()))
    });
    pairs.collect()
}

/// The field that `placeholder` stands for. A wrong guess would change another record, so the
/// placeholder must name the field, or the `noun` of the collection where `id` is the only candidate.
fn id_field<'a>(
    records: &'a Records<'_>,
    placeholder: &str,
    noun: &[String],
    may_take_key: bool,
) -> Option<&'a Field<'a>> {
    let wanted = words::lower(placeholder);
    let (last, qualifier) = wanted.split_last()?;
    let ids = || records.fields.iter().filter(|it| it.is_plain());
    let is_about_it = |words: &[String]| words.iter().all(|word| noun.contains(word));
    if IDS.contains(&last.as_str()) {
        let by_last =
            || ids().find(|it| it.words == [last.as_str()]).filter(|_| is_about_it(qualifier));
        return ids().find(|it| it.words == wanted).or_else(by_last);
    }
    let mut candidates = ids().filter(
        |it| matches!(&it.words[..], [word] if IDS.contains(&word.as_str()) || word == "slug"),
    );
    let only = candidates.next().filter(|only| only.name == "id" && candidates.next().is_none())?;
    // An integer is as likely a number of another kind.
    (!may_take_key && is_about_it(&wanted) && only.types.is_just(Types::STRING)).then_some(only)
}
