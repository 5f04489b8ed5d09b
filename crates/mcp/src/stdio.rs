//! One client on standard input and output.
//!
//! rmcp writes the lines. They are read here, since it passes over one that it cannot parse and
//! leaves the client waiting.

use std::io;
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::{StdioReader, StdioWriter, Transport, stdio_pipes};
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use crate::message::{Garbled, Kind, read_message, reused_id};
use crate::{Handler, OpenIds};

const MAX_LINE_BYTES: usize = 16 << 20;
/// What is kept of the buffer after a long line.
const USUAL_LINE_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ServeError(String);

impl ServeError {
    /// rmcp's own wording names its types.
    fn of(error: ServerInitializeError) -> Self {
        let improper =
            |why: &str| format!("the MCP client did not open the connection properly: {why}");
        Self(match error {
            ServerInitializeError::TransportError { error, .. } => {
                format!("cannot write to standard output: {}", error.error)
            }
            ServerInitializeError::ExpectedInitializeRequest(_) => {
                improper("its first message must be a request, such as `initialize`")
            }
            ServerInitializeError::InitializeFailed(error) => improper(&error.message),
            other => improper(&other.to_string()),
        })
    }
}

/// Serves on standard input and output until the client goes away or `stop` ends. A change that
/// was already sent is then waited for, so that its outcome is recorded.
pub async fn serve_stdio(
    handler: Handler,
    stop: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    let runtime = handler.runtime();
    let serving = async {
        match handler.serve(Stdio::new()).await {
            Ok(service) => _ = service.waiting().await,
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(ServeError::of(error)),
        }
        Ok(())
    };
    let result = tokio::select! {
        result = serving => result,
        () = stop => Ok(()),
    };
    runtime.settle().await;
    result
}

struct Lines {
    input: BufReader<StdioReader>,
    /// What has come of the next one, since a read may be cancelled and begun again.
    line: Vec<u8>,
    /// The rest of a line that is too long is still coming.
    is_skipping: bool,
}

impl Lines {
    /// None at the end of the input.
    async fn next(&mut self) -> Option<Result<ClientJsonRpcMessage, Box<Garbled>>> {
        loop {
            let room = (MAX_LINE_BYTES + 1).saturating_sub(self.line.len()) as u64;
            (&mut self.input).take(room).read_until(b'\n', &mut self.line).await.ok()?;
            if self.line.is_empty() {
                return None;
            }
            let is_cut = self.line.len() > MAX_LINE_BYTES && !self.line.ends_with(b"\n");
            let line = self.line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&self.line);
            let line = line.trim_ascii();
            let read = if std::mem::replace(&mut self.is_skipping, is_cut) {
                None
            } else if is_cut {
                let why = format!("a message has at most {MAX_LINE_BYTES} bytes");
                Some(Err(Garbled::of(line, ErrorData::invalid_request(why, None))))
            } else {
                (!line.is_empty()).then(|| read_message(line))
            };
            self.line.clear();
            self.line.shrink_to(USUAL_LINE_BYTES);
            if read.is_some() {
                return read;
            }
        }
    }
}

struct Stdio {
    lines: Lines,
    output: AsyncRwTransport<RoleServer, Empty, StdioWriter>,
    /// Told when a line cannot be written.
    unheard: Arc<Notify>,
    /// A refusal on its way out. The next line waits for it, so that refusals cannot pile up.
    refusing: Option<JoinHandle<io::Result<()>>>,
    open: OpenIds,
    has_asked: bool,
}

impl Stdio {
    fn new() -> Self {
        let (input, output) = stdio_pipes();
        Self {
            lines: Lines { input: BufReader::new(input), line: Vec::new(), is_skipping: false },
            output: AsyncRwTransport::new(tokio::io::empty(), output),
            unheard: Arc::default(),
            refusing: None,
            open: OpenIds::default(),
            has_asked: false,
        }
    }

    fn refuse(&mut self, reply: ServerJsonRpcMessage) {
        self.refusing = Some(tokio::spawn(self.output.send(reply)));
    }

    fn admits(&mut self, message: &mut ClientJsonRpcMessage) -> bool {
        match message {
            JsonRpcMessage::Request(request) => {
                let is_free = self.open.claim(request);
                if !is_free {
                    // With the id, this would pass for the first one's answer.
                    self.refuse(ServerJsonRpcMessage::error(reused_id(&request.id), None));
                }
                is_free
            }
            JsonRpcMessage::Notification(_) => true,
            // Before the first request, rmcp would end the server over a stray answer.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => self.has_asked,
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(_) => self.has_asked = true,
            JsonRpcMessage::Response(it) => self.open.answered(&it.id),
            JsonRpcMessage::Error(it) => it.id.iter().for_each(|id| self.open.answered(id)),
            JsonRpcMessage::Notification(_) => {}
        }
        let (sent, unheard) = (self.output.send(message), self.unheard.clone());
        async move { sent.await.inspect_err(|_| unheard.notify_one()) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusal) = &mut self.refusing {
                let written = refusal.await;
                self.refusing = None;
                written.ok()?.ok()?;
            }
            let read = tokio::select! {
                biased;
                // No more is done for a client that cannot learn the outcome.
                () = self.unheard.notified() => return None,
                read = self.lines.next() => read?,
            };
            let mut message = match read.map_err(|garbled| *garbled) {
                Ok(message) => message,
                // Whoever waits for it is told that it failed.
                Err(Garbled { kind: Kind::Answer(id), error }) => {
                    ClientJsonRpcMessage::error(error, Some(id))
                }
                // JSON-RPC allows no reply to one.
                Err(Garbled { kind: Kind::Notification, .. }) => continue,
                Err(garbled) => {
                    self.refuse(garbled.reply());
                    continue;
                }
            };
            if self.admits(&mut message) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        // It holds the output for as long as the client does not read.
        self.refusing.iter().for_each(JoinHandle::abort);
        self.output.close().await
    }
}
