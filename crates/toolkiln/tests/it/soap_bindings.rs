//! Attachments, encoded arrays, and the looser ways in which a WSDL may be written.

use serde_json::{Value, json};

use crate::support::wsdl::{VALUE, envelope, reply, restriction, served, wsdl};
use crate::support::{Project, Reply, Served};

const PARTS: &str = r#"<w:part name="a" type="xs:int"/><w:part name="file" type="t:Unknown"/><w:part name="z" type="xs:int"/>"#;

fn rpc(types: &str, parts: &str, input: &str) -> String {
    wsdl("", types)
        .replace(r#"<w:part name="p" element="t:it"/>"#, parts)
        .replace("<soap:binding/>", r#"<soap:binding style="rpc"/>"#)
        .replacen("<soap:body/>", input, 1)
}

fn mime(usage: &str, types: &[&str]) -> String {
    let content = |kind| format!(r#"<m:content part="file" type="{kind}"/>"#);
    format!(
        r#"<m:multipartRelated xmlns:m="http://schemas.xmlsoap.org/wsdl/mime/">
  <m:part><soap:body use="{usage}"/></m:part><m:part>{}</m:part></m:multipartRelated>"#,
        types.iter().map(content).collect::<String>()
    )
}

fn attaching(usage: &str, types: &[&str]) -> Served {
    Served::soap(&rpc("", PARTS, &mime(usage, types)), vec![reply("")])
}

fn file(content_type: Option<&str>) -> Value {
    let mut arguments = json!({"a": 1, "z": 2, "file": {"base64": "aGk="}});
    content_type.into_iter().for_each(|kind| arguments["file"]["content_type"] = kind.into());
    arguments
}

#[test]
fn a_literal_attachment_is_named_after_its_part() {
    let mut served = attaching("literal", &["image/png", "image/gif"]);
    let request = served.sent(file(Some("image/png")));
    let (content_type, sent) = (&request.headers["content-type"], request.text());
    assert!(
        content_type.starts_with(r#"multipart/related; type="text/xml"; start="#),
        "{content_type}"
    );
    for wanted in [
        "Content-Type: text/xml; charset=utf-8\r\n",
        "<a>1</a><z>2</z>",
        "Content-Type: image/png\r\nContent-Transfer-Encoding: binary\r\nContent-ID: <file=",
        "@toolkiln>\r\n\r\nhi\r\n",
    ] {
        assert!(sent.contains(wanted), "no {wanted} in {sent}");
    }
    assert!(served.refusal(file(Some("text/plain"))).contains("image/gif, image/png"));
    assert!(served.refusal(json!({"a": 1, "z": 2})).contains("`file`"));
}

#[test]
fn an_encoded_attachment_is_referred_to_in_its_place() {
    let sent = attaching("encoded", &["*/*"]).sent(file(None)).text();
    let id = sent.rsplit_once("Content-ID: <").unwrap().1.split_once('>').unwrap().0;
    assert!(sent.contains(&format!(r#"1</a><file href="cid:{id}"></file><z "#)), "{sent}");
}

#[test]
fn an_attachment_may_be_a_package_or_go_beside_a_document() {
    let sent = attaching("literal", &["multipart/mixed"]).sent(file(Some("image/png"))).text();
    let boundary = &sent.split_once("multipart/mixed; boundary=").unwrap().1[..40];
    let inner = format!(
        "--{boundary}\r\nContent-Type: image/png\r\nContent-Transfer-Encoding: binary\r\n\r\nhi\r\n--{boundary}--"
    );
    assert!(sent.contains(&inner), "{sent}");

    let parts = r#"<w:part name="p" element="t:it"/><w:part name="file" type="xs:hexBinary"/>"#;
    let document = rpc("", parts, &mime("literal", &["text/plain"])).replace(r#" style="rpc""#, "");
    let sent =
        Served::soap(&document, vec![reply("")]).sent(json!({"file": {"base64": "aGk="}})).text();
    assert!(
        sent.contains("\"urn:t\"></n0:it></soap:Body>") && sent.contains("\r\nhi\r\n"),
        "{sent}"
    );
    assert_eq!(Project::of_wsdl(&rpc("", "", &mime("literal", &["*/*"]))).status("it"), "blocked");
}

fn array(declared: &str) -> Served {
    let types = format!(
        r#"<xs:complexType name="A" xmlns:e="http://schemas.xmlsoap.org/soap/encoding/"><xs:complexContent>
  <xs:restriction base="e:Array"><xs:attribute ref="e:arrayType" w:arrayType="{declared}"/></xs:restriction>
</xs:complexContent></xs:complexType>"#
    );
    let document = rpc(&types, r#"<w:part name="v" type="t:A"/>"#, r#"<soap:body use="encoded"/>"#);
    Served::soap(&document, vec![Reply::Echo])
}

#[test]
fn an_item_of_an_encoded_array_may_be_null_but_a_row_may_not() {
    array("xs:int[]").round_trip(json!({"v": [null, 1]}), r#""xsd:int[2]"><item xsi:nil="true">"#);
    let mut table = array("xs:int[,]");
    table.round_trip(json!({"v": [[1, null], [3, 4]]}), "xsd:int[2,2]");
    for wrong in [json!([[1], null]), json!([["x"]])] {
        assert!(table.refusal(json!({"v": wrong})).starts_with("`v["));
    }
}

#[test]
fn an_encoded_array_may_hold_arrays() {
    let jagged = json!({"v": [[1], null, [2, 3]]});
    array("xs:int[][]").round_trip(
        jagged,
        r#""xsd:int[][3]"><item xsi:type="n1:Array" n1:arrayType="xsd:int[1]">"#,
    );
    array("xs:int[,][]").round_trip(json!({"v": [[[1, 2]]]}), "xsd:int[,][1]");
    array("xs:int").round_trip(json!({"v": [1]}), "xsd:int[1]");
}

#[test]
fn a_built_in_type_may_be_newer_or_miscapitalised() {
    let of = |name| served(&VALUE.replace("t:V", name), "");
    of("xs:dateTimeStamp").round_trip(json!({"v": "2024-01-31T09:30:00Z"}), "<v>2024");
    of("xs:Int").round_trip(json!({"v": 7}), "<v>7</v>");
    assert!(of("xs:datetime").refusal(json!({"v": "noon"})).contains("dateTime"));
}

#[test]
fn a_name_may_have_the_marks_of_its_script() {
    let content = VALUE.replace("t:V", "xs:int").replace(r#""v""#, r#""ชื่อ""#);
    let types = format!(r#"<xs:complexType name="V">{content}</xs:complexType>"#);
    served(VALUE, &types).round_trip(json!({"v": {"ชื่อ": 1}}), "<ชื่อ>1<");
}

#[test]
fn a_transport_and_an_action_are_read_as_they_are_meant() {
    for transport in ["", "http://schemas.xmlsoap.org/soap/https"] {
        let document = wsdl("", "")
            .replace("<soap:binding/>", &format!(r#"<soap:binding transport="{transport}"/>"#))
            .replace("<w:input>", r#"<soap:operation soapAction='"urn:a"'/><w:input>"#);
        let sent = Served::soap(&document, vec![Reply::Echo]).sent(json!({}));
        assert_eq!(sent.header("soapaction"), Some("\"urn:a\""));
    }
}

#[test]
fn a_declared_header_of_a_reply_has_its_type() {
    let types = restriction("N", "xs:int", "")
        + r#"<xs:element name="Usage"><xs:complexType><xs:sequence>
  <xs:element name="calls" type="t:N" maxOccurs="unbounded"/></xs:sequence></xs:complexType></xs:element>"#;
    let document = wsdl("", &types)
        .replace(
            "<w:portType",
            r#"<w:message name="h"><w:part name="u" element="t:Usage"/></w:message><w:portType"#,
        )
        .replace(
            "<w:output>",
            r#"<w:output><soap:header message="t:h" part="u"/><soap:header message="t:gone"/>"#,
        );
    let headers =
        "<s:Header><t:Usage><calls>5</calls></t:Usage><t:More>6</t:More></s:Header><s:Body>";
    let answer = Reply::of(200, "text/xml", envelope("<t:it/>").replace("<s:Body>", headers));
    assert_eq!(
        Served::soap(&document, vec![answer]).client.call("it", json!({}))["soap_headers"],
        json!({"Usage": {"calls": [5]}, "More": "6"})
    );
}
