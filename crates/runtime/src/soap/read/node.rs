//! What an element says of itself.

use toolkiln_base::wire::soap::{QName, SOAP_ENCODING, XSD, XSI};
use toolkiln_document::xml::{Attribute, Element};

/// Older toolkits still write the namespaces of XML Schema's drafts.
pub(super) const INSTANCE: [&str; 3] = [
    XSI,
    "http://www.w3.org/1999/XMLSchema-instance",
    "http://www.w3.org/2000/10/XMLSchema-instance",
];
const BUILT_IN: [&str; 4] =
    [XSD, SOAP_ENCODING, "http://www.w3.org/1999/XMLSchema", "http://www.w3.org/2000/10/XMLSchema"];

pub(in crate::soap) fn own_text(element: Element<'_>) -> String {
    element.texts().collect()
}

pub(super) fn is_blank(element: Element<'_>) -> bool {
    element.children().next().is_none() && element.text().trim_ascii().is_empty()
}

pub(super) fn resolved(element: Element<'_>, written: &str) -> QName {
    let (prefix, local) = written.trim().split_once(':').unwrap_or(("", written.trim()));
    QName::new(element.namespace_of(prefix).unwrap_or_default(), local)
}

pub(super) fn is_builtin(name: &QName) -> bool {
    BUILT_IN.contains(&name.namespace.as_str())
}

fn instance_attribute<'d>(element: Element<'d>, local: &str) -> Option<&'d str> {
    INSTANCE.into_iter().find_map(|namespace| element.attribute(namespace, local))
}

pub(super) fn named_type(element: Element<'_>) -> Option<QName> {
    instance_attribute(element, "type").map(|written| resolved(element, written))
}

pub(super) fn is_nil(element: Element<'_>) -> bool {
    let said = instance_attribute(element, "nil").or_else(|| instance_attribute(element, "null"));
    matches!(said.map(str::trim), Some("true" | "1"))
}

/// Whether it is `xmime:contentType`, in any version of that namespace.
pub(super) fn is_media_type(attribute: Attribute<'_>) -> bool {
    attribute.local() == "contentType" && attribute.namespace().ends_with("/xmlmime")
}
