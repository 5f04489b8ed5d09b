//! SOAP services: classification, envelopes, credentials and replies.

use serde_json::{Value, json};

use crate::support::{Project, Reply, Request, TOKEN, Upstream, own_arguments};

const LEDGER: &str = include_str!("../../../../examples/ledger/ledger.wsdl");
const ACCOUNT: &str = r#"<GetAccountResponse xmlns="urn:ledger"><number>00420</number><entries>7</entries>
  <closed xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/></GetAccountResponse>"#;

fn envelope(body: &str) -> String {
    format!(
        r#"<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body>{body}</e:Body></e:Envelope>"#
    )
}

fn ledger(wsdl: &str, config: &str) -> Project {
    let project = Project::of_wsdl(wsdl);
    project.write("config.yaml", config);
    project.ok("accept --kind risk");
    project
}

fn get_account(project: &Project, reply: &str) -> (Value, Request) {
    let api = Upstream::new(vec![Reply::of(200, "text/xml", reply)]);
    let result = project.serve(&api).call("get_account", json!({"number": "00420"}));
    (result, api.take().pop().unwrap())
}

fn with_policy(assertions: &str) -> String {
    let binding = r#"<binding name="Soap11" type="l:Ledger">"#;
    let policy =
        format!(r#"{binding}<Policy xmlns="http://www.w3.org/ns/ws-policy">{assertions}</Policy>"#);
    LEDGER.replace(binding, &policy)
}

#[test]
fn nothing_runs_until_it_is_classified_and_a_class_lapses_with_its_tool() {
    let project = Project::of_wsdl(LEDGER);
    let states = || {
        ["get_account", "pay_invoice"].map(|name| {
            let row = project.row(name);
            format!("{} {}", row["risk"].as_str().unwrap(), row["status"].as_str().unwrap())
        })
    };
    assert_eq!(states(), ["unknown withheld", "unknown withheld"]);
    project.ok("accept --kind risk");
    assert_eq!(states(), ["read enabled", "financial withheld"]);
    project.ok("approve --risk financial --anonymous");
    assert_eq!(states(), ["read enabled", "financial confirm"]);
    project.write("api.json", LEDGER.replace("urn:get", "urn:close"));
    assert_eq!(states(), ["unknown withheld", "financial confirm"]);
    project.run("diff").exits(1).says(r#"~ soap.action: "urn:get" -> "urn:close""#);
}

#[test]
fn a_class_outlasts_an_edit_and_no_proposal_is_below_it() {
    let project = ledger(LEDGER, "{}");
    project.ok("edit --name get_account --max-length number=9");
    project.ok("edit --name pay_invoice --max amount._text=100");
    assert_eq!(project.status("get_account"), "enabled");
    project.ok("approve --risk financial --anonymous");
    project.ok("edit --name pay_invoice --reset");
    assert_eq!(project.status("pay_invoice"), "withheld");
    project.ok("approve --name get_account --as privileged --reason private");
    project.write("api.json", LEDGER.replace("Shows an", "Shows one"));
    project.ok("accept --kind risk");
    let row = project.row("get_account");
    assert_eq!([&row["risk"], &row["status"]], ["privileged", "withheld"]);
}

#[test]
fn a_body_argument_from_the_config_is_sent_and_never_shown() {
    let project = ledger(LEDGER, "soap: {arguments: {number: {env: TOOLKILN_TEST_TOKEN}}}");
    let api = Upstream::new(vec![Reply::Echo]);
    let mut client = project.serve(&api);
    let seen = format!("{} {:?}", client.call("get_account", json!({})), client.tools());
    assert!(api.take()[0].text().contains(TOKEN) && !seen.contains(TOKEN), "{seen}");
    project.ok("call get_account --dry-run").says("number>[credential]<");
    project.ok("call get_account --mock");
    project.ok("inspect").says("TOOLKILN_TEST_TOKEN (set)");
    project.write("config.yaml", "soap: {headers: {Sesion: {password: x}}}");
    project.run("validate").exits(2).says("did you mean `Session`");
}

#[test]
fn no_session_or_digest_comes_back_in_a_header_or_a_fault() {
    let project = ledger(LEDGER, "{}");
    let headers =
        "<e:Header><Auth><sessionId>s-new</sessionId></Auth><Left>5</Left></e:Header><e:Body>";
    let (result, _) = get_account(&project, &envelope(ACCOUNT).replace("<e:Body>", headers));
    assert_eq!(result["soap_headers"], json!({"Auth": "[redacted]", "Left": "5"}));
    let quoting = "<e:Fault><faultstring><![CDATA[<w:Password Type='d'>rqrZT5</w:Password>]]></faultstring></e:Fault>";
    let (result, _) = get_account(&project, &envelope(quoting));
    assert_eq!(result["body"]["reason"], "<w:Password Type='d'>[redacted]</w:Password>");
}

#[test]
fn an_empty_reply_is_no_result() {
    assert_eq!(get_account(&ledger(LEDGER, "{}"), "").0["error"], "upstream_error");
}

#[test]
fn a_reply_is_typed_by_its_schema_and_kept_where_it_departs() {
    let project = ledger(LEDGER, "{}");
    let (result, request) = get_account(&project, &envelope(ACCOUNT));
    assert_eq!(result["body"], json!({"number": "00420", "entries": [7], "closed": null}));
    assert_eq!(request.header("soapaction"), Some("\"urn:get\""));
    let departing = ACCOUNT
        .replace("<entries>7</entries>", r#"<entries>many</entries><new xsi:nil="0">1</new>"#);
    let (result, _) = get_account(&project, &envelope(&departing));
    assert_eq!(
        [&result["body"]["entries"], &result["body"]["new"]],
        [&json!(["many"]), &json!("1")]
    );
}

#[test]
fn a_fault_under_200_is_an_error_and_a_dtd_is_refused() {
    let project = ledger(LEDGER, "{}");
    let fault = "<e:Fault><faultcode>e:Client</faultcode><faultstring>No such account</faultstring><detail><id>9</id></detail></e:Fault>";
    let (result, _) = get_account(&project, &envelope(fault));
    let expected = json!({"code": "Client", "reason": "No such account", "detail": {"id": "9"}});
    assert_eq!(
        [&result["error"], &result["body"]],
        [&json!("upstream_error"), &expected],
        "{result}"
    );
    let with_entity = envelope(&ACCOUNT.replace("00420", "&x;"));
    let (result, _) =
        get_account(&project, &format!("<!DOCTYPE e [<!ENTITY x 'boom'>]>{with_entity}"));
    assert!(
        result["message"].as_str().unwrap().contains("DTD") && result.get("body").is_none(),
        "{result}"
    );
}

#[test]
fn a_chosen_port_speaks_its_own_version() {
    let (_, request) = get_account(&ledger(LEDGER, "soap: {port: New}"), &envelope(ACCOUNT));
    let content_type = "application/soap+xml; charset=utf-8; action=\"urn:get\"";
    assert_eq!(
        [request.header("content-type"), request.header("soapaction")],
        [Some(content_type), None]
    );
    assert!(request.text().contains("http://www.w3.org/2003/05/soap-envelope"));
    Project::of_wsdl(LEDGER).run("inspect --port Nev").exits(2).says("did you mean `New`");
}

#[test]
fn a_password_header_comes_from_the_config_and_never_reaches_the_model() {
    let project =
        ledger(LEDGER, "soap: {headers: {Session: {password: {env: TOOLKILN_TEST_TOKEN}}}}");
    let (result, request) = get_account(&project, &envelope(&ACCOUNT.replace("00420", TOKEN)));
    assert!(request.text().contains(&format!("password>{TOKEN}</")), "{}", request.text());
    assert!(!result.to_string().contains(TOKEN), "{result}");
    let tools = ledger(LEDGER, "{}").serve(&Upstream::ok()).tools();
    assert_eq!(own_arguments(&tools[0]), json!({"number": {"type": "string"}}));
}

#[test]
fn a_username_token_has_a_timestamp_and_a_digest_hides_the_password() {
    let hashing = with_policy("<UsernameToken><HashPassword/></UsernameToken>");
    for (wsdl, digest, kind) in [
        (LEDGER, false, "#PasswordText"),
        (LEDGER, true, "#PasswordDigest"),
        (&hashing, false, "#PasswordDigest"),
    ] {
        let auth = format!(
            "auth: {{type: username_token, username_env: NAME, password_env: TOOLKILN_TEST_TOKEN, digest: {digest}}}"
        );
        let mut project = ledger(wsdl, &auth);
        project.env.push(("NAME", "a:&b".into()));
        let sent = get_account(&project, &envelope(ACCOUNT)).1.text();
        assert!(
            [kind, "Username>a:&amp;b<", "<wsu:Expires>"].iter().all(|part| sent.contains(part)),
            "{sent}"
        );
        assert_eq!(sent.contains(TOKEN), kind == "#PasswordText");
    }
}

#[test]
fn a_policy_is_met_or_named() {
    let addressed = ledger(&with_policy("<UsingAddressing/>"), "{}");
    let sent = get_account(&addressed, &envelope(ACCOUNT)).1.text();
    assert!(
        [">urn:get</wsa:Action>", "urn:uuid:", "/base</wsa:To>"]
            .iter()
            .all(|part| sent.contains(part)),
        "{sent}"
    );
    Project::of_wsdl(&with_policy("<SignedParts/>"))
        .run("validate --port Old")
        .says("demands a signature");
}

#[test]
fn a_derived_type_is_named_and_bytes_go_as_an_attachment_when_asked() {
    let project = ledger(LEDGER, "soap: {mtom: true}");
    project.ok("approve --name pay_invoice --anonymous");
    let api = Upstream::new(vec![Reply::of(202, "text/plain", "")]);
    let arguments = json!({
        "scan": {"base64": "AP8A"},
        "amount": {"_text": "12345678901234567890.10", "currency": "EUR"},
        "payee": {"taxNumber": "7", "name": "A", "_type": "Company"},
    });
    let result = project.serve(&api).call("pay_invoice", arguments);
    assert_eq!(result["status"], 202, "{result}");
    let request = api.take().remove(0);
    assert!(request.header("content-type").unwrap().starts_with("multipart/related"));
    assert!(request.body.windows(5).any(|bytes| bytes == b"\n\0\xff\0\r"));
    let sent = request.text();
    let in_order = [
        ":Company\"",
        "name>A<",
        "taxNumber>7<",
        "currency=\"EUR\">12345678901234567890.10<",
        "Include ",
    ];
    let places =
        in_order.map(|part| sent.find(part).unwrap_or_else(|| panic!("no {part} in {sent}")));
    assert!(places.is_sorted(), "{sent}");
}

#[test]
fn a_port_with_tls_is_preferred_and_then_soap_1_1() {
    let plain = LEDGER.replace("https://ledger.example.com/v1", "http://ledger.example.com/v1");
    for (wsdl, address) in [(LEDGER, "ledger.example.com/v1"), (&plain, "ledger.example.com/v2")] {
        ledger(wsdl, "{}").ok("explain get_account").says(address);
    }
}

#[test]
fn what_cannot_be_sent_blocks_only_its_own_operation() {
    let project = ledger(&LEDGER.replace(r#"type="l:Money""#, r#"type="l:Gone""#), "{}");
    assert_eq!(project.status("get_account"), "enabled");
    let row = project.row("pay_invoice");
    assert!(row["status"] == "blocked" && row["reasons"].to_string().contains("l:Gone"), "{row}");
}

#[test]
fn a_fault_keeps_its_headers_but_not_their_secrets() {
    let answer = r#"<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/">
        <e:Header><Quota><left>0</left></Quota><Renewed><sessionId>s-991</sessionId></Renewed></e:Header>
        <e:Body><e:Fault><faultcode>e:Client</faultcode><faultstring>No</faultstring></e:Fault></e:Body></e:Envelope>"#;
    let (error, _) = get_account(&ledger(LEDGER, "{}"), answer);
    assert_eq!(
        error["soap_headers"],
        json!({"Quota": {"left": "0"}, "Renewed": "[redacted]"}),
        "{error}"
    );
}
