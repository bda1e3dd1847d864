//! A link on which a test writes the bytes itself.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use kenning_wire::codes::CloseReason;
use kenning_wire::message::{ClientMessage, Hello, ResumeToken, ServerMessage};
use kenning_wire::stream::{MAX_SERVER_BODY, Reassembly};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use crate::running::PATIENCE;

pub fn encode(message: &ClientMessage<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.put(&mut bytes);
    bytes
}

pub fn hello(token: &str, resume_token: Option<ResumeToken>) -> Vec<u8> {
    encode(&ClientMessage::Hello(Hello { kind: "guest", token: token.as_bytes(), resume_token, ..Hello::default() }))
}

enum Socket {
    Tcp(TcpStream),
    Web(Box<WebSocket<TcpStream>>),
}

pub struct Raw {
    socket: Socket,
    reassembly: Reassembly,
    bodies: VecDeque<Vec<u8>>,
}

impl Raw {
    pub fn connect(url: &str) -> Self {
        let (scheme, address) = url.split_once("://").unwrap();
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        let socket = match scheme {
            "tcp" => Socket::Tcp(stream),
            _ => Socket::Web(Box::new(tungstenite::client(url, stream).unwrap().0)),
        };
        Self { socket, reassembly: Reassembly::default(), bodies: VecDeque::new() }
    }

    /// The server may have hung up, and what it said first is for reading to find.
    pub fn send(&mut self, bytes: &[u8]) -> &mut Self {
        match &mut self.socket {
            Socket::Tcp(stream) => _ = stream.write_all(bytes),
            Socket::Web(socket) => _ = socket.send(Message::binary(bytes.to_vec())),
        }
        self
    }

    /// Whether it was resumed, and its new token.
    pub fn welcome(&mut self) -> (bool, ResumeToken) {
        match ServerMessage::decode(&self.next_body(PATIENCE).unwrap()).unwrap() {
            ServerMessage::Welcome(welcome) => (welcome.resumed, welcome.resume_token.unwrap()),
            other => panic!("{other:?} is no welcome"),
        }
    }

    /// Reads until a Close, or until the server has been quiet for `quiet`.
    pub fn close_within(&mut self, quiet: Duration) -> Option<CloseReason> {
        loop {
            if let ServerMessage::Close { reason, .. } = ServerMessage::decode(&self.next_body(quiet)?).unwrap() {
                return Some(reason);
            }
        }
    }

    pub fn close_reason(&mut self) -> CloseReason {
        self.close_within(PATIENCE).expect("it was never closed")
    }

    /// The reason, if the next message is a Close.
    pub fn refusal(&mut self) -> Option<CloseReason> {
        match ServerMessage::decode(&self.next_body(PATIENCE).expect("nothing came")).unwrap() {
            ServerMessage::Close { reason, .. } => Some(reason),
            _ => None,
        }
    }

    fn next_body(&mut self, timeout: Duration) -> Option<Vec<u8>> {
        while self.bodies.is_empty() {
            let bytes = match self.read(timeout) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => return None,
                bytes => bytes.unwrap(),
            };
            assert!(!bytes.is_empty(), "the server hung up without a reason");
            let mut input = &bytes[..];
            while let Some(body) = self.reassembly.next(&mut input, MAX_SERVER_BODY).unwrap() {
                self.bodies.push_back(body.to_vec());
            }
        }
        self.bodies.pop_front()
    }

    fn read(&mut self, timeout: Duration) -> std::io::Result<Vec<u8>> {
        match &mut self.socket {
            Socket::Tcp(stream) => {
                stream.set_read_timeout(Some(timeout))?;
                let mut bytes = [0; 4096];
                stream.read(&mut bytes).map(|count| bytes[..count].to_vec())
            }
            Socket::Web(socket) => {
                socket.get_ref().set_read_timeout(Some(timeout))?;
                match socket.read() {
                    Err(tungstenite::Error::Io(error)) => Err(error),
                    message => Ok(message.unwrap().into_data().into()),
                }
            }
        }
    }
}
