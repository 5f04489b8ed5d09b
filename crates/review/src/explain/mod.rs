//! Each of a tool's values, with the rule behind it and its place in the source.

mod arguments;
mod changes;
mod values;

use toolkiln_base::Diagnostic;
use toolkiln_compile::Compilation;
use toolkiln_ir::{Api, OriginId};

use self::arguments::argument;
pub(crate) use self::arguments::{guard_texts, outline};
pub(crate) use self::changes::Proposals;
use self::values::enforcement;
pub(crate) use self::values::values;
use crate::curated;

#[derive(Clone)]
pub struct Entry {
    pub field: String,
    pub value: String,
    pub grounds: Vec<Ground>,
    pub is_by_model: bool,
}

impl Entry {
    fn written_by(mut self, model: Option<&str>) -> Self {
        self.is_by_model = model.is_some();
        self.grounds.splice(0..0, model.map(|model| said(curated::byline(model))));
        self
    }
}

#[derive(Clone)]
pub struct Ground {
    pub why: String,
    pub origin: Option<OriginId>,
}

fn entry(field: &str, value: impl ToString, grounds: Vec<Ground>) -> Entry {
    Entry { field: field.to_owned(), value: value.to_string(), grounds, is_by_model: false }
}

fn said(why: impl Into<String>) -> Ground {
    Ground { why: why.into(), origin: None }
}

fn sourced(api: &Api, origin: OriginId) -> Ground {
    Ground { why: api.provenance.derivation(origin).to_string(), origin: Some(origin) }
}

/// The values of the tool at `position`, or the one called `field`, which may be a path into an argument.
pub fn explain(
    compilation: &Compilation<'_>,
    position: usize,
    field: Option<&str>,
) -> Result<Vec<Entry>, Diagnostic> {
    let (api, planned) = (compilation.api, &compilation.plan.tools[position]);
    let edit = compilation.decisions.edit(&planned.operation);
    let inputs = || planned.arguments.iter().zip(&api.operations[position].inputs);
    let mut entries = values(compilation, position, &Proposals::of(compilation));
    entries.extend(enforcement(compilation, position, edit));
    let guards: Vec<_> = guard_texts(&planned.operation, edit).collect();
    entries.extend(inputs().map(|(name, input)| argument(api, name.as_str(), input, &guards)));
    let Some(field) = field else { return Ok(entries) };

    let names: Vec<_> = entries
        .iter()
        .map(|entry| entry.field.trim_start_matches("argument ").to_owned())
        .collect();
    entries.retain(|entry| entry.field.trim_start_matches("argument ") == field);
    let first = field.split('.').next();
    if let Some((_, input)) = inputs().find(|(name, _)| first == Some(name.as_str())) {
        entries.extend(arguments::members(api, field, input, &guards));
    }
    if entries.is_empty() {
        let error = Diagnostic::error(
            "usage::field",
            format!("`{}` has no value `{field}`", planned.name.value),
        );
        return Err(error.help(format!("use one of {}", names.join(", "))));
    }
    Ok(entries)
}
