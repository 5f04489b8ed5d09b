use toolkiln_base::wire::MediaType;
use toolkiln_ir::Reply;

use super::item::Item;
use super::{Dialect, Reader};

/// The JSON type among `types`, plain JSON first.
fn json_among<'t>(types: impl Iterator<Item = &'t str>) -> Option<&'t str> {
    let json = types
        .map(|text| (MediaType::new(text), text))
        .filter(|(kind, _)| kind.is_json() && !kind.is_range());
    json.min_by_key(|(kind, _)| kind.as_str() != "application/json").map(|(_, text)| text)
}

impl<'a> Reader<'a> {
    /// The documented replies, and the `Accept` header that asks for the best of them.
    pub(super) fn replies(&mut self, operation: Item<'a>) -> (Vec<Reply>, Option<String>) {
        let produces = self.media_types(operation, "produces");
        let sites = operation.take_members("responses");
        let (mut replies, mut offered) = (Vec::with_capacity(sites.clone().count()), Vec::new());
        for site in sites.filter(|site| !site.key().starts_with("x-")) {
            // A request does not depend on its reply, so a broken reference here blocks nothing.
            let item = self.follow(site).unwrap_or(site);
            let (mut reply, media_types) = match site.peek("$ref") {
                Some(_) => self.shared_reply(item),
                None => self.reply(item),
            };
            reply.status = site.key().to_owned();
            if self.dialect == Dialect::Swagger2
                && (reply.schema.is_some() || reply.example.is_some())
            {
                let first = produces.first().copied().unwrap_or("application/json");
                reply.media_type =
                    Some(json_among(produces.iter().copied()).unwrap_or(first).to_owned());
            }
            if reply.is_success() {
                offered.extend(media_types);
            }
            replies.push(reply);
        }
        offered.extend(produces);
        offered.retain(|kind| {
            kind.contains('/') && kind.bytes().all(|b| b == b' ' || b.is_ascii_graphic())
        });
        offered.sort_unstable();
        offered.dedup();
        let accept =
            json_among(offered.iter().copied()).map_or_else(|| offered.join(", "), str::to_owned);
        (replies, Some(accept).filter(|accept| !accept.is_empty()))
    }

    fn shared_reply(&mut self, item: Item<'a>) -> (Reply, Vec<&'a str>) {
        self.replies.get(&item.into()).cloned().unwrap_or_else(|| {
            let read = self.reply(item);
            self.replies.insert(item.into(), read.clone());
            read
        })
    }

    fn reply(&mut self, item: Item<'a>) -> (Reply, Vec<&'a str>) {
        let content = item.take_members("content");
        let media_types: Vec<_> = content.clone().map(Item::key).collect();
        let media_type = json_among(media_types.iter().copied()).or(media_types.first().copied());
        let media = content.clone().find(|media| Some(media.key()) == media_type);
        let (schema, example) = match media.and_then(|media| self.follow(media).ok()) {
            Some(media) => {
                (media.take("schema").or_else(|| media.take("itemSchema")), self.example(media))
            }
            // A reference that skips the response and names its schema is clear enough.
            None if item.peek("type").or(item.peek("allOf")).is_some()
                && item.peek("schema").is_none() =>
            {
                (Some(item), None)
            }
            None => (
                item.take("schema"),
                item.take_members("examples").next().map(|value| self.record.origin(value)),
            ),
        };
        let reply = Reply {
            status: String::new(),
            media_type: media_type.map(str::to_owned),
            schema: schema.map(|schema| self.schema(schema)),
            is_wrapped: false,
            soap_headers: None,
            example,
            headers: item
                .take_members("headers")
                .map(|header| header.key().to_ascii_lowercase())
                .collect(),
            origin: self.record.origin(item),
        };
        (reply, media_types)
    }
}
