//! Arguments that are too large to list, or that leave an agent to guess.

use toolkiln_base::wire::Location;
use toolkiln_compile::Compilation;
use toolkiln_schema::{Graph, Keyword, Lister, Types};
use toolkiln_surface::{Argument, Surface};

use crate::{Finding, Flaw};

/// About 2,000 tokens, which a flat list spends on the one tool in every conversation.
const MAX_BYTES: usize = 8 * 1024;
/// Any of these tells an agent what to send.
const HINTS: [Keyword; 5] =
    [Keyword::Description, Keyword::Enum, Keyword::Format, Keyword::Pattern, Keyword::File];

pub(crate) fn findings(
    compilation: &Compilation<'_>,
    preview: &Surface,
    places: &[usize],
) -> Vec<Finding> {
    let mut lister = Lister::new(&preview.schemas);
    let mut findings = Vec::new();
    for (tool, at) in preview.tools.iter().zip(places) {
        let operation = &compilation.api.operations[*at];
        let mut add = |flaw, argument: &str, message| {
            let mut inputs = compilation.plan.tools[*at].arguments.iter().zip(&operation.inputs);
            let input = inputs.find(|(name, _)| name.as_str() == argument);
            let origin = input.map_or(operation.key.origin, |(_, input)| input.origin);
            findings.push(Finding { flaw, tool: tool.name.clone(), message, origin });
        };
        let slots = tool.open_slots();
        let bytes = lister.list(&slots).len();
        if bytes > MAX_BYTES {
            let cut = if lister.was_cut() { ", even when shortened" } else { "" };
            let sizes = slots.iter().map(|slot| (lister.list(&[*slot]).len(), slot.name));
            let (_, largest) = sizes.max().unwrap_or_default();
            let message = format!(
                "has a schema of {} KB{cut}; `{largest}` is its largest part",
                bytes / 1024
            );
            add(Flaw::Oversized, largest, message);
        }
        for it in
            tool.arguments.iter().filter(|it| tool.is_open(it) && is_a_guess(&preview.schemas, it))
        {
            let message = format!("requires the text `{}`, and does not say what it is", it.name);
            add(Flaw::UndescribedArgument, it.name.as_str(), message);
        }
    }
    findings
}

/// Required free text with nothing to go by. A path's placeholder is explained by its path.
fn is_a_guess(graph: &Graph, argument: &Argument) -> bool {
    let is_in_path = argument.placement.parameter().is_some_and(|it| it.location == Location::Path);
    argument.required
        && !is_in_path
        && argument.description.as_deref().is_none_or(|words| words.trim().is_empty())
        && [Types::STRING, Types::ANY].contains(&graph.meant_types(argument.schema))
        && {
            let view = graph.possible(&[argument.schema]);
            !HINTS.into_iter().chain([Keyword::Properties]).any(|hint| view.has(hint))
        }
}
