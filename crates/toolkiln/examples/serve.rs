//! Compiles a description and serves its reads from a mock: `cargo run --example serve -- SPEC`.

use std::process::ExitCode;

use toolkiln::Project;
use toolkiln::config::Config;
use toolkiln::server::{self, Server};

fn main() -> ExitCode {
    server::run(|| {
        let spec = std::env::args_os().nth(1).map(Into::into);
        let project = Project::open(Config { spec, ..Config::default() })?;
        let surface = project.compile()?.surface();
        Server::of(project.into_mount(surface, true)?).run()
    })
}
