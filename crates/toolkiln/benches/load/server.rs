//! `toolkiln serve --listen`, in front of an API on loopback.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};

use crate::Result;

pub(crate) struct Server {
    pub(crate) url: String,
    pub(crate) keys: Vec<String>,
    process: Child,
    requests: Arc<AtomicUsize>,
    folder: tempfile::TempDir,
}

/// Starts an API that answers everything with 20 notes, and gives its URL.
async fn api(requests: Arc<AtomicUsize>) -> Result<String> {
    let note = |id| json!({"id": id, "title": format!("Note {id}"), "text": "x".repeat(40)});
    let notes = Value::from_iter((0..20).map(note)).to_string();
    let answer = async move || {
        requests.fetch_add(1, Ordering::Relaxed);
        ([("content-type", "application/json")], notes)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    Ok(url)
}

fn toolkiln(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_toolkiln"));
    command.args(line.split(' ')).current_dir(folder);
    command.env("TOOLKILN_STATE_DIR", folder.join("state")).env("NO_PROXY", "127.0.0.1");
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(String::from_utf8(output.stderr)?.into()),
    }
}

impl Server {
    pub(crate) async fn start(callers: usize) -> Result<Self> {
        // On the disk that the build is on: a temporary folder may be in memory, where a sync is free.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let (path, requests) = (folder.path(), Arc::<AtomicUsize>::default());
        let base_url = api(requests.clone()).await?;
        let parameters = json!([{"name": "folder", "in": "query", "schema": {"type": "string"}}]);
        let operation = |id| json!({"operationId": id, "parameters": parameters});
        let spec = json!({
            "openapi": "3.1.0",
            "info": {"title": "Notes", "version": "1"},
            "servers": [{"url": base_url}],
            "paths": {"/notes": {"get": operation("listNotes"), "post": operation("createNote")}},
        });
        fs::write(path.join("api.json"), spec.to_string())?;
        let approve = "approve api.json --overlay overlay.json --name create_note";
        output(&mut toolkiln(path, &format!("{approve} --unattended --anonymous")))?;

        let (mut keys, mut entries) = (Vec::new(), Vec::new());
        for n in 0..callers {
            let made = output(&mut toolkiln(path, &format!("key client{n} --role agent --json")))?;
            let mut made: Value = serde_json::from_str(&made)?;
            keys.push(made["key"].as_str().ok_or("no key was made")?.to_owned());
            entries.push(made["entry"].take());
        }
        let ample = json!({"per_minute": 10_000_000, "per_day": 10_000_000});
        let config = json!({
            "team": {"api_keys": entries},
            "spec": "api.json",
            "overlay": "overlay.json",
            "base_url": base_url,
            "budgets": {"read": {"per_minute": 10_000_000}, "write": ample},
        });
        fs::write(path.join("config.json"), config.to_string())?;

        let address = TcpListener::bind("127.0.0.1:0").await?.local_addr()?;
        let mut serve = toolkiln(path, &format!("serve --config config.json --listen {address}"));
        let process = serve.stderr(File::create(path.join("log"))?).spawn()?;
        let url = format!("http://{address}/mcp");
        let mut server = Self { url, keys, process, requests, folder };
        while TcpStream::connect(address).await.is_err() {
            if server.process.try_wait()?.is_some() {
                return Err(fs::read_to_string(server.folder.path().join("log"))?.into());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(server)
    }

    /// How many the API has answered.
    pub(crate) fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }

    pub(crate) fn resident_megabytes(&self) -> Result<f64> {
        let id = self.process.id().to_string();
        let kibibytes: f64 =
            output(Command::new("ps").args(["-o", "rss=", "-p", &id]))?.trim().parse()?;
        Ok(kibibytes * 1024.0 / 1e6)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
