//! Subcommands: measures of one thing, each in a process of its own.

mod floor;
mod library;
mod load;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Subcommand;

use crate::rig::{Effort, Era, Lab, meter};
use crate::{Options, Result};

#[derive(Subcommand)]
pub(crate) enum Probe {
    /// Print the seconds from a description to its surface; only the first pass is cold
    Compile {
        file: PathBuf,
        #[arg(default_value_t = 1)]
        times: usize,
    },
    /// Time building the search index, and single searches
    Search {
        file: PathBuf,
        /// A file with one task to a line [default: the first sentence of each tool's description]
        queries: Option<PathBuf>,
    },
    /// Load `serve --listen` with many clients; TOOLKILN_STORE is passed on
    Load {
        /// [default: both, in turn]
        #[arg(long)]
        era: Option<Era>,
        #[arg(long, default_value_t = 60)]
        seconds: u16,
        #[arg(long, default_value_t = 200)]
        clients: u16,
    },
    /// Read, hash and parse a JSON file, and nothing else
    Floor { file: PathBuf },
    /// Do one of the library's rows
    #[command(hide = true)]
    Library {
        job: library::Job,
        #[arg(long)]
        config: PathBuf,
        #[arg(long)]
        overlay: PathBuf,
        #[arg(long)]
        smoke: bool,
    },
    /// Run a program, and write what it used to a file
    #[command(hide = true)]
    Meter {
        report: PathBuf,
        program: PathBuf,
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
}

impl Probe {
    pub(crate) fn run(self, options: &Options) -> Result {
        match self {
            Self::Compile { file, times } => library::compile(&file, times),
            Self::Search { file, queries } => library::search(file, queries),
            Self::Load { era, seconds, clients } => {
                load::run(&Lab::open(options)?, era, seconds, clients)
            }
            Self::Floor { file } => floor::run(&file),
            Self::Library { job, config, overlay, smoke } => {
                job.run(&config, overlay, Effort::new(smoke))
            }
            Self::Meter { report, program, arguments } => meter::run(&report, &program, &arguments),
        }
    }
}

fn percentile(sorted: &[Duration], percent: usize) -> Duration {
    sorted.get(sorted.len().saturating_sub(1) * percent / 100).copied().unwrap_or_default()
}
