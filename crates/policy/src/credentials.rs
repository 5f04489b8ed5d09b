//! Which variables hold a tool's credentials, and which to prefer.

use std::collections::BTreeMap;

use toolkiln_base::wire::{Carrier, Location, Placement};
use toolkiln_base::{Diagnostic, secret, text, words};
use toolkiln_ir::{Api, Grant, Operation, Security};
use toolkiln_surface::{Credential, Source};

use crate::{ConfiguredCredential, Deployment, FixedHeader, Kind};

/// Words in a scheme's or a scope's name that mean more power than most calls need.
const POWERFUL: &[&str] =
    &["admin", "all", "full", "manage", "master", "owner", "root", "sudo", "superuser"];
/// A second factor that is listed as an alternative cannot really stand alone.
const SECOND_FACTORS: &[&str] = &["mfa", "otp", "totp"];
const READING: &[&str] = &["read", "readonly", "view"];

/// The credentials of one API in one deployment.
pub struct Credentials<'a> {
    api: &'a Api,
    deployment: &'a Deployment,
    everywhere: Option<Credential>,
    by_scheme: BTreeMap<&'a str, Credential>,
}

impl<'a> Credentials<'a> {
    /// `reviewed_service` is the name that the API had when it was first reviewed.
    pub fn new(
        api: &'a Api,
        deployment: &'a Deployment,
        reviewed_service: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        let auth = &deployment.auth;
        if let Some(unknown) = auth.by_scheme.keys().find(|name| !api.schemes.contains_key(*name)) {
            let error = Diagnostic::error(
                "config::auth",
                format!("the description has no scheme `{unknown}`"),
            );
            return Err(match text::nearest(unknown, api.schemes.keys().map(String::as_str)) {
                Some(meant) => error.help(format!("did you mean `{meant}`?")),
                None => error.help(
                    "for one credential everywhere, write `auth: {type: bearer, token_env: VAR}`",
                ),
            });
        }
        check_soap_names(api, &deployment.soap_headers, true)?;
        check_soap_names(api, &deployment.soap_arguments, false)?;
        let service = words::snake_title(
            deployment.service.as_deref().or(reviewed_service).unwrap_or(&api.title.value),
        );
        let mut by_scheme: BTreeMap<&str, Credential> = BTreeMap::new();
        for (name, scheme) in &api.schemes {
            let declared = scheme.value.carrier.as_ref();
            let credential = match (auth.by_scheme.get(name), declared) {
                (Some(configured), _) => {
                    let mut own = configured.resolve(&[&scheme.value])?;
                    declared
                        .into_iter()
                        .for_each(|demanded| hash_if_demanded(&mut own.carrier, demanded));
                    own
                }
                (None, Some(carrier)) => {
                    let plain =
                        format!("TOOLKILN_{service}_{}", words::snake(name)).to_ascii_uppercase();
                    let mut variable = plain.clone();
                    // `apiKey` and `api_key` are two schemes, and must not share a secret.
                    for number in 2.. {
                        if by_scheme.values().all(|other| !reads(other, &variable)) {
                            break;
                        }
                        variable = format!("{plain}_{number}");
                    }
                    let source = Source::Environment { variable, user_variable: None };
                    Credential { source, carrier: carrier.clone() }
                }
                (None, None) => continue,
            };
            by_scheme.insert(name, credential);
        }
        let is_token = |configured: &&ConfiguredCredential| {
            matches!(configured.kind, Kind::Carried(Carrier::UsernameToken { .. }))
        };
        if auth.everywhere.iter().chain(auth.by_scheme.values()).any(|one| is_token(&one))
            && api.operations.iter().any(|operation| operation.binding.value.soap().is_none())
        {
            return Err(Diagnostic::error(
                "config::auth",
                "a WS-Security token can only be sent to a SOAP service",
            ));
        }
        let schemes: Vec<_> = api.schemes.values().map(|scheme| &scheme.value).collect();
        let everywhere = auth.everywhere.as_ref().map(|it| it.resolve(&schemes)).transpose()?;
        Ok(Self { api, deployment, everywhere, by_scheme })
    }

    /// The ways to satisfy `security`: the user's own first, then the least privileged.
    pub fn alternatives(&self, security: &Security) -> Vec<Vec<Credential>> {
        let sendable = |grants: &'_ Vec<Grant>| {
            let credentials = grants.iter().map(|grant| {
                Some(with_scopes(self.by_scheme.get(grant.scheme.as_str())?.clone(), &grant.scopes))
            });
            let credentials =
                credentials.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
            let oauth = grants.iter().find(|grant| self.is_oauth(&grant.scheme));
            Some((privilege(grants, &credentials), credentials, oauth.map(|it| it.scopes.clone())))
        };
        let mut declared: Vec<_> = security.alternatives().iter().filter_map(sendable).collect();
        declared.sort();
        let scopes = declared.iter().find_map(|(.., scopes)| scopes.as_deref()).unwrap_or_default();
        let configured = self.everywhere.clone().filter(|_| *security != Security::Public);
        let mut configured = configured.map(|own| with_scopes(own, scopes));
        if let Some(own) = &mut configured {
            declared
                .iter()
                .flat_map(|(_, all, _)| all)
                .for_each(|demanded| hash_if_demanded(&mut own.carrier, &demanded.carrier));
        }
        let mut alternatives: Vec<Vec<Credential>> =
            configured.map(|one| vec![one]).into_iter().collect();
        for (_, credentials, _) in declared {
            if !alternatives.contains(&credentials) {
                alternatives.push(credentials);
            }
        }
        // A caller who lacks their own credential must not get a shared one.
        let is_personal = |all: &Vec<Credential>| all.iter().any(|it| it.source.is_per_caller());
        if alternatives.iter().any(is_personal) {
            alternatives.retain(is_personal);
        }
        // An OAuth client is always chosen, so what follows it would only widen the scopes.
        let is_last = |all: &Vec<Credential>| all.iter().all(|it| it.source.oauth().is_some());
        if let Some(last) = alternatives.iter().position(is_last) {
            alternatives.truncate(last + 1);
        }
        alternatives
    }

    fn is_oauth(&self, scheme: &str) -> bool {
        self.api.schemes.get(scheme).is_some_and(|scheme| scheme.value.oauth.is_some())
    }

    /// The scheme whose credential `variable` holds.
    pub fn scheme_of(&self, variable: &str) -> Option<&str> {
        let mut schemes = self.by_scheme.iter();
        schemes.find(|(_, credential)| reads(credential, variable)).map(|(name, _)| *name)
    }

    /// Whether a fixed header says who is calling, as `--header 'Authorization: …'` does.
    pub fn header_authenticates(&self, operation: &Operation) -> bool {
        let fills_secret = |configured: &[FixedHeader], in_header| {
            soap_keys(operation, in_header)
                .any(|key| configured.iter().any(|fixed| fixed.is_secret && fixed.name == key))
        };
        if fills_secret(&self.deployment.soap_headers, true)
            || fills_secret(&self.deployment.soap_arguments, false)
        {
            return true;
        }
        let is_declared = |name: &str| {
            let mut slots = self.by_scheme.values().map(|credential| credential.carrier.slot());
            slots.any(|(location, slot)| {
                location == Location::Header && slot.eq_ignore_ascii_case(name)
            })
        };
        self.deployment
            .headers
            .iter()
            .any(|header| secret::is_secret_name(&header.name) || is_declared(&header.name))
    }
}

fn reads(credential: &Credential, variable: &str) -> bool {
    credential.source.variables().any(|name| name == variable)
}

fn with_scopes(mut credential: Credential, scopes: &[String]) -> Credential {
    if let Source::Oauth { oauth } = &mut credential.source {
        oauth.scopes = scopes.to_vec();
    }
    credential
}

/// A misspelt name would send every request without its value.
fn check_soap_names(
    api: &Api,
    configured: &[FixedHeader],
    in_header: bool,
) -> Result<(), Diagnostic> {
    let declared = || api.operations.iter().flat_map(|operation| soap_keys(operation, in_header));
    let Some(FixedHeader { name, .. }) =
        configured.iter().find(|fixed| !declared().any(|key| key == fixed.name))
    else {
        return crate::soap_values::check_members(api, configured, in_header);
    };
    let what = if in_header { "header" } else { "argument" };
    let help = text::nearest(name, declared()).map_or_else(
        || format!("remove it from `soap.{what}s`"),
        |meant| format!("did you mean `{meant}`?"),
    );
    Err(Diagnostic::error("config::soap", format!("no operation has the SOAP {what} `{name}`"))
        .help(help))
}

fn soap_keys(operation: &Operation, in_header: bool) -> impl Iterator<Item = &str> {
    operation.inputs.iter().filter_map(move |input| match &input.placement {
        Placement::Soap(part) if part.in_header == in_header => Some(part.key.as_str()),
        _ => None,
    })
}

/// A password never goes in the clear to a service whose policy asks for its digest.
fn hash_if_demanded(own: &mut Carrier, demanded: &Carrier) {
    if let (Carrier::UsernameToken { digest }, Carrier::UsernameToken { digest: true }) =
        (own, demanded)
    {
        *digest = true;
    }
}

/// Lower is less privileged: no powerful name, then limited by scopes, then a token before a
/// password, and a header before a URL, which ends up in logs.
fn privilege(grants: &[Grant], credentials: &[Credential]) -> [usize; 5] {
    let mentions = |name: &str, list: &[&str]| {
        words::split(name).any(|word| list.iter().any(|w| w.eq_ignore_ascii_case(word)))
    };
    let scopes = || grants.iter().flat_map(|grant| &grant.scopes);
    let exposure = |credential: &Credential| match credential.carrier {
        Carrier::Authorization { .. } => 1,
        Carrier::Header { .. } => 2,
        Carrier::Cookie { .. } => 3,
        Carrier::Query { .. } => 4,
        Carrier::Basic | Carrier::UsernameToken { .. } => 5,
    };
    [
        grants
            .iter()
            .map(|grant| &grant.scheme)
            .chain(scopes())
            .filter(|name| mentions(name, POWERFUL) || mentions(name, SECOND_FACTORS))
            .count(),
        grants.iter().filter(|grant| grant.scopes.is_empty()).count(),
        scopes().filter(|scope| !mentions(scope, READING)).count(),
        scopes().count(),
        credentials.iter().map(exposure).sum(),
    ]
}
