//! What a model is shown of a body: what it selected, and of that one part.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolkiln_base::{own_tool, text};

use super::parts;
use super::select::Selection;
use crate::json_text::Json;

const MAX_OUTLINE_BYTES: usize = 600;

#[derive(Default, Serialize)]
pub(super) struct View {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) selected: Option<String>,
    /// Why the selection gave nothing, and what there is to select from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) select_note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) truncated: Option<Truncated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) body: Option<Box<RawValue>>,
    /// In place of `body`, where that is not JSON.
    #[serde(skip)]
    pub(super) text: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Truncated {
    part: usize,
    parts: usize,
    bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_part: Option<Value>,
}

/// A redacted body, and which of it is wanted.
pub(super) struct Wanted<'a> {
    pub(super) body: &'a str,
    pub(super) is_json: bool,
    pub(super) selection: Option<&'a Selection>,
    pub(super) room: usize,
    /// Counted from 1.
    pub(super) part: usize,
}

impl View {
    /// The error is how many parts there are, when that is fewer than the one that is wanted.
    pub(super) fn of(wanted: &Wanted<'_>) -> Result<Self, usize> {
        let mut view = Self::default();
        let body = view.select(wanted);
        let (room, at) = (wanted.room, wanted.part.saturating_sub(1));
        let cut = Truncated { part: wanted.part, bytes: body.len(), ..Truncated::default() };
        let json_parts = || parts::of_json(Json(&body), room);
        if body.len() <= room && at == 0 {
            match wanted.is_json {
                true => view.body = RawValue::from_string(body.into_owned()).ok(),
                false => view.text = Some(body.into_owned()),
            }
        } else if let Some(all) = wanted.is_json.then(json_parts).flatten() {
            let parts = all.len();
            let parts::Part { json, from, through, items } =
                all.into_iter().nth(at).ok_or(parts)?;
            view.truncated =
                Some(Truncated { parts, from: Some(from), through: Some(through), items, ..cut });
            view.body = RawValue::from_string(json).ok();
        } else {
            let all = parts::of_text(&body, room);
            view.text = Some((*all.get(at).ok_or(all.len())?).to_owned());
            view.truncated = Some(Truncated { parts: all.len(), ..cut });
        }
        Ok(view)
    }

    /// A selection that fails leaves the body whole, since the call cannot always be made again.
    fn select<'b>(&mut self, wanted: &Wanted<'b>) -> Cow<'b, str> {
        let Some(selection) = wanted.selection else { return wanted.body.into() };
        let json = Json(wanted.body);
        let picked = match wanted.is_json {
            true => selection.apply(json),
            false => Err("the body is not JSON".to_owned()),
        };
        match picked {
            Ok(picked) => {
                self.selected = Some(selection.as_str().to_owned());
                if is_hollow(Json(&picked), 0) && !is_hollow(json, 0) {
                    let outline = outline(json, 0);
                    let outline = text::shorten(&outline, MAX_OUTLINE_BYTES);
                    self.select_note = Some(format!("Nothing matched. The body is like {outline}"));
                }
                picked.into()
            }
            Err(cause) => {
                self.select_note = Some(format!("Nothing was left out, because {cause}."));
                wanted.body.into()
            }
        }
    }

    /// Says how to get the next part. `select` is what the caller must repeat to get it.
    pub(super) fn continue_with(&mut self, handle: &str, select: Option<&str>) {
        if let Some(cut) = self.truncated.as_mut().filter(|cut| cut.part < cut.parts) {
            let mut arguments = json!({"handle": handle, "part": cut.part + 1});
            if let Some(select) = select {
                arguments["select"] = select.into();
            }
            cut.next_part = Some(json!({"tool": own_tool::READ_RESULT, "arguments": arguments}));
        }
    }
}

/// Whether it holds nothing but nulls, as the result of a misspelt selection does.
fn is_hollow(json: Json<'_>, depth: usize) -> bool {
    depth < 8
        && json.scalar().is_none()
        && json.elements().all(|(_, part)| is_hollow(part, depth + 1))
}

/// The keys of the first levels, as in `{data: [{id, name}], more}`.
fn outline(json: Json<'_>, depth: usize) -> String {
    if json.is_list() {
        let first = json.items().next().filter(|_| depth < 3);
        return format!("[{}]", first.map(|item| outline(item, depth + 1)).unwrap_or_default());
    }
    let member = |(key, value): (Cow<'_, str>, Json<'_>)| {
        let name = text::jmespath_name(text::prefix(&key, 80));
        match value.is_list() || value.is_object() {
            true if depth == 0 => format!("{name}: {}", outline(value, depth + 1)),
            _ => name.into_owned(),
        }
    };
    match json.is_object() {
        true => {
            format!("{{{}}}", json.members().take(60).map(member).collect::<Vec<_>>().join(", "))
        }
        false => "…".to_owned(),
    }
}
