//! Binary values beside an envelope, in a `multipart/related` package.

use std::cell::Cell;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use memchr::memmem;
use toolkiln_base::wire::MediaType;
use toolkiln_base::{Digest, text};

use crate::http::{File, mime};

pub(super) const XOP: &str = "http://www.w3.org/2004/08/xop/include";
const ROOT_ID: &str = "envelope@toolkiln";

#[derive(Clone, Debug)]
pub(crate) struct Attachment {
    pub(super) id: String,
    pub(super) content_type: String,
    pub(super) bytes: Vec<u8>,
}

impl Attachment {
    pub(super) fn summary(&self) -> String {
        format!(
            "attachment {} of {}: {}",
            self.id,
            text::counted(self.bytes.len(), "byte"),
            Digest::of(&self.bytes)
        )
    }
}

/// A reply's attachments, and which of them were asked for.
pub(super) struct Parts<'a> {
    all: Vec<(&'a Attachment, Cell<bool>)>,
    places: HashMap<&'a str, usize>,
}

impl<'a> Parts<'a> {
    pub(super) fn new(attachments: &'a [Attachment]) -> Self {
        let places = attachments.iter().enumerate().rev().map(|(at, part)| (part.id.as_str(), at));
        Self {
            all: attachments.iter().map(|part| (part, Cell::new(false))).collect(),
            places: places.collect(),
        }
    }

    /// The part that a `cid:` URL ending in `id` names. Some servers leave its escapes in the part's header.
    pub(super) fn named(&self, id: &str) -> Option<&'a Attachment> {
        let decoded = percent_encoding::percent_decode_str(id).decode_utf8_lossy();
        let place = self.places.get(&*decoded).or_else(|| self.places.get(id))?;
        let (part, is_used) = self.all.get(*place)?;
        is_used.set(true);
        Some(part)
    }

    pub(super) fn unused(&self) -> impl Iterator<Item = &'a Attachment> {
        self.all.iter().filter(|(_, is_used)| !is_used.get()).map(|(part, _)| *part)
    }
}

/// Adds `file` to `attachments`, and gives the XML that stands for it.
pub(super) fn attach(file: File<'_>, attachments: &mut Vec<Attachment>) -> String {
    let id = format!("part{}@toolkiln", attachments.len() + 1);
    let include = format!("<xop:Include xmlns:xop=\"{XOP}\" href=\"cid:{id}\"/>");
    attachments.push(Attachment {
        id,
        content_type: file.content_type.unwrap_or("application/octet-stream").to_owned(),
        bytes: file.bytes,
    });
    include
}

/// The `Content-Type` and the bytes, in MTOM or else in SOAP with Attachments.
pub(super) fn package(
    media_type: &str,
    is_mtom: bool,
    xml: &str,
    attachments: &[Attachment],
) -> (String, Vec<u8>) {
    let (kind, inner, info) = if is_mtom {
        let naming = |parameter| format!("; {parameter}=\"{media_type}\"");
        ("application/xop+xml", naming("type"), naming("start-info"))
    } else {
        (media_type, String::new(), String::new())
    };
    let root_type = format!("{kind}; charset=utf-8{inner}");
    let root = (ROOT_ID, root_type.as_str(), xml.as_bytes());
    let others = attachments.iter().map(|part| (&*part.id, &*part.content_type, &*part.bytes));
    let parts = [root].into_iter().chain(others).map(|(id, kind, bytes)| mime::Part {
        head: format!(
            "Content-Type: {kind}\r\nContent-Transfer-Encoding: binary\r\nContent-ID: <{id}>"
        ),
        content: bytes.into(),
    });
    let (boundary, body) = mime::join(&parts.collect::<Vec<_>>());
    let start = format!("start=\"<{ROOT_ID}>\"{info}");
    (format!("multipart/related; type=\"{kind}\"; {start}; boundary=\"{boundary}\""), body)
}

/// The parts of a package, the envelope first. There are none if it is cut short.
pub(super) fn unpack(content_type: &str, body: &[u8]) -> Option<Vec<Attachment>> {
    let boundary = MediaType::parameter(content_type, "boundary")?;
    // Some servers end their lines without the carriage return.
    let is_strict = memmem::find(body, format!("\r\n--{boundary}").as_bytes()).is_some();
    let newline = if is_strict { "\r\n" } else { "\n" };
    let (delimiter, blank_line) = (format!("{newline}--{boundary}"), newline.repeat(2));
    let body = [newline.as_bytes(), body].concat();
    let starts: Vec<_> = memmem::find_iter(&body, &delimiter).collect();
    body[starts.last()? + delimiter.len()..].starts_with(b"--").then_some(())?;
    let mut parts = Vec::new();
    for pair in starts.windows(2) {
        let part = &body[pair[0] + delimiter.len()..pair[1]];
        // A part with no content may have no blank line either.
        let gap = memmem::find(part, blank_line.as_bytes())
            .or_else(|| Some(part.strip_suffix(newline.as_bytes())?.len()))?;
        // A line that starts with white space continues the header before it.
        let head = String::from_utf8_lossy(&part[..gap])
            .replace(&format!("{newline} "), " ")
            .replace(&format!("{newline}\t"), " ");
        let header = |name: &str| {
            head.lines()
                .filter_map(|line| line.split_once(':'))
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map_or("", |(_, value)| value.trim())
        };
        let mut bytes = part.get(gap + blank_line.len()..).unwrap_or_default().to_vec();
        let encoding = header("content-transfer-encoding");
        if encoding.eq_ignore_ascii_case("quoted-printable") {
            bytes = unquoted(&bytes);
        } else if encoding.eq_ignore_ascii_case("base64") {
            bytes.retain(|b| !b.is_ascii_whitespace());
            bytes = STANDARD.decode(bytes).ok()?;
        }
        parts.push(Attachment {
            id: header("content-id").trim_matches(['<', '>']).to_owned(),
            content_type: header("content-type").to_owned(),
            bytes,
        });
    }
    let start = MediaType::parameter(content_type, "start").map(|id| id.trim_matches(['<', '>']));
    let root = parts.iter().position(|part| Some(part.id.as_str()) == start).unwrap_or(0);
    parts.get(root)?;
    parts[..=root].rotate_right(1);
    Some(parts)
}

/// What quoted-printable text stands for. An `=` that starts no escape stays, as RFC 2045 advises.
fn unquoted(text: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut pieces = text.split(|byte| *byte == b'=');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        if let [b'\r', b'\n', rest @ ..] | [b'\n', rest @ ..] = piece {
            bytes.extend(rest);
        } else if let [high, low, rest @ ..] = piece
            && let Some((high, low)) = digit(high).zip(digit(low))
        {
            bytes.push((high * 16 + low) as u8);
            bytes.extend(rest);
        } else {
            bytes.push(b'=');
            bytes.extend(piece);
        }
    }
    bytes
}
