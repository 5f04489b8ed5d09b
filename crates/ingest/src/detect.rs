//! Tells a file's format from its content, and names the ones that cannot be used.

use toolkiln_base::{Diagnostic, text};
use toolkiln_document::{Document, Kind, Source};

use crate::openapi::Dialect;

const SUPPORTED: &str = "toolkiln reads OpenAPI 3.0, 3.1 and 3.2, Swagger 2.0 and WSDL 1.1";

fn wrong_kind(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("input::format", message).help(SUPPORTED)
}

/// Whether a document that starts with `content` is a web page.
pub fn is_html(content: &str) -> bool {
    let start = text::prefix(content.trim_start_matches('\u{feff}').trim_start(), 4096)
        .to_ascii_lowercase();
    let opens = |tag: &&str| start.starts_with(*tag);
    // A WSDL or a schema may have HTML in its documentation.
    ["<html", "<!doctype html"].iter().any(opens)
        || (start.starts_with('<')
            && (start.contains("<html") || start.contains("<!doctype html"))
            && !start.contains("definitions")
            && !start.contains("xmlschema"))
}

/// Tells XML from JSON and YAML, and refuses other text before a parser gives a misleading error.
pub(crate) fn is_xml(source: &Source) -> Result<bool, Diagnostic> {
    let content = source.text.trim_start();
    let start = text::prefix(content, 4096).to_ascii_lowercase();
    let error = if start.starts_with("version https://git-lfs") {
        wrong_kind("this is a Git LFS pointer, not the file itself").help("run `git lfs pull`")
    } else if start.starts_with("{\\rtf") {
        wrong_kind("this is rich text (RTF)").help("save the description as plain text")
    } else if start.starts_with("```") {
        wrong_kind("this is Markdown").help("remove the ``` lines around the description")
    } else if !start.starts_with('<') || start.starts_with("<<") {
        return Ok(false);
    } else if is_html(content) {
        wrong_kind("this is an HTML page, not an API description")
            .help("save the description that the page shows; it is often at /openapi.json or ?wsdl")
    } else {
        return Ok(true);
    };
    Err(error.at(source.excerpt(source.text.len() - content.len())))
}

/// Checks the root element of an XML file.
pub(crate) fn require_wsdl(namespace: &str, local: &str) -> Result<(), Diagnostic> {
    Err(wrong_kind(match (namespace, local) {
        ("http://schemas.xmlsoap.org/wsdl/", "definitions") => return Ok(()),
        ("http://www.w3.org/ns/wsdl", _) => "this is WSDL 2.0",
        (_, "schema") => "this is an XML schema; name the WSDL that imports it",
        (_, "Envelope") => "this is a SOAP message, not the WSDL",
        _ => "this is XML, but not a WSDL document",
    }))
}

pub(crate) fn dialect(document: &Document) -> Result<Dialect, Diagnostic> {
    let root = document.root();
    if let Some(version) = root.get("openapi").or(root.get("swagger")) {
        let written = version.text().unwrap_or_default().trim();
        let mut numbers = written.split(['.', '-']);
        return match (numbers.next(), numbers.next()) {
            (Some("2"), Some("0") | None) => Ok(Dialect::Swagger2),
            (Some("3"), Some("0") | None) => Ok(Dialect::OpenApi30),
            (Some("3"), Some("1")) => Ok(Dialect::OpenApi31),
            (Some("3"), Some("2")) => Ok(Dialect::OpenApi32),
            _ => Err(wrong_kind(format!("unknown {} version `{written}`", version.key()))
                .at(version.excerpt())),
        };
    }
    let has = |key| root.get(key).is_some();
    let what = match root.kind() {
        Kind::Map if has("swaggerVersion") => "this is Swagger 1, which is too old",
        Kind::Map if has("asyncapi") => "this is an AsyncAPI document",
        Kind::Map if has("item") && has("info") => "this is a Postman collection",
        Kind::Map if has("discoveryVersion") => "this is a Google discovery document",
        Kind::Map if has("approvals") => "this is an overlay, which goes after --overlay",
        Kind::Map => "this is not an API description: it has no `openapi` or `swagger` key",
        Kind::String if root.text().is_some_and(|text| text.starts_with('{')) => {
            "this is JSON inside a JSON string; decode it once"
        }
        _ => "this is not an API description: it is not a mapping with an `openapi` key",
    };
    Err(wrong_kind(what).at(root.excerpt()))
}
