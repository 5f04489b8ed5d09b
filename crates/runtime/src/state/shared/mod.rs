//! The store that replicas share, in Valkey or Redis.

mod keys;
mod lease;
mod link;
mod transaction;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

#[cfg(test)]
pub(super) use lease::LEASE_LIFE;
pub(crate) use lease::{Lease, RENEW_EVERY};
use redis::{Connection, InfoDict};
use tokio::sync::Semaphore;

use self::link::Link;
use self::transaction::Transaction;
use super::ledger::Ledger;
use super::{Result, StateError, StoreUrl};
use crate::budget::Millis;

/// For how long a transaction is tried again while other replicas keep getting there first.
const CONTENTION: Duration = Duration::from_secs(5);
const MAX_THREADS: usize = 8;

/// Clones share their connections.
#[derive(Clone)]
pub(crate) struct Shared {
    link: Arc<Link>,
    /// One transaction at a time in each process, so that only replicas can be in each other's way.
    turn: Arc<Mutex<()>>,
    threads: Arc<Semaphore>,
}

impl Shared {
    pub(super) fn new(url: StoreUrl) -> Self {
        let threads = Arc::new(Semaphore::new(MAX_THREADS));
        Self { link: Arc::new(Link::new(url)), turn: Arc::default(), threads }
    }

    pub(super) fn url(&self) -> &StoreUrl {
        &self.link.url
    }

    pub(super) fn check(&self) -> Result<()> {
        self.repeatable(|connection| {
            link::claim(connection)?;
            Transaction::begin(connection, 0).map(drop)
        })
    }

    /// The key of `owner`'s thing of this `kind`.
    pub(crate) fn key(kind: &str, owner: &str) -> String {
        keys::owned(kind, owner)
    }

    /// Runs `work`, a second time if its connection turns out to be broken.
    pub(crate) fn repeatable<T>(&self, work: impl Fn(&mut Connection) -> Result<T>) -> Result<T> {
        let (connection, result) = self.link.begin(work)?;
        self.link.release(connection);
        Ok(result)
    }

    /// Runs `work` where it may block.
    pub(crate) async fn on_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (_thread, shared) = (self.threads.acquire().await, self.clone());
        let done = tokio::task::spawn_blocking(move || work(&shared)).await;
        done.unwrap_or_else(|error| Err(StateError::Unfit(error.to_string())))
    }

    pub(super) fn transact<T, U>(
        &self,
        ahead: Millis,
        rule: impl Fn(&mut dyn Ledger) -> Result<T>,
        follow: impl FnOnce(T) -> Result<U>,
    ) -> Result<U> {
        let turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let started = Instant::now();
        while started.elapsed() < CONTENTION {
            let (mut connection, (result, changes)) = self.link.begin(|connection| {
                let mut transaction = Transaction::begin(connection, ahead)?;
                Ok((rule(&mut transaction)?, transaction.changes))
            })?;
            // A commit is never repeated. If its answer is lost, the call is refused and what it
            // may have spent stays spent.
            let is_committed =
                changes.commit(&mut connection).map_err(|error| self.link.failed(error))?;
            if !is_committed {
                self.link.release(connection);
                std::thread::sleep(Duration::from_micros(fastrand::u64(..1000)));
                continue;
            }
            drop(turn);
            let followed = follow(result);
            if followed.is_ok() || changes.refund(&mut connection).is_ok() {
                self.link.release(connection);
            }
            return followed;
        }
        Err(StateError::Unfit("it is too busy".to_owned()))
    }

    /// How many more bytes of kept replies the store may take. The rest is for budgets and confirmations.
    pub(crate) fn spare_bytes(connection: &mut Connection) -> Result<u64> {
        const WITHOUT_A_LIMIT: u64 = 512_000_000;
        let memory: InfoDict = redis::cmd("INFO").arg("memory").query(connection)?;
        let limit = memory.get::<u64>("maxmemory").filter(|limit| *limit > 0);
        let allowed = limit.map_or(WITHOUT_A_LIMIT, |limit| limit / 2);
        Ok(allowed.saturating_sub(memory.get("used_memory").unwrap_or(u64::MAX)))
    }
}
