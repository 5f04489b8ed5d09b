//! Decides whether a URL may be fetched, and at which addresses.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use schemars::JsonSchema;
use serde::Deserialize;
use toolkiln_base::Diagnostic;
use url::{Host, Origin, Url};

use crate::scope;

/// A host that the user vouches for: `HOST`, on any port, or `HOST:PORT`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct AllowedHost {
    host: Host,
    port: Option<u16>,
}

impl TryFrom<String> for AllowedHost {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const FORM: &str = "write it as HOST or HOST:PORT, with an IPv6 address in brackets";
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| FORM)?)),
            None => (text.as_str(), None),
        };
        let host = Host::parse(host).ok().filter(|_| !host.contains('*')).ok_or(FORM)?;
        Ok(Self { host, port })
    }
}

impl AllowedHost {
    fn covers(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| host.to_owned() == self.host)
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

/// Who named a URL.
#[derive(Clone, Copy)]
pub(crate) enum Asker<'a> {
    User,
    LocalFile,
    /// A fetched document, or a redirect.
    Remote(&'a Url),
}

/// How to reach a URL that passed.
pub(crate) struct Route {
    /// The checked addresses. There are none if only the proxy knows the name.
    pub(crate) addresses: Vec<IpAddr>,
    pub(crate) proxy: Option<Intercept>,
    /// The proxy must be given an address, since it might find another for the name. Over TLS the
    /// certificate ties the name to its owner instead.
    pub(crate) by_address: bool,
}

pub(crate) type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

pub(crate) struct Guard {
    resolver: Resolver,
    proxies: Matcher,
    allowed: Vec<AllowedHost>,
    /// The origins of the description itself, if it is on a private host.
    home: Vec<Origin>,
    /// A name is looked up once, so that it cannot move to a private address between two requests.
    known: HashMap<String, Result<Vec<IpAddr>, String>>,
}

impl Guard {
    pub(crate) fn of_system(allowed: Vec<AllowedHost>) -> Self {
        let resolver = |name: &str| Ok((name, 0).to_socket_addrs()?.map(|at| at.ip()).collect());
        Self::new(Arc::new(resolver), Matcher::from_env(), allowed)
    }

    pub(crate) fn new(resolver: Resolver, proxies: Matcher, allowed: Vec<AllowedHost>) -> Self {
        Self { resolver, proxies, allowed, home: Vec::new(), known: HashMap::new() }
    }

    pub(crate) fn route(
        &mut self,
        url: &Url,
        asker: Asker<'_>,
        patience: Duration,
    ) -> Result<Route, Diagnostic> {
        let found = self.addresses(url, patience);
        let is_public = |address: &IpAddr| scope::non_public(*address).is_none();
        let is_user = matches!(asker, Asker::User);
        if is_user && !found.iter().flatten().any(is_public) {
            self.home.push(url.origin());
            // An intranet server may redirect to its own TLS port.
            let mut secure = url.clone();
            if url.port().is_none() && secure.set_scheme("https").is_ok() {
                self.home.push(secure.origin());
            }
        }
        let may_ask = match asker {
            Asker::User | Asker::LocalFile => true,
            Asker::Remote(from) => self.trusts(from),
        };
        let is_trusted = may_ask && self.trusts(url);
        // A proxy's loopback is not ours.
        let is_here = found.as_ref().is_ok_and(|all| all.iter().all(IpAddr::is_loopback));
        let origin = url.origin().ascii_serialization().parse().ok().filter(|_| !is_here);
        let proxy = origin.and_then(|origin| self.proxies.intercept(&origin));

        let (host, flag) = (url.host_str().unwrap_or_default(), allow_flag(url));
        let mut addresses = match found {
            Ok(addresses) => addresses,
            Err(_) if proxy.is_some() && is_trusted => Vec::new(),
            Err(cause) => {
                let help = match proxy {
                    Some(_) => format!(
                        "its address cannot be checked; if only the proxy knows it and you trust it, pass {flag}"
                    ),
                    None => "check the name, and this machine's network".to_owned(),
                };
                let message = format!("the name `{host}` was not found: {cause}");
                return Err(Diagnostic::error("fetch::unreachable", message).help(help));
            }
        };
        if !is_trusted {
            let private = addresses.iter().find_map(|at| Some((*at, scope::non_public(*at)?)));
            addresses.retain(is_public);
            // A proxy that is given the name could pick any of its addresses.
            let is_refused = addresses.is_empty() || (proxy.is_some() && !is_user);
            if let Some((address, kind)) = private.filter(|_| is_refused) {
                let help = match asker {
                    Asker::Remote(from) if !may_ask => format!(
                        "a public host may not name one; only if you trust both, pass {} {flag}",
                        allow_flag(from)
                    ),
                    _ => format!("if you trust the description to read from there, pass {flag}"),
                };
                let message = format!("`{host}` is at the {kind} address {address}");
                return Err(Diagnostic::error("fetch::private_address", message).help(help));
            }
        }
        let is_plain_name = url.scheme() == "http" && url.domain().is_some();
        let by_address = proxy.is_some() && is_plain_name && !is_trusted && !is_user;
        Ok(Route { addresses, proxy, by_address })
    }

    fn trusts(&self, url: &Url) -> bool {
        self.home.contains(&url.origin()) || self.allowed.iter().any(|host| host.covers(url))
    }

    fn addresses(&mut self, url: &Url, patience: Duration) -> Result<Vec<IpAddr>, String> {
        let name = match url.host() {
            Some(Host::Ipv4(address)) => return Ok(vec![address.into()]),
            Some(Host::Ipv6(address)) => return Ok(vec![address.into()]),
            Some(Host::Domain(name)) => name,
            None => return Err("there is no host".to_owned()),
        };
        let resolver = &self.resolver;
        self.known
            .entry(name.to_owned())
            .or_insert_with(|| look_up(resolver.clone(), name.to_owned(), patience))
            .clone()
    }
}

/// The flag that vouches for the host of `url`.
pub(crate) fn allow_flag(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("--allow-host {}{port}", url.host_str().unwrap_or_default())
}

/// The system's resolver has no time limit and cannot be cancelled, so it gets a thread.
fn look_up(resolver: Resolver, name: String, patience: Duration) -> Result<Vec<IpAddr>, String> {
    let (sender, answer) = mpsc::channel();
    let thread = std::thread::Builder::new().spawn(move || sender.send(resolver(&name)));
    thread.map_err(|error| error.to_string())?;
    match answer.recv_timeout(patience) {
        Ok(Ok(addresses)) if addresses.is_empty() => Err("it has no address".to_owned()),
        Ok(found) => found.map_err(|error| error.to_string()),
        Err(_) => Err("the look-up took too long".to_owned()),
    }
}
