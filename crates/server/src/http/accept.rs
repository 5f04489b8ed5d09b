//! Takes connections, up to a limit, until the server is told to stop.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;

use super::{Site, probes};
use crate::interrupted;

/// For a request's head, and so for an idle connection too. Balancers keep theirs for 60 seconds.
const HEAD_TIMEOUT: Duration = Duration::from_secs(65);
/// For a client that takes nothing of an answer, and so holds it and a connection.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// For answers that are still on their way once every sent write has ended.
const LAST_ANSWERS: Duration = Duration::from_secs(5);
const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 21\r\n\r\ntoo many connections\n";
const ALIVE: &[u8] = b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 3\r\n\r\nok\n";

pub(super) async fn run(
    listener: std::net::TcpListener,
    routes: Router,
    site: Arc<Site>,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, open) = (TcpListener::from_std(listener)?, GracefulShutdown::new());
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    tokio::spawn(site.live.clone().watch());
    let accepting = async {
        tracing::info!(url = format!("http://{}/mcp", site.bound), "listening");
        tokio::spawn(probes::try_dependencies(site.clone()));
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Most likely there is no file descriptor left, until a connection ends.
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let metrics = &site.telemetry.metrics;
            if open.count() >= site.live.last().team.connection_limit() {
                metrics.count_refusal("too_many_connections");
                tokio::spawn(turn_away(stream));
                continue;
            }
            let _ = stream.set_nodelay(true);
            let service = TowerToHyperService::new(routes.clone());
            let stream = impatient(stream, WRITE_TIMEOUT);
            let connection = open.watch(builder.serve_connection(stream, service));
            let gauge = metrics.connections.clone();
            gauge.inc();
            tokio::spawn(async move {
                let _ = connection.await;
                gauge.dec();
            });
        }
    };
    // The signal comes first, so that it is listened for by the time that the port is announced.
    tokio::select! {
        biased;
        () = interrupted() => (),
        () = accepting => (),
    }
    drop(listener);
    tracing::info!("stopping");
    site.stopping.cancel();
    site.live.stop_telling();
    let (runtime, closing) =
        (site.live.last().menu.runtime().clone(), tokio::spawn(open.shutdown()));
    runtime.settle().await;
    let _ = timeout(LAST_ANSWERS, closing).await;
    runtime.shut().await;
    tracing::info!("stopped");
    Ok(())
}

/// A write to it fails once no byte has been taken for `patience`.
fn impatient<S: AsyncWrite>(stream: S, patience: Duration) -> TokioIo<Pin<Box<TimeoutWriter<S>>>> {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    TokioIo::new(Box::pin(stream))
}

/// The request is read and dropped, or closing would reset the connection before the answer is seen.
async fn turn_away(mut stream: TcpStream) {
    let answer = async {
        let mut start = [0; 13];
        stream.read_exact(&mut start).await?;
        // A server that is only busy must not be taken for dead, and killed.
        stream.write_all(if start == *b"GET /healthz " { ALIVE } else { FULL }).await?;
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = timeout(Duration::from_secs(1), answer).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_client_that_takes_nothing_of_its_answer_loses_the_connection() {
        let (mut client, stream) = tokio::io::duplex(1024);
        client.write_all(b"GET / HTTP/1.1\r\nhost: here\r\n\r\n").await.unwrap();
        let service = TowerToHyperService::new(Router::new().fallback(async || "x".repeat(9000)));
        let stream = impatient(stream, Duration::from_millis(20));
        let error = http1::Builder::new().serve_connection(stream, service).await.unwrap_err();
        let cause = std::error::Error::source(&error).and_then(|it| it.downcast_ref::<io::Error>());
        assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::TimedOut));
    }
}
