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
        if let Some(absolute) = self.files.access.absolute_server(&at.file().location, &url) {
            let how = Derivation::Normalized { rule: "server.relative" };
            return Some(self.record.derived(absolute, at, how));
        }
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

    /// A fetched document that names no server describes the one that it came from.
    pub(super) fn default_server(&mut self) -> Option<Traced<String>> {
        let url = self.files.access.absolute_server(&self.root.file().location, "/")?;
        Some(self.record.derived(url, self.root, Derivation::Default { rule: "server.origin" }))
    }

    fn swagger_server(&mut self, owner: Item<'a>) -> Option<Traced<String>> {
        let is_root = toolkiln_ir::Place::from(owner) == self.root.into();
        let schemes: Vec<_> = owner.take_list("schemes").filter_map(Item::text).collect();
        if schemes.is_empty() && !is_root {
            return None;
        }
        let (host, base_path) = (self.root.take("host"), self.root.take("basePath"));
        let path = base_path.and_then(Item::text).unwrap_or_default().trim_matches('/');
        let base = self.files.access.base(&self.root.file().location);
        let scheme = match base {
            Some(base) if schemes.is_empty() => base.scheme(),
            _ if schemes.contains(&"http") && !schemes.contains(&"https") => "http",
            _ => "https",
        };
        let url = match host.and_then(Item::text).map(|host| host.trim_end_matches('/')) {
            // The port that served the document speaks only the scheme that it was served with.
            None | Some("") => {
                let origin = base.map(|base| base.origin().ascii_serialization());
                format!("{}/{path}", origin.unwrap_or_default())
            }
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
