//! A pinned secret reaches the API, and nobody else.

use serde_json::{Value, json};

use crate::support::wsdl::wsdl;
use crate::support::{Client, Era, Person, Project, Ran, Reply, Upstream, body, single};

const SECRET: &str = "made-up-7f3a91";

fn signing_in(media_type: &str) -> Value {
    // Neither a mask nor a message about one may trip over these.
    let strict = json!({"type": "string", "pattern": "^made-up"});
    let members =
        json!({"user": {"type": "string"}, "password": strict, "code": {"type": "integer"}});
    let schema = json!({"type": "object", "required": ["password"], "properties": members, "xml": {"name": "a"}});
    let mut operation = body(media_type, schema);
    operation["parameters"] = json!([
        {"name": "token", "in": "path", "required": true, "schema": strict},
        {"name": "key", "in": "query", "required": true, "schema": strict},
        {"name": "X-Auth", "in": "header", "schema": strict},
    ]);
    single("POST /bot{token}/notes", operation)
}

fn pinned(media_type: &str, flag: &str, value: &str) -> Project {
    let mut project = Project::new(&signing_in(media_type));
    project.env.push(("MINE", SECRET.into()));
    let pins =
        ["token", "key", "X_Auth", "body.password"].map(|path| format!("{flag} {path}={value}"));
    project.ok(&format!("edit --name it {}", pins.join(" ")));
    project.ok("approve --name it --anonymous");
    project
}

#[test]
fn it_is_sent_in_every_place_and_shown_in_none() {
    let forms = [
        "application/json",
        "application/x-www-form-urlencoded",
        "multipart/form-data",
        "application/xml",
    ];
    for (flag, value) in [("--pin", SECRET), ("--pin-env", "MINE")] {
        for media_type in forms {
            let project = pinned(media_type, flag, value);
            let api = Upstream::new(vec![Reply::json(400, json!({"got": SECRET}))]);
            let mut client = project.serve(&api);
            let result = client.call("it", json!({"body": {"user": "ann"}}));
            let [sent] = &api.take()[..] else { panic!("{result}") };
            assert_eq!(sent.target, format!("/bot{SECRET}/notes?key={SECRET}"));
            assert!(sent.header("x-auth") == Some(SECRET) && sent.text().contains(SECRET));
            let prompt = client.prompts.concat();
            assert!(
                prompt.matches("credential").count() == 4 && prompt.contains("ann"),
                "{prompt}"
            );
            let shown = format!("{prompt}{result}{:?}", client.tools());
            assert!(!shown.contains(SECRET), "{shown}");
        }
    }
}

#[test]
fn no_command_for_people_shows_it() {
    let project = pinned("application/json", "--pin", SECRET);
    let mut shown =
        project.ok(&format!("edit --name it --pin body.password={SECRET}2")).says("--pin-env").err;
    shown += &project.run("diff").exits(1).says("edit.pin.body.password").out;
    shown += &project.ok("report --out report").err;
    shown.extend(project.files("report").into_values());
    shown += &project.ok("review").out;
    project.ok("approve --name it --anonymous");
    shown += &project.run("call it --base-url http://127.0.0.1:9").says("confirmation_pending").out;
    shown += &Ran::of(&mut project.bare("pending --format json")).says("[credential]").out;
    for line in [
        "explain it",
        "explain it body.password",
        "call it --dry-run",
        "inspect --format json",
        "policy",
        "plan",
    ] {
        shown += &project.ok(line).out;
    }
    shown += &project
        .run(&format!("edit --name it --pin 'body={{\"password\":\"{SECRET}\"}}'"))
        .exits(2)
        .err;
    project.edit_overlay(|it| {
        it["edits"]["POST /bot{token}/notes"]["pin"]["body.password"] = json!([SECRET])
    });
    shown += &project.ok("inspect --format json").says("cannot be").out;
    project
        .write("overlay.json", format!(r#"{{"edits": {{"pin": {{"password": "{SECRET}",}}}}}}"#));
    shown += &project.run("inspect").exits(2).err;
    assert!(!shown.contains(SECRET), "{shown}");
}

#[test]
fn a_right_guess_is_refused_like_a_wrong_one() {
    let (project, api) = (pinned("application/json", "--pin", SECRET), Upstream::ok());
    let mut client = project.serve(&api);
    let [right, wrong] = [SECRET, "made-up"].map(|guess| client.call("it", json!({"key": guess})));
    assert!(right == wrong && right["error"] == "invalid_arguments", "{right}");
}

#[test]
fn a_variable_is_read_at_call_time_and_is_in_no_file() {
    let (mut project, api) = (pinned("application/json", "--pin-env", "MINE"), Upstream::ok());
    project.ok("edit --name it --pin-env body.code=CODE");
    assert_eq!(project.status("it"), "withheld");
    project.ok("approve --name it --anonymous");
    project.ok("serve --out out");
    assert!(project.files("").values().all(|text| !text.contains(SECRET)));
    assert!(project.read("out/README.md").contains("CODE"));

    let call = |project: &Project, flags: &str| {
        let serve = project.bare(&format!("serve out {flags}"));
        Client::start(serve, Era::Legacy, Person::Accepts).call("it", json!({}))
    };
    let real = format!("--base-url {}", api.url);
    assert_eq!(call(&project, &real)["message"], "the variable CODE is not set");
    assert_eq!(call(&project, "--mock")["status"], 200);
    project.env.push(("CODE", "1234".into()));
    call(&project, &real);
    assert_eq!(api.take()[0].text(), format!(r#"{{"code":1234,"password":"{SECRET}"}}"#));
}

#[test]
fn a_variable_that_cannot_be_used_is_refused() {
    let project = Project::new(&signing_in("application/json"));
    let ran = project.run(&format!("edit --name it --pin-env key={SECRET}")).exits(2);
    assert!(!ran.says("not its value").err.contains(SECRET));
    project.run("edit --name it --pin-env body=MINE").exits(2).says("neither text nor a number");
    project.run("edit --name it --pin-env key=A --max-length key=3").exits(2).says("both pinned");
}

#[test]
fn a_read_does_not_take_it_to_a_new_server() {
    let mut spec = single("GET /a", json!({"parameters": [{"name": "q", "in": "query"}]}));
    let project = Project::new(&spec);
    project.ok("edit --name it --pin-env q=MINE");
    assert_eq!(project.status("it"), "enabled");
    spec["servers"][0]["url"] = "https://other.example.com".into();
    project.describe(&spec);
    assert_eq!(project.status("it"), "withheld");
}

#[test]
fn a_soap_body_takes_one_too() {
    let mut project = Project::of_wsdl(&wsdl(
        r#"<xs:sequence><xs:element name="password" type="xs:int"/></xs:sequence>"#,
        "",
    ));
    project.env.push(("MINE", "731942".into()));
    project.ok("edit --name it --pin-env password=MINE");
    project.ok("approve --name it --as write --reason test --anonymous");
    let api = Upstream::ok();
    let mut client = project.serve(&api);
    client.call("it", json!({}));
    assert!(api.take()[0].text().contains(">731942<"));
    assert!(client.prompts[0].contains(">[credential]<"), "{:?}", client.prompts);
}

#[test]
fn an_echo_that_is_escaped_twice_or_in_latin_1_is_hidden() {
    let mut project = pinned("application/json", "--pin-env", "MINE");
    project.env.push(("MINE", "Tr0ub4dor&é3".into()));
    let api = Upstream::new(vec![
        Reply::of(500, "text/html", "<pre>&lt;p&gt;Tr0ub4dor&amp;amp;é3&lt;/p&gt;</pre>"),
        Reply::of(400, "text/plain", *b"bad Tr0ub4dor&\xe93"),
        Reply::json(400, json!({"got": "Tr0ub4dor%26amp%3B%C3%A93"})),
    ]);
    let mut client = project.serve(&api);
    for _ in 0..3 {
        let result = client.call("it", json!({})).to_string();
        assert!(result.contains("[redacted]") && !result.contains("Tr0ub"), "{result}");
    }
}

#[test]
fn a_value_that_is_typed_for_a_variables_name_is_refused_and_not_repeated() {
    let mut project = Project::new(&signing_in("application/json"));
    project.env.extend([("SHOP_PASSWORD", "HUNTER2".into()), ("my_key", SECRET.into())]);
    for flag in [
        "edit --name it --pin-env key=",
        "inspect --bearer-env ",
        "inspect --fetch-header-env X-Key:",
    ] {
        for value in ["hunter2Secret", "HUNTER2"] {
            let ran = project.run(&format!("{flag}{value}")).exits(2).says("not its value");
            assert!(!ran.err.contains(value), "{ran:?}");
        }
    }
    assert!(!project.path("overlay.json").exists());
    project.ok("edit --name it --pin-env key=my_key --pin-env token=NOT_SET_YET");
}

#[test]
fn a_pin_that_moves_to_a_variable_is_masked_and_does_not_widen() {
    let project = Project::new(&signing_in("application/json"));
    project.ok(&format!("edit --name it --pin body.user={SECRET}"));
    project.ok("approve --name it --anonymous");
    project.ok("edit --name it --pin-env body.user=MINE");
    let diff = project.run("diff --format json").exits(1).says("edit.pin.body.user");
    assert_eq!(diff.json()["tools"][0]["widens"], false, "{diff:?}");
    project.ok("report --out report");
    let mut shown = diff.out + &project.run("diff").out + &project.ok("review").out;
    shown.extend(project.files("report").into_values());
    assert!(!shown.contains(SECRET), "{shown}");
}

#[test]
fn a_key_in_a_path_is_no_secret() {
    for name in ["key", "Sid"] {
        let project = Project::new(&single(&format!("GET /projects/{{{name}}}"), json!({})));
        let edited = project.ok(&format!("edit --name it --pin {name}=PROJECTX"));
        assert!(!edited.err.contains("secret"), "{}", edited.err);
        project.ok("explain it").says("PROJECTX");
        project.ok("serve --out out");
        let api = Upstream::new(vec![Reply::json(200, json!({"name": "PROJECTX"}))]);
        assert_eq!(project.serve(&api).call("it", json!({}))["body"]["name"], "PROJECTX");
    }
}

#[test]
fn it_does_not_come_back_in_wide_text() {
    for secret in [SECRET, "пароль-7f3a91"] {
        let mut project =
            Project::new(&single("GET /a", json!({"parameters": [{"name": "q", "in": "query"}]})));
        project.env.push(("MINE", secret.into()));
        project.ok("edit --name it --pin-env q=MINE");
        let text = format!("this is what you sent: {secret}");
        let [little, big] = [u16::to_le_bytes, u16::to_be_bytes]
            .map(|order| text.encode_utf16().flat_map(order).collect::<Vec<_>>());
        let widest: Vec<_> = text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
        let (redacted, withheld) = ("you sent: [redacted]", "is withheld");
        let cases = [
            ("text/plain", little.clone(), redacted),
            ("text/plain", big.clone(), redacted),
            ("text/plain; charset=utf-16", big.clone(), redacted),
            ("text/plain; charset=utf-16be", little.clone(), redacted),
            ("text/plain", [&b"\xff\xfe"[..], &big].concat(), redacted),
            ("text/plain; charset=utf-32", widest.clone(), withheld),
            ("text/plain", [&b"\xff\xfe\0\0"[..], &widest].concat(), withheld),
            ("text/plain; charset=utf-16", format!("{text}\0").into_bytes(), withheld),
            ("application/octet-stream", little, withheld),
            ("image/png", big, withheld),
            ("application/octet-stream", widest, withheld),
        ];
        let replies = cases.iter().map(|(media, bytes, _)| Reply::of(200, media, bytes.clone()));
        let api = Upstream::new(replies.collect());
        let mut client = project.serve(&api);
        for (at, (media, _, wanted)) in cases.iter().enumerate() {
            let result = client.call_raw("it", json!({})).to_string();
            assert!(result.contains(wanted), "{at} {media}: {result}");
        }
    }
}
