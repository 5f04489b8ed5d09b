//! Fetches descriptions and their remote references, and pins them by digest.
//!
//! Ingestion says which documents it lacks, this crate gets them, and ingestion reads again. So
//! compiling itself never waits on the network.

mod fetcher;
mod guard;
mod lock;
mod page;
mod read;
mod scope;
mod spec;
mod store;
mod transport;
mod vendor;

use std::path::PathBuf;
use std::time::Duration;

pub use guard::AllowedHost;
pub use lock::{Lock, Locked, PublicUrl};
pub use read::read;
pub use spec::Spec;
pub use vendor::{Mode, Vendored, vendor};

/// Is told of each step, in a line for a person.
pub type Progress = fn(&str);

#[derive(Clone, Default)]
pub struct Settings {
    /// Names and values, for the origin of the description's own URL and no other.
    pub headers: Vec<(String, String)>,
    /// Hosts that may be fetched from though their address is private.
    pub allow_hosts: Vec<AllowedHost>,
    pub limits: Limits,
    /// Where a description that is a URL is kept, by digest.
    pub cache: Option<PathBuf>,
    pub progress: Option<Progress>,
}

/// For all that one command fetches.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Counted after decompression.
    pub bytes: u64,
    pub documents: usize,
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: 128 << 20, documents: 1000, time: Duration::from_secs(120) }
    }
}

impl Settings {
    fn say(&self, line: &str) {
        if let Some(progress) = self.progress {
            progress(line);
        }
    }
}

#[cfg(test)]
mod tests;
