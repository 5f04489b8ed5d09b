//! Which store a command uses.

use toolkiln_base::Diagnostic;
use toolkiln_runtime::{State, Store};

use crate::state_dir;

const STORE_VARIABLE: &str = "TOOLKILN_STORE";

fn unusable(why: String) -> Diagnostic {
    Diagnostic::error("state::store", why).help("set it to a URL such as redis://localhost:6379")
}

/// The store that `TOOLKILN_STORE` names, or else the `configured` one. None is the embedded store.
pub fn chosen_store(configured: Option<Store>) -> Result<Option<Store>, Diagnostic> {
    let is_named = std::env::var_os(STORE_VARIABLE).is_some_and(|url| !url.is_empty());
    let store = is_named.then(|| Store::Variable(STORE_VARIABLE.to_owned())).or(configured);
    store.map(|store| store.url().map(Store::Url)).transpose().map_err(unusable)
}

/// The state for a command that runs beside the server.
pub(crate) fn open_state(configured: Option<Store>) -> Result<State, Diagnostic> {
    State::at(chosen_store(configured)?.as_ref(), state_dir()).map_err(unusable)
}
