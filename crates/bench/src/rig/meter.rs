//! Runs one command and measures it.
//!
//! Linux counts a parent's memory toward its child's peak. So the benchmark, which holds large
//! inputs, starts a small copy of itself to be that parent.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wait4::Wait4;

use super::{Measure, verify};
use crate::Result;

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Kills a child that outlasts the time limit, unless it is dropped first.
pub(super) struct Watchdog {
    _alive: Sender<()>,
}

impl Watchdog {
    pub(super) fn over(child: &Child) -> Self {
        let ((alive, dropped), id) = (channel(), child.id().to_string());
        std::thread::spawn(move || {
            if dropped.recv_timeout(TIME_LIMIT) == Err(RecvTimeoutError::Timeout) {
                let _ = Command::new("sh").args(["-c", r#"kill -9 "$0""#, &id]).status();
            }
        });
        Self { _alive: alive }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Ending {
    /// None if a signal ended it.
    pub(super) code: Option<i32>,
    pub(super) measure: Measure,
}

pub(super) fn wait(child: &mut Child, started: Instant) -> Result<Ending> {
    let used = child.wait4()?;
    let wall = started.elapsed().as_secs_f64();
    let cpu = (used.rusage.utime + used.rusage.stime).as_secs_f64();
    let measure = Measure { wall, cpu, peak: used.rusage.maxrss as f64 };
    Ok(Ending { code: used.status.code(), measure })
}

/// The small parent's whole work.
pub(crate) fn run(report: &Path, program: &Path, arguments: &[OsString]) -> Result {
    let started = Instant::now();
    let mut child = Command::new(program).args(arguments).spawn()?;
    let _watchdog = Watchdog::over(&child);
    Ok(fs::write(report, serde_json::to_vec(&wait(&mut child, started)?)?)?)
}

/// A command that has ended.
pub(crate) struct Ran {
    code: Option<i32>,
    pub(crate) measure: Measure,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ran {
    /// Takes the report that [`run`] wrote.
    pub(super) fn collect(report: &Path, out: String, err: String) -> Result<Self> {
        let text = fs::read(report).map_err(|_| format!("the command did not start: {err}"))?;
        fs::remove_file(report)?;
        let Ending { code, measure } = serde_json::from_slice(&text)?;
        Ok(Self { code, measure, out, err })
    }

    pub(crate) fn exits(self, code: i32) -> Result<Self> {
        let seen = format_args!("{:?}: {}{}", self.code, self.err, self.out);
        verify(self.code == Some(code), &format!("exit code {code}"), seen)?;
        Ok(self)
    }

    /// On either stream.
    pub(crate) fn says(&self, text: &str) -> Result {
        let is_said = self.out.contains(text) || self.err.contains(text);
        verify(is_said, &format!("`{text}`"), format_args!("{}{}", self.err, self.out))
    }

    pub(crate) fn prints(&self, text: &str, times: usize) -> Result {
        let seen = self.out.matches(text).count();
        verify(
            seen == times,
            &format!("`{text}` {times} times"),
            format_args!("{seen}: {}", self.out),
        )
    }

    pub(crate) fn json(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.out)?)
    }
}
