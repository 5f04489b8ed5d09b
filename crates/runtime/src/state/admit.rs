//! Lets a non-read through, or not, in one transaction: a call that is refused spends nothing.

use toolkiln_base::Budget;

use super::ledger::{Confirmation, Ledger, Stage};
use super::{QueuedCall, Result, Ruling, State, Verdict};
use crate::budget::{self, Exceeded, MINUTE, Millis};
use crate::random::secret_id;

pub(super) const ASKED_LIFE: Millis = 10 * MINUTE;
pub(super) const QUEUED_LIFE: Millis = 60 * MINUTE;
/// An agent cannot bury an operator, or fill the disk.
pub(super) const MAX_WAITING: u32 = 1000;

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
        let found = self.confirmation(ledger)?;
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
            (Some((found, ruling)), _) => ledger.remove(found).map(|()| Some(ruling.by))?,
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

    /// The confirmation of exactly this call, at whatever stage.
    fn confirmation(&self, ledger: &mut dyn Ledger) -> Result<Option<Confirmation>> {
        match &self.proof {
            Proof::NotNeeded => Ok(None),
            // An answer whose ticket is made up, spent, or for another call is no answer.
            Proof::Answer { ticket, .. } => Ok(ledger
                .confirmation(ticket)?
                .filter(|it| it.stage == Stage::Asked && it.fingerprint == self.fingerprint)),
            Proof::CanAsk | Proof::Queue(_) => ledger.queued(&self.fingerprint),
        }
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
        if ledger.count_waiting()? >= MAX_WAITING {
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
