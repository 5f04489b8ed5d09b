use toolkiln_base::wire::{self, Carrier, Location};
use toolkiln_document::Kind;
use toolkiln_ir::{Grant, OauthScheme, Place, Scheme, Security, Subject, Traced};

use super::Reader;
use super::item::Item;

/// HTTP schemes that need a challenge or a signature, not a fixed value.
const INTERACTIVE: &[&str] =
    &["aws4", "digest", "dpop", "hoba", "mutual", "negotiate", "ntlm", "oauth", "scram", "vapid"];

impl<'a> Reader<'a> {
    pub(super) fn read_schemes(&mut self) {
        let modern =
            self.root.peek("components").and_then(|components| components.peek("securitySchemes"));
        let section = modern.or(self.root.take("securityDefinitions")).and_then(|section| {
            match section.peek("$ref") {
                Some(_) => self.follow(section).ok(),
                None => Some(section),
            }
        });
        for site in section.into_iter().flat_map(Item::members) {
            self.record.subject = Subject::Scheme(site.key().to_owned());
            let item = self.follow(site).ok();
            let (carrier, description) = (
                item.and_then(carrier),
                item.and_then(|item| item.take_text("description")).map(str::to_owned),
            );
            if carrier.is_none() {
                let message =
                    format!("toolkiln cannot send a credential of the scheme `{}`", site.key());
                self.record.warn("security::unsupported", site, message);
            }
            self.schemes.insert(
                site.key().to_owned(),
                self.record
                    .source(Scheme { carrier, description, oauth: item.and_then(oauth) }, site),
            );
        }
        self.record.subject = Subject::Document;
    }

    /// What `owner`, the document or an operation, says about credentials.
    pub(super) fn security(&mut self, owner: Item<'a>) -> Option<Traced<Security>> {
        let list = owner.take("security")?;
        let alternatives: Vec<_> =
            list.as_list().map(|requirement| self.grants(requirement)).collect();
        let security = match alternatives.iter().all(Vec::is_empty) {
            false => Security::AnyOf(alternatives),
            // At the top, an empty list only says that there is no default.
            true if Place::from(owner) == self.root.into() => Security::Unstated,
            true => Security::Public,
        };
        Some(self.record.source(security, list))
    }

    fn grants(&mut self, requirement: Item<'a>) -> Vec<Grant> {
        let mut grants = Vec::new();
        // A bare name is a requirement that lost its `: []`.
        let bare = Some(requirement).filter(|name| name.kind() == Kind::String);
        for item in requirement.members().chain(bare) {
            let name = bare.and_then(Item::text).unwrap_or(item.key());
            let scheme =
                name.strip_prefix("#/components/securitySchemes/").unwrap_or(name).to_owned();
            if !self.schemes.contains_key(&scheme) {
                self.record.warn(
                    "security::undefined",
                    item,
                    format!("the scheme `{scheme}` is not defined"),
                );
                self.schemes.insert(
                    scheme.clone(),
                    self.record
                        .source(Scheme { carrier: None, description: None, oauth: None }, item),
                );
            }
            let mut scopes: Vec<_> =
                item.children().filter_map(Item::text).map(str::to_owned).collect();
            scopes.sort_unstable();
            scopes.dedup();
            grants.push(Grant { scheme, scopes });
        }
        grants.sort_unstable();
        grants
    }
}

fn oauth(item: Item<'_>) -> Option<OauthScheme> {
    let kind = item.peek("type")?.text()?.to_ascii_lowercase();
    // Swagger has one flow, in the scheme itself.
    let flows = item.peek("flows").into_iter().flat_map(Item::members).chain([item]);
    let url = |key| flows.clone().find_map(|flow| flow.peek(key)?.text()).map(str::to_owned);
    matches!(kind.as_str(), "oauth2" | "openidconnect").then(|| OauthScheme {
        token_url: url("tokenUrl"),
        authorization_url: url("authorizationUrl"),
    })
}

fn carrier(item: Item<'_>) -> Option<Carrier> {
    match item.take_text("type")?.to_ascii_lowercase().as_str() {
        "apikey" => Carrier::key(Location::named(item.take_text("in")?)?, item.take_text("name")?),
        "basic" => Some(Carrier::Basic),
        "oauth2" | "openidconnect" => Some(Carrier::bearer()),
        "http" => {
            let scheme = item.take_text("scheme")?;
            match scheme.to_ascii_lowercase().as_str() {
                "basic" => Some(Carrier::Basic),
                "bearer" => Some(Carrier::bearer()),
                name if INTERACTIVE.iter().any(|start| name.starts_with(start))
                    || !wire::is_token(name) =>
                {
                    None
                }
                _ => Some(Carrier::Authorization { prefix: scheme.to_owned() }),
            }
        }
        _ => None,
    }
}
