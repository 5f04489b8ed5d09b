//! Where the queue commands find the queue: in the store itself, or through a running server.

use clap::Args;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use toolkiln_base::Diagnostic;
use toolkiln_runtime::{QueuedCall, Ruling, State, StateError, Store, Verdict};

use crate::http::{API_PATH, Answer, Listing, Wanted};
use crate::store::open_state;
use crate::team::{Origin, SecureUrl};
use crate::{block_on, os_user, outbound};

const KEY_VARIABLE: &str = "TOOLKILN_KEY";

#[derive(Args)]
pub struct Desk {
    /// Go through this running server, as the approver whose key or token is in TOOLKILN_KEY
    #[arg(long, value_name = "URL", value_parser = api_url)]
    server: Option<SecureUrl>,
    #[arg(skip)]
    store: Option<Store>,
}

fn api_url(server: &str) -> Result<SecureUrl, &'static str> {
    format!("{}{API_PATH}", Origin::try_from(server.to_owned())?.as_str()).try_into()
}

fn ask_server(build: impl FnOnce(&Client) -> RequestBuilder) -> Result<Value, Diagnostic> {
    let key = std::env::var(KEY_VARIABLE).map_err(|_| {
        Diagnostic::error("queue::no_key", format!("the variable {KEY_VARIABLE} is not set"))
            .help("put an API key or an access token with the role `approver` in it")
    })?;
    let failed = |cause: String| Diagnostic::error("queue::server", cause);
    match block_on(outbound::send(|client| build(client).bearer_auth(key.trim())))? {
        Ok((status, answer)) if status.is_success() => Ok(answer),
        Ok((status, answer)) => {
            let said = answer["error_description"].as_str().map(str::to_owned);
            Err(failed(said.unwrap_or_else(|| format!("the server answered {status}"))))
        }
        Err(cause) => Err(failed(format!("the server cannot be reached: {cause}"))),
    }
}

impl Desk {
    pub(crate) fn on(&self, store: Option<Store>) -> Self {
        Self { server: self.server.clone(), store }
    }

    fn with_state<T>(
        &self,
        work: impl FnOnce(&State) -> Result<T, StateError>,
    ) -> Result<T, Diagnostic> {
        let state = open_state(self.store.clone())?;
        work(&state).map_err(|error| {
            Diagnostic::error(
                "state::unusable",
                format!("cannot use the state in `{state}`: {error}"),
            )
        })
    }

    pub(crate) fn listing(&self, wanted: Wanted) -> Result<Listing, Diagnostic> {
        let Some(url) = &self.server else {
            return self.with_state(|state| Listing::of(state, wanted));
        };
        let url = format!("{}?history={}", url.as_str(), wanted.history);
        serde_json::from_value(ask_server(|client| client.get(url))?).map_err(|_| {
            Diagnostic::error("queue::server", "the answer is not a toolkiln server's")
        })
    }

    /// The call of this id, if it can be confirmed from here.
    pub(crate) fn confirmable(&self, id: &str) -> Result<QueuedCall, Diagnostic> {
        if self.server.is_some() {
            let mut waiting = self.listing(Wanted::PENDING)?.pending.into_iter();
            return waiting.find(|call| call.id == id).ok_or_else(|| self.not_waiting(id));
        }
        match self.with_state(|state| state.find(id))? {
            Some(call) if call.approvers.is_some() => {
                Err(Diagnostic::error("queue::four_eyes", "only an approver can confirm this call")
                    .help(format!("add --server URL, with your key in {KEY_VARIABLE}; or use the server's page /approvals")))
            }
            found => found.ok_or_else(|| self.not_waiting(id)),
        }
    }

    pub(crate) fn decide(
        &self,
        id: &str,
        verdict: Verdict,
        reason: Option<String>,
    ) -> Result<(), Diagnostic> {
        if let Some(url) = &self.server {
            let answer = Answer { id: id.to_owned(), verdict, reason: reason.unwrap_or_default() };
            return ask_server(|client| client.post(url.as_str()).json(&answer)).map(drop);
        }
        let ruling = Ruling { verdict, by: format!("{} at the terminal", os_user()), reason };
        let is_decided =
            self.with_state(|state| Ok(state.find(id)?.is_some() && state.decide(id, ruling)?))?;
        if is_decided { Ok(()) } else { Err(self.not_waiting(id)) }
    }

    fn not_waiting(&self, id: &str) -> Diagnostic {
        let (place, given) = match self.server {
            Some(_) => ("at the server".to_owned(), ""),
            None => (
                open_state(self.store.clone())
                    .map(|state| format!("in `{state}`"))
                    .unwrap_or_default(),
                ", given the server's TOOLKILN_STATE_DIR or TOOLKILN_STORE",
            ),
        };
        Diagnostic::error("queue::unknown_id", format!("no call `{id}` waits {place}"))
            .help(format!("it may have run or expired; `pending` lists the others{given}"))
    }
}
