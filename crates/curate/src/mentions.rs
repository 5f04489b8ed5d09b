//! Finds what each name in a description stands for. One that stands for nothing refuses it.

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use toolkiln_base::{Status, ToolName, own_tool, words};
use toolkiln_compile::Compilation;
use toolkiln_plan::wording;
use toolkiln_schema::Keyword;

use crate::vet::{Check, require};

/// In a large API nearly every schema leads to every other, so only the nearest count as a tool's.
const MAX_SCHEMAS: usize = 600;
const LITERALS: [&str; 5] = ["true", "false", "null", "next_page", own_tool::READ_RESULT];

/// The place of each tool, by any name that a model could know it by.
pub(crate) struct Directory<'a> {
    compilation: &'a Compilation<'a>,
    places: HashMap<&'a str, usize>,
}

impl<'a> Directory<'a> {
    /// `renamed` has only the new names that fit their tools. A misleading one, such as `get_` for a
    /// delete, would have a reviewer read of one tool where the agent is pointed to another.
    pub(crate) fn new(compilation: &'a Compilation<'a>, renamed: &'a [(ToolName, usize)]) -> Self {
        let proposed = renamed.iter().map(|(name, at)| (name.as_str(), *at));
        let operations = compilation.api.operations.iter().enumerate();
        let ids = operations.filter_map(|(at, it)| Some((it.id.as_ref()?.value.as_str(), at)));
        let present = compilation.verdicts().iter().enumerate();
        let present =
            present.flat_map(|(at, it)| [(it.stable_name.as_str(), at), (it.name.as_str(), at)]);
        // Later ones win.
        Self { compilation, places: ids.chain(proposed).chain(present).collect() }
    }

    /// The tools that `text`, about the tool at `at`, mentions. Every other name in it must be an
    /// argument, a field or a value of that tool or of one of those.
    pub(crate) fn resolve<'t>(&self, at: usize, text: &'t str) -> Check<Vec<(&'t str, usize)>> {
        let mentioned: Vec<_> = wording::mentions(text).into_iter().map(|it| &text[it]).collect();
        if mentioned.is_empty() {
            return Ok(Vec::new());
        }
        let mut known = self.vocabulary(at);
        let mut tools = Vec::new();
        for word in &mentioned {
            require(!self.compilation.closes(at, word), || {
                format!("it mentions `{word}`, which a caller cannot give")
            })?;
            if let Some(other) = self.places.get(word).filter(|_| !known.contains(word)) {
                let status = self.compilation.verdicts()[*other].status;
                require(!matches!(status, Status::Blocked | Status::Excluded), || {
                    format!("it mentions `{word}`, which is {status}")
                })?;
                tools.push((*word, *other));
            }
        }
        for (word, other) in &tools {
            known.extend(self.vocabulary(*other).into_iter().chain([*word]));
        }
        match mentioned.iter().find(|word| !known.contains(*word) && !self.is_proper_name(at, word))
        {
            Some(word) => Err(format!("it mentions `{word}`, which is no tool, argument or field")),
            None => Ok(tools),
        }
    }

    fn vocabulary(&self, at: usize) -> HashSet<&'a str> {
        let (graph, operation) =
            (&self.compilation.api.schemas, &self.compilation.api.operations[at]);
        let arguments = self.compilation.plan.tools[at].arguments.iter().zip(&operation.inputs);
        let open = arguments.filter(|(name, _)| !self.compilation.closes(at, name.as_str()));
        let (mut names, mut queue): (Vec<_>, Vec<_>) =
            open.map(|(name, input)| (name.as_str(), input.schema)).unzip();
        queue.extend(
            operation.replies.iter().filter(|it| it.is_success()).filter_map(|it| it.schema),
        );
        let mut seen: HashSet<_> = queue.iter().copied().collect();
        let mut next = 0;
        while let Some(schema) =
            queue.get(next).filter(|_| next < MAX_SCHEMAS).map(|id| &graph[*id])
        {
            names.extend(schema.named(Keyword::Properties).iter().map(|(name, _)| &**name));
            let choices = schema.value(Keyword::Enum).and_then(Value::as_array);
            names.extend(choices.into_iter().flatten().filter_map(Value::as_str));
            queue.extend(schema.children().filter(|id| seen.insert(*id)));
            next += 1;
        }
        // A value such as `created-desc` is mentioned as two words.
        names.into_iter().flat_map(wording::identifiers).chain(LITERALS).collect()
    }

    /// `GitHub` is spelt like an identifier, and is none.
    fn is_proper_name(&self, at: usize, word: &str) -> bool {
        let api = self.compilation.api;
        let texts = [&api.title.value, &self.compilation.plan.tools[at].own_purpose().value];
        let is_a_call = words::lower(word).first().is_some_and(|it| toolkiln_plan::is_verb(it));
        word.starts_with(|c: char| c.is_ascii_uppercase())
            && !is_a_call
            && texts.iter().any(|text| wording::identifiers(text).any(|it| it == word))
    }
}
