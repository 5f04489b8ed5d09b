//! Replies as real toolkits write them, which is not always as the standards do.

use serde_json::{Value, json};

use crate::support::wsdl::{envelope, reply, wsdl};
use crate::support::{Reply, Served};

const ENCODING: &str = r#"xmlns:e="http://schemas.xmlsoap.org/soap/encoding/" xmlns:xs="http://www.w3.org/2001/XMLSchema""#;

fn optional(declaration: &str) -> String {
    wsdl(
        &format!(
            r#"<xs:sequence minOccurs="0"><xs:element name="v" {declaration}/></xs:sequence>"#
        ),
        "",
    )
}

fn results<const N: usize>(wsdl: &str, replies: [Reply; N]) -> [Value; N] {
    let mut served = Served::soap(wsdl, replies.to_vec());
    replies.map(|_| served.client.call("it", json!({})))
}

fn values<const N: usize>(declaration: &str, contents: [&str; N]) -> [Value; N] {
    results(&optional(declaration), contents.map(reply)).map(|result| result["body"]["v"].clone())
}

#[test]
fn a_character_that_xml_forbids_does_not_cost_the_reply() {
    let contents = [
        "<v>a&#x1A;&#0;\u{b}&#13;&#60;</v>",
        "<v>&#xD83D;&#xDE00;&#55357;&#56832;&#x1F600;&#99999;</v>",
        "<v><![CDATA[&#x1;]]></v>",
    ];
    assert_eq!(
        values(r#"type="xs:string""#, contents),
        ["a\u{fffd}\u{fffd}\u{fffd}\r<", "😀😀😀\u{1869f}", "&#x1;"]
    );
    let padded = Reply::of(200, "text/xml", envelope("<t:it><v>1</v></t:it>") + "\r\n\0\0");
    assert_eq!(results(&optional(r#"type="xs:int""#), [padded])[0]["body"], json!({"v": 1}));
}

#[test]
fn a_fault_is_known_in_the_wrong_namespace_or_none() {
    let parts = "<faultcode>Client</faultcode><faultstring>no</faultstring>";
    let bodies = [
        format!("<Fault>{parts}</Fault>"),
        format!("<t:Fault>{parts}</t:Fault>"),
        "<t:Fault><v>1</v></t:Fault>".to_owned(),
    ];
    let replies = bodies.map(|body| Reply::of(200, "text/xml", envelope(&body)));
    let [bare, misplaced, result] = results(&optional(r#"type="xs:int""#), replies);
    for fault in [bare, misplaced] {
        assert_eq!(fault["error"], "upstream_error");
        assert_eq!(fault["body"], json!({"code": "Client", "reason": "no"}));
    }
    assert_eq!(result["body"], json!({"v": 1}));
}

#[test]
fn nothing_is_owed_where_nothing_is_declared() {
    let empty = || Reply::of(200, "text/xml", envelope(""));
    assert_eq!(results(&wsdl("", ""), [empty()])[0]["body"], json!({}));
    assert_eq!(results(&optional(""), [empty()])[0]["error"], "upstream_error");

    let one_way = wsdl("", "").replace(r#"<w:output message="t:m"/>"#, "");
    let text = |status| Reply::of(status, "text/plain", "Accepted");
    let [accepted, page, empty] = results(&one_way, [text(202), text(200), empty()]);
    assert_eq!((&accepted["status"], accepted.get("error")), (&json!(202), None));
    assert_eq!((&page["error"], &empty["body"]), (&json!("upstream_error"), &json!({})));
}

#[test]
fn a_member_that_a_wildcard_says_again_stays_one_value() {
    let record = optional("").replace("</xs:sequence>", r#"<xs:any minOccurs="0"/></xs:sequence>"#);
    let replies = ["<v>1</v><v>1</v>", "<v>1</v><v>2</v>"].map(reply);
    assert_eq!(
        results(&record, replies).map(|result| result["body"]["v"].clone()),
        [json!("1"), json!(["1", "2"])]
    );
    assert_eq!(values("", ["<v>1</v><v>1</v>"]), [json!(["1", "1"])]);
}

#[test]
fn an_empty_element_has_its_default_unless_it_is_text() {
    assert_eq!(values(r#"type="xs:int" default="5""#, ["<v/>", "<v>6</v>"]), [5, 6]);
    assert_eq!(values(r#"type="xs:string" default="5""#, ["<v/>"]), [""]);
}

#[test]
fn an_encoded_value_without_a_schema_keeps_its_shape() {
    let contents = [
        format!(r#"<v {ENCODING} e:arrayType="xs:int[2,2]"><i>1</i><i>2</i><i>3</i><i>4</i></v>"#),
        format!(r#"<v {ENCODING} xsi:type="e:Array"><i>1</i></v>"#),
        format!(r#"<v {ENCODING} xsi:type="e:base64">aGk=</v>"#),
        format!(r#"<v {ENCODING} xsi:type="e:Array">denied</v>"#),
    ];
    assert_eq!(
        values("", contents.each_ref().map(String::as_str)),
        [json!([[1, 2], [3, 4]]), json!(["1"]), json!({"base64": "aGk="}), json!("denied")]
    );
}

#[test]
fn a_part_may_be_empty() {
    let package = format!(
        "--b\r\nContent-Type: text/xml\r\n\r\n{}\r\n--b\r\nContent-ID: <e>\r\n\r\n--b--",
        envelope("<t:it/>")
    );
    let [result] =
        results(&wsdl("", ""), [Reply::of(200, "multipart/related; boundary=b", package)]);
    assert_eq!(result["body"], json!({"_attachments": [{"base64": "", "id": "e"}]}));
}

#[test]
fn a_key_of_ours_gives_way_to_a_member_of_that_name() {
    let body = envelope("<t:it><_beside>1</_beside></t:it><other>2</other>");
    let [result] = results(&wsdl("", ""), [Reply::of(200, "text/xml", body)]);
    assert_eq!(result["body"], json!({"_beside": "1", "__beside": {"other": "2"}}));
}
