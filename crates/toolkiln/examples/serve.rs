//! Compiles a description and serves its reads from a mock: `cargo run --example serve -- SPEC`.

use std::process::ExitCode;

use toolkiln::Project;
use toolkiln::config::Config;
use toolkiln::server::{self, LayoutChoice};

fn main() -> ExitCode {
    server::run(|| {
        let spec = std::env::args_os().nth(1).map(Into::into);
        let project = Project::open(Config { spec, ..Config::default() })?;
        let surface = project.compile()?.surface();
        let runtime = project.into_runtime(surface, true, |_settings| ())?;
        server::serve(runtime, LayoutChoice::Auto, Vec::new())
    })
}
