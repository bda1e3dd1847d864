//! Applying the server's messages.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::VERSION;
use kenning_wire::catalog;
use kenning_wire::codec::{Malformed, Reader, require};
use kenning_wire::message::{Applied, FRAME, FRAME_COMPLETE, FRAME_RESET, ServerMessage, Welcome};

use super::{Client, KnownCatalog, State};
use crate::inbox::Arrival;
use crate::session::Session;
use crate::{ClientError, ClientEvent, DisconnectCause, Frame, Store};

const TICK_LIMIT: u64 = 1 << 53;
const BEFORE_WELCOME: Malformed = Malformed("a ping or a frame came before the welcome");

/// What lasts as long as a link.
#[derive(Default)]
pub struct Stream {
    tick: u64,
    has_had_frame: bool,
    max_frame_bytes: usize,
    parts: Vec<u8>,
    /// Not 0 between the first Part and the last.
    parts_wire_bytes: usize,
    pub owes_ack: bool,
}

impl Client {
    /// Applies one message or the link's end, and says whether there was one.
    pub(super) fn apply_next_message(&mut self) -> bool {
        // Lifted out so that the message can stay where it is while the rest of the client changes.
        let mut inbox = mem::take(&mut self.inbox);
        let outcome = match inbox.next() {
            Ok(Some((body, arrival))) => match self.apply_message(body, &arrival) {
                Ok(None) => Ok(true),
                Ok(Some(close)) => Err(close),
                Err(error) => Err(DisconnectCause::Failed(error)),
            },
            Ok(None) => Ok(false),
            Err(ending) => Err(ending),
        };
        self.inbox = inbox;
        outcome.unwrap_or_else(|cause| {
            self.disconnect(cause);
            true
        })
    }

    fn apply_message(&mut self, body: &[u8], arrival: &Arrival) -> Result<Option<DisconnectCause>, ClientError> {
        match ServerMessage::decode(body)? {
            ServerMessage::Welcome(welcome) => self.apply_welcome(&welcome, arrival.at)?,
            ServerMessage::ForeignWelcome { version } => {
                return Err(ClientError::Version { server: version, client: VERSION });
            }
            ServerMessage::Close { reason, code, explanation } => {
                return Ok(Some(DisconnectCause::Closed { reason, code, explanation: explanation.to_owned() }));
            }
            ServerMessage::Unknown(_) => {}
            _ if self.state != State::Open => return Err(BEFORE_WELCOME.into()),
            ServerMessage::Ping { tick } => {
                self.session.as_mut().ok_or(BEFORE_WELCOME)?.clock.sample(tick, arrival.at);
                self.stream.owes_ack = true;
            }
            ServerMessage::Part { last, piece } => {
                self.check_frame_size(self.stream.parts.len() + piece.len())?;
                self.stream.parts.extend_from_slice(piece);
                self.stream.parts_wire_bytes = self.stream.parts_wire_bytes.saturating_add(arrival.wire_bytes);
                if last {
                    // Such frames are rare and large, so their buffer is not kept.
                    let (body, bytes) =
                        (mem::take(&mut self.stream.parts), mem::take(&mut self.stream.parts_wire_bytes));
                    self.apply_frame(&body, bytes, arrival.at)?;
                }
            }
            ServerMessage::Frame(body) => {
                require(self.stream.parts_wire_bytes == 0, "a frame came between the parts of another")?;
                self.check_frame_size(body.len())?;
                self.apply_frame(body, arrival.wire_bytes, arrival.at)?;
            }
        }
        Ok(None)
    }

    fn check_frame_size(&self, bytes: usize) -> Result<(), ClientError> {
        require(bytes <= self.stream.max_frame_bytes, "a frame is larger than the welcome allows")?;
        ClientError::check_limit(bytes, self.config.max_frame_bytes, "bytes in a frame")
    }

    fn apply_welcome(&mut self, welcome: &Welcome<'_>, arrived: Duration) -> Result<(), ClientError> {
        require(self.state == State::Greeting, "a second welcome came on one link")?;
        // The server has a session from here on, so a refusal below is followed by a Goodbye.
        self.state = State::Open;
        if welcome.resumed {
            self.session.as_mut().ok_or(Malformed("a session was resumed unasked"))?.resume(welcome, arrived)?;
        } else {
            self.end_session();
            let catalog = self.accept_catalog(welcome)?;
            self.session = Some(Session::new(welcome, &catalog, arrived));
            self.store = Store::new(catalog, &self.config);
        }
        self.stream = Stream { tick: welcome.tick, max_frame_bytes: welcome.max_frame as usize, ..Stream::default() };
        self.backoff.reset();
        self.events.push_back(ClientEvent::Welcomed { resumed: welcome.resumed });
        Ok(())
    }

    fn accept_catalog(&mut self, welcome: &Welcome<'_>) -> Result<Arc<catalog::Catalog>, ClientError> {
        let hash = welcome.catalog_hash;
        if let Some(expected) = self.config.expected_hash.filter(|&expected| expected != hash) {
            return Err(ClientError::CatalogHash { expected, found: hash });
        }
        if !welcome.catalog.is_empty() {
            let decoded = Arc::new(catalog::decode(welcome.catalog)?);
            self.known_catalog = Some(KnownCatalog { hash, bytes: welcome.catalog.to_vec(), decoded });
        }
        let known = self.known_catalog.as_ref().filter(|known| known.hash == hash);
        let catalog =
            &known.ok_or(Malformed("the welcome leaves out a catalog that the client does not have"))?.decoded;
        for check in &self.config.checks {
            check(catalog)?;
        }
        Ok(catalog.clone())
    }

    fn apply_frame(&mut self, body: &[u8], bytes: usize, arrived: Duration) -> Result<(), ClientError> {
        let session = self.session.as_mut().ok_or(BEFORE_WELCOME)?;
        let mut reader = Reader::new(body);
        let (flags, epoch, step) = (reader.u8()?, reader.u8()?, reader.var32()?);
        let (reset, tick) = (flags & FRAME_RESET != 0, self.stream.tick + u64::from(step));
        require(flags & FRAME != 0, "parts make up something that is no frame")?;
        require(step != 0 && tick < TICK_LIMIT, "a frame's tick does not advance, or is over 53 bits")?;
        if self.stream.has_had_frame {
            require(epoch == session.applied.epoch.wrapping_add(reset.into()), "a frame has the wrong epoch")?;
        } else {
            require(reset, "a link's first frame is no reset")?;
        }

        let frame = Frame { tick, reset, bytes };
        let realm_before = self.store.realm().map(|realm| realm.id);
        self.notices.clear();
        self.store.apply(frame, flags & FRAME_COMPLETE != 0, reader, &mut self.notices)?;
        if realm_before.is_some() && realm_before != self.store.realm().map(|realm| realm.id) {
            session.footprint.forget();
        }

        (self.stream.tick, self.stream.has_had_frame, self.stream.owes_ack) = (tick, true, true);
        session.applied = Applied { epoch, tick };
        session.clock.sample(tick, arrived);
        self.events.push_back(ClientEvent::Frame(frame));
        for notice in self.notices.drain(..) {
            session.take_notice(notice, self.now, &mut self.events);
        }
        Ok(())
    }
}
