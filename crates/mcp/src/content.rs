use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use toolkiln_runtime::{Attachment, CallError, Code, Output};

/// The image types that models accept. Any other makes a client's next request fail.
const VIEWABLE: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub(crate) fn result(outcome: Result<Output, CallError>) -> Result<CallToolResult, ErrorData> {
    match outcome {
        Ok(output) => Ok(success(output)),
        Err(error) if matches!(error.code, Code::UnknownTool | Code::NotOffered) => {
            Err(ErrorData::invalid_params(format!("{}. {}", error.message, error.next), None))
        }
        Err(error) => Ok(failure(&error)),
    }
}

pub(crate) fn success(Output { envelope, attachment }: Output) -> CallToolResult {
    let blocks = [ContentBlock::text(envelope)].into_iter().chain(attachment.map(block));
    CallToolResult::success(blocks.collect())
}

pub(crate) fn failure(error: &CallError) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_string())])
}

fn block(attachment: Attachment) -> ContentBlock {
    match attachment {
        Attachment::Text(text) => ContentBlock::text(text),
        Attachment::Bytes { media_type, bytes } if VIEWABLE.contains(&media_type.as_str()) => {
            ContentBlock::image(STANDARD.encode(bytes), media_type)
        }
        Attachment::Bytes { media_type, bytes } if media_type.starts_with("audio/") => {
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
