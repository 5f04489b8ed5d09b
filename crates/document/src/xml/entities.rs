//! References to characters, and to the entities that a DTD spells out.

use std::borrow::Cow;

use foldhash::HashMap;
use quick_xml::escape::{EscapeError, resolve_xml_entity, unescape_with};

use super::{Refusal, find_forbidden};

/// The most text that the entities of a DTD may stand for, in it and after it.
const MAX_ENTITY_BYTES: usize = 16 << 20;

const MAX_FORWARD_STEPS: usize = 10;

pub(super) const LONE_AMPERSAND: &str = "an `&` starts no reference here; write it as `&amp;`";

#[derive(Default)]
pub(super) struct Entities {
    /// None for one that does not stand for plain text.
    declared: HashMap<String, Option<String>>,
    spent: usize,
}

impl Entities {
    /// Takes in the entities of `dtd` that stand for plain text. Any other is refused where it is used.
    pub(super) fn declare(&mut self, dtd: &str, offset: usize) -> Result<(), Refusal> {
        let mut pieces = dtd.split("<!--");
        let first = pieces.next();
        let uncommented =
            first.into_iter().chain(pieces.filter_map(|it| Some(it.split_once("-->")?.1)));
        let declarations = uncommented.flat_map(|piece| piece.split("<!ENTITY").skip(1));
        let mut waiting: Vec<_> = declarations.filter_map(name_and_value).collect();
        waiting.retain(|(name, _)| self.declared.insert((*name).to_owned(), None).is_none());
        // One may refer to another that is declared after it.
        for _ in 0..MAX_FORWARD_STEPS {
            for (name, written) in std::mem::take(&mut waiting) {
                match self.expand(written, offset) {
                    Ok(value) if value.contains('<') => {}
                    Ok(value) => {
                        _ = self.declared.insert(name.to_owned(), Some(value.into_owned()))
                    }
                    Err(refusal) if self.spent > MAX_ENTITY_BYTES => return Err(refusal),
                    Err(_) => waiting.push((name, written)),
                }
            }
        }
        Ok(())
    }

    /// `written` with each reference replaced.
    pub(super) fn expand<'t>(
        &mut self,
        written: &'t str,
        offset: usize,
    ) -> Result<Cow<'t, str>, Refusal> {
        let expanded = unescape_with(written, |name| {
            resolve_xml_entity(name).or_else(|| {
                let value = self.declared.get(name)?.as_ref()?;
                self.spent += value.len();
                (self.spent <= MAX_ENTITY_BYTES).then_some(value)
            })
        });
        match expanded {
            _ if self.spent > MAX_ENTITY_BYTES => {
                let limit = MAX_ENTITY_BYTES >> 20;
                Err(Refusal::limit(
                    format!("its entities expand past the limit of {limit} MiB"),
                    offset,
                ))
            }
            Ok(text) if find_forbidden(&text).is_none() => Ok(text),
            Ok(_) => Err(Refusal::syntax("this refers to a character that XML forbids", offset)),
            Err(EscapeError::UnrecognizedEntity(_, name)) if self.declared.contains_key(&name) => {
                Err(Refusal::syntax(
                    format_args!(
                        "the entity `{name}` stands for more than plain text, and is not read"
                    ),
                    offset,
                ))
            }
            Err(EscapeError::UnterminatedEntity(_)) => Err(Refusal::syntax(LONE_AMPERSAND, offset)),
            Err(error) => {
                let message = error.to_string();
                let cause = message.strip_prefix("at ").and_then(|it| it.split_once(": "));
                Err(Refusal::syntax(cause.map_or(&*message, |(_, cause)| cause), offset))
            }
        }
    }
}

/// Of what follows `<!ENTITY`. There are none for a parameter entity or an external one.
fn name_and_value(declaration: &str) -> Option<(&str, &str)> {
    let (name, rest) =
        declaration.trim_ascii_start().split_once(|c: char| c.is_ascii_whitespace())?;
    let rest = rest.trim_ascii_start();
    let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    Some((name, rest[1..].split_once(quote)?.0))
}
