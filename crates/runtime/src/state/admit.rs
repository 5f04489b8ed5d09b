//! Lets a non-read through, or not, in one transaction: a call that is refused spends nothing.

use rusqlite::{OptionalExtension, Transaction, params};
use toolkiln_base::Budget;

use super::{QueuedCall, State, StateError};
use crate::budget::{self, DAY, Exceeded, MINUTE, Millis};
use crate::random::secret_id;

const ASKED_LIFE: Millis = 10 * MINUTE;
pub(super) const QUEUED_LIFE: Millis = 60 * MINUTE;
/// An agent cannot bury an operator, or fill the disk.
const MAX_WAITING: u32 = 1000;

pub(crate) struct Claim {
    pub(crate) fingerprint: String,
    /// Whose budget it draws on.
    pub(crate) account: String,
    pub(crate) budget: Budget,
    pub(crate) proof: Proof,
    pub(crate) now: Millis,
}

/// What stands behind a call.
pub(crate) enum Proof {
    /// It was approved to run unattended.
    NotNeeded,
    /// Nothing yet, but a person can be asked.
    CanAsk,
    /// A person's answer to the question that had this ticket.
    Answer { ticket: String, yes: bool, by: String },
    /// Nobody can be asked, so it waits for an operator.
    Queue(Box<QueuedCall>),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Admission<T> {
    /// The confirmation and the budget are spent, and `T` is the record of it.
    Granted(T),
    Ask {
        ticket: String,
    },
    Pending {
        id: String,
        /// The call, if it did not wait before.
        new: Option<Box<QueuedCall>>,
    },
    Declined {
        by: String,
        reason: Option<String>,
    },
    OverBudget(Exceeded),
    QueueFull,
}

impl State {
    /// `record` is given who confirmed the call. If it fails, nothing is spent.
    pub(crate) fn admit<T>(
        &self,
        claim: Claim,
        record: impl FnOnce(Option<String>) -> std::io::Result<T>,
    ) -> Result<Admission<T>, StateError> {
        self.transact(|db| {
            db.prepare_cached("DELETE FROM confirmations WHERE expires <= ?1")?
                .execute([claim.now])?;
            db.prepare_cached("DELETE FROM spends WHERE at <= ?1")?.execute([claim.now - DAY])?;
            let decision = claim.decision(db)?;
            if let Some(Decision { id, yes: false, by, reason, is_queued }) = decision {
                // An operator's refusal stands until it expires, so that asking again changes nothing.
                if !is_queued {
                    forget(db, &id)?;
                }
                return Ok(Admission::Declined { by, reason });
            }
            let latest: i64 = db
                .prepare_cached("SELECT coalesce(max(number), 0) FROM spends WHERE budget = ?1")?
                .query_row([&claim.account], |row| row.get(0))?;
            let nth_latest = |n: u32| {
                let mut find =
                    db.prepare_cached("SELECT at FROM spends WHERE budget = ?1 AND number = ?2")?;
                find.query_row(params![claim.account, latest + 1 - i64::from(n)], |row| row.get(0))
                    .optional()
            };
            if let Some(exceeded) = budget::check(claim.budget, claim.now, nth_latest)? {
                return Ok(Admission::OverBudget(exceeded));
            }
            let confirmed_by = match (decision, &claim.proof) {
                (Some(Decision { id, by, .. }), _) => forget(db, &id).map(|()| Some(by))?,
                (None, Proof::NotNeeded) => None,
                (None, Proof::Queue(call)) => return claim.enqueue(db, call),
                (None, Proof::CanAsk | Proof::Answer { .. }) => {
                    let ticket = secret_id(32)?;
                    claim.insert(db, &ticket, "asked", ASKED_LIFE, None)?;
                    return Ok(Admission::Ask { ticket });
                }
            };
            db.prepare_cached("INSERT INTO spends VALUES (?1, ?2, ?3)")?.execute(params![
                claim.account,
                latest + 1,
                claim.now
            ])?;
            Ok(Admission::Granted(record(confirmed_by)?))
        })
    }
}

/// What a person said about exactly this call.
struct Decision {
    id: String,
    yes: bool,
    by: String,
    reason: Option<String>,
    is_queued: bool,
}

fn forget(db: &Transaction<'_>, id: &str) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM confirmations WHERE id = ?1")?.execute([id]).map(drop)
}

impl Claim {
    fn decision(&self, db: &Transaction<'_>) -> rusqlite::Result<Option<Decision>> {
        match &self.proof {
            Proof::NotNeeded => Ok(None),
            // An answer whose ticket is made up, spent, or for another call is no answer.
            Proof::Answer { ticket, yes, by } => {
                let mut find = db.prepare_cached("SELECT 1 FROM confirmations WHERE id = ?1 AND fingerprint = ?2 AND state = 'asked'")?;
                let is_valid = find.exists([ticket, &self.fingerprint])?;
                Ok(is_valid.then(|| Decision {
                    id: ticket.clone(),
                    yes: *yes,
                    by: by.clone(),
                    reason: None,
                    is_queued: false,
                }))
            }
            Proof::CanAsk | Proof::Queue(_) => {
                let mut find = db.prepare_cached("SELECT id, state = 'confirmed', decided_by, reason FROM confirmations WHERE fingerprint = ?1 AND state IN ('confirmed', 'denied')")?;
                find.query_row([&self.fingerprint], |row| {
                    Ok(Decision {
                        id: row.get(0)?,
                        yes: row.get(1)?,
                        by: row.get(2)?,
                        reason: row.get(3)?,
                        is_queued: true,
                    })
                })
                .optional()
            }
        }
    }

    fn enqueue<T>(
        &self,
        db: &Transaction<'_>,
        call: &QueuedCall,
    ) -> Result<Admission<T>, StateError> {
        let mut find = db.prepare_cached(
            "SELECT id FROM confirmations WHERE fingerprint = ?1 AND state = 'waiting'",
        )?;
        if let Some(id) = find.query_row([&self.fingerprint], |row| row.get(0)).optional()? {
            return Ok(Admission::Pending { id, new: None });
        }
        if db.query_row(
            "SELECT count(*) >= ?1 FROM confirmations WHERE state = 'waiting'",
            [MAX_WAITING],
            |row| row.get(0),
        )? {
            return Ok(Admission::QueueFull);
        }
        let id = secret_id(6)?;
        let call = QueuedCall { id: id.clone(), ..call.clone() };
        self.insert(db, &id, "waiting", QUEUED_LIFE, Some(serde_json::to_string(&call)?))?;
        Ok(Admission::Pending { id, new: Some(Box::new(call)) })
    }

    fn insert(
        &self,
        db: &Transaction<'_>,
        id: &str,
        state: &str,
        life: Millis,
        call: Option<String>,
    ) -> rusqlite::Result<()> {
        let mut insert = db.prepare_cached("INSERT INTO confirmations (id, fingerprint, state, expires, call) VALUES (?1, ?2, ?3, ?4, ?5)")?;
        insert.execute(params![id, self.fingerprint, state, self.now + life, call]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(state: &State, fingerprint: &str, proof: Proof, now: Millis) -> Admission<()> {
        let budget = Budget { per_minute: Some(1), ..Budget::default() };
        state
            .admit(
                Claim { fingerprint: fingerprint.into(), account: "a".into(), budget, proof, now },
                |_| Ok(()),
            )
            .unwrap()
    }

    fn ask(state: &State, fingerprint: &str) -> impl Fn() -> Proof + use<> {
        let Admission::Ask { ticket } = admit(state, fingerprint, Proof::CanAsk, 0) else {
            panic!("nobody was asked")
        };
        move || Proof::Answer { ticket: ticket.clone(), yes: true, by: "p".into() }
    }

    #[test]
    fn a_ticket_expires() {
        let folder = tempfile::tempdir().unwrap();
        let state = State::new(folder.path().into());
        let answer = ask(&state, "f");
        assert!(matches!(admit(&state, "f", answer(), ASKED_LIFE), Admission::Ask { .. }));
    }

    #[test]
    fn a_refused_call_keeps_its_confirmation() {
        let folder = tempfile::tempdir().unwrap();
        let state = State::new(folder.path().into());
        let (first, second) = (ask(&state, "f"), ask(&state, "g"));
        let claim = Claim {
            fingerprint: "f".into(),
            account: "a".into(),
            budget: Budget::default(),
            proof: first(),
            now: 0,
        };
        assert!(state.admit::<()>(claim, |_| Err(std::io::Error::other("disk full"))).is_err());
        assert_eq!(admit(&state, "f", first(), 1), Admission::Granted(()));
        assert!(matches!(admit(&state, "g", second(), 2), Admission::OverBudget(_)));
        assert_eq!(admit(&state, "g", second(), 1 + MINUTE), Admission::Granted(()));
    }
}
