//! Small WSDL documents and SOAP replies.

use serde_json::Value;

use super::{Reply, Served};

/// The operation `it`, whose request and reply both hold `content`.
pub(crate) fn wsdl(content: &str, types: &str) -> String {
    format!(
        r#"<w:definitions targetNamespace="urn:t" xmlns:t="urn:t" xmlns:w="http://schemas.xmlsoap.org/wsdl/"
  xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:xs="http://www.w3.org/2001/XMLSchema"
  xmlns:xmime="http://www.w3.org/2005/05/xmlmime">
<w:types><xs:schema targetNamespace="urn:t">{types}
  <xs:complexType name="It">{content}</xs:complexType><xs:element name="it" type="t:It"/>
</xs:schema></w:types>
<w:message name="m"><w:part name="p" element="t:it"/></w:message>
<w:portType name="P"><w:operation name="it"><w:input message="t:m"/><w:output message="t:m"/></w:operation></w:portType>
<w:binding name="B" type="t:P"><soap:binding/>
  <w:operation name="it"><w:input><soap:body/></w:input><w:output><soap:body/></w:output></w:operation>
</w:binding>
</w:definitions>"#
    )
}

pub(crate) const VALUE: &str = r#"<xs:sequence><xs:element name="v" type="t:V"/></xs:sequence>"#;

pub(crate) fn served(content: &str, types: &str) -> Served {
    Served::soap(&wsdl(content, types), vec![Reply::Echo])
}

pub(crate) fn restriction(name: &str, base: &str, facets: &str) -> String {
    format!(
        r#"<xs:simpleType name="{name}"><xs:restriction base="{base}">{facets}</xs:restriction></xs:simpleType>"#
    )
}

/// `body` in an envelope that declares the prefixes `t`, `xsi` and `xmime`.
pub(crate) fn envelope(body: &str) -> String {
    format!(
        r#"<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:t="urn:t" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xmlns:xmime="http://www.w3.org/2005/05/xmlmime"><s:Body>{body}</s:Body></s:Envelope>"#
    )
}

/// A reply whose `it` holds `content`.
pub(crate) fn reply(content: &str) -> Reply {
    Reply::of(200, "text/xml", envelope(&format!("<t:it>{content}</t:it>")))
}

impl Served {
    /// Asserts that `arguments` are sent with `xml` in them, and that their echo is read as they were.
    #[track_caller]
    pub(crate) fn round_trip(&mut self, arguments: Value, xml: &str) {
        let result = self.client.call("it", arguments.clone());
        assert_eq!(result["body"], arguments, "{result}");
        let sent = self.api.take().remove(0).text();
        assert!(sent.contains(xml), "no {xml} in {sent}");
    }
}
