//! OAuth grants that need no person, and certificates. `scripts/check-oauth` has a real provider and real TLS.

use std::process::Stdio;

use serde_json::json;

use crate::support::oauth::{SECRET, Secured, each, fine, granted};
use crate::support::{Client, Era, Person, Project, Ran, Reply, Upstream, single};

const CLIENT: &str = "grant: client_credentials, client_secret_env: CLIENT_SECRET";

fn two_tokens() -> Vec<Reply> {
    vec![granted("access-1", 3600, None), granted("access-2", 3600, None)]
}

fn create() -> serde_json::Value {
    json!({"body": {"text": "a"}})
}

#[test]
fn one_token_with_the_scopes_of_runnable_tools_serves_every_waiting_call() {
    let echo = vec![Reply::json(200, json!({"seen": "it was access-1"}))];
    let it = Secured::new(CLIENT, two_tokens(), echo);
    it.project.ok("approve --name create_note");
    let mut client = it.project.serve(&it.api);
    (0..20).for_each(|_| _ = client.begin("tools/call", json!({"name": "list_notes"})));
    for _ in 0..20 {
        let reply = client.receive().to_string();
        assert!(reply.contains("it was [redacted]"), "{reply}");
    }
    assert_eq!(it.shown(), ["Bearer access-1"; 20]);
    let asked = it.provider.take();
    assert_eq!(each(&asked, "scope"), ["notes:read notes:write"]);
    assert_eq!(each(&asked, "grant_type"), ["client_credentials"]);
    let pair = "Basic YWdlbnQ6bWFkZS11cCUyRmNsaWVudCUyQnNlY3JldA==";
    assert_eq!(asked[0].header("authorization"), Some(pair));
}

#[test]
fn the_config_can_name_scopes_parameters_and_the_place_of_the_secret() {
    let more = "client_auth: body, scopes: [b], extra_scopes: [a], parameters: {audience: shop}";
    let it = Secured::new(&format!("{CLIENT}, {more}"), two_tokens(), fine());
    it.list().exits(0);
    let asked = it.provider.take();
    let sent = ["scope", "audience", "client_secret"].map(|name| each(&asked, name).remove(0));
    assert_eq!(sent, ["a b", "shop", SECRET]);
    assert_eq!(asked[0].header("authorization"), None);
}

#[test]
fn a_401_drops_the_token_and_repeats_only_a_read() {
    let refusal = Reply::json(401, json!({"seen": "access-1 access-2"}));
    let tokens = (1..=4).map(|n| granted(&format!("access-{n}"), 3600, None)).collect();
    let replies = vec![refusal.clone(), refusal.clone(), refusal, Reply::json(200, "{}")];
    let it = Secured::new(CLIENT, tokens, replies);
    it.project.ok("approve --name create_note");
    let mut client = it.project.serve(&it.api);
    let read = client.call("list_notes", json!({}));
    assert_eq!(read["body"]["seen"], "[redacted] [redacted]", "{read}");
    assert_eq!(it.shown(), ["Bearer access-1", "Bearer access-2"]);
    assert_eq!(client.call("create_note", create())["status"], 401);
    assert_eq!(it.shown(), ["Bearer access-3"]);
    assert_eq!(client.call("create_note", create())["status"], 200);
    assert_eq!(it.shown(), ["Bearer access-4"]);
}

#[test]
fn a_mock_a_dry_run_and_wrong_arguments_fetch_no_token() {
    let it = Secured::new(CLIENT, two_tokens(), fine());
    it.project.ok("call list_notes --mock");
    it.project.ok("call list_notes --dry-run").says("[credential]");
    it.project.run(r#"call list_notes --args '{"x":1}'"#).exits(1).says("invalid_arguments");
    assert!(it.provider.take().is_empty() && it.api.take().is_empty());
}

#[test]
fn a_failed_fetch_spends_neither_a_confirmation_nor_a_budget() {
    let it = Secured::new(CLIENT, two_tokens(), fine());
    let down = Upstream::new(vec![Reply::of(503, "text/html", "down")]);
    let serve = |url: &str| {
        let auth = format!("auth: {{type: oauth2, client_id: a, token_url: '{url}', {CLIENT}}}");
        it.configure(&format!("{auth}\nbudgets: {{write: {{per_day: 1}}}}"));
        Client::start(it.project.command("serve"), Era::Modern, Person::Accepts)
    };
    it.project.ok("approve --name create_note");
    let call = json!({"name": "create_note", "arguments": create()});
    let mut client = serve("PROVIDER");
    let question = client.request("tools/call", call.clone());
    let confirmed = client.answered(call, &question);

    let failed = serve(&down.url).request("tools/call", confirmed.clone()).to_string();
    assert!(failed.contains("status 503") && failed.contains("Nothing was sent"), "{failed}");
    assert!(it.api.take().is_empty());
    let done = serve("PROVIDER").request("tools/call", confirmed);
    assert_eq!(it.shown(), ["Bearer access-2"], "{done}");
}

#[test]
fn a_failed_fetch_leaves_a_read_its_budget() {
    let it = Secured::new("", two_tokens(), fine());
    let down = Upstream::new(vec![Reply::json(503, "{}")]);
    let point_at = |url: &str| {
        let auth = format!("auth: {{type: oauth2, client_id: a, token_url: '{url}', {CLIENT}}}");
        it.configure(&format!("{auth}\nbudgets: {{read: {{per_day: 1}}}}"));
    };
    point_at(&down.url);
    let mut client = it.project.serve(&it.api);
    assert_eq!(client.call("list_notes", json!({}))["error"], "upstream_error");
    point_at("PROVIDER");
    assert_eq!(client.call("list_notes", json!({}))["status"], 200);
    assert_eq!(client.call("list_notes", json!({}))["error"], "rate_limited");
}

#[test]
fn providers_that_bend_the_standard_work_and_broken_ones_leak_nothing() {
    let elsewhere = Upstream::ok();
    let echo = format!("no {SECRET} or made-up%2Fclient%2Bsecret");
    for (answer, said) in [
        (Reply::json(200, json!({"access_token": "abcd", "expires_in": "60", "scope": ["a"]})), ""),
        (Reply::of(201, "text/plain", r#"{"access_token":"abcd","expires_in":1e300}"#), ""),
        (
            Reply::json(200, json!({"error": "bad_client", "error_description": echo})),
            "`bad_client`: no [redacted] or [redacted]",
        ),
        (Reply::json(200, json!({"access_token": [SECRET]})), "not what OAuth prescribes"),
        (Reply::json(200, json!({"access_token": "a\r\nX: y"})), "no bearer token"),
        (Reply::json(200, json!({"access_token": "a", "token_type": "DPoP"})), "no bearer token"),
        (Reply::json(307, "").with(&format!("location: {}", elsewhere.url)), "status 307"),
        (Reply::json(429, json!({"error": "too_many_requests"})), "Call again later"),
        (Reply::Endless, "larger than the limit"),
    ] {
        let it = Secured::new(CLIENT, vec![answer], fine());
        let ran = it.list().exits(i32::from(!said.is_empty())).says(said);
        assert_eq!(it.shown().len(), usize::from(said.is_empty()));
        assert!(!ran.out.contains(SECRET));
    }
    assert!(elsewhere.take().is_empty());
}

#[test]
fn processes_share_one_refresh_and_keep_the_rotated_token() {
    let tokens = vec![
        granted("access-1", 0, Some("refresh-1")),
        granted("access-2", 0, None),
        granted("access-3", 3600, Some("refresh-3")),
    ];
    let mut it = Secured::new("grant: refresh_token, refresh_token_env: SEED", tokens, fine());
    it.list().exits(1).says("the variable SEED is not set");
    it.project.env.push(("SEED", "refresh-0".into()));
    (0..2).for_each(|_| _ = it.list().exits(0));
    let start = |_| it.project.command("call list_notes").stdout(Stdio::null()).spawn().unwrap();
    let processes: Vec<_> = (0..6).map(start).collect();
    processes.into_iter().for_each(|mut process| assert!(process.wait().unwrap().success()));
    assert_eq!(each(&it.provider.take(), "refresh_token"), ["refresh-0", "refresh-1", "refresh-1"]);
    assert_eq!(it.shown()[2..], ["Bearer access-3"; 6]);
    assert!(it.project.files("state/tokens").values().any(|text| text.contains("refresh-3")));
    #[cfg(unix)]
    for name in it.project.files("state/tokens").into_keys().chain([String::new()]) {
        use std::os::unix::fs::PermissionsExt as _;
        let file = it.project.path("state/tokens").join(name).metadata().unwrap();
        assert_eq!(file.permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_config_that_cannot_be_right_is_refused() {
    let it = Secured::new(CLIENT, two_tokens(), fine());
    let client = "type: oauth2, client_id: a, grant: login";
    let whole = format!("{client}, issuer: 'PROVIDER'");
    for (auth, said) in [
        (client.to_owned(), "add `token_url: https://id.example.com/token`"),
        (format!("oauth: {{{client}}}"), "add `token_url: https://id.example.com/token`"),
        (format!("{client}, token_url: 'http://id.example.com'"), "must be https"),
        (format!("{client}, token_url: 'https://a:hunter2@id.example.com'"), "must not hold"),
        (format!("{whole}, client_secret: hunter2"), "client_secret_env"),
        (format!("{whole}, parameters: {{client_secret: hunter2}}"), "is a secret"),
        (format!("{whole}, parameters: {{state: x}}"), "sets the parameter `state` itself"),
        (format!("{whole}, redirect_uri: 'http://0.0.0.0:80/'"), "must be on loopback"),
        (format!("{whole}, redirect_uri: 'http://127.0.0.1/#a'"), "has no fragment"),
        (format!("{whole}, token_env: A"), "cannot go with"),
        (format!("{whole}, refresh_token_env: A"), "go together"),
        ("type: oauth2".to_owned(), "give `token_env`, or a `grant`"),
        ("type: caller_header, header: AUTHORIZATION".to_owned(), "never sent on"),
        ("type: caller_header, header: Cookie".to_owned(), "never sent on"),
        ("type: caller_header, header: Mcp-Session-Id".to_owned(), "never sent on"),
    ] {
        it.configure(&format!("auth: {{{auth}}}"));
        assert!(!it.list().exits(2).says(said).err.contains("hunter2"));
    }
    assert!(it.provider.take().is_empty());
}

#[test]
fn metadata_of_another_issuer_gets_no_secret() {
    let it = Secured::new(CLIENT, two_tokens(), fine());
    let token_url = format!("{}/token", it.provider.url);
    let metadata = json!({"issuer": "https://id.example.com", "token_endpoint": token_url});
    let issuer = Upstream::new(vec![Reply::json(404, "{}"), Reply::json(200, metadata)]);
    it.configure(&format!(
        "auth: {{type: oauth2, client_id: a, issuer: '{}', {CLIENT}}}",
        issuer.url
    ));
    it.list().exits(1).says("is of another issuer");
    let targets: Vec<_> = issuer.take().into_iter().map(|request| request.target).collect();
    let wanted =
        ["/.well-known/openid-configuration", "/.well-known/oauth-authorization-server/base"];
    assert_eq!(targets, wanted);
    assert!(it.provider.take().is_empty());
}

#[test]
fn metadata_is_found_in_each_place_that_a_standard_gives_it_and_in_no_error_page() {
    for misses in 0..3 {
        let it = Secured::new(CLIENT, two_tokens(), fine());
        let issuer = Upstream::knowing_its_url(|url| {
            let miss = Reply::json(404, json!({"issuer": url}));
            let found = Reply::json(200, json!({"issuer": url, "token_endpoint": it.provider.url}));
            [vec![miss; misses], vec![found]].concat()
        });
        let url = &issuer.url;
        it.configure(&format!("auth: {{type: oauth2, client_id: a, issuer: '{url}', {CLIENT}}}"));
        it.list().exits(0);
        let places = [
            "/.well-known/openid-configuration",
            "/.well-known/oauth-authorization-server/base",
            "/.well-known/openid-configuration/base",
        ];
        assert_eq!(issuer.take().pop().unwrap().target, places[misses]);
    }
}

#[test]
fn no_approval_lapses_and_a_project_gets_neither_secret_nor_path() {
    let it = Secured::new(CLIENT, two_tokens(), fine());
    let config = it.project.read("config.yaml");
    it.configure("");
    it.project.ok("approve --name create_note");
    it.project.write("config.yaml", config + "tls: {ca: private-ca.pem, client_cert: {env: CERT}}");
    assert_eq!(it.project.status("create_note"), "confirm");
    it.project.ok("serve --out out");
    let files = it.project.files("out");
    assert!(files.values().all(|text| !text.contains(SECRET) && !text.contains("private-ca.pem")));
    for name in ["CLIENT_SECRET", "TOOLKILN_TEST_TLS_CA", "CERT"] {
        assert!(files[".env.example"].contains(&format!("\n{name}=\n")), "{name}");
    }
    let mut client = Client::start(it.project.bare("serve out"), Era::Legacy, Person::Accepts);
    assert_eq!(client.call("create_note", create())["status"], 200);
    assert_eq!(each(&it.provider.take(), "scope"), ["notes:read notes:write"]);
    assert_eq!(it.shown(), ["Bearer access-1"]);
}

#[test]
fn a_certificate_that_cannot_be_loaded_is_named_before_anyone_is_asked() {
    let (mut project, api) = (Project::new(&single("POST /a", json!({}))), Upstream::ok());
    project.env.push(("KEY", "c2VjcmV0LWtleQ".into()));
    project.write("empty.pem", "nothing");
    project.ok("approve --name it --anonymous");
    let call = format!("call it --base-url {}", api.url.replace("http:", "https:"));
    for (tls, code, said) in [
        ("ca: gone.pem", 1, "`tls.ca`: cannot read `gone.pem`"),
        ("ca: empty.pem", 1, "holds no PEM certificate"),
        ("ca: {env: UNSET}", 1, "the variable UNSET is not set"),
        ("client_cert: empty.pem", 1, "an unencrypted key"),
        ("client_cert: empty.pem, client_key: {env: KEY}", 1, "cannot read `$KEY`"),
        ("client_key: '-----BEGIN KEY-----c2VjcmV0LWtleQ'", 2, "give a file's path"),
        ("client_key: empty.pem", 2, "needs a `client_cert`"),
    ] {
        project.write("config.yaml", format!("tls: {{{tls}}}"));
        let ran = project.run(&call).exits(code).says(said);
        assert!(!format!("{ran:?}").contains("c2VjcmV0"), "{ran:?}");
    }
    assert_eq!(Ran::of(&mut project.bare("pending --format json")).json()["pending"], json!([]));
}

#[test]
fn a_client_certificate_counts_as_a_credential() {
    let project = Project::new(&single("POST /a", json!({})));
    project.write("config.yaml", "tls: {client_cert: client.pem}");
    project.ok("approve --name it");
    assert_eq!(project.status("it"), "confirm");
    let plain = project.ok("inspect --format json --base-url http://127.0.0.1").json();
    assert_eq!(plain["tools"][0]["status"], "withheld");

    let mut moved = single("GET /a", json!({}));
    moved["servers"][0]["url"] = "https://other.example.com".into();
    project.describe(&moved);
    assert_eq!(project.status("it"), "withheld");
    project.write("config.yaml", "tls: {ca: ca.pem}");
    assert_eq!(project.status("it"), "enabled");
}
