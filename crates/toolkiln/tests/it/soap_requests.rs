//! What a WSDL makes of a request, and what it must refuse.

use serde_json::json;

use crate::support::wsdl::{VALUE, restriction, served, wsdl};
use crate::support::{Project, Reply, Served};

#[test]
fn what_would_be_sent_incomplete_is_blocked() {
    let typed_part = wsdl(r#"<xs:attribute name="dryRun" type="xs:boolean"/>"#, "")
        .replace(r#"element="t:it""#, r#"type="t:It""#);
    let changed = restriction("V", "t:V", "");
    let redefined = format!(r#"<xs:redefine schemaLocation="v.xsd">{changed}</xs:redefine>"#);
    for (document, reason) in
        [(typed_part, "attributes or text"), (wsdl(VALUE, &redefined), "v.xsd")]
    {
        let project = Project::of_wsdl(&document);
        assert_eq!(project.status("it"), "blocked");
        project.run("validate").says(reason);
    }
}

#[test]
fn a_listed_or_fixed_name_is_sent_with_its_namespace() {
    let listed = restriction("V", "xs:QName", r#"<xs:enumeration xmlns:o="urn:o" value="o:Foo"/>"#);
    let fixed = r#"<xs:sequence><xs:element xmlns:o="urn:o" name="v" type="xs:QName" fixed="o:Foo"/></xs:sequence>"#;
    for mut served in [served(VALUE, &listed), served(fixed, "")] {
        assert!(
            served
                .sent(json!({"v": "{urn:o}Foo"}))
                .text()
                .contains(r#"<v xmlns:n1="urn:o">n1:Foo<"#)
        );
    }
}

#[test]
fn a_foreign_attribute_does_not_change_a_declaration() {
    let content = r#"<xs:sequence xmlns:e="urn:e"><xs:element e:name="other" e:fixed="1" name="v" type="xs:int"/></xs:sequence>"#;
    assert!(served(content, "").sent(json!({"v": 2})).text().contains("<v>2</v>"));
}

#[test]
fn a_fixed_branch_is_not_taken_unasked() {
    let content = r#"<xs:choice><xs:element name="all" type="xs:boolean" fixed="true"/><xs:element name="id" type="xs:int"/></xs:choice>"#;
    let mut needed = served(content, "");
    assert!(needed.refusal(json!({})).contains("one of all, id"));
    assert!(needed.sent(json!({"all": true})).text().contains("<all>true</all>"));
    let mut optional = served(&content.replace(r#""id""#, r#""id" minOccurs="0""#), "");
    assert!(!optional.sent(json!({})).text().contains("<all>"));
}

#[test]
fn a_wildcard_takes_only_elements() {
    let mut served = served("<xs:sequence><xs:any/></xs:sequence>", "");
    served.sent(json!({"_any": " <a>x</a>\n"}));
    for xml in ["x", "", "<a/>x", "<a/><![CDATA[x]]>"] {
        assert!(served.refusal(json!({"_any": xml})).contains("XML elements"), "{xml}");
    }
}

#[test]
fn the_older_addressing_says_where_to_reply() {
    let policy = r#"<soap:binding/><UsingAddressing xmlns="http://schemas.xmlsoap.org/ws/2004/08/addressing/policy"/>"#;
    let mut served =
        Served::soap(&wsdl("", "").replace("<soap:binding/>", policy), vec![Reply::Echo]);
    assert!(served.sent(json!({})).text().contains("/role/anonymous</wsa:Address></wsa:ReplyTo>"));
}

#[test]
fn http_never_names_another_action_than_the_header_does() {
    for (addressed, wanted) in [("urn:a", "\"urn:a\""), ("urn:b", "\"\"")] {
        let document = wsdl("", "")
            .replace("<soap:binding/>", "<soap:binding/><t:UsingAddressing/>")
            .replace("<w:input>", r#"<soap:operation soapAction="urn:a"/><w:input>"#)
            .replace("<w:input message", &format!(r#"<w:input t:Action="{addressed}" message"#));
        let sent = Served::soap(&document, vec![Reply::Echo]).sent(json!({}));
        assert!(sent.text().contains(&format!(">{addressed}</wsa:Action>")));
        assert_eq!(sent.header("soapaction"), Some(wanted));
    }
}

#[test]
fn bounds_hold_for_a_number_given_as_text() {
    let bounds = r#"<xs:minExclusive value="0"/><xs:maxInclusive value="100"/>"#;
    let mut served = served(VALUE, &restriction("V", "xs:decimal", bounds));
    for within in ["100.00", "+0.000000000000000000001", "099.5"] {
        served.sent(json!({"v": within}));
    }
    for beyond in ["-5000.00", "-0.0", "100.000000000000000000001"] {
        assert!(served.refusal(json!({"v": beyond})).contains("`v` must be"), "{beyond}");
    }
}

#[test]
fn a_number_under_a_pattern_is_text() {
    let types = restriction("Five", "xs:int", r#"<xs:pattern value="[0-9]{5}"/>"#)
        + &restriction("V", "t:Five", r#"<xs:maxInclusive value="500"/>"#);
    let mut served = served(VALUE, &types);
    assert_eq!(served.client.call("it", json!({"v": "00420"}))["body"], json!({"v": "00420"}));
    assert!(served.api.take()[0].text().contains("<v>00420</v>"));
    for wrong in [json!(420), json!("420"), json!("00501")] {
        served.refusal(json!({"v": wrong}));
    }
}

#[test]
fn unions_of_unions_do_not_multiply() {
    let mut types = restriction("U0", "xs:string", r#"<xs:enumeration value="a"/>"#);
    for level in 1..=20 {
        let members = format!("t:U{} ", level - 1).repeat(12);
        types += &format!(
            r#"<xs:simpleType name="U{level}"><xs:union memberTypes="{members}"/></xs:simpleType>"#
        );
    }
    served(&VALUE.replace("t:V", "t:U20"), &types).sent(json!({"v": "a"}));
}

#[test]
fn a_member_is_explained_by_its_own_declaration() {
    let types = r#"<xs:complexType name="V"><xs:attribute name="first" type="xs:string"/>
      <xs:attribute name="second" type="xs:string"/></xs:complexType>"#;
    Project::of_wsdl(&wsdl(VALUE, types)).ok("explain it v.second").says(r#"name="second""#);
}

#[test]
fn operations_without_a_binding_are_reported() {
    let unbound = wsdl("", "").replace("<soap:binding/>", "");
    Project::of_wsdl(&unbound)
        .run("validate")
        .says("no SOAP binding for 1 operation of the port type `P`");
    let partial =
        wsdl("", "").replace("</w:portType>", r#"<w:operation name="more"/></w:portType>"#);
    Project::of_wsdl(&partial).run("validate --port B").says("--port B leaves out 1 operation");
}

#[test]
fn the_attributes_of_the_envelope_need_no_schema() {
    let import = r#"<xs:import namespace="http://schemas.xmlsoap.org/soap/envelope/"/>"#;
    let attribute = r#"<xs:attribute xmlns:e="http://schemas.xmlsoap.org/soap/envelope/" ref="e:mustUnderstand"/>"#;
    let sent = served(attribute, import).sent(json!({"mustUnderstand": "1"})).text();
    assert!(sent.contains(r#"/soap/envelope/" n1:mustUnderstand="1""#), "{sent}");
}

#[test]
fn an_envelope_that_no_parser_would_read_is_not_sent() {
    let mut names = served(&VALUE.replace("t:V", "xs:QName"), "");
    for name in ["{\0urn:n}a", "{http://www.w3.org/2000/xmlns/}a"] {
        assert!(names.refusal(json!({"v": name})).contains("invalid XML"), "{name}");
    }
    let mut reserved = served(r#"<xs:attribute name="xmlns"/>"#, "");
    assert!(reserved.refusal(json!({"xmlns": "urn:other"})).contains("keeps the name"));
}

#[test]
fn a_prefix_for_no_namespace_is_not_sent() {
    let mut served = served("<xs:sequence><xs:any/></xs:sequence>", "");
    assert!(served.refusal(json!({"_any": "<p:a xmlns:p=''/>"})).contains("for no namespace"));
    assert!(served.sent(json!({"_any": "<a xmlns=''/>"})).text().contains("<a xmlns=''/>"));
}

#[test]
fn a_facet_may_give_its_value_with_a_prefix() {
    let mut served =
        served(VALUE, &restriction("V", "xs:string", r#"<xs:enumeration xs:value="A"/>"#));
    assert!(served.sent(json!({"v": "A"})).text().contains("<v>A</v>"));
}
