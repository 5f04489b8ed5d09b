//! The answers as `accept` and `approve` commands, which make the overlay as they would for a reviewer.

use toolkiln::base::{Diagnostic, Risk, Status};
use toolkiln::compile::decide::{self, Choice, Selection, Terms};
use toolkiln::compile::{Compilation, Verdict, compile};
use toolkiln::os_user;
use toolkiln::overlay::{Overlay, Signature};

use super::auth::Kind;
use super::{Init, access, classes};
use crate::cli::terminal;

const REASON: &str = "classified during set-up";

pub(super) struct Step {
    selection: Selection,
    /// Without terms, it accepts the proposed classes.
    terms: Option<Terms>,
}

impl Step {
    fn reason(&self) -> Option<String> {
        self.terms?.as_risk.map(|_| REASON.to_owned())
    }

    /// The command's verb, and its flags.
    pub(super) fn words(&self) -> (&'static str, Vec<String>) {
        let mut words = Vec::new();
        let mut flag = |name: &str, value: &str| words.extend([name.to_owned(), value.to_owned()]);
        self.selection.risks.iter().for_each(|risk| flag("--risk", risk.as_str()));
        self.selection.names.iter().for_each(|name| flag("--name", name));
        let Some(terms) = self.terms else {
            flag("--kind", "risk");
            return ("accept", words);
        };
        if let Some(risk) = terms.as_risk {
            flag("--as", risk.as_str());
            flag("--reason", REASON);
        }
        words.extend(terms.anonymous.then(|| "--anonymous".to_owned()));
        ("approve", words)
    }
}

/// The steps, and the overlay that they make from nothing.
pub(super) fn take(
    init: &Init,
    start: &Compilation<'_>,
) -> Result<(Vec<Step>, Overlay), Diagnostic> {
    let steps = plan(init, start);
    let (by, at) = (os_user(), format!("{:.0}", jiff::Timestamp::now()));
    let mut overlay = Overlay::default();
    for step in &steps {
        let signature = Signature { by: by.clone(), at: at.clone(), reason: step.reason() };
        let now = compile(start.api, &overlay, start.options)?;
        let outcome = match step.terms {
            Some(terms) => decide::approve(&now, &step.selection, terms, &signature)?,
            None => decide::accept(&now, &step.selection, &Choice::default(), &signature)?,
        };
        overlay = outcome.overlay;
    }
    Ok((steps, overlay))
}

fn plan(init: &Init, start: &Compilation<'_>) -> Vec<Step> {
    let by_risk = |risk| Selection { risks: vec![risk], ..Selection::default() };
    let by_name = |tools: &[&Verdict]| Selection {
        names: tools.iter().map(|tool| tool.name.to_string()).collect(),
        ..Selection::default()
    };
    let terms = |risk| Terms {
        anonymous: risk != Risk::Read && init.auth.kind == Some(Kind::None),
        ..Terms::default()
    };
    let mut steps = Vec::new();

    let class = |tool: &Verdict| classes::answered(init, tool);
    let (agreed, others): (Vec<_>, Vec<_>) = classes::unclassified(start)
        .into_iter()
        .partition(|tool| tool.proposed_risk == Some(class(tool)));
    if !agreed.is_empty() {
        let selection = if others.is_empty() { by_risk(Risk::Unknown) } else { by_name(&agreed) };
        steps.push(Step { selection, terms: None });
    }
    for risk in Risk::ALL.into_iter().filter(|risk| *risk != Risk::Unknown) {
        let own: Vec<_> = others.iter().copied().filter(|tool| class(tool) == risk).collect();
        // A class of one's own is recorded only by an approval, which the access may not allow.
        if !access::grants(init, risk) {
            for tool in own {
                terminal::say(&format!(
                    "`{}` stays unclassified: {risk} is not approved.",
                    tool.name
                ));
            }
            continue;
        }
        if risk != Risk::Read && access::of_class(init, start, risk).len() > own.len() {
            steps.push(Step { selection: by_risk(risk), terms: Some(terms(risk)) });
        }
        if !own.is_empty() {
            let terms = Terms { as_risk: Some(risk), ..terms(risk) };
            steps.push(Step { selection: by_name(&own), terms: Some(terms) });
        }
    }

    // With nothing to approve, the overlay still records the sources and the server's origin.
    let reads = access::of_class(init, start, Risk::Read);
    if let Some(running) = reads.iter().find(|it| it.status == Status::Enabled)
        && steps.is_empty()
    {
        // The whole class would take in a read that is withheld for its server, which nobody was shown.
        let all_run = reads.iter().all(|it| it.status == Status::Enabled);
        let selection = if all_run { by_risk(Risk::Read) } else { by_name(&[running]) };
        steps.push(Step { selection, terms: Some(Terms::default()) });
    }
    steps
}
