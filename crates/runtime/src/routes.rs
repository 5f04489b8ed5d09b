//! Which operation a URL would reach, as a lenient server routes it.

use percent_encoding::percent_decode_str;
use toolkiln_surface::Closed;
use url::Url;
use wildmatch::WildMatch;

/// A request's method and URL.
type Aim<'a> = (&'a str, &'a Url);

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase()
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// Frameworks ignore a format at the end, as in `/purge.json`.
fn fits(pattern: &str, text: &str) -> bool {
    let pattern = WildMatch::new(pattern);
    let ends = text.match_indices(['.', ';']).map(|(at, _)| at).take(1).chain([text.len()]);
    ends.map(|end| text[..end].trim()).any(|text| pattern.matches(text))
}

/// Whether `path`, as it is sent, has the segments of `pattern`.
pub(crate) fn spells(pattern: &[String], path: &str) -> bool {
    segments(path).count() == pattern.len()
        && pattern.iter().zip(segments(path)).all(|(wanted, given)| fits(wanted, &decoded(given)))
}

/// `path` after a server has decoded it whole, with `%2F` as a slash and dot segments resolved.
fn normalized(path: &str) -> String {
    let (path, mut kept) = (decoded(path).replace('\\', "/"), Vec::new());
    for segment in segments(&path) {
        match segment.split(';').next().unwrap_or_default() {
            "" | "." => {}
            ".." => _ = kept.pop(),
            segment => kept.push(segment),
        }
    }
    kept.join("/")
}

fn reaches(closed: &Closed, (method, url): Aim<'_>) -> bool {
    // A server answers HEAD by running GET.
    let is_method =
        closed.method.as_str() == method || (method, closed.method.as_str()) == ("HEAD", "GET");
    let has_query = || {
        let given: Vec<_> = url.query().unwrap_or_default().split('&').map(decoded).collect();
        closed.query.iter().map(|pair| WildMatch::new(&decoded(pair))).all(|wanted| {
            given
                .iter()
                .any(|pair| wanted.matches(pair) || wanted.matches(pair.trim_end_matches('=')))
        })
    };
    let has_path = || {
        let pattern = segments(&closed.base).chain(closed.segments.iter().map(String::as_str));
        let (pattern, plain) = (pattern.map(decoded).collect::<Vec<_>>(), normalized(url.path()));
        spells(&pattern, url.path())
            || spells(&pattern, &plain)
            || (closed.spans_segments && WildMatch::new(&pattern.join("/")).matches(&plain))
    };
    is_method && has_query() && has_path()
}

/// Whether a redirect would reach an operation that does not run freely. One that only respells the
/// path, as with a closing slash, reaches nothing that the call did not.
pub(crate) fn leads_to_closed<'c>(
    mut closed: impl Iterator<Item = &'c Closed>,
    from: Aim<'_>,
    to: Aim<'_>,
) -> bool {
    let is_respelled = normalized(from.1.path()) == normalized(to.1.path());
    closed.any(|it| reaches(it, to) && !(is_respelled && reaches(it, from)))
}
