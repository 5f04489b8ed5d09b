//! Times every interface of toolkiln on inputs that it generates. `scripts/bench` builds and runs it.

mod inputs;
mod probes;
mod rig;
mod rows;

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};

use crate::probes::Probe;
use crate::rig::{Lab, Table};

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Times every interface of toolkiln, and prints one Markdown table.
///
/// It exits with 1 if an answer is wrong or a bound is missed. TOOLKILN names another binary for
/// all rows but the library's.
#[derive(Parser)]
#[command(bin_name = "scripts/bench", args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    probe: Option<Probe>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Options {
    /// Run only the rows whose names hold one of these, such as growth/depth
    #[arg(value_name = "ROW")]
    only: Vec<String>,
    /// Leave out the rows whose names hold this, such as emitted
    #[arg(long, value_name = "ROW")]
    skip: Vec<String>,
    /// Multiply the sizes of descriptions, stores and large replies by this
    #[arg(long, default_value_t = 1.0, value_parser = scale)]
    scale: f64,
    /// Generate other inputs of the same sizes
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Check every answer once on tiny inputs, and judge no timing
    #[arg(long, conflicts_with = "scale")]
    smoke: bool,
    /// Work in this new folder, and leave the inputs there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Print the names of the rows, and run none
    #[arg(long)]
    list: bool,
}

fn scale(text: &str) -> std::result::Result<f64, &'static str> {
    let scale = text.parse().ok().filter(|it| (0.001..=10.0).contains(it));
    scale.ok_or("a scale is from 0.001 to 10")
}

fn tabulate(options: &Options) -> Result {
    let lab = Lab::open(options)?;
    let out = &mut stdout();
    let mut table = Table::new(options, out);
    rows::all(&lab, &mut table)?;
    table.finish()
}

fn main() -> ExitCode {
    let Arguments { probe, options } = Arguments::parse();
    match probe.map_or_else(|| tabulate(&options), |probe| probe.run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(stderr(), "bench: {error}");
            ExitCode::FAILURE
        }
    }
}
