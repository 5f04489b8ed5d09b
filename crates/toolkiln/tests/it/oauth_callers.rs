//! Credentials that belong to one caller, and tokens across a reload.

use std::sync::Arc;

use serde_json::Map;
use toolkiln::Project;
use toolkiln::config::Config;
use toolkiln::runtime::{Caller, Consent, Runtime, Settings, Step};
use toolkiln::server::block_on;
use toolkiln_surface::Surface;

use crate::support::oauth::{Secured, each, fine, granted};
use crate::support::{Reply, TOKEN};

/// The runtime, and settings like its own for a sibling.
fn open(it: &Secured) -> (Runtime, Settings) {
    let config = Config::read(&it.project.path("config.yaml")).unwrap();
    let config = Config { spec: Some(it.project.path("api.json")), ..config };
    let project = Project::open(config).unwrap();
    let surface = project.compile().unwrap().surface();
    let mut again = Settings::new(it.project.path("state"), "test".to_owned());
    let runtime = project.into_runtime(surface, false, |settings| {
        settings.state_dir.clone_from(&again.state_dir);
        again.oauth.clone_from(&settings.oauth);
    });
    (runtime.unwrap(), again)
}

async fn list(runtime: Runtime) -> String {
    match runtime.call("list_notes", Map::new(), Consent::Unavailable, std::future::pending()).await
    {
        Step::Done(result) => result.map_or_else(|error| error.to_string(), |it| it.envelope),
        Step::Ask(_) => panic!("a read asks nobody"),
    }
}

fn caller(runtime: &Runtime, token: Option<&str>, headers: &[&str]) -> Runtime {
    let mut caller = Caller::named("caller");
    caller.token = token.map(str::to_owned);
    headers.iter().for_each(|value| _ = caller.headers.append("x-own", value.parse().unwrap()));
    runtime.for_caller(Arc::new(caller))
}

#[test]
fn a_reload_keeps_the_token_and_waiting_calls_share_a_failure() {
    for (answer, sent) in [(granted("access-1", 3600, None), 2), (Reply::json(500, "{}"), 0)] {
        let it = Secured::new("grant: client_credentials", vec![answer], fine());
        let (first, settings) = open(&it);
        let surface = Surface::from_json(&serde_json::to_string(first.surface()).unwrap());
        let second = first.sibling(surface.unwrap(), settings);
        block_on(async { tokio::join!(list(first), list(second)) }).unwrap();
        assert_eq!((it.provider.take().len(), it.shown().len()), (1, sent));
    }
}

#[test]
fn each_caller_s_token_is_exchanged_once_and_never_sent_on() {
    let tokens = ["for-first", "for-second", "own-third"].map(|it| granted(it, 3600, None));
    let it =
        Secured::new("grant: token_exchange, parameters: {audience: notes}", tokens.into(), fine());
    let (runtime, _) = open(&it);
    let said = block_on(async {
        for token in ["own-first", "own-second", "own-first"] {
            list(caller(&runtime, Some(token), &[])).await;
        }
        list(caller(&runtime, Some("own-third"), &[])).await
    });
    assert!(said.unwrap().contains("the caller's own token"));
    assert_eq!(it.shown(), ["Bearer for-first", "Bearer for-second", "Bearer for-first"]);
    let asked = it.provider.take();
    assert_eq!(each(&asked, "subject_token"), ["own-first", "own-second", "own-third"]);
    let first = ["grant_type", "subject_token_type", "scope", "audience"];
    let wanted = [
        "urn:ietf:params:oauth:grant-type:token-exchange",
        "urn:ietf:params:oauth:token-type:access_token",
        "notes:read",
        "notes",
    ];
    assert_eq!(first.map(|name| each(&asked, name).remove(0)), wanted);
}

#[test]
fn a_caller_s_header_goes_where_the_scheme_says_and_is_redacted() {
    let it = Secured::new("", fine(), vec![Reply::json(200, r#"{"seen":"key-of-mine"}"#)]);
    for (auth, header, value) in [
        ("{type: caller_header, header: X-Own}", "authorization", "Bearer key-of-mine"),
        ("{token: {type: caller_header, header: X-Own}}", "x-key", "key-of-mine"),
        ("{type: caller_header, header: X-Own, name: id, in: cookie}", "cookie", "id=key-of-mine"),
    ] {
        it.configure(&format!("auth: {auth}"));
        let said = block_on(list(caller(&open(&it).0, None, &["key-of-mine"]))).unwrap();
        let request = it.api.take().remove(0);
        assert_eq!((request.header(header), request.header("x-own")), (Some(value), None));
        assert!(said.contains("[redacted]"), "{said}");
    }
    let (runtime, _) = open(&it);
    for headers in [&[][..], &[" "], &["a", "b"], &["a; admin=1"], &["Bearer inbound"]] {
        let said = block_on(list(caller(&runtime, Some("inbound"), headers))).unwrap();
        assert!(said.contains("missing_credential"), "{said}");
    }
    assert!(it.api.take().is_empty());
}

#[test]
fn a_caller_without_their_own_never_gets_the_shared_credential() {
    let it = Secured::new("", fine(), fine());
    it.configure("");
    it.list().exits(0);
    assert_eq!(it.api.take()[0].header("x-key"), Some(TOKEN));
    let exchange = "type: oauth2, grant: token_exchange, client_id: a, token_url: 'PROVIDER'";
    for own in [exchange, "type: caller_header, header: X-Own"] {
        for auth in [format!("{{{own}}}"), format!("{{oauth: {{{own}}}}}")] {
            it.configure(&format!(
                "auth: {auth}\nheaders: {{X-Key: {{env: TOOLKILN_TEST_TOKEN}}}}"
            ));
            it.list().exits(1).says("missing_credential");
        }
    }
    assert!(it.api.take().is_empty() && it.provider.take().is_empty());
}
