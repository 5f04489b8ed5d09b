//! Connections to the store. While it is down no call waits for it, and one thread looks for its return.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use redis::io::tcp::TcpSettings;
use redis::{Client, Connection, RedisError};

use super::keys;
use crate::state::{Result, StateError, StoreUrl};

const VERSION: u32 = 1;
/// For connecting, and for each answer.
const PATIENCE: Duration = Duration::from_secs(2);
const PROBE_EVERY: Duration = Duration::from_millis(250);
const MAX_IDLE: usize = 24;

impl From<RedisError> for StateError {
    fn from(error: RedisError) -> Self {
        if error.is_timeout() {
            Self::Silent
        } else if error.is_io_error() {
            Self::Unreachable(error.to_string())
        } else {
            Self::Unfit(error.to_string())
        }
    }
}

pub(super) struct Link {
    pub(super) url: StoreUrl,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    /// Why the store counts as down.
    outage: Option<String>,
}

impl Link {
    pub(super) fn new(url: StoreUrl) -> Self {
        Self { url, pool: Mutex::default() }
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` and hands over its connection. One that lay idle may have been closed meanwhile,
    /// so `work` must be safe to repeat. After any error the connection is dropped, since an answer
    /// that came late would be taken for the next one.
    pub(super) fn begin<T>(
        self: &Arc<Self>,
        work: impl Fn(&mut Connection) -> Result<T>,
    ) -> Result<(Connection, T)> {
        let run = |mut connection| work(&mut connection).map(|result| (connection, result));
        let idle = match &mut *self.pool() {
            Pool { outage: Some(why), .. } => return Err(StateError::Unreachable(why.clone())),
            Pool { idle, .. } => idle.pop(),
        };
        match idle.map(run) {
            None | Some(Err(StateError::Unreachable(_))) => self.connect().and_then(run),
            Some(result) => result,
        }
        .map_err(|error| self.failed(error))
    }

    pub(super) fn release(&self, connection: Connection) {
        let mut pool = self.pool();
        if pool.idle.len() < MAX_IDLE {
            pool.idle.push(connection);
        }
    }

    pub(super) fn failed(self: &Arc<Self>, error: StateError) -> StateError {
        let mut pool = self.pool();
        // After a failover, the others lead to the wrong server too.
        pool.idle.clear();
        if matches!(error, StateError::Unreachable(_) | StateError::Silent) && pool.outage.is_none()
        {
            let link = Arc::downgrade(self);
            if std::thread::Builder::new().spawn(move || await_return(&link)).is_ok() {
                tracing::warn!(store = %self.url, cause = %error, "the store is down");
                pool.outage = Some(error.to_string());
            }
        }
        error
    }

    fn connect(&self) -> Result<Connection> {
        let info = self.url.connection().set_tcp_settings(TcpSettings::default().set_nodelay(true));
        // Each further command of the greeting would wait out the timeout again.
        let greeting = info.redis_settings().clone().set_skip_set_lib_name();
        let client = Client::open(info.set_redis_settings(greeting))?;
        let mut connection = client.get_connection_with_timeout(PATIENCE).map_err(not_greeted)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.set_write_timeout(Some(PATIENCE))?;
        claim(&mut connection)?;
        Ok(connection)
    }
}

/// A server's own words are left out, since they may quote the password.
fn not_greeted(error: RedisError) -> StateError {
    if error.is_io_error() {
        return error.into();
    }
    let code = error.code().unwrap_or(error.category());
    StateError::Unfit(format!("it refused the user, the password or the database ({code})"))
}

fn await_return(link: &Weak<Link>) {
    loop {
        std::thread::sleep(PROBE_EVERY);
        let Some(link) = link.upgrade() else { return };
        match link.connect() {
            Ok(connection) => {
                tracing::info!(store = %link.url, "the store is back");
                *link.pool() = Pool { idle: vec![connection], outage: None };
                return;
            }
            Err(error) => link.pool().outage = Some(error.to_string()),
        }
    }
}

/// Marks the store with this format's version. It is a write, so a full or read-only store fails.
pub(super) fn claim(connection: &mut Connection) -> Result<()> {
    redis::cmd("SETNX").arg(keys::VERSION).arg(VERSION).exec(connection)?;
    match redis::cmd("GET").arg(keys::VERSION).query(connection)? {
        VERSION => Ok(()),
        found => Err(StateError::Version { found, read: VERSION }),
    }
}
