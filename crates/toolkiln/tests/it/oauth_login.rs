//! `login` and `logout`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Stdio};

use base64::Engine as _;
use serde_json::json;
use toolkiln::base::Digest;

use crate::support::oauth::{Secured, each, fields, fine, granted};
use crate::support::{Ran, Reply, Upstream};

pub(crate) const LOGIN: &str = "grant: login, authorization_url: 'PROVIDER/auth', \
    device_authorization_url: 'PROVIDER/device', revocation_url: 'PROVIDER/revoke'";

/// A `login` that has printed its URL.
struct Waiting {
    process: Child,
    said: BufReader<ChildStderr>,
    asked: HashMap<String, String>,
}

impl Waiting {
    fn start(it: &Secured) -> Self {
        let mut command = it.project.command("login");
        let mut process = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(process.stderr.take().unwrap());
        let line = said.by_ref().lines().map(Result::unwrap).find(|it| it.contains("/auth?"));
        Self { process, said, asked: fields(line.unwrap().split_once('?').unwrap().1) }
    }

    fn visit(&self, query: &str) -> String {
        let url = url::Url::parse(&self.asked["redirect_uri"]).unwrap();
        let mut stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
        write!(stream, "GET {}?{query} HTTP/1.0\r\n\r\n", url.path()).unwrap();
        std::io::read_to_string(stream).unwrap()
    }

    fn finish(mut self, query: &str) -> Ran {
        let out = self.visit(&format!("{query}&state={}", self.asked["state"]));
        let err = std::io::read_to_string(self.said).unwrap();
        Ran { code: self.process.wait().unwrap().code().unwrap(), out, err }
    }
}

pub(crate) fn device() -> Reply {
    let code = json!({"device_code": "device-1", "user_code": "AB\u{1b}CD", "verification_uri": "https://id.example.com/d", "expires_in": 600, "interval": 0});
    Reply::json(200, code)
}

#[test]
fn a_browser_login_proves_its_verifier_and_lasts_until_logout() {
    let tokens = vec![granted("access-1", 3600, Some("refresh-1")), Reply::json(200, "")];
    let it = Secured::new(LOGIN, tokens, fine());
    it.project.ok("inspect").says("needs no variable").says("toolkiln login api.json --config");
    it.list().exits(1).says("missing_credential").says("toolkiln login");
    let login = Waiting::start(&it);
    let asked = login.asked.clone();
    assert_eq!([&asked["scope"], &asked["code_challenge_method"]], ["notes:read", "S256"]);
    assert!(login.visit("code=forged&state=guess").contains(" 400 "));
    assert!(login.visit("code=forged").contains(" 400 "));
    let ran = login.finish("code=code-1").exits(0).says("You are logged in");
    assert!(!format!("{ran:?}").contains("access-1"));

    let sent = it.provider.take();
    assert_eq!(each(&sent, "code"), ["code-1"]);
    assert_eq!(each(&sent, "redirect_uri"), [asked["redirect_uri"].clone()]);
    let challenge =
        base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(&asked["code_challenge"]);
    let challenge: String = challenge.unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(Digest::of(&each(&sent, "code_verifier")[0]).short(64), challenge);

    let mut client = it.project.serve(&it.api);
    assert_eq!(client.call("list_notes", json!({}))["status"], 200);
    assert_eq!(it.shown(), ["Bearer access-1"]);
    it.project.ok("logout").says("the provider revoked");
    assert_eq!(each(&it.provider.take(), "token"), ["refresh-1"]);
    assert_eq!(client.call("list_notes", json!({}))["error"], "missing_credential");
    it.project.ok("logout").says("Nobody was logged in");
}

#[test]
fn a_refusal_or_another_issuer_ends_a_login_with_no_token_request() {
    let it = Secured::new(LOGIN, fine(), fine());
    Waiting::start(&it).finish("error=access_denied").exits(1).says("`access_denied`");
    Waiting::start(&it).finish("code=c&error=server_error").exits(1).says("`server_error`");
    let keys = format!("{LOGIN}, scopes: [a], issuer: 'PROVIDER'");
    let it = Secured::new(&keys, fine(), fine());
    Waiting::start(&it).finish("code=c&iss=https://id.example.com").exits(1).says("another issuer");
    assert!(it.provider.take().is_empty());
}

#[test]
fn an_issuer_that_promises_to_name_itself_must_do_so_to_the_letter() {
    for (promises, iss, code) in
        [(true, "", 1), (true, "&iss=ISSUER/", 1), (true, "&iss=ISSUER", 0), (false, "", 0)]
    {
        let issuer = Upstream::knowing_its_url(|url| {
            let metadata =
                json!({"issuer": url, "authorization_response_iss_parameter_supported": promises});
            vec![Reply::json(200, metadata)]
        });
        let keys = format!("{LOGIN}, issuer: '{}'", issuer.url);
        let it = Secured::new(&keys, vec![granted("access-1", 3600, None)], fine());
        Waiting::start(&it)
            .finish(&format!("code=c{iss}").replace("ISSUER", &issuer.url))
            .exits(code);
        assert_eq!(it.provider.take().len(), usize::from(code == 0));
    }
}

#[test]
fn a_device_login_polls_refreshes_and_says_when_it_is_over() {
    let tokens = vec![
        device(),
        Reply::json(400, json!({"error": "authorization_pending"})),
        granted("access-1", 3600, Some("refresh-1")),
        granted("access-2", 0, Some("refresh-2")),
        Reply::json(400, json!({"error": "invalid_grant"})),
    ];
    let it = Secured::new(LOGIN, tokens, vec![Reply::json(401, "{}"), Reply::json(200, "{}")]);
    assert!(!it.project.ok("login --device").says("enter the code AB").err.contains('\u{1b}'));
    assert_eq!(each(&it.provider.take(), "device_code"), ["", "device-1", "device-1"]);
    it.list().exits(0);
    assert_eq!(it.shown(), ["Bearer access-1", "Bearer access-2"]);
    it.list().exits(1).says("was revoked").says("toolkiln login");
    it.list().exits(1).says("toolkiln login");
    assert_eq!(each(&it.provider.take(), "refresh_token"), ["refresh-1", "refresh-2"]);
}

#[test]
fn a_login_serves_its_own_scopes_provider_and_profile_only() {
    let it = Secured::new(LOGIN, vec![device(), granted("access-1", 3600, None)], fine());
    it.project.ok("serve --out out");
    Ran::of(&mut it.project.bare("login out --device")).exits(0).says("no refresh token");
    it.list().exits(0);
    it.project.ok("approve --name create_note --unattended");
    let write = it.project.run(r#"call create_note --args '{"body":{}}'"#);
    write.exits(1).says("did not ask for the scope `notes:write`");
    let config = it.project.read("config.yaml");
    for (old, new) in [("/token", "/other"), ("grant:", "profile: second, grant:")] {
        it.project.write("config.yaml", config.replace(old, new));
        it.list().exits(1).says("nobody is logged in");
    }
    assert_eq!(it.shown().len(), 1);
}

#[test]
fn a_token_file_is_read_as_editors_save_it_and_a_damaged_one_is_not_quoted() {
    let it = Secured::new(LOGIN, vec![device(), granted("access-1", 3600, None)], fine());
    it.project.ok("login --device");
    let files = it.project.files("state/tokens");
    let (name, text) = files.iter().find(|(name, _)| name.ends_with(".json")).unwrap();
    let (name, saved) =
        (format!("state/tokens/{name}"), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    for bytes in
        [saved.clone().into_bytes(), saved.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        it.project.write(&name, bytes);
        it.list().exits(0);
    }
    it.project.write(&name, r#"{"version": 1, "access": "access-1"}"#);
    assert!(!it.list().exits(1).says("it is damaged").out.contains("access-1"));
    it.project.ok("logout").says("was not revoked");
    it.list().exits(1).says("nobody is logged in");
    it.configure("");
    it.project.run("login").exits(2).says("no login is configured");
}
