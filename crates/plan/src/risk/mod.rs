//! Classes an operation by what it can do.
//!
//! The method sets the floor and wording can only raise it. The verb decides whether state
//! changes; nouns then say how much a change matters.

mod lexicon;
mod phrase;
mod request;
mod understate;
mod wording;

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::Risk;
use toolkiln_base::wire::Method;
use toolkiln_ir::{Api, Confidence, Derivation, Operation, OriginId};

use self::lexicon::{Verb, among};
use self::phrase::Phrase;
pub use self::understate::understatement;
use self::wording::Wording;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Assessment {
    pub risk: Risk,
    /// False for a read, and for a read that is privileged because of what it returns.
    pub changes_state: bool,
    /// Each rule that raised the risk, weakest first.
    pub reasons: Vec<Reason>,
    /// A lower class that the planner believes in and does not apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Reason>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Reason {
    pub risk: Risk,
    pub text: String,
    #[serde(flatten)]
    pub derivation: Derivation,
    pub origin: OriginId,
}

const LIKELY: Confidence = Confidence::percent::<90>();
const PLAUSIBLE: Confidence = Confidence::percent::<70>();

impl Reason {
    fn inferred(
        rule: &'static str,
        confidence: Confidence,
        risk: Risk,
        text: String,
        origin: OriginId,
    ) -> Self {
        Self { risk, text, derivation: Derivation::Inferred { rule, confidence }, origin }
    }

    fn of_verb(verb: Verb, phrase: &Phrase, risk: Risk) -> Self {
        let text = format!("`{}` in its {} {}", verb.word, phrase.source.name(), verb.rule.says);
        Self::inferred(
            verb.rule.id,
            if phrase.is_clear { LIKELY } else { PLAUSIBLE },
            risk,
            text,
            phrase.origin,
        )
    }
}

impl Assessment {
    fn raise(&mut self, reason: Reason) {
        if reason.risk > self.risk {
            self.risk = reason.risk;
            self.reasons.push(reason);
        }
    }
}

/// Whether `word` says what an operation does, and so must stay in its name.
pub fn is_verb(word: &str) -> bool {
    lexicon::verb(word).is_some_and(|verb| !verb.is_nounlike) || among(lexicon::MANAGES, word)
}

/// The verb that `word` is at the start of a phrase, without a third person's `s`, and whether it only reads.
pub(crate) fn opening_verb(word: &str) -> Option<(&'static str, bool)> {
    let verb =
        lexicon::verb(word).or_else(|| lexicon::stems(word).find_map(|it| lexicon::verb(&it)))?;
    Some((verb.word, verb.reads()))
}

pub(crate) fn assess(api: &Api, operation: &Operation) -> Assessment {
    match operation.binding.value.route() {
        Some(route) => by_method(api, operation, &route.method),
        None => unclassified(by_method(api, operation, &Method::post()), operation.key.origin),
    }
}

/// SOAP posts everything, so its method says nothing. What the wording says becomes a proposal.
fn unclassified(mut as_post: Assessment, origin: OriginId) -> Assessment {
    let by_wording = as_post.reasons.pop().filter(|last| last.risk > Risk::Write);
    let by_default = || {
        Reason::inferred(
            "soap.changes",
            PLAUSIBLE,
            Risk::Write,
            "nothing in its name says that it only reads".to_owned(),
            origin,
        )
    };
    let text = "SOAP does not say what an operation does".to_owned();
    Assessment {
        risk: Risk::Unknown,
        changes_state: true,
        reasons: vec![Reason {
            risk: Risk::Unknown,
            text,
            derivation: Derivation::Default { rule: "soap.unknown" },
            origin,
        }],
        proposal: Some(as_post.proposal.or(by_wording).unwrap_or_else(by_default)),
    }
}

fn by_method(api: &Api, operation: &Operation, method: &Method) -> Assessment {
    let floor = method_floor(method, operation.key.origin);
    let mut assessment = Assessment {
        risk: floor.risk,
        changes_state: !method.is_safe(),
        reasons: vec![floor],
        proposal: None,
    };
    let wording = Wording { phrases: phrase::of(operation), method };

    let mut changes = wording.changing_verbs();
    if method.is_safe() {
        changes.extend(wording.unknown_action());
        changes.extend(request::hidden_changes(api, operation));
        changes.extend(request::write_scopes(operation).filter(|_| wording.reading().is_none()));
    }
    let reading = wording.reading().filter(|_| changes.is_empty());
    assessment.changes_state |= !changes.is_empty();
    let mut reasons = changes;
    if assessment.changes_state && (reading.is_none() || method.is_idempotent()) {
        reasons.extend(wording.weighty_nouns());
        reasons.extend(wording.handover());
        reasons.extend(request::money(api, operation, &wording.phrases));
        reasons.extend(request::powerful_scopes(operation));
    } else {
        reasons.extend(wording.sensitive_read());
    }
    reasons.sort_by_key(|reason| reason.risk);
    let is_raised = !reasons.is_empty();
    reasons.into_iter().for_each(|reason| assessment.raise(reason));

    let could_read =
        matches!(assessment.risk, Risk::Write | Risk::Unknown) && !method.is_idempotent();
    if could_read
        && !is_raised
        && method.as_str() != "PATCH"
        && !wording.mentions(lexicon::LANGUAGES)
    {
        let by_verb =
            reading.filter(|(verb, phrase)| wording.can_propose(*verb, phrase, operation));
        let by_verb = by_verb.map(|(verb, phrase)| Reason::of_verb(verb, phrase, Risk::Read));
        assessment.proposal = by_verb.or_else(|| request::read_scopes(operation));
    }
    assessment
}

fn method_floor(method: &Method, origin: OriginId) -> Reason {
    let (rule, risk, says) = match method.as_str() {
        _ if method.is_safe() => ("method.reads", Risk::Read, "only reads"),
        "POST" | "PUT" | "PATCH" => ("method.changes", Risk::Write, "changes state"),
        "DELETE" => ("method.deletes", Risk::Destructive, "destroys something"),
        _ => ("method.unknown", Risk::Unknown, "has no standard effect"),
    };
    Reason {
        risk,
        text: format!("{} {says}", method.as_str()),
        derivation: Derivation::Normalized { rule },
        origin,
    }
}
