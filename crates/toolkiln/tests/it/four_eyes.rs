//! A queued call and its approver, on the page and at the command line.

use serde_json::{Value, json};

use crate::support::site::{Site, key, shared_notes, status, team};
use crate::support::{Project, Ran, Upstream};

fn settings() -> Value {
    let mut settings =
        team(&[("bot", "unattended"), ("ana", "approver"), ("ben", "approver"), ("both", "agent")]);
    settings["roles"] = json!({"unattended": {"tools": ["*"], "four_eyes": true}});
    settings["api_keys"][0]["owner"] = "oauth:Ben".into();
    settings["api_keys"][3]["roles"] = json!(["agent", "approver"]);
    settings
}

fn started() -> (Project, Upstream, Site) {
    let (project, api) = (shared_notes(json!({"team": settings()})), Upstream::ok());
    let site = Site::of(&project, &api, "--audit audit.jsonl");
    (project, api, site)
}

fn delete(site: &Site, caller: &str, note: &str) -> Value {
    site.caller(caller).call("delete_note", json!({"id": note}))
}

fn rule(site: &Site, approver: &str, call: &Value, verdict: &str) -> u16 {
    let answer = json!({"id": call["id"], "verdict": verdict, "reason": "why not"});
    status(site.post("/api/approvals").bearer_auth(key(approver)).json(&answer))
}

#[test]
fn only_another_person_with_the_role_approves_and_the_call_runs_once() {
    let (project, api, site) = started();
    let waiting = site.caller("bot").eliciting().call("delete_note", json!({"id": "1"}));
    assert!(
        waiting["next"].as_str().unwrap().contains(&format!("{}/approvals", site.url)),
        "{waiting}"
    );
    assert_eq!(
        ["nobody", "bot", "ben"].map(|name| rule(&site, name, &waiting, "confirm")),
        [401, 403, 403]
    );
    assert_eq!(rule(&site, "both", &delete(&site, "both", "2"), "confirm"), 403);
    assert_eq!(rule(&site, "ana", &waiting, "confirm"), 204);
    assert_eq!(delete(&site, "both", "1")["error"], "confirmation_pending");
    assert!(api.take().is_empty());

    assert_eq!(delete(&site, "bot", "1")["status"], 200);
    assert_eq!(
        (&delete(&site, "bot", "1")["error"], api.take().len()),
        (&json!("confirmation_pending"), 1)
    );
    assert!(project.read("audit.jsonl").contains(r#""decided_by":"ana through the API""#));
}

#[test]
fn a_denial_reaches_the_agent_and_is_not_undone_and_an_approval_can_be() {
    let (_project, api, site) = started();
    let (first, second) = (delete(&site, "bot", "1"), delete(&site, "bot", "2"));
    assert_eq!(
        [rule(&site, "ana", &first, "deny"), rule(&site, "both", &first, "confirm")],
        [204, 409]
    );
    assert_eq!(
        [rule(&site, "ana", &second, "confirm"), rule(&site, "ben", &second, "deny")],
        [204, 204]
    );
    for note in ["1", "2"] {
        let declined = delete(&site, "bot", note);
        assert_eq!([&declined["error"], &declined["reason"]], ["confirmation_declined", "why not"]);
    }
    assert!(api.take().is_empty());
}

#[test]
fn the_commands_go_through_the_server() {
    let (mut project, _api, site) = started();
    let id = delete(&site, "bot", "1")["id"].as_str().unwrap().to_owned();
    let run = |project: &Project, line: &str| {
        Ran::of(&mut project.bare(&format!("{line} --server {}", site.url)))
    };
    run(&project, "pending").exits(2).says("TOOLKILN_KEY");
    project.env.push(("TOOLKILN_KEY", key("bot")));
    run(&project, "pending").exits(2).says("lacks the role `approver`");
    project.env.push(("TOOLKILN_KEY", key("ana")));
    run(&project, "pending").exits(0).says(&id).says("bot");
    run(&project, &format!("confirm {id}")).exits(2).says("only from a terminal");
    run(&project, &format!("deny {id}")).exits(2).says("needs a reason");
    run(&project, &format!("deny {id} --reason 'wrong note'")).exits(0);
    run(&project, "history").exits(0).says("wrong note").says("ana");
    Ran::of(&mut project.bare("pending --server http://example.com")).exits(2).says("https");
}

#[cfg(unix)]
#[test]
fn at_a_terminal_an_approver_confirms_and_the_hosts_operator_does_not() {
    let (mut project, _api, site) = started();
    let id = delete(&site, "bot", "1")["id"].as_str().unwrap().to_owned();
    project.env.push(("TOOLKILN_KEY", key("ana")));
    let start = |flags: &str| {
        rexpect::session::spawn_command(
            project.bare(&format!("confirm {id} {flags}")),
            Some(60_000),
        )
        .unwrap()
    };
    start("").exp_string("only an approver").unwrap();
    let mut terminal = start(&format!("--server {}", site.url));
    terminal.exp_string("DELETE ").unwrap();
    terminal.exp_string("[y/N]").unwrap();
    terminal.send_line("y").unwrap();
    terminal.exp_string("confirmed").unwrap();
    assert_eq!(delete(&site, "bot", "1")["status"], 200);
}

struct Browser<'a> {
    site: &'a Site,
    cookie: String,
}

impl<'a> Browser<'a> {
    fn signed_in(site: &'a Site, name: &str) -> Self {
        let response = site.post("/approvals").form(&[("key", key(name))]).send().unwrap();
        let cookie = response.headers()["set-cookie"].to_str().unwrap();
        assert!(
            cookie.contains("HttpOnly")
                && cookie.contains("SameSite")
                && !cookie.contains(&key(name))
        );
        Self { site, cookie: cookie.split(';').next().unwrap().to_owned() }
    }

    fn page(&self) -> String {
        self.site.get("/approvals").header("cookie", &self.cookie).send().unwrap().text().unwrap()
    }

    fn token(&self) -> String {
        self.page().split(r#"name="token" value=""#).nth(1).unwrap()[..64].to_owned()
    }

    fn submit(&self, path: &str, origin: &str, form: Value) -> u16 {
        status(
            self.site
                .post(path)
                .header("cookie", &self.cookie)
                .header("origin", origin)
                .form(&form),
        )
    }
}

#[test]
fn the_page_needs_a_session_its_own_form_and_its_own_origin() {
    let (project, _api, site) = started();
    let waiting = delete(&site, "bot", "1");
    let outside = site.get("/approvals").send().unwrap();
    assert!(
        outside.headers()["content-security-policy"]
            .to_str()
            .unwrap()
            .starts_with("default-src 'none'")
    );
    assert!(!outside.text().unwrap().contains("delete_note"));
    assert_eq!(
        ["nobody", "bot"].map(|name| status(site.post("/approvals").form(&[("key", key(name))]))),
        [401, 403]
    );

    let (ana, other) = (Browser::signed_in(&site, "ana"), Browser::signed_in(&site, "both"));
    let approve = |origin: &str, token: String| {
        ana.submit(
            "/approvals/decide",
            origin,
            json!({"token": token, "id": waiting["id"], "verdict": "confirm"}),
        )
    };
    assert_eq!(
        [approve(&site.url, other.token()), approve("https://other.example", ana.token())],
        [403, 403]
    );
    assert_eq!(status(site.get("/api/approvals").header("cookie", &ana.cookie)), 401);
    assert_eq!(delete(&site, "bot", "1")["error"], "confirmation_pending");
    assert_eq!(approve(&site.url, ana.token()), 303);
    assert_eq!(delete(&site, "bot", "1")["status"], 200);

    assert_eq!(
        other.submit("/approvals/sign-out", &site.url, json!({"token": other.token()})),
        303
    );
    assert!(other.page().contains("Sign in") && !ana.page().contains("Sign in"));
    project.write("config.yaml", json!({"team": team(&[("ana", "agent")])}).to_string());
    assert!(ana.page().contains("Sign in"));
}

#[test]
fn arguments_stay_text_on_the_page_and_out_of_the_webhook() {
    let (mut config, hook) = (json!({"team": settings()}), Upstream::ok());
    config["team"]["webhook_env"] = "HOOK".into();
    let (mut project, api) = (shared_notes(config), Upstream::ok());
    project.ok("approve --name create_note");
    project.run("serve --listen 0").exits(2).says("`team.webhook_env`");
    project.env.push(("HOOK", hook.url.clone()));
    let site = Site::of(&project, &api, "");
    let create = |text: &str| {
        site.caller("bot").call("create_note", json!({"body": {"text": text}}))["id"].clone()
    };
    let markup = "</pre><script>alert(1)</script>\u{202e}";
    let ids = [create(markup), create(markup), create("plain")];
    let page = Browser::signed_in(&site, "ana").page();
    assert!(
        page.contains("&lt;/pre&gt;&lt;script&gt;")
            && !page.contains("<script")
            && !page.contains('\u{202e}')
    );

    hook.wait_for(2);
    let told: Vec<Value> =
        hook.take().iter().map(|it| serde_json::from_slice(&it.body).unwrap()).collect();
    assert!(
        told.len() == 2
            && ids.iter().all(|id| told.iter().any(|it| it["id"] == *id && it["caller"] == "bot"))
    );
    assert!(!json!(told).to_string().contains("script"));
}

#[test]
fn nothing_is_approved_while_a_file_is_broken() {
    let (project, _api, site) = started();
    let waiting = delete(&site, "bot", "1");
    project.write("overlay.json", "{");
    assert_eq!(
        ["confirm", "deny"].map(|verdict| rule(&site, "ana", &waiting, verdict)),
        [503, 204]
    );
}

#[test]
fn a_server_that_shares_the_state_folder_neither_shows_nor_decides_anothers_calls() {
    let (project, api, site) = started();
    let other = Site::of(&project, &api, "");
    let waiting = delete(&site, "bot", "1");
    let listing: Value =
        other.get("/api/approvals").bearer_auth(key("ana")).send().unwrap().json().unwrap();
    assert_eq!((&listing["pending"], rule(&other, "ana", &waiting, "confirm")), (&json!([]), 409));
    assert_eq!(rule(&other, "ana", &delete(&other, "bot", "1"), "confirm"), 204);
    assert_eq!(delete(&site, "bot", "1")["id"], waiting["id"]);
}

#[test]
fn a_waiting_call_of_a_revoked_tool_can_only_be_denied() {
    let (project, _api, site) = started();
    let (waiting, ana) = (delete(&site, "bot", "1"), Browser::signed_in(&site, "ana"));
    assert!(ana.page().contains(">Approve<"));
    project.ok("reject --name delete_note --reason no");
    assert!(!ana.page().contains(">Approve<") && ana.page().contains("no longer offered"));
    assert_eq!(["confirm", "deny"].map(|it| rule(&site, "ana", &waiting, it)), [409, 204]);
}

#[test]
fn the_history_is_left_out_where_it_is_not_wanted() {
    let (_project, _api, site) = started();
    assert_eq!(rule(&site, "ana", &delete(&site, "bot", "1"), "deny"), 204);
    delete(&site, "bot", "2");
    let counts = |query| {
        let request = site.get(&format!("/api/approvals{query}")).bearer_auth(key("ana"));
        let listing: Value = request.send().unwrap().json().unwrap();
        ["pending", "history"].map(|list| listing[list].as_array().unwrap().len())
    };
    assert_eq!(["", "?history=false"].map(counts), [[1, 1], [1, 0]]);
}
