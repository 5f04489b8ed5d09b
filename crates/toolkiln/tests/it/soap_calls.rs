//! What surrounds a SOAP body: its style, headers, credentials, attachments and the gate.

use serde_json::{Value, json};

use crate::support::wsdl::{VALUE, envelope, reply, restriction, wsdl};
use crate::support::{Era, Person, Project, Reply, Served, TOKEN, Upstream};

fn plain() -> String {
    wsdl(VALUE, &restriction("V", "xs:string", ""))
}

#[test]
fn basic_and_bearer_credentials_go_in_the_http_header() {
    let policy = r#"<soap:binding/><Policy><BasicAuthentication/></Policy>"#;
    // `potter:clay-pot`
    let basic = "Basic cG90dGVyOmNsYXktcG90";
    for (document, config, header) in [
        (
            plain(),
            "auth: {type: bearer, token_env: TOOLKILN_TEST_TOKEN}",
            &*format!("Bearer {TOKEN}"),
        ),
        (plain(), "auth: {type: basic, username_env: NAME, password_env: WORD}", basic),
        (plain().replace("<soap:binding/>", policy), "service: kiln", basic),
    ] {
        let mut project = Project::of_wsdl(&document);
        project.write("config.yaml", config);
        let variables =
            [("NAME", "potter"), ("WORD", "clay-pot"), ("TOOLKILN_KILN_BASIC", "potter:clay-pot")];
        project.env.extend(variables.map(|(name, value)| (name, value.to_owned())));
        let mut served = Served::reading(project, "", vec![reply(&format!("<v>{header}</v>"))]);
        let result = served.client.call("it", json!({"v": "x"})).to_string();
        let request = served.api.take().remove(0);
        assert_eq!(request.header("authorization"), Some(header), "{config}");
        assert!(!request.text().contains("Security") && !result.contains(&header[7..]), "{result}");
    }
}

#[test]
fn attachments_in_a_reply_take_the_place_of_their_pointers() {
    let content = r#"<xs:sequence><xs:element name="v" type="xs:base64Binary" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>"#;
    let pointer = |attributes, id| {
        format!(
            r#"<v {attributes}> <Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:{id}"/> </v>"#
        )
    };
    let pointers = pointer("", "a%40t") + &pointer("xmime:contentType='image/png'", "b");
    let root = envelope(&format!("<t:it>{pointers}</t:it>"));
    let raw =
        &b"ignored\r\n--cut\r\nContent-ID: <a@t>\r\nContent-Type: image/gif\r\n\r\n\0\xff\r\n\r\n"
            [..];
    let coded = b"--cut\r\ncontent-id: <b>\r\nContent-Type: application/octet-stream\r\nContent-Transfer-Encoding: base64\r\n\r\nAP\r\n8A\r\n";
    let root = format!(
        "--cut\r\nContent-ID: <root>\r\nContent-Type: application/xop+xml\r\n\r\n{root}\r\n"
    );
    let (root, end) = (root.as_bytes(), b"--cut--\r\n");
    let kind = r#"multipart/related; type="application/xop+xml"; start="<root>"; boundary=cut"#;
    let packages =
        [[raw, root, coded, end].concat(), [raw, root, end].concat(), [raw, root, coded].concat()];
    let mut served =
        Served::soap(&wsdl(content, ""), packages.map(|bytes| Reply::of(200, kind, bytes)).into());
    let files = json!([{"base64": "AP8NCg==", "content_type": "image/gif"}, {"base64": "AP8A", "content_type": "image/png"}]);
    assert_eq!(served.client.call("it", json!({}))["body"], json!({"v": files}));
    for why in ["an attachment that is not there", "package is broken"] {
        let result = served.client.call("it", json!({}));
        assert!(
            result["error"] == "upstream_error" && result.to_string().contains(why),
            "{result}"
        );
    }
}

#[test]
fn a_policy_turns_on_mtom_which_is_read_as_it_is_written() {
    let document = wsdl(&VALUE.replace("t:V", "xs:base64Binary"), "").replace(
        "<soap:binding/>",
        "<soap:binding/><Policy><OptimizedMimeSerialization/></Policy>",
    );
    let file = json!({"base64": "DQotLQ0K", "content_type": "image/png"});
    // No declaration comes before the envelope.
    Served::soap(&document, vec![Reply::Echo])
        .round_trip(json!({"v": file}), "\r\n\r\n<soap:Envelope");
}

#[test]
fn a_bare_body_and_a_declared_header_are_arguments() {
    let types = r#"<xs:element name="sku" type="xs:string"/><xs:element name="locale" type="xs:language"/>"#;
    let document = wsdl("", types)
        .replace(r#"element="t:it"/>"#, r#"element="t:sku"/><w:part name="h" element="t:locale"/>"#)
        .replace("<soap:body/>", r#"<soap:header message="t:m" part="h"/><soap:body/>"#);
    let mut served = Served::soap(&document, vec![Reply::Echo]);
    let result = served.client.call("it", json!({"body": "007", "locale": "fi"}));
    assert_eq!(
        [&result["body"], &result["soap_headers"]],
        [&json!({"body": "007"}), &json!({"locale": "fi"})]
    );
    let sent = served.api.take()[0].text();
    assert!(
        sent.contains(r#">fi</n0:locale></soap:Header><soap:Body><n0:sku xmlns:n0="urn:t">007<"#),
        "{sent}"
    );
}

#[test]
fn each_header_is_encoded_or_literal_whatever_the_body_is() {
    let parts = r#"<w:part name="a" type="xs:int"/><w:part name="b" type="xs:int"/><w:part name="c" type="xs:int"/>"#;
    let headers = r#"<soap:header message="t:m" part="a" use="literal"/><soap:header message="t:m" part="b" use="encoded"/>"#;
    for (usage, body) in [("literal", "<c>3<"), ("encoded", r#"<c xsi:type="xsd:int">3<"#)] {
        let document = wsdl("", "")
            .replace(r#"<w:part name="p" element="t:it"/>"#, parts)
            .replace("<soap:binding/>", r#"<soap:binding style="rpc"/>"#)
            .replace("<soap:body/>", &format!(r#"{headers}<soap:body use="{usage}"/>"#));
        let mut served = Served::soap(&document, vec![Reply::Echo]);
        let sent = served.sent(json!({"a": 1, "b": 2, "c": 3})).text();
        assert!(
            sent.contains(r#"<a>1</a><b soap:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/" xsi:type="xsd:int">2<"#) && sent.contains(body),
            "{sent}"
        );
    }
}

#[test]
fn a_message_without_parts_is_an_empty_body() {
    let document = wsdl("", "").replace(r#"<w:part name="p" element="t:it"/>"#, "");
    Served::soap(&document, vec![Reply::Echo]).round_trip(json!({}), "<soap:Body></soap:Body>");
}

#[test]
fn a_fault_of_soap_1_2_has_the_same_form() {
    let fault = r#"<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body><Fault>
      <Code><Value>Sender</Value><Subcode><Value xmlns:k="urn:k">k:Cold</Value></Subcode></Code>
      <Reason><Text xml:lang="en">Not lit</Text></Reason><Detail><kiln>01</kiln></Detail></Fault></Body></Envelope>"#;
    let mut served = Served::soap(&plain(), vec![Reply::of(400, "application/soap+xml", fault)]);
    let expected = json!({"code": "Sender/Cold", "reason": "Not lit", "detail": {"kiln": "01"}});
    assert_eq!(served.client.call("it", json!({"v": "x"}))["body"], expected);
}

#[test]
fn a_write_is_confirmed_budgeted_redacted_and_audited() {
    let (project, api) =
        (Project::of_wsdl(&plain()), Upstream::new(vec![reply("<password>p-9</password>")]));
    project.write("config.yaml", "budgets: {write: {per_day: 1}}");
    project.ok("approve --name it --as write --reason test --anonymous");
    let declines = Person::Answers(json!({"action": "decline"}));
    let mut client = project.serve_with(&api, "--audit audit.jsonl", Era::Legacy, declines);
    client.call("it", json!({"v": "first"}));
    assert!(client.prompts[0].contains("<v>first</v>") && api.take().is_empty());
    client.person = Person::Accepts;
    assert_eq!(
        client.call("it", json!({"v": "second"}))["body"],
        json!({"password": "[redacted]"})
    );
    client.call("it", json!({"v": "third"}));
    assert_eq!(api.take().len(), 1);
    let outcome = |line| serde_json::from_str::<Value>(line).unwrap()["outcome"].clone();
    let outcomes: Vec<_> = project.read("audit.jsonl").lines().map(outcome).collect();
    assert_eq!(outcomes, ["confirmation_declined", "ok", "rate_limited"]);
}

/// A reply in a package, whose lines end in `newline`.
fn package(content: &str, parts: &str, newline: &str) -> Reply {
    let root = envelope(&format!("<t:it>{content}</t:it>"));
    let body = format!("--b\nContent-Type: text/xml\n\n{root}\n{parts}--b--");
    Reply::of(200, "multipart/related; boundary=b", body.replace('\n', newline))
}

#[test]
fn a_part_is_found_and_decoded_however_mime_spells_it() {
    let pointer =
        r#"<v><Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:a%3Ab"/></v>"#;
    let cases = [
        ("Content-ID:\n\t<a:b>\n\na=b", "\r\n"),
        ("Content-ID: <a%3Ab>\n\na=b", "\r\n"),
        ("Content-ID: <a:b>\n\na=b", "\n"),
        ("Content-ID: <a:b>\nContent-Transfer-Encoding: quoted-printable\n\na=3D=\nb", "\r\n"),
    ];
    let replies = cases.map(|(part, newline)| package(pointer, &format!("--b\n{part}\n"), newline));
    let document = wsdl(&VALUE.replace("t:V", "xs:base64Binary"), "");
    let mut served = Served::soap(&document, replies.into());
    for case in cases {
        let result = served.client.call("it", json!({"v": {"base64": ""}}));
        assert_eq!(result["body"], json!({"v": {"base64": "YT1i"}}), "{case:?} {result}");
    }
}

#[test]
fn a_part_that_no_value_takes_in_is_returned() {
    let part = "--b\nContent-ID: <a@b>\nContent-Type: text/plain\n\nhi\n";
    let mut served = Served::soap(&plain(), vec![package("<v>cid:a@b</v>", part, "\r\n")]);
    let file = json!({"id": "a@b", "base64": "aGk=", "content_type": "text/plain"});
    let result = served.client.call("it", json!({"v": "x"}));
    assert_eq!(result["body"], json!({"v": "cid:a@b", "_attachments": [file]}));
}

#[test]
fn a_fault_keeps_every_part_that_can_be_read() {
    let fault = r##"<s:Fault s:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"><faultcode>s:Server</faultcode>
      <faultstring>Not lit</faultstring><faultactor>urn:gate</faultactor><detail><e href="#gone"/></detail></s:Fault>"##;
    let answer = Reply::of(200, "text/xml", envelope(fault));
    let result = Served::soap(&plain(), vec![answer]).client.call("it", json!({"v": "x"}));
    let expected = json!({
        "code": "Server",
        "reason": "Not lit",
        "detail": "it was not read: it refers to a value that is not there",
        "_beside": {"faultactor": "urn:gate"},
    });
    assert_eq!(result["body"], expected);
}

const NUMBERS: &str = r#"<xs:complexType name="V" xmlns:e="http://schemas.xmlsoap.org/soap/encoding/"><xs:complexContent><xs:restriction base="e:Array">
  <xs:sequence><xs:element name="n" type="xs:int" maxOccurs="unbounded"/></xs:sequence></xs:restriction></xs:complexContent></xs:complexType>"#;

#[test]
fn soap_1_2_has_an_encoding_of_its_own() {
    let document = wsdl("", NUMBERS)
        .replace(r#"name="p" element="t:it""#, r#"name="result" type="t:V""#)
        .replace("wsdl/soap/", "wsdl/soap12/")
        .replace("<soap:binding/>", r#"<soap:binding style="rpc"/>"#)
        .replace("<soap:body/>", r#"<soap:body use="encoded"/>"#);
    let answer = reply(
        r#"<r:result xmlns:r="http://www.w3.org/2003/05/soap-rpc">result</r:result><result><i>1</i></result>
        <more xmlns:e="http://www.w3.org/2003/05/soap-encoding" xmlns:d="http://www.w3.org/2001/XMLSchema" e:itemType="d:int"><i>2</i></more>"#,
    );
    let mut served = Served::soap(&document, vec![answer]);
    let result = served.client.call("it", json!({"result": [1, 2]}));
    assert_eq!(result["body"], json!({"result": [1], "more": [2]}));
    let sent = served.api.take()[0].text();
    for xml in [
        r#"soap:encodingStyle="http://www.w3.org/2003/05/soap-encoding""#,
        r#"n1:itemType="xsd:int" n1:arraySize="2""#,
    ] {
        assert!(sent.contains(xml) && !sent.contains("schemas.xmlsoap.org"), "{sent}");
    }
}

#[test]
fn a_literal_array_has_the_items_that_it_declares() {
    Served::soap(&wsdl(VALUE, NUMBERS), vec![Reply::Echo])
        .round_trip(json!({"v": {"n": [1, 2]}}), "<v><n>1</n><n>2</n></v>");
}
