//! Makes a result that fits from a whole, redacted reply, and keeps the rest within reach.

pub(crate) mod parts;
mod projection;
mod select;
mod selectable;
mod shared_shelf;
mod shelf;
mod view;

use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use toolkiln_base::{Risk, text};

pub(crate) use self::select::Selection;
pub(crate) use self::shelf::Shelf;
use self::shelf::{KEPT_MINUTES, Kept};
use self::view::{Cut, View};
use crate::call::Answer;
use crate::follow::{self, Doubt, NextPage, Suggestion};
use crate::json_text::Json;
use crate::reply::{Body, Reply};
use crate::{CallError, Code, Runtime, random};

/// A cautious figure for JSON, which takes more tokens than prose does.
const BYTES_PER_TOKEN: u64 = 3;
/// What saying that a body was cut takes.
const NOTICE_BYTES: usize = 400;
const LEAST_ROOM: usize = 64;

/// A call that succeeded.
#[derive(Debug)]
pub struct Output {
    /// One JSON object: the status, useful headers, what to call next, and the body if that is JSON.
    pub envelope: String,
    pub attachment: Option<Attachment>,
}

/// A body that is not JSON.
#[derive(Debug)]
pub enum Attachment {
    Text(String),
    Bytes { media_type: String, bytes: Vec<u8> },
}

#[derive(Default, Serialize)]
struct Envelope {
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    poll: Option<Suggestion>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    headers: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    soap_headers: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page: Option<Suggestion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    handle: Option<String>,
    #[serde(flatten)]
    view: View,
}

impl Envelope {
    fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn output(mut self, bytes: Option<Attachment>) -> Output {
        let attachment = self.view.text.take().map(Attachment::Text).or(bytes);
        Output { envelope: self.to_json(), attachment }
    }

    fn add_note(&mut self, note: &str) {
        let earlier = self.note.take().map(|earlier| earlier + " ");
        self.note = Some(earlier.unwrap_or_default() + note);
    }
}

impl Runtime {
    /// `select` is the name of the caller's argument that `selection` came in.
    pub(crate) fn present(
        &self,
        answer: Answer<'_>,
        select: &str,
        selection: Option<Selection>,
    ) -> Output {
        let (tool, graph) = (answer.tool, &self.surface.schemas);
        let following = match follow::may_be_a_page(&answer) {
            true => follow::next_page(&answer, graph, Doubt::Usual),
            false => NextPage::None,
        };
        let about_pages = match following {
            NextPage::OutOfReach => {
                Some("There are more pages, and this tool has no argument that gets them.")
            }
            NextPage::WithOrAgain(_) => Some(
                "Pages may count from 0. If `next_page` gives these records again, they count from 1: go on to page 2.",
            ),
            NextPage::With(_) | NextPage::None => None,
        };
        let next_page =
            if let NextPage::With(arguments) | NextPage::WithOrAgain(arguments) = following {
                let mut call = self.suggestion(tool, arguments);
                let repeated = selection.iter().map(|it| (select.to_owned(), it.as_str().into()));
                call.arguments.extend(repeated);
                Some(self.listed_form(tool, call))
            } else {
                None
            };
        let poll = follow::poll(&answer, self)
            .map(|(read, arguments)| self.listed_form(read, self.suggestion(read, arguments)));
        let Reply { status, note, headers, soap_headers, body } = answer.reply;
        let mut envelope = Envelope {
            status: Some(status),
            note: note.or(about_pages).map(str::to_owned),
            poll,
            headers,
            soap_headers,
            next_page,
            ..Envelope::default()
        };
        let (mut text, is_json) = match body {
            Body::None => return envelope.output(None),
            Body::Bytes { media_type, bytes } => {
                return envelope.output(Some(Attachment::Bytes { media_type, bytes }));
            }
            Body::Text(text) => (text, false),
            Body::Json(text) => (text, true),
        };
        let usual = tool.reading.projection.as_ref().filter(|_| is_json && selection.is_none());
        if let Some(narrowed) = usual.and_then(|usual| projection::apply(usual, Json(&text))) {
            text = narrowed;
            envelope.add_note(&format!(
                "Only the main fields are shown. For all, call again with {select} \"@\"."
            ));
        }
        let room = self.room(text.len(), || envelope.to_json().len());
        let kept = Kept { room, text, is_json, selection, is_read: tool.risk == Risk::Read };
        envelope.view = first_view(&kept);
        if envelope.view.truncated.is_some() || (!kept.is_read && kept.selection.is_some()) {
            if !kept.is_read {
                envelope
                    .add_note("Do not repeat the call: all of its reply is kept under `handle`.");
            }
            envelope.handle = Some(self.keep(kept, &mut envelope.view));
        }
        envelope.output(None)
    }

    /// The body of a refusal is within the same budget.
    pub(crate) fn present_error(&self, mut error: CallError, risk: Risk) -> CallError {
        let Some(body) = error.take_body() else { return error };
        let kept = Kept {
            room: self.room(body.get().len(), || error.to_string().len()),
            text: Box::<str>::from(body).into(),
            is_json: true,
            selection: None,
            is_read: risk == Risk::Read,
        };
        let mut view = first_view(&kept);
        if view.truncated.is_some() {
            error = error.with("handle", self.keep(kept, &mut view));
            error =
                error.with("truncated", serde_json::to_value(&view.truncated).unwrap_or_default());
        }
        match view.text {
            Some(text) => error.with("body", text),
            None => error.with_body(view.body),
        }
    }

    /// One part, counted from 1, of a kept body or of what `select` picks from all of it.
    pub fn read_result(
        &self,
        handle: &str,
        part: usize,
        select: Option<&str>,
    ) -> Result<Output, CallError> {
        let invalid = |problem| CallError::invalid_arguments(vec![problem]);
        let selection = select.map(Selection::new).transpose();
        let selection = selection.map_err(|problem| invalid(format!("`select` {problem}")))?;
        let kept = self.take_from_shelf(handle)?.ok_or_else(|| {
            let handle = text::shorten(handle, 80);
            CallError::new(
                Code::ResultExpired,
                format!("nothing is kept under `{handle}`: a reply goes after {KEPT_MINUTES} idle minutes, or to make room"),
                "Make a read again. Do not repeat a change: look at its effect with a read.",
            )
        })?;
        let selection = selection.as_ref().or(kept.selection.as_ref());
        let mut view = self
            .shelf()
            .cut(&kept, selection)
            .view(&kept, part)
            .map_err(|parts| invalid(format!("`part` must be at most {parts}")))?;
        view.continue_with(handle, select);
        Ok(Envelope { view, ..Envelope::default() }.output(None))
    }

    /// How many bytes of a body fit beside the rest of its result.
    fn room(&self, body_bytes: usize, other_bytes: impl FnOnce() -> usize) -> usize {
        let Some(tokens) = self.settings.result_tokens else { return usize::MAX };
        let all = usize::try_from(tokens.saturating_mul(BYTES_PER_TOKEN)).unwrap_or(usize::MAX);
        let least = (all / 2).max(LEAST_ROOM);
        if body_bytes <= least {
            least
        } else {
            all.saturating_sub(other_bytes() + NOTICE_BYTES).max(least)
        }
    }

    fn keep(&self, kept: Kept, view: &mut View) -> String {
        let handle = hex::encode(&random::unique_bytes()[..8]);
        view.continue_with(&handle, None);
        self.put_on_shelf(&handle, Arc::new(kept));
        handle
    }
}

fn first_view(kept: &Kept) -> View {
    Cut::of(kept, kept.selection.as_ref()).view(kept, 1).unwrap_or_default()
}
