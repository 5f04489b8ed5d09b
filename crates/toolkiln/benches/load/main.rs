//! Loads the real binary over HTTP: `cargo bench --bench load -- [modern|legacy] [SECONDS] [CLIENTS]`.
//!
//! Each client has an API key and a connection of its own, and calls again as soon as it is answered.
//! Every tenth call is a write. Without an era, both are run. `TOOLKILN_STORE` is passed on.

mod client;
mod server;

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use self::client::{Client, Era};
use self::server::Server;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const WRITE_EVERY: usize = 10;
const MEMORY_SAMPLES: u32 = 12;

#[derive(Default)]
struct Tally {
    reads: Vec<Duration>,
    writes: Vec<Duration>,
    errors: Vec<String>,
}

async fn work(mut client: Client, first: usize, end: Instant) -> Tally {
    let mut tally = Tally::default();
    for turn in (first..).take_while(|_| Instant::now() < end) {
        let (tool, times) = match turn % WRITE_EVERY {
            0 => ("create_note", &mut tally.writes),
            _ => ("list_notes", &mut tally.reads),
        };
        let started = Instant::now();
        match client.call(tool).await {
            Ok(()) => times.push(started.elapsed()),
            Err(error) => tally.errors.push(error.to_string()),
        }
    }
    tally
}

fn latency(mut times: Vec<Duration>) -> String {
    times.sort_unstable();
    let at = |percent: usize| times.get(times.len() * percent / 100).copied().unwrap_or_default();
    format!("{} calls, p50 {:.1?}, p99 {:.1?}", times.len(), at(50), at(99))
}

/// Whether every call succeeded, and reached the API exactly once.
async fn run(era: Era, length: Duration, count: usize) -> Result<bool> {
    let server = Server::start(count).await?;
    let mut memory = vec![server.resident_megabytes()?];
    let mut clients = Vec::new();
    for key in &server.keys {
        clients.push(Client::open(&server.url, key, era).await?);
    }
    let started = Instant::now();
    let spawn = |(at, client)| tokio::spawn(work(client, at, started + length));
    let workers: Vec<_> = clients.into_iter().enumerate().map(spawn).collect();
    for sample in 1..=MEMORY_SAMPLES {
        tokio::time::sleep_until((started + length * sample / MEMORY_SAMPLES).into()).await;
        memory.push(server.resident_megabytes()?);
    }
    let (mut reads, mut writes, mut errors) = (Vec::new(), Vec::new(), BTreeMap::new());
    for worker in workers {
        let tally = worker.await?;
        reads.extend(tally.reads);
        writes.extend(tally.writes);
        tally.errors.into_iter().for_each(|error| *errors.entry(error).or_insert(0) += 1);
    }
    let (calls, seconds) = (reads.len() + writes.len(), started.elapsed().as_secs_f64());

    let out = &mut stdout().lock();
    writeln!(out, "{era:?}: {count} clients for {seconds:.1} s")?;
    writeln!(out, "  errors   {}", errors.values().sum::<usize>())?;
    for (error, times) in errors.iter().take(5) {
        writeln!(out, "           {times} of {error}")?;
    }
    writeln!(out, "  rate     {:.0} calls a second", calls as f64 / seconds)?;
    writeln!(out, "  all      {}", latency([&reads[..], &writes].concat()))?;
    writeln!(out, "  reads    {}\n  writes   {}", latency(reads), latency(writes))?;
    writeln!(out, "  the API  saw {} requests", server.requests())?;
    let step = length / MEMORY_SAMPLES;
    writeln!(out, "  memory   {memory:.1?} MB resident, idle and then every {step:.1?}")?;
    Ok(errors.is_empty() && server.requests() == calls)
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut words: Vec<_> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` runs this too, without the flag.
    let Some(flag) = words.iter().position(|word| word == "--bench") else { return Ok(()) };
    words.remove(flag);
    let (eras, numbers) = match words.split_first() {
        Some((era, rest)) if era == "modern" => (&[Era::Modern][..], rest),
        Some((era, rest)) if era == "legacy" => (&[Era::Legacy][..], rest),
        _ => (&[Era::Modern, Era::Legacy][..], &words[..]),
    };
    let number = |at: usize, usual: u16| {
        let given = numbers.get(at).map_or(Ok(usual), |word| word.parse());
        given.map_err(|_| "the arguments are [modern|legacy] [SECONDS] [CLIENTS]")
    };
    let (length, count) = (Duration::from_secs(number(0, 60)?.into()), number(1, 200)?.into());
    let mut is_clean = true;
    for era in eras {
        is_clean &= run(*era, length, count).await?;
    }
    if is_clean { Ok(()) } else { Err("not every call succeeded exactly once".into()) }
}
