//! Holds a call's place among those in flight, and spends a read's budget.

use std::pin::pin;

use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use toolkiln_base::{Budget, Risk};

use super::trail::Trail;
use super::{Answer, Consent, Prepared, Step};
use crate::budget::{self, Exceeded};
use crate::state::{Lease, RENEW_EVERY, Shared};
use crate::{Runtime, StateError};

impl Runtime {
    pub(super) async fn run_seated<'a>(
        &self,
        call: Prepared<'a>,
        consent: Consent,
        cancelled: impl Future<Output = ()>,
        mut trail: Option<&mut Trail>,
    ) -> Result<Answer<'a>, Step> {
        if let Some(trail) = &mut trail {
            trail.record.call_digest = Some(self.fingerprint(&call));
        }
        let (budget, is_read) = (call.tool.policy.budget, call.tool.risk == Risk::Read);
        let account = self.account(&call);
        let meter = self.commons.meter(&account);
        let _seat = meter.seat(budget)?;
        // A non-read's windows are spent with its confirmation.
        let asked = if is_read {
            budget
        } else {
            Budget { concurrent: budget.concurrent, ..Budget::default() }
        };
        let held = match self.state().shared() {
            None => None,
            Some(shared) => match Held::take(shared, Lease::new(account), asked).await {
                Ok(held) => Some(held?),
                Err(_) if is_read => None,
                Err(error) => return Err(self.unrecorded(&error).into()),
            },
        };
        if is_read {
            // It is counted here too, so that an outage starts from what this replica has used.
            let spent = meter.spend(budget, budget::now());
            if held.is_none() {
                spent?;
            }
        }
        let result = self.run(call, consent, cancelled, trail).await;
        if let Some(held) = held {
            held.give_back().await;
        }
        result
    }
}

/// A place in the shared store. A task renews it, and gives it back even if the call is dropped.
struct Held {
    in_flight: oneshot::Sender<()>,
    keeper: JoinHandle<()>,
}

impl Held {
    async fn take(
        shared: &Shared,
        lease: Lease,
        budget: Budget,
    ) -> Result<Result<Self, Exceeded>, StateError> {
        let ((in_flight, ended), (tell, told)) = (oneshot::channel(), oneshot::channel());
        let shared = shared.clone();
        let keeper = tokio::spawn(async move {
            let wanted = lease.clone();
            let taken = shared.on_thread(move |shared| shared.take(&wanted, budget)).await;
            let is_held = matches!(taken, Ok(Ok(())));
            let _ = tell.send(taken);
            if is_held {
                keep(&shared, lease, ended).await;
            }
        });
        let taken = told.await.map_err(|error| StateError::Unfit(error.to_string()))??;
        Ok(taken.map(|()| Self { in_flight, keeper }))
    }

    /// It is awaited, so that the caller's next call finds the place free on any replica.
    async fn give_back(self) {
        drop(self.in_flight);
        let _ = self.keeper.await;
    }
}

/// A lease that cannot be renewed or given back runs out by itself.
async fn keep(shared: &Shared, lease: Lease, ended: oneshot::Receiver<()>) {
    let mut ended = pin!(ended);
    while tokio::time::timeout(RENEW_EVERY, &mut ended).await.is_err() {
        let lease = lease.clone();
        let _ = shared.on_thread(move |shared| shared.renew(&lease)).await;
    }
    let _ = shared.on_thread(move |shared| shared.give_back(&lease)).await;
}
