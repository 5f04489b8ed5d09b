use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use toolkiln_runtime::{Attachment, CallError, Code, Output};

/// The image types that models accept. Any other makes a client's next request fail.
const VIEWABLE: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub(crate) fn result(outcome: Result<Output, CallError>) -> Result<CallToolResult, ErrorData> {
    match outcome {
        Ok(Output { envelope, attachment, .. }) => {
            let blocks = [ContentBlock::text(envelope)].into_iter().chain(attachment.map(block));
            Ok(CallToolResult::success(blocks.collect()))
        }
        Err(error) if matches!(error.code, Code::UnknownTool | Code::NotOffered) => {
            Err(ErrorData::invalid_params(format!("{}. {}", error.message, error.next), None))
        }
        Err(error) => Ok(CallToolResult::error(vec![ContentBlock::text(error.to_string())])),
    }
}

fn block(attachment: Attachment) -> ContentBlock {
    match attachment {
        Attachment::Text(text) => ContentBlock::text(text),
        Attachment::Bytes { media_type, bytes } => {
            let data = STANDARD.encode(bytes);
            if VIEWABLE.contains(&media_type.as_str()) {
                ContentBlock::image(data, media_type)
            } else if media_type.starts_with("audio/") {
                ContentBlock::audio(data, media_type)
            } else {
                ContentBlock::resource(
                    ResourceContents::blob(data, "toolkiln://reply").with_mime_type(media_type),
                )
            }
        }
    }
}
