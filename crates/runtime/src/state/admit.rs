//! Lets a non-read through, or not, in one transaction: a call that is refused spends nothing.

use toolkiln_base::Budget;

use super::ledger::{Confirmation, Ledger, Place, Stage};
use super::{QueuedCall, Result, Ruling, State, Verdict};
use crate::budget::{self, Exceeded, MINUTE, Millis};
use crate::random::secret_id;

pub(super) const ASKED_LIFE: Millis = 10 * MINUTE;
pub(super) const QUEUED_LIFE: Millis = 60 * MINUTE;
/// Calls, and the bytes of their requests. An agent cannot bury an operator, fill the disk, or
/// take every other caller's place.
pub(super) const ROOM_FOR_ONE: (usize, usize) = (100, 8 << 20);
pub(super) const ROOM_FOR_ALL: (usize, usize) = (1000, 24 << 20);

pub(crate) struct Claim {
    pub(crate) fingerprint: String,
    /// Whose budget it draws on.
    pub(crate) account: String,
    pub(crate) budget: Budget,
    pub(crate) proof: Proof,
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
        claim: &Claim,
        record: impl FnOnce(Option<String>) -> std::io::Result<T>,
    ) -> Result<Admission<T>> {
        self.transact_then(
            |ledger| claim.judge(ledger),
            |admission| {
                Ok(match admission {
                    Admission::Granted(confirmed_by) => Admission::Granted(record(confirmed_by)?),
                    Admission::Ask { ticket } => Admission::Ask { ticket },
                    Admission::Pending { id, new } => Admission::Pending { id, new },
                    Admission::Declined { by, reason } => Admission::Declined { by, reason },
                    Admission::OverBudget(exceeded) => Admission::OverBudget(exceeded),
                    Admission::QueueFull => Admission::QueueFull,
                })
            },
        )
    }
}

impl Claim {
    fn judge(&self, ledger: &mut dyn Ledger) -> Result<Admission<Option<String>>> {
        let is_needed = !matches!(self.proof, Proof::NotNeeded);
        let queued = is_needed.then(|| ledger.queued(&self.fingerprint)).transpose()?.flatten();
        let found = match &queued {
            // What an approver has been asked, no client answers in their place.
            Some(Confirmation { id, stage: Stage::Waiting(call), .. })
                if call.approvers.is_some() =>
            {
                return Ok(Admission::Pending { id: id.clone(), new: None });
            }
            Some(Confirmation { stage: Stage::Ruled(_, it), .. })
                if it.verdict == Verdict::Deny =>
            {
                queued.clone()
            }
            _ => self.answered(ledger)?.or_else(|| queued.clone()),
        };
        let ruled = found.as_ref().and_then(|found| Some((found, self.ruling(found)?)));
        if let Some((found, Ruling { verdict: Verdict::Deny, by, reason })) = ruled {
            // An operator's refusal stands until it expires, so that asking again changes nothing.
            if found.stage == Stage::Asked {
                ledger.remove(found)?;
            }
            return Ok(Admission::Declined { by, reason });
        }
        let now = ledger.now();
        let nth_latest = |n| ledger.nth_latest_spend(&self.account, n);
        if let Some(exceeded) = budget::check(self.budget, now, nth_latest)? {
            return Ok(Admission::OverBudget(exceeded));
        }
        let confirmed_by = match (ruled, &self.proof) {
            (Some((found, ruling)), _) => {
                ledger.remove(found)?;
                // Left in the queue, a call that a client has confirmed could run again.
                queued
                    .iter()
                    .filter(|it| it.id != found.id)
                    .try_for_each(|it| ledger.remove(it))?;
                Some(ruling.by)
            }
            (None, Proof::NotNeeded) => None,
            (None, Proof::Queue(call)) => {
                return match found {
                    Some(Confirmation { id, .. }) => Ok(Admission::Pending { id, new: None }),
                    None => self.enqueue(ledger, call),
                };
            }
            (None, Proof::CanAsk | Proof::Answer { .. }) => {
                let ticket = secret_id(32)?;
                ledger.put(&self.open(&ticket, Stage::Asked, now + ASKED_LIFE))?;
                return Ok(Admission::Ask { ticket });
            }
        };
        ledger.spend(&self.account)?;
        Ok(Admission::Granted(confirmed_by))
    }

    /// The question that this claim answers. A ticket that is made up, spent, or for another call has none.
    fn answered(&self, ledger: &mut dyn Ledger) -> Result<Option<Confirmation>> {
        let Proof::Answer { ticket, .. } = &self.proof else { return Ok(None) };
        let found = ledger.confirmation(ticket)?;
        Ok(found.filter(|it| it.stage == Stage::Asked && it.fingerprint == self.fingerprint))
    }

    /// What a person said about it.
    fn ruling(&self, found: &Confirmation) -> Option<Ruling> {
        match (&found.stage, &self.proof) {
            (Stage::Asked, Proof::Answer { yes, by, .. }) => {
                let verdict = if *yes { Verdict::Confirm } else { Verdict::Deny };
                Some(Ruling { verdict, by: by.clone(), reason: None })
            }
            (Stage::Ruled(_, ruling), _) => Some(ruling.clone()),
            _ => None,
        }
    }

    fn enqueue<T>(&self, ledger: &mut dyn Ledger, call: &QueuedCall) -> Result<Admission<T>> {
        let mut places = ledger.places()?;
        places.push(Place::of(call));
        let fits = |(calls, bytes), counts: &dyn Fn(&Place) -> bool| {
            let sizes = places.iter().filter(|place| counts(place)).map(|place| place.bytes);
            sizes.clone().count() <= calls && sizes.sum::<usize>() <= bytes
        };
        if !fits(ROOM_FOR_ALL, &|_| true) || !fits(ROOM_FOR_ONE, &|it| it.caller == call.caller) {
            return Ok(Admission::QueueFull);
        }
        let id = secret_id(6)?;
        let call = QueuedCall { id: id.clone(), ..call.clone() };
        ledger.put(&self.open(&id, Stage::Waiting(call.clone()), ledger.now() + QUEUED_LIFE))?;
        Ok(Admission::Pending { id, new: Some(Box::new(call)) })
    }

    fn open(&self, id: &str, stage: Stage, expires: Millis) -> Confirmation {
        Confirmation { id: id.to_owned(), fingerprint: self.fingerprint.clone(), stage, expires }
    }
}
