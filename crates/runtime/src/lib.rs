//! The one call path: validate, confirm, budget, send, redact, shape, audit.
//!
//! It runs a [`Surface`] and knows neither the compiler nor MCP.

mod arguments;
mod audit;
mod budget;
mod call;
mod credentials;
mod error;
mod fake;
mod follow;
mod hooks;
mod http;
mod json_text;
mod preview;
mod random;
mod redact;
mod reply;
mod result;
mod send;
mod soap;
mod state;
mod transport;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use audit::Record as AuditRecord;
pub use call::{Channel, Consent, Question, Step};
pub use credentials::{Header, HeaderValue};
pub use error::{CallError, Code};
pub use fake::{Fake, FakeRequest, Sample};
use foldhash::HashMap;
pub use follow::Suggestion;
pub use hooks::Hooks;
pub use result::{Attachment, Output};
pub use state::{QueuedCall, State, StateError, Verdict};
use toolkiln_base::ToolName;
use toolkiln_base::template::Templates;
use toolkiln_surface::{Surface, Tool};
pub use transport::Response;

use crate::audit::Audit;
use crate::budget::Meter;
use crate::result::Shelf;
use crate::transport::Transport;

/// How a deployment runs its tools. Nothing here can make a tool runnable.
pub struct Settings {
    /// For a whole call, retries included.
    pub timeout: Duration,
    /// Counted after decompression.
    pub max_response_bytes: u64,
    /// About how much of a reply the model is given at a time. None gives all of it.
    pub result_tokens: Option<u64>,
    pub headers: Vec<Header>,
    /// Values for declared SOAP headers, in which `{"env": NAME}` stands for a variable.
    pub soap_headers: Templates,
    /// The same for arguments in a SOAP body.
    pub soap_arguments: Templates,
    /// Queues every confirmation, for clients that answer by themselves.
    pub operator_confirms: bool,
    /// Where every call is recorded. Without it, only non-reads are, in the state folder.
    pub audit: Option<PathBuf>,
    /// Records reads in the state folder too.
    pub audits_reads: bool,
    pub state_dir: PathBuf,
    /// Who is calling. A confirmation is good for this caller alone.
    pub caller: String,
    /// Answers in place of the network, and needs no credential.
    pub fake: Option<Box<dyn Fake>>,
    pub hooks: Box<dyn Hooks>,
}

impl Settings {
    pub fn timeout_of(seconds: f64) -> Result<Duration, &'static str> {
        let duration = Duration::try_from_secs_f64(seconds)
            .ok()
            .filter(|_| (0.001..=86_400.0).contains(&seconds));
        duration.ok_or("a timeout is more than 0 and at most 86400 seconds")
    }

    pub fn new(state_dir: PathBuf, caller: String) -> Self {
        Self {
            timeout: Duration::from_secs(30),
            max_response_bytes: 10_000_000,
            result_tokens: Some(8000),
            headers: Vec::new(),
            soap_headers: Default::default(),
            soap_arguments: Default::default(),
            operator_confirms: false,
            audit: None,
            audits_reads: false,
            state_dir,
            caller,
            fake: None,
            hooks: Box::new(hooks::NoHooks),
        }
    }
}

/// A surface, ready to be called from many tasks at once.
pub struct Runtime {
    surface: Surface,
    settings: Settings,
    positions: HashMap<ToolName, usize>,
    /// One for each tool.
    live: Vec<Live>,
    transport: Transport,
    state: Arc<State>,
    audit: Arc<Audit>,
    /// The replies that `settings.caller` has seen only a part of.
    shelf: Shelf,
    is_searched: AtomicBool,
    /// Shared by each non-read in flight, so that shutting down can wait for them.
    sending: tokio::sync::RwLock<()>,
}

#[derive(Default)]
struct Live {
    validator: OnceLock<Result<jsonschema::Validator, String>>,
    meter: Meter,
}

impl Runtime {
    /// Fails only if an audit file was asked for and cannot be opened.
    pub fn new(surface: Surface, settings: Settings) -> std::io::Result<Self> {
        Ok(Self {
            positions: surface
                .tools
                .iter()
                .enumerate()
                .map(|(at, tool)| (tool.name.clone(), at))
                .collect(),
            live: surface.tools.iter().map(|_| Live::default()).collect(),
            transport: Transport::new(settings.timeout),
            state: Arc::new(State::new(settings.state_dir.clone())),
            audit: Arc::new(Audit::new(&settings)?),
            is_searched: AtomicBool::new(false),
            shelf: Shelf::new(settings.max_response_bytes),
            sending: tokio::sync::RwLock::new(()),
            surface,
            settings,
        })
    }

    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    /// Whether a fake answers in place of the API.
    pub fn is_fake(&self) -> bool {
        self.settings.fake.is_some()
    }

    /// A runnable tool, whether or not it is merged into another.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.surface.tools.get(*self.positions.get(name)?)
    }

    /// Waits until every non-read that was sent has its outcome recorded.
    pub async fn settle(&self) {
        drop(self.sending.write().await);
    }
}

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
