//! Stands between a client and a server, so that a test can cut the link or make it slow.

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use quinn::{Connection, Endpoint, RecvStream, SendStream};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep_until};

use crate::authority;
use crate::game::Transport;

enum Listener {
    Tcp(TcpListener),
    /// It ends QUIC and starts it anew, as the other does TCP, so that both ends learn of a cut at once.
    Quic(Endpoint),
}

pub struct Relay {
    listener: Listener,
    server: SocketAddr,
    /// Each way.
    delay: Duration,
    task: Option<JoinHandle<()>>,
    runtime: Runtime,
}

impl Relay {
    pub fn to(transport: Transport, server: SocketAddr) -> Self {
        Self::delaying(transport, server, Duration::ZERO)
    }

    pub fn delaying(transport: Transport, server: SocketAddr, delay: Duration) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = if transport == Transport::WebTransport {
            let _context = runtime.enter();
            Listener::Quic(authority::quic_endpoint())
        } else {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            listener.set_nonblocking(true).unwrap();
            Listener::Tcp(listener)
        };
        let mut relay = Self { listener, server, delay, task: None, runtime };
        relay.mend();
        relay
    }

    pub fn address(&self) -> SocketAddr {
        match &self.listener {
            Listener::Tcp(listener) => listener.local_addr().unwrap(),
            Listener::Quic(endpoint) => endpoint.local_addr().unwrap(),
        }
    }

    /// Ends every link. New ones wait unanswered until it is mended.
    pub fn cut(&mut self) {
        let task = self.task.take().unwrap();
        task.abort();
        self.runtime.block_on(task).unwrap_err();
    }

    pub fn mend(&mut self) {
        let (server, delay) = (self.server, self.delay);
        self.task = Some(match &self.listener {
            Listener::Tcp(listener) => self.runtime.spawn(relay_tcp(listener.try_clone().unwrap(), server, delay)),
            Listener::Quic(endpoint) => self.runtime.spawn(relay_quic(endpoint.clone(), server, delay)),
        });
    }
}

async fn copy(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, delay: Duration) {
    let (sender, mut waiting) = mpsc::channel(1024);
    let read = async move {
        let mut bytes = [0; 4096];
        while let Ok(count @ 1..) = from.read(&mut bytes).await {
            _ = sender.send((Instant::now() + delay, bytes[..count].to_vec())).await;
        }
    };
    let write = async move {
        while let Some((due, bytes)) = waiting.recv().await {
            sleep_until(due).await;
            to.write_all(&bytes).await?;
        }
        to.shutdown().await
    };
    _ = tokio::join!(read, write);
}

async fn relay_tcp(listener: TcpListener, server: SocketAddr, delay: Duration) {
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    let mut links = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        let server = TcpStream::connect(server).await.unwrap();
        let [near, far] = [client, server].map(|stream| {
            stream.set_nodelay(true).unwrap();
            stream.into_split()
        });
        links.spawn(copy(near.0, far.1, delay));
        links.spawn(copy(far.0, near.1, delay));
    }
}

async fn relay_quic(endpoint: Endpoint, server: SocketAddr, delay: Duration) {
    let mut links = JoinSet::new();
    while let Some(incoming) = endpoint.accept().await {
        let server = endpoint.connect(server, "127.0.0.1").unwrap();
        links.spawn(async move { relay_streams(incoming.await?, server.await?, delay).await });
    }
}

async fn relay_streams(client: Connection, server: Connection, delay: Duration) -> Result<(), quinn::ConnectionError> {
    let mut copies = JoinSet::new();
    let mut copy = |from: RecvStream, to: SendStream| _ = copies.spawn(copy(from, to, delay));
    copy(client.accept_uni().await?, server.open_uni().await?);
    copy(server.accept_uni().await?, client.open_uni().await?);
    loop {
        let (near, far) = (client.accept_bi().await?, server.open_bi().await?);
        copy(near.1, far.0);
        copy(far.1, near.0);
    }
}
