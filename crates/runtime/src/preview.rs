//! A request as a person reads it before confirming. Nothing is cut, and nothing can hide.

use serde_json::Value;
use toolkiln_base::wire::{BodyFormat, Placement};
use toolkiln_base::{Digest, text};
use toolkiln_surface::Tool;

use crate::http::{Request, decode_file};

/// `request` must have its credentials masked.
pub(crate) fn render(tool: &Tool, request: &Request, arguments: &Value) -> String {
    let mut lines = vec![format!("{} {}", request.method, request.url())];
    lines.extend(request.headers.iter().map(|(name, value)| format!("{name}: {value}")));
    lines.extend(request.shown_envelope.iter().cloned());
    let body = tool.arguments.iter().find_map(|argument| match &argument.placement {
        Placement::Body(body) => Some((&body.format, arguments.get(argument.name.as_str())?)),
        _ => None,
    });
    if let (Some((format, value)), Some(bytes)) = (body, &request.body) {
        lines.push(String::new());
        match format {
            BodyFormat::Json => lines.extend(format!("{value:#}").lines().map(str::to_owned)),
            BodyFormat::Form { .. } => lines.extend(
                url::form_urlencoded::parse(bytes).map(|(name, value)| format!("{name} = {value}")),
            ),
            BodyFormat::Binary { .. } => lines.push(part(value, true)),
            BodyFormat::Multipart { fields } => {
                let members = value.as_object().into_iter().flatten();
                lines.extend(members.map(|(name, value)| {
                    format!(
                        "{name} = {}",
                        part(
                            value,
                            fields
                                .get(name)
                                .or(fields.get(toolkiln_base::wire::Field::OTHERS))
                                .is_some_and(|field| field.file)
                        )
                    )
                }));
            }
            // The bar keeps a line of the body from posing as a line of ours.
            _ => lines
                .extend(String::from_utf8_lossy(bytes).split('\n').map(|line| format!("| {line}"))),
        }
    }
    lines.iter().map(|line| text::one_line(line)).collect::<Vec<_>>().join("\n")
}

fn part(value: &Value, may_be_file: bool) -> String {
    match (value, decode_file(value).ok().filter(|_| may_be_file)) {
        (_, Some(file)) => {
            let name = file.filename.map(|name| format!(" {name:?}")).unwrap_or_default();
            let content = match std::str::from_utf8(&file.bytes) {
                Ok(text) if text.len() <= 2000 => format!("{text:?}"),
                _ => Digest::of(&file.bytes).to_string(),
            };
            format!("file{name} of {}: {content}", text::counted(file.bytes.len(), "byte"))
        }
        (Value::Array(items), _) if may_be_file => {
            items.iter().map(|item| part(item, true)).collect::<Vec<_>>().join(", ")
        }
        _ => value.to_string(),
    }
}
