//! Who has signed in to the approval page, kept where every replica finds it.

use std::time::Duration;

use super::{Result, State};
use crate::budget::{DAY, Millis};

const LONGEST_LIFE: Millis = 365 * DAY;

impl State {
    /// Keeps `value` for `life`, in place of any other. A life of zero ends the session.
    pub fn keep_session(&self, id: &str, value: &str, life: Duration) -> Result<()> {
        let life = Millis::try_from(life.as_millis()).unwrap_or(Millis::MAX).min(LONGEST_LIFE);
        self.transact(|ledger| ledger.keep_session(id, value, life))
    }

    pub fn session(&self, id: &str) -> Result<Option<String>> {
        self.look(|ledger| ledger.session(id))
    }
}
