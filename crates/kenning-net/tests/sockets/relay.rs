//! Stands between a client and a server, so that a test can cut the link.

use std::net::{SocketAddr, TcpListener};

use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::{JoinHandle, JoinSet};

pub struct Relay {
    listener: TcpListener,
    server: SocketAddr,
    task: Option<JoinHandle<()>>,
    runtime: Runtime,
}

impl Relay {
    pub fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
        let mut relay = Self { listener, server, task: None, runtime };
        relay.mend();
        relay
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.local_addr().unwrap()
    }

    /// Ends every link. New ones wait unanswered until it is mended.
    pub fn cut(&mut self) {
        let task = self.task.take().unwrap();
        task.abort();
        self.runtime.block_on(task).unwrap_err();
    }

    pub fn mend(&mut self) {
        let (listener, server) = (self.listener.try_clone().unwrap(), self.server);
        self.task = Some(self.runtime.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            let mut links = JoinSet::new();
            while let Ok((mut client, _)) = listener.accept().await {
                let mut server = TcpStream::connect(server).await.unwrap();
                links.spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
            }
        }));
    }
}
