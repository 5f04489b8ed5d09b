//! Rules over what an operation takes: its inputs and its declared scopes.

use toolkiln_base::wire::{Location, Placement};
use toolkiln_base::{Risk, words};
use toolkiln_ir::{Api, Operation};
use toolkiln_schema::Keyword;

use super::lexicon::{self, Effect, among};
use super::phrase::{Phrase, Source};
use super::{LIKELY, PLAUSIBLE, Reason};

/// Inputs through which a caller can make a safe method change something.
pub(super) fn hidden_changes(api: &Api, operation: &Operation) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for input in &operation.inputs {
        let Some(parameter) = input.placement.parameter() else { continue };
        let name = parameter.name.to_ascii_lowercase();
        if name == "_method"
            || (parameter.location == Location::Header
                && (name.ends_with("method-override") || name == "x-http-method"))
        {
            let text = format!("`{}` lets a caller choose another method", parameter.name);
            reasons.push(Reason::inferred(
                "input.method_override",
                LIKELY,
                Risk::Destructive,
                text,
                input.origin,
            ));
        }
        // An optional `action` on a log is a filter. A required one picks the procedure.
        if input.required && among("action cmd command method op operation", &name) {
            let choices = api
                .schemas
                .certain(&[input.schema])
                .value(Keyword::Enum)
                .and_then(|values| values.as_array());
            for choice in choices.into_iter().flatten().filter_map(|choice| choice.as_str()) {
                if let Some(Effect::Changes(risk)) =
                    Phrase::identifier(Source::Action, input.origin, choice)
                        .verb()
                        .map(|verb| verb.rule.effect)
                {
                    let text = format!("`{}` lets a caller choose `{choice}`", parameter.name);
                    reasons.push(Reason::inferred(
                        "input.action",
                        PLAUSIBLE,
                        risk,
                        text,
                        input.origin,
                    ));
                }
            }
        }
    }
    reasons
}

/// A change that takes a sum of money.
pub(super) fn money(api: &Api, operation: &Operation, phrases: &[Phrase]) -> Option<Reason> {
    let mut found = Vec::new();
    for input in &operation.inputs {
        let names = match &input.placement {
            Placement::Body(_) => api
                .schemas
                .possible(&[input.schema])
                .properties()
                .into_iter()
                .map(|(name, _)| name)
                .collect(),
            Placement::Soap(part) => [part.key.as_str()]
                .into_iter()
                .chain(
                    api.schemas
                        .certain(&[input.schema])
                        .properties()
                        .into_iter()
                        .map(|(name, _)| name)
                        .take(30),
                )
                .collect(),
            other => vec![other.name_and_part().0],
        };
        for name in names {
            let is_word = |word: &str| {
                lexicon::MONEY_INPUTS.into_iter().find(|it| it.eq_ignore_ascii_case(word))
            };
            let word = words::split(name).find_map(is_word);
            found.extend(word.map(|word| (word, name, input.origin)));
        }
    }
    let has = |wanted: &str| found.iter().any(|(word, ..)| *word == wanted);
    let is_about_money = |word: &String| {
        lexicon::stems(word).chain([word.into()]).any(|stem| among(lexicon::MAYBE_MONEY, &stem))
    };
    let (_, name, origin) = found.first()?;
    let text = format!("it takes `{name}`, which is about money");
    let moves_money = (has("amount") && has("currency"))
        || has("bank")
        || has("iban")
        || phrases.iter().flat_map(|phrase| &phrase.words).any(is_about_money);
    moves_money.then(|| Reason::inferred("input.money", PLAUSIBLE, Risk::Financial, text, *origin))
}

/// The scope that shows each way of calling the operation to need one with a word among `wanted`
/// and, where `only`, no other kind.
fn scope_in_every_alternative<'a>(
    operation: &'a Operation,
    wanted: &str,
    only: bool,
) -> Option<&'a str> {
    let mentions = |scope: &&String| {
        words::lower(scope.rsplit('/').next().unwrap_or(scope))
            .iter()
            .any(|word| among(wanted, word))
    };
    let mut example = None;
    for grants in operation.security.value.alternatives() {
        let mut scopes = grants.iter().flat_map(|grant| &grant.scopes);
        // An API key beside OAuth has no scopes, and says nothing either way.
        if scopes.clone().next().is_some() {
            example = Some(
                scopes
                    .clone()
                    .find(mentions)
                    .filter(|_| !only || scopes.all(|scope| mentions(&scope)))?,
            );
        }
    }
    example.map(String::as_str)
}

fn scope_reason(operation: &Operation, rule: &'static str, risk: Risk, scope: &str) -> Reason {
    Reason::inferred(
        rule,
        PLAUSIBLE,
        risk,
        format!("it needs the scope `{scope}`"),
        operation.security.origin,
    )
}

pub(super) fn write_scopes(operation: &Operation) -> Option<Reason> {
    let scope = scope_in_every_alternative(operation, "create delete modify update write", true)?;
    Some(scope_reason(operation, "scope.writes", Risk::Write, scope))
}

pub(super) fn read_scopes(operation: &Operation) -> Option<Reason> {
    let scope = scope_in_every_alternative(operation, "read readonly", true)?;
    let also_writes = scope_in_every_alternative(operation, "manage write", false).is_some();
    (!also_writes).then(|| scope_reason(operation, "scope.reads", Risk::Read, scope))
}

pub(super) fn powerful_scopes(operation: &Operation) -> impl Iterator<Item = Reason> {
    let rows = [
        ("scope.money", Risk::Financial, "billing payment payments payout payouts refund refunds"),
        ("scope.access", Risk::Privileged, "acl admin iam permission permissions role roles"),
    ];
    rows.into_iter().filter_map(|(rule, risk, wanted)| {
        Some(scope_reason(
            operation,
            rule,
            risk,
            scope_in_every_alternative(operation, wanted, true)?,
        ))
    })
}
