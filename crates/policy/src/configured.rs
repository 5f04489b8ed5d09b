//! The credentials that a deployment's config supplies.

use std::collections::BTreeMap;

use toolkiln_base::wire::Carrier;
use toolkiln_base::{Diagnostic, text};
use toolkiln_ir::Scheme;
use toolkiln_surface::{Credential, Source};

#[derive(Clone, Debug, Default)]
pub struct ConfiguredAuth {
    /// For every operation but those that say they take no credential.
    pub everywhere: Option<ConfiguredCredential>,
    pub by_scheme: BTreeMap<String, ConfiguredCredential>,
}

#[derive(Clone, Debug)]
pub struct ConfiguredCredential {
    pub kind: Kind,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Carried(Carrier),
    /// An API key that goes where the document says.
    DeclaredKey,
    /// Whatever the document says, and else a bearer token.
    Declared,
    /// An OAuth client whose config names no provider.
    WithoutProvider,
}

impl ConfiguredCredential {
    /// `schemes` are those that it may stand for.
    pub(crate) fn resolve(&self, schemes: &[&Scheme]) -> Result<Credential, Diagnostic> {
        let declared = || schemes.iter().filter_map(|scheme| scheme.carrier.as_ref());
        let carrier = match &self.kind {
            Kind::Carried(carrier) => carrier.clone(),
            Kind::DeclaredKey => only(declared().filter(|it| is_key(it))).ok_or_else(|| {
                Diagnostic::error(
                    "config::auth",
                    "the description does not say where this API key goes",
                )
                .help("add `name: X-Api-Key` and `in: header`, with the API's own name and place")
            })?,
            Kind::Declared => only(declared()).unwrap_or_else(Carrier::bearer),
            Kind::WithoutProvider => return Err(without_provider(schemes)),
        };
        Ok(Credential { source: self.source.clone(), carrier })
    }
}

fn only<'a>(mut carriers: impl Iterator<Item = &'a Carrier>) -> Option<Carrier> {
    carriers.next().filter(|_| carriers.next().is_none()).cloned()
}

/// Whoever can edit a description must not be able to choose where a client secret goes.
fn without_provider(schemes: &[&Scheme]) -> Diagnostic {
    let mut declared = schemes.iter().filter_map(|scheme| scheme.oauth.as_ref());
    let named = declared.find(|oauth| oauth.token_url.is_some()).map(|oauth| {
        let urls =
            [("token_url", &oauth.token_url), ("authorization_url", &oauth.authorization_url)];
        let lines = urls.into_iter().filter_map(|(key, url)| {
            Some(format!("`{key}: {}`", text::shorten(&text::one_line(url.as_ref()?), 200)))
        });
        lines.collect::<Vec<_>>().join(" and ")
    });
    let help = named.map_or_else(
        || "add your provider's `issuer`, or its `token_url`".to_owned(),
        |lines| {
            format!(
                "the description's own word is not enough; if you trust what it names, add {lines}"
            )
        },
    );
    Diagnostic::error("config::auth", "the OAuth client has no `issuer` and no `token_url`")
        .help(help)
}

fn is_key(carrier: &Carrier) -> bool {
    matches!(carrier, Carrier::Header { .. } | Carrier::Query { .. } | Carrier::Cookie { .. })
}
