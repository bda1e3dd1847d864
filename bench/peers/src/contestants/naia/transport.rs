//! Packets between naia's server and clients, in memory and without loss. The addresses are only labels.
//!
//! naia's own `transport_local` visits every connection for each packet, which would count against its time.

use std::collections::{HashMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result};
use naia_client::transport as client;
use naia_server::transport as server;
use naia_shared::IdentityToken;

const SERVER_ADDRESS: SocketAddr = address(u16::MAX);

const fn address(port: u16) -> SocketAddr {
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), port)
}

/// A queue of packets, each with its client's address. Clones share the queue.
#[derive(Clone, Default)]
struct Queue {
    packets: Arc<Mutex<VecDeque<Packet>>>,
    /// The last one taken, which naia borrows.
    taken: Vec<u8>,
}

type Packet = (SocketAddr, Vec<u8>);

impl Queue {
    fn push(&self, client: SocketAddr, payload: &[u8]) {
        lock(&self.packets).push_back((client, payload.to_vec()));
    }

    fn take(&mut self) -> Option<(SocketAddr, &[u8])> {
        let client;
        (client, self.taken) = lock(&self.packets).pop_front()?;
        Some((client, &self.taken))
    }
}

/// The tokens that the server has granted and clients have not yet collected.
#[derive(Clone, Default)]
struct Tokens(Arc<Mutex<HashMap<SocketAddr, IdentityToken>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("there is one thread, and a panic ends it")
}

#[derive(Clone, Default)]
struct ServerSocket {
    knocks: Queue,
    tokens: Tokens,
    incoming: Queue,
    outgoing: Queue,
}

pub struct Network {
    server: ServerSocket,
    /// By session.
    inboxes: Vec<Queue>,
}

impl Network {
    /// Gives the server's socket too.
    pub fn new() -> (Self, Box<dyn server::Socket>) {
        let server = ServerSocket::default();
        (Self { server: server.clone(), inboxes: Vec::new() }, Box::new(server))
    }

    /// The next session's socket.
    pub fn add_client(&mut self) -> Box<dyn client::Socket> {
        let (address, inbox) = (address(self.inboxes.len() as u16), Queue::default());
        self.inboxes.push(inbox.clone());
        Box::new(ClientSocket { address, inbox, server: self.server.clone() })
    }

    pub fn session_at(address: SocketAddr) -> usize {
        address.port().into()
    }

    /// Hands what the server has sent to the clients, and gives its size.
    pub fn deliver(&mut self) -> Result<usize> {
        let mut bytes = 0;
        while let Some((client, payload)) = self.server.outgoing.take() {
            bytes += payload.len();
            self.inboxes.get(Self::session_at(client)).context("a packet is for no client")?.push(client, payload);
        }
        Ok(bytes)
    }
}

impl server::Socket for ServerSocket {
    fn listen(self: Box<Self>) -> server::ListenResult {
        (Box::new(self.tokens), Box::new(self.knocks), Box::new(self.outgoing), Box::new(self.incoming))
    }
}

impl server::AuthReceiver for Queue {
    fn receive(&mut self) -> Result<Option<(SocketAddr, &[u8])>, server::RecvError> {
        Ok(self.take())
    }
}

impl server::AuthSender for Tokens {
    fn accept(&self, client: &SocketAddr, token: &IdentityToken) -> Result<(), server::SendError> {
        lock(&self.0).insert(*client, token.clone());
        Ok(())
    }

    fn reject(&self, client: &SocketAddr) -> Result<(), server::SendError> {
        lock(&self.0).remove(client);
        Ok(())
    }
}

impl server::PacketSender for Queue {
    fn send(&self, client: &SocketAddr, payload: &[u8]) -> Result<(), server::SendError> {
        self.push(*client, payload);
        Ok(())
    }
}

impl server::PacketReceiver for Queue {
    fn receive(&mut self) -> Result<Option<(SocketAddr, &[u8])>, server::RecvError> {
        Ok(self.take())
    }
}

#[derive(Clone)]
struct ClientSocket {
    address: SocketAddr,
    inbox: Queue,
    server: ServerSocket,
}

type ClientEnds = (Box<dyn client::IdentityReceiver>, Box<dyn client::PacketSender>, Box<dyn client::PacketReceiver>);

/// Headers belong to the HTTP request that a real socket connects with, and there is none here.
impl client::Socket for ClientSocket {
    fn connect(self: Box<Self>) -> ClientEnds {
        self.connect_with_auth(Vec::new())
    }

    fn connect_with_auth(self: Box<Self>, auth: Vec<u8>) -> ClientEnds {
        self.server.knocks.push(self.address, &auth);
        (self.clone(), self.clone(), self)
    }

    fn connect_with_auth_headers(self: Box<Self>, _: Vec<(String, String)>) -> ClientEnds {
        self.connect()
    }

    fn connect_with_auth_and_headers(self: Box<Self>, auth: Vec<u8>, _: Vec<(String, String)>) -> ClientEnds {
        self.connect_with_auth(auth)
    }
}

impl client::IdentityReceiver for ClientSocket {
    fn receive(&mut self) -> client::IdentityReceiverResult {
        let token = lock(&self.server.tokens.0).remove(&self.address);
        token.map_or(client::IdentityReceiverResult::Waiting, client::IdentityReceiverResult::Success)
    }
}

impl client::PacketSender for ClientSocket {
    fn send(&self, payload: &[u8]) -> Result<(), client::SendError> {
        self.server.incoming.push(self.address, payload);
        Ok(())
    }

    fn server_addr(&self) -> client::ServerAddr {
        client::ServerAddr::Found(SERVER_ADDRESS)
    }
}

impl client::PacketReceiver for ClientSocket {
    fn receive(&mut self) -> Result<Option<&[u8]>, client::RecvError> {
        Ok(self.inbox.take().map(|(_, payload)| payload))
    }

    fn server_addr(&self) -> client::ServerAddr {
        client::ServerAddr::Found(SERVER_ADDRESS)
    }
}
