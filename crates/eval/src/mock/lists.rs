//! The arguments that filter a list and that page it.

use serde_json::Value;
use toolkiln_base::wire::PagingKind;
use toolkiln_base::words;
use toolkiln_runtime::fake::{Action, Filter, Pages, Path, Test};
use toolkiln_schema::Keyword;

use super::call::Given;
use super::kind::{Kind, Use};
use super::shape::singular;

const SEARCHES: &[&str] =
    &["keyword", "keywords", "q", "query", "search", "searchterm", "searchtext", "term"];
/// Where the description has no argument for a position.
const SIZES: &[&str] = &["limit", "maxresults", "pagesize", "perpage", "top"];
/// A word before or after a field's name.
const BOUNDS: &[(Test, &[&str])] = &[
    (Test::AtLeast, &["from", "gte", "min", "since"]),
    (Test::AtMost, &["lte", "max", "to", "until"]),
    (Test::Above, &["after", "gt"]),
    (Test::Below, &["before", "lt"]),
    (Test::Contains, &["contains", "like"]),
];

pub(super) fn action(it: &Use<'_, '_>, kind: &Kind<'_>) -> Action {
    let given = it.call.values();
    let pages = pages(it, &given);
    let is_paging = |path: &Path| {
        pages.size.as_ref() == Some(path) || pages.position.iter().any(|(_, own)| own == path)
    };
    let filters = given.iter().filter(|it| !is_paging(&it.path)).filter_map(|it| filter(it, kind));
    let shown = it.list().map(|found| found.record.members()).unwrap_or_default();
    let is_summary = shown.len() < kind.fields.len();
    let only = shown.iter().filter(|_| is_summary).map(|(name, _)| (*name).to_owned()).collect();
    Action::List { filters: filters.collect(), pages: pages.clone(), only }
}

fn pages(it: &Use<'_, '_>, given: &[Given<'_>]) -> Pages {
    let paging = it.call.operation.paging.as_ref().map(|paging| &paging.value);
    let position = paging.map(|paging| (paging.kind, paging.position.path(it.call.names)));
    let size = paging.and_then(|paging| Some(paging.size.as_ref()?.path(it.call.names)));
    let alone = || given.iter().find(|it| SIZES.iter().any(|name| it.is_named(name)));
    let size = size.or_else(|| Some(alone()?.path.clone()));
    let stated = |path: &Path, keyword| {
        let value = given.iter().find(|it| it.path == *path)?.shape.view().value(keyword);
        usize::try_from(value.and_then(Value::as_u64)?).ok()
    };
    let first =
        position.as_ref().filter(|(kind, _)| *kind != PagingKind::Cursor).map(|(kind, path)| {
            let first = stated(path, Keyword::Default).or(stated(path, Keyword::Minimum));
            first.filter(|first| *first <= 1).unwrap_or(usize::from(*kind == PagingKind::Page))
        });
    let usual_size = size.as_ref().and_then(|path| stated(path, Keyword::Default));
    let usual_size = usual_size.filter(|size| *size > 0);
    Pages { position, first: first.unwrap_or(0), size, usual_size }
}

fn filter(given: &Given<'_>, kind: &Kind<'_>) -> Option<Filter> {
    if !given.shape.members().is_empty() {
        return None;
    }
    let made = |field: Option<&str>, test| Filter {
        argument: given.path.clone(),
        field: field.map(str::to_owned).into_iter().collect(),
        test,
    };
    let field = |words: &[String]| {
        let name = words.concat();
        let spellings = [singular(words.to_vec()).concat(), format!("{name}s"), name];
        spellings.iter().rev().find_map(|name| kind.field(name))
    };
    let mut words = words::lower(given.name);
    words.retain(|word| word != "filter");
    if let Some(field) = field(&words) {
        return Some(made(Some(field), Test::Equals));
    }
    if SEARCHES.contains(&&*words.concat()) {
        return Some(made(None, Test::Contains));
    }
    // In `created[gte]` the field's name is the parent's.
    let parent = given.path.iter().rev().nth(1).filter(|_| words.len() == 1);
    let words = [parent.map(|name| words::lower(name)).unwrap_or_default(), words].concat();
    [words.split_first()?, words.split_last()?].into_iter().find_map(|(bound, rest)| {
        let (test, _) = BOUNDS.iter().find(|(_, names)| names.contains(&bound.as_str()))?;
        let dated = |end: &str| kind.field(&(rest.concat() + end));
        let field = field(rest).or_else(|| ["at", "on", "date"].into_iter().find_map(dated))?;
        Some(made(Some(field), *test))
    })
}
