//! The links of a 202 reply, which say where to ask how the work is going.

use percent_encoding::percent_decode_str;
use toolkiln_ir::{Link, LinkValue, Traced};

use super::Reader;
use super::item::Item;

impl<'a> Reader<'a> {
    pub(super) fn follow_ups(&mut self, operation: Item<'a>) -> Vec<Traced<Link>> {
        let accepted = operation.peek("responses").and_then(|replies| replies.peek("202"));
        let Some(reply) = accepted.and_then(|site| self.follow(site).ok()) else {
            return Vec::new();
        };
        let read = |site| {
            let link = self.follow(site).ok()?;
            let by_id = link.take_text("operationId").map(str::to_owned);
            let operation = by_id.or_else(|| key_of(link.take_text("operationRef")?))?;
            let values = link.take_members("parameters").filter_map(|item| {
                item.consume();
                Some((item.key().to_owned(), value_of(item)?))
            });
            let values = values.collect();
            Some(self.record.source(Link { operation, values }, link))
        };
        reply.take_members("links").filter_map(read).collect()
    }
}

/// `#/paths/~1jobs~1{id}/get` is `GET /jobs/{id}`.
fn key_of(reference: &str) -> Option<String> {
    let (path, method) = reference.strip_prefix("#/paths/")?.rsplit_once('/')?;
    let path = percent_decode_str(path).decode_utf8_lossy().replace("~1", "/").replace("~0", "~");
    Some(format!("{} {path}", method.to_ascii_uppercase()))
}

/// None for an expression that is about neither the request's inputs nor the reply.
fn value_of(item: Item<'_>) -> Option<LinkValue> {
    let Some(text) = item.text().filter(|text| text.starts_with('$') || text.contains("{$")) else {
        return Some(LinkValue::Constant(item.node().to_value()));
    };
    let expression = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
    let after = |start| expression.strip_prefix(start).map(str::to_owned);
    after("$response.body#")
        .map(LinkValue::ReplyBody)
        .or_else(|| after("$response.header.").map(LinkValue::ReplyHeader))
        .or_else(|| after("$request.body#").map(LinkValue::RequestBody))
        .or_else(|| after("$request.").map(LinkValue::Parameter))
}
