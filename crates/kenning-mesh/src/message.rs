//! What nodes say to each other, apart from the records in batches.

use std::net::IpAddr;

use kenning_core::mesh::{
    Claim, Closing, Order, Past, RelayedCommand, RelayedEvent, RelayedInput, RelayedQuality, RelayedRoute,
    SessionTransfer, WallChunk,
};
use kenning_core::{Admission, Ending, Entity, Topic};
use kenning_wire::codec::Decoded;
use kenning_wire::codes::CloseReason;
use serde::{Deserialize, Serialize};

use crate::channel::Packet;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// Records follow it, to the end of the message.
    Batch,
    Marker(Marker),
    Uplink(Uplink),
    /// From one worker to another, with the epoch that it takes the other to have, and the clock of its walls.
    Mail {
        to_epoch: u64,
        wall_time: u64,
        packet: Packet,
    },
    /// From a node to itself, which shows that the broker is up.
    Echo,
}

/// A number of handovers, and the epoch of the worker at the other end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub epoch: u64,
    pub count: u64,
}

/// Ends a worker's tick, for one gateway.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Marker {
    /// The worker's.
    pub tick: u64,
    pub gateway_epoch: u64,
    /// Rises each time that the worker starts afresh with a gateway.
    pub link: u64,
    /// The snapshot that its batches build on, and how many markers there have been since that began.
    pub snapshot: u64,
    pub sequence: u64,
    pub batches: u32,
    /// The latest subscription whose content has all been sent.
    pub subscription: Option<u64>,
    pub wants_whole_subscription: bool,
    /// By worker.
    pub sent: Vec<Tally>,
    pub adopted: Vec<Tally>,
    /// Of [`Note`]s.
    pub notes: Packet,
    /// How many notes it takes to have every order that hides something from a session.
    pub secrets_due: u64,
    /// Each space whose walls the gateway may lack, with how many notes it takes to have them as of this tick.
    pub walls_due: Vec<(u64, u64)>,
}

/// From a gateway to a worker, in each tick.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Uplink {
    /// The worker's epoch and link as last heard, or zeros.
    pub link: (u64, u64),
    /// The gateway's last tick, and the worker's that it showed, once it has shown one.
    pub shown: Option<[u64; 2]>,
    /// A higher one asks for a fresh snapshot.
    pub snapshot: u64,
    pub subscription: Fingerprint,
    pub change: Option<Change>,
    /// Of [`Letter`]s.
    pub letters: Packet,
    /// By guest, once a second. The next makes good any that are lost.
    pub qualities: Vec<(u64, RelayedQuality)>,
}

/// Stands for a set of topics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub sequence: u64,
    count: u64,
    checksum: u64,
}

impl Fingerprint {
    /// Takes account of a topic that was added to the set, or removed.
    pub fn toggle(&mut self, topic: Topic, is_added: bool) {
        let mut buffer = [0; 32];
        let bytes = postcard::to_slice(&topic, &mut buffer).expect("a topic is at most 26 bytes");
        self.checksum ^= xxhash_rust::xxh3::xxh3_64(bytes);
        self.count = if is_added { self.count + 1 } else { self.count - 1 };
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Change {
    Journal { base: u64, entries: Vec<(Topic, bool)> },
    Whole(Vec<Topic>),
}

/// From a gateway to a worker. A *guest* is the gateway's number for a client.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Letter {
    Greeting {
        guest: u64,
        kind: String,
        token: Vec<u8>,
        address: Option<IpAddr>,
    },
    /// A guest's news is numbered from 1, so that each is taken once, by whichever worker has its session then.
    News {
        guest: u64,
        number: u64,
        news: News,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum News {
    Command(RelayedCommand),
    Input(RelayedInput),
    Request {
        id: u64,
        set: String,
        key: u64,
    },
    Realm(Option<u64>),
    RealmClosed(u64),
    /// The client's own keys took a list for this set past the limit.
    KeysRefused(String),
    Detached,
    Resumed,
    /// What the session controls is on this worker.
    GoTo(u16),
    /// Another worker has given away this entity, which the session controlled.
    Deprived(Entity),
    Left,
    Lost,
    Closed(u32),
}

impl News {
    pub fn of_ending(ending: Ending) -> Self {
        match ending {
            Ending::Left => Self::Left,
            Ending::Closed(reason) => Self::Closed(reason.code()),
            _ => Self::Lost,
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        match *self {
            Self::Left => Some(Ending::Left),
            Self::Lost => Some(Ending::Lost),
            Self::Closed(code) => Some(Ending::Closed(CloseReason::from_code(code))),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RealmListing {
    pub space: u64,
    pub name: String,
    /// In JSON, since its serde form leaves fields out.
    pub declaration: String,
}

/// Some of what a worker says of a realm's walls, by chunk.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WallPatch {
    pub space: u64,
    pub chunks: Vec<(u32, WallChunk)>,
}

impl WallPatch {
    pub fn check(&self) -> Decoded<()> {
        self.chunks.iter().try_for_each(|(index, chunk)| chunk.check(*index))
    }
}

/// From a worker to a gateway.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Note {
    /// The first on a link.
    Realms(Vec<RealmListing>),
    RealmOpened(RealmListing),
    RealmClosed(u64),
    /// All its walls in a space follow, in place of any earlier word of this worker's, and then each change to them.
    WallsBegin(u64),
    Walls(WallPatch),
    Admitted {
        guest: u64,
        admission: Admission,
    },
    Rejected {
        guest: u64,
        closing: Closing,
    },
    Answer {
        id: u64,
        code: u32,
    },
    /// The application is too far behind to be asked the request with this id.
    Busy(u64),
    Event(RelayedRoute, RelayedEvent),
    Claimed(Claim),
    /// `hop` counts the session's moves between workers, so that a gateway can put their words in order.
    Guest {
        guest: u64,
        hop: u64,
        word: Word,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Word {
    /// The first of a hop, with the last news that was taken.
    Arrived(u64),
    Order(Order),
    Event(RelayedEvent),
    Took(u64),
    /// The last of a hop.
    LeftFor(u16),
}

/// From one worker to another.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Mail {
    /// An entity and its descendants, each after its parent.
    Family(RealmListing, Vec<Handover>),
    /// Records of what was written to entities after they were handed over.
    Writes(Vec<u8>),
    /// With its payload.
    Session(SessionHandover, Vec<u8>),
    /// What its game has just written.
    Walls(WallPatch),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Handover {
    pub entity: Entity,
    /// A record of all its state.
    pub state: Vec<u8>,
    /// The one that it goes on by with no write, if it does.
    pub velocity: Option<[f64; 3]>,
    pub past: Past,
    pub census_key: Option<u64>,
    pub payload: Vec<u8>,
    pub moving_session: Option<SessionHandover>,
}

/// A session on its way to another worker.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SessionHandover {
    pub address: SessionAddress,
    pub transfer: SessionTransfer,
}

/// Where a worker's session is, and how far the two ends have come.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SessionAddress {
    pub slot: u8,
    pub gateway_epoch: u64,
    pub guest: u64,
    pub hop: u64,
    pub taken: u64,
}
