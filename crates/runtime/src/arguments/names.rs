//! Keeps a key that the model made up from posing as a name that it may not set.
//!
//! Servers merge the query with the form, fold case, and read `a.b` as `a_b`. So names are compared
//! as they reach the wire, wherever in the request they are.

use serde_json::Value;
use toolkiln_base::wire::{Body, BodyFormat, Encoding, Location, Placement, Style};
use toolkiln_schema::{Graph, SchemaId};
use toolkiln_surface::{Argument, Tool};

/// A name's steps as a lenient server reads them: `Filter[user.id][]` is `filter`, `userid`.
pub(super) fn folded(name: &str) -> Vec<String> {
    let step = |step: &str| {
        step.split('\0')
            .next()
            .unwrap_or_default()
            .chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    name.split(['[', ']'])
        .map(step)
        .filter(|step| !step.chars().all(|c| c.is_ascii_digit()))
        .collect()
}

/// Whether a value under one name can replace a value under the other.
pub(super) fn overlap(a: &[String], b: &[String]) -> bool {
    !a.is_empty() && !b.is_empty() && (a.starts_with(b) || b.starts_with(a))
}

fn spreads(encoding: Encoding) -> bool {
    encoding.explode && !matches!(encoding.style, Style::DeepObject | Style::Json)
}

/// The steps that an argument puts before its members' names, and how its fields are encoded.
fn stem(argument: &Argument) -> Option<(Vec<String>, Option<&Body>)> {
    match &argument.placement {
        Placement::Parameter(parameter) if parameter.location == Location::Header => None,
        Placement::Parameter(parameter) if spreads(parameter.encoding) => Some((Vec::new(), None)),
        Placement::Parameter(parameter) => Some((folded(&parameter.name), None)),
        Placement::Body(body) | Placement::QueryString { content: body, .. } => {
            Some((Vec::new(), Some(body)))
        }
        Placement::Soap(_) => None,
    }
}

fn field_spreads(body: Option<&Body>, field: &str) -> bool {
    matches!(body.map(|body| &body.format), Some(BodyFormat::Form { fields } | BodyFormat::Multipart { fields })
        if fields.get(field).and_then(|field| field.encoding).is_some_and(spreads))
}

/// A name that is spoken for, and by which argument.
struct Reserved<'a> {
    steps: Vec<String>,
    owner: Option<&'a Argument>,
    /// A reviewer guards it, so it counts in a JSON body too.
    is_guarded: bool,
}

fn reserved(tool: &Tool) -> Vec<Reserved<'_>> {
    let fixed_query = tool
        .binding
        .route()
        .and_then(|route| route.query.as_ref())
        .map(ToString::to_string)
        .unwrap_or_default();
    let fixed = fixed_query.split('&').filter_map(|pair| pair.split('=').next());
    let credentials = tool
        .policy
        .access
        .alternatives
        .iter()
        .flatten()
        .map(|credential| credential.carrier.slot());
    let credentials =
        credentials.filter(|(location, _)| *location != Location::Header).map(|(_, name)| name);
    let mut all: Vec<_> = fixed
        .chain(credentials)
        .map(|name| Reserved { steps: folded(name), owner: None, is_guarded: false })
        .collect();
    for argument in &tool.arguments {
        let own = argument
            .placement
            .parameter()
            .filter(|parameter| parameter.location != Location::Header);
        let declared = own.filter(|parameter| parameter.location != Location::Path);
        all.extend(declared.map(|parameter| Reserved {
            steps: folded(&parameter.name),
            owner: Some(argument),
            is_guarded: false,
        }));
        for guard in tool
            .guards
            .iter()
            .filter(|guard| guard.path.first().is_some_and(|name| name == argument.name.as_str()))
        {
            let steps = match (stem(argument), &guard.path[1..]) {
                (_, []) => own.map(|parameter| folded(&parameter.name)).unwrap_or_default(),
                (Some((_, body)), [field, inner @ ..])
                    if !inner.is_empty() && field_spreads(body, field) =>
                {
                    inner.iter().flat_map(|step| folded(step)).collect()
                }
                (Some((stem, _)), members) => {
                    stem.into_iter().chain(members.iter().flat_map(|step| folded(step))).collect()
                }
                (None, _) => continue,
            };
            all.push(Reserved { steps, owner: None, is_guarded: true });
        }
    }
    all
}

pub(super) fn check(tool: &Tool, graph: &Graph, arguments: &Value) -> Result<(), String> {
    let objects: Vec<_> = tool
        .arguments
        .iter()
        .filter(|argument| arguments[argument.name.as_str()].is_object())
        .collect();
    let reserved = if objects.is_empty() { Vec::new() } else { reserved(tool) };
    for argument in objects {
        let Some((stem, body)) = stem(argument) else { continue };
        let is_form = body.is_none_or(|body| {
            matches!(body.format, BodyFormat::Form { .. } | BodyFormat::Multipart { .. })
        });
        let in_query = !matches!(argument.placement, Placement::Body(_));
        let walker = Walker { graph, reserved: &reserved, argument, body, is_form, in_query };
        if let Some(key) =
            walker.impostor(&arguments[argument.name.as_str()], &[argument.schema], &stem, true)
        {
            return Err(format!(
                "`{}` cannot have the key `{key}`: the API could take it for a name that is set elsewhere",
                argument.name
            ));
        }
    }
    Ok(())
}

struct Walker<'a> {
    graph: &'a Graph,
    reserved: &'a [Reserved<'a>],
    argument: &'a Argument,
    body: Option<&'a Body>,
    is_form: bool,
    in_query: bool,
}

impl Walker<'_> {
    fn impostor<'v>(
        &self,
        value: &'v Value,
        schemas: &[SchemaId],
        stem: &[String],
        is_top: bool,
    ) -> Option<&'v str> {
        let view = self.graph.possible(schemas);
        let declared = view.properties();
        value.as_object()?.iter().find_map(|(key, member)| {
            let is_spread = is_top && member.is_object() && field_spreads(self.body, key);
            let steps = if is_spread { Vec::new() } else { [stem, &folded(key)].concat() };
            let is_declared = declared.iter().any(|(name, _)| name == key);
            let clashes = |name: &Reserved<'_>| match name.owner {
                Some(owner) => {
                    self.in_query
                        && owner.name != self.argument.name
                        && !is_declared
                        && steps.starts_with(&name.steps)
                        && stem.len() < name.steps.len()
                }
                None if name.is_guarded => !is_declared && overlap(&steps, &name.steps),
                None => {
                    self.is_form
                        && (self.in_query || !is_declared)
                        && !name.steps.is_empty()
                        && steps.starts_with(&name.steps)
                }
            };
            if (key == "_method" && self.is_form && stem.is_empty())
                || self.reserved.iter().any(clashes)
            {
                return Some(key.as_str());
            }
            let leads_on = is_spread
                || self
                    .reserved
                    .iter()
                    .any(|name| name.steps.len() > steps.len() && name.steps.starts_with(&steps));
            self.impostor(Some(member).filter(|_| leads_on)?, &view.member(key), &steps, false)
        })
    }
}
