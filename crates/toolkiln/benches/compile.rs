//! Times the way from a file to its surface, in one process: `cargo bench --bench compile -- FILE [TIMES]`.
//!
//! Prints the seconds of each pass on a line. Only the first pass is cold, as a command's is.

use std::error::Error;
use std::hint::black_box;
use std::io::{Write, stdout};
use std::path::Path;
use std::time::{Duration, Instant};

use toolkiln::Project;
use toolkiln::base::Diagnostic;
use toolkiln::config::Config;

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn pass(file: &Path) -> Result<Duration, Diagnostic> {
    let start = Instant::now();
    let project = Project::open(Config { spec: Some(file.to_owned()), ..Config::default() })?;
    let compilation = project.compile()?;
    let _surface = black_box(compilation.surface());
    Ok(start.elapsed())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let Some(file) = arguments.next() else { return Ok(()) };
    for _ in 0..arguments.next().map_or(Ok(1), |times| times.parse())? {
        let took = pass(Path::new(&file)).map_err(|error| error.message)?;
        writeln!(stdout(), "{}", took.as_secs_f64())?;
    }
    Ok(())
}
