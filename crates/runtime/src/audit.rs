//! One JSON line for each call.
//!
//! A non-read's line is on disk before the request is sent, with the outcome `sent`, and that
//! word is overwritten once there is an answer. So a crash leaves a record, and there is still one line.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::{Digest, OperationKey, Risk, ToolName, Version};

use crate::Settings;
use crate::state::open_private;

/// Room at the end of an open line for the longest outcome, a status and a duration.
const ROOM: usize = 48;

/// What is recorded of a call. It holds no argument's value and nothing of the reply but its status.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Record {
    pub version: Version<1>,
    /// When the call arrived, in UTC.
    pub time: String,
    pub service: String,
    pub caller: String,
    pub tool: String,
    /// The merged tool or composite that the caller named, of which this call is a step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub through: Option<ToolName>,
    /// This and the next two are null when no such tool is runnable.
    pub operation: Option<OperationKey>,
    pub risk: Option<Risk>,
    pub tool_digest: Option<Digest>,
    /// The server's origin, or `mock`.
    pub server: Option<String>,
    /// The same for identical calls of one tool, so that a call can be tied to its confirmation.
    pub call_digest: Option<Digest>,
    /// The caller's W3C trace context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    pub decision: Decision,
    /// Who confirmed or declined it, and through what.
    pub decided_by: Option<String>,
    /// `ok`, an error code, or `sent` if toolkiln has heard no answer.
    pub outcome: &'static str,
    pub status: Option<u16>,
    pub duration_ms: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// It needed no confirmation.
    Allowed,
    Confirmed,
    /// It waits for an operator.
    Queued,
    Declined,
    Refused,
}

impl Decision {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Confirmed => "confirmed",
            Self::Queued => "queued",
            Self::Declined => "declined",
            Self::Refused => "refused",
        }
    }
}

pub(crate) struct Audit {
    path: PathBuf,
    records_reads: bool,
    /// No line has been written yet, or the last failed, so the file may end in part of one.
    may_be_torn: AtomicBool,
}

/// A line that is written and has no outcome yet.
pub(crate) struct OpenLine {
    text: Vec<u8>,
    /// None when the file is a pipe or a terminal.
    offset: Option<u64>,
}

impl Audit {
    pub(crate) fn new(settings: &Settings) -> io::Result<Self> {
        let path = settings.audit.clone().unwrap_or_else(|| settings.state_dir.join("audit.jsonl"));
        let records_reads = settings.audit.is_some() || settings.audits_reads;
        records_reads.then(|| open_private(&path)).transpose()?;
        Ok(Self { path, records_reads, may_be_torn: true.into() })
    }

    /// `risk` is None for a name that is no tool's.
    pub(crate) fn records(&self, risk: Option<Risk>) -> bool {
        self.records_reads || risk.is_some_and(|risk| risk != Risk::Read)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The file is opened anew each time, so that it can be rotated.
    fn append(&self, line: &[u8]) -> io::Result<File> {
        let mut file = open_private(&self.path)?;
        let is_torn = self.may_be_torn.swap(false, Ordering::Relaxed) && ends_mid_line(&mut file);
        let written = file.write_all(if is_torn { b"\n" } else { b"" });
        written.and_then(|()| append_whole(&mut file, line)).inspect_err(|_| {
            self.may_be_torn.store(true, Ordering::Relaxed);
        })?;
        Ok(file)
    }

    pub(crate) fn write(&self, record: &Record) -> io::Result<()> {
        self.append(&line(record, 0)?).map(drop)
    }

    pub(crate) fn begin(&self, record: &Record) -> io::Result<OpenLine> {
        let text = line(record, serde_json::to_vec(record)?.len() + ROOM)?;
        let mut file = self.append(&text)?;
        if !file.metadata()?.is_file() {
            return Ok(OpenLine { text, offset: None });
        }
        file.sync_data()?;
        Ok(OpenLine { offset: file.stream_position()?.checked_sub(text.len() as u64), text })
    }

    /// Where the open line cannot be rewritten, as after a rotation, the outcome gets a line of its own.
    pub(crate) fn finish(&self, open: &OpenLine, record: &Record) -> io::Result<()> {
        let text = line(record, open.text.len() - 1)?;
        let rewrite = |offset| -> io::Result<bool> {
            let mut file = OpenOptions::new().read(true).write(true).open(&self.path)?;
            let mut found = vec![0; open.text.len()];
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut found)?;
            if found != open.text || text.len() != found.len() {
                return Ok(false);
            }
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(&text).map(|()| true)
        };
        if open.offset.is_some_and(|offset| rewrite(offset).unwrap_or(false)) {
            Ok(())
        } else {
            self.write(record)
        }
    }
}

fn ends_mid_line(file: &mut File) -> bool {
    let mut last = [b'\n'];
    file.metadata().is_ok_and(|it| it.is_file())
        && file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last)).is_ok()
        && last != *b"\n"
}

/// A disk that fills takes part of a line. That part is taken back, unless another has followed it.
fn append_whole(file: &mut File, line: &[u8]) -> io::Result<()> {
    let taken = file.write(line)?;
    let Some(rest) = line.get(taken..).filter(|rest| !rest.is_empty()) else { return Ok(()) };
    let end = file.stream_position().ok();
    file.write_all(rest).inspect_err(|_| {
        if let Some(end) = end.filter(|end| file.metadata().is_ok_and(|it| it.len() == *end)) {
            let _ = file.set_len(end.saturating_sub(taken as u64));
        }
    })
}

/// `record` as a line, padded with spaces to `width`.
fn line(record: &Record, width: usize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record)?;
    line.resize(line.len().max(width), b' ');
    line.push(b'\n');
    Ok(line)
}
