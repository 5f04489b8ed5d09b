//! A WSDL in several files, and in other encodings than UTF-8.

use serde_json::json;

use crate::support::wsdl::{VALUE, envelope, restriction, wsdl};
use crate::support::{Project, Reply, Served};

const FLAG: &str = "--allow-dir .";

fn schema(attributes: &str, content: &str) -> String {
    format!(
        r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {attributes}>{content}</xs:schema>"#
    )
}

fn include(location: &str) -> String {
    format!(r#"<xs:include schemaLocation="{location}"/>"#)
}

fn project(wsdl: &str, files: &[(&str, String)]) -> Project {
    let project = Project::of_wsdl(wsdl);
    files.iter().for_each(|(name, content)| project.write(name, content));
    project
}

fn allowed(project: Project) -> Served {
    Served::reading(project, FLAG, vec![Reply::Echo])
}

/// The binding in one file, the rest in a second that imports the first again, and `V` in a third.
fn imported() -> Project {
    let import = r#"<xs:import namespace="urn:v" schemaLocation="types/v.xsd"/>"#;
    let whole = wsdl(&VALUE.replace(r#"type="t:V""#, r#"xmlns:v="urn:v" type="v:V""#), import);
    let (start, rest) = whole.split_once("<w:types>").unwrap();
    let (declared, bound) = rest.split_once("<w:binding ").unwrap();
    let importing =
        |location| format!(r#"{start}<w:import namespace="urn:t" location="{location}"/>"#);
    let facets = r#"<xs:maxLength value="3"/><xs:assertion test="true()"/>"#;
    project(
        &format!("{}<w:binding {bound}", importing("parts/port.wsdl")),
        &[
            (
                "parts/port.wsdl",
                format!("{}<w:types>{declared}</w:definitions>", importing("../api.json")),
            ),
            (
                "parts/types/v.xsd",
                schema(r#"targetNamespace="urn:v""#, &restriction("V", "xs:string", facets)),
            ),
        ],
    )
}

#[test]
fn an_import_is_found_from_the_file_that_names_it() {
    let mut served = allowed(imported());
    served.round_trip(json!({"v": "007"}), "<v>007</v>");
    assert!(served.refusal(json!({"v": "0007"})).contains('3'));
}

#[test]
fn an_imported_file_is_cited_swept_and_locked() {
    let project = imported();
    project.ok(&format!("explain it v {FLAG}")).says("parts/port.wsdl:5");
    project.run(&format!("validate --notes {FLAG}")).says("`assertion` is not used");
    project.ok(&format!("approve --name it --as read --reason test {FLAG}"));
    project.ok(&format!("validate --locked {FLAG}"));
    project.write("parts/types/v.xsd", project.read("parts/types/v.xsd") + "\n");
    project.run(&format!("validate --locked {FLAG}")).exits(1).says("v.xsd");
}

#[test]
fn an_import_follows_the_rules_for_references() {
    imported().run("validate").says("parts/port.wsdl").says("--allow-dir");
    for (location, why) in [("v.xsd", "--allow-dir"), ("http://127.0.0.1:9/v.xsd", "vendor-refs")] {
        let files = [("v.xsd", schema("", &restriction("V", "xs:int", "")))];
        let row = project(&wsdl(VALUE, &include(location)), &files).row("it");
        assert!(row["status"] == "blocked" && row["reasons"].to_string().contains(why), "{row}");
        assert_eq!(project(&wsdl("", &include(location)), &files).status("it"), "withheld");
    }
}

#[test]
fn a_schema_without_a_namespace_takes_that_of_each_includer() {
    let common = r#"<xs:include schemaLocation="code.xsd"/>
      <xs:complexType name="V"><xs:sequence><xs:element name="code" type="Code"/></xs:sequence></xs:complexType>"#;
    let content = r#"<xs:sequence xmlns:o="urn:o"><xs:element name="a" type="t:V"/><xs:element name="b" type="o:V"/></xs:sequence>"#;
    let types =
        include("common.xsd") + r#"<xs:import namespace="urn:o" schemaLocation="other.xsd"/>"#;
    let files = [
        ("common.xsd", schema(r#"elementFormDefault="qualified""#, common)),
        ("code.xsd", schema("", &restriction("Code", "xs:int", ""))),
        ("other.xsd", schema(r#"targetNamespace="urn:o""#, &include("common.xsd"))),
    ];
    allowed(project(&wsdl(content, &types), &files)).round_trip(
        json!({"a": {"code": 1}, "b": {"code": 2}}),
        r#"<a><n0:code>1</n0:code></a><b><n1:code xmlns:n1="urn:o">2<"#,
    );
}

#[test]
fn a_redefinition_builds_on_its_original_for_everyone() {
    let element = |name| format!(r#"<xs:element name="{name}" type="xs:int"/>"#);
    let group = |content: String| {
        format!(r#"<xs:group name="G"><xs:sequence>{content}</xs:sequence></xs:group>"#)
    };
    let extended = |file, base, name, more: &str| {
        format!(
            r#"<xs:redefine schemaLocation="{file}"><xs:complexType name="V"><xs:complexContent>
  <xs:extension base="{base}"><xs:sequence>{}</xs:sequence></xs:extension>
</xs:complexContent></xs:complexType>{more}</xs:redefine>"#,
            element(name)
        )
    };
    let first = group(element("a"))
        + r#"<xs:complexType name="V"><xs:sequence><xs:group ref="G"/></xs:sequence></xs:complexType>"#;
    let second =
        extended("1.xsd", "V", "c", &group(format!(r#"<xs:group ref="G"/>{}"#, element("b"))));
    let files = [("1.xsd", schema("", &first)), ("2.xsd", schema("", &second))];
    let document = wsdl(VALUE, &extended("2.xsd", "t:V", "d", ""));
    allowed(project(&document, &files)).round_trip(
        json!({"v": {"a": 1, "b": 2, "c": 3, "d": 4}}),
        "<v><a>1</a><b>2</b><c>3</c><d>4</d></v>",
    );
}

#[test]
fn schemas_may_include_each_other() {
    let linked = |name: &str, next: &str| {
        let member = format!(r#"<xs:element name="to{next}" type="{next}" minOccurs="0"/>"#);
        let includes = include(&format!("./{next}.xsd")) + &include(&format!("{name}.xsd"));
        format!(
            r#"{includes}<xs:complexType name="{name}"><xs:sequence>{member}</xs:sequence></xs:complexType>"#
        )
    };
    for attributes in ["", r#"targetNamespace="urn:t" xmlns="urn:t""#] {
        let files = [
            ("V.xsd", schema(attributes, &linked("V", "W"))),
            ("W.xsd", schema(attributes, &linked("W", "V"))),
        ];
        allowed(project(&wsdl(VALUE, &include("V.xsd")), &files))
            .round_trip(json!({"v": {"toW": {"toV": {}}}}), "<v><toW><toV></toV></toW></v>");
    }
}

fn latin1(text: &str) -> Vec<u8> {
    let declared = format!(r#"<?xml version="1.0" encoding="ISO-8859-1"?>{text}"#);
    declared.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    let declared = format!("\u{FEFF}<?xml version='1.0' encoding='UTF-16'?>{text}");
    declared.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn each_file_and_reply_is_read_in_the_encoding_that_it_declares() {
    let document = wsdl(&VALUE.replace("t:V", "t:Größe"), &include("v.xsd"));
    let types = schema("", &restriction("Größe", "xs:string", r#"<xs:enumeration value="groß"/>"#));
    let answer = envelope("<t:it><v>groß</v></t:it>");
    for (own, included) in [(latin1(&document), utf16(&types)), (utf16(&document), latin1(&types))]
    {
        let project = Project::of_wsdl("");
        project.write("api.json", own);
        project.write("v.xsd", included);
        let replies =
            [latin1(&answer), utf16(&answer)].map(|bytes| Reply::of(200, "text/xml", bytes));
        let mut served = Served::reading(project, FLAG, replies.into());
        served.round_trip(json!({"v": "groß"}), "<v>groß</v>");
        served.round_trip(json!({"v": "groß"}), "<v>groß</v>");
    }
}

#[test]
fn the_standard_namespaces_need_no_schema() {
    let imports = r#"<xs:import namespace="http://www.w3.org/XML/1998/namespace" schemaLocation="http://127.0.0.1:9/xml.xsd"/>
      <xs:import namespace="http://schemas.xmlsoap.org/soap/encoding/" schemaLocation="http://127.0.0.1:9/enc.xsd"/>"#;
    let content = r#"<xs:sequence xmlns:enc="http://schemas.xmlsoap.org/soap/encoding/"><xs:element name="v" type="enc:int"/></xs:sequence>
      <xs:attribute ref="xml:lang"/>"#;
    Served::soap(&wsdl(content, imports), vec![Reply::Echo])
        .round_trip(json!({"v": 1, "lang": "fi"}), r#"xml:lang="fi"><v>1<"#);
}
