//! Reports every element and attribute that the adapter passed over.

use toolkiln_base::wire::soap::XSD;
use toolkiln_ir::Subject;

use super::WSDL;
use super::files::Files;
use crate::record::Record;

/// Whether an attribute is read, or changes nothing in a message.
fn is_known(attribute: &str) -> bool {
    matches!(
        attribute,
        "Action"
            | "Id"
            | "Optional"
            | "PolicyURIs"
            | "URI"
            | "abstract"
            | "arrayType"
            | "attributeFormDefault"
            | "base"
            | "binding"
            | "default"
            | "element"
            | "elementFormDefault"
            | "encodingStyle"
            | "final"
            | "finalDefault"
            | "fixed"
            | "form"
            | "id"
            | "itemType"
            | "lang"
            | "location"
            | "maxOccurs"
            | "memberTypes"
            | "message"
            | "minOccurs"
            | "mixed"
            | "name"
            | "namespace"
            | "nillable"
            | "parameterOrder"
            | "part"
            | "parts"
            | "processContents"
            | "ref"
            | "required"
            | "schemaLocation"
            | "soapAction"
            | "soapActionRequired"
            | "source"
            | "style"
            | "substitutionGroup"
            | "targetNamespace"
            | "transport"
            | "type"
            | "use"
            | "value"
            | "version"
    )
}

pub(super) fn report_unconsumed(files: &Files<'_>, record: &mut Record) {
    record.subject = Subject::Document;
    let elements = files.roots().flat_map(|root| root.descendants());
    for parent in
        elements.filter(|element| element.is_consumed() && element.local() != "documentation")
    {
        for name in parent.attribute_names().filter(|name| !is_known(name)) {
            record.note("sweep::unused", parent, format!("the attribute `{name}` is not used"));
        }
        // A component that nothing refers to is not something that was dropped.
        let is_container =
            || matches!(parent.local(), "definitions" | "schema" | "redefine" | "override");
        for child in parent.children().filter(|child| !child.is_consumed()) {
            match child.namespace() {
                WSDL | XSD if is_container() && child.attribute("name").is_some() => {}
                WSDL | XSD => {
                    record.note("sweep::unused", child, format!("`{}` is not used", child.local()))
                }
                _ => record.note(
                    "sweep::extension",
                    child,
                    format!("the extension `{}` is not used", child.local()),
                ),
            }
        }
    }
}
