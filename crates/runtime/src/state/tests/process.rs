//! A Valkey or Redis server of a test's own. The tests from outside include this file too.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const PROGRAM: &str = "TOOLKILN_TEST_REDIS";

pub(super) struct Server {
    pub(super) port: u16,
    process: Option<Child>,
    folder: tempfile::TempDir,
}

#[track_caller]
pub(super) fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came to hold");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Server {
    /// None unless `TOOLKILN_TEST_REDIS` names a server program.
    pub(super) fn start() -> Option<Self> {
        std::env::var_os(PROGRAM)?;
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Self { port, process: None, folder: tempfile::tempdir().unwrap() };
        server.revive();
        Some(server)
    }

    pub(super) fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }

    /// It comes back with what it held at the last `SAVE`.
    pub(super) fn revive(&mut self) {
        let mut command = Command::new(std::env::var_os(PROGRAM).unwrap());
        command.args(["--bind", "127.0.0.1", "--save", "", "--port", &self.port.to_string()]);
        command.current_dir(self.folder.path()).stdout(Stdio::null());
        self.process = Some(command.spawn().unwrap());
        let ping = || {
            let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", self.port))?, [0; 5]);
            stream.write_all(b"PING\r\n")?;
            stream.read_exact(&mut answer).map(|()| answer)
        };
        eventually(|| ping().is_ok_and(|answer| &answer == b"+PONG"));
    }

    pub(super) fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
