//! Whatever can be read as text is, so that a wrong content type cannot slip past redaction.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use toolkiln_base::wire::MediaType;
use toolkiln_document::xml;

/// None for a body that is binary, whatever it is called.
pub(super) fn as_text<'b>(content_type: &str, body: &'b [u8]) -> Option<Cow<'b, str>> {
    let media = MediaType::new(content_type);
    let (marked, start) = Encoding::for_bom(body).unzip();
    let body = &body[start.unwrap_or_default()..];
    let (text, is_malformed) =
        encoding(content_type, marked, body).decode_without_bom_handling(body);
    let is_structured = text.trim_start().starts_with(['{', '[', '<']);
    let is_text = match (is_malformed, text.contains('\0')) {
        // With NULs between its letters, no secret would be found.
        (_, true) => false,
        _ if media.is_text() => true,
        _ if is_structured => true,
        (is_malformed, false) => {
            let is_media = ["image", "audio", "video"].iter().any(|kind| media.is_kind(kind));
            !is_malformed && !is_media && media.as_str() != "application/pdf"
        }
    };
    is_text.then_some(text)
}

/// UTF-16 shows in the bytes, and text that is read the wrong way round keeps its secrets.
fn encoding(
    content_type: &str,
    marked: Option<&'static Encoding>,
    body: &[u8],
) -> &'static Encoding {
    let label = MediaType::parameter(content_type, "charset");
    let named = marked.or_else(|| Encoding::for_label(label?.as_bytes()));
    let declared = named.unwrap_or_else(|| xml::declared_encoding(body));
    let is_wide = declared == UTF_16LE || declared == UTF_16BE;
    match body {
        [b'{' | b'[' | b'<', 0, b'\t'..=b'~', 0, ..] => UTF_16LE,
        [0, b'{' | b'[' | b'<', 0, b'\t'..=b'~', ..] => UTF_16BE,
        _ if is_wide && marked.is_none() && !body.contains(&0) && str::from_utf8(body).is_ok() => {
            UTF_8
        }
        _ if is_wide => by_zeros(body).map_or(declared, |(order, _)| order),
        _ if MediaType::new(content_type).is_text() && body.contains(&0) => {
            let mostly_ascii = by_zeros(body).filter(|(_, count)| count * 4 >= body.len());
            mostly_ascii.map_or(declared, |(order, _)| order)
        }
        _ => declared,
    }
}

/// The byte order in which more of `body` is ASCII, and how many characters of it follow another.
fn by_zeros(body: &[u8]) -> Option<(&'static Encoding, usize)> {
    let (mut little, mut big) = (0, 0);
    for two in body.windows(4).step_by(2) {
        little += usize::from(matches!(two, [1..=127, 0, 1..=127, 0]));
        big += usize::from(matches!(two, [0, 1..=127, 0, 1..=127]));
    }
    (little != big).then_some(if little > big { (UTF_16LE, little) } else { (UTF_16BE, big) })
}
