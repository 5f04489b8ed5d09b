//! Registered comparisons.

use serde_json::{Value, json};
use toolkiln::eval::study::mcnemar;

use crate::support::{Project, Ran};

/// `scipy.stats.binomtest(a, a + b, 0.5).pvalue`, from SciPy 1.17.1.
const SCIPY: [(usize, usize, f64); 18] = [
    (0, 1, 1.0),
    (0, 5, 0.0625),
    (0, 6, 0.03125),
    (1, 1, 1.0),
    (1, 9, 0.021484375),
    (2, 10, 0.03857421875),
    (3, 3, 1.0),
    (4, 5, 1.0),
    (5, 15, 0.04138946533203125),
    (7, 20, 0.0191572904586792),
    (12, 25, 0.04703102743951604),
    (40, 60, 0.05688793364098089),
    (59, 121, 4.4344492637551645e-06),
    (0, 200, 1.2446030555722283e-60),
    (450, 549, 0.0019168730547811377),
    (480, 520, 0.2174482932041415),
    (900, 1100, 8.45708953550381e-06),
    (49000, 51000, 2.5887160383468943e-10),
];

#[test]
fn mcnemar_agrees_with_scipy() {
    for (a, b, wanted) in SCIPY {
        for found in [mcnemar(a, b), mcnemar(b, a)] {
            assert!((found / wanted - 1.0).abs() < 1e-8, "{a}, {b}: {found} is not {wanted}");
        }
    }
    assert_eq!((mcnemar(0, 0), mcnemar(0, 5)), (1.0, 0.0625));
}

const ALL: &str = "--overlay overlay.json";
/// Six of the tasks need a change.
const READS: &str = "--overlay overlay.json --read-only";

fn bare(project: &Project, line: &str) -> Ran {
    Ran::of(&mut project.bare(line))
}

fn register(project: &Project, control: &str, treatment: &str, more: &str) -> Ran {
    let arms = format!("--control '{control}' --treatment '{treatment}'");
    bare(
        project,
        &format!("register api.json tasks.yaml --hypothesis h --out study.json {arms} {more}"),
    )
}

fn evaluate(project: &Project, flags: &str, out: &str) -> Ran {
    bare(
        project,
        &format!("evaluate api.json tasks.yaml {flags} --registration study.json --out {out}"),
    )
}

fn studied(control: &str, treatment: &str, more: &str) -> Project {
    let project = Project::example("boards");
    register(&project, control, treatment, more).exits(0);
    evaluate(&project, control, "a.json");
    evaluate(&project, treatment, "b.json");
    project
}

#[test]
fn a_finding_follows_the_registered_threshold() {
    let search = format!("{ALL} --surface search");
    for (control, treatment, more, finding, p, why) in [
        (READS, ALL, "", "supported", 0.03125, "more tasks"),
        (ALL, READS, "", "contradicted", 0.03125, "fewer tasks"),
        (READS, ALL, "--alpha 0.01", "inconclusive", 0.03125, "it takes at least 8"),
        (READS, ALL, "--min-gain 0.5", "inconclusive", 0.03125, "less than was registered"),
        (ALL, &search, "", "inconclusive", 1.0, "differ on 0 tasks"),
    ] {
        let project = studied(control, treatment, more);
        let found = bare(&project, "compare study.json b.json a.json --format json")
            .exits(0)
            .says(why)
            .json();
        assert_eq!((&found["finding"], &found["p_value"]), (&json!(finding), &json!(p)));
        assert!(
            bare(&project, "compare study.json a.json b.json")
                .out
                .to_lowercase()
                .starts_with(&format!("# {finding}"))
        );
    }
}

#[test]
fn anything_but_what_was_registered_is_refused() {
    let project = studied(READS, ALL, "");
    let compare = |files: &str| bare(&project, &format!("compare {files}")).exits(2);
    let altered = |from: &str, change: &dyn Fn(&mut Value)| {
        let mut document = serde_json::from_str(&project.read(from)).unwrap();
        change(&mut document);
        project.write("x.json", document.to_string());
    };
    compare("study.json a.json a.json").says("same arm");
    for pointer in ["/hypothesis", "/threshold/alpha"] {
        let new = if pointer == "/hypothesis" { json!("other") } else { json!(0.2) };
        altered("study.json", &|it| *it.pointer_mut(pointer).unwrap() = new.clone());
        compare("x.json a.json b.json").says("not made under this registration");
    }
    altered("a.json", &|it| it["tasks"][0]["passed"] = Value::Null);
    compare("study.json x.json b.json").says("has no result");
    altered("a.json", &|it| _ = it["tasks"].as_array_mut().unwrap().pop());
    compare("study.json x.json b.json").says("do not hold the registered tasks");
    project.ok("evaluate tasks.yaml --out loose.json");
    compare("study.json a.json loose.json").says("not made under this registration");

    register(&project, READS, ALL, "--alpha 0.1").exits(2).says("with other content");
    register(&project, ALL, ALL, "").exits(2).says("the same surface");
    register(&project, READS, "--planer baseline", "").exits(2).says("--treatment");
    evaluate(&project, &format!("{ALL} --surface search"), "c.json")
        .exits(2)
        .says("neither of the registered arms");
    let model = format!("{ALL} --model m --model-url http://127.0.0.1:1");
    evaluate(&project, &model, "c.json").exits(2).says("`model` was registered as null");
    let tasks = project.read("tasks.yaml");
    project.write("tasks.yaml", format!("\u{FEFF}# A comment\n{tasks}").replace('\n', "\r\n"));
    evaluate(&project, ALL, "c.json").exits(0);
    project.write("tasks.yaml", tasks.replace("[6000]", "[grit, 6000]"));
    evaluate(&project, ALL, "c.json").exits(2).says("`tasks` was registered as");
}
