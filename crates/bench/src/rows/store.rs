//! The queue's commands, and calls beside a full state store.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use super::calls::Call;
use crate::Result;
use crate::inputs::Format;
use crate::rig::{Finding, Growth, Lab, Measure, Ran, Session, Site, Table, verify};

/// A tenth of the larger store.
pub(super) const RECORDS: usize = 10_037;
/// The queue holds 1,000 calls and the history 200, so these are the same in both stores.
const WAITING: usize = 887;
const DECIDED: usize = 199;

const QUEUE: &str = r#"call $APPROVED $CREATE --args '{"body": {"name": "Call NUMBER"}}'"#;

/// Makes a call that waits, and gives its id too.
fn queue(site: &Site) -> Result<(Ran, String)> {
    let ran = site.run(&QUEUE.replace("NUMBER", &fastrand::u64(..).to_string()))?.exits(1)?;
    let (_, advice) = ran.out.split_once("toolkiln confirm ").ok_or_else(|| ran.out.clone())?;
    let id = advice.chars().take_while(char::is_ascii_hexdigit).collect();
    Ok((ran, id))
}

/// A small API whose store has `records` each of spends, open questions and audit lines.
///
/// So many real calls would take minutes, so it makes one of each kind and copies what they left.
fn stocked(lab: &Lab, records: usize) -> Result<Site<'_>> {
    let mut site = Site::of(lab, lab.recipe(Format::Json, 2))?;
    site.state = format!("state-{records}");
    let state = site.path(&site.state);
    // Open questions expire within minutes, and a row adds records.
    state.exists().then(|| fs::remove_dir_all(&state)).transpose()?;
    let call = QUEUE.replace("NUMBER", "0");
    site.run(&call)?.exits(1)?;
    let waiting = site.ok("pending --format json")?.json()?;
    site.agree(&format!("confirm {}", waiting["pending"][0]["id"]))?;
    site.ok(&call)?;
    queue(&site)?;

    let copies = |count: usize| {
        format!(
            "WITH RECURSIVE copy(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copy WHERE n < {count})"
        )
    };
    let (all, waiting, decided) = (copies(records), copies(WAITING), copies(DECIDED));
    Connection::open(state.join("state.sqlite"))?.execute_batch(&format!(
        "BEGIN;
        {all} INSERT INTO spends (budget, number, at) SELECT budget, n, at FROM spends, copy;
        {all} INSERT INTO confirmations (id, fingerprint, state, expires)
            SELECT hex(randomblob(32)), hex(randomblob(32)), 'asked', expires FROM confirmations, copy;
        {waiting} INSERT INTO confirmations (id, fingerprint, state, expires, caller, bytes, call)
            SELECT 'copy' || n, fingerprint || n, state, expires, 'caller' || n, bytes, call
            FROM confirmations, copy WHERE state = 'waiting';
        {decided} INSERT INTO history (decided) SELECT decided FROM history, copy;
        COMMIT;"
    ))?;
    let audit = fs::read_to_string(state.join("audit.jsonl"))?;
    let line = audit.split_inclusive('\n').next().ok_or("the audit file is empty")?;
    fs::write(state.join("audit.jsonl"), line.repeat(records))?;

    // The copies must count as real spends do.
    site.configure(
        "spent.json",
        json!({"budgets": {"write": {"per_minute": 10_000_000, "per_day": records}}}),
    )?;
    let over_budget = call.replace("$APPROVED", "--config spent.json --overlay approved.json");
    site.run(&over_budget)?.exits(1)?.says("rate_limited")?;
    Ok(site)
}

type Job = (&'static str, fn(&Site) -> Result<Measure>);

const COMMANDS: [Job; 5] = [
    ("pending", |site| site.time("pending", |ran| ran.prints("POST ", WAITING))),
    ("history", |site| site.time("history", |ran| ran.prints("confirmed", DECIDED))),
    ("call-queued", |site| site.lab.effort.median(|| Ok(queue(site)?.0.measure))),
    ("confirm", |site| decide(site, "confirmed", |id| site.agree(&format!("confirm {id}")))),
    ("deny", |site| decide(site, "denied", |id| site.ok(&format!("deny {id}")))),
];

fn decide(site: &Site, verdict: &str, command: impl Fn(&str) -> Result<Ran>) -> Result<Measure> {
    site.lab.effort.median(|| {
        let (_, id) = queue(site)?;
        let ran = command(&id)?;
        ran.says(verdict)?;
        let latest = &site.ok("history --format json")?.json()?["history"][0];
        verify(latest["call"]["id"] == id, "the call in the history", latest).map(|()| ran.measure)
    })
}

pub(super) fn command_rows(lab: &Lab, table: &mut Table) -> Result {
    for (name, job) in COMMANDS {
        table.row(&format!("cli/{name}"), || {
            Ok(Finding::new(format!("{WAITING} waiting calls"), job(&stocked(lab, 2)?)?))
        })?;
    }
    Ok(())
}

pub(super) fn growth_rows(lab: &Lab, table: &mut Table) -> Result {
    let write: Job = ("confirmed-write", |site| {
        Call::ConfirmedWrite.time(site, Session::stdio(site, "serve $APPROVED --surface flat")?)
    });
    let counts = [1, 10].map(|times| lab.size(RECORDS) * times);
    for (name, job) in COMMANDS.into_iter().chain([write]) {
        table.row(&format!("growth/store/{name}"), || {
            let sizes = format!("{} → {} records", counts[0], counts[1]);
            Finding::growth(sizes, counts, Growth::NONE, |count| job(&stocked(lab, count)?))
        })?;
    }
    Ok(())
}
