//! The ledger as an optimistic transaction: each key is watched as it is read, and the changes are
//! made together, unless one of those keys has changed.

use redis::{Cmd, Connection, FromRedisValue, InfoDict, Pipeline, cmd};
use serde::{Deserialize, Serialize};

use super::keys;
use crate::budget::{DAY, Millis};
use crate::random;
use crate::state::ledger::{Confirmation, Ledger, MAX_HISTORY, Place, Stage};
use crate::state::{Decided, QueuedCall, Result, Ruling, StateError, Verdict};

pub(super) struct Transaction<'a> {
    connection: &'a mut Connection,
    /// Names the server process and its line of replication. A store can lose what it acknowledged
    /// only by a restart or a failover, and either changes this.
    run: String,
    micros: i64,
    pub(super) changes: Changes,
}

pub(super) struct Changes {
    making: Pipeline,
    /// Gives back the confirmation and the budget that `making` spends.
    refund: Pipeline,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    run: String,
    #[serde(flatten)]
    confirmation: Confirmation,
}

impl Changes {
    /// False if another replica got there first.
    pub(super) fn commit(&self, connection: &mut Connection) -> Result<bool> {
        if self.making.is_empty() {
            return Ok(cmd("UNWATCH").exec(connection).map(|()| true)?);
        }
        Ok(self.making.query::<Option<()>>(connection)?.is_some())
    }

    pub(super) fn refund(&self, connection: &mut Connection) -> Result<()> {
        Ok(self.refund.exec(connection)?)
    }
}

impl<'a> Transaction<'a> {
    pub(super) fn begin(connection: &'a mut Connection, ahead: Millis) -> Result<Self> {
        let (server, replication, (seconds, micros)): (InfoDict, InfoDict, (i64, i64)) =
            redis::pipe()
                .add_command(cmd("INFO").arg("server").take())
                .add_command(cmd("INFO").arg("replication").take())
                .cmd("TIME")
                .query(connection)?;
        let ids = server.get::<String>("run_id").zip(replication.get::<String>("master_replid"));
        let (process, line) = ids.ok_or_else(|| {
            let why = "its INFO lacks `run_id` or `master_replid`, so a restart would go unnoticed";
            StateError::Unfit(why.to_owned())
        })?;
        let atomic = || redis::pipe().atomic().clone();
        Ok(Self {
            connection,
            run: format!("{process} {line}"),
            micros: seconds.saturating_mul(1_000_000).saturating_add(micros + ahead * 1000),
            changes: Changes { making: atomic(), refund: atomic() },
        })
    }

    fn read<T: FromRedisValue>(&mut self, key: &str, command: Cmd) -> Result<T> {
        let mut pipe = redis::pipe();
        pipe.cmd("WATCH").arg(key).ignore().add_command(command);
        Ok(pipe.query::<(T,)>(self.connection)?.0)
    }

    /// One from an earlier run may have been spent since the snapshot that it came back in. Of those,
    /// only a denial is safe to believe.
    fn valid(&self, json: Option<String>) -> Result<Option<Confirmation>> {
        let Some(json) = json else { return Ok(None) };
        let Stored { run, confirmation } = serde_json::from_str(&json)?;
        let is_denial =
            matches!(confirmation.stage, Stage::Ruled(_, Ruling { verdict: Verdict::Deny, .. }));
        Ok(((run == self.run || is_denial) && confirmation.expires > self.now())
            .then_some(confirmation))
    }

    fn life(&self, confirmation: &Confirmation) -> Millis {
        (confirmation.expires - self.now()).max(1)
    }

    /// The commands that store it, and that let a queued one be found by its fingerprint.
    fn storing(&self, confirmation: &Confirmation) -> Result<Vec<Cmd>> {
        let set = |key, value: &str| {
            cmd("SET").arg(key).arg(value).arg("PX").arg(self.life(confirmation)).take()
        };
        let stored = Stored { run: self.run.clone(), confirmation: confirmation.clone() };
        let Confirmation { id, fingerprint, stage, .. } = confirmation;
        let whole = set(keys::confirmation(id), &serde_json::to_string(&stored)?);
        let pointer = stage.call().map(|_| set(keys::queued(fingerprint), id));
        Ok([whole].into_iter().chain(pointer).collect())
    }

    fn unexpired(&self) -> i64 {
        (self.now() + 1) * 1000
    }

    fn line(&mut self) -> Result<Vec<(String, Place)>> {
        let key = keys::waiting(&self.run);
        let members: Vec<String> =
            self.read(&key, Cmd::zrangebyscore(&key, self.unexpired(), "+inf"))?;
        members.iter().map(|member| Ok(serde_json::from_str(member)?)).collect()
    }
}

/// What stands for a call among those that wait.
fn member(call: &QueuedCall) -> String {
    serde_json::json!([call.id, Place::of(call)]).to_string()
}

impl Ledger for Transaction<'_> {
    fn now(&self) -> Millis {
        self.micros / 1000
    }

    fn confirmation(&mut self, id: &str) -> Result<Option<Confirmation>> {
        let key = keys::confirmation(id);
        let json = self.read(&key, Cmd::get(&key))?;
        self.valid(json)
    }

    fn queued(&mut self, fingerprint: &str) -> Result<Option<Confirmation>> {
        let key = keys::queued(fingerprint);
        let id: Option<String> = self.read(&key, Cmd::get(&key))?;
        id.map_or(Ok(None), |id| self.confirmation(&id))
    }

    fn waiting(&mut self) -> Result<Vec<Confirmation>> {
        let keys: Vec<_> = self.line()?.iter().map(|(id, _)| keys::confirmation(id)).collect();
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let found: Vec<Option<String>> = cmd("MGET").arg(keys).query(self.connection)?;
        let valid = found.into_iter().filter_map(|json| self.valid(json).transpose());
        let mut waiting = valid.collect::<Result<Vec<_>>>()?;
        waiting.retain(|it| matches!(it.stage, Stage::Waiting(_)));
        Ok(waiting)
    }

    fn places(&mut self) -> Result<Vec<Place>> {
        Ok(self.line()?.into_iter().map(|(_, place)| place).collect())
    }

    fn nth_latest_spend(&mut self, account: &str, n: u32) -> Result<Option<Millis>> {
        let (key, rank) = (keys::spends(account), i64::from(n) - 1);
        let command = cmd("ZREVRANGE").arg(&key).arg(rank).arg(rank).arg("WITHSCORES").take();
        let found: Vec<(String, f64)> = self.read(&key, command)?;
        Ok(found.first().map(|(_, at)| *at as Millis))
    }

    fn history(&mut self) -> Result<Vec<Decided>> {
        let all: Vec<String> = Cmd::lrange(keys::HISTORY, 0, -1).query(self.connection)?;
        all.iter().map(|decided| Ok(serde_json::from_str(decided)?)).collect()
    }

    fn put(&mut self, confirmation: &Confirmation) -> Result<()> {
        let (key, life) = (keys::waiting(&self.run), self.life(confirmation));
        let (storing, unexpired) = (self.storing(confirmation)?, self.unexpired());
        let making = storing.into_iter().fold(&mut self.changes.making, Pipeline::add_command);
        match &confirmation.stage {
            Stage::Asked => making,
            Stage::Waiting(call) => making
                .zrembyscore(&key, "-inf", unexpired - 1)
                .zadd(&key, member(call), self.micros + life * 1000)
                .pexpire(&key, life),
            Stage::Ruled(call, _) => making.zrem(&key, member(call)),
        };
        Ok(())
    }

    fn remove(&mut self, confirmation: &Confirmation) -> Result<()> {
        self.changes.making.del(keys::confirmation(&confirmation.id));
        if confirmation.stage.call().is_some() {
            self.changes.making.del(keys::queued(&confirmation.fingerprint));
        }
        if let Stage::Waiting(call) = &confirmation.stage {
            let key = keys::waiting(&self.run);
            self.changes.making.zrem(&key, member(call));
            self.changes.refund.zadd(&key, member(call), confirmation.expires * 1000);
        }
        for mut command in self.storing(confirmation)? {
            // If the call has been queued anew meanwhile, that one stands.
            self.changes.refund.add_command(command.arg("NX").take());
        }
        Ok(())
    }

    fn spend(&mut self, account: &str) -> Result<()> {
        let (key, id, now) = (keys::spends(account), random::uuid(), self.now());
        self.changes.making.zadd(&key, &id, now).zrembyscore(&key, "-inf", now - DAY);
        self.changes.making.pexpire(&key, DAY);
        self.changes.refund.zrem(&key, &id);
        Ok(())
    }

    fn session(&mut self, id: &str) -> Result<Option<String>> {
        Ok(Cmd::get(keys::session(&self.run, id)).query(self.connection)?)
    }

    fn keep_session(&mut self, id: &str, value: &str, life: Millis) -> Result<()> {
        let key = keys::session(&self.run, id);
        self.changes.making.set(&key, value).pexpire(&key, life);
        Ok(())
    }

    fn remember(&mut self, decided: &Decided) -> Result<()> {
        self.changes.making.lpush(keys::HISTORY, serde_json::to_string(decided)?);
        self.changes.making.ltrim(keys::HISTORY, 0, MAX_HISTORY as isize - 1);
        Ok(())
    }
}
