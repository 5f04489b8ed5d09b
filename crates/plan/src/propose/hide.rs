//! Arguments that serve the transport, and not the task.

use toolkiln_base::wire::Location;
use toolkiln_base::words;
use toolkiln_ir::{Api, Input};
use toolkiln_overlay::Change;

use super::{Proposal, Rule, Subject};

const TRANSPORT: Rule = Rule::new::<85>("hide.transport");
const CONSTANT: Rule = Rule::new::<95>("hide.constant");

/// Without case or punctuation.
const HEADERS: &[&str] = &[
    "acceptcharset",
    "acceptencoding",
    "cachecontrol",
    "contentlength",
    "date",
    "origin",
    "pragma",
    "referer",
    "requestid",
    "xrequestid",
    "tracestate",
    "useragent",
    "xforwardedfor",
    "xrequestedwith",
];
/// The endings of headers that tag a request for logs, or are part of a signature.
const HEADER_ENDINGS: &[&str] = &[
    "contentsha256",
    "clientrequestid",
    "correlationid",
    "signedheaders",
    "spanid",
    "traceid",
    "traceparent",
];
const QUERIES: &[&str] = &["jsonp", "jsonpcallback", "pretty", "prettyprint"];

pub(super) fn propose(api: &Api, subject: &Subject<'_>) -> Option<Proposal> {
    let (mut transport, mut constant) = (Vec::new(), Vec::new());
    let parameters = subject.arguments().filter_map(|(_, input)| input.placement.parameter());
    // Any other algorithm, as for encryption, is the caller's choice.
    let signing = parameters
        .map(|it| words::folded(&it.name))
        .find_map(|name| Some(format!("{}algorithm", name.strip_suffix("signedheaders")?)));
    for (name, input) in
        subject.arguments().filter(|(_, input)| input.placement.parameter().is_some())
    {
        match input.required {
            true if api.schemas.only_value(input.schema).is_some() => {
                constant.push(name.to_string())
            }
            false if is_transport(input, signing.as_deref()) => transport.push(name.to_string()),
            _ => {}
        }
    }
    let clauses = [
        (&transport, "only about the transport, and never sent"),
        (&constant, "required with one possible value, and always sent"),
    ];
    let clauses = clauses.iter().filter(|(names, _)| !names.is_empty());
    let reasons: Vec<_> =
        clauses.map(|(names, why)| format!("{why}: `{}`", names.join("`, `"))).collect();
    let rule = if transport.is_empty() { CONSTANT } else { TRANSPORT };
    let change = Change::Hide {
        operation: subject.key(),
        arguments: transport.into_iter().chain(constant).collect(),
    };
    (!reasons.is_empty())
        .then(|| rule.proposes(subject.tool.stable_name(), change, reasons.join("; ")))
}

/// `signing` is the header that names the algorithm of a signature.
fn is_transport(input: &Input, signing: Option<&str>) -> bool {
    let Some(parameter) = input.placement.parameter() else { return false };
    let name = words::folded(&parameter.name);
    match parameter.location {
        Location::Header => {
            HEADERS.contains(&name.as_str())
                || signing == Some(&name)
                || HEADER_ENDINGS.iter().any(|end| name.ends_with(end))
        }
        // A `callback` is as often the URL of a webhook.
        Location::Query if name == "callback" => input
            .description
            .as_ref()
            .is_some_and(|text| text.value.to_lowercase().contains("jsonp")),
        Location::Query => QUERIES.contains(&name.as_str()),
        Location::Path | Location::Cookie => false,
    }
}
