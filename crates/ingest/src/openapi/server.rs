use toolkiln_base::wire::{Piece, Template};
use toolkiln_ir::{Derivation, Traced};

use super::item::Item;
use super::{Dialect, Reader};

impl<'a> Reader<'a> {
    /// The first server that `owner` names, with its variables at their defaults.
    pub(super) fn server(&mut self, owner: Item<'a>) -> Option<Traced<String>> {
        if self.dialect == Dialect::Swagger2 {
            return self.swagger_server(owner);
        }
        let mut servers = owner.take_list("servers");
        let server = servers.next()?;
        if let Some(second) = servers.next() {
            self.record.note(
                "server::several",
                second,
                "the first server is used; --base-url picks another".to_owned(),
            );
        }
        let at = server.take("url").unwrap_or(server);
        let written = at.text()?.trim();
        let variables = server.take("variables");
        let value = |name: &str| {
            let variable = variables?.peek(name)?;
            let first_choice = variable.take_list("enum").next();
            variable.take("default").or(first_choice)?.text()
        };
        let fill = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Placeholder(name) => {
                value(name).map_or_else(|| format!("{{{name}}}"), str::to_owned)
            }
        };
        let mut url = Template::parse(written)
            .map_or_else(|| written.to_owned(), |url| url.0.iter().map(fill).collect());
        if url.starts_with("//") {
            url.insert_str(0, "https:");
        }
        let how = if url == written {
            Derivation::Source
        } else {
            Derivation::Normalized { rule: "server.defaults" }
        };
        Some(self.record.derived(url, at, how))
    }

    fn swagger_server(&mut self, owner: Item<'a>) -> Option<Traced<String>> {
        let is_root = toolkiln_ir::Place::from(owner) == self.root.into();
        let schemes: Vec<_> = owner.take_list("schemes").filter_map(Item::text).collect();
        if schemes.is_empty() && !is_root {
            return None;
        }
        let (host, base_path) = (self.root.take("host"), self.root.take("basePath"));
        let path = base_path.and_then(Item::text).unwrap_or_default().trim_matches('/');
        let scheme =
            if schemes.contains(&"http") && !schemes.contains(&"https") { "http" } else { "https" };
        let url = match host.and_then(Item::text).map(|host| host.trim_end_matches('/')) {
            None | Some("") => format!("/{path}"),
            Some(host) if host.contains("://") => format!("{host}/{path}"),
            Some(host) => format!("{scheme}://{host}/{path}"),
        };
        Some(self.record.derived(
            url,
            host.or(base_path)?,
            Derivation::Normalized { rule: "swagger.host" },
        ))
    }
}
