//! What a model is shown of a body: what it selected, and of that one part.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolkiln_base::{own_tool, text};

use super::parts::{self, Part};
use super::select::Selection;
use super::shelf::Kept;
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

/// What a selection picks from a kept body, in the parts that it is shown in.
#[derive(Default)]
pub(super) struct Cut {
    /// The selection that was asked for, whether or not it worked.
    asked: Option<String>,
    /// What it gave, if it worked. Parts of JSON hold their own text, and leave this empty.
    picked: Option<String>,
    select_note: Option<String>,
    bytes: usize,
    pieces: Pieces,
}

#[derive(Default)]
enum Pieces {
    #[default]
    Whole,
    Json(Vec<Part>),
    Text(Vec<Range<usize>>),
}

impl Cut {
    pub(super) fn of(kept: &Kept, selection: Option<&Selection>) -> Self {
        let mut cut = selection.map(|it| Self::selecting(kept, it)).unwrap_or_default();
        let body = cut.picked.as_deref().unwrap_or(&kept.text);
        cut.bytes = body.len();
        if body.len() <= kept.room {
            return cut;
        }
        match kept.is_json.then(|| parts::of_json(Json(body), kept.room)).flatten() {
            Some(all) => {
                Self { pieces: Pieces::Json(all), picked: cut.picked.map(|_| String::new()), ..cut }
            }
            None => {
                let mut end = 0;
                let spans = parts::of_text(body, kept.room).into_iter().map(|part| {
                    end += part.len();
                    end - part.len()..end
                });
                Self { pieces: Pieces::Text(spans.collect()), ..cut }
            }
        }
    }

    /// A selection that fails leaves the body whole, since the call cannot always be made again.
    fn selecting(kept: &Kept, selection: &Selection) -> Self {
        let json = Json(&kept.text);
        let picked = match kept.is_json {
            true => selection.apply(json),
            false => Err("the body is not JSON".to_owned()),
        };
        let select_note = match &picked {
            Ok(picked) => (is_hollow(Json(picked), 0) && !is_hollow(json, 0)).then(|| {
                let outline = outline(json, 0);
                let outline = text::shorten(&outline, MAX_OUTLINE_BYTES);
                format!("Nothing matched. The body is like {outline}")
            }),
            Err(cause) => Some(format!("Nothing was left out, because {cause}.")),
        };
        let asked = Some(selection.as_str().to_owned());
        Self { asked, picked: picked.ok(), select_note, ..Self::default() }
    }

    pub(super) fn is_for(&self, selection: Option<&Selection>) -> bool {
        self.asked.as_deref() == selection.map(Selection::as_str)
    }

    /// The `part` of the body that this was cut from, counted from 1. The error is how many there are.
    pub(super) fn view(&self, kept: &Kept, part: usize) -> Result<View, usize> {
        let mut view = View {
            selected: self.picked.as_ref().and(self.asked.clone()),
            select_note: self.select_note.clone(),
            ..View::default()
        };
        let (body, at) = (self.picked.as_deref().unwrap_or(&kept.text), part.saturating_sub(1));
        let among = |parts| Truncated { part, parts, bytes: self.bytes, ..Truncated::default() };
        match &self.pieces {
            Pieces::Whole if at > 0 => return Err(1),
            Pieces::Whole if kept.is_json => {
                view.body = RawValue::from_string(body.to_owned()).ok()
            }
            Pieces::Whole => view.text = Some(body.to_owned()),
            Pieces::Json(all) => {
                let Part { json, from, through, items } = all.get(at).ok_or(all.len())?.clone();
                let (from, through) = (Some(from), Some(through));
                view.truncated = Some(Truncated { from, through, items, ..among(all.len()) });
                view.body = RawValue::from_string(json).ok();
            }
            Pieces::Text(all) => {
                view.text = body.get(all.get(at).ok_or(all.len())?.clone()).map(str::to_owned);
                view.truncated = Some(among(all.len()));
            }
        }
        Ok(view)
    }
}

impl View {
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
