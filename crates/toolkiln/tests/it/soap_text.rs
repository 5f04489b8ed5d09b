//! Simple types whose text in XML is not their value in JSON.

use serde_json::json;

use crate::support::wsdl::{VALUE, reply, restriction, served, wsdl};
use crate::support::{Project, Served};

fn union(members: &str) -> String {
    format!(r#"<xs:simpleType name="V"><xs:union memberTypes="{members}"/></xs:simpleType>"#)
}

fn extension(base: &str, attributes: &str) -> String {
    format!(
        r#"<xs:complexType name="V"><xs:simpleContent><xs:extension base="{base}">{attributes}</xs:extension></xs:simpleContent></xs:complexType>"#
    )
}

#[test]
fn inline_bytes_keep_their_media_type_where_the_schema_has_a_place_for_it() {
    let (file, xml) = (
        json!({"base64": "AP8A", "content_type": "image/png"}),
        r#":contentType="image/png">AP8A<"#,
    );
    served(&VALUE.replace("t:V", "xmime:base64Binary"), "").round_trip(json!({"v": file}), xml);
    for types in [
        extension("xmime:base64Binary", ""),
        extension("xs:base64Binary", r#"<xs:attribute ref="xmime:contentType"/>"#),
    ] {
        let mut served = served(VALUE, &types);
        let result = served.client.call("it", json!({"v": {"_text": file}}));
        assert_eq!(result["body"]["v"]["_text"], file, "{result}");
        assert!(served.api.take()[0].text().contains(xml), "{types}");
        // What was read can be sent again.
        let again = served.sent(result["body"].clone()).text();
        assert_eq!(again.matches("contentType").count(), 1, "{again}");
    }
    let labelled = reply("<v xmime:contentType='image/png'>AP\n8A</v>");
    let mut plain =
        Served::soap(&wsdl(&VALUE.replace("t:V", "xs:base64Binary"), ""), vec![labelled]);
    assert_eq!(plain.client.call("it", json!({"v": file}))["body"], json!({"v": file}));
    assert!(plain.api.take()[0].text().contains("<v>AP8A</v>"));
}

#[test]
fn a_name_in_a_union_is_sent_with_a_prefix() {
    let mut open = served(VALUE, &union("xs:QName xs:anyURI"));
    open.round_trip(json!({"v": "{urn:o}Foo"}), r#"<v xmlns:n1="urn:o">n1:Foo<"#);
    open.round_trip(json!({"v": "urn:plain"}), "<v>urn:plain<");

    let names = restriction("N", "xs:QName", r#"<xs:enumeration xmlns:o="urn:o" value="o:Foo"/>"#);
    let words = restriction("W", "xs:string", r#"<xs:enumeration value="all"/>"#);
    let types = names + &words + &union("t:N t:W");
    let mut listed = served(r#"<xs:attribute name="v" type="t:V"/>"#, &types);
    listed.round_trip(json!({"v": "{urn:o}Foo"}), r#"xmlns:n1="urn:o" v="n1:Foo""#);
    listed.round_trip(json!({"v": "all"}), r#"v="all""#);
    listed.refusal(json!({"v": "o:Foo"}));

    let list = r#"<xs:simpleType name="L"><xs:list itemType="xs:QName"/></xs:simpleType>"#;
    served(VALUE, &(union("t:L t:W") + list + &words))
        .round_trip(json!({"v": "{urn:o}a {urn:p}b"}), ">n1:a n2:b<");
}

#[test]
fn a_listed_number_is_spelt_as_its_pattern_demands() {
    let listed = |values: [&str; 2]| {
        values.map(|value| format!(r#"<xs:enumeration value="{value}"/>"#)).concat()
    };
    let three = r#"<xs:pattern value="\d{3}"/>"#;
    let cents = r#"<xs:pattern value="\d+\.\d\d"/>"#;
    for (types, spelt) in [
        (restriction("V", "xs:int", &(listed(["007", "42"]) + three)), ["007", "042"]),
        (
            restriction("B", "xs:int", &listed(["007", "42"])) + &restriction("V", "t:B", three),
            ["007", "042"],
        ),
        (
            restriction("B", "xs:int", three) + &restriction("V", "t:B", &listed(["007", "42"])),
            ["007", "042"],
        ),
        (restriction("V", "xs:decimal", &(listed(["1.50", "2"]) + cents)), ["1.50", "2.00"]),
    ] {
        let mut served = served(VALUE, &types);
        assert_eq!(served.listed()["properties"]["v"]["enum"], json!(spelt), "{types}");
        served.round_trip(json!({"v": spelt[1]}), &format!("<v>{}</v>", spelt[1]));
    }
}

#[test]
fn long_numbers_in_a_reply_keep_their_digits() {
    let content = r#"<xs:sequence minOccurs="0"><xs:element name="i" type="xs:integer"/><xs:element name="d" type="xs:decimal"/></xs:sequence>"#;
    let numbers = reply("<i>+01180591620717411303425</i><d>12345678901234567890.10</d>");
    let result = Served::soap(&wsdl(content, ""), vec![numbers]).client.call_raw("it", json!({}));
    let text = result["result"]["content"][0]["text"].as_str().unwrap();
    assert!(text.contains(r#"{"i":1180591620717411303425,"d":12345678901234567890.10}"#), "{text}");
}

#[test]
fn lengths_and_digits_are_held_to_their_facets() {
    let list = r#"<xs:simpleType name="L"><xs:list itemType="xs:int"/></xs:simpleType>"#;
    for (base, facet, within, beyond) in [
        ("xs:string", "length", json!("ab"), json!("a")),
        ("t:L", "maxLength", json!([1, 2]), json!([1, 2, 3])),
        ("xs:decimal", "totalDigits", json!("01.20"), json!(1.25)),
        ("xs:decimal", "fractionDigits", json!(10.25), json!("0.125")),
    ] {
        let types = restriction("V", base, &format!(r#"<xs:{facet} value="2"/>"#)) + list;
        let mut served = served(VALUE, &types);
        served.sent(json!({"v": within}));
        assert!(served.refusal(json!({"v": beyond})).contains('2'), "{facet}");
    }
}

#[test]
fn a_boolean_is_spelt_as_its_pattern_demands() {
    let under = |pattern: &str| {
        served(
            VALUE,
            &restriction("V", "xs:boolean", &format!(r#"<xs:pattern value="{pattern}"/>"#)),
        )
    };
    let mut digits = under("0|1");
    digits.round_trip(json!({"v": "1"}), "<v>1<");
    digits.refusal(json!({"v": true}));
    under("true|false").round_trip(json!({"v": true}), "<v>true<");
}

#[test]
fn an_empty_list_is_still_an_element() {
    let list = r#"<xs:simpleType name="V"><xs:list itemType="xs:int"/></xs:simpleType>"#;
    for content in [
        r#"<xs:sequence><xs:element name="v" type="t:V" minOccurs="0"/></xs:sequence>"#,
        r#"<xs:choice><xs:element name="v" type="t:V"/><xs:element name="w" type="xs:int"/></xs:choice>"#,
    ] {
        served(content, list).round_trip(json!({"v": []}), "<v></v>");
    }
}

#[test]
fn a_long_integer_of_any_type_is_not_sent_as_a_float() {
    served(&VALUE.replace("t:V", "xs:anyType"), "")
        .round_trip(json!({"v": u64::MAX}), "xsd:unsignedLong");
}

#[test]
fn a_long_enumeration_is_read_with_each_value_once() {
    let facets = (0..30_000).map(|n| format!(r#"<xs:enumeration value="v{}"/>"#, n % 29_999));
    let types = restriction("V", "xs:string", &facets.collect::<String>());
    let ir = Project::of_wsdl(&wsdl(VALUE, &types)).ok("inspect --format ir").out;
    assert_eq!([ir.matches("\"v0\"").count(), ir.matches("\"v29998\"").count()], [1, 1]);
}
