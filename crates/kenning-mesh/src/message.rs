//! What nodes say to each other, apart from the records in batches.

use std::net::IpAddr;
use std::ops::Range;

use kenning_core::mesh::{
    Claim, Closing, HandoverState, Order, RelayedCommand, RelayedEvent, RelayedInput, RelayedQuality, RelayedRoute,
    Restoration, SessionTransfer, WallChunk,
};
use kenning_core::{Admission, Ending, Entity, Topic};
use kenning_wire::codec::Decoded;
use kenning_wire::codes::CloseReason;
use kenning_wire::message::ResumeToken;
use serde::{Deserialize, Serialize};

use crate::Plan;
use crate::channel::Packet;
use crate::plan::Report;
use crate::worker::Grants;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// Of this tick of the worker's. Records follow it, to the end of the message.
    Batch(u64),
    Marker(Marker),
    Uplink(Uplink),
    Envelope(Envelope),
    /// From a node to itself, which shows that the broker is up.
    Echo,
}

/// A number of handovers, and the epoch of the worker at the other end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub epoch: u64,
    pub count: u64,
}

/// From one worker to another.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Envelope {
    /// The epoch that it takes the other to have.
    pub to_epoch: u64,
    /// The sender's last tick, the clock of its walls, and the version of its plan.
    pub tick: u64,
    pub wall_time: u64,
    pub plan: u64,
    /// How much of its mail it knows to have arrived. It will take none of that back.
    pub acknowledged: u64,
    /// The numbers of the mail that it gave up on when the other fell silent, and the end of the other's like range.
    pub revoked: Range<u64>,
    pub heard_revoked: u64,
    /// A higher one asks for all its ghosts afresh.
    pub ghost_snapshot: u64,
    /// For the worker that moves the borders.
    pub report: Option<Report>,
    /// Of [`PeerMessage`].
    pub packet: Packet,
}

/// How far a worker's handovers to one other have come, and that one's to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HandoverCounts {
    /// The other's.
    pub epoch: u64,
    pub sent: u64,
    /// How many of those are known to be adopted, or have been taken back.
    pub settled: u64,
    pub adopted: u64,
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
    pub dealings: Vec<HandoverCounts>,
    /// The latest version of the plan that it has carried out, so that it has no entity in an area that it had before.
    pub plan: u64,
    /// Of [`WorkerMessage`]s, and how many there have been.
    pub notes: Packet,
    pub all_notes: u64,
    /// How many reliable events it has emitted.
    pub events: u64,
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
    /// Now and then, if workers have ghosts, the tick of each that it showed.
    pub all_shown: Vec<Option<u64>>,
    /// The version that it has.
    pub plan: u64,
    /// A higher one asks for a fresh snapshot.
    pub snapshot: u64,
    pub subscription: Fingerprint,
    pub change: Option<Change>,
    /// Of [`GatewayMessage`]s.
    pub letters: Packet,
    /// Once a second. The next makes good any that are lost.
    pub qualities: Vec<Measure>,
}

/// A guest, its link, and the gateway's last tick that its client has acknowledged.
pub(crate) type Measure = (u64, RelayedQuality, u64);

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
pub(crate) enum GatewayMessage {
    Greeting {
        guest: u64,
        kind: String,
        token: Vec<u8>,
        address: Option<IpAddr>,
        resume_token: ResumeToken,
        /// The gateway's last.
        tick: u64,
    },
    /// To every worker. A client wants the session that has this token, and is to be given the next.
    Seek {
        guest: u64,
        token: ResumeToken,
        next_token: ResumeToken,
        applied_tick: u64,
        /// The gateway's last.
        tick: u64,
    },
    /// To every worker, for a session that has moved here.
    Replay { guest: u64, session: SessionId, since: Bookmark, grants: Grants },
    /// By this tick of its own, the gateway had routed so many of the worker's reliable events. The epoch is its own, or
    /// the one that it had before it took up newer declarations.
    Routed { epoch: u64, tick: u64, events: u64 },
    /// A guest's news is numbered from 1, so that each is taken once, by whichever worker has its session then.
    SessionEvent { guest: u64, number: u64, news: SessionEvent },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum SessionEvent {
    Command(RelayedCommand),
    Input(RelayedInput),
    Request {
        id: u64,
        set: String,
        key: u64,
    },
    Realm(Option<u64>),
    /// Its client has acknowledged that one.
    RealmKnown,
    RealmClosed(u64),
    /// The client's own keys took a list for this set past the limit.
    KeysRefused {
        set: String,
        refused: Vec<u64>,
        kept: Vec<u64>,
    },
    /// Those that the client has asked for, by set.
    Keys(Vec<Vec<u64>>),
    Detached,
    Resumed,
    /// The client has shown that it has the token of its latest Welcome.
    HasToken,
    /// The gateway no longer has the session, which can resume on any.
    Abandoned,
    /// What the session controls is on this worker.
    GoTo(u16),
    /// Another worker has given away this entity, which the session controlled.
    Deprived(Entity),
    Left,
    Lost,
    Closed(u32),
}

impl SessionEvent {
    pub fn of_ending(ending: Ending) -> Self {
        match ending {
            Ending::Left => Self::Left,
            Ending::Closed(reason) => Self::Closed(reason.code()),
            _ => Self::Lost,
        }
    }

    /// Whether it is the last about its guest.
    pub fn is_last(&self) -> bool {
        matches!(self, Self::Abandoned) || self.ending().is_some()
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

impl RealmListing {
    pub fn realm(&self) -> Decoded<kenning_core::Realm> {
        serde_json::from_str(&self.declaration).map_err(|_| kenning_wire::codec::Malformed("a realm cannot be read"))
    }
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
pub(crate) enum WorkerMessage {
    /// The first on a link.
    Realms(Vec<RealmListing>),
    Plan(Plan),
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
    /// The answer to a [`GatewayMessage::Seek`].
    Found {
        guest: u64,
        finding: Finding,
    },
    /// The reliable events that a session may have missed. It is `None` if some are no longer kept.
    Replayed {
        guest: u64,
        events: Option<Vec<(Audience, RelayedEvent)>>,
    },
    /// `hop` counts the session's moves between workers, so that a gateway can put their words in order.
    Guest {
        guest: u64,
        hop: u64,
        word: SessionOrder,
    },
}

/// Whom an event that a session may have missed was for.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Audience {
    Many(RelayedRoute),
    /// The session alone, before it came to this gateway. It had been sent so many such before.
    Earlier(u64),
    /// The session alone, in this hop.
    Hop(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Finding {
    Unknown,
    /// The session is between two workers.
    Later,
    /// The application has kicked it.
    Kicked(Closing),
    /// It is on the gateway that asks, as this guest.
    Here(u64),
    /// It is that gateway's from now on.
    Moved {
        session: SessionId,
        since: Bookmark,
        grants: Grants,
        restoration: Box<Restoration>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum SessionOrder {
    /// The first of a hop, with the last news that was taken.
    Arrived(u64),
    /// The same, from a worker that has taken the session back. The hops between are void.
    Returned(u64),
    Order(Order),
    Event(RelayedEvent),
    Took(u64),
    /// The last of a hop.
    LeftFor(u16),
}

/// From one worker to another, once and in order.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum PeerMessage {
    Plan(Plan),
    Family(Family),
    /// Its game has given this session some entities.
    Claimed(SessionId, Claim),
    /// A tick's records of its ghosts. With `is_fresh` they are all that there are.
    Ghosts {
        tick: u64,
        is_fresh: bool,
        records: Vec<u8>,
    },
    /// The name and the declaration, in JSON, of the next type of message.
    MessageKind(String, String),
    /// Messages to an entity, each with the index of its type. With none, it only asks where that is.
    Messages {
        to: Entity,
        round: u64,
        batch: Vec<(u32, Vec<u8>)>,
    },
    /// How many of those the game has had, and where the entity is for the rest.
    Receipt {
        to: Entity,
        round: u64,
        taken: u32,
        whereabouts: Whereabouts,
    },
    /// What its game has just written.
    Walls(WallPatch),
    /// From one that is leaving: a realm that it has, and then its word on the walls there.
    Realm(RealmListing),
    Bequest(WallPatch),
}

/// Where a worker takes an entity to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Whereabouts {
    Here,
    /// It was with this worker lately, or on its way there.
    Near(u16),
    Despawned,
    Unknown,
}

/// What goes as one item, so that no worker ever has only some of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Family {
    pub realms: Vec<RealmListing>,
    /// Each comes after its parent.
    pub members: Vec<Handover>,
    /// Whether it is on its way back, from a worker that cannot have it.
    pub is_returned: bool,
}

/// An entity, a session or both.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Handover {
    /// A record of all the entity's state, and the rest of it.
    pub entity: Option<(Vec<u8>, HandoverState)>,
    pub session: Option<Box<(Dossier, SessionTransfer)>>,
    pub payload: Vec<u8>,
}

/// What every node knows a session by: its first gateway's slot and epoch, and its first guest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SessionId(pub u8, pub u64, pub u64);

/// A gateway's slot and epoch, and its tick up to which a client has all its reliable events.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Bookmark {
    pub gateway: (u8, u64),
    pub tick: u64,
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

/// What a session's worker keeps of it, so that it outlives its gateway.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dossier {
    pub id: SessionId,
    pub address: SessionAddress,
    /// While it is on no gateway, the ticks that it has left to resume in.
    pub patience: Option<u64>,
    /// Whether the application has been told that it has no link.
    pub is_detached: bool,
    pub token: ResumeToken,
    /// The one that it last resumed with, while its client may lack the next, and whether it then moved.
    pub spent: Option<(ResumeToken, bool)>,
    /// The worker's tick until which a gateway is taking it up with that token, which is of no use to another meanwhile.
    pub reserved_until: u64,
    pub bookmark: Bookmark,
    /// Its gateway's tick when it came there. Its client cannot have applied an earlier one.
    pub arrived: u64,
    pub grants: Grants,
    /// How many reliable events have been for it alone.
    pub events: u64,
    /// The space that its client was last known to be told of.
    pub told_realm: Option<u64>,
    /// Whether its client may not know that yet, or may have commands from the realm before.
    pub is_switching: bool,
    pub restoration: Restoration,
}
