//! The address guard, with an injected resolver. Every request goes to a server on loopback: a
//! "public" host is one that the test's own proxy answers for.

use std::io::{BufRead, BufReader, Write};
use std::net::{IpAddr, TcpListener};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use toolkiln_base::Diagnostic;
use toolkiln_ingest::Wanted;
use url::Url;

use crate::fetcher::{Failure, Fetcher};
use crate::guard::{Asker, Guard, Resolver};
use crate::{AllowedHost, Settings};

/// Reserved for documentation, so nothing is there.
const PUBLIC: &str = "203.0.113.7";
const PATIENCE: Duration = Duration::from_secs(60);

/// Answers `{}`, or redirects to whatever follows `?to=`.
struct Server {
    port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = server.heads.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let status = match head.split(' ').nth(1).and_then(|url| url.split_once("?to=")) {
                    Some((_, to)) => format!("302 Found\r\nlocation: {to}"),
                    None => "200 OK".to_owned(),
                };
                heads.lock().unwrap().push(head);
                let _ = write!(stream, "HTTP/1.1 {status}\r\ncontent-length: 2\r\n\r\n{{}}");
            }
        });
        server
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.heads.lock().unwrap())
    }

    fn as_proxy(&self) -> Matcher {
        Matcher::builder().all(format!("http://127.0.0.1:{}", self.port)).build_lossy()
    }
}

fn resolver() -> Resolver {
    let lookups = AtomicUsize::new(0);
    Arc::new(move |name| {
        let addresses = match name {
            "public.test" | "other.test" => vec![PUBLIC],
            "local.test" => vec!["127.0.0.1"],
            "intranet.test" => vec!["10.0.0.7"],
            "mixed.test" => vec!["10.0.0.7", PUBLIC],
            "moving.test" if lookups.fetch_add(1, Ordering::SeqCst) == 0 => vec![PUBLIC],
            "moving.test" => vec!["10.0.0.7"],
            _ => return Err(std::io::Error::other("no such name")),
        };
        Ok(addresses.iter().map(|address| address.parse().unwrap()).collect())
    })
}

fn guard(proxies: Matcher, allowed: &[&str]) -> Guard {
    let allowed = allowed.iter().map(|host| (*host).to_owned().try_into().unwrap());
    Guard::new(resolver(), proxies, allowed.collect())
}

fn direct() -> Matcher {
    Matcher::builder().build_lossy()
}

fn url(text: &str) -> Url {
    Url::parse(text).unwrap()
}

fn get(fetcher: &mut Fetcher<'_>, target: &str, from: Option<&str>) -> Result<(), Diagnostic> {
    let fetched = fetcher.reference(&Wanted { url: url(target), named_by: from.map(url) });
    fetched.map(drop).map_err(|(Failure::Document(error) | Failure::Limit(error))| error)
}

#[test]
fn a_private_address_is_refused_in_every_spelling() {
    let from = url("https://public.test/api.json");
    for host in [
        "local.test",
        "intranet.test",
        "2130706433",
        "0x7f.1",
        "0",
        "[::1]",
        "[::ffff:10.0.0.7]",
        "169.254.0.1",
        "public.test@10.0.0.7",
    ] {
        for asker in [Asker::Remote(&from), Asker::LocalFile] {
            let route =
                guard(direct(), &[]).route(&url(&format!("http://{host}/")), asker, PATIENCE);
            assert_eq!(route.err().unwrap().code, "fetch::private_address", "{host}");
        }
    }
}

#[test]
fn a_name_keeps_its_first_answer_and_only_its_public_addresses() {
    let (mut guard, public) = (guard(direct(), &[]), [PUBLIC.parse::<IpAddr>().unwrap()]);
    for host in ["moving.test", "mixed.test"] {
        let at = url(&format!("http://{host}/"));
        for asker in [Asker::User, Asker::Remote(&at)] {
            assert_eq!(guard.route(&at, asker, PATIENCE).unwrap().addresses, public, "{host}");
        }
    }
}

#[test]
fn a_private_description_may_name_its_own_origin_and_no_other() {
    let (server, other, settings) = (Server::start(), Server::start(), Settings::default());
    let mut fetcher = Fetcher::guarded(&settings, guard(direct(), &[]));
    // Only the injected resolver knows this name, so the request went to the checked address.
    let home = format!("http://local.test:{}/", server.port);
    fetcher.description(&url(&home)).unwrap();
    get(&mut fetcher, &format!("{home}part"), Some(&home)).unwrap();
    assert_eq!(server.take().len(), 2);

    let elsewhere = format!("http://local.test:{}/", other.port);
    let refusal = get(&mut fetcher, &elsewhere, Some(&home)).unwrap_err();
    assert!(refusal.help.unwrap().contains(&format!("--allow-host local.test:{}", other.port)));
    let refusal = get(&mut fetcher, &home, Some("https://public.test/")).unwrap_err();
    assert_eq!(refusal.code, "fetch::private_address");
    assert!(server.take().is_empty() && other.take().is_empty());
}

#[test]
fn a_public_host_cannot_reach_a_private_one_by_a_reference_or_a_redirect_through_a_proxy() {
    let (proxy, inside, settings) = (Server::start(), Server::start(), Settings::default());
    let local = format!("http://local.test:{}/", inside.port);
    // The user's leave is for their own files, and a public document cannot borrow it.
    let allowed = ["local.test", "intranet.test"];
    for target in [&local, "http://intranet.test/", "https://mixed.test/"] {
        let mut fetcher = Fetcher::guarded(&settings, guard(proxy.as_proxy(), &allowed));
        let hops = format!("http://public.test/?to=http://other.test/?to={target}");
        let refusals = [
            get(&mut fetcher, target, Some("http://public.test/")).unwrap_err(),
            get(&mut fetcher, &hops, None).unwrap_err(),
            fetcher.description(&url(&hops)).err().unwrap(),
        ];
        assert!(refusals.iter().all(|it| it.code == "fetch::private_address"), "{refusals:?}");
        assert_eq!(proxy.take().len(), 4, "only the public hops are requested");
    }
    assert!(inside.take().is_empty());

    let mut fetcher = Fetcher::guarded(&settings, guard(proxy.as_proxy(), &allowed));
    get(&mut fetcher, &local, None).unwrap();
    assert_eq!((inside.take().len(), proxy.take().len()), (1, 0), "loopback needs no proxy");
}

#[test]
fn a_proxy_is_given_the_checked_address_and_no_name_that_could_not_be_checked() {
    let (proxy, settings) = (Server::start(), Settings::default());
    let mut fetcher = Fetcher::guarded(&settings, guard(proxy.as_proxy(), &["vouched.test"]));
    get(&mut fetcher, "http://public.test/a", None).unwrap();
    let head = proxy.take().remove(0);
    assert!(head.starts_with(&format!("GET http://{PUBLIC}/a ")), "{head}");
    assert!(head.contains("host: public.test"), "{head}");

    let refusal = get(&mut fetcher, "https://unknown.test/a", None).unwrap_err();
    assert!(refusal.help.unwrap().contains("--allow-host unknown.test") && proxy.take().is_empty());
    get(&mut fetcher, "http://vouched.test/a", None).unwrap();
    assert!(proxy.take()[0].starts_with("GET http://vouched.test/a "));
}

#[test]
fn a_slow_look_up_ends_with_the_time_limit() {
    let mut settings = Settings::default();
    settings.limits.time = Duration::from_millis(50);
    let slow: Resolver = Arc::new(|_| {
        std::thread::sleep(PATIENCE);
        Ok(Vec::new())
    });
    let mut fetcher = Fetcher::guarded(&settings, Guard::new(slow, direct(), Vec::new()));
    assert_eq!(get(&mut fetcher, "http://slow.test/", None).unwrap_err().code, "fetch::limit");
}

#[test]
fn fetching_works_inside_a_callers_executor() {
    let (server, settings) = (Server::start(), Settings::default());
    let executor = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let at = url(&format!("http://127.0.0.1:{}/", server.port));
    let fetch = async { Fetcher::guarded(&settings, guard(direct(), &[])).description(&at) };
    assert_eq!(executor.block_on(fetch).unwrap().bytes, b"{}");
}

#[test]
fn an_allowed_host_is_one_host() {
    let parses = |text: &str| AllowedHost::try_from(text.to_owned()).is_ok();
    assert!(["a.test", "A.test:8080", "10.0.0.7", "[::1]", "[::1]:80"].into_iter().all(parses));
    assert!(
        !["", "*", "*.test", "http://a.test", "a.test/x", "::1", "a:b"].into_iter().any(parses)
    );
}
