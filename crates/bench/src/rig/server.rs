//! A running server, and a client that talks to it.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::meter::{self, Watchdog};
use super::{Client, Era, Measure, Site, Usage, verify};
use crate::Result;
use crate::inputs::Resource;

const START_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transport {
    Stdio,
    Http,
}

pub(crate) struct Server {
    /// None once it has been waited for, when its id may be another's.
    process: Option<Child>,
    pub(crate) id: u32,
    started: Instant,
}

impl Server {
    fn spawn(site: &Site, command: &mut Command) -> Result<Self> {
        command.stderr(File::create(site.path("log"))?);
        let started = Instant::now();
        let process = command.spawn()?;
        Ok(Self { id: process.id(), process: Some(process), started })
    }

    /// Waits until it listens on a free port, and gives its URL too.
    pub(crate) fn listening(site: &Site, mut command: Command) -> Result<(Self, String)> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut server = Self::spawn(site, command.args(["--listen", &address.to_string()]))?;
        while TcpStream::connect(address).is_err() {
            if server.child()?.try_wait()?.is_some() || server.started.elapsed() > START_LIMIT {
                return Err(format!("the server does not listen: {}", site.read("log")?).into());
            }
            std::thread::sleep(Duration::from_micros(500));
        }
        Ok((server, format!("http://{address}/mcp")))
    }

    fn child(&mut self) -> Result<&mut Child> {
        Ok(self.process.as_mut().ok_or("the server has ended")?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.as_mut().map(|it| it.kill().and_then(|()| it.wait()));
    }
}

pub(crate) struct Session<'a> {
    site: &'a Site<'a>,
    _watchdog: Watchdog,
    pub(crate) server: Server,
    pub(crate) client: Client,
}

impl<'a> Session<'a> {
    pub(crate) fn open(
        site: &'a Site,
        program: &Path,
        line: &str,
        transport: Transport,
        era: Era,
    ) -> Result<Self> {
        let mut command = site.command(program, line)?;
        let (mut server, url) = match transport {
            Transport::Http => Server::listening(site, command).map(|(it, url)| (it, Some(url)))?,
            Transport::Stdio => {
                (Server::spawn(site, command.stdin(Stdio::piped()).stdout(Stdio::piped()))?, None)
            }
        };
        let child = server.child()?;
        let watchdog = Watchdog::over(child);
        let client = site.lab.executor.block_on(async {
            match (url, child.stdin.take().zip(child.stdout.take())) {
                (Some(url), _) => Client::on_http(&url, None, era).await,
                (None, Some((input, output))) => Client::on_pipes(input, output, era).await,
                (None, None) => Err("no pipe".into()),
            }
        });
        let log =
            |error| format!("{error}; the server said: {}", site.read("log").unwrap_or_default());
        Ok(Self { site, _watchdog: watchdog, server, client: client.map_err(log)? })
    }

    /// Toolkiln on standard input and output, after the handshake that most clients still make.
    pub(crate) fn stdio(site: &'a Site, line: &str) -> Result<Self> {
        Self::open(site, &site.lab.toolkiln, line, Transport::Stdio, Era::Legacy)
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        self.site.lab.executor.block_on(self.client.call(tool, arguments))
    }

    /// Searches for the list of the resource `at`, which must be among the results.
    pub(crate) fn search(&mut self, at: usize) -> Result {
        let resource = Resource::nth(at % self.site.recipe.resources);
        resource
            .verify_found(&self.call("search_tools", &json!({"query": resource.search_query()}))?)
    }

    fn list(&mut self, wanted: &str, times: usize) -> Result {
        let listed =
            self.site.lab.executor.block_on(self.client.request("tools/list", json!({})))?;
        let names =
            listed["tools"].as_array().into_iter().flatten().flat_map(|it| it["name"].as_str());
        let seen = names.filter(|name| name.starts_with(wanted)).count();
        verify(seen == times, &format!("{times} tools named {wanted}…"), seen)
    }

    /// From the start, through the search surface's list, to the answer to a first search.
    pub(crate) fn until_first_search(mut self) -> Result<Measure> {
        self.list("search_tools", 1)?;
        self.search(self.site.recipe.resources - 1)?;
        self.until_now()
    }

    /// From the start to a flat list, which must have every resource's create.
    pub(crate) fn until_full_list(mut self) -> Result<Measure> {
        self.list("create_", self.site.recipe.resources)?;
        self.until_now()
    }

    /// From the start to the last answer. It ends the server, to learn its CPU time exactly.
    pub(crate) fn until_now(mut self) -> Result<Measure> {
        let peak = Usage::of(self.server.id)?.peak;
        let mut process = self.server.process.take().ok_or("the server has ended")?;
        process.kill()?;
        let cpu = meter::wait(&mut process, self.server.started)?.measure.cpu;
        let wall = (self.client.answered_at - self.server.started).as_secs_f64();
        Ok(Measure { wall, cpu, peak })
    }
}
