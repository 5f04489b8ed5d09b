//! Tools that say nothing, say what another says, or are not found by what they say.

use foldhash::HashMap;
use toolkiln_base::{parallel, text, words};
use toolkiln_compile::Compilation;
use toolkiln_mcp::Finder;
use toolkiln_surface::{Surface, Tool};

use crate::{Finding, Flaw};

const MAX_QUERY_BYTES: usize = 160;
/// What generators and templates leave where a description belongs.
const PLACEHOLDERS: [&str; 8] =
    ["todo", "tbd", "fixme", "n a", "none", "description", "summary", "no description"];

/// `places` has the operation of each of the preview's tools. A tool gets at most one finding here.
pub(crate) fn findings(
    compilation: &Compilation<'_>,
    preview: &Surface,
    places: &[usize],
) -> Vec<Finding> {
    let purpose = |at: usize| &compilation.plan.tools[at].purpose;
    // Case and punctuation tell no tools apart.
    let gists: Vec<_> = places.iter().map(|at| words::lower(&purpose(*at).value)).collect();
    let mut sharers = HashMap::<_, Vec<_>>::default();
    for (tool, gist) in preview.tools.iter().zip(&gists) {
        sharers.entry(gist).or_default().push(&tool.name);
    }
    let finder = Finder::new(preview);
    let finding = |&(place, (tool, at)): &(usize, (&Tool, &usize))| {
        let gist = gists.get(place)?;
        let (purpose, sharers) = (purpose(*at), sharers.get(gist)?);
        let (flaw, message) = if purpose.derivation.rule() == Some("description.route")
            || gist.is_empty()
        {
            (Flaw::Undescribed, "has no description".to_owned())
        } else if PLACEHOLDERS.contains(&gist.join(" ").as_str())
            || *gist == words::lower(tool.operation.as_str())
                && tool.operation.as_str().contains('/')
        {
            (
                Flaw::Undescribed,
                format!("has only \"{}\" for a description", purpose.value.trim_end_matches('.')),
            )
        } else if let Some(other) = sharers.iter().find(|name| ***name != tool.name) {
            let more = (sharers.len() > 2).then(|| format!(" and {} more", sharers.len() - 2));
            (
                Flaw::Duplicate,
                format!("has the same description as `{other}`{}", more.unwrap_or_default()),
            )
        } else {
            let summary = text::shorten(first_sentence(&purpose.value), MAX_QUERY_BYTES);
            let own = tool.merged_into.as_ref().unwrap_or(&tool.name);
            let first = finder.winner(&summary, place).filter(|name| *name != own.as_str())?;
            (
                Flaw::Alike,
                format!("loses to `{first}` in a search for its own summary, \"{summary}\""),
            )
        };
        // Words from the overlay have no place in the description.
        let (origin, source) = match purpose.origin {
            Some(origin) => (origin, ""),
            None => (compilation.api.operations[*at].key.origin, " (its text is in the overlay)"),
        };
        Some(Finding { flaw, tool: tool.name.clone(), message: message + source, origin })
    };
    let rows: Vec<_> = preview.tools.iter().zip(places).enumerate().collect();
    parallel::map(&rows, 32, finding).into_iter().flatten().collect()
}

/// A label such as "Beta." is no sentence, and "e.g." ends none: nobody would search for so little.
fn first_sentence(text: &str) -> &str {
    let is_whole = |it: &&str| it.contains(' ') && !it.ends_with("e.g") && !it.ends_with("i.e");
    let mut openings = text.match_indices(". ").map(|(at, _)| &text[..at]);
    openings.find(is_whole).unwrap_or(text).trim_end_matches('.')
}
