//! Whether the mock holds up on real descriptions: the examples, and each one in the
//! `MANIFEST.tsv` that `TOOLKILN_CORPUS` names. With `--nocapture` it prints the figures.

#![allow(clippy::print_stderr)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use toolkiln::config::Config;
use toolkiln::eval::mock::Samples;
use toolkiln::runtime::fake::{Action, Effect, values};
use toolkiln::runtime::{Channel, Consent, Fake, FakeRequest, Response, Runtime, Step};
use toolkiln::server::block_on;
use toolkiln::surface::{Offer, Tool};

use crate::support::{Project, Ran, repository};

struct Shared(Arc<Samples>);

impl Fake for Shared {
    fn answer(&self, request: &FakeRequest<'_>) -> Response {
        self.0.answer(request)
    }
}

type Tally = BTreeMap<String, usize>;

/// Every tool is approved, and the mock starts empty, so that a read succeeds only by state.
struct Trial {
    runtime: Runtime,
    samples: Arc<Samples>,
    _project: Project,
}

impl Trial {
    fn new(spec: &Path, root: &Path, tally: &mut Tally) -> Self {
        let project = Project::new(&json!({}));
        let overlay = project.path("overlay.json");
        let source = format!("'{}' --allow-dir '{}'", spec.display(), root.display());
        let classes = match spec.extension().is_some_and(|it| it == "wsdl") {
            true => "--risk unknown --as write --reason test",
            false => "--risk write --risk financial --risk privileged --risk destructive",
        };
        Ran::of(
            &mut project
                .bare(&format!("approve {source} --overlay overlay.json --anonymous {classes}")),
        );
        let config = Config {
            spec: Some(spec.to_owned()),
            overlay: overlay.exists().then_some(overlay),
            allow_dirs: vec![root.to_owned()],
            ..Config::default()
        };
        let opened = toolkiln::Project::open(config).unwrap();
        let (surface, mut mock) = (opened.compile().unwrap().surface(), opened.mock().unwrap());
        for row in mock.account().operations {
            let class = match row.rule {
                Some(_) if row.is_guess => "effect: guessed",
                Some(_) => "effect: sure",
                None => "effect: none",
            };
            *tally.entry(class.to_owned()).or_default() += 1;
        }
        mock.seed(&BTreeMap::new()).unwrap();
        let samples = Arc::new(mock.into_samples(&surface));
        let runtime = opened.into_runtime(surface, false, |settings| {
            settings.fake = Some(Box::new(Shared(samples.clone())));
            (settings.state_dir, settings.result_tokens) = (project.path("state"), None);
        });
        Self { runtime: runtime.unwrap(), samples, _project: project }
    }

    fn effects(&self) -> impl Iterator<Item = (&Tool, &Effect)> {
        let tools = self.runtime.surface().tools.iter();
        tools.filter_map(|tool| Some((tool, self.samples[&tool.operation].effect.as_ref()?)))
    }

    fn example(&self, tool: &Tool) -> Value {
        toolkiln::mcp::example_of(&self.runtime, Offer::Tool(tool)).into()
    }

    async fn call(&self, tool: &Tool, arguments: &Value) -> Result<Value, String> {
        let mut consent = Consent::CanAsk;
        loop {
            let arguments = arguments.as_object().unwrap().clone();
            match self
                .runtime
                .call(tool.name.as_str(), arguments, consent, std::future::pending())
                .await
            {
                Step::Ask(it) => {
                    consent =
                        Consent::Answer { ticket: it.ticket, yes: true, channel: Channel::Terminal }
                }
                Step::Done(Ok(output)) => {
                    return Ok(serde_json::from_str(&output.envelope).unwrap());
                }
                Step::Done(Err(error)) => return Err(error.to_string()),
            }
        }
    }

    /// The first operation of this kind on the same collection.
    fn beside(&self, create: &Effect, kind: &str) -> Option<(&Tool, &Effect)> {
        self.effects()
            .find(|(_, it)| it.collection == create.collection && it.action.as_str() == kind)
    }

    /// Creates a record from the tool's own example, and asks for it by the key that a caller learns.
    async fn round_trip(&self, tool: &Tool, create: &Effect) -> Result<(), (&'static str, String)> {
        let sent = self.example(tool);
        let mut kept = self.samples.values().filter_map(|it| it.keeps.as_ref());
        let collection = kept.find(|it| it.name == create.collection).unwrap();
        let before: Vec<_> = collection.changed().into_values().flatten().collect();
        let made = self.call(tool, &sent).await.map_err(|why| ("the create failed", why))?;
        let record = collection.changed().into_values().flatten().find(|it| !before.contains(it));
        // A record that can only be listed may have no key, and is then known by any value.
        let whole = Value::from(record.clone());
        let any = || values::leaves(&whole).first().copied().filter(|_| collection.key.is_none());
        let key = record.as_ref().and_then(|it| collection.key_of(it)).or_else(any);
        let key = key.ok_or(("nothing was stored", sent.to_string()))?;
        let shows = |within: &Value, it: &Value| {
            values::leaves(within).iter().any(|own| values::is_same(own, it))
        };
        let is_located =
            made["headers"]["location"].is_string() || self.beside(create, "read").is_none();
        if !(shows(&made["body"], key) || shows(&sent, key) || is_located) {
            return Err(("the key was not told", made.to_string()));
        }
        let about = |(tool, effect): (&Tool, &Effect)| {
            let mut arguments = self.example(tool);
            let parents = create.parents.iter().map(|path| values::at(&sent, path).unwrap());
            for (path, value) in
                effect.parents.iter().zip(parents).chain(effect.key.iter().zip([key]))
            {
                let value = match values::at(&arguments, path) {
                    Some(Value::Array(_)) => json!([value]),
                    Some(Value::String(_)) => values::text(value).into(),
                    Some(Value::Number(_)) => value
                        .as_str()
                        .and_then(|it| it.parse::<u64>().ok())
                        .map_or(value.clone(), Value::from),
                    _ => value.clone(),
                };
                values::put(&mut arguments, path, value);
            }
            arguments
        };
        let Some(read) = self.beside(create, "read") else {
            let list = self.beside(create, "list").unwrap();
            let found =
                self.call(list.0, &about(list)).await.map_err(|why| ("the list failed", why))?;
            return shows(&found["body"], key)
                .then_some(())
                .ok_or(("it was not listed", found.to_string()));
        };
        let found =
            self.call(read.0, &about(read)).await.map_err(|why| ("the read failed", why))?;
        let is_redacted = found.to_string().contains("[redacted]");
        let mut wanted = values::leaves(&sent["body"]).into_iter().chain([key]);
        if let Some(lost) = wanted.find(|it| !is_redacted && !shows(&found["body"], it)) {
            return Err(("a value was lost", format!("{lost} of {sent} in {found}")));
        }
        let Some(delete) = self.beside(create, "delete") else { return Ok(()) };
        self.call(delete.0, &about(delete)).await.map_err(|why| ("the delete failed", why))?;
        match self.call(read.0, &about(read)).await {
            Err(error) if error.contains("404") => Ok(()),
            other => Err(("it outlived its delete", format!("{other:?}"))),
        }
    }

    /// Each operation answers its own example, and no read leaves a trace.
    fn answer_all(&self) {
        for (tool, effect) in self.effects() {
            let mut kept = self.samples.values().filter_map(|it| it.keeps.as_ref());
            let collection = kept.find(|it| it.name == effect.collection).unwrap();
            let (before, arguments) = (collection.changed(), &self.example(tool));
            let Tool { operation, risk, .. } = tool;
            self.samples.answer(&FakeRequest {
                operation,
                risk: *risk,
                arguments,
                method: "",
                path: "",
            });
            let is_read = operation.as_str().starts_with("GET ") || effect.action.is_read();
            assert!(!is_read || collection.changed() == before, "{operation} changed the state");
        }
    }
}

fn measure(specs: impl IntoIterator<Item = PathBuf>, root: &Path) -> Tally {
    let mut tally = Tally::new();
    for spec in specs {
        let trial = Trial::new(&spec, root, &mut tally);
        for (tool, effect) in
            trial.effects().filter(|(_, it)| matches!(it.action, Action::Create { .. }))
        {
            let by = trial.beside(effect, "read").or(trial.beside(effect, "list"));
            let outcome = match by.map(|(_, it)| it.action.as_str()) {
                None => "creates that nothing reads".to_owned(),
                Some(by) => match block_on(trial.round_trip(tool, effect)).unwrap() {
                    Ok(()) => format!("{by}: works"),
                    Err((class, detail)) => {
                        let detail = toolkiln::base::text::shorten(&detail, 260);
                        eprintln!(
                            "{}: {}: {class}: {detail}",
                            spec.file_name().unwrap().display(),
                            tool.operation
                        );
                        format!("{by}: {class}")
                    }
                },
            };
            *tally.entry(outcome).or_default() += 1;
        }
        trial.answer_all();
    }
    tally
}

fn counts(tally: &Tally) -> (usize, usize) {
    let tried = tally.iter().filter(|(class, _)| class.starts_with("read: "));
    (tally.get("read: works").copied().unwrap_or(0), tried.map(|(_, count)| count).sum())
}

#[test]
fn what_is_created_in_an_example_can_be_read_and_deleted() {
    let root = repository().join("examples");
    let tally =
        measure(["boards/openapi.yaml", "library/library.wsdl"].map(|it| root.join(it)), &root);
    assert_eq!(counts(&tally), (2, 2), "{tally:?}");
}

#[test]
#[ignore = "takes a minute"]
fn what_is_created_in_a_real_description_can_be_read_and_deleted() {
    let Some(manifest) = std::env::var_os("TOOLKILN_CORPUS").map(PathBuf::from) else { return };
    let (root, listing) = (manifest.parent().unwrap(), std::fs::read_to_string(&manifest).unwrap());
    let rows: Vec<Vec<_>> = listing.lines().map(|line| line.split('\t').collect()).collect();
    for (formats, least) in [(&["openapi", "swagger"][..], 0.95), (&["wsdl"], 0.7)] {
        let real =
            rows.iter().filter(|row| formats.contains(&row[1]) && !row[0].starts_with("standard/"));
        let specs: Vec<_> = real.map(|row| root.join(row[0])).collect();
        let (count, tally) = (specs.len(), measure(specs, root));
        let (working, tried) = counts(&tally);
        eprintln!("{formats:?}, {count} descriptions: {tally:#?}");
        assert!(working as f64 >= least * tried as f64, "{working} of {tried}");
    }
}
