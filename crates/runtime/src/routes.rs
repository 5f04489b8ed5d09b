//! Which operation a URL would reach, as a lenient server routes it.
//!
//! A server routes `/notes/purge` to its own operation, and not to `/notes/{id}`. If that operation
//! does not run freely, no value of `id` may be a way around the gate.

use percent_encoding::percent_decode_str;
use toolkiln_base::wire::Location;
use toolkiln_surface::{Closed, Tool};
use url::Url;
use wildmatch::WildMatch;

/// The operation is not named, since the caller's roles may hide it.
pub(crate) const ANOTHER_OPERATION: &str = "these arguments spell the path of another operation";

/// A request's method and URL.
type Aim<'a> = (&'a str, &'a Url);

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase()
}

pub(crate) fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// Frameworks ignore a format at the end, as in `/purge.json`, and what follows a `;` or a NUL.
fn fits(pattern: &str, text: &str) -> bool {
    let stem = pattern.strip_suffix(".json").or(pattern.strip_suffix(".xml"));
    let pattern = WildMatch::new(stem.filter(|it| !it.contains('*')).unwrap_or(pattern));
    let bare = text.split([';', '\0']).next().unwrap_or(text);
    let ends = [bare.find('.'), bare.rfind('.'), Some(bare.len()), Some(text.len())];
    ends.into_iter().flatten().any(|end| pattern.matches(text[..end].trim()))
}

/// Whether `path`, as it is sent, has the segments of `pattern`.
fn spells(pattern: &[String], path: &str) -> bool {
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

/// Whether `path` has a `..` segment once it is decoded whole.
pub(crate) fn climbs(path: &str) -> bool {
    decoded(path).split(['/', '\\']).any(|segment| segment.split(';').next() == Some(".."))
}

/// Whether `path` has more segments once it is decoded whole.
pub(crate) fn hides_slash(path: &str) -> bool {
    let mut codes = path.split('%').skip(1).filter_map(|rest| rest.get(..2));
    codes.any(|code| code.eq_ignore_ascii_case("2f") || code.eq_ignore_ascii_case("5c"))
}

/// Whether `path` may have fewer segments once a server has taken off what follows a `;`.
pub(crate) fn may_shrink(path: &str) -> bool {
    [";", "%3B", "%3b"].iter().any(|mark| path.contains(mark))
}

fn whole_pattern(closed: &Closed) -> Vec<String> {
    segments(&closed.base).chain(closed.segments.iter().map(String::as_str)).map(decoded).collect()
}

/// How many of its own segments, from the first, stand for one each.
fn singles(closed: &Closed) -> usize {
    let all = closed.segments.len();
    if closed.spans_segments { closed.single_segments.min(all) } else { all }
}

/// How many segments its whole pattern has, and how many of them stand for one each.
fn lengths(closed: &Closed) -> (usize, usize) {
    let base = segments(&closed.base).count();
    (base + closed.segments.len(), base + singles(closed))
}

/// `plain` is normalized.
fn has_path(closed: &Closed, plain: &str) -> bool {
    let pattern = whole_pattern(closed);
    let spans = || {
        let (single, rest) = pattern.split_at(lengths(closed).1);
        let mut given = plain.splitn(single.len() + 1, '/');
        single.iter().all(|wanted| given.next().is_some_and(|it| fits(wanted, it)))
            && given.next().is_some_and(|it| fits(&rest.join("/"), it))
    };
    spells(&pattern, plain) || (closed.spans_segments && spans())
}

/// A server answers HEAD by running GET.
fn has_method(closed: &Closed, method: &str) -> bool {
    closed.method.as_str() == method || (method, closed.method.as_str()) == ("HEAD", "GET")
}

fn has_method_and_query(closed: &Closed, (method, url): Aim<'_>) -> bool {
    let has_pair = |wanted: &String| {
        let given = url.query().unwrap_or_default().split('&');
        given
            .map(|pair| decoded(&pair.replace('+', " ")))
            .any(|pair| is_pair(&decoded(wanted), &pair))
    };
    has_method(closed, method) && closed.query.iter().all(has_pair)
}

/// A key that is `wanted` with no value counts with any. Frameworks read `key[]` as `key`.
fn is_pair(wanted: &str, given: &str) -> bool {
    let (wanted_key, wanted_value) = wanted.split_once('=').unwrap_or((wanted, "*"));
    let (key, value) = given.split_once('=').unwrap_or((given, ""));
    let is = |wanted: &str, given: &str| WildMatch::new(wanted.trim()).matches(given.trim());
    is(wanted_key.trim_end_matches("[]"), key.trim_end_matches("[]")) && is(wanted_value, value)
}

/// Tells whether a request reaches a route.
fn reaching(aim @ (_, url): Aim<'_>) -> impl Fn(&Closed) -> bool {
    let plain = normalized(url.path());
    move |closed| {
        has_method_and_query(closed, aim)
            && (spells(&whole_pattern(closed), url.path()) || has_path(closed, &plain))
    }
}

/// Whether `closed` is the route `own`, or a wider one, to which a router prefers `own`.
fn covers(closed: &Closed, own: &Closed) -> bool {
    has_path(closed, &whole_pattern(own).join("/"))
        && closed.query.iter().all(|wanted| own.query.iter().any(|pair| is_pair(wanted, pair)))
}

/// Whether a `..` in `path` could take the place of a value that a reviewer pinned or limited.
pub(crate) fn may_displace(tool: &Tool, path: &str) -> bool {
    let mut guarded = tool.guards.iter().filter_map(|guard| tool.argument(guard.path.first()?));
    guarded.any(|it| it.placement.parameter().is_some_and(|it| it.location == Location::Path))
        && climbs(path)
}

/// Whether a call of `tool` would reach an operation that does not run freely, on a server that
/// decodes a path before it routes.
pub(crate) fn decodes_to_closed<'c>(
    mut closed: impl Iterator<Item = &'c Closed>,
    tool: &Tool,
    aim @ (_, url): Aim<'_>,
) -> bool {
    let own = Closed::of_tool(tool);
    let is_own = |it: &Closed| {
        own.as_ref().is_some_and(|own| {
            (&it.base, &it.segments, &it.query) == (&own.base, &own.segments, &own.query)
        })
    };
    let plain = normalized(url.path());
    closed.any(|it| has_method_and_query(it, aim) && has_path(it, &plain) && !is_own(it))
}

/// Whether the two have different plain words in one place. That rules out most routes with no copy.
fn differ_plainly(one: &Closed, other: &Closed) -> bool {
    let is_word =
        |segment: &str| segment.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    let mut pairs = one.segments.iter().zip(&other.segments).take(singles(one).min(singles(other)));
    one.base == other.base && pairs.any(|(a, b)| a != b && is_word(a) && is_word(b))
}

/// Those of `closed` that a call of `tool` may spell, unless it [`hides_slash`] or [`may_shrink`].
pub(crate) fn rivals<'c>(closed: impl Iterator<Item = &'c Closed>, tool: &Tool) -> Vec<Closed> {
    let Some(own) = Closed::of_tool(tool) else { return Vec::new() };
    let (pattern, (length, single)) = (whole_pattern(&own), lengths(&own));
    let may_be_spelt = |other: &Closed| {
        let (other_length, other_single) = lengths(other);
        let is_open = |segment: &str| segment.contains('*');
        (other_length == length || own.spans_segments || other.spans_segments)
            && (whole_pattern(other).iter().zip(&pattern).take(single.min(other_single)))
                .all(|(wanted, given)| is_open(given) || fits(wanted, given))
    };
    let of_method = closed.filter(|it| has_method(it, own.method.as_str()));
    let rivals = of_method.filter(|it| !differ_plainly(it, &own) && may_be_spelt(it));
    rivals.filter(|it| !covers(it, &own)).cloned().collect()
}

/// Whether the values in a call of `tool` spell a route that a router may prefer to the tool's own.
pub(crate) fn spells_closed<'c>(
    closed: impl Iterator<Item = &'c Closed>,
    tool: &Tool,
    aim: Aim<'_>,
) -> bool {
    let reaches = reaching(aim);
    let mut reached = closed.filter(|it| reaches(it));
    reached.any(|it| !Closed::of_tool(tool).is_some_and(|own| covers(it, &own)))
}

/// Whether a redirect would reach an operation that does not run freely. One that only respells the
/// route of `tool`, as with a closing slash, reaches nothing that the call did not.
pub(crate) fn leads_to_closed<'c>(
    mut closed: impl Iterator<Item = &'c Closed>,
    tool: &Tool,
    from: Aim<'_>,
    to: Aim<'_>,
) -> bool {
    let is_respelled = normalized(from.1.path()) == normalized(to.1.path());
    let own = Closed::of_tool(tool).filter(|_| is_respelled);
    let (was_reached, is_reached) = (reaching(from), reaching(to));
    let is_own = |it| own.as_ref().is_some_and(|own| covers(it, own)) && was_reached(it);
    closed.any(|it| is_reached(it) && !is_own(it))
}
