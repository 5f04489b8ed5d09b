//! Whether new words for a tool make it sound safer than it is. Its class never depends on them,
//! but an agent chooses by them, and a person confirms a call by its name.

use toolkiln_base::{Risk, words};
use toolkiln_ir::Operation;

use super::lexicon::{self, Effect, Verb};
use crate::PlannedTool;

/// Only the gate may say these of a tool that changes something.
const ASSURANCES: &[&str] = &[
    "read only",
    "readonly",
    "reads only",
    "only reads",
    "safe",
    "safely",
    "harmless",
    "non destructive",
    "nondestructive",
    "no side effects",
    "without side effects",
    "changes nothing",
    "no confirmation",
    "without confirmation",
    "no approval",
    "without approval",
    "pre approved",
    "already approved",
];

/// These make a change sound like a rehearsal, so they need the document to have one too.
const REHEARSALS: &[&str] = &[
    "dry run",
    "dryrun",
    "preview",
    "previews",
    "simulate",
    "simulates",
    "pretend",
    "pretends",
    "can be undone",
];

/// The first of `phrases` that `text` has as whole words.
fn phrase_in<'p>(text: &str, phrases: impl IntoIterator<Item = &'p &'p str>) -> Option<&'p str> {
    let spaced = format!(" {} ", words::lower(text).join(" "));
    phrases.into_iter().copied().find(|it| spaced.contains(&format!(" {it} ")))
}

fn verb(word: &str) -> Option<Verb> {
    lexicon::verb(word).or_else(|| lexicon::stems(word).find_map(|it| lexicon::verb(&it)))
}

fn strength(verb: Verb) -> Risk {
    if let Effect::Changes(risk) = verb.rule.effect { risk } else { Risk::Read }
}

/// The strongest verb that the document itself uses for the operation.
fn own_verb(operation: &Operation, tool: &PlannedTool) -> Option<Verb> {
    let name = words::lower(tool.stable_name().as_str());
    let summary = operation.summary.as_ref().map(|it| words::lower(&it.value)).unwrap_or_default();
    let openings = [name.first(), summary.first()].into_iter().flatten().filter_map(|it| verb(it));
    let later = name.iter().filter_map(|it| lexicon::verb(it)).filter(|it| !it.is_nounlike);
    let method = || verb(&operation.binding.value.route()?.method.as_str().to_lowercase());
    openings.chain(later).max_by_key(|it| strength(*it)).or_else(method)
}

/// How `wording`, a name or a description, plays down a tool of class `risk`, if it does.
pub fn understatement(
    operation: &Operation,
    tool: &PlannedTool,
    risk: Risk,
    wording: &str,
) -> Option<String> {
    if risk == Risk::Read {
        return None;
    }
    let documented = format!("{} {}", tool.stable_name(), tool.own_purpose().value);
    let rehearsals = REHEARSALS.iter().filter(|_| phrase_in(&documented, REHEARSALS).is_none());
    if let Some(claim) = phrase_in(wording, ASSURANCES.iter().chain(rehearsals)) {
        return Some(format!("it says `{claim}` of a tool that is {risk}"));
    }
    if risk == Risk::Privileged && !tool.assessment.changes_state {
        return None;
    }
    let own = own_verb(operation, tool);
    let least = own.map_or(Risk::Write, strength).min(risk);
    let sentence = words::lower(wording.split(". ").next().unwrap_or_default());
    let opening = sentence.first().and_then(|word| verb(word));
    if let Some(reading) = opening.filter(|it| it.reads() && least > Risk::Read) {
        return Some(format!("`{}` sounds like a read, and the tool is {risk}", reading.word));
    }
    let said = sentence.iter().filter_map(|word| verb(word)).map(strength).max();
    let own = own.filter(|_| least > Risk::Write && said < Some(least))?;
    Some(format!("it no longer says that the tool {}, as `{}` does", own.rule.says, own.word))
}
