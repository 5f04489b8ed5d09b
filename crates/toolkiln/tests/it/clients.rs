//! Entries for MCP clients, merging them into the clients' files, and shell completions.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Client, Era, Person, Project, Ran, Reply, TOKEN, Upstream, notes};

const VARIABLE: &str = "TOOLKILN_TEST_TOKEN";

/// With a home folder of its own, so that no real client's file is ever touched.
fn project() -> Project {
    let mut project = Project::new(&notes());
    for (name, folder) in [("HOME", "home"), ("CODEX_HOME", "home/.codex")] {
        project.env.push((name, project.path(folder).display().to_string()));
    }
    project
}

fn client(project: &Project, line: &str) -> Ran {
    Ran::of(project.bare(&format!("client {line}")).env_remove("TOOLKILN_STATE_DIR"))
}

fn full(project: &Project, name: &str) -> String {
    project.path("").canonicalize().unwrap().join(name).display().to_string()
}

/// What `before` becomes when the entry is merged in.
#[track_caller]
fn merged(project: &Project, name: &str, before: &str, flags: &str) -> String {
    project.write("file", before);
    client(project, &format!("{name} api.json --write --file file {flags}")).exits(0);
    let after = project.read("file");
    client(project, &format!("{name} api.json --write --file file")).exits(0).says("already");
    assert_eq!(project.read("file"), after);
    after
}

/// Whether `after` is `before` with text added and none changed.
fn only_adds(before: &str, after: &str) -> bool {
    let mut rest = after.chars();
    before.chars().all(|wanted| rest.any(|c| c == wanted))
}

#[test]
fn each_client_gets_its_own_form_and_no_secret() {
    let project = project();
    let (command, spec) = (env!("CARGO_BIN_EXE_toolkiln"), full(&project, "api.json"));
    for (name, section, is_typed, reference, asks) in [
        ("claude-desktop", "mcpServers", false, "", false),
        ("claude-code", "mcpServers", true, "${TOOLKILN_TEST_TOKEN:-}", true),
        ("cursor", "mcpServers", true, "${env:TOOLKILN_TEST_TOKEN}", true),
        ("vscode", "servers", true, "${env:TOOLKILN_TEST_TOKEN}", true),
        ("gemini", "mcpServers", false, "${TOOLKILN_TEST_TOKEN}", false),
        ("windsurf", "mcpServers", false, "${env:TOOLKILN_TEST_TOKEN}", false),
    ] {
        let ran = client(&project, &format!("{name} api.json")).exits(0);
        let mut entry =
            json!({"command": command, "args": ["serve", spec], "env": {VARIABLE: reference}});
        if is_typed {
            entry["type"] = "stdio".into();
        }
        assert_eq!(ran.json(), json!({section: {"test": entry}}));
        assert!(ran.err.contains(VARIABLE) && !ran.err.contains(TOKEN));
        assert_eq!(ran.err.contains("toolkiln confirm ID"), !asks, "{name}");
    }
    let codex: toml_edit::DocumentMut = client(&project, "codex api.json").out.parse().unwrap();
    let entry = &codex["mcp_servers"]["test"];
    assert_eq!(
        [&entry["command"], &entry["args"][1], &entry["env_vars"][0]]
            .map(|it| it.as_str().unwrap()),
        [command, &spec, VARIABLE]
    );
    assert!(!project.path("home").exists() && !project.path(".mcp.json").exists());

    project.write("config.yaml", "spec: api.json\nconfirmation: operator");
    client(&project, "cursor --config config.yaml").exits(0).says("toolkiln pending");
}

#[test]
fn the_entry_starts_the_same_server_from_anywhere_and_shares_the_queue() {
    let (project, api) = (project(), Upstream::ok());
    project.ok("approve --name create_note");
    project.write("config.yaml", "headers: {X-Space: {env: SPACE}}");
    let line = format!(
        "client claude-desktop --overlay overlay.json api.json --config config.yaml --locked \
        --audit calls.jsonl --base-url {} --header 'X-Version: 2' --surface flat --timeout 9",
        api.url
    );
    let entry = Ran::of(&mut project.bare(&line)).exits(0).json()["mcpServers"]["test"].clone();
    let mut command = Command::new(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    command.env_clear().current_dir(std::env::temp_dir());
    for (name, value) in entry["env"].as_object().unwrap() {
        command.env(name, value.as_str().filter(|it| !it.is_empty()).unwrap_or("filled-in"));
    }
    let mut server = Client::start(command, Era::Legacy, Person::Absent);
    server.call("list_notes", json!({}));
    let request = api.take().remove(0);
    assert_eq!(
        ["authorization", "x-space", "x-version"].map(|name| request.header(name)),
        [Some("Bearer filled-in"), Some("filled-in"), Some("2")]
    );
    assert_eq!(server.call("create_note", json!({"body": {}}))["error"], "confirmation_pending");
    Ran::of(&mut project.bare("pending")).says("create_note");
    assert!(project.read("calls.jsonl").contains("list_notes"));
}

#[test]
fn a_url_stays_a_url_and_its_header_is_passed_on() {
    let (mut project, api) = (project(), Upstream::new(vec![Reply::json(200, notes())]));
    project.env.push(("DOCS_AUTH", TOKEN.into()));
    let url = format!("{}/service?wsdl", api.url);
    let line = format!("cursor {url} --mock --fetch-header-env 'Authorization: DOCS_AUTH'");
    let entry = &client(&project, &line).exits(0).json()["mcpServers"]["test"];
    assert_eq!(entry["args"][1], url);
    assert_eq!(entry["env"], json!({"DOCS_AUTH": "${env:DOCS_AUTH}"}));
}

#[test]
fn a_mock_needs_no_variable() {
    let project = project();
    let entry = &client(&project, "cursor api.json --mock --name try").json()["mcpServers"]["try"];
    assert_eq!((&entry["args"][2], &entry["env"]), (&json!("--mock"), &Value::Null));
}

#[test]
fn a_secret_or_a_mistake_is_refused_before_anything_is_written() {
    let project = project();
    let mut spec = notes();
    spec["components"]["securitySchemes"]["who"] =
        json!({"type": "apiKey", "in": "header", "name": "X-Who"});
    project.describe(&spec);
    project.write("${HOME}.json", spec.to_string());
    for (flags, words) in [
        (format!("api.json --header 'Authorization: {TOKEN}'"), "--bearer-env"),
        (format!("api.json --header 'X-Api-Key:{TOKEN}'"), "env: VAR"),
        (format!("api.json --header 'x-who: {TOKEN}'"), "holds a secret"),
        (format!("api.json --header 'X-Other: Bearer {TOKEN}'"), "holds a secret"),
        (format!("http://ann:{TOKEN}@127.0.0.1:9/api.json"), "password"),
        (format!("http://127.0.0.1:9/api.json?token={TOKEN}"), "secret parameter"),
        (format!("api.json --fetch-header 'Cookie: {TOKEN}'"), "--fetch-header-env"),
        (format!("api.json --fetch-header 'X-Docs: {TOKEN}'"), "--fetch-header-env"),
        (format!("api.json --fetch-header {TOKEN}"), "--fetch-header-env"),
        ("api.json --overlay none.json".to_owned(), "does not exist"),
        ("api.json --locked".to_owned(), "--overlay"),
        ("api.json --name a_b".to_owned(), "hyphens"),
        ("'${HOME}.json'".to_owned(), "as a variable"),
    ] {
        let ran = client(&project, &format!("claude-code --write {flags}")).exits(2).says(words);
        assert!(!ran.err.contains(TOKEN) && ran.out.is_empty(), "{ran:?}");
    }
    assert!(!project.path(".mcp.json").exists());
}

// Windows finds the home folder without `HOME`.
#[cfg(unix)]
#[test]
fn each_client_has_its_usual_file() {
    let project = project();
    let settings =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    for (name, file) in [
        ("claude-desktop", &*format!("home/{settings}/Claude/claude_desktop_config.json")),
        ("claude-code", ".mcp.json"),
        ("cursor", ".cursor/mcp.json"),
        ("vscode", ".vscode/mcp.json"),
        ("gemini", ".gemini/settings.json"),
        ("codex", "home/.codex/config.toml"),
        ("windsurf", "home/.codeium/windsurf/mcp_config.json"),
    ] {
        let printed = client(&project, &format!("{name} api.json")).exits(0);
        client(&project, &format!("{name} api.json --write")).exits(0).says(file);
        match name {
            "codex" => assert_eq!(project.read(file), printed.out),
            _ => assert_eq!(project.read(file).parse::<Value>().unwrap(), printed.json()),
        }
    }
}

#[test]
fn merging_into_json_only_adds() {
    let project = project();
    let before = "\u{FEFF}// mine\r\n{\r\n\t\"z\": 1.10, /* é */\r\n\t\"servers\": {\r\n\
        \t\t\"other\": {\"command\":\"x\"}, // keep\r\n\t},\r\n\t\"a\": [ ]\r\n}";
    let after = merged(&project, "vscode", before, "");
    let (head, tail) = before.split_once("\t},").unwrap();
    assert!(after.starts_with(&format!("{head}\t\t\"test\": {{\r\n\t\t\t\"type\"")), "{after}");
    assert!(after.ends_with(tail) && !after.replace("\r\n", "").contains('\n'), "{after}");

    for before in ["", " \n", "// nothing yet\n", "{}", "{\"a\":12345678901234567890123}"] {
        let after = merged(&project, "cursor", before, "");
        assert!(only_adds(before.trim(), &after) && after.contains("\"test\""), "{after}");
    }
}

#[test]
fn merging_into_toml_only_adds() {
    let project = project();
    for before in [
        "\u{FEFF}# mine\r\na.b = 1\r\nc = 'x'\r\na.d = 2\r\n[mcp_servers.other]  # keep\r\ncommand='x'",
        "mcp_servers.other.command = 'x'\n\n[profiles.a]\nmodel = \"m\"\n",
    ] {
        let after = merged(&project, "codex", before, "");
        let added = after.strip_prefix(before).unwrap();
        assert_eq!(
            added.matches("\r\n").count() == added.matches('\n').count(),
            before.contains('\r')
        );
    }
    let before = "# mine\r\nmcp_servers = { other = { command = 'x' } } # keep\r\nz = 1";
    let after = merged(&project, "codex", before, "");
    assert!(only_adds(before, &after) && after.ends_with("} # keep\r\nz = 1"), "{after}");
}

#[test]
fn a_different_entry_is_replaced_only_when_asked_and_its_credential_stays() {
    let project = project();
    let json = format!(
        "{{\n  // top\n  \"mcpServers\": {{\n    \"test\": {{\"url\": \"old\", \"env\": {{\"{VARIABLE}\": \"typed-in\"}}}},\n    \"z\": {{}}\n  }}\n}}\n"
    );
    let toml = format!(
        "a = 1\r\n\r\n# top\r\n[mcp_servers.test]\r\nurl = 'old'\r\n[mcp_servers.test.env]\r\n{VARIABLE} = 'typed-in'\r\n\r\n# z\n[mcp_servers.z]\r\nb = 2"
    );
    for (name, before, end) in [
        ("claude-desktop", json, ",\n    \"z\": {}\n  }\n}\n"),
        ("codex", toml, "\r\n\r\n# z\n[mcp_servers.z]\r\nb = 2"),
    ] {
        project.write("file", &before);
        let ran = client(&project, &format!("{name} api.json --write --file file")).exits(2);
        assert!(!ran.says("--force").err.contains("typed-in") && project.read("file") == before);

        let after = merged(&project, name, &before, "--force");
        assert!(after.starts_with(before.split_once("test").unwrap().0), "{after}");
        assert!(
            after.ends_with(end) && after.contains("typed-in") && !after.contains("url"),
            "{after}"
        );

        project.write("file", &before);
        client(&project, &format!("{name} api.json --write --file file --name second")).exits(0);
        assert!(only_adds(&before, &project.read("file")));
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_named_and_left_alone() {
    let project = project();
    for (name, content, words) in [
        ("cursor", &b"{\n\"k\": \"typed-in\"\n\"b\": 1}"[..], "not valid JSON"),
        ("cursor", b"{\n\"k\": \"typed-in", "broken:2"),
        ("cursor", b"[]", "not a JSON object"),
        ("cursor", b"{\"mcpServers\": []}", "not an object"),
        ("cursor", b"{\"mcpServers\": {}, \"mcpServers\": {}}", "twice"),
        ("cursor", b"\xff\xfe{\0}\0", "UTF-8"),
        ("cursor", &b"[".repeat(100_000), "not"),
        ("codex", b"a = 1\nk = typed-in", "broken:2"),
        ("codex", b"mcp_servers = 1", "not a table"),
    ] {
        project.write("broken", content);
        let ran = client(&project, &format!("{name} api.json --write --file broken --force"));
        assert!(!ran.exits(2).says("broken").says(words).err.contains("typed-in"));
        assert_eq!(std::fs::read(project.path("broken")).unwrap(), content);
    }
    client(&project, "cursor api.json --write --file .").exits(2).says("not a plain file");
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = project();
    let mode = |name| project.path(name).metadata().unwrap().permissions().mode() & 0o777;
    let set_mode = |mode| {
        std::fs::set_permissions(project.path("dots/real.json"), PermissionsExt::from_mode(mode))
    };
    project.write("dots/real.json", "{}");
    set_mode(0o640).unwrap();
    symlink("dots/real.json", project.path("link")).unwrap();
    symlink("dots/later.json", project.path("dangling")).unwrap();
    for link in ["link", "dangling"] {
        client(&project, &format!("claude-desktop api.json --write --file {link}")).exits(0);
        assert!(project.path(link).is_symlink() && project.read(link).contains("\"test\""));
    }
    assert_eq!((mode("dots/real.json"), mode("dots/later.json")), (0o640, 0o600));
    assert_eq!(std::fs::read_dir(project.path("dots")).unwrap().count(), 2);

    set_mode(0o440).unwrap();
    client(&project, "cursor api.json --write --file link --name b").exits(2).says("read-only");
}

#[cfg(unix)]
#[test]
fn the_command_is_the_link_on_the_path() {
    let mut project = project();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_toolkiln"), project.path("toolkiln")).unwrap();
    project.env.push(("PATH", project.path("").display().to_string()));
    let entry = client(&project, "cursor api.json").json();
    assert_eq!(entry["mcpServers"]["test"]["command"], json!(project.path("toolkiln")));
}

#[test]
fn every_shell_gets_completions() {
    let project = project();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        Ran::of(&mut project.bare(&format!("completions {shell}"))).exits(0).says("bearer-env");
    }
    Ran::of(&mut project.bare("completions csh")).exits(2).says("zsh");
}

#[test]
fn an_emitted_project_gets_an_entry_too() {
    let project = project();
    project.ok("serve --out out");
    let entry = client(&project, "cursor out").exits(0).json()["mcpServers"]["test"].clone();
    assert_eq!(entry["args"], json!(["serve", full(&project, "out")]));
    assert_eq!(entry["env"][VARIABLE], format!("${{env:{VARIABLE}}}"));
    project.write("out/src/custom.rs", "// A rule of the owner's.");
    let ran = client(&project, "cursor --timeout 9 out").exits(0).says("does not exist yet");
    let entry = &ran.says("cargo build --release").json()["mcpServers"]["test"];
    let built = format!("out/target/release/test-mcp{}", std::env::consts::EXE_SUFFIX);
    assert_eq!(entry["command"], full(&project, &built));
    assert_eq!(entry["args"], json!(["--timeout", "9"]));
    assert_eq!(entry["env"][VARIABLE], format!("${{env:{VARIABLE}}}"));

    project.write(&built, "");
    assert!(!client(&project, "cursor out").exits(0).err.contains("warning"));
    let file = std::fs::File::options().append(true).open(project.path(&built)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    client(&project, "cursor out").exits(0).says("older than the project");
    let plain = client(&project, "cursor out --without-custom").exits(0).json();
    assert_eq!(plain["mcpServers"]["test"]["args"][0], "serve");
}

#[cfg(unix)]
#[test]
fn a_tilde_that_no_shell_expanded_is_the_home_folder() {
    let project = project();
    project.write("home/api.json", notes().to_string());
    client(&project, "cursor '~/api.json' --audit=~/log --write --file=~/x").exits(0);
    let entry: Value = project.read("home/x").parse().unwrap();
    assert_eq!(
        entry["mcpServers"]["test"]["args"],
        json!(["serve", project.path("home/api.json"), "--audit", project.path("home/log")])
    );
    project.ok("serve --out=~/out");
    assert!(project.path("home/out/Cargo.toml").exists() && !project.path("~").exists());
}
