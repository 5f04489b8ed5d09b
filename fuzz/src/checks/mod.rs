//! What must hold of any description and overlay, beside that nothing panics.

pub mod request;
mod surface;

use std::sync::LazyLock;

use toolkiln_base::{Diagnostic, Excerpt, Risk};
use toolkiln_compile::decide::{self, Choice, Selection, Terms};
use toolkiln_compile::{Compilation, Options};
use toolkiln_ir::Api;
use toolkiln_overlay::{Overlay, Signature, one_entry_a_line};
use toolkiln_plan::Kind;
use toolkiln_review::{Changes, Commands, Snapshot};

use crate::input;

pub fn compile<'a>(api: &'a Api, overlay: &'a Overlay) -> Option<Compilation<'a>> {
    static OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);
    toolkiln_compile::compile(api, overlay, &OPTIONS).inspect_err(diagnostic).ok()
}

/// Takes a description through a review that agrees to everything, and calls its tools.
/// Gives their number.
pub fn description(files: &[&[u8]], overlay: &Overlay) -> Option<usize> {
    let (reading, again) = (input::description(files), input::description(files));
    assert_eq!(reading.wanted, again.wanted);
    for wanted in &reading.wanted {
        assert!(["http", "https"].contains(&wanted.url.scheme()), "it wants {}", wanted.url);
    }
    let api = reading.api.inspect_err(diagnostic).ok()?;
    api.findings.iter().for_each(|finding| diagnostic(&finding.diagnostic(&api.provenance)));

    let before = compile(&api, overlay)?;
    surface::gate(&before, &before.surface());
    let approved = approve_all(&before);
    let reviewed = accept_all(&compile(&api, &approved)?);
    round_trip(&reviewed);
    let after = compile(&api, &reviewed)?;
    let surface = after.surface();
    surface::gate(&after, &surface);
    reports(&before, &after);

    let twin = compile(&again.api.unwrap(), &reviewed).unwrap().surface();
    surface::same(&surface, &twin);
    surface::tools(&surface);
    Some(surface.tools.len())
}

fn signature() -> Signature {
    let reason = Some("fuzzing".to_owned());
    Signature { by: "fuzzer".to_owned(), at: "2027-01-01T00:00:00Z".to_owned(), reason }
}

pub fn approve_all(compilation: &Compilation<'_>) -> Overlay {
    let is_unknown = compilation.verdicts().iter().any(|it| it.risk == Risk::Unknown);
    let as_risk = is_unknown.then_some(Risk::Write);
    let terms = Terms { anonymous: true, as_risk, ..Terms::default() };
    let outcome = decide::approve(compilation, &Selection::default(), terms, &signature());
    outcome.map_or_else(|_| compilation.overlay.clone(), |outcome| outcome.overlay)
}

fn accept_all(compilation: &Compilation<'_>) -> Overlay {
    let choice = Choice { kinds: Kind::ALL.to_vec(), ..Choice::default() };
    let outcome = decide::accept(compilation, &Selection::default(), &choice, &signature());
    outcome.map_or_else(|_| compilation.overlay.clone(), |outcome| outcome.overlay)
}

/// An overlay is read back as it was written.
pub fn round_trip(overlay: &Overlay) {
    let text = one_entry_a_line(overlay).unwrap();
    let read = input::document(text.as_bytes()).and_then(|it| it.deserialize("overlay::invalid"));
    assert_eq!(read.as_ref().map_err(ToString::to_string), Ok(overlay), "{text}");
}

fn reports(before: &Compilation<'_>, after: &Compilation<'_>) {
    let kept = one_entry_a_line(&Snapshot::to_keep(after, &Snapshot::default())).unwrap();
    let read = input::document(kept.as_bytes()).and_then(|it| it.deserialize("contracts::invalid"));
    let changes = Changes::since_review(&read.unwrap(), before);
    let [approve, reject, accept, review] = Default::default();
    let commands = Commands { approve, reject, accept, review };
    toolkiln_review::markdown(before, &changes, &commands);
    toolkiln_review::html(after, &Changes::between(before, after), &commands);
    if !after.verdicts().is_empty() {
        toolkiln_review::explain(after, 0, None).unwrap();
    }
}

pub fn diagnostic(diagnostic: &Diagnostic) {
    assert!(!diagnostic.message.is_empty(), "{diagnostic:?}");
    for form in [diagnostic, &diagnostic.clone().without_secrets()] {
        form.excerpt.iter().for_each(|it| excerpt(it));
    }
}

/// Underlining a span that is not in the text would panic.
pub fn excerpt(excerpt: &Excerpt) {
    assert!(excerpt.text.get(excerpt.span.clone()).is_some(), "{excerpt:?}");
}
