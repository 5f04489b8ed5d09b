//! Infers how an operation pages from the names of its query parameters.

use std::sync::Arc;

use toolkiln_base::wire::Location;
use toolkiln_ir::{Confidence, Derivation, Input, Paging, PagingKind, Traced};

use crate::record::Record;

struct Rule {
    id: &'static str,
    kind: PagingKind,
    /// Names without case or punctuation.
    names: &'static [&'static str],
    /// Names that are as often filters, and so count only beside a page size.
    doubtful_names: &'static [&'static str],
}

const RULES: &[Rule] = &[
    Rule {
        id: "paging.cursor",
        kind: PagingKind::Cursor,
        names: &[
            "continuationtoken",
            "continue",
            "cursor",
            "marker",
            "nextcursor",
            "nextpagetoken",
            "nexttoken",
            "pageafter",
            "pagecursor",
            "pagetoken",
            "paginationtoken",
            "skiptoken",
            "startcursor",
            "startingafter",
        ],
        doubtful_names: &["after"],
    },
    Rule {
        id: "paging.page",
        kind: PagingKind::Page,
        names: &["page", "pageindex", "pageno", "pagenum", "pagenumber"],
        doubtful_names: &[],
    },
    Rule {
        id: "paging.offset",
        kind: PagingKind::Offset,
        names: &["offset", "pageoffset", "skip", "startat", "startindex"],
        doubtful_names: &["first", "start"],
    },
];

const SIZES: &[&str] = &[
    "count",
    "limit",
    "max",
    "maxitems",
    "maxresults",
    "pagelimit",
    "pagesize",
    "perpage",
    "size",
    "top",
];

pub(crate) fn infer(inputs: &[Arc<Input>], record: &mut Record) -> Option<Traced<Paging>> {
    let query = inputs.iter().filter_map(|input| {
        let parameter = input.placement.parameter().filter(|p| p.location == Location::Query)?;
        let letters = parameter.name.replace(|c: char| !c.is_ascii_alphabetic(), "");
        Some((letters.to_ascii_lowercase(), &parameter.name, input.origin))
    });
    let query: Vec<_> = query.collect();
    let among =
        |names: &[&str]| query.iter().find(|(letters, ..)| names.contains(&letters.as_str()));
    let size = among(SIZES).map(|(_, name, _)| (*name).clone());
    let (rule, (_, position, origin)) = RULES.iter().find_map(|rule| {
        Some((rule, among(rule.names).or(size.as_ref().and(among(rule.doubtful_names)))?))
    })?;
    let confidence =
        if size.is_some() { Confidence::percent::<90>() } else { Confidence::percent::<75>() };
    let place = record.provenance.origin(*origin)?.place;
    let paging = Paging { kind: rule.kind, position: (*position).clone(), size };
    Some(record.derived(paging, place, Derivation::Inferred { rule: rule.id, confidence }))
}
