use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ProtocolVersion, ResourceContents};
use toolkiln_runtime::{Attachment, CallError, Code, Output};

/// The image types that models accept. Any other makes a client's next request fail.
const VIEWABLE: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub(crate) fn result(
    outcome: Result<Output, CallError>,
    version: Option<ProtocolVersion>,
) -> Result<CallToolResult, ErrorData> {
    match outcome {
        Ok(output) => Ok(blocks(output, version != Some(ProtocolVersion::V_2024_11_05))),
        Err(error) if matches!(error.code, Code::UnknownTool | Code::NotOffered) => {
            Err(ErrorData::invalid_params(format!("{}. {}", error.message, error.next), None))
        }
        Err(error) => Ok(failure(&error)),
    }
}

/// In blocks that every version of the protocol has.
pub(crate) fn success(output: Output) -> CallToolResult {
    blocks(output, false)
}

fn blocks(Output { envelope, attachment }: Output, knows_audio: bool) -> CallToolResult {
    let attached = attachment.map(|it| block(it, knows_audio));
    CallToolResult::success([ContentBlock::text(envelope)].into_iter().chain(attached).collect())
}

pub(crate) fn failure(error: &CallError) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_string())])
}

fn block(attachment: Attachment, knows_audio: bool) -> ContentBlock {
    match attachment {
        Attachment::Text(text) => ContentBlock::text(text),
        Attachment::Bytes { media_type, bytes } if VIEWABLE.contains(&media_type.as_str()) => {
            ContentBlock::image(STANDARD.encode(bytes), media_type)
        }
        Attachment::Bytes { media_type, bytes }
            if knows_audio && media_type.starts_with("audio/") =>
        {
            ContentBlock::audio(STANDARD.encode(bytes), media_type)
        }
        Attachment::Bytes { media_type, bytes } => {
            ContentBlock::resource(blob(&bytes, media_type, "toolkiln://reply"))
        }
    }
}

pub(crate) fn blob(bytes: &[u8], media_type: String, uri: &str) -> ResourceContents {
    ResourceContents::blob(STANDARD.encode(bytes), uri).with_mime_type(media_type)
}
