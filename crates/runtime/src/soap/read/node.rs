//! What an element says of itself.

use roxmltree::Node;
use toolkiln_base::wire::soap::{QName, SOAP_ENCODING, XSD, XSI};

/// Older toolkits still write the namespaces of XML Schema's drafts.
pub(super) const INSTANCE: [&str; 3] = [
    XSI,
    "http://www.w3.org/1999/XMLSchema-instance",
    "http://www.w3.org/2000/10/XMLSchema-instance",
];
const BUILT_IN: [&str; 4] =
    [XSD, SOAP_ENCODING, "http://www.w3.org/1999/XMLSchema", "http://www.w3.org/2000/10/XMLSchema"];

pub(in crate::soap) type Element<'d> = Node<'d, 'd>;

pub(in crate::soap) fn children<'d>(
    parent: Element<'d>,
) -> impl Iterator<Item = Element<'d>> + Clone {
    parent.children().filter(Node::is_element)
}

pub(in crate::soap) fn own_text(element: Element<'_>) -> String {
    element.children().filter(Node::is_text).filter_map(|node| node.text()).collect()
}

pub(super) fn is_blank(element: Element<'_>) -> bool {
    children(element).next().is_none() && own_text(element).trim_ascii().is_empty()
}

pub(super) fn resolved(element: Element<'_>, written: &str) -> QName {
    let (prefix, local) = written
        .trim()
        .split_once(':')
        .map_or((None, written.trim()), |(prefix, local)| (Some(prefix), local));
    QName::new(element.lookup_namespace_uri(prefix).unwrap_or_default(), local)
}

pub(super) fn is_builtin(name: &QName) -> bool {
    BUILT_IN.contains(&name.namespace.as_str())
}

fn instance_attribute<'d>(element: Element<'d>, local: &str) -> Option<&'d str> {
    INSTANCE.into_iter().find_map(|namespace| element.attribute((namespace, local)))
}

pub(super) fn named_type(element: Element<'_>) -> Option<QName> {
    instance_attribute(element, "type").map(|written| resolved(element, written))
}

pub(super) fn is_nil(element: Element<'_>) -> bool {
    let said = instance_attribute(element, "nil").or_else(|| instance_attribute(element, "null"));
    matches!(said.map(str::trim), Some("true" | "1"))
}

/// Whether it is `xmime:contentType`, in any version of that namespace.
pub(super) fn is_media_type(attribute: &roxmltree::Attribute<'_, '_>) -> bool {
    attribute.name() == "contentType"
        && attribute.namespace().is_some_and(|uri| uri.ends_with("/xmlmime"))
}
