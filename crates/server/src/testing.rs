//! What an emitted project's tests check of each tool, against a fake API.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Map, Value};
use toolkiln_base::{Diagnostic, OperationKey};
use toolkiln_mcp::Layout;
use toolkiln_runtime::{
    Channel, Code, Consent, Fake, FakeRequest, Response, Runtime, Sample, Step,
};
use toolkiln_surface::Prefix;
use wildmatch::WildMatch;

use crate::{Bundle, Bundled, Entry, block_on, open_runtime};

/// What does not hold, in words.
pub type Check = Result<(), String>;

/// The requests for each operation, as `METHOD path`.
type Seen = Arc<Mutex<BTreeMap<OperationKey, Vec<String>>>>;

struct Recorder(Seen);

impl Fake for Recorder {
    fn answer(&self, request: &FakeRequest<'_>) -> Response {
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let line = format!("{} {}", request.method, request.path);
        seen.entry(request.operation.clone()).or_default().push(line);
        Sample::default().respond(request.arguments)
    }
}

/// One server, which tests may share as long as no two are about one tool.
pub struct Harness(Vec<Api>);

struct Api {
    prefix: Option<Prefix>,
    runtime: Runtime,
    listed: Vec<String>,
    seen: Seen,
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(otherwise()) }
}

fn words(error: Diagnostic) -> String {
    error.message
}

impl Harness {
    /// `state_dir` is emptied first, so that earlier runs have spent no budget.
    pub fn new(bundle: &Bundle<'_>, state_dir: &Path) -> Result<Self, String> {
        let _ = std::fs::remove_dir_all(state_dir);
        let mut apis: Vec<Api> = Vec::new();
        for Bundled { prefix, mut surface, deployed } in bundle.read().map_err(words)? {
            prefix.iter().for_each(|prefix| surface.add_prefix(prefix));
            let (mut settings, seen) =
                (deployed.settings(state_dir.to_owned()).map_err(words)?, Seen::default());
            // The test is the person who is asked.
            settings.operator_confirms = false;
            settings.store = None;
            settings.fake = Some(Box::new(Recorder(seen.clone())));
            let listed = toolkiln_mcp::tools(&surface, Layout::Flat);
            let listed = listed.into_iter().map(|it| it.name.into_owned()).collect();
            let runtime = match apis.first() {
                Some(first) => first.runtime.sibling(surface, settings),
                None => open_runtime(surface, settings).map_err(words)?,
            };
            apis.push(Api { prefix, runtime, listed, seen });
        }
        Ok(Self(apis))
    }

    /// The tool is offered, with the risk that its entry shows.
    pub fn is_listed(&self, entry: &Entry) -> Check {
        self.api_of(entry.name)?.is_listed(entry)
    }

    /// It is listed, sends nothing unconfirmed if it needs a confirmation, and calls its route once.
    pub fn works(&self, entry: &Entry, arguments: &str) -> Check {
        self.api_of(entry.name)?.works(entry, arguments)
    }

    /// No operation that was withheld, blocked or excluded is listed or can be called.
    pub fn withholds(&self, names: &[&str]) -> Check {
        names.iter().try_for_each(|name| self.api_of(name)?.withholds(name))
    }

    fn api_of(&self, name: &str) -> Result<&Api, String> {
        let claims = |api: &&Api| api.prefix.as_ref().is_none_or(|prefix| prefix.starts(name));
        self.0.iter().find(claims).ok_or_else(|| format!("`{name}` has no mount's prefix"))
    }
}

impl Api {
    fn is_listed(&self, entry: &Entry) -> Check {
        let tool = self.runtime.tool(entry.name);
        let name =
            tool.and_then(|tool| tool.merged_into.as_ref()).map_or(entry.name, |it| it.as_str());
        require(self.listed.iter().any(|listed| listed == name), || {
            format!("`{name}` is not listed")
        })?;
        let risk = self.runtime.offer(name).map_err(|error| error.message)?.risk();
        require(risk == entry.risk, || format!("its risk is {risk}"))
    }

    fn works(&self, entry: &Entry, arguments: &str) -> Check {
        self.is_listed(entry)?;
        let tool = self.runtime.tool(entry.name).ok_or("it is made of other tools")?;
        let call = self.runtime.suggestion(
            tool,
            toolkiln_base::json::from_str(arguments).map_err(|it| it.to_string())?,
        );
        let make = |consent| self.call(call.tool.as_str(), call.arguments.clone(), consent);
        let sent =
            || self.seen.lock().unwrap_or_else(PoisonError::into_inner).remove(&tool.operation);
        let mut step = make(Consent::CanAsk)?;
        if entry.confirm {
            for yes in [false, true] {
                let Step::Ask(question) = step else {
                    return Err(format!("nobody was asked: {step:?}"));
                };
                require(sent().is_none(), || "it was sent unconfirmed".to_owned())?;
                step = make(Consent::Answer {
                    ticket: question.ticket,
                    yes,
                    channel: Channel::Terminal,
                })?;
                if !yes {
                    step = make(Consent::CanAsk)?;
                }
            }
        }
        require(matches!(step, Step::Done(Ok(_))), || format!("the call failed: {step:?}"))?;
        let (sent, route) = (sent().unwrap_or_default(), pattern(entry.route));
        require(matches!(&sent[..], [only] if route.matches(only.trim_end_matches('/'))), || {
            format!("it sent {sent:?}")
        })
    }

    fn withholds(&self, name: &str) -> Check {
        let step = self.call(name, Map::new(), Consent::CanAsk)?;
        let is_refused = matches!(&step, Step::Done(Err(error)) if error.code == Code::NotOffered);
        require(is_refused && !self.listed.iter().any(|it| it == name), || {
            format!("`{name}` is offered")
        })
    }

    fn call(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        consent: Consent,
    ) -> Result<Step, String> {
        block_on(self.runtime.call(name, arguments, consent, std::future::pending())).map_err(words)
    }
}

/// What the method and path of a request for `route` look like. SOAP posts to the server's own URL.
fn pattern(route: &str) -> WildMatch {
    let shape = OperationKey::new(route).shape();
    let Some((method, path)) = shape.split_once(' ') else { return WildMatch::new("POST ") };
    let path = path.split(['?', '#']).next().unwrap_or_default().replace("{}", "?*");
    // A sign that URLs escape stands for its escape.
    let is_kept = |c: char| c.is_ascii_alphanumeric() || "/-._~?*".contains(c);
    let path: String = path.chars().map(|c| if is_kept(c) { c } else { '*' }).collect();
    let slash = if path.starts_with('/') { "" } else { "/" };
    WildMatch::new(format!("{method} {slash}{path}").trim_end_matches('/'))
}
