//! Text inside XML.

use quick_xml::escape::escape;
use toolkiln_document::xml::{self, Dtd};

/// `text`, if XML can hold it. An error completes "the value …".
pub(super) fn checked(text: &str) -> Result<&str, String> {
    if xml::find_forbidden(text).is_some() {
        return Err("is sent as XML, which cannot hold a control character".to_owned());
    }
    Ok(text)
}

/// Text as XML. A parser would turn a bare line break or tab into something else.
pub(crate) fn escaped(text: &str, in_attribute: bool) -> Result<String, String> {
    let text = escape(checked(text)?).replace('\r', "&#13;");
    Ok(if in_attribute { text.replace('\n', "&#10;").replace('\t', "&#9;") } else { text })
}

/// The last check on what was written, whose names and namespaces come from descriptions and
/// callers. An error completes "the value …".
pub(crate) fn check_document(text: &str) -> Result<(), String> {
    let document = xml::parse(text, Dtd::Refused)
        .map_err(|refusal| format!("would be sent as {}", refusal.message))?;
    match document.emptied_prefix() {
        Some(prefix) => Err(format!(
            "would be sent as invalid XML: the prefix `{prefix}` stands for no namespace"
        )),
        None => Ok(()),
    }
}
