//! The sessions of the legacy protocol, with bounds on what they hold.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_server::session::ServerSseMessage;
use rmcp::transport::streamable_http_server::session::local::{
    LocalSessionManager, LocalSessionManagerError, StreamableHttpMessageReceiver,
};
use rmcp::transport::streamable_http_server::{SessionId, SessionManager};
use tokio::sync::mpsc::{self, Sender};
use tokio_stream::Stream;
use tokio_stream::wrappers::ReceiverStream;
use toolkiln_mcp::{OpenIds, reused_id};
use toolkiln_runtime::Keyed;

const SESSION_IDLE: Duration = Duration::from_secs(3600);
/// A reply is held this long for a client that lost its connection, and is back in 3 seconds.
const RESUMABLE_FOR: Duration = Duration::from_secs(30);
/// Of the replies that a connection took whole, a session holds only the latest. They may still
/// have been lost on the way.
const KEPT_WHEN_TAKEN: usize = 8;
/// For one caller. Past it a session ends, and its client opens another.
const MAX_SESSIONS: usize = 256;

/// Each caller's, kept apart so that an id means nothing to another caller.
#[derive(Default)]
pub(super) struct Sessions(Keyed<Owned>);

impl Sessions {
    pub(super) fn of(&self, caller: &str) -> Arc<Owned> {
        self.0.get(caller, Owned::new, |owned| lock(&owned.open).is_empty())
    }
}

pub(super) struct Owned {
    local: LocalSessionManager,
    /// The one that was used last is at the back.
    open: Mutex<VecDeque<(SessionId, Arc<Requests>)>>,
}

/// One session's.
#[derive(Default)]
struct Requests {
    unanswered: Mutex<OpenIds>,
    /// The streams whose replies a connection took, oldest first.
    taken: Mutex<VecDeque<u64>>,
}

impl Requests {
    /// Holds `id` until the reply, also if the connection is lost before.
    async fn relay(
        self: Arc<Self>,
        id: RequestId,
        mut events: StreamableHttpMessageReceiver,
        to: Sender<ServerSseMessage>,
    ) {
        while let Some(event) = events.inner.recv().await {
            if let Some(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) =
                event.message.as_deref()
            {
                lock(&self.taken).extend(events.http_request_id.filter(|_| !to.is_closed()));
                lock(&self.unanswered).answered(&id);
                return drop(to.send(event).await);
            }
            let _ = to.send(event).await;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the oldest, if there are more than `most`.
fn excess<T>(queue: &Mutex<VecDeque<T>>, most: usize) -> Option<T> {
    let mut queue = lock(queue);
    if queue.len() > most { queue.pop_front() } else { None }
}

impl Owned {
    fn new() -> Self {
        let mut local = LocalSessionManager::default();
        local.session_config.keep_alive = Some(SESSION_IDLE);
        local.session_config.completed_cache_ttl = RESUMABLE_FOR;
        Self { local, open: Mutex::default() }
    }

    /// Moves a session to the back.
    fn used(&self, id: &SessionId) -> Option<Arc<Requests>> {
        let mut open = lock(&self.open);
        let at = open.iter().rposition(|(open, _)| open == id)?;
        let (id, requests) = open.remove(at)?;
        open.push_back((id, requests.clone()));
        Some(requests)
    }

    /// Adds a session, and gives the one that must end for it: the longest unused, of those with
    /// no unanswered request if there are any.
    fn add(&self, id: SessionId) -> Option<SessionId> {
        let mut open = lock(&self.open);
        let ended = (open.len() >= MAX_SESSIONS).then(|| {
            let idle = open.iter().position(|(_, it)| lock(&it.unanswered).is_idle());
            open.remove(idle.unwrap_or_default())
        });
        open.push_back((id, Arc::default()));
        ended.flatten().map(|(id, _)| id)
    }
}

impl SessionManager for Owned {
    type Error = LocalSessionManagerError;
    type Transport = <LocalSessionManager as SessionManager>::Transport;

    async fn create_session(&self) -> Result<(SessionId, Self::Transport), Self::Error> {
        let (id, transport) = self.local.create_session().await?;
        if let Some(ended) = self.add(id.clone()) {
            let _ = self.local.close_session(&ended).await;
        }
        Ok((id, transport))
    }

    async fn close_session(&self, id: &SessionId) -> Result<(), Self::Error> {
        lock(&self.open).retain(|(open, _)| open != id);
        self.local.close_session(id).await
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        mut message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error> {
        let requests = self.used(id);
        let session = self.local.sessions.read().await.get(id).cloned();
        let gone = || LocalSessionManagerError::SessionNotFound(id.clone());
        let (session, requests) = session.zip(requests).ok_or_else(gone)?;
        let (to, stream) = mpsc::channel(2);
        // Only a request has a stream.
        let JsonRpcMessage::Request(request) = &mut message else {
            return Ok(ReceiverStream::new(stream));
        };
        let request_id = request.id.clone();
        if !lock(&requests.unanswered).claim(request) {
            let refusal = JsonRpcMessage::error(reused_id(&request_id), Some(request_id));
            let _ = to.try_send(ServerSseMessage::from_message(refusal));
            return Ok(ReceiverStream::new(stream));
        }
        while let Some(oldest) = excess(&requests.taken, KEPT_WHEN_TAKEN) {
            session.close_request_wise_channel(oldest).await?;
        }
        let events = session.establish_request_wise_channel().await?;
        session.push_message(message, events.http_request_id).await?;
        tokio::spawn(requests.relay(request_id, events, to));
        Ok(ReceiverStream::new(stream))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, Self::Error> {
        self.local.initialize_session(id, message).await
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool, Self::Error> {
        self.local.has_session(id).await
    }

    fn is_session_gone(&self, error: &Self::Error) -> bool {
        self.local.is_session_gone(error)
    }

    async fn accept_message(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<(), Self::Error> {
        self.used(id);
        self.local.accept_message(id, message).await
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error> {
        self.used(id);
        self.local.create_standalone_stream(id).await
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error> {
        self.used(id);
        self.local.resume(id, last_event_id).await
    }
}
