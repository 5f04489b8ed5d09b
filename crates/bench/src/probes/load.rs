//! Loads the real binary over HTTP.
//!
//! Each client has an API key and a connection of its own, and calls again as soon as it is answered.
//! Every tenth call is a write.

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use serde_json::json;

use super::percentile;
use crate::Result;
use crate::inputs::{Format, Resource};
use crate::rig::{Client, Era, Lab, Server, Site, Usage, verify};

const WRITE_EVERY: usize = 10;
const MEMORY_SAMPLES: u32 = 12;
const STORE_VARIABLE: &str = "TOOLKILN_STORE";

#[derive(Default)]
struct Tally {
    reads: Vec<Duration>,
    writes: Vec<Duration>,
    errors: Vec<String>,
}

async fn work(mut client: Client, first: usize, end: Instant) -> Tally {
    let mut tally = Tally::default();
    let read = (Resource::nth(0).tool("get"), json!({"id": 1}));
    let write = (Resource::nth(0).tool("update"), json!({"id": 1, "body": {"name": "Oak"}}));
    for turn in (first..).take_while(|_| Instant::now() < end) {
        let ((tool, arguments), times) = match turn % WRITE_EVERY {
            0 => (&write, &mut tally.writes),
            _ => (&read, &mut tally.reads),
        };
        let started = Instant::now();
        let result = client.call(tool, arguments).await;
        match result.and_then(|it| verify(it["status"] == 200, "status 200", &it)) {
            Ok(()) => times.push(started.elapsed()),
            Err(error) => tally.errors.push(error.to_string()),
        }
    }
    tally
}

fn latency(mut times: Vec<Duration>) -> String {
    times.sort_unstable();
    let [median, high] = [50, 99].map(|percent| percentile(&times, percent));
    format!("{} calls, p50 {median:.1?}, p99 {high:.1?}", times.len())
}

/// Writes `team.json`, and gives a key for each caller in it.
fn make_team(site: &Site, callers: u16) -> Result<Vec<String>> {
    let (mut keys, mut entries) = (Vec::new(), Vec::new());
    for at in 0..callers {
        let mut made = site.ok(&format!("key client{at} --role agent --json"))?.json()?;
        keys.push(made["key"].as_str().ok_or("no key was made")?.to_owned());
        entries.push(made["entry"].take());
    }
    site.write("team.json", json!({"api_keys": entries}))?;
    Ok(keys)
}

/// Whether every call succeeded, and reached the API exactly once.
async fn run_era(site: &Site<'_>, keys: &[String], era: Era, length: Duration) -> Result<bool> {
    let mut command = site.command(&site.lab.toolkiln, "serve $APPROVED --team team.json")?;
    command.envs(std::env::var_os(STORE_VARIABLE).map(|url| (STORE_VARIABLE, url)));
    let (server, url) = Server::listening(site, command)?;
    let megabytes = || Usage::of(server.id).map(|usage| usage.resident / 1e6);
    let (mut memory, mut clients) = (vec![megabytes()?], Vec::new());
    for key in keys {
        clients.push(Client::on_http(&url, Some(key.clone()), era).await?);
    }
    let (started, earlier) = (Instant::now(), site.lab.api.requests());
    let spawn = |(at, client)| tokio::spawn(work(client, at, started + length));
    let workers: Vec<_> = clients.into_iter().enumerate().map(spawn).collect();
    for sample in 1..=MEMORY_SAMPLES {
        tokio::time::sleep_until((started + length * sample / MEMORY_SAMPLES).into()).await;
        memory.push(megabytes()?);
    }
    let (mut reads, mut writes, mut errors) = (Vec::new(), Vec::new(), BTreeMap::new());
    for worker in workers {
        let tally = worker.await?;
        reads.extend(tally.reads);
        writes.extend(tally.writes);
        tally.errors.into_iter().for_each(|error| *errors.entry(error).or_insert(0) += 1);
    }
    let (calls, seconds) = (reads.len() + writes.len(), started.elapsed().as_secs_f64());
    let requests = site.lab.api.requests() - earlier;

    let out = &mut stdout().lock();
    writeln!(out, "{era:?}: {} clients for {seconds:.1} s", keys.len())?;
    writeln!(out, "  errors   {}", errors.values().sum::<usize>())?;
    for (error, times) in errors.iter().take(5) {
        writeln!(out, "           {times} of {error}")?;
    }
    writeln!(out, "  rate     {:.0} calls a second", calls as f64 / seconds)?;
    writeln!(out, "  all      {}", latency([&reads[..], &writes].concat()))?;
    writeln!(out, "  reads    {}\n  writes   {}", latency(reads), latency(writes))?;
    writeln!(out, "  the API  saw {requests} requests")?;
    let step = length / MEMORY_SAMPLES;
    writeln!(out, "  memory   {memory:.1?} MB resident, idle and then every {step:.1?}")?;
    Ok(errors.is_empty() && requests == calls)
}

pub(super) fn run(lab: &Lab, era: Option<Era>, seconds: u16, clients: u16) -> Result {
    let mut site = Site::of(lab, lab.recipe(Format::Json, 2))?;
    let (keys, length) = (make_team(&site, clients)?, Duration::from_secs(seconds.into()));
    let mut is_clean = true;
    for era in era.map_or(vec![Era::Modern, Era::Legacy], |era| vec![era]) {
        site.state = format!("state-{era:?}");
        is_clean &= lab.executor.block_on(run_era(&site, &keys, era, length))?;
    }
    if is_clean { Ok(()) } else { Err("not every call succeeded exactly once".into()) }
}
