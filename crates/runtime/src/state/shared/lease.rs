//! Places among the calls in flight, and the budgets of reads, across replicas.

use std::time::Duration;

use redis::cmd;
use toolkiln_base::Budget;

use super::{Shared, keys};
use crate::budget::{self, Exceeded, Millis};
use crate::random;
use crate::state::{Result, StateError};

/// A replica that was killed holds its places no longer than this.
pub(in crate::state) const LEASE_LIFE: Millis = 15_000;
pub(crate) const RENEW_EVERY: Duration = Duration::from_secs(5);

/// Reads are too many to take turns at a transaction, so this decides within the store, in one trip.
/// It answers with the time, the calls in flight, and when each window's oldest counted call was made.
/// The same id counts once, so it is safe to repeat.
const TAKE: &str = "
    local seats, spends, id = KEYS[1], KEYS[2], ARGV[1]
    local life, places, memory = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
    local time = redis.call('TIME')
    local now = time[1] * 1000 + math.floor(time[2] / 1000) + ARGV[2]
    redis.call('ZREM', seats, id)
    redis.call('ZREM', spends, id)
    redis.call('ZREMRANGEBYSCORE', seats, '-inf', now)
    local taken = redis.call('ZCARD', seats)
    local fits, oldest = taken < places, {}
    for at = 6, #ARGV, 2 do
        local limit = tonumber(ARGV[at])
        local made = limit == 0 and now
            or tonumber(redis.call('ZREVRANGE', spends, limit - 1, limit - 1, 'WITHSCORES')[2])
        if made then
            fits = fits and made + ARGV[at + 1] <= now
            table.insert(oldest, {limit, made})
        end
    end
    if fits then
        redis.call('ZADD', seats, now + life, id)
        redis.call('PEXPIRE', seats, life)
        if #ARGV > 5 then
            redis.call('ZREMRANGEBYSCORE', spends, '-inf', now - memory)
            redis.call('ZADD', spends, now, id)
            redis.call('PEXPIRE', spends, memory)
        end
    end
    return {fits and 1 or 0, now, taken, oldest}
";

/// One call's claim to a place.
#[derive(Clone)]
pub(crate) struct Lease {
    account: String,
    id: String,
    /// How far tests have moved the store's clock.
    pub(in crate::state) ahead: Millis,
}

impl Lease {
    pub(crate) fn new(account: String) -> Self {
        Self { account, id: random::uuid(), ahead: 0 }
    }
}

impl Shared {
    /// Takes a place and counts the call in each window that `budget` has, or does neither.
    pub(crate) fn take(&self, lease: &Lease, budget: Budget) -> Result<Result<(), Exceeded>> {
        let places = budget.concurrent.unwrap_or(u32::MAX);
        let mut take = cmd("EVAL");
        take.arg(TAKE).arg(2).arg(keys::seats(&lease.account)).arg(keys::spends(&lease.account));
        take.arg(&lease.id).arg(lease.ahead).arg(LEASE_LIFE).arg(places);
        take.arg(budget::memory(budget));
        for (limit, window, _) in budget::windows(budget) {
            take.arg(limit).arg(window);
        }
        let (fits, now, taken, oldest): (bool, Millis, u32, Vec<(u32, Millis)>) =
            self.repeatable(|connection| Ok(take.query(connection)?))?;
        if fits {
            return Ok(Ok(()));
        }
        let nth_latest = |n| Ok(oldest.iter().find(|(limit, _)| *limit == n).map(|(_, at)| *at));
        let by_time = budget::check::<StateError>(budget, now, nth_latest)?;
        Ok(Err(by_time.filter(|_| taken < places).unwrap_or(Exceeded::at_once(places))))
    }

    /// The call is in flight whatever the limit, so this also restores a place that the store has lost.
    pub(crate) fn renew(&self, lease: &Lease) -> Result<()> {
        let key = keys::seats(&lease.account);
        self.repeatable(|connection| {
            let end = Self::now(connection)? + lease.ahead + LEASE_LIFE;
            let mut renew = redis::pipe();
            Ok(renew.zadd(&key, &lease.id, end).pexpire(&key, LEASE_LIFE).exec(connection)?)
        })
    }

    pub(crate) fn give_back(&self, lease: &Lease) -> Result<()> {
        let remove = redis::Cmd::zrem(keys::seats(&lease.account), &lease.id);
        self.repeatable(|connection| Ok(remove.exec(connection)?))
    }

    /// By the store's clock.
    pub(crate) fn now(connection: &mut redis::Connection) -> Result<Millis> {
        let (seconds, micros): (Millis, Millis) = cmd("TIME").query(connection)?;
        Ok(seconds.saturating_mul(1000).saturating_add(micros / 1000))
    }
}
