//! Gets one document at a time: follows redirects, places the headers, and keeps within the limits.

use std::time::{Duration, Instant};

use base64::Engine as _;
use http::header::{ACCEPT, AUTHORIZATION};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use percent_encoding::percent_decode_str;
use toolkiln_base::{Diagnostic, text};
use toolkiln_ingest::{Content, Pin, Wanted, address};
use url::{Origin, Url};

use crate::guard::{Asker, Guard, allow_flag};
use crate::transport::{Answer, Get, MAX_SILENCE};
use crate::{Settings, page};

const MAX_REDIRECTS: usize = 5;
const ACCEPTED: &str = "application/json, application/yaml, application/xml, text/xml, */*;q=0.8";

pub(crate) struct Fetched {
    /// Where it was in the end, without secrets.
    pub(crate) base: Url,
    pub(crate) bytes: Vec<u8>,
}

impl From<Fetched> for Pin {
    fn from(fetched: Fetched) -> Self {
        Self { base: fetched.base, content: Content::Bytes(fetched.bytes) }
    }
}

pub(crate) enum Failure {
    /// This document cannot be had. Others may be.
    Document(Diagnostic),
    /// A limit was passed, and nothing more may be fetched.
    Limit(Diagnostic),
}

pub(crate) struct Fetcher<'s> {
    settings: &'s Settings,
    guard: Guard,
    /// The description's own origin, and the headers that go only there.
    own: Option<(Origin, HeaderMap)>,
    started: Instant,
    documents: usize,
    bytes: u64,
}

impl<'s> Fetcher<'s> {
    pub(crate) fn new(settings: &'s Settings) -> Self {
        Self::guarded(settings, Guard::of_system(settings.allow_hosts.clone()))
    }

    pub(crate) fn guarded(settings: &'s Settings, guard: Guard) -> Self {
        Self { settings, guard, own: None, started: Instant::now(), documents: 0, bytes: 0 }
    }

    /// Fetches the description that the user named.
    pub(crate) fn description(&mut self, url: &Url) -> Result<Fetched, Diagnostic> {
        self.own = Some((url.origin(), own_headers(url, &self.settings.headers)?));
        let fetched = self
            .get(&address::bare(url), Asker::User)
            .map_err(|(Failure::Document(error) | Failure::Limit(error))| error)?;
        match page::as_html(&fetched.bytes) {
            Some(html) => Err(page::instead_of(&html, &address::public(url), &fetched.base)),
            None => Ok(fetched),
        }
    }

    pub(crate) fn reference(&mut self, wanted: &Wanted) -> Result<Fetched, Failure> {
        let asker = wanted.named_by.as_ref().map_or(Asker::LocalFile, Asker::Remote);
        let fetched = self.get(&wanted.url, asker)?;
        if page::as_html(&fetched.bytes).is_some() {
            let message = format!("`{}` is an HTML page", address::name(&wanted.url));
            let help = "the reference must name the raw file, and one that needs no sign-in";
            return Err(Failure::Document(Diagnostic::error("fetch::page", message).help(help)));
        }
        Ok(fetched)
    }

    fn get(&mut self, url: &Url, asker: Asker<'_>) -> Result<Fetched, Failure> {
        let name = match asker {
            Asker::User => address::public(url),
            Asker::LocalFile | Asker::Remote(_) => address::name(url),
        };
        let limits = self.settings.limits;
        let limit = |what: String, key: &str| {
            let message = format!("stopped at `{name}`: the limit of {what} was passed");
            let help = format!("if that is expected, raise `fetch.{key}` in a --config file");
            Failure::Limit(Diagnostic::error("fetch::limit", message).help(help))
        };
        let late = || limit(format!("{} seconds", limits.time.as_secs_f64()), "timeout_seconds");
        self.documents += 1;
        if self.documents > limits.documents {
            return Err(limit(text::counted(limits.documents, "document"), "max_documents"));
        }
        self.settings.say(&format!("fetching {name}"));

        let (mut at, mut previous) = (url.clone(), None::<Url>);
        // Another origin must not pick a URL for the headers, by a reference or by redirecting back.
        let mut is_own = match asker {
            Asker::Remote(from) => self.own.as_ref().is_some_and(|(own, _)| *own == from.origin()),
            Asker::User | Asker::LocalFile => true,
        };
        for _ in 0..=MAX_REDIRECTS {
            let failed = |error: Diagnostic| {
                let moved =
                    previous.as_ref().map(|_| format!("it redirects to `{}`, and ", stem(&at)));
                let message = format!(
                    "cannot fetch `{name}`: {}{}",
                    moved.unwrap_or_default(),
                    error.message
                );
                Failure::Document(Diagnostic { message, ..error })
            };
            let patience = self.time_left().ok_or_else(late)?.min(MAX_SILENCE);
            let route =
                self.guard.route(&at, previous.as_ref().map_or(asker, Asker::Remote), patience);
            let time = self.time_left().ok_or_else(late)?;
            let route = route.map_err(failed)?;
            let own = self.own.as_ref().filter(|(origin, _)| is_own && *origin == at.origin());
            is_own = own.is_some();
            let mut headers = own.map(|(_, headers)| headers.clone()).unwrap_or_default();
            if !headers.contains_key(ACCEPT) {
                let _ = headers.try_insert(ACCEPT, HeaderValue::from_static(ACCEPTED));
            }
            let max_bytes = limits.bytes.min(toolkiln_document::MAX_BYTES);
            let get =
                Get { url: &at, route: &route, headers, time, max_bytes: max_bytes - self.bytes };
            let error = match get.send() {
                Ok(Answer::Body(bytes)) => {
                    self.bytes += bytes.len() as u64;
                    let base = if previous.is_some() { stem(&at) } else { name.clone() };
                    return Ok(Fetched { base, bytes });
                }
                Ok(Answer::Redirect(location)) => {
                    let next = redirected(&at, &location).map_err(failed)?;
                    previous = Some(std::mem::replace(&mut at, next));
                    continue;
                }
                Ok(Answer::TooLarge) => {
                    return Err(limit(format!("{max_bytes} bytes"), "max_bytes"));
                }
                Ok(Answer::OutOfTime) => return Err(late()),
                Ok(Answer::Status(status)) => refusal(status, is_own, matches!(asker, Asker::User)),
                Err(cause) if cause.contains("certificate") => {
                    Diagnostic::error("fetch::certificate", cause).help(
                        "if a private authority signed it, add that to the system's certificates or name it in SSL_CERT_FILE",
                    )
                }
                Err(cause) => {
                    Diagnostic::error("fetch::unreachable", cause).help(match route.proxy {
                        Some(_) => "check the URL, and the proxy that the environment names",
                        None => "check the URL, and that the server is running",
                    })
                }
            };
            return Err(failed(if route.by_address {
                let flag = allow_flag(&at);
                error.help(format!(
                    "the proxy was given the checked address; to let it look up the name, pass {flag}"
                ))
            } else {
                error
            }));
        }
        let message =
            format!("cannot fetch `{name}`: it redirects more than {MAX_REDIRECTS} times");
        let help = "it may need a sign-in; name the URL that it ends at";
        Err(Failure::Document(Diagnostic::error("fetch::redirect", message).help(help)))
    }

    fn time_left(&self) -> Option<Duration> {
        self.settings.limits.time.checked_sub(self.started.elapsed())
    }
}

/// A redirect's target without its query, which is often a signature under any name.
fn stem(url: &Url) -> Url {
    let mut stem = address::bare(url);
    stem.set_query(None);
    stem
}

fn redirected(from: &Url, location: &str) -> Result<Url, Diagnostic> {
    let fault = match from.join(location) {
        Ok(next) if from.scheme() == "https" && next.scheme() == "http" => {
            "from https to plain http"
        }
        Ok(next) if address::is_web(&next) => return Ok(next),
        _ => "to something that is not an http or https URL",
    };
    Err(Diagnostic::error("fetch::redirect", format!("the server redirects {fault}"))
        .help("if you trust where it leads, download the document and name the file"))
}

/// The body of a refusal is not shown: it may repeat the request's headers.
fn refusal(status: StatusCode, is_own: bool, is_description: bool) -> Diagnostic {
    let help = match status.as_u16() {
        401 | 403 if is_own => {
            "give a valid credential with --fetch-header 'Name: value' or --fetch-header-env 'Name: VARIABLE'"
        }
        401 | 403 if is_description => {
            "--fetch-header never follows a redirect to another origin; if you trust that one, name its URL"
        }
        401 | 403 => {
            "--fetch-header goes only where the description's own origin refers to itself; refer to a saved copy, with --allow-dir"
        }
        404 | 405 if is_description => page::USUAL_PLACES,
        429 | 500.. => "try again later",
        _ => "check the URL",
    };
    Diagnostic::error("fetch::status", format!("the server answered {status}")).help(help)
}

/// The given headers, over the user name and password in `url` as basic authentication.
fn own_headers(url: &Url, given: &[(String, String)]) -> Result<HeaderMap, Diagnostic> {
    let basic = (!url.username().is_empty() || url.password().is_some()).then(|| {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let pair: Vec<u8> = percent_decode_str(&pair).collect();
        let encoded = base64::engine::general_purpose::STANDARD.encode(pair);
        (AUTHORIZATION.to_string(), format!("Basic {encoded}"))
    });
    let mut headers = HeaderMap::new();
    for (name, value) in basic.iter().chain(given) {
        let invalid = || {
            Diagnostic::error("usage::fetch_header", format!("the header `{name}` cannot be sent"))
                .help("a value is one line, with no control character")
        };
        let mut value = HeaderValue::from_bytes(value.trim().as_bytes()).map_err(|_| invalid())?;
        value.set_sensitive(true);
        let name = HeaderName::try_from(name).map_err(|_| invalid())?;
        headers.try_insert(name, value).map_err(|_| invalid())?;
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_may_gain_tls_and_never_lose_it() {
        let follows = |from, to| redirected(&Url::parse(from).unwrap(), to).is_ok();
        assert!(follows("http://a.test/", "https://a.test/") && follows("https://a.test/", "/b"));
        assert!(!follows("https://a.test/", "http://a.test/"));
    }
}
