//! Stands between a client and a server, so that a test can cut the link.

use std::net::{SocketAddr, TcpListener};

use quinn::{Connection, Endpoint, RecvStream, SendStream};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::{JoinHandle, JoinSet};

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
    task: Option<JoinHandle<()>>,
    runtime: Runtime,
}

impl Relay {
    pub fn to(transport: Transport, server: SocketAddr) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = if transport == Transport::WebTransport {
            let _context = runtime.enter();
            Listener::Quic(authority::quic_endpoint())
        } else {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            listener.set_nonblocking(true).unwrap();
            Listener::Tcp(listener)
        };
        let mut relay = Self { listener, server, task: None, runtime };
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
        self.task = Some(match &self.listener {
            Listener::Tcp(listener) => self.runtime.spawn(relay_tcp(listener.try_clone().unwrap(), self.server)),
            Listener::Quic(endpoint) => self.runtime.spawn(relay_quic(endpoint.clone(), self.server)),
        });
    }
}

async fn relay_tcp(listener: TcpListener, server: SocketAddr) {
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    let mut links = JoinSet::new();
    while let Ok((mut client, _)) = listener.accept().await {
        let mut server = TcpStream::connect(server).await.unwrap();
        links.spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
    }
}

async fn relay_quic(endpoint: Endpoint, server: SocketAddr) {
    let mut links = JoinSet::new();
    while let Some(incoming) = endpoint.accept().await {
        let server = endpoint.connect(server, "127.0.0.1").unwrap();
        links.spawn(async move { relay_streams(incoming.await?, server.await?).await });
    }
}

async fn relay_streams(client: Connection, server: Connection) -> Result<(), quinn::ConnectionError> {
    let mut copies = JoinSet::new();
    let mut copy = |mut from: RecvStream, mut to: SendStream| {
        copies.spawn(async move { tokio::io::copy(&mut from, &mut to).await });
    };
    copy(client.accept_uni().await?, server.open_uni().await?);
    copy(server.accept_uni().await?, client.open_uni().await?);
    loop {
        let (near, far) = (client.accept_bi().await?, server.open_bi().await?);
        copy(near.1, far.0);
        copy(far.1, near.0);
    }
}
