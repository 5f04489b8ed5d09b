//! Says what to pass instead of a web page.

use std::borrow::Cow;

use regex::Regex;
use toolkiln_base::Diagnostic;
use toolkiln_ingest::{address, is_html};
use url::Url;

pub(crate) const USUAL_PLACES: &str = "pass the description's own URL; it is often /openapi.json, /v3/api-docs or /swagger/v1/swagger.json, or the service's URL with ?wsdl";

/// A word that marks each kind of page, and what to call it.
const VIEWERS: &[(&str, &str)] = &[
    ("swagger-ui", "a Swagger UI page"),
    ("swaggerui", "a Swagger UI page"),
    ("redoc", "a ReDoc page"),
];

/// How pages name their description, surest first.
const MENTIONS: &[&str] = &[
    // ReDoc, RapiDoc, Stoplight Elements and Scalar.
    r#"(?i)\b(?:spec-?url|apiDescriptionUrl|id="api-reference"\s+data-url)\s*=\s*["']([^"'\s]+)["']"#,
    r#"Redoc\.init\(\s*["'`]([^"'`\s]+)["'`]"#,
    // Swagger UI's `url`, or the first of its `urls`.
    r#"(?s)(?:SwaggerUI|configObject).*?\burl["']?\s*:\s*["'`]([^"'`\s]+)["'`]"#,
    // The page that a SOAP service shows at its endpoint.
    r#"(?i)href\s*=\s*["']([^"'\s]*\?(?:single)?wsdl)["']"#,
];

pub(crate) fn as_html(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(8192)]);
    is_html(&start).then(|| String::from_utf8_lossy(bytes))
}

/// The error for the page `html`, which was asked for as `name` and served from `base`.
pub(crate) fn instead_of(html: &str, name: &Url, base: &Url) -> Diagnostic {
    let lower = html.to_ascii_lowercase();
    let viewer = VIEWERS.iter().find(|(mark, _)| lower.contains(mark)).map(|(_, viewer)| *viewer);
    let help = match mentioned(html, base) {
        Some(url) => format!("pass the description that it shows instead: {url}"),
        None if viewer.is_some() => {
            format!("{USUAL_PLACES}; the page links to it under its title, or as Download")
        }
        None => format!("{USUAL_PLACES}; if this is a sign-in page, add --fetch-header"),
    };
    let what = viewer.unwrap_or("an HTML page");
    Diagnostic::error("fetch::page", format!("`{name}` is {what}, not an API description"))
        .help(help)
}

fn mentioned(html: &str, base: &Url) -> Option<Url> {
    MENTIONS.iter().find_map(|pattern| {
        let written = Regex::new(pattern).ok()?.captures(html)?.get(1)?.as_str();
        let url = base.join(&written.replace("\\/", "/").replace("&amp;", "&")).ok()?;
        // A template is filled in by the page's own script.
        (address::is_web(&url) && !written.contains(['{', '$'])).then(|| address::public(&url))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_is_found_in_each_kind_of_page() {
        let base = Url::parse("https://h.example/api/docs").unwrap();
        for (html, found) in [
            ("SwaggerUIBundle({\n url: '/openapi.json',", Some("/openapi.json")),
            (
                r#"configObject = JSON.parse('{"urls":[{"url":"v1\/s.json"}]}')"#,
                Some("/api/v1/s.json"),
            ),
            (r#"<redoc spec-url="/o.json?a=1&amp;token=t">"#, Some("/o.json?a=1&token=REDACTED")),
            ("Redoc.init('o.yaml', {})", Some("/api/o.yaml")),
            (r#"<a href="Pay.asmx?WSDL">"#, Some("/api/Pay.asmx?WSDL")),
            ("SwaggerUIBundle({url: `${root}/o.json`})", None),
            (r#"<redoc spec-url="javascript:x">"#, None),
            ("track({url: '/home'})", None),
        ] {
            let found = found.map(|path| format!("https://h.example{path}"));
            assert_eq!(mentioned(html, &base).map(String::from), found, "{html}");
        }
    }
}
