use toolkiln_base::{Diagnostic, Risk, ToolName, text, words};
use toolkiln_ir::{Api, Operation};
use toolkiln_plan::{Plan, PlannedTool};
use wildmatch::WildMatch;

/// Ways to leave tools out. None of them can bring one in.
#[derive(Clone, Debug, Default)]
pub struct Filters {
    /// Keeps only operations with one of these tags or groups.
    pub tags: Vec<String>,
    pub exclude_tags: Vec<String>,
    /// Keeps only operations or tool names that match one of these, where `*` is any text.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub read_only: bool,
}

fn has_tag(operation: &Operation, tool: &PlannedTool, wanted: &str) -> bool {
    let wanted = words::snake(wanted);
    tool.group.value == wanted
        || operation.tags.iter().any(|tag| words::snake(&tag.value) == wanted)
}

/// A pattern that was written for a tool's plain name holds after a better one is accepted.
fn matches(tool: &PlannedTool, pattern: &str) -> bool {
    let pattern = WildMatch::new_case_insensitive(pattern);
    let names = [tool.operation.as_str(), tool.name.value.as_str(), tool.stable_name().as_str()];
    names.into_iter().any(|name| pattern.matches(name))
}

fn matches_name(name: &ToolName, pattern: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(name.as_str())
}

impl Filters {
    /// A misspelt tag would leave in what was meant to be left out.
    pub(crate) fn check(&self, api: &Api, plan: &Plan) -> Result<(), Diagnostic> {
        let is_known = |tag: &&String| {
            api.operations.iter().zip(&plan.tools).any(|(op, tool)| has_tag(op, tool, tag))
        };
        let Some(unknown) = self.tags.iter().chain(&self.exclude_tags).find(|tag| !is_known(tag))
        else {
            return Ok(());
        };
        let help =
            match text::nearest(unknown, plan.tools.iter().map(|tool| tool.group.value.as_str())) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "`toolkiln inspect` shows each operation's group".to_owned(),
            };
        Err(Diagnostic::error("usage::tag", format!("no operation has the tag `{unknown}`"))
            .help(help))
    }

    /// The patterns that match nothing in `plan`, and exclude none of `others`.
    pub(crate) fn idle_patterns<'a>(
        &'a self,
        plan: &'a Plan,
        others: Vec<&'a ToolName>,
    ) -> impl Iterator<Item = &'a String> {
        let exclude =
            self.exclude.iter().filter(move |it| !others.iter().any(|name| matches_name(name, it)));
        let patterns = self.include.iter().chain(exclude);
        patterns.filter(|pattern| !plan.tools.iter().any(|tool| matches(tool, pattern)))
    }

    pub(crate) fn excludes_name(&self, name: &ToolName) -> bool {
        self.exclude.iter().any(|it| matches_name(name, it))
    }

    /// Why the tool is left out, if it is.
    pub(crate) fn exclusion(
        &self,
        operation: &Operation,
        tool: &PlannedTool,
        risk: Risk,
    ) -> Option<String> {
        let tagged = |tag: &&String| has_tag(operation, tool, tag);
        let matching = |pattern: &&String| matches(tool, pattern);
        if let Some(tag) = self.exclude_tags.iter().find(tagged) {
            Some(format!("left out by --exclude-tag {tag}"))
        } else if let Some(pattern) = self.exclude.iter().find(matching) {
            Some(format!("left out by the config's `exclude`: {pattern}"))
        } else if !self.tags.is_empty() && !self.tags.iter().any(|tag| tagged(&tag)) {
            Some("left out by --tag".to_owned())
        } else if !self.include.is_empty() && !self.include.iter().any(|pattern| matching(&pattern))
        {
            Some("left out by the config's `include`".to_owned())
        } else {
            (self.read_only && risk != Risk::Read).then(|| "left out by --read-only".to_owned())
        }
    }
}
