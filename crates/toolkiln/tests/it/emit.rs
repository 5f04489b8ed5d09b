//! Emitted projects: what is written, what is left alone, and that one serves as `serve` does.

use std::process::Command;

use serde_json::{Value, json};
use toolkiln::emit::Emitted;
use toolkiln::server::Entry;
use toolkiln::server::testing::Harness;
use toolkiln::surface::Surface;

use crate::support::{
    Client, Era, Person, Project, Ran, Reply, TOKEN, Upstream, body, crm, document, notes,
    repository, single,
};

const HOSTILE: &str = "a\"b\\c */ {{d}} {e} ../../f\n# g\r\n```\"# <h> [i](j) $(k) \u{202E}l \\";

fn emitted(document: &Value, approve: &str) -> Project {
    let project = Project::new(document);
    project.ok(approve);
    project.ok("serve --out out");
    project
}

pub(crate) fn hostile() -> Project {
    let mut write = body("application/json", json!({"type": "string", "enum": [HOSTILE]}));
    (write["summary"], write["tags"], write["operationId"]) =
        (HOSTILE.into(), json!([HOSTILE]), HOSTILE.into());
    let tagged = |tag: &str, id: &str| json!({"get": {"tags": [tag], "operationId": id}});
    let paths = json!({"/a \"b\"/*/é": {"post": write}, "/b": tagged("mod", "self"), "/c": tagged("con", "entry"), "/d": tagged("9", "withheld")});
    let scheme = json!({HOSTILE: {"type": "http", "scheme": "bearer", "description": HOSTILE}});
    let more = json!({"info": {"title": format!("9 {HOSTILE}")}, "security": [{HOSTILE: []}], "components": {"securitySchemes": scheme}});
    emitted(&document(paths, more), "approve --risk write")
}

/// An HTTP project with each kind of accepted change, a pin, a header and a withheld tool.
pub(crate) fn http() -> (Project, Vec<(&'static str, Value)>, Reply) {
    let project = Project::new(&crm());
    project.write(
        "config.yaml",
        "headers: {X-Space: {env: TOOLKILN_TEST_TOKEN}, X-Version: 2}\nresult_tokens: 500",
    );
    project.ok("accept --kind name --kind omit --kind hide --kind projection --kind resource --kind merge --kind composite");
    project.ok("edit --name update_contact --pin team=a/b");
    project.ok("approve --name update_contact");
    project.ok("serve --out out");
    let calls = vec![
        ("list_contacts", json!({"team": "é t", "limit": 1})),
        (
            "get_contact_details",
            json!({"view": "notes", "team": "t", "contact_id": 9007199254740993_u64}),
        ),
        ("get_team_contact", json!({"team": "t", "contact_id": "no number"})),
        ("update_contact_by_email", json!({"email": "e", "body": {"n": 1.5}})),
        ("delete_contact", json!({"team": "t", "contact_id": 1})),
    ];
    (
        project,
        calls,
        Reply::json(200, json!({"data": [{"id": 4, "email": "e", "password": TOKEN}], "total": 1})),
    )
}

pub(crate) fn soap() -> (Project, Vec<(&'static str, Value)>, Reply) {
    let mut project = Project::of_wsdl(include_str!("../../../../examples/ledger/ledger.wsdl"));
    project.write("config.yaml", "soap: {headers: {Session: {password: {env: WORD}}}}");
    project.env.push(("WORD", "w<rd".into()));
    project.ok("accept --kind risk");
    project.ok("approve --risk write --risk financial --anonymous");
    project.ok("serve --out out");
    let answer = r#"<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body><r><balance>7</balance></r></e:Body></e:Envelope>"#;
    (project, vec![("get_account", json!({"number": "00420"}))], Reply::of(200, "text/xml", answer))
}

/// All that a client and the API see of some calls, with and without a person who confirms.
pub(crate) fn transcript(
    project: &Project,
    command: impl Fn() -> Command,
    calls: &[(&str, Value)],
    api: &Upstream,
) -> Vec<String> {
    let mut seen = Vec::new();
    for person in [Person::Accepts, Person::Answers(json!({"action": "decline"}))] {
        let mut command = command();
        command
            .args(["--base-url", &api.url])
            .env("TOOLKILN_STATE_DIR", project.path("state"))
            .envs(project.env.iter().cloned());
        let mut client = Client::start(command, Era::Modern, person);
        seen.extend(client.tools().iter().map(Value::to_string));
        seen.extend(
            calls
                .iter()
                .map(|(name, arguments)| client.call_raw(name, arguments.clone()).to_string()),
        );
        seen.append(&mut client.prompts);
    }
    let requests = api.take();
    assert!(requests.len() >= 2, "{seen:#?}");
    seen.extend(requests.iter().map(|request| {
        let headers: std::collections::BTreeMap<_, _> = request.headers.iter().collect();
        format!("{} {} {headers:?} {}", request.method, request.target, request.text())
    }));
    seen
}

#[test]
fn a_project_sends_the_same_bytes_and_obeys_the_same_gate() {
    for (project, calls, reply) in [http(), soap()] {
        let api = Upstream::new(vec![reply]);
        let direct = transcript(&project, || project.command("serve"), &calls, &api);
        assert_eq!(transcript(&project, || project.bare("serve out"), &calls, &api), direct);
    }
}

#[test]
fn a_project_holds_no_credential_no_path_and_nothing_of_a_withheld_tool() {
    let (project, ..) = http();
    let files = project.files("out");
    let own = files.iter().filter(|(path, _)| !path.starts_with("toolkiln/"));
    for (path, text) in own {
        let leaks = [TOKEN, "DELETE /teams", &project.path("").display().to_string()]
            .map(|it| text.contains(it));
        assert_eq!(leaks, [false; 3], "{path}");
    }
    assert!(
        files[".env.example"].contains("\nTOOLKILN_TEST_TOKEN=\n")
            && files["Dockerfile"].contains("\nUSER 10001\n")
    );

    let project = Project::new(&crm());
    project
        .run("serve --out out --header 'X-Api-Key: 123456'")
        .exits(2)
        .says("`x-api-key` looks like a secret");
    let mut login = notes();
    login["paths"]["/notes"]["post"] =
        body("application/json", json!({"properties": {"password": {"type": "string"}}}));
    project.describe(&login);
    project.ok("edit --name post_notes --pin body.password=123456");
    project.ok("approve --name post_notes");
    project.run("serve --out out").exits(2).says("the pinned `body.password`");
    assert!(!project.path("out").exists());
}

#[test]
fn a_header_or_url_that_no_client_entry_may_hold_is_in_no_project_either() {
    let mut api = notes();
    api["components"]["securitySchemes"]["token"] =
        json!({"type": "apiKey", "in": "header", "name": "X-Shop"});
    let project = Project::new(&api);
    let flags = [
        "--header 'X-Shop: 123456'",
        "--header 'X-Upstream: Bearer 123456'",
        "--header 'X-Auth: 123456'",
        "--header 'X-Key: 123456'",
        "--header 'Authentication: 123456'",
        "--header 'x-authkey: 123456'",
        "--header 'X-Upstream: ApiKey 123456'",
        "--header 'X-Functions-Key: 123456'",
        "--header 'X-Session-Id: 123456'",
        "--base-url 'http://127.0.0.1:9/v1?code=123456'",
    ];
    let is_refused = |line: String| {
        let ran = Ran::of(&mut project.bare(&line));
        ran.code == 2 && ran.err.contains("secret") && !ran.err.contains("123456")
    };
    let lines = flags.iter().flat_map(|flag| {
        [format!("serve api.json --out out {flag}"), format!("client cursor api.json {flag}")]
    });
    let taken: Vec<_> = lines.filter(|line| !is_refused(line.clone())).collect();
    assert!(taken.is_empty(), "{taken:#?}");
    project.ok("serve --out out --header 'X-Country-Code: 44' --base-url http://127.0.0.1:9/?v=2");
}

#[test]
fn a_pinned_secret_of_any_type_is_refused() {
    let members = json!({"cvv": {"type": "integer"}, "api_keys": {"type": "array"},
        "credentials": {"type": "object"}, "password": {"type": "boolean"}});
    let operation = body("application/json", json!({"type": "object", "properties": members}));
    let exit = |pin: &str| {
        let project = Project::new(&single("POST /a", operation.clone()));
        project.ok(&format!("edit --name it --pin '{pin}'"));
        project.ok("approve --name it --anonymous");
        project.run("serve --out out").code
    };
    let pins = [
        "body.cvv=123",
        r#"body.api_keys=["k"]"#,
        r#"body.credentials={"pin":"k"}"#,
        "body.password=false",
    ];
    assert_eq!(pins.map(exit), [2, 2, 2, 0]);
}

#[test]
fn values_as_deep_as_a_description_may_hold_are_read_back() {
    let deep = (0..150).fold(json!(1), |inner, _| json!([inner]));
    let mut operation = body("application/json", json!({"const": deep}));
    operation["responses"] = json!({"200": {"content": {"application/json": {"example": deep}}}});
    let project = emitted(&single("POST /a", operation), "approve --name it --anonymous");
    Ran::of(&mut project.bare("serve out --mock")).exits(0).says("serving 1 tool");
    let endless = format!("{{\"more\": {}", "[".repeat(1_000_000));
    assert!(Surface::from_json(&endless).unwrap_err().contains("deep"));
}

#[test]
fn the_surface_of_each_example_is_read_back_as_it_was() {
    // Only ingestion reads spellings.
    let shown = |surface: &Surface| {
        let text = format!("{surface:?}");
        let mut parts = text.split("spellings: [");
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |all, part| all + part.split_once(']').unwrap().1)
    };
    for example in std::fs::read_dir(repository().join("examples")).unwrap().map(Result::unwrap) {
        let folder = example.path();
        let wsdl = folder.join(format!("{}.wsdl", example.file_name().display()));
        let spec = if wsdl.exists() { wsdl } else { folder.join("openapi.yaml") };
        let config =
            json!({"spec": spec, "overlay": folder.join("overlay.json"), "allow_dirs": [folder]});
        let project = toolkiln::Project::open(serde_json::from_value(config).unwrap()).unwrap();
        let surface = project.compile().unwrap().surface();
        let read = Surface::from_json(&serde_json::to_string(&surface).unwrap()).unwrap();
        assert_eq!(shown(&read), shown(&surface), "{}", folder.display());
    }
}

#[test]
fn no_title_names_a_project_as_one_of_the_crates_in_it() {
    let project = Project::new(&document(json!({}), json!({"info": {"title": "Toolkiln"}})));
    project.ok("serve --out out");
    let files = project.files("out");
    assert!(files["Cargo.toml"].contains("name = \"api-toolkiln-mcp\"\n"));
    assert_eq!(files["Cargo.lock"].matches("name = \"toolkiln-mcp\"\n").count(), 1);
}

#[test]
fn a_project_with_no_operation_imports_nothing_unused() {
    let project = Project::new(&document(json!({}), json!({})));
    project.ok("serve --out out");
    assert!(!project.read("out/tests/tools/each.rs").contains("use "));
}

#[cfg(unix)]
#[test]
fn nothing_is_written_or_removed_through_a_link_in_a_project() {
    let project = emitted(&notes(), "approve --name create_note");
    std::fs::rename(project.path("out/src/tools"), project.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink("../../elsewhere", project.path("out/src/tools")).unwrap();
    let before = (project.files("elsewhere"), project.files("out"));
    project.ok("reject --group notes --reason no");
    project.run("serve --out out").exits(2).says("is a link");
    assert_eq!((project.files("elsewhere"), project.files("out")), before);
}

#[test]
fn emitting_again_rewrites_only_what_is_generated_and_unedited() {
    let project = emitted(&notes(), "approve --name create_note");
    let first = project.files("out");
    project.ok("serve --out other/place");
    assert_eq!(project.files("other/place"), first);
    project.ok("serve --out out").says("0 files written, 0 removed");

    for path in ["src/custom.rs", "Cargo.toml", "src/mine.rs"] {
        project.write(&format!("out/{path}"), "mine");
    }
    project.write("out/README.md", format!("\u{FEFF}{}", first["README.md"].replace('\n', "\r\n")));
    project.ok("reject --group notes --reason no");
    project.write("out/src/tools/notes_tools.rs", "edited");
    let before = project.files("out");
    project.run("serve --out out").exits(2).says("`src/tools/notes_tools.rs`");
    assert_eq!(project.files("out"), before);

    project.write("out/src/tools/notes_tools.rs", &first["src/tools/notes_tools.rs"]);
    project.ok("serve --out out").says("1 removed");
    let after = project.files("out");
    assert!(
        after["README.md"].contains("0 tools") && !after.contains_key("src/tools/notes_tools.rs")
    );
    assert_eq!(after.values().filter(|text| *text == "mine").count(), 3);
}

#[test]
fn a_folder_that_is_not_ours_is_refused() {
    let project = Project::new(&notes());
    project.write("theirs/notes.txt", "x");
    project.run("serve --out theirs").exits(2).says("toolkiln did not emit it");
    project.run("serve --out api.json").exits(2);
    Ran::of(&mut project.bare("serve theirs")).exits(2).says("no emitted project");
    assert_eq!(project.files("theirs").len(), 1);

    project.write("fresh/.git/HEAD", "x");
    project.ok("serve --out fresh");
    project.write(
        "fresh/toolkiln.project.json",
        project.read("fresh/toolkiln.project.json").replace("\"README.md\"", "\"../api.json\""),
    );
    project.run("serve --out fresh").exits(2).says("outside the project");
}

#[test]
fn a_folder_is_served_only_as_it_was_reviewed() {
    let project = emitted(&notes(), "approve --name create_note");
    let serve = |flags: &str| Ran::of(&mut project.bare(&format!("serve out {flags}")));
    let mut client = Client::start(
        project.bare("serve out --mock --surface search"),
        Era::Legacy,
        Person::Absent,
    );
    assert_eq!(client.call("call_read_tool", json!({"name": "list_notes"}))["status"], 200);
    serve("--read-only").exits(2).says("takes only");
    project.write("out/src/custom.rs", "// A rule of the owner's.");
    serve("").exits(2).says("--without-custom");
    serve("--without-custom").exits(0);
    project.write(
        "out/compiled/surface.json",
        project.read("out/compiled/surface.json").replace("\"confirm\":true", "\"confirm\":false"),
    );
    serve("--without-custom").exits(2).says("is not what was emitted");
}

#[test]
fn hostile_text_stays_text() {
    let project = hostile();
    let files = project.files("out");
    let modules: Vec<_> = files.keys().filter_map(|path| path.strip_prefix("src/tools/")).collect();
    assert_eq!(
        modules,
        [
            "a_b_c_d_e_f_g_h_i_j_k_l_tools.rs",
            "con_tools.rs",
            "mod.rs",
            "mod_tools.rs",
            "op_9_tools.rs"
        ]
    );
    assert!(
        files["Cargo.toml"].contains("name = \"api-9-a-b-c-d-e-f-mcp\"\n"),
        "{}",
        files["Cargo.toml"]
    );
    assert!(files.iter().all(|(path, text)| path.starts_with("compiled/") || !text.contains(['\u{202E}', '\r'])));
    assert!(
        files[".env.example"]
            .lines()
            .all(|line| line.is_empty() || line.starts_with('#') || line.ends_with("_L="))
    );
    let readme = &files["README.md"];
    assert!(
        !readme.contains("<h>")
            && !readme.contains("[i](j)")
            && readme.matches("```").count() == 10,
        "{readme}"
    );
}

/// Runs the checks that a project's generated tests make, with no build. Gives those that fail.
pub(crate) fn failures_of_generated_tests(project: &Project) -> Vec<String> {
    let emitted = Emitted::open(&project.path("out")).unwrap();
    let harness = Harness::new(&emitted.bundle(), &project.path("harness")).unwrap();
    let mut tools = Vec::new();
    for mut api in emitted.bundle().read().unwrap() {
        api.prefix.iter().for_each(|prefix| api.surface.add_prefix(prefix));
        tools.append(&mut api.surface.tools);
    }
    let tests = project.read("out/tests/tools/each.rs");
    let calls: Vec<_> =
        tests.lines().filter_map(|line| line.split_once(".works(&")?.1.split_once(", ")).collect();
    assert!(!calls.is_empty());
    let check = |(path, literal): (&str, &str)| {
        let name = path.rsplit(':').next().unwrap().to_lowercase();
        let tool = tools.iter().find(|tool| tool.name.as_str() == name).unwrap();
        let (route, confirm) = (tool.operation.to_string().leak(), tool.policy.confirm);
        let entry = Entry { name: name.leak(), risk: tool.risk, route, confirm, summary: "" };
        let literal = literal.strip_suffix(')').unwrap();
        let arguments = match literal.strip_prefix("r#\"") {
            Some(raw) => raw.strip_suffix("\"#").unwrap().to_owned(),
            None => serde_json::from_str(literal).ok()?,
        };
        harness.works(&entry, &arguments).err().map(|why| format!("{}: {why}", entry.route))
    };
    calls.into_iter().filter_map(check).collect()
}

#[test]
fn the_generated_tests_pass_for_every_form_of_route() {
    let keys = "/ /a/ //b c /d?e=1 /d#f /g/{id}.json /h/:id /i%20j /k* /l/{id}/ /m('{id}') /n/{id}:do \
        /o?id={id} /p/{+id} /q/{id*} /r/./s /t/{id}?u /#v ?w=1 /x;y /{id}";
    let paths = keys.split(' ').map(|key| {
        let id =
            json!([{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]);
        let operation = json!({"parameters": if key.contains("id") { id } else { json!([]) }});
        (key, json!({"get": operation, "head": operation, "post": operation}))
    });
    let project =
        emitted(&document(paths.collect(), json!({})), "approve --risk write --anonymous");
    assert_eq!(failures_of_generated_tests(&project), [""; 0]);
    for (project, ..) in [http(), soap()] {
        assert_eq!(failures_of_generated_tests(&project), [""; 0]);
    }
}

#[test]
fn the_generated_tests_pass_where_a_soap_header_is_not_configured() {
    let project = Project::of_wsdl(include_str!("../../../../examples/ledger/ledger.wsdl"));
    project.ok("accept --kind risk");
    project.ok("serve --out out");
    assert_eq!(failures_of_generated_tests(&project), [""; 0]);
}

#[test]
fn no_escape_in_generated_rust_looks_like_an_octal_one() {
    let project = Project::new(&single("GET /a\u{0}1\\0", json!({"tags": ["a"]})));
    project.ok("serve --out out");
    assert!(project.read("out/src/tools/a_tools.rs").contains(r#"route: "GET /a\u{0}1\\0","#));
}
