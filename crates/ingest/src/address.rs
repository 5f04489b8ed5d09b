//! URLs as they may be shown and stored: with no user name, password or secret query value.

use percent_encoding::percent_decode_str;
use toolkiln_base::{Digest, secret};
use url::{Position, Url};

/// Stands for a secret query value.
const REDACTED: &str = "REDACTED";
const MARK_DIGITS: usize = 16;

/// A URL that the user gave, in messages and artifacts. It is the same whatever their secret is.
pub fn public(url: &Url) -> Url {
    redacted(url, |_| REDACTED.to_owned())
}

/// The name of a document that a reference leads to, in messages, artifacts and locks.
///
/// A value that looks like a secret may pick the document, as in `?key=invoice`, so a one-way mark
/// of it takes its place. A name is its own name.
pub fn name(url: &Url) -> Url {
    let bare = bare(url);
    redacted(url, |value| {
        if value.starts_with(REDACTED) {
            return value.to_owned();
        }
        let mark = Digest::of(format!("{}?{value}", &bare[..Position::AfterPath]));
        format!("{REDACTED}-{}", mark.short(MARK_DIGITS))
    })
}

fn redacted(url: &Url, stand_in: impl Fn(&str) -> String) -> Url {
    let mut redacted = bare(url);
    redacted.set_query(url.query().map(|query| redact_query(query, stand_in)).as_deref());
    redacted
}

/// `url` without its user name, password and fragment, none of which picks a document.
pub fn bare(url: &Url) -> Url {
    let mut bare = url.clone();
    // These fail only for a URL that cannot have either.
    let _ = (bare.set_username(""), bare.set_password(None));
    bare.set_fragment(None);
    bare
}

/// Like [`public`], for a reference as it was written, which may be relative or malformed.
pub fn shown(written: &str) -> String {
    let (address, fragment) = written.split_at(written.find('#').unwrap_or(written.len()));
    let (place, query) = address.split_at(address.find('?').unwrap_or(address.len()));
    let place = match place.split_once("//") {
        Some((scheme, rest)) if !scheme.contains('/') => {
            let authority = rest.split('/').next().unwrap_or_default();
            format!("{scheme}//{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
        }
        _ => place.to_owned(),
    };
    let query = query
        .strip_prefix('?')
        .map(|query| format!("?{}", redact_query(query, |_| REDACTED.to_owned())));
    format!("{place}{}{fragment}", query.unwrap_or_default())
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn redact_query(query: &str, stand_in: impl Fn(&str) -> String) -> String {
    let is_secret =
        |name: &str| secret::is_secret_in_query(&percent_decode_str(name).decode_utf8_lossy());
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        Some((name, value)) if is_secret(name) => format!("{name}={}", stand_in(value)),
        _ => pair.to_owned(),
    });
    pairs.collect::<Vec<_>>().join("&")
}
