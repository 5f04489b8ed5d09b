//! Turns a call of a compound into calls of its steps.

use std::pin::Pin;

use serde_json::{Map, Value};
use toolkiln_base::{ArgumentName, Digest, text};
use toolkiln_surface::{Composite, Compound, Merge, Offer, Steps};

use super::{Answer, Consent, Order, Step};
use crate::follow::{Doubt, NextPage};
use crate::json_text::Json;
use crate::redact::REDACTED;
use crate::{CallError, Code, Runtime, follow};

const MAX_PAGES: usize = 10;
/// How many of several matches the caller is shown.
const MAX_MATCHES: usize = 10;

type Arguments = Map<String, Value>;

fn invalid(problem: String) -> CallError {
    CallError::invalid_arguments(vec![problem])
}

impl Runtime {
    pub(super) fn compound(&self, name: &str) -> Option<&Compound> {
        self.surface.compounds.iter().find(|compound| compound.name.as_str() == name)
    }

    pub(super) fn composite(&self, name: &str) -> Option<(&Compound, &Composite)> {
        let compound = self.compound(name)?;
        if let Steps::Composite(steps) = &compound.steps { Some((compound, steps)) } else { None }
    }

    /// The tool itself, the view that is picked, or the lookup.
    pub(super) fn first_order<'a>(
        &'a self,
        offer: Offer<'a>,
        given: &Arguments,
    ) -> Result<Order<'a>, CallError> {
        let (tool, arguments, through) = match offer {
            Offer::Tool(tool) => (&tool.name, given.clone(), None),
            Offer::Compound(Compound {
                name,
                steps: Steps::Merge(Merge { selector, views }),
                ..
            }) => {
                let mut arguments = given.clone();
                let view = arguments.shift_remove(selector.as_str());
                let tool = view.and_then(|view| views.get(view.as_str()?)).ok_or_else(|| {
                    let views: Vec<_> = views.keys().map(String::as_str).collect();
                    invalid(format!("`{selector}` must be one of {}", views.join(", ")))
                })?;
                // Some clients send null for every argument that the model left out.
                let (member, _) = self.runnable(tool)?;
                arguments.retain(|name, value| !value.is_null() || member.argument(name).is_some());
                (tool, arguments, Some(name))
            }
            Offer::Compound(compound @ Compound { steps: Steps::Composite(steps), .. }) => (
                &steps.lookup,
                self.lookup_arguments(compound, steps, given)?,
                Some(&compound.name),
            ),
        };
        Ok(Order { tool, arguments, through, resolved: None })
    }

    fn lookup_arguments(
        &self,
        compound: &Compound,
        steps: &Composite,
        given: &Arguments,
    ) -> Result<Arguments, CallError> {
        let is_input = |name: &&String| compound.inputs.iter().any(|it| it.name.as_str() == *name);
        if let Some(name) = given.keys().find(|name| !is_input(name)) {
            let known: Vec<_> = compound.inputs.iter().map(|input| input.name.as_str()).collect();
            let (name, known) = (text::shorten(name, 80), known.join(", "));
            return Err(invalid(format!("`{name}` is not an argument: the arguments are {known}")));
        }
        key(steps, given)?;
        let (action, _) = self.runnable(&steps.action)?;
        let values = steps.lookup_arguments.iter().filter_map(|(name, source)| {
            let value = action.shown_pin(source.as_str());
            Some((name.to_string(), value.or_else(|| given.get(source.as_str()).cloned())?))
        });
        Ok(values.collect())
    }

    /// Reads every page of the lookup, and gives the action for the one record that matches.
    pub(super) async fn resolve<'a>(
        &'a self,
        compound: &'a Compound,
        steps: &'a Composite,
        mut lookup: Order<'a>,
        mut given: Arguments,
        mut cancelled: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<Order<'a>, CallError> {
        let wanted = key(steps, &given)?.to_owned();
        let about = format!("`{}` {}", steps.field, Value::from(text::shorten(&wanted, 200)));
        let (mut matches, mut pages, mut seen) = (Vec::new(), Vec::new(), 0);
        let mut may_be_past_the_end = false;
        for turn in 1.. {
            let answer = match self.perform(lookup, Consent::Unavailable, cancelled.as_mut()).await
            {
                Ok(answer) => answer,
                Err(Step::Done(Err(error)))
                    if may_be_past_the_end && error.status() == Some(404) =>
                {
                    break;
                }
                Err(Step::Done(Err(error))) => return Err(failed_lookup(steps, error)),
                Err(_) => return Err(no_one_match(steps, "needs a confirmation".to_owned())),
            };
            let records = answer.reply.json().and_then(|body| body.pointer(&steps.records));
            let records = records.filter(|records| records.is_list());
            let records =
                records.ok_or_else(|| no_one_match(steps, "gave no list of records".to_owned()))?;
            let is_match = |record: &Json<'_>| {
                record
                    .member(&steps.field)
                    .and_then(Json::scalar)
                    .is_some_and(|text| text == wanted)
            };
            for record in records.items().filter(is_match) {
                let bound = self.bound(steps, record)?;
                // Pages overlap when a record is added between them.
                matches.extend(Some(bound).filter(|bound| !matches.contains(bound)));
                if matches.len() == MAX_MATCHES {
                    break;
                }
            }
            let (page, count) = (Digest::of(records.0), records.items().count());
            // A filtered scan may give several empty pages before a full one.
            let is_repeat = count > 0 && pages.contains(&page);
            if !is_repeat {
                pages.push(page);
                seen += count;
            }
            let is_all = || !follow::says_there_is_more(&answer.reply, seen, pages.len());
            let arguments = match follow::next_page(&answer, &self.surface.schemas, Doubt::Thorough)
            {
                _ if matches.len() > 1 => break,
                _ if turn > 1 && follow::total(&answer.reply) == Some(seen as u64) && is_all() => {
                    break;
                }
                NextPage::WithOrAgain(arguments) => arguments,
                // The first page comes twice from an API that takes page 0 for page 1.
                NextPage::With(arguments) if !is_repeat || turn == 2 => arguments,
                // An API that ignores the position gives its one page again and again.
                NextPage::With(_) | NextPage::None if is_all() => break,
                _ => {
                    let why = "has more pages, which cannot be reached";
                    return Err(no_one_match(steps, why.to_owned()));
                }
            };
            may_be_past_the_end = is_all();
            if turn == MAX_PAGES {
                let why = format!(
                    "has more than {MAX_PAGES} pages, so not every record was compared with {about}"
                );
                return Err(no_one_match(steps, why));
            }
            lookup = Order {
                tool: &steps.lookup,
                arguments,
                through: Some(&compound.name),
                resolved: None,
            };
        }
        let [bound] = <[Arguments; 1]>::try_from(matches).map_err(|matches| {
            let how_many = if matches.is_empty() { "no record" } else { "several records" };
            no_one_match(steps, format!("found {how_many} with {about}")).with("matches", matches)
        })?;
        // The id means this record only where it was found, which a pin on the lookup may decide.
        let (list, _) = self.runnable(&steps.lookup)?;
        for (name, source) in &steps.lookup_arguments {
            given.extend(list.shown_pin(name.as_str()).map(|pin| (source.to_string(), pin)));
        }
        given.shift_remove(steps.key.as_str());
        given.extend(bound);
        let resolved =
            format!("For `{}`: `{}` found one record with {about}.", compound.name, steps.lookup);
        Ok(Order {
            tool: &steps.action,
            arguments: given,
            through: Some(&compound.name),
            resolved: Some(text::one_line(&resolved).into_owned()),
        })
    }

    /// Takes out of `answer` what its lookup had pinned, so that no suggested call shows it.
    pub(super) fn hide_shared_pins(&self, steps: &Composite, answer: &mut Answer<'_>) {
        let lookup = self.tool(steps.lookup.as_str());
        for (name, source) in &steps.lookup_arguments {
            if let (Some(_), Value::Object(sent)) =
                (lookup.and_then(|it| it.pinned(name.as_str())), &mut answer.arguments)
            {
                sent.shift_remove(source.as_str());
            }
        }
    }

    /// The action's arguments that `record` fills.
    fn bound(&self, steps: &Composite, record: Json<'_>) -> Result<Arguments, CallError> {
        let (action, _) = self.runnable(&steps.action)?;
        let fill = |(name, field): (&ArgumentName, &String)| {
            let text =
                record.member(field).and_then(Json::scalar).filter(|text| !text.contains(REDACTED));
            let (text, argument) = text.zip(action.argument(name.as_str())).ok_or_else(|| {
                no_one_match(steps, format!("gave a matching record without `{field}`"))
            })?;
            let value = self.surface.schemas.meant_types(argument.schema).read(&text);
            // An id that was rounded, or read as JSON, would be another record's.
            if value.as_str().map_or_else(|| value.to_string(), str::to_owned) != text {
                return Err(no_one_match(
                    steps,
                    format!("gave a `{field}` that `{name}` cannot hold exactly"),
                ));
            }
            Ok((name.to_string(), value))
        };
        steps.bind.iter().map(fill).collect()
    }
}

/// Redacted fields all read the same, and must not match.
fn key<'a>(steps: &Composite, given: &'a Arguments) -> Result<&'a str, CallError> {
    let text = given.get(steps.key.as_str()).and_then(Value::as_str);
    text.filter(|text| !text.is_empty() && !text.contains(REDACTED))
        .ok_or_else(|| invalid(format!("`{}` is required, and must be text", steps.key)))
}

fn no_one_match(steps: &Composite, why: String) -> CallError {
    let next = format!(
        "Nothing was changed. Find the record yourself, and call `{}` with its id.",
        steps.action
    );
    CallError::new(Code::NotOneMatch, format!("`{}` {why}", steps.lookup), next)
}

fn failed_lookup(steps: &Composite, mut error: CallError) -> CallError {
    error.message = format!(
        "nothing was changed, because the lookup `{}` failed: {}",
        steps.lookup, error.message
    );
    error
}
