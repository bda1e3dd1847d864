//! Choosing among a client's URLs.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::NetError;
use crate::endpoint::Endpoint;
use crate::race::race;
use crate::socket::Socket;

const MAX_URLS: usize = 8;
/// How long a URL is tried alone. It carries on after that, so a slow handshake can still win.
const HEAD_START: Duration = Duration::from_secs(3);

/// A link, with the index of its URL.
pub type Dialled = (usize, Box<dyn Socket + Sync>);

pub struct Dialler {
    endpoints: Arc<[Endpoint]>,
    /// The indices, as the next try goes through them.
    order: Vec<usize>,
}

impl Dialler {
    pub fn parse(urls: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, NetError> {
        let mut endpoints = Vec::new();
        for url in urls {
            if endpoints.len() == MAX_URLS {
                return Err(NetError::Url { url: url.as_ref().to_owned(), problem: "at most 8 URLs can be given" });
            }
            endpoints.push(Endpoint::parse(url.as_ref())?);
        }
        if endpoints.is_empty() {
            return Err(NetError::Url { url: String::new(), problem: "no URL was given" });
        }
        Ok(Self { order: (0..endpoints.len()).collect(), endpoints: endpoints.into() })
    }

    pub fn url(&self, index: usize) -> &str {
        self.endpoints[index].url()
    }

    /// A link that brings no Welcome has not worked. The next try goes round from the next URL, so that each has its turn.
    pub fn note_opened(&mut self, index: usize) {
        self.order = (index + 1..self.endpoints.len()).chain(0..=index).collect();
    }

    pub fn note_welcomed(&mut self, index: usize) {
        self.order.sort_by_key(|&other| (other != index, other));
    }

    /// Gives the first link to open. Each URL is started when a try fails, or the one before has had its head start.
    pub fn dial(&self) -> impl Future<Output = io::Result<Dialled>> + Send + use<> {
        let (endpoints, order) = (self.endpoints.clone(), self.order.clone());
        async move {
            race(order, HEAD_START, |&index| endpoints[index].clone().connect()).await.map_err(|mut failures| {
                if failures.len() == 1 {
                    return failures.remove(0).1;
                }
                let named = failures.iter().map(|(index, error)| format!("{}: {error}", endpoints[*index]));
                io::Error::other(named.collect::<Vec<_>>().join("; "))
            })
        }
    }
}
