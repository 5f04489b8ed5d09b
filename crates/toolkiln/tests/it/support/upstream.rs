use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// The path after the base, and the query.
    pub(crate) target: String,
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: Vec<u8>,
}

impl Request {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

#[derive(Clone)]
pub(crate) enum Reply {
    Whole {
        status: u16,
        headers: String,
        body: Vec<u8>,
    },
    /// Waits until this many requests have arrived in all, and then answers 200.
    After(usize),
    /// Says nothing until the client hangs up, which is recorded as the request `HANGUP`.
    Silence,
    HangUp,
    /// Answers with the request's own body and content type.
    Echo,
    Endless,
}

impl Reply {
    pub(crate) fn of(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::Whole {
            status,
            headers: format!("content-type: {content_type}\r\n"),
            body: body.into(),
        }
    }

    pub(crate) fn json(status: u16, body: impl ToString) -> Self {
        Self::of(status, "application/json", body.to_string())
    }

    pub(crate) fn with(mut self, header: &str) -> Self {
        if let Self::Whole { headers, .. } = &mut self {
            headers.extend([header, "\r\n"]);
        }
        self
    }
}

#[derive(Default)]
struct Log {
    requests: Mutex<Vec<Request>>,
    arrived: Condvar,
    count: AtomicUsize,
}

impl Log {
    fn record(&self, request: Request) {
        self.requests.lock().unwrap().push(request);
        self.arrived.notify_all();
    }

    fn wait_for(&self, count: usize) -> bool {
        let requests = self.requests.lock().unwrap();
        !self
            .arrived
            .wait_timeout_while(requests, Duration::from_secs(60), |requests| {
                requests.len() < count
            })
            .unwrap()
            .1
            .timed_out()
    }
}

/// An API on loopback that records requests and plays its replies in order, repeating the last.
pub(crate) struct Upstream {
    pub(crate) url: String,
    log: Arc<Log>,
}

impl Upstream {
    pub(crate) fn ok() -> Self {
        Self::new(vec![Reply::json(200, "{}")])
    }

    pub(crate) fn new(replies: Vec<Reply>) -> Self {
        Self::knowing_its_url(|_| replies)
    }

    pub(crate) fn knowing_its_url(replies: impl FnOnce(&str) -> Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let upstream = Self {
            url: format!("http://{}/base", listener.local_addr().unwrap()),
            log: Arc::default(),
        };
        let (log, replies) = (upstream.log.clone(), Arc::new(replies(&upstream.url)));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (log, replies) = (log.clone(), replies.clone());
                std::thread::spawn(move || answer(stream, &log, &replies));
            }
        });
        upstream
    }

    pub(crate) fn wait_for(&self, count: usize) {
        assert!(self.log.wait_for(count), "fewer than {count} requests came");
    }

    /// The requests since the last look.
    pub(crate) fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.requests.lock().unwrap())
    }
}

fn answer(mut stream: TcpStream, log: &Log, replies: &[Reply]) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let words: Vec<_> = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').collect();
    let headers = head[1..].iter().filter_map(|line| line.split_once(':'));
    let headers: HashMap<_, _> =
        headers.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let request = Request {
        method: words[0].into(),
        target: words[1].strip_prefix("/base").unwrap_or(words[1]).into(),
        headers,
        body,
    };
    let reply = &replies[log.count.fetch_add(1, Ordering::SeqCst).min(replies.len() - 1)];
    log.record(request.clone());
    match reply {
        Reply::Whole { status, headers, body } => {
            let head = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}content-length: {}\r\n\r\n",
                body.len()
            );
            stream.write_all(&[head.as_bytes(), body].concat())
        }
        Reply::After(count) => {
            log.wait_for(*count);
            stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
        }
        Reply::Silence => {
            let _ = reader.read(&mut [0]);
            log.record(Request { method: "HANGUP".into(), ..request });
            Ok(())
        }
        Reply::Echo => {
            let head = format!(
                "HTTP/1.1 200 OK\r\ncontent-type: {}\r\n\r\n",
                request.headers["content-type"]
            );
            stream.write_all(&[head.as_bytes(), &request.body].concat())
        }
        Reply::HangUp => Ok(()),
        Reply::Endless => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            (0..100_000).try_for_each(|_| stream.write_all(&[b'x'; 8192]))
        }
    }
}
