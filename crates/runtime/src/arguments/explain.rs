//! Says which argument is wrong, what was expected, and what was probably meant.
//!
//! A value is never repeated, since it may be a secret.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{ValidationError, Validator};
use serde_json::Value;
use toolkiln_base::text;
use toolkiln_schema::{Graph, Keyword, SchemaId, Types};
use toolkiln_surface::Tool;

pub(super) const MAX_PROBLEMS: usize = 8;
const MAX_CHOICES: usize = 20;
const MAX_STEPS: usize = 100_000;

pub(super) fn some_of<T: std::fmt::Display>(choices: impl ExactSizeIterator<Item = T>) -> String {
    let more = choices.len().saturating_sub(MAX_CHOICES);
    let shown: Vec<_> = choices.take(MAX_CHOICES).map(|choice| choice.to_string()).collect();
    if more == 0 { shown.join(", ") } else { format!("{} and {more} more", shown.join(", ")) }
}

pub(super) fn problems(
    tool: &Tool,
    graph: &Graph,
    validator: &Validator,
    arguments: &Value,
) -> Vec<String> {
    let mut explainer = Explainer { tool, graph, arguments, problems: Vec::new() };
    let given = || {
        tool.arguments
            .iter()
            .filter_map(|argument| Some((argument, arguments.get(argument.name.as_str())?)))
    };
    // Deciding is fast, but listing every error retries each alternative at each level of nesting.
    if given().all(|(argument, value)| graph.unfolds_within(argument.schema, value, MAX_STEPS)) {
        validator
            .iter_errors(arguments)
            .take(MAX_PROBLEMS * 4)
            .for_each(|error| explainer.explain(&error));
    } else {
        given().for_each(|(argument, value)| {
            explainer.wrong_types(argument.name.as_str(), &[argument.schema], value)
        });
    }
    explainer.problems.truncate(MAX_PROBLEMS);
    if explainer.problems.is_empty() {
        explainer.problems.push("the arguments do not satisfy the tool's schema".to_owned());
    }
    explainer.problems
}

struct Explainer<'a> {
    tool: &'a Tool,
    graph: &'a Graph,
    arguments: &'a Value,
    problems: Vec<String>,
}

fn type_names(kind: &TypeKind) -> Vec<String> {
    match kind {
        TypeKind::Single(one) => vec![one.to_string()],
        TypeKind::Multiple(several) => several.iter().map(|one| one.to_string()).collect(),
    }
}

fn member(path: &str, name: &str) -> String {
    let name = text::shorten(name, 80);
    if path.is_empty() { name.into_owned() } else { format!("{path}.{name}") }
}

impl Explainer<'_> {
    fn explain(&mut self, error: &ValidationError<'_>) {
        let (path, schemas) = self.locate(error.instance_path().as_str());
        let given = error.instance();
        let declared = || {
            self.graph
                .possible(&schemas)
                .properties()
                .into_iter()
                .map(|(name, _)| name)
                .collect::<Vec<_>>()
        };
        let problem = match error.kind() {
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                return self.nearest_alternative(error, context, &path);
            }
            Kind::Required { property } => {
                let (name, declared) = (property.as_str().unwrap_or_default(), declared());
                let strays = given
                    .as_object()
                    .into_iter()
                    .flat_map(|members| members.keys())
                    .map(String::as_str);
                let stray = text::nearest(
                    name,
                    strays.filter(|key| !path.is_empty() && !declared.contains(key)),
                );
                let hint = stray
                    .map(|stray| format!(" (was `{}` meant to be it?)", text::shorten(stray, 80)));
                format!("`{}` is required{}", member(&path, name), hint.unwrap_or_default())
            }
            Kind::AdditionalProperties { unexpected }
            | Kind::UnevaluatedProperties { unexpected } => {
                let (name, declared) = (unexpected.first().map_or("", String::as_str), declared());
                let hint = match text::nearest(name, declared.iter().copied()) {
                    Some(meant) => format!(": did you mean `{meant}`?"),
                    None if declared.is_empty() => String::new(),
                    None => format!(": the fields are {}", some_of(declared.iter())),
                };
                format!("`{}` is not a field{hint}", member(&path, name))
            }
            Kind::Type { .. } if self.graph.possible(&schemas).has(Keyword::File) => {
                format!(
                    "`{path}` is binary content, and must be an object like {{\"base64\": \"…\"}}"
                )
            }
            Kind::Type { kind } => format!(
                "`{path}` must be of type {}, not {}",
                type_names(kind).join(" or "),
                type_of(given)
            ),
            Kind::Enum { options } => {
                let options = options.as_array().map(Vec::as_slice).unwrap_or_default();
                let meant = given.as_str().and_then(|given| {
                    text::nearest(given, options.iter().filter_map(Value::as_str))
                });
                let hint = meant.map(|meant| format!(": did you mean \"{meant}\"?"));
                format!(
                    "`{path}` must be one of {}{}",
                    some_of(options.iter()),
                    hint.unwrap_or_default()
                )
            }
            Kind::Pattern { pattern } => format!("`{path}` must match the pattern {pattern}"),
            Kind::OneOfMultipleValid { .. } => format!(
                "`{path}` has the fields of several alternatives, and may have those of only one"
            ),
            Kind::FalseSchema | Kind::Not { .. } => format!("`{path}` is not allowed here"),
            _ => error.masked_with(format!("`{path}`")).to_string(),
        };
        self.add(text::visible(&problem).into_owned());
    }

    /// Finds the values whose type no alternative allows, in one pass.
    fn wrong_types(&mut self, path: &str, schemas: &[SchemaId], value: &Value) {
        let (types, view) = (self.graph.either_type(schemas), self.graph.possible(schemas));
        match value {
            _ if self.problems.len() >= MAX_PROBLEMS => {}
            _ if !types.allows(Types::of(value)) => {
                self.add(format!(
                    "`{path}` must be of type {}, not {}",
                    types.names().collect::<Vec<_>>().join(" or "),
                    type_of(value)
                ));
            }
            Value::Object(members) => members.iter().for_each(|(name, inner)| {
                self.wrong_types(&member(path, name), &view.member(name), inner)
            }),
            Value::Array(items) => (0..).zip(items).for_each(|(at, item)| {
                self.wrong_types(&format!("{path}[{at}]"), &view.each(Keyword::Items), item)
            }),
            _ => {}
        }
    }

    fn add(&mut self, problem: String) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Explains the alternative that the value comes closest to, rather than all of them.
    fn nearest_alternative(
        &mut self,
        error: &ValidationError<'_>,
        branches: &[Vec<ValidationError<'_>>],
        path: &str,
    ) {
        let here = error.instance_path().as_str();
        let wrong_type = |branch: &Vec<ValidationError<'_>>| {
            branch.iter().find_map(|inner| match inner.kind() {
                Kind::Type { kind } if inner.instance_path().as_str() == here => {
                    Some(type_names(kind))
                }
                _ => None,
            })
        };
        // A tag that does not match says that another alternative was meant.
        let wrong_tag = |branch: &Vec<ValidationError<'_>>| {
            branch.iter().find_map(|inner| {
                let is_member = inner
                    .instance_path()
                    .as_str()
                    .rsplit_once('/')
                    .is_some_and(|(parent, _)| parent == here);
                match inner.kind() {
                    Kind::Enum { options }
                        if is_member && options.as_array().is_some_and(|all| all.len() <= 2) =>
                    {
                        Some((inner.instance_path().to_string(), options.clone()))
                    }
                    Kind::Not { .. } if is_member => {
                        Some((inner.instance_path().to_string(), Default::default()))
                    }
                    _ => None,
                }
            })
        };
        let of_this_type: Vec<_> =
            branches.iter().filter(|branch| wrong_type(branch).is_none()).collect();
        let tags: Vec<_> = of_this_type.iter().filter_map(|branch| wrong_tag(branch)).collect();
        if let Some((pointer, _)) = tags.first().filter(|(first, _)| {
            tags.len() == of_this_type.len() && tags.iter().all(|(other, _)| other == first)
        }) {
            let all: Vec<_> =
                tags.iter().filter_map(|(_, options)| options.as_array()).flatten().collect();
            return self.add(format!(
                "`{}` must be one of {}",
                self.locate(pointer).0,
                some_of(all.iter())
            ));
        }
        match of_this_type.iter().min_by_key(|branch| (wrong_tag(branch).is_some(), branch.len())) {
            Some(branch) => branch.iter().take(MAX_PROBLEMS).for_each(|inner| self.explain(inner)),
            None => {
                let mut names: Vec<_> = branches.iter().filter_map(wrong_type).flatten().collect();
                names.sort_unstable();
                names.dedup();
                self.add(format!(
                    "`{path}` must be of type {}, not {}",
                    names.join(" or "),
                    type_of(error.instance())
                ));
            }
        }
    }

    /// A pointer as `body.items[0].price`, and the schemas of the value there.
    fn locate(&self, pointer: &str) -> (String, Vec<SchemaId>) {
        let (mut path, mut schemas, mut value) = (String::new(), Vec::new(), self.arguments);
        for step in
            pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
        {
            let view = self.graph.possible(&schemas);
            (path, schemas, value) = match step.parse::<usize>().ok().filter(|_| value.is_array()) {
                Some(index) => {
                    (format!("{path}[{index}]"), view.each(Keyword::Items), &value[index])
                }
                None if path.is_empty() => {
                    let named = self
                        .tool
                        .arguments
                        .iter()
                        .filter(|argument| argument.name.as_str() == step);
                    (step.clone(), named.map(|argument| argument.schema).collect(), &value[&step])
                }
                None => (member(&path, &step), view.member(&step), &value[&step]),
            };
        }
        (path, schemas)
    }
}

fn type_of(value: &Value) -> &'static str {
    Types::of(value).names().next().unwrap_or("null")
}
