//! Values on their way to XML and back.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{Reply, Served};

const RECORD: &str = r#"
<xs:complexType name="Record">
  <xs:sequence>
    <xs:element name="text" type="xs:string" nillable="true"/>
    <xs:element name="counts" type="xs:long" minOccurs="0" maxOccurs="unbounded"/>
    <xs:element name="ratio" type="xs:double"/>
    <xs:choice><xs:element name="flag" type="xs:boolean"/><xs:element name="day" type="xs:date"/></xs:choice>
    <xs:element name="sizes"><xs:simpleType><xs:list itemType="xs:int"/></xs:simpleType></xs:element>
    <xs:element name="child" type="t:Record" minOccurs="0"/>
  </xs:sequence>
  <xs:attribute name="label" type="xs:string"/>
  <xs:attribute name="key" type="xs:ID"/>
  <xs:attribute ref="xml:lang"/>
  <xs:attribute name="serial" type="xs:positiveInteger"/>
</xs:complexType>
<xs:complexType name="Noted">
  <xs:complexContent><xs:extension base="t:Record">
    <xs:sequence><xs:element name="note" type="xs:string"/></xs:sequence>
  </xs:extension></xs:complexContent>
</xs:complexType>"#;

const NUMBERS: &str = r#"
<xs:complexType name="Record">
  <xs:complexContent><xs:restriction base="enc:Array">
    <xs:attribute ref="enc:arrayType" w:arrayType="xs:int[]"/>
  </xs:restriction></xs:complexContent>
</xs:complexType>"#;

/// The operation `it`, whose request and reply are both one `value` of the type `Record`.
fn mirror(types: &str, style: &str, usage: &str) -> String {
    let part = match style {
        "rpc" => r#"name="value" type="t:Record""#,
        _ => r#"name="parameters" element="t:it""#,
    };
    let body = format!(r#"<soap:body use="{usage}" namespace="urn:t"/>"#);
    format!(
        r#"<w:definitions targetNamespace="urn:t" xmlns:t="urn:t" xmlns:w="http://schemas.xmlsoap.org/wsdl/"
  xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:xs="http://www.w3.org/2001/XMLSchema"
  xmlns:enc="http://schemas.xmlsoap.org/soap/encoding/">
<w:types><xs:schema targetNamespace="urn:t">{types}
  <xs:element name="it"><xs:complexType><xs:sequence><xs:element name="value" type="t:Record"/></xs:sequence></xs:complexType></xs:element>
</xs:schema></w:types>
<w:message name="m"><w:part {part}/></w:message>
<w:portType name="P"><w:operation name="it"><w:input message="t:m"/><w:output message="t:m"/></w:operation></w:portType>
<w:binding name="B" type="t:P"><soap:binding style="{style}"/>
  <w:operation name="it"><w:input>{body}</w:input><w:output>{body}</w:output></w:operation>
</w:binding>
</w:definitions>"#
    )
}

fn record() -> impl Strategy<Value = Value> {
    let text = || "[ \t\r\n<>&\"'\\]0a-cé\u{85}\u{2028}😀]{0,8}";
    let either = prop_oneof![
        any::<bool>().prop_map(|flag| ("flag", json!(flag))),
        (1..29).prop_map(|day| ("day", json!(format!("2020-02-{day:02}")))),
    ];
    let counts = prop::option::of(prop::collection::vec(any::<i64>(), 1..3));
    let sizes = prop::collection::vec(any::<i32>(), 0..3);
    let optional = || prop::option::of(text());
    let flat = (optional(), counts, any::<i32>(), either, sizes, optional(), optional()).prop_map(
        |(text, counts, ratio, (chosen, choice), sizes, label, note)| {
            let derived = note.as_ref().map(|_| "Noted");
            let mut record =
                json!({"counts": counts, "label": label, "note": note, "_type": derived});
            record.as_object_mut().unwrap().retain(|_, member| !member.is_null());
            record["text"] = json!(text);
            record["ratio"] = json!(f64::from(ratio) + 0.25);
            record["sizes"] = json!(sizes);
            record[chosen] = choice;
            record
        },
    );
    prop::collection::vec(flat, 1..4).prop_map(|chain| {
        let nest = |child, mut parent: Value| {
            parent["child"] = child;
            parent
        };
        chain.into_iter().reduce(nest).unwrap()
    })
}

#[test]
fn any_value_comes_back_from_xml_as_it_was() {
    for (style, usage) in [("document", "literal"), ("rpc", "literal"), ("rpc", "encoded")] {
        let served = RefCell::new(Served::soap(&mirror(RECORD, style, usage), vec![Reply::Echo]));
        let config = Config {
            cases: 150,
            failure_persistence: None,
            rng_seed: RngSeed::Fixed(1),
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&record(), |value| {
            let arguments = json!({"value": value});
            let result = served.borrow_mut().client.call("it", arguments.clone());
            prop_assert_eq!(&result["body"], &arguments, "{}", result);
            Ok(())
        });
        assert!(outcome.is_ok(), "{style}/{usage}: {}", outcome.unwrap_err());
    }
}

#[test]
fn an_encoded_array_declares_its_size_and_references_in_a_reply_are_followed() {
    let reply = r##"<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body>
      <itResponse xmlns=""><value href="#a"/></itResponse>
      <multiRef xmlns="" id="a"><item href="#b"/><item href="#b"/></multiRef>
      <multiRef xmlns="" id="b">5</multiRef></Body></Envelope>"##;
    let mut served =
        Served::soap(&mirror(NUMBERS, "rpc", "encoded"), vec![Reply::of(200, "text/xml", reply)]);
    let result = served.client.call("it", json!({"value": [1, 2, 3]}));
    assert_eq!(result["body"], json!({"value": [5, 5]}), "{result}");
    assert!(served.api.take()[0].text().contains(":int[3]\""));
}

#[test]
fn what_the_schema_or_xml_cannot_hold_is_refused() {
    let mut served = Served::soap(&mirror(RECORD, "document", "literal"), vec![Reply::Echo]);
    let valid = json!({"text": "a", "ratio": 1, "flag": true, "sizes": []});
    let mut long = valid.clone();
    long["serial"] = "1180591620717411303425".into();
    assert!(served.sent(json!({"value": long})).text().contains("\"1180591620717411303425\""));
    for (name, value) in [
        ("day", json!("2020-02-02")),
        ("text", json!("\u{1}")),
        ("_type", json!("Other")),
        ("key", json!("a b")),
        ("lang", json!("a b")),
        ("serial", json!("0")),
    ] {
        let mut record = valid.clone();
        record[name] = value;
        assert!(served.refusal(json!({"value": record})).contains("value"), "{name}");
    }
}

/// The type `Record`, where `$name:type` is short for an element and `*` lets a particle repeat.
fn record_of(content: &str) -> String {
    let word = |word: &str| match word.strip_prefix('$').and_then(|rest| rest.split_once(':')) {
        Some((name, of)) => format!(r#"<xs:element name="{name}" type="xs:{of}"/>"#),
        None => word.replace('*', r#" maxOccurs="unbounded""#),
    };
    let content: Vec<_> = content.split(' ').map(word).collect();
    format!(r#"<xs:complexType name="Record">{}</xs:complexType>"#, content.join(" "))
}

/// The result of a call that is answered with `content` in an envelope.
fn answered(wsdl: &str, value: Value, content: &str) -> Value {
    let reply = format!(
        r#"<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:t="urn:t"
  xmlns:enc="http://schemas.xmlsoap.org/soap/encoding/" xmlns:e="http://www.w3.org/2003/05/soap-encoding"
  xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">{content}</s:Envelope>"#
    );
    let mut served = Served::soap(wsdl, vec![Reply::of(200, "text/xml", reply)]);
    served.client.call("it", json!({"value": value}))
}

#[test]
fn groups_keep_their_order_and_branches_their_types() {
    for (content, value) in [
        (
            "<xs:choice*> $debit:int $credit:int </xs:choice>",
            json!({"_items": [{"credit": 1}, {"debit": 2}, {"debit": 3}, {"credit": 4}]}),
        ),
        (
            "<xs:sequence*> $h:int <xs:sequence*> $k:int $v:int </xs:sequence></xs:sequence>",
            json!({"_items": [{"h": 1, "_items": [{"k": 2, "v": 3}, {"k": 4, "v": 5}]},
                              {"h": 6, "_items": [{"k": 7, "v": 8}]}]}),
        ),
        (
            "<xs:choice><xs:sequence> $a:int $id:int $n:int </xs:sequence><xs:sequence> $b:int $id:string $n:int </xs:sequence></xs:choice>",
            json!({"b": 1, "id_2": "00420", "n": 2}),
        ),
    ] {
        let wsdl = mirror(&record_of(content), "document", "literal");
        let result =
            Served::soap(&wsdl, vec![Reply::Echo]).client.call("it", json!({"value": value}));
        assert_eq!(result["body"]["value"], value, "{result}");
    }
}

#[test]
fn a_literal_reply_loses_nothing() {
    let link = r#"<xs:element name="link" minOccurs="0"*><xs:complexType><xs:attribute name="href"/></xs:complexType></xs:element>"#;
    let types = record_of(&format!("<xs:sequence> $sum:int {link}</xs:sequence>"));
    let wsdl = mirror(&types, "document", "literal");
    let call = |content: &str| answered(&wsdl, json!({"sum": 1}), content);
    let result = call(
        r##"<s:Header><t:To>desk</t:To><To xmlns="http://www.w3.org/2005/08/addressing">anonymous</To></s:Header>
        <s:Body><t:Warn>late</t:Warn><t:it><value xsi:type="t:Refund"><sum unit="JPY">5</sum>
        <link href="#n"/><link id="n" href="cid:logo">Logo</link></value></t:it></s:Body>"##,
    );
    let value = json!({"_type": "Refund", "sum": {"unit": "JPY", "_text": 5},
                       "link": [{"href": "#n"}, {"id": "n", "href": "cid:logo", "_text": "Logo"}]});
    let text = result.to_string();
    assert!(text.contains("desk") && !text.contains("anonymous"), "{result}");
    assert_eq!(result["body"], json!({"value": value, "_beside": {"Warn": "late"}}));
    let plain = call(r#"<s:Body><t:it><value xsi:type="t:Record"/></t:it></s:Body>"#);
    assert_eq!(plain["body"], json!({"value": {}}));
    assert!(call("<s:Body/>").to_string().contains("its body is empty"));
}

#[test]
fn an_encoded_reply_is_read_as_it_is_meant_or_refused() {
    let wsdl = mirror(NUMBERS, "rpc", "encoded");
    let call = |body: &str| answered(&wsdl, json!([]), &format!("<s:Body>{body}</s:Body>"));
    for (body, value) in [
        (r##"<m id="a"><i>7</i></m><r><value href="#a"/></r>"##, json!([7])),
        (r#"<r><value><i e:id="a">7</i><i e:ref="a"/></value></r>"#, json!([7, 7])),
        (r#"<r><value enc:offset="[1]"><i>7</i></value></r>"#, json!([null, 7])),
        (
            r#"<r><value enc:arrayType="int[4]"><i enc:position="[2]">7</i><i enc:position="[0]">9</i></value></r>"#,
            json!([9, null, 7, null]),
        ),
    ] {
        assert_eq!(call(body)["body"], json!({"value": value}), "{body}");
    }
    let (references, text) = (r##"<i href="#x"/>"##.repeat(5000), "0".repeat(200_000));
    for (body, why) in [
        (r##"<r><value href="#gone"/></r>"##, "not there"),
        (r#"<r><value><i enc:position="[99999999]">7</i></value></r>"#, "positions"),
        (&format!(r#"<r><value>{references}</value></r><m id="x">{text}</m>"#), "past the limit"),
    ] {
        assert!(call(body).to_string().contains(why), "{why}");
    }
}
