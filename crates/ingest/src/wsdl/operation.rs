use foldhash::HashSet;
use toolkiln_base::wire::soap::{Addressing, Soap};
use toolkiln_base::wire::{Binding, Carrier};
use toolkiln_base::{Diagnostic, OperationKey, Severity, text};
use toolkiln_ir::{Derivation, FindingId, Grant, Operation, Scheme, Security, Subject, Traced};

use super::Reader;
use super::files::{Element, Kind};
use super::message::{Call, Request};
use super::policy::{ADDRESSING_2004, Demands, Policies};
use super::port::Endpoint;

impl<'a> Reader<'a> {
    /// One for each operation of a port type, however many bindings it has.
    pub(super) fn operations(&mut self, port: Option<&str>) -> Result<Vec<Operation>, Diagnostic> {
        let policies = Policies::new(&self.files);
        let endpoints = self.endpoints(&policies, port)?;
        let (mut operations, mut seen) = (Vec::new(), HashSet::default());
        for endpoint in &endpoints {
            let named = |owner: Element<'a>| {
                owner
                    .take_all("operation")
                    .filter_map(|operation| Some((operation.attribute("name")?, operation)))
            };
            let mut bound: foldhash::HashMap<_, Vec<_>> = Default::default();
            named(endpoint.binding)
                .for_each(|(name, operation)| bound.entry(name).or_default().push(operation));
            let owners = [endpoint.port, Some(endpoint.binding), Some(endpoint.port_type)];
            let shared = policies.demands(&Demands::default(), &owners);
            for (name, declared) in named(endpoint.port_type) {
                let key = key_of(endpoint.port_type, name);
                let Some(candidates) = bound.get(name).filter(|_| seen.insert(key.clone())) else {
                    continue;
                };
                self.record.subject = Subject::Operation(key.clone());
                // Overloads differ in the names of their inputs.
                let input_name = |operation: Element<'a>| {
                    operation.take("input").and_then(|input| input.attribute("name"))
                };
                let bound = candidates
                    .iter()
                    .find(|bound| input_name(**bound) == input_name(declared))
                    .unwrap_or(&candidates[0]);
                if candidates.len() > 1 {
                    self.record.warn(
                        "operation::overloaded",
                        declared,
                        format!("`{name}` is overloaded, and only its first form is offered"),
                    );
                }
                let demands =
                    policies.demands(&shared, &[Some(declared), Some(*bound), bound.take("input")]);
                operations.push(self.operation(key, endpoint, declared, *bound, &demands));
            }
        }
        self.report_unbound(&endpoints, &seen, port);
        Ok(operations)
    }

    /// Says why declared operations are not `offered`, since no row can show that they are missing.
    fn report_unbound(
        &mut self,
        endpoints: &[Endpoint<'a>],
        offered: &HashSet<OperationKey>,
        port: Option<&str>,
    ) {
        self.record.subject = Subject::Document;
        let bound: HashSet<_> =
            endpoints.iter().map(|endpoint| endpoint.port_type.identity()).collect();
        for port_type in self.files.all(Kind::PortType) {
            let missing: Vec<_> = port_type
                .children()
                .filter(|child| child.local() == "operation")
                .filter_map(|operation| operation.attribute("name"))
                .filter(|name| !offered.contains(&key_of(port_type, name)))
                .collect();
            if missing.is_empty() {
                continue;
            }
            let is_bound = bound.contains(&port_type.identity());
            let cause = match port {
                Some(port) => format!("--port {port} leaves out"),
                None if is_bound => "no SOAP binding has".to_owned(),
                None => "there is no SOAP binding for".to_owned(),
            };
            let message = format!(
                "{cause} {} of the port type `{}`: {}",
                text::counted(missing.len(), "operation"),
                port_type.attribute("name").unwrap_or_default(),
                text::shorten(&missing.join(", "), 120)
            );
            // Beside one that is offered, a whole port type is often abstract, or meant for plain HTTP.
            if is_bound || offered.is_empty() {
                self.record.warn("operation::unbound", port_type, message);
            } else {
                self.record.note("operation::unbound", port_type, message);
            }
        }
    }

    fn operation(
        &mut self,
        key: OperationKey,
        endpoint: &Endpoint<'a>,
        declared: Element<'a>,
        bound: Element<'a>,
        demands: &Demands<'a>,
    ) -> Operation {
        let name = declared.attribute("name").unwrap_or_default();
        let soap = bound.take("operation");
        let style =
            soap.and_then(|soap| soap.attribute("style")).or(endpoint.soap.attribute("style"));
        let call = Call { name, is_rpc: style == Some("rpc"), declared, bound };
        let mut blockers = Vec::new();
        let Request { wrapper, body, headers, encoded, encoded_headers, attached, inputs } =
            self.request(call).map_err(|finding| blockers.push(finding)).unwrap_or_default();
        let action = soap.and_then(|soap| soap.attribute("soapAction")).unwrap_or_default();
        // Some write the quotes that the header has.
        let action =
            action.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(action);
        if !endpoint.is_over_http() {
            blockers.push(self.record.error(
                "binding::transport",
                endpoint.soap,
                "its binding's transport is not HTTP".to_owned(),
            ));
        }
        if action.contains(|c: char| c.is_control() || matches!(c, '"' | '\\')) {
            blockers.push(self.record.error(
                "operation::invalid",
                bound,
                "its soapAction cannot be sent in a header".to_owned(),
            ));
        }

        let addressing = demands.addressing.map(|namespace| Addressing {
            namespace: namespace.to_owned(),
            action: addressing_action(endpoint, call, action),
            // The later version takes an absent ReplyTo to mean this.
            reply_to: (namespace == ADDRESSING_2004 && declared.take("output").is_some())
                .then(|| format!("{namespace}/role/anonymous")),
        });
        let binding = Soap {
            version: endpoint.version,
            action: action.to_owned(),
            wrapper,
            body,
            headers,
            encoded,
            encoded_headers,
            addressing,
            mtom: demands.mtom,
            attached,
            timestamp: demands.timestamp,
        };
        let port_type = endpoint.port_type.attribute("name").unwrap_or_default();
        Operation {
            key: self.record.source(key, declared),
            id: Some(self.record.source(name.to_owned(), declared)),
            summary: None,
            description: self.documentation(declared).or_else(|| self.documentation(bound)),
            tags: vec![self.record.source(port_type.to_owned(), endpoint.port_type)],
            deprecated: None,
            server: self.server(endpoint),
            binding: self.record.derived(
                Binding::Soap(Box::new(binding)),
                bound,
                Derivation::Normalized { rule: "soap.binding" },
            ),
            inputs,
            security: self.security(demands, endpoint.binding),
            replies: self.replies(call),
            paging: None,
            follow_ups: Vec::new(),
            blockers,
            caveats: self.caveats(demands),
        }
    }

    fn security(&mut self, demands: &Demands<'a>, binding: Element<'a>) -> Traced<Security> {
        let token = if demands.hashed_password { "usernameTokenDigest" } else { "usernameToken" };
        let wanted = [
            ("basic", demands.basic, Carrier::Basic),
            (
                token,
                demands.username_token,
                Carrier::UsernameToken { digest: demands.hashed_password },
            ),
        ];
        let mut grants = Vec::new();
        for (name, at, carrier) in
            wanted.into_iter().filter_map(|(name, at, carrier)| Some((name, at?, carrier)))
        {
            self.schemes.entry(name.to_owned()).or_insert_with(|| {
                self.record
                    .source(Scheme { carrier: Some(carrier), description: None, oauth: None }, at)
            });
            grants.push(Grant { scheme: name.to_owned(), scopes: Vec::new() });
        }
        match demands.username_token.or(demands.basic) {
            Some(at) => self.record.derived(
                Security::AnyOf(vec![grants]),
                at,
                Derivation::Normalized { rule: "soap.policy" },
            ),
            None => self.record.derived(
                Security::Unstated,
                binding,
                Derivation::Default { rule: "security.unstated" },
            ),
        }
    }

    /// A proxy in front of the service may meet such a demand, so it is named and blocks nothing.
    fn caveats(&mut self, demands: &Demands<'a>) -> Vec<FindingId> {
        let mut seen = HashSet::default();
        let distinct = demands.unmet.iter().filter(|(_, what)| seen.insert(*what));
        let message = |at: Element<'a>, what| {
            format!("its policy demands {what} (`{}`), which toolkiln cannot give", at.local())
        };
        distinct
            .map(|(at, what)| {
                self.record.remark(
                    Severity::Warning,
                    "policy::unmet",
                    (*at).into(),
                    message(*at, what),
                )
            })
            .collect()
    }
}

fn key_of(port_type: Element<'_>, operation: &str) -> OperationKey {
    OperationKey::new(format!("{}/{operation}", port_type.attribute("name").unwrap_or_default()))
}

/// The action that the input declares, or else the SOAP action, or else WS-Addressing's default.
fn addressing_action(endpoint: &Endpoint<'_>, call: Call<'_>, soap_action: &str) -> String {
    let input = call.declared.take("input");
    if let Some(action) = input
        .and_then(|input| input.attribute("Action"))
        .or(Some(soap_action).filter(|action| !action.is_empty()))
    {
        return action.to_owned();
    }
    let namespace = endpoint.port_type.target;
    let separator = if namespace.starts_with("urn:") { ":" } else { "/" };
    let suffix = if call.declared.take("output").is_some() { "Request" } else { "" };
    let name = input
        .and_then(|input| input.attribute("name"))
        .map_or_else(|| format!("{}{suffix}", call.name), str::to_owned);
    [
        namespace.trim_end_matches('/'),
        endpoint.port_type.attribute("name").unwrap_or_default(),
        &name,
    ]
    .join(separator)
}
