//! An accepted description holds for as long as all that it says is there.

use toolkiln_base::{Digest, Status};
use toolkiln_overlay::{Description, Edit};
use toolkiln_plan::{PlannedTool, understatement, wording};

use super::{Accepted, Fit, Fitter, require};
use crate::{Compilation, Contract};

impl Fitter<'_, '_> {
    /// Needs every hiding and merge to have been applied.
    pub(super) fn describe(&mut self, change: &Description) -> Fit {
        let Description { operation, text, mentions, of } = change;
        let at = self.place(operation)?;
        // A reviewer's own words come first.
        if self.edit(operation).is_some_and(|edit| edit.description.is_some()) {
            return Ok(());
        }
        let (source, planned) = (&self.api.operations[at], &self.plan.tools[at]);
        let digest = Contract::source_digest(self.api, source, self.digests.schemas());
        require(digest == *of, || format!("`{operation}` changed after it was described"))?;
        let understated = || understatement(source, planned, self.verdicts[at].risk, text);
        wording::fault(text).or_else(understated).map_or(Ok(()), Err)?;
        let (mut shown, mut done) = (String::new(), 0);
        for span in wording::mentions(text) {
            let word = &text[span.clone()];
            require(!self.accepted.closes(at, planned, self.edit(operation), word), || {
                format!("it mentions `{word}`, which a caller can no longer give")
            })?;
            let Some(other) = mentions.get(word) else { continue };
            let place = self.place(other)?;
            let verdict = &self.verdicts[place];
            if verdict.is_filtered() {
                return Ok(());
            }
            require(!matches!(verdict.status, Status::Excluded | Status::Blocked), || {
                format!("it mentions `{}`, which is {}", verdict.name, verdict.status)
            })?;
            let merged = self.accepted.of(place).and_then(|it| it.merged_into);
            shown.extend([&text[done..span.start], merged.unwrap_or(&verdict.name).as_str()]);
            done = span.end;
        }
        self.accepted.descriptions.push((at, shown + &text[done..]));
        Ok(())
    }
}

impl Accepted<'_> {
    fn closes(&self, at: usize, tool: &PlannedTool, edit: Option<&Edit>, name: &str) -> bool {
        let is_argument = tool.arguments.iter().any(|it| it.as_str() == name);
        let mut pins = edit.into_iter().flat_map(|edit| edit.pinned_paths());
        pins.any(|path| path == name || (!is_argument && path.rsplit('.').next() == Some(name)))
            || self.of(at).is_some_and(|it| it.hidden.iter().any(|(it, _)| it.as_str() == name))
    }
}

impl Compilation<'_> {
    /// The digest of the operation at `place` as the document defines it, whatever a reviewer edited.
    pub fn source_digest(&self, place: usize) -> Digest {
        Contract::source_digest(self.api, &self.api.operations[place], self.schema_digests())
    }

    /// Whether the tool at `place` has `name`, an argument or a member of one, pinned or hidden.
    pub fn closes(&self, place: usize, name: &str) -> bool {
        let tool = &self.plan.tools[place];
        self.accepted.closes(place, tool, self.decisions.edit(&tool.operation), name)
    }
}
