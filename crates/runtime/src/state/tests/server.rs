//! Ways to reach a test's server, among them a relay that can lose its answers.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redis::FromRedisValue;

use super::process::Server;
use crate::{State, Store};

pub(super) fn state_at(url: String) -> State {
    State::at(Some(&Store::Url(url.try_into().unwrap())), "unused".into()).unwrap()
}

impl Server {
    /// Another replica.
    pub(super) fn state(&self) -> State {
        state_at(self.url())
    }

    #[track_caller]
    pub(super) fn run<T: FromRedisValue>(&self, line: &str) -> T {
        let mut connection = redis::Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::Cmd::new().arg(line.split(' ').collect::<Vec<_>>()).query(&mut connection).unwrap()
    }

    /// A replica whose next commit after the flag is set reaches the store, and is never answered.
    pub(super) fn lossy_state(&self) -> (State, Arc<AtomicBool>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = state_at(format!("redis://{}", listener.local_addr().unwrap()));
        let (port, loses) = (self.port, Arc::new(AtomicBool::new(false)));
        let flag = loses.clone();
        std::thread::spawn(move || {
            for replica in listener.incoming().flatten() {
                let store = TcpStream::connect(("127.0.0.1", port)).unwrap();
                let (back, is_cut) = (store.try_clone().unwrap(), Arc::new(AtomicBool::new(false)));
                let (cut, flag) = (is_cut.clone(), flag.clone());
                relay(replica.try_clone().unwrap(), store, move |bytes| {
                    let commits =
                        bytes.ends_with(b"EXEC\r\n") && flag.swap(false, Ordering::SeqCst);
                    cut.fetch_or(commits, Ordering::SeqCst);
                    true
                });
                relay(back, replica, move |_| !is_cut.load(Ordering::SeqCst));
            }
        });
        (state, loses)
    }
}

fn relay(mut from: TcpStream, mut to: TcpStream, passes: impl Fn(&[u8]) -> bool + Send + 'static) {
    std::thread::spawn(move || {
        let mut bytes = vec![0; 65_536];
        while let Ok(count @ 1..) = from.read(&mut bytes) {
            if !passes(&bytes[..count]) || to.write_all(&bytes[..count]).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both)
    });
}
