//! URLs as they may be shown and stored: with no user name, password or secret query value.

use percent_encoding::percent_decode_str;
use toolkiln_base::secret;
use url::Url;

/// Stands for a secret query value.
const REDACTED: &str = "REDACTED";

/// The name of the document at `url`, in messages, artifacts and locks.
pub fn public(url: &Url) -> Url {
    let mut public = bare(url);
    public.set_query(url.query().map(redact_query).as_deref());
    public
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
    let query = query.strip_prefix('?').map(|query| format!("?{}", redact_query(query)));
    format!("{place}{}{fragment}", query.unwrap_or_default())
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn redact_query(query: &str) -> String {
    let is_secret =
        |name: &str| secret::is_secret_in_query(&percent_decode_str(name).decode_utf8_lossy());
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        Some((name, _)) if is_secret(name) => format!("{name}={REDACTED}"),
        _ => pair.to_owned(),
    });
    pairs.collect::<Vec<_>>().join("&")
}
