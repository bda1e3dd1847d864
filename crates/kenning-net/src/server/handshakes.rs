//! Counting each address's connections that are not links yet. The engine's own limits begin only with a link, and one
//! address could otherwise take every place, or keep the server signing TLS handshakes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use super::accept::lock;

/// Clients choose the keys, so it has the standard hasher. The limit on connections bounds it.
#[derive(Clone, Default)]
pub struct Handshakes(Arc<Mutex<HashMap<IpAddr, usize>>>);

/// Counts until it is dropped.
pub struct Handshake(Handshakes, IpAddr);

impl Handshakes {
    /// `None` if the address has `most` already.
    pub fn begin(&self, address: IpAddr, most: usize) -> Option<Handshake> {
        let mut counts = lock(&self.0);
        let count = counts.get(&address).map_or(1, |count| count + 1);
        (count <= most).then(|| counts.insert(address, count)).map(|_| Handshake(self.clone(), address))
    }
}

impl Drop for Handshake {
    fn drop(&mut self) {
        match lock(&self.0.0).entry(self.1) {
            Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
            Entry::Occupied(count) => _ = count.remove(),
            Entry::Vacant(_) => {}
        }
    }
}
