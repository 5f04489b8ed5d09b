//! The arguments for the page after a reply.

use serde_json::{Map, Value};
use toolkiln_base::wire::{Location, PagingKind};
use toolkiln_base::{Risk, words};
use toolkiln_schema::{Graph, Keyword, SchemaId, Types};
use toolkiln_surface::Paging;
use url::Url;

use super::link;
use super::signs::Signs;
use crate::call::Answer;
use crate::redact::REDACTED;
use crate::reply::Reply;

const NEXT_URLS: &[&str] = &[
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
const HAS_MORE: &[&str] = &[
    "hasmore",
    "hasmoreitems",
    "hasmoreresults",
    "hasnext",
    "hasnextpage",
    "istruncated",
    "more",
    "moreavailable",
];
const IS_LAST: &[&str] = &["done", "islast", "islastpage", "last", "lastpage"];
const NEXT_CURSORS: &[&str] = &[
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
const TOTALS: &[&str] = &[
    "totalcount",
    "totalelements",
    "totalentries",
    "totalitems",
    "totalrecords",
    "totalresults",
    "totalsize",
    "total",
];
const PAGE_COUNTS: &[&str] = &["totalpages", "pagecount", "pages"];
/// These positions are the id of the last record.
const AFTER_AN_ID: &[&str] = &["startingafter", "marker"];

pub(crate) enum NextPage {
    /// This is the last page, as far as the reply shows.
    None,
    /// There is more, and the tool has no way to ask for it.
    OutOfReach,
    With(Map<String, Value>),
}

pub(crate) fn next_page(answer: &Answer<'_>, graph: &Graph) -> NextPage {
    let Answer { tool, reply, .. } = answer;
    let paging = tool.reading.paging.as_ref();
    let links = reply.header("link").map(link::relations).unwrap_or_default();
    // A cheap look for `next` and `more` in either case, since most replies are no page.
    let mentions_next = || {
        reply.json().is_some_and(|body| {
            body.is_object()
                && ["ext", "ore\""]
                    .iter()
                    .any(|end| memchr::memmem::find(body.0.as_bytes(), end.as_bytes()).is_some())
        })
    };
    if paging.is_none() && (tool.risk != Risk::Read || (links.is_empty() && !mentions_next())) {
        return NextPage::None;
    }
    let pager = Pager { answer, graph, signs: Signs::of(reply) };
    let related = |wanted: &[&str]| links.iter().find(|(rel, _)| wanted.contains(&rel.as_str()));
    let linked = related(&["next"]).map(|(_, target)| *target);
    let said =
        || pager.signs.flag(HAS_MORE).or_else(|| pager.signs.flag(IS_LAST).map(|last| !last));
    let more = match (linked, related(&["prev", "previous", "first", "last"])) {
        (Some(_), _) => Some(true),
        (None, Some(_)) => Some(false),
        (None, None) => said(),
    };
    if more == Some(false) {
        return NextPage::None;
    }
    let in_body = || {
        NEXT_URLS.iter().find_map(|name| pager.signs.find(&[name])?.filter(|url| url.contains('?')))
    };
    let url = linked.or_else(in_body);
    let by_position = || pager.by_position(paging?, more.is_some() || url.is_some());
    match url.and_then(|url| pager.by_url(url)).or_else(by_position) {
        Some(next) if Some(&next) != answer.arguments.as_object() => NextPage::With(next),
        _ if (more.is_some() || url.is_some()) && pager.signs.records.is_some() => {
            NextPage::OutOfReach
        }
        _ => NextPage::None,
    }
}

/// Whether the reply itself says so, rather than merely leaving it open.
pub(crate) fn says_there_is_more(reply: &Reply) -> bool {
    let signs = Signs::of(reply);
    let count = signs.records.map_or(0, |records| records.items().count() as u64);
    let links = reply.header("link").map(link::relations).unwrap_or_default();
    links.iter().any(|(rel, _)| rel == "next")
        || signs.flag(HAS_MORE) == Some(true)
        || signs.number(TOTALS).is_some_and(|total| total > count)
}

struct Pager<'a> {
    answer: &'a Answer<'a>,
    graph: &'a Graph,
    signs: Signs<'a>,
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
        // A cursor may stand for the filters, which must then be left out. A number never does.
        let is_counted = position.is_some_and(|(kind, name)| {
            kind != PagingKind::Cursor && changed.contains(&name.as_str())
        });
        if !is_counted {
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
        let own = words::folded(member.unwrap_or(name));
        let told = match paging.kind {
            PagingKind::Cursor => self.cursor(&own, has_more),
            _ => self
                .signs
                .find(&[&format!("next{own}"), "nextpage"])
                .map(|it| it.map(str::to_owned)),
        };
        let is_url = |text: &String| text.contains("://") || text.starts_with('/');
        let text = match told
            .filter(|told| paging.kind == PagingKind::Cursor || !told.as_ref().is_some_and(is_url))
        {
            Some(told) => told?,
            None => self.counted(paging, has_more)?.to_string(),
        };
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

    fn cursor(&self, own: &str, has_more: bool) -> Option<Option<String>> {
        let next_own = format!("next{own}");
        let names =
            [&[next_own.as_str()], NEXT_CURSORS, &[own, "next", "nextpage", "cursor"]].concat();
        let told = self.signs.find(&names).map(|it| it.filter(|text| !text.contains("://")));
        let last_id = || {
            let is_backward = self.answer.arguments.get("ending_before").is_some();
            let is_an_id = AFTER_AN_ID.contains(&own) || (has_more && own == "after");
            let last = self.signs.records?.items().last().filter(|_| is_an_id && !is_backward)?;
            last.member("id")?.scalar().map(Into::into)
        };
        Some(told.map_or_else(last_id, |told| told.map(str::to_owned)))
    }

    /// The next page number or offset, unless the counts show that this page is the last.
    fn counted(&self, paging: &Paging, has_more: bool) -> Option<u64> {
        let count = self.signs.records?.items().count() as u64;
        let size = paging
            .size
            .as_ref()
            .and_then(|path| self.given(path).or(self.stated(path, Keyword::Default)));
        let stated = |keyword| self.stated(&paging.position, keyword).filter(|first| *first <= 1);
        let first = stated(Keyword::Default).or(stated(Keyword::Minimum));
        let given = self.given(&paging.position);
        let total = self.signs.number(TOTALS);
        let (next, is_last) = if paging.kind == PagingKind::Offset {
            let first = first.unwrap_or(0);
            let next = given.unwrap_or(first).checked_add(count)?;
            (next, total.map(|total| next.saturating_sub(first) >= total))
        } else {
            let page =
                given.or(self.signs.number(&["currentpage", "pagenumber", "page"])).or(first);
            let page = page.unwrap_or(1);
            let before = page.saturating_sub(first.unwrap_or(1));

            let by_total = total.map(|total| {
                let if_full = before.saturating_mul(size.unwrap_or(count)).saturating_add(count);
                if_full == total || count.saturating_mul(before.saturating_add(1)) >= total
            });
            let by_pages =
                self.signs.number(PAGE_COUNTS).map(|pages| before.saturating_add(1) >= pages);
            (page.checked_add(1)?, by_pages.or(by_total))
        };
        // A server that gives fewer than were asked for may have a round limit of its own.
        let is_short =
            size.is_some_and(|size| count < size) && (count < 10 || !count.is_multiple_of(5));
        (count > 0 && (has_more || !is_last.unwrap_or(is_short))).then_some(next)
    }

    fn given(&self, path: &[String]) -> Option<u64> {
        whole_number(self.answer.argument(path)?)
    }

    fn stated(&self, path: &[String], keyword: Keyword) -> Option<u64> {
        whole_number(self.graph.certain(&self.schemas(path)).value(keyword)?)
    }

    fn schemas(&self, path: &[String]) -> Vec<SchemaId> {
        let members: Vec<_> = path.iter().skip(1).map(String::as_str).collect();
        let argument = path.first().and_then(|name| self.answer.tool.argument(name));
        argument.map(|it| self.graph.declared_at(it.schema, &members, false)).unwrap_or_default()
    }
}

fn whole_number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}
