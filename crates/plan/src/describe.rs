//! The description that a model reads.

use toolkiln_base::{Risk, prose, text};
use toolkiln_ir::Operation;
use toolkiln_overlay::Edit;

use crate::{Decision, PlannedTool};

const MAX_SUMMARY_BYTES: usize = 200;
const MAX_DETAIL_BYTES: usize = 600;
/// Leaves room for the sentences on the effect within a client's 2 KB.
const MAX_EDITED_BYTES: usize = 1500;

pub(crate) fn purpose(operation: &Operation, edit: Option<&Edit>) -> Decision<String> {
    if let Some(edited) = edit.and_then(|edit| edit.description.as_deref()) {
        let purpose = sentence(&text::shorten(text::visible(edited).trim(), MAX_EDITED_BYTES));
        return Decision::reviewed(purpose, "description.edited");
    }
    let plain = |field: &Option<toolkiln_ir::Traced<String>>, bytes| {
        let field = field.as_ref()?;
        Some((sentence(&prose::plain(&field.value, bytes)), field.origin))
            .filter(|(text, _)| !text.is_empty())
    };
    let (purpose, origin) = match (
        plain(&operation.summary, MAX_SUMMARY_BYTES),
        plain(&operation.description, MAX_DETAIL_BYTES),
    ) {
        (Some((summary, _)), Some(detail))
            if detail.0.starts_with(summary.trim_end_matches(['.', '…'])) =>
        {
            detail
        }
        (Some((summary, origin)), Some((detail, _))) => (format!("{summary} {detail}"), origin),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => {
            let route = prose::plain(operation.key.value.as_str(), MAX_SUMMARY_BYTES);
            return Decision::by_default(
                format!("Calls {route}."),
                "description.route",
                operation.key.origin,
            );
        }
    };
    Decision::normalized(purpose, "description.plain_text", origin)
}

pub(crate) fn sentence(text: &str) -> String {
    if text.is_empty() || text.ends_with(['.', '!', '?', '…', '。']) {
        text.to_owned()
    } else {
        format!("{text}.")
    }
}

/// The tool's purpose, then its effect as the gate decided it.
pub fn describe(operation: &Operation, tool: &PlannedTool, risk: Risk, confirm: bool) -> String {
    let effect = match risk {
        Risk::Read => "Reads only.",
        Risk::Write => "Changes state.",
        Risk::Financial => "Can move money.",
        Risk::Privileged if tool.assessment.changes_state => "Can change who has access.",
        Risk::Privileged => "Reads sensitive data.",
        Risk::Destructive => "Destructive: may not be undone.",
        Risk::Unknown => "Its effect is not known.",
    };
    let choices = operation
        .binding
        .value
        .soap()
        .map(|soap| soap.body.choices_note())
        .filter(|note| !note.is_empty());
    let sentences = [
        operation.deprecated.map(|_| "Deprecated."),
        Some(tool.purpose.value.as_str()).filter(|purpose| !purpose.is_empty()),
        Some(effect),
        confirm.then_some("A person confirms each call."),
        operation.is_asynchronous().then_some("Status 202 means accepted, not done."),
        operation.paging.as_ref().map(|_| "Paged: a result's `next_page` is the call for more."),
        choices.as_deref(),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
