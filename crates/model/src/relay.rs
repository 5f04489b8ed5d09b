//! Stands between the client library and an endpoint. The library reads a reply whole, however
//! long, and takes no transport of ours. So it posts here, on loopback, for the length of one
//! attempt, and never has the key, the endpoint's URL or an unbounded reply.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

/// A request's body, and where the body of its reply goes.
pub(crate) type Posted = (Bytes, oneshot::Sender<Vec<u8>>);

/// Closes its port and its connections when dropped.
pub(crate) struct Relay {
    pub(crate) url: String,
    posts: mpsc::Receiver<Posted>,
    _listening: JoinSet<()>,
}

impl Relay {
    pub(crate) async fn open() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        // Other processes can reach the port, and must not get to spend the key.
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let path = format!("/{:x}", u128::from_le_bytes(secret));
        let url = format!("http://{}{path}", listener.local_addr()?);
        let (sender, posts) = mpsc::channel(1);
        let mut listening = JoinSet::new();
        listening.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (path, sender) = (path.clone(), sender.clone());
                let service = service_fn(move |request: Request<Incoming>| {
                    answer((request.uri().path() == path).then_some(request), sender.clone())
                });
                connections
                    .spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(Self { url, posts, _listening: listening })
    }

    pub(crate) async fn posted(&mut self) -> Option<Posted> {
        self.posts.recv().await
    }
}

async fn answer(
    request: Option<Request<Incoming>>,
    posts: mpsc::Sender<Posted>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let reply = async move {
        let body = request?.into_body().collect().await.ok()?.to_bytes();
        let (sender, reply) = oneshot::channel();
        posts.send((body, sender)).await.ok()?;
        reply.await.ok()
    };
    let mut response = Response::new(Full::from(reply.await.unwrap_or_default()));
    let json = hyper::header::HeaderValue::from_static("application/json");
    response.headers_mut().insert("content-type", json);
    Ok(response)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_post_to_the_secret_path_is_passed_on() {
        let mut relay = Relay::open().await.unwrap();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let guess = client.post(format!("{}0", relay.url)).body("guess").send();
        let own = client.post(&relay.url).body("own").send();
        tokio::spawn(async { (guess.await, own.await) });
        assert_eq!(relay.posted().await.unwrap().0, "own");
    }
}
