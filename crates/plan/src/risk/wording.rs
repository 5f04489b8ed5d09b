//! What an operation's own words say of its risk.

use toolkiln_base::wire::Method;
use toolkiln_base::{Risk, secret};
use toolkiln_ir::Operation;

use super::lexicon::{self, Effect, Verb, among};
use super::phrase::{Phrase, Source};
use super::{PLAUSIBLE, Reason};

pub(super) struct Wording<'a> {
    pub(super) phrases: Vec<Phrase>,
    pub(super) method: &'a Method,
}

impl Wording<'_> {
    /// Whether `verb` only repeats the method, as generated names such as `postNotesSearch` do.
    fn echoes_method(&self, verb: Verb, phrase: &Phrase) -> bool {
        phrase.source == Source::Id && verb.word.eq_ignore_ascii_case(self.method.as_str())
    }

    /// The first verb that says that the operation reads.
    pub(super) fn reading(&self) -> Option<(Verb, &Phrase)> {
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
    pub(super) fn can_propose(&self, verb: Verb, phrase: &Phrase, operation: &Operation) -> bool {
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

    pub(super) fn changing_verbs(&self) -> Vec<Reason> {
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
    pub(super) fn unknown_action(&self) -> Option<Reason> {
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

    pub(super) fn weighty_nouns(&self) -> Vec<Reason> {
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
    pub(super) fn handover(&self) -> Option<Reason> {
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
    pub(super) fn sensitive_read(&self) -> Option<Reason> {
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

    pub(super) fn mentions(&self, list: &str) -> bool {
        self.phrases.iter().flat_map(|phrase| &phrase.words).any(|word| among(list, word))
    }
}
