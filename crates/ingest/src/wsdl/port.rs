//! Chooses, for each port type, the binding and the address to use.

use toolkiln_base::wire::soap::SoapVersion;
use toolkiln_base::{Diagnostic, text};
use toolkiln_ir::{Derivation, Traced};

use super::Reader;
use super::files::{Element, Kind};
use super::policy::Policies;

/// A SOAP binding, with the port that gives it an address if there is one.
#[derive(Clone, Copy)]
pub(super) struct Endpoint<'a> {
    pub(super) port_type: Element<'a>,
    pub(super) binding: Element<'a>,
    /// The `soap:binding` inside it.
    pub(super) soap: Element<'a>,
    pub(super) version: SoapVersion,
    pub(super) port: Option<Element<'a>>,
    service: Option<Element<'a>>,
}

impl<'a> Endpoint<'a> {
    pub(super) fn address(&self) -> Option<(&'a str, Element<'a>)> {
        let address = self.port?.take("address")?;
        Some((address.attribute("location")?, address))
    }

    pub(super) fn is_over_http(&self) -> bool {
        self.soap.attribute("transport").is_none_or(|transport| {
            let transport = transport.to_ascii_lowercase();
            transport.is_empty() || transport.trim_end_matches(['/', 's']).ends_with("http")
        })
    }

    fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [self.port, self.service, Some(self.binding)]
            .into_iter()
            .flatten()
            .filter_map(|element| element.attribute("name"))
    }
}

impl<'a> Reader<'a> {
    /// Every way to reach the service, best first: over HTTP, with a policy that can be met, with an
    /// address, over TLS, in SOAP 1.1, and then as the document orders them.
    pub(super) fn endpoints(
        &mut self,
        policies: &Policies<'a>,
        wanted: Option<&str>,
    ) -> Result<Vec<Endpoint<'a>>, Diagnostic> {
        let services = self.files.all(Kind::Service).inspect(|service| service.consume());
        let ports: Vec<_> = services
            .flat_map(|service| service.take_all("port").map(move |port| (service, port)))
            .collect();
        let mut endpoints = Vec::new();
        for binding in self.files.all(Kind::Binding).collect::<Vec<_>>() {
            let Some((soap, version)) =
                binding.take_all("binding").find_map(|soap| Some((soap, version_of(soap)?)))
            else {
                self.record.note(
                    "binding::not_soap",
                    binding,
                    "a binding that is not SOAP is not used".to_owned(),
                );
                continue;
            };
            let port_type = match self.files.find(
                Kind::PortType,
                binding,
                binding.attribute("type").unwrap_or_default(),
            ) {
                Ok(port_type) => port_type,
                Err((target, why)) => {
                    let id = self.record.unresolved(&target, binding, why);
                    self.record.findings[id.0].code = "path::unresolved";
                    continue;
                }
            };
            let unplaced =
                Endpoint { port_type, binding, soap, version, port: None, service: None };
            let is_ours = |port: Element<'a>| {
                self.files
                    .peek(Kind::Binding, port, port.attribute("binding").unwrap_or_default())
                    .is_some_and(|found| found.identity() == binding.identity())
            };
            endpoints.extend(ports.iter().filter(|(_, port)| is_ours(*port)).map(
                |(service, port)| Endpoint {
                    port: Some(*port),
                    service: Some(*service),
                    ..unplaced
                },
            ));
            endpoints.push(unplaced);
        }
        if let Some(wanted) = wanted {
            let names: Vec<_> = endpoints.iter().flat_map(Endpoint::names).collect();
            endpoints.retain(|endpoint| endpoint.names().any(|name| name == wanted));
            if endpoints.is_empty() {
                let help = text::nearest(wanted, names.iter().copied()).map_or_else(
                    || "`toolkiln validate --notes` lists them".to_owned(),
                    |meant| format!("did you mean `{meant}`?"),
                );
                return Err(Diagnostic::error(
                    "usage::port",
                    format!("there is no SOAP port, service or binding `{wanted}`"),
                )
                .help(help));
            }
        }
        endpoints.sort_by_cached_key(|endpoint| {
            let address = endpoint.address().map(|(location, _)| location);
            let subjects = [endpoint.port, Some(endpoint.binding)];
            let is_unmet = !policies.demands(&Default::default(), &subjects).unmet.is_empty();
            let is_plain = !address.is_some_and(|location| location.starts_with("https:"));
            (
                !endpoint.is_over_http(),
                is_unmet,
                address.is_none(),
                is_plain,
                endpoint.version,
                endpoint.port.map(|port| toolkiln_ir::Place::from(port).node),
            )
        });
        self.note_other_ports(&endpoints);
        Ok(endpoints)
    }

    /// The port's address. In a fetched WSDL, a relative or missing one resolves against the WSDL's URL.
    pub(super) fn server(&mut self, endpoint: &Endpoint<'a>) -> Option<Traced<String>> {
        let Some((written, at)) = endpoint.address() else {
            let url = self.access.absolute_server(self.access.entry(), "")?;
            let how = Derivation::Default { rule: "server.origin" };
            return Some(self.record.derived(url, endpoint.binding, how));
        };
        // A word such as `REPLACE_WITH_ACTUAL_URL` is a gap, and not a path.
        let relative = if written.contains(char::is_lowercase) || written.contains(['/', ':']) {
            written
        } else {
            ""
        };
        Some(match self.access.absolute_server(at.location(), relative) {
            Some(url) => {
                self.record.derived(url, at, Derivation::Normalized { rule: "server.relative" })
            }
            None => self.record.source(written.to_owned(), at),
        })
    }

    fn note_other_ports(&mut self, endpoints: &[Endpoint<'a>]) {
        let mut first_of = foldhash::HashMap::default();
        for (endpoint, port) in
            endpoints.iter().filter_map(|endpoint| Some((endpoint, endpoint.port?)))
        {
            let name = port.attribute("name").unwrap_or_default();
            let used = *first_of.entry(endpoint.port_type.identity()).or_insert(name);
            if used != name {
                self.record.note(
                    "server::several",
                    port,
                    format!("the port `{used}` is used; --port {name} picks this one"),
                );
            }
        }
    }
}

fn version_of(soap: Element<'_>) -> Option<SoapVersion> {
    match soap.namespace().trim_end_matches('/') {
        "http://schemas.xmlsoap.org/wsdl/soap" => Some(SoapVersion::V11),
        "http://schemas.xmlsoap.org/wsdl/soap12" => Some(SoapVersion::V12),
        _ => None,
    }
}
