//! Classes an operation by what it can do.
//!
//! The method sets the floor and wording can only raise it. The verb decides whether state
//! changes; nouns then say how much a change matters.

mod lexicon;
mod phrase;
mod request;
mod understate;

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::wire::Method;
use toolkiln_base::{Risk, secret};
use toolkiln_ir::{Api, Confidence, Derivation, Operation, OriginId};

use self::lexicon::{Effect, Verb, among};
use self::phrase::{Phrase, Source};
pub use self::understate::understatement;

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

struct Wording<'a> {
    phrases: Vec<Phrase>,
    method: &'a Method,
}

impl Wording<'_> {
    /// Whether `verb` only repeats the method, as generated names such as `postNotesSearch` do.
    fn echoes_method(&self, verb: Verb, phrase: &Phrase) -> bool {
        phrase.source == Source::Id && verb.word.eq_ignore_ascii_case(self.method.as_str())
    }

    /// The first verb that says that the operation reads.
    fn reading(&self) -> Option<(Verb, &Phrase)> {
        let verbs = self.phrases.iter().filter_map(|phrase| Some((phrase.verb()?, phrase)));
        // `POST /notifications/read` marks them as read, and `POST /view` makes a view.
        let is_plain = |verb: Verb, phrase: &Phrase| {
            !verb.is_nounlike
                || self.method.is_safe()
                || (phrase.source != Source::Path
                    && phrase.verbs.iter().any(|(at, _)| at + 1 < phrase.words.len()))
        };
        let mut reading = verbs.filter(|(verb, phrase)| verb.reads() && is_plain(*verb, phrase));
        reading
            .clone()
            .find(|(verb, phrase)| !self.echoes_method(*verb, phrase))
            .or_else(|| reading.next())
    }

    /// Whether a verb that reads is evidence enough against a method that changes.
    fn can_propose(&self, verb: Verb, phrase: &Phrase, operation: &Operation) -> bool {
        match (verb.rule.effect, phrase.source) {
            // Work that is only accepted is a job, and `POST /spinner/show` shows one to somebody else.
            _ if operation.is_asynchronous() || among("display show", verb.word) => false,
            // A description may start with what comes back, or with a first step. A title does neither.
            (Effect::Reads, Source::Summary) => {
                verb.word != "return" && (operation.summary.is_some() || operation.id.is_none())
            }
            (Effect::Reads, _) => true,
            // Checking a code or a password tends to spend it, and `check in` is no check.
            _ => {
                !verb.is_nounlike
                    && !phrase
                        .words
                        .iter()
                        .any(|word| lexicon::noun(word).is_some() || among("code email", word))
            }
        }
    }

    fn changing_verbs(&self) -> Vec<Reason> {
        let reading = self.reading();
        // An id that repeats the method may be generated, so it cannot vouch for the path.
        let vouched = reading.is_some_and(|(verb, phrase)| {
            !self.echoes_method(verb, phrase) || phrase.words.last() != self.path_verb()
        });
        let mut reasons = Vec::new();
        for phrase in &self.phrases {
            for (index, (at, verb)) in phrase.verbs.iter().enumerate() {
                let Effect::Changes(risk) = verb.rule.effect else { continue };
                let is_last = at + 1 == phrase.words.len();
                let counts = match phrase.source {
                    _ if self.echoes_method(*verb, phrase) => false,
                    _ if index > 0 => true,
                    // A segment of a path is a noun unless it can only be a verb.
                    Source::Path if self.method.is_safe() => !vouched && phrase.is_clear,
                    Source::Path => !vouched && (phrase.is_clear || is_last),
                    // `cancel_reasons_list` lists, if the summary agrees.
                    Source::Id if phrase.is_clear && self.method.is_safe() => {
                        !(vouched
                            && phrase
                                .words
                                .last()
                                .and_then(|last| lexicon::verb(last))
                                .is_some_and(Verb::reads))
                    }
                    Source::Summary if !self.method.is_safe() => true,
                    _ => phrase.is_clear || reading.is_none(),
                };
                if counts {
                    reasons.push(Reason::of_verb(*verb, phrase, risk));
                }
            }
        }
        reasons
    }

    fn path_verb(&self) -> Option<&String> {
        let path = self.phrases.iter().find(|phrase| phrase.source == Source::Path)?;
        path.verbs
            .first()
            .filter(|(_, verb)| verb.changes())
            .and_then(|(at, _)| path.words.get(*at))
    }

    /// Where the URL names a procedure, the method says nothing, and only a known verb makes a read.
    fn unknown_action(&self) -> Option<Reason> {
        let action = self.phrases.iter().find(|phrase| phrase.source == Source::Action)?;
        // `VerifyEmail` sends one, and `TestWebhook` calls one.
        let surely_reads =
            |verb: Verb| verb.reads() && (verb.rule.effect == Effect::Reads || !verb.is_nounlike);
        let says_so = |phrase: &Phrase| {
            phrase
                .verb()
                .is_some_and(|verb| surely_reads(verb) && !self.echoes_method(verb, phrase))
        };
        let is_known = action.verb().is_some_and(Verb::changes) || self.phrases.iter().any(says_so);
        let text = format!(
            "it runs the action `{}`, which is not known to only read",
            action.words.join(" ")
        );
        (!is_known).then(|| {
            Reason::inferred("action.unknown", PLAUSIBLE, Risk::Write, text, action.origin)
        })
    }

    fn weighty_nouns(&self) -> Vec<Reason> {
        let mut reasons = Vec::new();
        for phrase in &self.phrases {
            // A long sentence mentions things that it does not change.
            for word in phrase.words.iter().take(if phrase.source == Source::Summary {
                9
            } else {
                usize::MAX
            }) {
                // Following a user changes no user.
                let is_object = || {
                    phrase.object().last() == Some(word)
                        && phrase.verb().is_none_or(|verb| among(lexicon::MANAGES, verb.word))
                };
                // A group on its own is one of people, and the order of things is no purchase.
                let noun = match word.as_str() {
                    "group" | "groups"
                        if phrase
                            .object()
                            .iter()
                            .filter(|word| !among("a new user", word))
                            .count()
                            == 1 =>
                    {
                        lexicon::noun("team")
                    }
                    "order" if phrase.words.iter().any(|word| among("of sort", word)) => None,
                    _ => lexicon::noun(word),
                };
                if let Some((rule, _)) =
                    noun.filter(|(_, only_as_object)| !only_as_object || is_object())
                {
                    let text = format!(
                        "`{word}` in its {} says that it touches {}",
                        phrase.source.name(),
                        rule.says
                    );
                    reasons.push(Reason::inferred(
                        rule.id,
                        PLAUSIBLE,
                        rule.at_least,
                        text,
                        phrase.origin,
                    ));
                }
            }
        }
        reasons
    }

    /// A change that gives something to a new owner, or to everyone in a team.
    fn handover(&self) -> Option<Reason> {
        self.phrases.iter().find_map(|phrase| {
            let has = |list| phrase.words.iter().any(|word| among(list, word));
            let mut recipients = phrase.words.iter().skip_while(|word| *word != "to").take(3);
            let is_handover = (has("transfer") && has(lexicon::OWNED))
                || (has("add assign") && recipients.any(|word| among("group team", word)));
            let text = || {
                format!(
                    "its {} says that it changes who owns or can reach something",
                    phrase.source.name()
                )
            };
            is_handover.then(|| {
                Reason::inferred(
                    "wording.handover",
                    PLAUSIBLE,
                    Risk::Privileged,
                    text(),
                    phrase.origin,
                )
            })
        })
    }

    /// A read that hands out credentials, or everything.
    fn sensitive_read(&self) -> Option<Reason> {
        self.phrases.iter().find_map(|phrase| {
            let (verb, object) = (phrase.verb(), phrase.object());
            let exports = verb.filter(|verb| verb.rule.effect == Effect::Exports);
            let is_status = || {
                self.reading().is_some_and(|(verb, phrase)| {
                    verb.word != "download"
                        && phrase.object().last().is_some_and(|last| !among(lexicon::BULK, last))
                        && phrase.words.iter().any(|word| among(lexicon::BULK, word))
                })
            };
            if let Some(verb) = exports.filter(|_| !is_status()) {
                return Some(Reason::of_verb(verb, phrase, Risk::Privileged));
            }
            let name = object[object.len().saturating_sub(3)..].join(" ");
            let (rule, says) = match object.last() {
                Some(last)
                    if (among(lexicon::BULK, last)
                        || (last == "archive"
                            && self.mentions("account migration organization")))
                        && verb.is_some_and(|verb| verb.word == "download") =>
                {
                    ("read.bulk", "data in bulk")
                }
                _ if secret::is_secret_name(&name)
                    && verb.is_none_or(|verb| verb.rule.effect == Effect::Reads) =>
                {
                    ("read.secret", "credentials")
                }
                _ => return None,
            };
            let text =
                format!("`{name}` in its {} says that it hands out {says}", phrase.source.name());
            Some(Reason::inferred(rule, PLAUSIBLE, Risk::Privileged, text, phrase.origin))
        })
    }

    fn mentions(&self, list: &str) -> bool {
        self.phrases.iter().flat_map(|phrase| &phrase.words).any(|word| among(list, word))
    }
}
