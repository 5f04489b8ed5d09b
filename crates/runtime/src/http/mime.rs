//! Joins the parts of a multipart body.

use std::borrow::Cow;

use toolkiln_base::{Digest, Hasher};

pub(crate) struct Part<'c> {
    /// Its headers, with a line break between them.
    pub(crate) head: String,
    pub(crate) content: Cow<'c, [u8]>,
}

/// The boundary and the bytes.
pub(crate) fn join(parts: &[Part<'_>]) -> (String, Vec<u8>) {
    // No content can hold its own digest, so this boundary never appears inside a part.
    let boundary = parts
        .iter()
        .fold(&mut Hasher::default(), |hasher, part| {
            hasher.text(&part.head).digest(&Digest::of(&*part.content))
        })
        .finish()
        .short(40);
    let mut body = Vec::new();
    for Part { head, content } in parts {
        body.extend_from_slice(format!("--{boundary}\r\n{head}\r\n\r\n").as_bytes());
        body.extend_from_slice(content);
        body.extend_from_slice(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    (boundary, body)
}
