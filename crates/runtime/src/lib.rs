//! The one call path: validate, confirm, budget, send, redact, shape, audit.
//!
//! It runs a [`Surface`] and knows neither the compiler nor MCP.

mod arguments;
mod audit;
mod budget;
mod call;
mod caller;
mod commons;
mod credentials;
mod error;
pub mod fake;
mod follow;
mod hooks;
mod http;
mod json_text;
mod keyed;
mod mount;
mod oauth;
mod observer;
mod preview;
mod random;
mod redact;
mod reply;
mod result;
mod routes;
mod send;
mod soap;
mod state;
mod tls;
mod transport;

use std::path::PathBuf;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use audit::Record as AuditRecord;
pub use call::{Channel, Consent, Question, Step};
pub use caller::Caller;
pub use credentials::{Header, HeaderValue};
pub use error::{CallError, Code};
pub use fake::{Fake, FakeRequest, Sample};
use foldhash::HashMap;
pub use follow::Suggestion;
pub use hooks::Hooks;
pub use keyed::Keyed;
pub use oauth::{
    BrowserLogin, ClientAuth, DeviceLogin, Endpoint, Endpoints, Grant, Login, Logout, Metadata,
    OauthClient, OauthError, Redirect, StoredTokens,
};
pub use observer::Observer;
pub use random::secret_id;
pub use result::{Attachment, Output};
pub use state::{Decided, QueuedCall, Ruling, State, StateError, Store, StoreUrl, Verdict};
pub use tls::{Pem, Tls};
use toolkiln_base::ToolName;
use toolkiln_base::template::Templates;
use toolkiln_surface::{Closed, Surface, Tool};
pub use transport::Response;

use crate::commons::Commons;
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
    pub oauth: Vec<OauthClient>,
    pub tls: Tls,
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
    /// The state folder whose logins are used, if it is not `state_dir`.
    pub logins_from: Option<PathBuf>,
    /// Takes the place of the embedded store, so that replicas share one policy.
    pub store: Option<Store>,
    /// Who is calling, unless [`Runtime::for_caller`] says otherwise.
    pub caller: String,
    /// What an agent is told to do about a queued call. `{id}` stands for the call's id.
    pub confirm_advice: String,
    /// Names the server whose approvers alone decide a queued call. Without it, an operator does.
    pub approvers: Option<String>,
    pub observer: Option<Arc<dyn Observer>>,
    /// Answers in place of the network, and needs no credential.
    pub fake: Option<Box<dyn Fake>>,
    pub hooks: Option<Arc<dyn Hooks>>,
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
            oauth: Vec::new(),
            tls: Tls::default(),
            soap_headers: Default::default(),
            soap_arguments: Default::default(),
            operator_confirms: false,
            audit: None,
            audits_reads: false,
            state_dir,
            logins_from: None,
            store: None,
            caller,
            confirm_advice: "Ask the user to run `toolkiln confirm {id}` in their own terminal."
                .to_owned(),
            approvers: None,
            observer: None,
            fake: None,
            hooks: None,
        }
    }
}

/// A surface, ready to be called by one caller from many tasks at once. Clones share everything.
#[derive(Clone)]
pub struct Runtime {
    surface: Arc<Surface>,
    settings: Arc<Settings>,
    positions: Arc<HashMap<ToolName, usize>>,
    /// One for each tool.
    live: Arc<[Live]>,
    transport: Arc<Transport>,
    providers: Arc<[Arc<oauth::Provider>]>,
    mount: Option<Arc<mount::Mount>>,
    commons: Arc<Commons>,
    caller: Arc<Caller>,
    is_searched: bool,
}

#[derive(Default)]
struct Live {
    checker: arguments::Checker,
    /// The closed routes that its arguments could spell.
    rivals: OnceLock<Vec<Closed>>,
}

fn places(surface: &Surface) -> (Arc<HashMap<ToolName, usize>>, Arc<[Live]>) {
    let names = surface.tools.iter().enumerate().map(|(at, tool)| (tool.name.clone(), at));
    (Arc::new(names.collect()), surface.tools.iter().map(|_| Live::default()).collect())
}

impl Runtime {
    /// Fails only if an audit file was asked for and cannot be opened, or the store has no URL.
    pub fn new(surface: impl Into<Arc<Surface>>, settings: Settings) -> std::io::Result<Self> {
        Ok(Self::on(Arc::new(Commons::new(&settings)?), surface.into(), settings))
    }

    /// Another API, or a later state of this one. It has this runtime's store, audit file, observer,
    /// budgets, tokens and kept replies, whatever `settings` say.
    pub fn sibling(&self, surface: Surface, settings: Settings) -> Self {
        Self::on(self.commons.clone(), Arc::new(surface), settings)
    }

    fn on(commons: Arc<Commons>, surface: Arc<Surface>, settings: Settings) -> Self {
        let (positions, live) = places(&surface);
        let transport = Arc::new(Transport::new(settings.timeout, settings.tls.clone()));
        Self {
            positions,
            mount: None,
            live,
            providers: oauth::Provider::all(&surface, &settings, &transport),
            transport,
            commons,
            caller: Arc::new(Caller::named(&settings.caller)),
            is_searched: false,
            surface,
            settings: Arc::new(settings),
        }
    }

    /// This runtime with a part of its surface.
    pub fn narrowed_to(&self, surface: Surface) -> Self {
        let (positions, live) = places(&surface);
        Self { positions, live, surface: Arc::new(surface), ..self.clone() }
    }

    pub fn for_caller(&self, caller: Arc<Caller>) -> Self {
        Self { caller, ..self.clone() }
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn state(&self) -> &State {
        &self.commons.state
    }

    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    /// Whether a fake answers every call in place of the API.
    pub fn is_fake(&self) -> bool {
        self.settings.fake.as_ref().is_some_and(|fake| !fake.lets_reads_through())
    }

    /// A runnable tool, whether or not it is merged into another.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.surface.tools.get(*self.positions.get(name)?)
    }

    /// Waits until every non-read that was sent has its outcome recorded.
    pub async fn settle(&self) {
        drop(self.commons.sending.write().await);
    }

    /// Like [`settle`](Self::settle), and no non-read starts afterwards, here or in a sibling.
    pub async fn shut(&self) {
        std::mem::forget(self.commons.sending.write().await);
    }
}

#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
