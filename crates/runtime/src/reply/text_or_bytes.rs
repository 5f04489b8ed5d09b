//! Whatever can be read as text is, so that a wrong content type cannot slip past redaction.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use toolkiln_base::wire::MediaType;
use toolkiln_document::xml;

/// None for a body that is binary, whatever it is called.
pub(super) fn as_text<'b>(content_type: &str, body: &'b [u8]) -> Option<Cow<'b, str>> {
    let media = MediaType::new(content_type);
    let (text, _, is_malformed) = encoding(content_type, body).decode(body);
    let is_structured = text.trim_start().starts_with(['{', '[', '<']);
    let is_text = match (is_malformed, text.contains('\0')) {
        (true, true) => false,
        _ if media.is_text() => true,
        (_, true) => false,
        _ if is_structured => true,
        (is_malformed, false) => {
            let is_media = ["image", "audio", "video"].iter().any(|kind| media.is_kind(kind));
            !is_malformed && !is_media && media.as_str() != "application/pdf"
        }
    };
    is_text.then_some(text)
}

/// UTF-16 shows in the bytes, and text that is read the wrong way round keeps its secrets.
fn encoding(content_type: &str, body: &[u8]) -> &'static Encoding {
    let label = MediaType::parameter(content_type, "charset");
    let named = label.and_then(|it| Encoding::for_label(it.as_bytes()));
    let declared = named.unwrap_or_else(|| xml::declared_encoding(body));
    let is_wide = declared == UTF_16LE || declared == UTF_16BE;
    match body {
        [b'{' | b'[' | b'<', 0, b'\t'..=b'~', 0, ..] => UTF_16LE,
        [0, b'{' | b'[' | b'<', 0, b'\t'..=b'~', ..] => UTF_16BE,
        _ if is_wide && !body.contains(&0) && str::from_utf8(body).is_ok() => UTF_8,
        _ => declared,
    }
}
