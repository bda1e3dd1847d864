//! What a client tells its application.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::catalog::{Catalog, EventInfo, FieldInfo};
use kenning_wire::codec::{Decoded, Reader};
use kenning_wire::codes::{CloseReason, Denial, Refusal};
use kenning_wire::typed::Event;
use kenning_wire::value::{self, Value};
use smallvec::SmallVec;

use crate::{ClientError, NameOrIndex, Store, recode};

/// Something that happened, from [`Client::poll`](crate::Client::poll).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// The server let the client in, and the catalog is known.
    #[non_exhaustive]
    Welcomed {
        /// Whether this is the same session as before the link was lost.
        resumed: bool,
        /// Whether it was resumed on another server. The store is then empty, its catalog may be another, and ticks start
        /// afresh. An empty reset of tick 0 and 0 bytes comes next, here and on the timeline.
        moved: bool,
    },
    /// A frame was applied, and the store's lists now describe it. Its events and settlements come next.
    Frame(Frame),
    /// The server's application emitted an event.
    Event(ReceivedEvent),
    /// The server dropped best-effort events, because the client was behind.
    #[non_exhaustive]
    EventsLost {
        /// How many.
        count: u64,
    },
    /// A command's fate is known.
    #[non_exhaustive]
    CommandSettled {
        /// What sending it returned.
        sequence: u64,
        /// Its fate.
        outcome: CommandOutcome,
    },
    /// The fate of a subscription or an unsubscription is known.
    #[non_exhaustive]
    RequestSettled {
        /// What asking returned.
        sequence: u64,
        /// The set's index in the catalog.
        set: usize,
        /// The key, in two's complement if the set is signed.
        key: u64,
        /// Whether it was a subscription.
        subscribe: bool,
        /// Its fate.
        outcome: RequestOutcome,
    },
    /// The server turned a footprint away and kept the one before. After a refusal for rate, the latest is sent again.
    #[non_exhaustive]
    FootprintRefused {
        /// Why.
        reason: Refusal,
    },
    /// The server has begun to pass over inputs. It does not say so again until it has taken one.
    #[non_exhaustive]
    InputRefused {
        /// Why.
        reason: Refusal,
    },
    /// The session is over and the store is empty. Nothing is listed as having left.
    SessionEnded,
    /// The link ended or could not be opened. Send what [`take_outgoing`](crate::Client::take_outgoing) still has, then
    /// close it. If the session ended too, [`SessionEnded`](Self::SessionEnded) came just before.
    #[non_exhaustive]
    Disconnected {
        /// Why.
        cause: DisconnectCause,
        /// When to open another link, or `None` if the client has stopped.
        retry_at: Option<Duration>,
    },
}

/// A frame that was applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The server's tick.
    pub tick: u64,
    /// Whether it emptied the store first, with nothing listed as having left.
    pub reset: bool,
    /// Its size on the wire, with the length and type of each message that carried it.
    pub bytes: usize,
}

impl Frame {
    /// Tells the game that the store was emptied, when its session moves to another server.
    #[doc(hidden)]
    pub const MOVE_RESET: Self = Self { tick: 0, reset: true, bytes: 0 };
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CommandOutcome {
    /// The application took it.
    Applied,
    /// The server turned it away.
    Refused(Refusal),
    /// The session ended first, and it may or may not have arrived. Or the session moved to a server that could not take it.
    Dropped,
}

/// How a subscription or an unsubscription ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RequestOutcome {
    /// It took effect. For a subscription, the group's members are in the store.
    Applied,
    /// The server considered it and said no.
    Refused(Denial),
    /// The server would not consider it.
    Rejected(Refusal),
    /// The session ended first, and the next does not inherit it.
    Dropped,
}

/// Why a link ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum DisconnectCause {
    /// It could not be opened, for this reason.
    ConnectFailed(String),
    /// It ended with no word from the server.
    Lost,
    /// The server was silent for ten seconds.
    Silent,
    /// More arrived than may wait to be polled.
    Backlog,
    /// The server closed it.
    #[non_exhaustive]
    Closed {
        /// Why.
        reason: CloseReason,
        /// The application's code, for a rejection or a kick.
        code: u32,
        /// The server's own words, which may be empty.
        explanation: String,
    },
    /// The client gave up on the server.
    Failed(ClientError),
    /// The application called [`Client::close`](crate::Client::close).
    Left,
}

impl fmt::Display for DisconnectCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ConnectFailed(reason) => write!(f, "could not connect: {reason}"),
            Self::Lost => f.write_str("the link was lost"),
            Self::Silent => f.write_str("the server was silent for too long"),
            Self::Backlog => f.write_str("too much arrived without being polled"),
            Self::Closed { reason, code, explanation } => {
                write!(f, "the server closed the link: {reason}")?;
                if *code != 0 {
                    write!(f, " (code {code})")?;
                }
                if explanation.is_empty() { Ok(()) } else { write!(f, ": {explanation}") }
            }
            Self::Failed(error) => error.fmt(f),
            Self::Left => f.write_str("the client left"),
        }
    }
}

impl std::error::Error for DisconnectCause {}

/// An event from the server's application.
#[derive(Clone, PartialEq)]
pub struct ReceivedEvent {
    catalog: Arc<Catalog>,
    index: usize,
    // Checked but still encoded, since a `Value` can be sixty times the size of its bytes.
    fields: SmallVec<[u8; 40]>,
}

impl ReceivedEvent {
    pub(crate) fn read(reader: &mut Reader<'_>, catalog: &Arc<Catalog>) -> Decoded<Self> {
        let index = reader.index(catalog.events.len(), "the catalog has no such event")?;
        let rest = reader.rest();
        for field in &catalog.events[index].fields {
            value::skip(reader, &field.field_type)?;
        }
        Ok(Self { catalog: catalog.clone(), index, fields: reader.read_since(rest).into() })
    }

    /// The same event in the terms of a store's catalog, with a zero for each field that is new.
    #[doc(hidden)]
    pub fn for_store(&self, store: &Store) -> Option<Self> {
        let catalog = store.shared_catalog();
        let index = catalog.events.iter().position(|event| event.name == self.name())?;
        let zero = |field: &FieldInfo| Some(value::zero(&field.field_type));
        let fields = recode::fields(&self.fields, [&self.info().fields, &catalog.events[index].fields], zero)?;
        Some(Self { catalog, index, fields: fields.into() })
    }

    /// Its index in the catalog.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its entry in the catalog.
    pub fn info(&self) -> &EventInfo {
        &self.catalog.events[self.index]
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// The value of each field, in catalog order.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let mut reader = Reader::new(&self.fields);
        self.info().fields.iter().map_while(move |field| value::decode(&mut reader, &field.field_type).ok())
    }

    /// The value of one field, if it has such a field.
    pub fn value<'n>(&self, field: impl Into<NameOrIndex<'n>>) -> Option<Value> {
        self.values().nth(field.into().find_field(&self.info().fields)?)
    }

    /// The derived form, if it is an `E` whose types can hold its values. A field that the server lacks is `None` for an
    /// `Option`, and otherwise its zero. [`value`](Self::value) tells that from a real zero.
    pub fn get<E: Event>(&self) -> Option<E> {
        if self.name() != E::NAME {
            return None;
        }
        E::read_fields(&self.info().fields, &mut self.values().collect::<SmallVec<[_; 8]>>())
    }
}

impl fmt::Debug for ReceivedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut event = f.debug_struct(self.name());
        for (field, value) in self.info().fields.iter().zip(self.values()) {
            event.field(&field.name, &value);
        }
        event.finish()
    }
}
