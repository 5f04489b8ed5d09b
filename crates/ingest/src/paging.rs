//! Infers how an operation pages from the names of its inputs.

use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use toolkiln_base::wire::{Body, BodyFormat, PagingKind, Placement};
use toolkiln_base::{parallel, words};
use toolkiln_ir::{Confidence, Derivation, Input, Operation, Paging, PagingField};
use toolkiln_schema::Graph;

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
            "querylocator",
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
    "maxrecords",
    "pagelimit",
    "pagesize",
    "perpage",
    "size",
    "top",
];

/// `name` as the lists above spell it, if it is in one.
fn known(name: &str) -> Option<&'static str> {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let lists = RULES.iter().flat_map(|rule| [rule.names, rule.doubtful_names]);
        lists.chain([SIZES]).flatten().copied().collect()
    });
    NAMES.get(words::folded(name).as_str()).copied()
}

/// Only a query, a SOAP body, or the JSON body of a POST (as for a search) can say which page.
fn fields<'a>(
    inputs: &'a [Arc<Input>],
    graph: &'a Graph,
    is_post: bool,
) -> impl Iterator<Item = (usize, &'a str, bool)> {
    inputs.iter().enumerate().flat_map(move |(at, input)| {
        let (own, members) = match (&input.placement, input.placement.name_and_part()) {
            (Placement::Parameter(_), (name, "query")) | (Placement::Soap(_), (name, "body")) => {
                (Some(name), Vec::new())
            }
            (Placement::Body(Body { format: BodyFormat::Json, .. }), _) if is_post => {
                (None, graph.certain(&[input.schema]).properties())
            }
            _ => (None, Vec::new()),
        };
        let members = members.into_iter().map(move |(name, _)| (at, name, true));
        own.map(|name| (at, name, false)).into_iter().chain(members)
    })
}

/// How each operation pages, if it does, and by which rule.
type Inferred = Vec<Option<(Paging, Derivation)>>;

pub(crate) fn infer(operations: &[Operation], graph: &Graph) -> Inferred {
    parallel::map(operations, 256, |operation| of(operation, graph))
}

pub(crate) fn mark(operations: &mut [Operation], inferred: Inferred, record: &mut Record) {
    for (operation, inferred) in operations.iter_mut().zip(inferred) {
        operation.paging = inferred.and_then(|(paging, how)| {
            let place = record.provenance.place(operation.inputs[paging.position.input].origin)?;
            Some(record.derived(paging, place, how))
        });
    }
}

fn of(operation: &Operation, graph: &Graph) -> Option<(Paging, Derivation)> {
    let inputs = &operation.inputs;
    let route = operation.binding.value.route();
    let is_post = route.is_some_and(|route| matches!(route.method.as_str(), "POST" | "QUERY"));
    let fields: Vec<_> =
        fields(inputs, graph, is_post).filter_map(|field| Some((known(field.1)?, field))).collect();
    let among = |names: &[&str]| {
        let (_, (input, name, is_member)) =
            fields.iter().find(|(folded, _)| names.contains(folded))?;
        Some(PagingField { input: *input, name: (*name).to_owned(), is_member: *is_member })
    };
    let size = among(SIZES);
    let (rule, position) = RULES.iter().find_map(|rule| {
        Some((rule, among(rule.names).or_else(|| size.as_ref().and(among(rule.doubtful_names)))?))
    })?;
    // In a body, a lone `page` or `offset` is as often part of a record.
    let is_in_body = inputs[position.input].placement.parameter().is_none();
    if is_in_body && size.is_none() && rule.kind != PagingKind::Cursor {
        return None;
    }
    let confidence =
        if size.is_some() { Confidence::percent::<90>() } else { Confidence::percent::<75>() };
    Some((
        Paging { kind: rule.kind, position, size },
        Derivation::Inferred { rule: rule.id, confidence },
    ))
}
