//! What carries messages between nodes: in order, late, and not always.

use std::collections::{BTreeMap, HashMap, VecDeque};

use fastrand::Rng;
use kenning_mesh::{Address, Parcels};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    Worker(usize),
    Gateway(usize),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    /// The chance that a message is lost to one of its recipients.
    pub loss: f64,
    /// The chance that it is cut short, or has a byte changed.
    pub damage: f64,
    /// In ticks.
    pub longest_delay: u64,
}

/// Each message with the tick at which it arrives.
type Queue = VecDeque<(u64, Vec<u8>)>;

pub struct Broker {
    pub weather: Weather,
    /// Which of the next messages from one node to another are lost, from the lowest bit up.
    pub losses: u32,
    /// Nodes that can neither send nor receive.
    pub cut_off: Vec<Node>,
    /// Whether those still hear themselves, as when a cluster has split.
    pub is_split: bool,
    /// A node whose server has frozen. It hears nothing, and what it says is held until [`thaw`](Self::thaw).
    pub frozen: Option<Node>,
    held: Vec<(Node, Node, Vec<u8>)>,
    rng: Rng,
    /// By recipient, and then by sender.
    queues: HashMap<Node, BTreeMap<Node, Queue>>,
}

impl Broker {
    pub fn new(seed: u64) -> Self {
        let (weather, cut_off, frozen, held, queues) = Default::default();
        Self { weather, losses: 0, cut_off, is_split: false, frozen, held, rng: Rng::with_seed(seed), queues }
    }

    pub fn send(&mut self, from: Node, parcels: Parcels, tick: u64) {
        let delay = self.rng.u64(..=self.weather.longest_delay);
        for (address, message) in parcels {
            let recipients: Vec<_> = match address {
                Address::Worker(index) => vec![Node::Worker(index.into())],
                Address::Gateways(mask) => mask.slots().map(|slot| Node::Gateway(slot.into())).collect(),
            };
            for to in recipients {
                let is_lost = from != to && self.losses & 1 == 1;
                self.losses >>= u32::from(from != to);
                if is_lost
                    || self.rng.f64() < self.weather.loss
                    || self.cut_off.iter().any(|node| [from, to].contains(node)) && !(self.is_split && from == to)
                {
                    continue;
                }
                let message = self.damaged(message.to_vec());
                match self.frozen {
                    Some(node) if node == to => {}
                    Some(node) if node == from => self.held.push((from, to, message)),
                    _ => self.queues.entry(to).or_default().entry(from).or_default().push_back((tick + delay, message)),
                }
            }
        }
    }

    /// Passes on the first of what was held, among what its sender has since said through another server.
    pub fn thaw(&mut self) {
        let count = self.rng.usize(..=self.held.len().min(20));
        for (from, to, message) in self.held.drain(..count) {
            self.queues.entry(to).or_default().entry(from).or_default().push_back((0, message));
        }
    }

    fn damaged(&mut self, mut message: Vec<u8>) -> Vec<u8> {
        if self.rng.f64() < self.weather.damage {
            let at = self.rng.usize(..message.len());
            if self.rng.bool() { message.truncate(at) } else { message[at] ^= self.rng.u8(1..) }
        }
        message
    }

    pub fn deliver(&mut self, to: Node, tick: u64, mut receive: impl FnMut(&[u8])) {
        for queue in self.queues.entry(to).or_default().values_mut() {
            while let Some((_, message)) = queue.pop_front_if(|(due, _)| *due <= tick) {
                receive(&message);
            }
        }
    }
}
