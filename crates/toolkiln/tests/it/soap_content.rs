//! Complex types: their attributes, groups, wildcards and mixed text.

use serde_json::{Value, json};

use crate::support::wsdl::{VALUE, envelope, reply, served, wsdl};
use crate::support::{Project, Reply, Served};

const INLINE: &str = r#"<xs:choice minOccurs="0" maxOccurs="unbounded">
  <xs:element name="b" type="xs:string"/><xs:element name="n" type="xs:int"/></xs:choice>"#;

fn mixed(content: &str) -> String {
    format!(r#"<xs:complexType name="V" mixed="true">{content}</xs:complexType>"#)
}

/// What each of `replies` is read as, where everything in a request is optional.
fn read<const N: usize>(content: &str, types: &str, replies: [&str; N]) -> [Value; N] {
    let content = format!(r#"<xs:sequence minOccurs="0">{content}</xs:sequence>"#);
    let mut served = Served::soap(&wsdl(&content, types), replies.map(reply).into());
    replies.map(|_| served.client.call("it", json!({}))["body"].clone())
}

#[test]
fn a_nil_element_keeps_its_attributes() {
    let types = r#"<xs:complexType name="V"><xs:simpleContent><xs:extension base="xs:int">
      <xs:attribute name="since" type="xs:int"/></xs:extension></xs:simpleContent></xs:complexType>"#;
    let replies = [
        r#"<v xsi:nil="true" since="2020"/>"#,
        r#"<v xsi:nil="1" xsi:type="t:V"/>"#,
        r#"<other xsi:nil="true" why="withheld"/>"#,
    ];
    let expected = [
        json!({"v": {"_nil": true, "since": 2020}}),
        json!({"v": null}),
        json!({"other": {"_nil": true, "why": "withheld"}}),
    ];
    assert_eq!(read(VALUE, types, replies), expected);
}

#[test]
fn null_is_sent_with_the_attributes_that_it_needs_or_not_at_all() {
    let content = VALUE.replace("/>", r#" nillable="true"/>"#);
    let of = |more| {
        format!(
            r#"<xs:complexType name="V"><xs:attribute name="unit" use="required" {more}/></xs:complexType>"#
        )
    };
    let sent = served(&content, &of(r#"fixed="kg""#)).sent(json!({"v": null})).text();
    assert!(sent.contains(r#"<v unit="kg" xsi:nil="true">"#), "{sent}");
    assert!(served(&content, &of("")).refusal(json!({"v": null})).contains("`unit` is required"));
}

#[test]
fn mixed_text_keeps_its_place_both_ways() {
    let mut served = served(VALUE, &mixed(INLINE));
    let items = json!([{"b": "x"}, {"n": 1}, {"b": "y"}]);
    for (text, xml) in [
        (json!(["a<", " ", "", "z"]), "<v>a&lt;<b>x</b> <n>1</n><b>y</b>z</v>"),
        (json!(["", "", "c"]), "<v><b>x</b><n>1</n>c<b>y</b></v>"),
        (json!("first"), "<v>first<b>x</b>"),
    ] {
        served.round_trip(json!({"v": {"_text": text, "_items": items}}), xml);
    }
    served.round_trip(json!({"v": {"_text": "alone"}}), "<v>alone</v>");
    let refusal = served.refusal(json!({"v": {"_text": ["a", "b"]}}));
    assert!(refusal.contains("has 2 pieces, and there is room for 1"), "{refusal}");
}

#[test]
fn mixed_text_goes_around_inherited_and_wild_elements() {
    let types = r#"<xs:complexType name="Base" mixed="true"><xs:sequence><xs:element name="to" type="xs:string"/></xs:sequence></xs:complexType>
      <xs:complexType name="V"><xs:complexContent mixed="true"><xs:extension base="t:Base">
        <xs:sequence><xs:any maxOccurs="unbounded"/></xs:sequence></xs:extension></xs:complexContent></xs:complexType>"#;
    let value =
        json!({"_text": ["Dear ", ", ", "!", "."], "to": "A", "_any": "<p><br/>x</p><hr/>"});
    let sent = served(VALUE, types).sent(json!({"v": value})).text();
    assert!(sent.contains("<v>Dear <to>A</to>, <p><br/>x</p>!<hr/>.</v>"), "{sent}");
}

#[test]
fn undeclared_markup_keeps_its_order_and_indentation_is_no_text() {
    let replies = ["<p>a<i>1</i>b<u>2</u><i>3</i></p>", "<v>\n  <b>x</b>\n</v>"];
    let expected = [
        json!({"p": {"_text": ["a", "b"], "_items": [{"i": "1"}, {"u": "2"}, {"i": "3"}]}}),
        json!({"v": {"_items": [{"b": "x"}]}}),
    ];
    assert_eq!(read(VALUE, &mixed(INLINE), replies), expected);
}

#[test]
fn a_repeating_choice_keeps_wild_elements_in_their_place() {
    let content = r#"<xs:sequence><xs:choice maxOccurs="unbounded"><xs:element name="n" type="xs:int"/><xs:any/></xs:choice>
      <xs:element name="end" type="xs:int"/></xs:sequence>"#;
    let mut served = served(content, "");
    let items = json!([{"_any": "<x>a</x>"}, {"n": 1}, {"_any": "<y>b</y><x>c</x>"}, {"n": 2}]);
    let result = served.client.call("it", json!({"_items": items, "end": 3}));
    let sent = served.api.take()[0].text();
    assert!(sent.contains("<x>a</x><n>1</n><y>b</y><x>c</x><n>2</n><end>"), "{sent}");
    let items = json!([{"x": "a"}, {"n": 1}, {"y": "b"}, {"x": "c"}, {"n": 2}]);
    assert_eq!(result["body"], json!({"_items": items, "end": 3}));
    for posing in ["<n>1</n>", "<end>1</end>"] {
        let refusal = served.refusal(json!({"_items": [{"_any": posing}], "end": 3}));
        assert!(refusal.contains("a field of its own"), "{refusal}");
    }
}

#[test]
fn a_repeating_choice_of_wildcards_is_one_text() {
    let content = r###"<xs:choice maxOccurs="unbounded"><xs:any namespace="##local"/><xs:any namespace="##other"/></xs:choice>"###;
    let mut served = served(content, "");
    assert_eq!(served.listed()["properties"].as_object().unwrap().len(), 1);
    assert!(served.sent(json!({"_any": "<a/><b/>"})).text().contains("\"><a/><b/></n0:it>"));
}

#[test]
fn attribute_groups_nest_and_a_restriction_may_forbid_a_member() {
    let types = r#"<xs:attribute name="tenant" type="xs:string"/>
      <xs:attributeGroup name="Inner"><xs:attribute ref="t:tenant"/><xs:attribute name="draft" type="xs:boolean"/></xs:attributeGroup>
      <xs:attributeGroup name="Outer"><xs:attribute name="rev" type="xs:int" use="required"/><xs:attributeGroup ref="t:Inner"/></xs:attributeGroup>
      <xs:complexType name="Base"><xs:attributeGroup ref="t:Outer"/></xs:complexType>
      <xs:complexType name="V"><xs:complexContent><xs:restriction base="t:Base">
        <xs:attribute name="draft" use="prohibited"/></xs:restriction></xs:complexContent></xs:complexType>"#;
    let mut served = served(&format!(r#"{VALUE}<xs:attributeGroup ref="t:Inner"/>"#), types);
    let arguments = json!({"draft": true, "v": {"tenant": "007", "rev": 2}});
    served.round_trip(arguments, r#"draft="true"><v n0:tenant="007" rev="2">"#);
    assert!(served.refusal(json!({"v": {}})).contains("rev"));
    assert!(served.refusal(json!({"v": {"rev": 2, "draft": true}})).contains("draft"));
}

#[test]
fn a_group_that_holds_itself_blocks_its_tool() {
    for (content, types) in [
        (
            r#"<xs:attributeGroup ref="t:G"/>"#,
            r#"<xs:attributeGroup name="G"><xs:attributeGroup ref="t:G"/></xs:attributeGroup>"#,
        ),
        (
            r#"<xs:group ref="t:G"/>"#,
            r#"<xs:group name="G"><xs:sequence><xs:group ref="t:G"/></xs:sequence></xs:group>"#,
        ),
    ] {
        let project = Project::of_wsdl(&wsdl(content, types));
        assert_eq!(project.status("it"), "blocked");
        project.run("validate").says("defined by itself");
    }
}

#[test]
fn any_member_of_a_substitution_group_stands_for_its_head() {
    let types = r#"<xs:element name="size" type="xs:decimal" abstract="true"/>
      <xs:element name="metres" substitutionGroup="t:size"/>
      <xs:element name="feet" type="xs:int" substitutionGroup="t:size"/>
      <xs:element name="usFeet" substitutionGroup="t:feet"/>"#;
    let mut one = served(r#"<xs:sequence><xs:element ref="t:size"/></xs:sequence>"#, types);
    one.round_trip(json!({"metres": 1.5}), "<n0:metres>1.5<");
    one.round_trip(json!({"usFeet": 3}), "<n0:usFeet>3<");
    for (wrong, why) in [
        (json!({}), "needs one of"),
        (json!({"size": 1}), "size"),
        (json!({"usFeet": 1.5}), "usFeet"),
        (json!({"feet": 1, "metres": 1}), "only one of"),
    ] {
        assert!(one.refusal(wrong).contains(why), "{why}");
    }
    let content = r#"<xs:sequence><xs:element ref="t:size" maxOccurs="3"/></xs:sequence>"#;
    served(content, types).round_trip(
        json!({"_items": [{"feet": 1}, {"metres": 2}, {"feet": 3}]}),
        "1</n0:feet><n0:metres>2</n0:metres><n0:feet>3",
    );
}

/// Groups `G1` to `G{levels}`, each of which is a `kind` of `width` references to the one below.
fn nested(kind: &str, width: usize, levels: usize) -> String {
    let leaf = r#"<xs:group name="G0"><xs:sequence><xs:element name="e" type="xs:int" minOccurs="0"/></xs:sequence></xs:group>"#;
    (1..=levels).fold(leaf.to_owned(), |all, level| {
        let parts = format!(r#"<xs:group ref="t:G{}"/>"#, level - 1).repeat(width);
        format!(r#"{all}<xs:group name="G{level}"><xs:{kind}>{parts}</xs:{kind}></xs:group>"#)
    })
}

#[test]
fn wide_nested_groups_work_up_to_a_limit_and_then_block() {
    let content = r#"<xs:group ref="t:G3"/>"#;
    served(content, &nested("choice", 10, 3)).round_trip(json!({"e": 1}), "\"><e>1</e></n0:it>");
    served(content, &nested("sequence", 10, 3))
        .round_trip(json!({"e": 1, "e_2": 2, "e_3": 3}), "<e>1</e><e>2</e><e>3</e>");
    for (kind, why) in [("sequence", "more than 5000 members"), ("choice", "parts")] {
        let project = Project::of_wsdl(&wsdl(r#"<xs:group ref="t:G12"/>"#, &nested(kind, 10, 12)));
        assert_eq!(project.status("it"), "blocked");
        project.run("validate").says(why);
    }
}

#[test]
fn forms_defaults_and_fixed_values_are_written_as_declared() {
    let content = r#"<xs:all><xs:element name="a" type="xs:int" form="qualified"/>
      <xs:element name="b" type="xs:int" default="5" minOccurs="0"/><xs:element name="c" type="xs:int" fixed="9"/></xs:all>
      <xs:attribute name="d" type="xs:int" form="qualified" use="required" fixed="2"/>"#;
    let mut served = served(content, "");
    let sent = served.sent(json!({"a": 1})).text();
    assert!(sent.contains(r#" n0:d="2"><n0:a>1</n0:a><c>9</c></n0:it>"#), "{sent}");
    assert!(served.refusal(json!({"a": 1, "c": 8})).contains('9'));
}

#[test]
fn an_undeclared_attribute_never_merges_with_a_namesake() {
    let content = r#"<xs:sequence><xs:element name="id" type="xs:int" minOccurs="0"/></xs:sequence><xs:attribute name="n" type="xs:int"/>"#;
    let body = r#"<t:it xmlns:z="urn:z" z:id="i1" z:n="x" n="3"><id>5</id><row z:id="r1" z:password="p-9"><id>4</id><password>p-8</password></row></t:it>"#;
    let answer = Reply::of(200, "text/xml", envelope(body));
    let result = Served::soap(&wsdl(content, ""), vec![answer]).client.call("it", json!({}));
    let row = json!({"@id": "r1", "id": "4", "@password": "[redacted]", "password": "[redacted]"});
    assert_eq!(result["body"], json!({"@id": "i1", "@n": "x", "n": 3, "id": 5, "row": row}));
}

#[test]
fn a_space_that_does_not_break_is_text() {
    let [result] = read("", "", ["<p><b>a</b>&#160;<i>c</i></p>"]);
    assert_eq!(result["p"]["_text"], json!(["", "\u{a0}"]));
}

#[test]
fn the_namespaces_of_the_schema_drafts_are_understood() {
    let old = r#"<p xmlns:i="http://www.w3.org/1999/XMLSchema-instance" xmlns:d="http://www.w3.org/1999/XMLSchema"><a i:type="d:int">4</a><b i:null="1"/></p>"#;
    assert_eq!(read("", "", [old]), [json!({"p": {"a": 4, "b": null}})]);
}
