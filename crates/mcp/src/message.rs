//! Reads one JSON-RPC message from a client, or says what is wrong with it.

use std::fmt;

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use serde::de::{Deserializer as _, IgnoredAny, MapAccess, Visitor};

const NOT_RPC: &str = "this is not a JSON-RPC message of MCP: a request has \"jsonrpc\": \"2.0\", a string or an integer as `id`, a string as `method`, and an object as `params`";
const BATCH: &str = "batches are not taken: send each message by itself";

/// Bytes that are no message. Nothing in them was acted on.
pub struct Garbled {
    pub(crate) error: ErrorData,
    pub(crate) kind: Kind,
}

/// What they were meant to be, as far as that can be told.
pub(crate) enum Kind {
    Request(RequestId),
    Notification,
    /// To a question of the server's.
    Answer(RequestId),
    Unknown,
}

pub fn read_message(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Box<Garbled>> {
    let unparsed = |why: String| Garbled::of(bytes, ErrorData::parse_error(why, None));
    let text = str::from_utf8(bytes).map_err(|it| unparsed(format!("this is not UTF-8: {it}")))?;
    serde_json::from_str(text).map_err(|error| match error.is_data() {
        true => {
            let why = if text.trim_start().starts_with('[') { BATCH } else { NOT_RPC };
            Garbled::of(bytes, ErrorData::invalid_request(why, None))
        }
        false => unparsed(format!("this cannot be read as JSON: {error}")),
    })
}

/// Such a request would run, and one of the two would never be answered.
pub fn reused_id(id: &RequestId) -> ErrorData {
    let why = "this request was not run: an earlier one with its `id` is not answered yet";
    ErrorData::invalid_request(why, Some(serde_json::json!({"id": id})))
}

impl Garbled {
    /// `start` may be cut short.
    pub(crate) fn of(start: &[u8], error: ErrorData) -> Box<Self> {
        let mut head = Head::default();
        let is_whole =
            serde_json::Deserializer::from_slice(start).deserialize_map(&mut head).is_ok();
        let kind = match head {
            Head { id: Some(id), has_method: true, .. } => Kind::Request(id),
            Head { id: Some(id), has_outcome: true, .. } => Kind::Answer(id),
            Head { has_id: false, has_method: true, .. } if is_whole => Kind::Notification,
            _ => Kind::Unknown,
        };
        Box::new(Self { error, kind })
    }

    /// It has a request's id where that could be read, so that the client stops waiting.
    pub fn reply(self) -> ServerJsonRpcMessage {
        let id = if let Kind::Request(id) = self.kind { Some(id) } else { None };
        ServerJsonRpcMessage::error(self.error, id)
    }
}

/// The top-level members that come before the fault. Their values are skipped at any depth.
#[derive(Default)]
struct Head {
    id: Option<RequestId>,
    has_id: bool,
    has_method: bool,
    has_outcome: bool,
}

impl<'de> Visitor<'de> for &mut Head {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let mut id = None;
        loop {
            let key = members.next_key::<String>()?;
            // Until something follows it, an id may be the first digits of another request's.
            self.id.clone_from(&id);
            let Some(key) = key else { return Ok(()) };
            self.has_method |= key == "method";
            self.has_outcome |= key == "result" || key == "error";
            if key == "id" {
                self.has_id = true;
                id = Some(members.next_value()?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
    }
}
