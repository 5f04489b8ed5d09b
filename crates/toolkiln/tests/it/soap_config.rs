//! The SOAP headers and arguments that the config fills.

use serde_json::json;

use crate::support::wsdl::{VALUE, reply, restriction, wsdl};
use crate::support::{Project, Reply, Served, TOKEN};

/// An operation with the header `Login`, and with a `pin` and a `home` in its body.
fn project(config: &str) -> Project {
    let types = r#"<xs:complexType name="Home"><xs:sequence><xs:element name="region" type="xs:string" minOccurs="0"/></xs:sequence></xs:complexType>
      <xs:complexType name="Branch"><xs:complexContent><xs:extension base="t:Home"><xs:attribute name="floor" type="xs:int"/></xs:extension></xs:complexContent></xs:complexType>
      <xs:element name="Login"><xs:complexType><xs:sequence><xs:element name="password" type="xs:string"/>
        <xs:element name="homes" type="t:Home" minOccurs="0" maxOccurs="unbounded"/></xs:sequence></xs:complexType></xs:element>"#;
    let content = r#"<xs:sequence><xs:element name="pin" type="xs:int" minOccurs="0"/><xs:element name="home" type="t:Home" minOccurs="0"/></xs:sequence>"#;
    let document = wsdl(content, types)
        .replace(
            "<w:portType",
            r#"<w:message name="h"><w:part name="h" element="t:Login"/></w:message><w:portType"#,
        )
        .replace("<w:input><soap", r#"<w:input><soap:header message="t:h" part="h"/><soap"#);
    let project = Project::of_wsdl(&document);
    project.write("config.yaml", format!("soap: {config}"));
    project
}

#[test]
fn a_misspelt_member_is_refused_before_any_call() {
    for (config, problem, help) in [
        (
            "{headers: {Login: {pasword: x}}}",
            "`soap.headers.Login` has no member `pasword`",
            "did you mean `password`",
        ),
        (
            "{headers: {Login: {password: x, homes: [{regoin: eu}]}}}",
            "Login.homes[0]` has no member",
            "`region`",
        ),
        ("{headers: {Login: {password: {evn: NAME}}}}", "has no member `evn`", "{env: VARIABLE}"),
        (
            "{arguments: {home: {floor: 1}}}",
            "`soap.arguments.home` has no member `floor`",
            "region",
        ),
        ("{arguments: {home: {_type: Brnach}}}", "has no type `Brnach`", "did you mean `Branch`"),
        ("{headers: {Login: {password:hunter2}}}", "has no member `password`", "put a space"),
    ] {
        for command in ["validate", "serve --mock"] {
            let ran = project(config).run(command).exits(2).says(problem).says(help);
            assert!(!ran.err.contains("hunter2"), "{}", ran.err);
        }
    }
}

#[test]
fn a_value_of_the_wrong_shape_is_refused_before_any_call() {
    for (config, problem) in [
        ("{headers: {Login: {env: NAME}}}", "`soap.headers.Login` must be an object"),
        ("{headers: {Login: {homes: []}}}", "needs the member `password`"),
        ("{headers: {Login: {password: x, homes: {region: eu}}}}", "homes` must be a list"),
        ("{arguments: {pin: [1]}}", "cannot be a list"),
        ("{arguments: {home: {_type: {env: NAME}}}}", "write one of Home, Branch"),
    ] {
        project(config).run("validate").exits(2).says(problem);
    }
}

#[test]
fn a_value_that_is_no_variable_name_is_refused_unshown() {
    let ran = project("{headers: {Login: {password: {env: 'hunter 2'}}}}").run("validate").exits(2);
    assert!(!ran.err.contains("hunter"), "{}", ran.err);
}

#[test]
fn a_variable_at_any_depth_is_listed_sent_and_hidden() {
    let config = "{headers: {Login: {password: written-secret, homes: [{_type: Branch, floor: 2, region: {env: TOOLKILN_TEST_TOKEN}}]}}}";
    project(config).ok("inspect").says("TOOLKILN_TEST_TOKEN (set)");
    let quoting = reply(&format!("<home><region>{TOKEN} written-secret</region></home>"));
    let mut served = Served::reading(project(config), "", vec![quoting]);
    let result = served.client.call("it", json!({})).to_string();
    assert!(!result.contains(TOKEN) && !result.contains("written-secret"), "{result}");
    let sent = served.api.take()[0].text();
    let homes = format!(r#"<homes xsi:type="n0:Branch" floor="2"><region>{TOKEN}<"#);
    assert!(sent.contains(&format!("<password>written-secret</password>{homes}")), "{sent}");
}

#[test]
fn a_secret_that_is_no_string_is_still_sent_and_masked() {
    let mut project = project("{arguments: {pin: {env: PIN}}}");
    project.env.push(("PIN", "90210".into()));
    project.ok("approve --name it --as read --reason test");
    project.ok("call it --dry-run --base-url http://127.0.0.1:9").says("<pin>[credential]<");
    project.ok("call it --mock");
    let sent = Served::reading(project, "", vec![Reply::Echo]).sent(json!({})).text();
    assert!(sent.contains("<pin>90210</pin>"), "{sent}");
}

#[test]
fn the_text_of_a_variable_is_held_to_its_type_unshown() {
    let listed = restriction("V", "xs:int", r#"<xs:enumeration value="7"/>"#);
    for (of, good, problem) in [("xs:boolean", "1", "of type boolean"), ("t:V", "07", "one of [7]")]
    {
        let mut project = Project::of_wsdl(&wsdl(&VALUE.replace("t:V", of), &listed));
        project.write("config.yaml", "soap: {arguments: {v: {env: V}}}");
        project.ok("approve --name it --as read --reason test");
        let call = "call it --dry-run --base-url http://127.0.0.1:9";
        project.env = vec![("V", good.into())];
        project.ok(call);
        project.env = vec![("V", "90210".into())];
        let ran = project.run(call).exits(1).says(problem);
        assert!(!(ran.out + &ran.err).contains("90210"));
    }
}
