//! The server as an OAuth resource server.

use std::time::SystemTime;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};

use crate::support::oauth::{each, fields, granted};
use crate::support::site::{Site, shared_notes, status};
use crate::support::{Project, Reply, Upstream};

const ISSUER: &str = "https://login.example.com";
const AUDIENCE: &str = "https://mcp.example.com/mcp";

fn pair(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

fn key_set(numbers: &[u8]) -> Reply {
    let key = |n: &u8| json!({"kty": "OKP", "crv": "Ed25519", "kid": n.to_string(), "x": BASE64.encode(pair(*n).public_key())});
    let mut for_wrapping = key(&2);
    (for_wrapping["kid"], for_wrapping["key_ops"]) = ("1".into(), json!(["wrapKey"]));
    let shared = json!({"kty": "oct", "kid": "1", "k": "c2VjcmV0"});
    let unusable = [json!({"kty": "future"}), shared, for_wrapping];
    Reply::json(
        200,
        json!({"keys": unusable.into_iter().chain(numbers.iter().map(key)).collect::<Value>()}),
    )
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// A good token but for `changes`, in which null removes a claim.
fn signed(header: Value, signer: u8, changes: Value) -> String {
    let mut claims = json!({"iss": ISSUER, "aud": AUDIENCE, "exp": now() + 600, "sub": "u1", "scope": "openid mcp:write"});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let text = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{text}.{}", BASE64.encode(pair(signer).sign(text.as_bytes())))
}

fn token(signer: u8, changes: Value) -> String {
    signed(json!({"alg": "EdDSA", "kid": signer.to_string()}), signer, changes)
}

fn guarded(provider: &Upstream) -> Project {
    let oauth = json!({
        "issuer": ISSUER, "audience": AUDIENCE, "jwks_url": provider.url,
        "scopes": {"mcp:read": ["reader"], "mcp:write": ["agent"], "mcp:approve": ["approver"]},
        "claims": {"realm.groups": {"staff": ["reader"]}},
    });
    shared_notes(json!({"team": {"url": "https://mcp.example.com", "oauth": oauth}}))
}

#[test]
fn only_a_signed_current_token_for_this_server_is_taken() {
    let (provider, api) = (Upstream::new(vec![key_set(&[1])]), Upstream::ok());
    let project = guarded(&provider);
    let site = Site::of(&project, &api, "--audit audit.jsonl");
    let good = token(1, json!({"aud": ["another", AUDIENCE]}));
    assert_eq!(site.bearing(&good).call("list_notes", json!({}))["status"], 200);
    assert!(project.read("audit.jsonl").contains(r#""caller":"oauth:u1""#));
    assert!(!format!("{:?}", api.take()).contains(&good));

    for typ in ["JWT", "at+jwt", "application/AT+JWT"] {
        let typed = signed(json!({"alg": "EdDSA", "typ": typ}), 1, json!({}));
        assert_eq!(status(site.bearing(&typed).listing()), 200, "{typ}");
    }

    let unsigned = signed(json!({"alg": "none"}), 1, json!({}));
    for (token, cause) in [
        (token(1, json!({"aud": "https://other.example"})), "another audience"),
        (token(1, json!({"iss": "https://other.example"})), "another issuer"),
        (token(1, json!({"exp": now() - 30})), "expired"),
        (token(1, json!({"nbf": now() + 60})), "not valid yet"),
        (token(1, json!({"aud": null})), "lacks"),
        (token(1, json!({"iss": null})), "lacks"),
        (token(1, json!({"exp": null})), "lacks"),
        (token(1, json!({"sub": null})), "does not name"),
        (token(1, json!({"sub": "a\nb"})), "does not name"),
        (token(1, json!({"cnf": {"jkt": "x"}})), "bound"),
        (signed(json!({"alg": "EdDSA", "kid": "1"}), 2, json!({})), "not signed by"),
        (signed(json!({"alg": "HS256", "kid": "1"}), 1, json!({})), "not taken"),
        (signed(json!({"alg": "EdDSA", "typ": "logout+jwt"}), 1, json!({})), "`typ`"),
        (unsigned[..=unsigned.rfind('.').unwrap()].to_owned(), "not a signed JWT"),
    ] {
        let refused = site.bearing(&token).listing().send().unwrap();
        assert!(
            refused.headers()["www-authenticate"]
                .to_str()
                .unwrap()
                .contains(r#"error="invalid_token""#)
        );
        let (code, said) = (refused.status(), refused.text().unwrap());
        assert!(code == 401 && said.contains(cause), "{cause}: {said}");
    }
    assert_eq!(provider.take().len(), 1);
}

#[test]
fn a_client_is_told_where_to_sign_in_and_scopes_and_claims_give_roles() {
    let (provider, api) = (Upstream::new(vec![key_set(&[1])]), Upstream::ok());
    let project = guarded(&provider);
    let site = Site::of(&project, &api, "");
    let path = "/.well-known/oauth-protected-resource/mcp";
    assert_eq!(
        site.post("/mcp").send().unwrap().headers()["www-authenticate"],
        format!(
            r#"Bearer realm="toolkiln", resource_metadata="https://mcp.example.com{path}", scope="mcp:read mcp:write""#
        )
    );
    let metadata: Value = site.get(path).send().unwrap().json().unwrap();
    assert_eq!(
        (&metadata["resource"], &metadata["authorization_servers"]),
        (&json!(AUDIENCE), &json!([ISSUER]))
    );

    let count = |changes| site.bearing(&token(1, changes)).tools().len();
    assert_eq!(
        [
            json!({}),
            json!({"scope": null, "scp": ["mcp:read"]}),
            json!({"scope": null, "realm": {"groups": ["staff"]}})
        ]
        .map(count),
        [3, 1, 1]
    );
    let refused =
        site.bearing(&token(1, json!({"scope": "agent staff"}))).listing().send().unwrap();
    assert!(
        refused.status() == 403
            && refused.headers()["www-authenticate"]
                .to_str()
                .unwrap()
                .contains("insufficient_scope")
    );
}

#[test]
fn keys_rotate_and_a_provider_that_is_down_lets_nobody_in() {
    let provider = Upstream::new(vec![Reply::json(500, "{}"), key_set(&[1]), key_set(&[2])]);
    let (project, api) = (guarded(&provider), Upstream::ok());
    let site = Site::of(&project, &api, "");
    assert_eq!(
        [1, 1, 2, 1].map(|signer| status(site.bearing(&token(signer, json!({}))).listing())),
        [503, 200, 200, 401]
    );
}

#[test]
fn a_page_session_ends_when_the_settings_no_longer_give_its_role() {
    let (provider, api) = (Upstream::new(vec![key_set(&[1])]), Upstream::ok());
    let project = guarded(&provider);
    let (site, config) = (Site::of(&project, &api, ""), project.read("config.yaml"));
    let form = [("key", token(1, json!({"scope": "mcp:approve"})))];
    let signed_in = site.post("/approvals").form(&form).send().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.ends_with("; Secure"));
    let is_in = |(from, to)| {
        project.write("config.yaml", config.replace(from, to));
        let page = site.get("/approvals").header("cookie", cookie.split(';').next().unwrap());
        page.send().unwrap().text().unwrap().contains("Sign out")
    };
    let changes = [
        ("staff", "crew"),
        ("mcp:approve", "mcp:other"),
        ("login.", "other."),
        ("/mcp\"", "/other\""),
    ];
    assert_eq!(changes.map(is_in), [true, false, false, false]);
}

#[test]
fn an_approver_signs_in_only_with_a_code_that_the_issuer_sent_back() {
    let (keys, api) = (Upstream::new(vec![key_set(&[1])]), Upstream::ok());
    let mut tokens = None;
    let issuer = Upstream::knowing_its_url(|url| {
        let token = token(1, json!({"iss": url, "scope": "mcp:approve"}));
        let tokens = &tokens.insert(Upstream::new(vec![granted(&token, 600, None)])).url;
        let metadata = json!({"issuer": url, "authorization_endpoint": url, "token_endpoint": tokens,
            "authorization_response_iss_parameter_supported": true});
        vec![Reply::json(200, metadata)]
    });
    let (mut project, tokens) = (guarded(&keys), tokens.unwrap());
    let mut config: Value = project.read("config.yaml").parse().unwrap();
    config["team"]["oauth"]["issuer"] = issuer.url.clone().into();
    config["team"]["oauth"]["sign_in"] = json!({"client_id": "page", "client_secret_env": "WORD"});
    project.write("config.yaml", config.to_string());
    project.env.push(("WORD", "made-up".into()));
    let site = Site::of(&project, &api, "");

    let begun = site.get("/approvals/sign-in").send().unwrap();
    let header = |name| begun.headers()[name].to_str().unwrap();
    let asked = fields(header("location").split_once('?').unwrap().1);
    let come_back = |more: String| {
        let path = format!("/approvals/callback?code=c&state={}{more}", asked["state"]);
        status(site.get(&path).header("cookie", header("set-cookie").split(';').next().unwrap()))
    };
    let own = format!("&iss={}", issuer.url);
    let wrong = [String::new(), format!("{own}/"), format!("{own}&error=access_denied")];
    assert_eq!((wrong.map(come_back), tokens.take().len()), ([403; 3], 0));
    assert_eq!((come_back(own), asked["client_id"].as_str()), (303, "page"));
    let sent = tokens.take();
    assert_eq!(sent[0].header("authorization"), Some("Basic cGFnZTptYWRlLXVw"));
    assert_eq!(each(&sent, "client_id"), [""]);
}
