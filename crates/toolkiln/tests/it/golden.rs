//! `golden/` and `schemas/` must be what the code makes today. `scripts/regenerate` rewrites them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Client, Era, Person, Project, Ran, repository};

const STAGES: [(&str, &str); 7] = [
    ("inspect.txt", "inspect"),
    ("validate.txt", "validate --locked --notes"),
    ("review.md", "review"),
    ("ir.json", "inspect --format ir"),
    ("plan.json", "plan"),
    ("policy.json", "policy"),
    ("surface.json", "generate"),
];

/// JSON with each value that fits on a line on one line, so that a golden file reads as a diff.
fn readable(value: &Value, indent: usize) -> String {
    let inner = |text: String| format!("{}{text}", " ".repeat(indent + 2));
    let (open, lines, close): (_, Vec<_>, _) = match value {
        _ if value.to_string().len() <= 100 => return value.to_string(),
        Value::Array(items) => {
            ('[', items.iter().map(|item| inner(readable(item, indent + 2))).collect(), ']')
        }
        Value::Object(members) => (
            '{',
            members
                .iter()
                .map(|(key, member)| {
                    inner(format!("{}: {}", json!(key), readable(member, indent + 2)))
                })
                .collect(),
            '}',
        ),
        _ => return value.to_string(),
    };
    format!("{open}\n{}\n{}{close}", lines.join(",\n"), " ".repeat(indent))
}

fn check_folder(folder: &Path, wanted: BTreeMap<String, String>) {
    if std::env::var_os("TOOLKILN_REGENERATE").is_some() {
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder).unwrap();
        wanted.iter().for_each(|(name, content)| fs::write(folder.join(name), content).unwrap());
    }
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let found: BTreeMap<_, _> = files
        .map(|file| {
            (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())
        })
        .collect();
    let drifted: Vec<_> = wanted
        .keys()
        .chain(found.keys())
        .filter(|name| wanted.get(*name) != found.get(*name))
        .collect();
    assert!(
        drifted.is_empty(),
        "{drifted:?} in {} drifted; run scripts/regenerate and read the diff",
        folder.display()
    );
}

#[test]
fn each_stage_of_each_example_is_as_committed() {
    let project = Project::new(&json!({}));
    for example in fs::read_dir(repository().join("examples")).unwrap().map(Result::unwrap) {
        let wsdl = format!("{}.wsdl", example.file_name().display());
        let spec = if example.path().join(&wsdl).exists() { &wsdl } else { "openapi.yaml" };
        let command = |line: &str| {
            let mut command =
                project.bare(&format!("{line} {spec} --overlay overlay.json --allow-dir ."));
            command.current_dir(example.path());
            command
        };
        let mut wanted = BTreeMap::new();
        for (name, line) in STAGES {
            let ran = Ran::of(&mut command(line)).exits(0);
            wanted.insert(
                name.to_owned(),
                if name.ends_with(".json") { readable(&ran.json(), 0) + "\n" } else { ran.out },
            );
        }
        if example.path().join("tasks.yaml").exists() {
            let evaluate = |flags: &[&str]| {
                Ran::of(command("evaluate").arg("tasks.yaml").args(flags)).exits(0)
            };
            let run = evaluate(&["--format", "json"]).json();
            wanted.insert("evaluation.json".to_owned(), readable(&run, 0) + "\n");
            wanted
                .insert("evaluation-search.md".to_owned(), evaluate(&["--surface", "search"]).out);
        }
        let tools = Client::start(command("serve"), Era::Legacy, Person::Absent).tools();
        wanted.insert("tools.json".to_owned(), readable(&tools.into(), 0) + "\n");
        let name = example.file_name().display().to_string();
        Ran::of(command("serve").arg("--out").arg(project.path(&name))).exits(0);
        // The rest is a copy of the runtime, or follows from it, or is a golden already.
        let is_own = |path: &String| {
            !path.starts_with("toolkiln")
                && !["Cargo.lock", "compiled/surface.json"].contains(&path.as_str())
        };
        let files = project.files(&name).into_iter().filter(|(path, _)| is_own(path));
        wanted.insert(
            "project.txt".to_owned(),
            files.map(|(path, text)| format!("==> {path} <==\n{text}\n")).collect(),
        );
        check_folder(&repository().join("golden").join(example.file_name()), wanted);
        // The examples' overlays are never regenerated, so this fails if a digest ever changes.
        Ran::of(&mut command("diff")).exits(0).says("No tool changed.");
    }
}

#[test]
fn each_contract_has_its_schema_committed() {
    let schemas = toolkiln::contracts::ALL.iter().map(|contract| {
        (format!("{}.schema.json", contract.name), readable(&(contract.schema)(), 0) + "\n")
    });
    check_folder(&repository().join("schemas"), schemas.collect());
}

/// Emitted projects get these, since nothing can be inherited from our workspace there.
#[test]
fn the_manifests_of_the_copied_crates_are_current() {
    let read = |path: &str| fs::read_to_string(repository().join(path)).unwrap();
    let workspace = read("Cargo.toml");
    let inherited = |key: &str| {
        let value =
            workspace.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(" = ")).unwrap();
        format!("{key} = {}", value.replace("crates/", "../"))
    };
    let standalone = |name: &str| {
        let manifest = read(&format!("crates/{name}/Cargo.toml"));
        let is_kept =
            |section: &&str| !section.starts_with("[dev-") && !section.starts_with("[lints");
        let lines = manifest.split_inclusive("\n\n").filter(is_kept).flat_map(str::lines);
        let lines = lines
            .filter(|line| !line.starts_with("include_dir") && !line.starts_with('#'))
            .map(|line| {
                let line =
                    line.strip_suffix(".workspace = true").map_or(line.to_owned(), inherited);
                line.replace(r#"["dep:include_dir"]"#, "[]") + "\n"
            });
        (format!("{name}.toml"), lines.collect::<String>().trim_end().to_owned() + "\n")
    };
    let copied = ["base", "disk", "document", "mcp", "runtime", "schema", "server", "surface"]
        .map(standalone);
    let wanted = copied.into_iter().chain([("LICENSE".to_owned(), read("LICENSE"))]);
    check_folder(&repository().join("crates/emit/manifests"), wanted.collect());
}

/// Cargo prunes our lock file to what an emitted project needs, so that each version is a tested one.
#[test]
fn the_lock_of_emitted_projects_is_current() {
    let project = Project::new(&crate::support::notes());
    project.ok("serve --out out");
    let emitted = project.read("out/Cargo.lock");
    let ours = fs::read_to_string(repository().join("Cargo.lock")).unwrap();
    project.write("out/Cargo.lock", &ours);
    let mut cargo = std::process::Command::new(env!("CARGO"));
    // From here, Cargo finds the config and the toolchain that the tests were built with.
    cargo.current_dir(repository()).args(["update", "--workspace", "--offline", "--manifest-path"]);
    Ran::of(cargo.arg(project.path("out/Cargo.toml"))).exits(0);
    let pruned = project.read("out/Cargo.lock");
    let mut checksums = pruned.lines().filter(|line| line.starts_with("checksum"));
    assert_eq!(checksums.find(|line| !ours.contains(line)), None);

    let shared = pruned.split_inclusive("\n\n").filter(|it| !it.contains("name = \"test-mcp\""));
    let wanted = [("runtime.lock".to_owned(), shared.collect())];
    check_folder(&repository().join("crates/emit/lock"), wanted.into());
    assert!(emitted == pruned || std::env::var_os("TOOLKILN_REGENERATE").is_some());
}
