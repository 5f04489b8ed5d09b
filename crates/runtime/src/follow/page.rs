//! The arguments for the page after a reply.

use serde_json::{Map, Value};
use toolkiln_base::wire::{Location, PagingKind};
use toolkiln_base::{Risk, secret, words};
use toolkiln_schema::{Graph, SchemaId, Types};
use toolkiln_surface::Paging;
use url::Url;

use super::link;
use super::signs::Signs;
use crate::call::Answer;
use crate::redact::REDACTED;
use crate::reply::Reply;

pub(crate) const NEXT_URLS: &[&str] = &[
    "nexthref",
    "nextlink",
    "nextpagelink",
    "nextpageuri",
    "nextpageurl",
    "nexturi",
    "nexturl",
    "odatanextlink",
    "nextpage",
    "next",
];
pub(crate) const HAS_MORE: &[&str] = &[
    "hasmore",
    "hasmoreitems",
    "hasmoreresults",
    "hasnext",
    "hasnextpage",
    "istruncated",
    "more",
    "moreavailable",
];
pub(crate) const IS_LAST: &[&str] = &["done", "islast", "islastpage", "last", "lastpage"];
pub(crate) const NEXT_CURSORS: &[&str] = &[
    "nextcursor",
    "nextpagetoken",
    "nextpagecursor",
    "nexttoken",
    "nextmarker",
    "endcursor",
    "aftercursor",
    "continuationtoken",
    "continuation",
];
pub(crate) const TOTALS: &[&str] = &[
    "totalcount",
    "totalelements",
    "totalentries",
    "totalitems",
    "totalrecords",
    "totalresults",
    "totalsize",
    "total",
];
pub(crate) const PAGE_COUNTS: &[&str] = &["totalpages", "pagecount", "pages"];
/// How the name of a position in a URL ends.
const POSITION_ENDINGS: &[&str] = &["after", "cursor", "marker", "offset", "skip", "token"];
/// These positions are the id of the last record.
const AFTER_AN_ID: &[&str] = &["startingafter", "marker"];

pub(crate) enum NextPage {
    /// This is the last page, as far as the reply shows.
    None,
    /// There is more, and the tool has no way to ask for it.
    OutOfReach,
    With(Map<String, Value>),
    /// The next page if pages count from 0, and else this one again.
    WithOrAgain(Map<String, Value>),
}

/// What to do where a reply leaves it open whether, or where, the list goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// Assume the usual: a short page is the last.
    Usual,
    /// Spend a request rather than miss a record.
    Thorough,
}

/// A cheap look, since most replies are no page. It seeks `next` and `more` in either case.
pub(crate) fn may_be_a_page(Answer { tool, reply, .. }: &Answer<'_>) -> bool {
    let mentions_next = || {
        reply.json().filter(|body| body.is_object()).is_some_and(|body| {
            ["ext", "ore\""]
                .iter()
                .any(|end| memchr::memmem::find(body.0.as_bytes(), end.as_bytes()).is_some())
        })
    };
    tool.reading.paging.is_some()
        || (tool.risk == Risk::Read && (reply.header("link").is_some() || mentions_next()))
}

pub(crate) fn next_page(answer: &Answer<'_>, graph: &Graph, doubt: Doubt) -> NextPage {
    let signs = Signs::of(&answer.reply);
    let links = answer.reply.header("link").map(link::relations).unwrap_or_default();
    let related = |wanted: &[&str]| links.iter().find(|(rel, _)| wanted.contains(&rel.as_str()));
    let linked = related(&["next"]).map(|(_, target)| *target);
    let only_earlier = || related(&["prev", "previous", "first", "last"]).map(|_| false);
    let more = linked.map(|_| true).or_else(|| flagged(&signs)).or_else(only_earlier);
    if more == Some(false) {
        return NextPage::None;
    }
    let in_body = || NEXT_URLS.iter().find_map(|name| signs.find(&[name])?.filter(|it| is_url(it)));
    let url = linked.or_else(in_body);
    let has_more = more.is_some() || url.is_some();
    let pager = Pager { answer, graph, signs: &signs, doubt };
    // Alone, `after` may as well be a filter. A reply with a cursor settles that.
    let by_after = || {
        signs.position(NEXT_CURSORS).flatten().and(answer.tool.argument("after"))?;
        Some(Paging { kind: PagingKind::Cursor, position: vec!["after".to_owned()], size: None })
    };
    let by_position = || {
        let paging = answer.tool.reading.paging.clone().or_else(by_after)?;
        Some((pager.by_position(&paging, has_more)?, pager.may_repeat(&paging, &own_name(&paging))))
    };
    let has_cursor = || signs.position(NEXT_CURSORS).flatten().is_some();
    match url.and_then(|url| Some((pager.by_url(url)?, false))).or_else(by_position) {
        Some((next, true)) => NextPage::WithOrAgain(next),
        Some((next, _)) if Some(&next) != answer.arguments.as_object() => NextPage::With(next),
        _ if has_more && signs.records.is_some() => NextPage::OutOfReach,
        None if has_cursor() && signs.count() > Some(0) => NextPage::OutOfReach,
        _ => NextPage::None,
    }
}

/// Whether the reply itself says that there is more than these many records and pages.
pub(crate) fn says_there_is_more(reply: &Reply, records: usize, pages: usize) -> bool {
    let signs = Signs::of(reply);
    let links = reply.header("link").map(link::relations).unwrap_or_default();
    links.iter().any(|(rel, _)| rel == "next")
        || flagged(&signs) == Some(true)
        || signs.number(TOTALS) > Some(records as u64)
        || signs.number(PAGE_COUNTS) > Some(pages as u64)
}

/// How many records the reply says there are on all pages.
pub(crate) fn total(reply: &Reply) -> Option<u64> {
    Signs::of(reply).number(TOTALS)
}

/// Whether there is more, where a flag says.
fn flagged(signs: &Signs<'_>) -> Option<bool> {
    // `last: 1` would be a page's number, and `has_more: 1` is not.
    let as_digit = || signs.number(HAS_MORE).map(|more| more > 0);
    signs.flag(HAS_MORE).or_else(as_digit).or_else(|| signs.flag(IS_LAST).map(|last| !last))
}

pub(super) fn is_url(text: &str) -> bool {
    text.contains("://") || text.contains('?') || text.starts_with('/')
}

fn names_a_position(name: &str) -> bool {
    let folded = words::folded(name);
    (folded == "page" || POSITION_ENDINGS.iter().any(|end| folded.ends_with(end)))
        && !secret::is_secret_name(name)
}

/// The name of the position itself, without the argument around it.
fn own_name(paging: &Paging) -> String {
    paging.position.last().map(|name| words::folded(name)).unwrap_or_default()
}

pub(super) struct Pager<'a> {
    pub(super) answer: &'a Answer<'a>,
    pub(super) graph: &'a Graph,
    pub(super) signs: &'a Signs<'a>,
    pub(super) doubt: Doubt,
}

impl Pager<'_> {
    /// Takes the query of `target`. Its host and path play no part: they could be anything.
    fn by_url(&self, target: &str) -> Option<Map<String, Value>> {
        let Answer { tool, arguments, .. } = self.answer;
        let url = Url::parse(&self.answer.address).ok()?.join(target).ok()?;
        let pairs: Vec<_> = url.query_pairs().collect();
        let (mut next, mut changed, mut absent) =
            (arguments.as_object()?.clone(), Vec::new(), Vec::new());
        for argument in tool.arguments.iter().filter(|argument| tool.is_open(argument)) {
            let parameter = argument.placement.parameter();
            let Some(parameter) = parameter.filter(|it| it.location == Location::Query) else {
                continue;
            };
            let (name, types) = (argument.name.as_str(), self.graph.meant_types(argument.schema));
            let is_scalar =
                types == Types::ANY || types & (Types::ARRAY | Types::OBJECT) == Types::NONE;
            let is_mentioned = || pairs.iter().any(|(key, _)| key.starts_with(&parameter.name));
            match pairs.iter().find(|(key, _)| *key == parameter.name) {
                Some((_, text)) if is_scalar && !text.is_empty() && !text.contains(REDACTED) => {
                    let value = types.read(text);
                    if next.insert(name.to_owned(), value.clone()) != Some(value) {
                        changed.push(name);
                    }
                }
                None if !argument.required && !types.is_just(Types::OBJECT) && !is_mentioned() => {
                    absent.push(name);
                }
                _ => {}
            }
        }
        let position =
            tool.reading.paging.as_ref().and_then(|it| Some((it.kind, it.position.first()?)));
        let size = tool.reading.paging.as_ref().and_then(|it| it.size.as_ref()?.first());
        changed.retain(|name| size.is_none_or(|size| size != name));
        let moved = position.filter(|(_, name)| changed.contains(&name.as_str()));
        // Without the position that the URL holds, the rest of it would get the first page again.
        let is_declared = |key: &str| {
            let mut parameters = tool.arguments.iter().filter_map(|it| it.placement.parameter());
            parameters.any(|it| it.location == Location::Query && key.starts_with(&it.name))
        };
        if moved.is_none()
            && pairs.iter().any(|(key, _)| names_a_position(key) && !is_declared(key))
        {
            return None;
        }
        // A cursor may stand for the filters, which must then be left out. A number never does.
        if moved.is_none_or(|(kind, _)| kind == PagingKind::Cursor) {
            next.retain(|name, _| !absent.contains(&name.as_str()));
        }
        (!changed.is_empty()).then_some(next)
    }

    fn by_position(&self, paging: &Paging, has_more: bool) -> Option<Map<String, Value>> {
        let (name, member) = (paging.position.first()?, paging.position.get(1));
        let tool = self.answer.tool;
        if tool.touches_pin(&paging.position) || tool.argument(name)?.hidden {
            return None;
        }
        let own = own_name(paging);
        let text = match paging.kind {
            PagingKind::Cursor => self.cursor(&own, has_more),
            _ => self.number(paging, &own, has_more),
        };
        let text = text.filter(|text| !text.contains(REDACTED))?;
        let value = self.graph.either_type(&self.schemas(&paging.position)).read(&text);
        let mut next = self.answer.arguments.as_object()?.clone();
        match member {
            Some(member) => next
                .entry(name)
                .or_insert_with(|| Map::new().into())
                .as_object_mut()?
                .insert(member.clone(), value),
            None => next.insert(name.clone(), value),
        };
        Some(next)
    }

    fn cursor(&self, own: &str, has_more: bool) -> Option<String> {
        let next_own = format!("next{own}");
        let names =
            [&[next_own.as_str()], NEXT_CURSORS, &[own, "next", "nextpage", "cursor"]].concat();
        match self.signs.position(&names) {
            Some(Some("true")) | None => {
                let is_backward = self.answer.arguments.get("ending_before").is_some();
                let is_an_id = AFTER_AN_ID.contains(&own) || (has_more && own == "after");
                let is_wanted = is_an_id && !is_backward && (has_more || self.may_guess());
                let last = self.signs.records.filter(|_| is_wanted)?.items().last()?;
                last.member("id")?.scalar().map(Into::into)
            }
            Some(told) => told.filter(|text| !text.contains("://")).map(str::to_owned),
        }
    }

    /// A change is offered again only if its reply shows that there is more.
    pub(super) fn may_guess(&self) -> bool {
        self.answer.tool.risk == Risk::Read
    }

    pub(super) fn schemas(&self, path: &[String]) -> Vec<SchemaId> {
        let members: Vec<_> = path.iter().skip(1).map(String::as_str).collect();
        let argument = path.first().and_then(|name| self.answer.tool.argument(name));
        argument.map(|it| self.graph.declared_at(it.schema, &members, false)).unwrap_or_default()
    }
}
