//! Descriptions that are URLs, and remote references pinned in a lock.

mod limits;
mod locks;
mod secrets;
mod urls;

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolkiln::base::Digest;

use crate::support::wsdl::{VALUE, restriction, wsdl};
use crate::support::{Project, Reply, Upstream, body, document, notes, run, single};

const SECRET: &str = "made-up-secret-93d1";

/// A web server on loopback. What it was not given is 404.
struct Site {
    url: String,
    pages: Arc<Mutex<HashMap<String, Reply>>>,
    /// The head of each request, in lower case.
    heads: Arc<Mutex<Vec<String>>>,
}

impl Site {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let site = Self { url, pages: Arc::default(), heads: Arc::default() };
        let (pages, heads) = (site.pages.clone(), site.heads.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let page = pages.lock().unwrap().get(head.split(' ').nth(1).unwrap_or("")).cloned();
                heads.lock().unwrap().push(head.to_lowercase());
                if let Reply::Whole { status, headers, body } =
                    page.unwrap_or(Reply::json(404, "{}"))
                {
                    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n");
                    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
                }
            }
        });
        site
    }

    /// Returns the page's URL.
    fn answer(&self, target: &str, reply: Reply) -> String {
        self.pages.lock().unwrap().insert(target.to_owned(), reply);
        format!("{}{target}", self.url)
    }

    fn put(&self, target: &str, content: impl ToString) -> String {
        self.answer(target, Reply::json(200, content))
    }

    fn redirect(&self, target: &str, to: &str) -> String {
        self.answer(target, Reply::json(302, "").with(&format!("location: {to}")))
    }

    fn heads(&self) -> Vec<String> {
        std::mem::take(&mut self.heads.lock().unwrap())
    }

    fn targets(&self) -> Vec<String> {
        self.heads().iter().map(|head| head.split(' ').nth(1).unwrap().to_owned()).collect()
    }

    fn allowed(&self) -> String {
        self.url.replace("http://", "--allow-host ")
    }
}

fn empty() -> Project {
    Project::new(&Value::Null)
}

fn first_row(project: &Project, sources: &str) -> Value {
    run(project, &format!("inspect {sources} --format json")).exits(0).json()["tools"][0].take()
}

#[track_caller]
fn assert_blocked(row: &Value, why: &str) {
    assert!(row["status"] == "blocked" && row["reasons"].to_string().contains(why), "{row}");
}

fn referring_to(target: &str) -> Value {
    single("POST /a", body("application/json", json!({"$ref": target})))
}

fn holding(target: &str) -> Value {
    json!({"type": "object", "properties": {"inner": {"$ref": target}}})
}

fn lock(project: &Project) -> Value {
    serde_json::from_str(&project.read("refs.lock")).unwrap()
}

fn pinned_file(content: &str) -> String {
    format!("refs.lock.files/{}", Digest::of(content).short(64))
}
