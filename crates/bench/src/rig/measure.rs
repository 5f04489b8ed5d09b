//! What is measured, and how often.

use std::fs;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::Result;

/// Linux counts CPU time in hundredths of a second under `/proc`.
const TICK_SECONDS: f64 = 0.01;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Measure {
    /// In seconds.
    pub(crate) wall: f64,
    /// In seconds, of user and system, on all threads.
    pub(crate) cpu: f64,
    /// The most bytes that were resident.
    pub(crate) peak: f64,
}

/// What a running process has used so far.
pub(crate) struct Usage {
    cpu: f64,
    pub(crate) peak: f64,
    pub(crate) resident: f64,
}

impl Usage {
    pub(crate) fn of(process: u32) -> Result<Self> {
        let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
        let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks = after_name.skip(11).take(2).map(str::parse::<f64>);
        let cpu = ticks.sum::<std::result::Result<f64, _>>()? * TICK_SECONDS;
        let status = fs::read_to_string(format!("/proc/{process}/status"))?;
        let bytes = |key| -> Result<f64> {
            let line = status.lines().find_map(|line| line.strip_prefix(key));
            let kibibytes = line.ok_or("the process has ended")?.trim_end_matches("kB").trim();
            Ok(kibibytes.parse::<f64>()? * 1024.0)
        };
        Ok(Self { cpu, peak: bytes("VmHWM:")?, resident: bytes("VmRSS:")? })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Effort {
    runs: usize,
    /// No further run starts after this long, and calls go on for this long.
    span: Duration,
}

impl Effort {
    pub(crate) fn new(is_smoke: bool) -> Self {
        match is_smoke {
            true => Self { runs: 1, span: Duration::ZERO },
            false => Self { runs: 5, span: Duration::from_millis(600) },
        }
    }

    /// Makes three runs, however long they take.
    pub(crate) fn unhurried(self) -> Self {
        Self { runs: self.runs.min(3), span: Duration::MAX }
    }

    /// The median of each figure over several runs; of an even number, the lower.
    pub(crate) fn median(self, mut run: impl FnMut() -> Result<Measure>) -> Result<Measure> {
        // A first run may have an input to prepare, so the time spent is what the runs report.
        let mut all = vec![run()?];
        let spent = |all: &[Measure]| all.iter().map(|it| it.wall).sum::<f64>();
        while all.len() < self.runs && spent(&all) < self.span.as_secs_f64() {
            all.push(run()?);
        }
        let median = |figure: fn(&Measure) -> f64| {
            let mut figures: Vec<_> = all.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[(figures.len() - 1) / 2]
        };
        Ok(Measure {
            wall: median(|it| it.wall),
            cpu: median(|it| it.cpu),
            peak: median(|it| it.peak),
        })
    }

    /// The mean cost to `process` of one call, after one that warms it up. Calls count from 0.
    pub(crate) fn per_call(
        self,
        process: u32,
        mut call: impl FnMut(usize) -> Result,
    ) -> Result<Measure> {
        call(0)?;
        let (before, started, mut calls) = (Usage::of(process)?, Instant::now(), 0);
        while calls < 2 || started.elapsed() < self.span {
            calls += 1;
            call(calls)?;
        }
        let (wall, after) = (started.elapsed().as_secs_f64(), Usage::of(process)?);
        let calls = calls as f64;
        Ok(Measure { wall: wall / calls, cpu: (after.cpu - before.cpu) / calls, peak: after.peak })
    }
}
