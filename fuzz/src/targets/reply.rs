//! A SOAP reply. The first part is its content type, and the others, end to end, are its body.

use super::SOAP;
use crate::{checks, input};

pub fn run(bytes: &[u8]) -> bool {
    let parts = input::parts(bytes);
    let (content_type, body) = (String::from_utf8_lossy(parts[0]), parts[1..].concat());
    let mut is_read = false;
    for surface in SOAP.iter().map(|service| &service.surface) {
        for tool in &surface.tools {
            is_read |= checks::request::reply(tool, &surface.schemas, &content_type, &body);
        }
    }
    is_read
}
