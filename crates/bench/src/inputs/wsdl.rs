//! A WSDL 1.1 description in the wrapped document style, with the same resources.

use super::{Resource, Words};

pub(super) const NAMESPACE: &str = "urn:example:estate";

fn element(name: &str, kind: &str, occurs: &str) -> String {
    format!("<xs:element name=\"{name}\" type=\"{kind}\"{occurs}/>\n")
}

fn optional(name: &str, kind: &str) -> String {
    element(name, kind, r#" minOccurs="0""#)
}

fn fields(words: &mut Words) -> String {
    let kinds = ["xs:string", "xs:int", "xs:boolean", "xs:dateTime", "xs:decimal", "tns:Grade"];
    let names = words.fields(4..15);
    names.iter().map(|name| optional(name, kinds[words.random.usize(..kinds.len())])).collect()
}

fn complex_type(name: &str, content: &str, words: &mut Words) -> String {
    let about = words.sentence();
    format!(
        "<xs:complexType name=\"{name}\">\n\
         <xs:annotation><xs:documentation>{about}</xs:documentation></xs:annotation>\n\
         {content}</xs:complexType>\n"
    )
}

fn sequence(elements: &str) -> String {
    format!("<xs:sequence>\n{elements}</xs:sequence>\n")
}

fn shared_types(count: usize, words: &mut Words) -> String {
    let grades = words.fields(5..9).into_iter();
    let grades: String = grades.map(|it| format!("<xs:enumeration value=\"{it}\"/>\n")).collect();
    let mut types = format!(
        "<xs:simpleType name=\"Grade\"><xs:restriction base=\"xs:string\">\n\
         {grades}</xs:restriction></xs:simpleType>\n"
    );
    let record = [
        optional("id", "xs:long"),
        element("name", "xs:string", ""),
        optional("password", "xs:string"),
        element("remark", "xs:string", r#" minOccurs="0" maxOccurs="unbounded""#),
    ];
    types += &complex_type("Record", &sequence(&record.concat()), words);
    for at in 0..count {
        let nested = (at >= 7).then(|| optional("detail", &format!("tns:Part{}", at / 7)));
        let content = sequence(&(fields(words) + &nested.unwrap_or_default()));
        types += &complex_type(&format!("Part{at}"), &content, words);
    }
    types
}

/// The sections of the description that grow with each operation.
#[derive(Default)]
struct Sections {
    types: String,
    messages: String,
    port_type: String,
    binding: String,
}

impl Sections {
    fn add(&mut self, name: &str, about: &str, input: &str, output: &str) {
        for (wrapper, content) in [(name.to_owned(), input), (format!("{name}Response"), output)] {
            self.types += &format!(
                "<xs:element name=\"{wrapper}\"><xs:complexType>{}</xs:complexType></xs:element>\n",
                sequence(content)
            );
            self.messages += &format!(
                "<message name=\"{wrapper}\"><part name=\"parameters\" element=\"tns:{wrapper}\"/></message>\n"
            );
        }
        self.port_type += &format!(
            "<operation name=\"{name}\"><documentation>{about}</documentation>\n\
             <input message=\"tns:{name}\"/><output message=\"tns:{name}Response\"/></operation>\n"
        );
        self.binding += &format!(
            "<operation name=\"{name}\"><soap:operation soapAction=\"{NAMESPACE}:{name}\"/>\n\
             <input><soap:body use=\"literal\"/></input><output><soap:body use=\"literal\"/></output></operation>\n"
        );
    }
}

pub(super) fn text(resources: usize, words: &mut Words) -> String {
    let parts = resources.div_ceil(3);
    let mut all = Sections { types: shared_types(parts, words), ..Sections::default() };
    for resource in (0..resources).map(Resource::nth) {
        let (name, phrase) = (resource.type_name(), resource.phrase());
        let detail = optional("detail", &format!("tns:Part{}", words.random.usize(..parts)));
        let extension = format!(
            "<xs:complexContent><xs:extension base=\"tns:Record\">{}</xs:extension></xs:complexContent>\n",
            sequence(&(fields(words) + &detail))
        );
        all.types += &complex_type(&name, &extension, words);
        let kind = format!("tns:{name}");
        let (id, one) = (element("id", "xs:long", ""), element("item", &kind, ""));
        let many = element("items", &kind, r#" minOccurs="0" maxOccurs="unbounded""#);
        for (verb, plural, input, output) in [
            ("List", "s", &optional("name", "xs:string"), &many),
            ("Create", "", &one, &one),
            ("Get", "", &id, &one),
            ("Update", "", &(id.clone() + &one), &one),
            ("Delete", "", &id, &id),
        ] {
            let about = format!("{verb} the {phrase}{plural}. {}", words.prose(1..4));
            all.add(&format!("{verb}{name}{plural}"), &about, input, output);
        }
    }
    let Sections { types, messages, port_type, binding } = all;
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<definitions name="Estate" targetNamespace="{NAMESPACE}" xmlns:tns="{NAMESPACE}"
  xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
  xmlns:xs="http://www.w3.org/2001/XMLSchema">
<types><xs:schema targetNamespace="{NAMESPACE}" elementFormDefault="qualified">
{types}</xs:schema></types>
{messages}<portType name="Estate">
{port_type}</portType>
<binding name="EstateSoap" type="tns:Estate">
<soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
{binding}</binding>
<service name="Estate"><port name="EstateSoap" binding="tns:EstateSoap">
<soap:address location="https://estate.invalid/soap"/></port></service>
</definitions>
"#
    )
}
