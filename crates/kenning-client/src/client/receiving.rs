//! Applying the server's messages.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::VERSION;
use kenning_wire::catalog;
use kenning_wire::codec::{Malformed, Reader, require};
use kenning_wire::datagram::{Header, Receipts};
use kenning_wire::frame::{FrameFormat, FrameHeader};
use kenning_wire::message::{Applied, ServerMessage, Welcome};

use super::{Client, State};
use crate::drawing::{Head, Paths, Recorder};
use crate::inbox::Arrival;
use crate::known_catalog::KnownCatalog;
use crate::session::Session;
use crate::store::{DatagramHead, FrameHead};
use crate::{ClientError, ClientEvent, DisconnectCause, Frame, Store};

const TICK_LIMIT: u64 = 1 << 53;
const BEFORE_WELCOME: Malformed = Malformed("a ping, a heartbeat, a base or a frame came before the welcome");

/// What lasts as long as a link.
#[derive(Default)]
pub struct Stream {
    /// Whether the client has taken its Welcome.
    pub is_accepted: bool,
    tick: u64,
    has_had_frame: bool,
    format: FrameFormat,
    max_frame_bytes: usize,
    parts: Vec<u8>,
    /// Not 0 between the first Part and the last.
    parts_wire_bytes: usize,
    /// The tick of the last frame or Ping and when it came, until that has been acknowledged.
    pub unacknowledged: Option<(u64, Duration)>,
    pub receipts: Receipts,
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
        if arrival.is_datagram {
            return self.apply_datagram(body, arrival.at).map(|()| None);
        }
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
            ServerMessage::Ping { tick, after_hitch, quality } => {
                let session = self.session.as_mut().ok_or(BEFORE_WELCOME)?;
                session.quality = quality.or(session.quality);
                quality.into_iter().for_each(|quality| session.clock.set_round_trip(quality.round_trip));
                match after_hitch {
                    true => session.clock.sample_after_hitch(tick, arrival.at),
                    false if self.stream.receipts.base != 0 => {}
                    false => session.clock.sample(tick, arrival.at),
                }
                self.stream.unacknowledged = Some((tick, arrival.at));
            }
            ServerMessage::Heartbeat { ticks } => {
                let tick = self.stream.tick + ticks;
                require(tick < TICK_LIMIT, "a heartbeat's tick is over 53 bits")?;
                self.session.as_mut().ok_or(BEFORE_WELCOME)?.clock.sample(tick, arrival.at);
                Self::change_paths(&mut self.store, self.timeline.as_deref_mut(), |_, _, paths| paths.hear(tick));
            }
            ServerMessage::Datagrams { base } => {
                let session = self.session.as_mut().ok_or(BEFORE_WELCOME)?;
                self.stream.receipts.base = base;
                self.store.forget_datagrams();
                self.timeline.iter_mut().for_each(|timeline| timeline.forget_datagrams());
                if base == 0 {
                    self.stream.unacknowledged.get_or_insert((self.stream.tick, arrival.at));
                    session.inputs.resend();
                }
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
        let Welcome { resumed, moved, tick, .. } = *welcome;
        require(resumed || !moved, "a session was moved and not resumed")?;
        if resumed {
            let new_catalog = moved.then(|| self.accept_catalog(welcome)).transpose()?;
            let session = self.session.as_mut().ok_or(Malformed("a session was resumed unasked"))?;
            session.resume(welcome, arrived)?;
            if let Some(catalog) = new_catalog {
                session.move_to(welcome, [self.store.catalog(), &catalog], &self.config, arrived, &mut self.events);
                let store = || Store::after_reset(catalog.clone(), &self.config);
                self.timeline.iter_mut().for_each(|timeline| timeline.move_session(store()));
                self.start_store(store());
            }
        } else {
            self.end_session();
            let catalog = self.accept_catalog(welcome)?;
            self.session = Some(Session::new(welcome, &catalog, &self.config, arrived));
            self.timeline.iter_mut().for_each(|it| it.start_session(Store::new(catalog.clone(), &self.config)));
            self.start_store(Store::new(catalog, &self.config));
        }
        self.stream =
            Stream { is_accepted: true, tick, max_frame_bytes: welcome.max_frame as usize, ..Stream::default() };
        self.backoff.reset();
        self.events.push_back(ClientEvent::Welcomed { resumed, moved });
        self.events.extend(moved.then_some(ClientEvent::Frame(Frame::MOVE_RESET)));
        Ok(())
    }

    fn start_store(&mut self, store: Store) {
        let paths = Paths::new(store.catalog().tick_hz, self.config.render_delay_ticks, self.config.has_timeline);
        self.store = store;
        self.store.set_paths(Some(paths.into()));
        self.sessions += 1;
    }

    fn accept_catalog(&mut self, welcome: &Welcome<'_>) -> Result<Arc<catalog::Catalog>, ClientError> {
        let hash = welcome.catalog_hash;
        if let Some(expected) = self.config.expected_hash.filter(|&expected| expected != hash) {
            return Err(ClientError::CatalogHash { expected, found: hash });
        }
        if !welcome.catalog.is_empty() {
            self.known_catalog = Some(KnownCatalog::from_server(hash, welcome.catalog)?);
        }
        let known = self.known_catalog.as_ref().filter(|known| known.hash == hash);
        let catalog =
            &known.ok_or(Malformed("the welcome leaves out a catalog that the client does not have"))?.decoded;
        for check in &self.config.checks {
            check(catalog)?;
        }
        Ok(catalog.clone())
    }

    fn apply_datagram(&mut self, datagram: &[u8], arrived: Duration) -> Result<(), ClientError> {
        let Some(session) = self.session.as_mut().filter(|_| self.state == State::Open) else { return Ok(()) };
        let reader = &mut Reader::new(datagram);
        let header = Header::read(reader)?;
        let Some(place) = self.stream.receipts.take(&header, arrived)? else { return Ok(()) };
        session.clock.sample(place.tick, arrived);
        let (frame, blocks) = (Frame { tick: place.tick, reset: false, bytes: datagram.len() }, reader.rest());
        self.notices.clear();
        Self::change_paths(&mut self.store, self.timeline.as_deref_mut(), |store, timeline, paths| {
            paths.hear(place.tick);
            let Header::Piece { id_bits, .. } = header else { return Ok(()) };
            let head = DatagramHead {
                frame,
                id_bits,
                frame_tick: place.frame_tick,
                before_gap: self.stream.receipts.before_gap,
            };
            let recorder = &mut if self.config.has_history { Recorder::Newest(paths) } else { Recorder::Off };
            store.apply_datagram(head, blocks, recorder, &mut self.notices)?;
            let limit = self.config.max_buffered_bytes;
            ClientError::check_limit(store.kept_bytes(), limit, "bytes of datagrams waiting for a frame")?;
            if let Some(timeline) = timeline {
                ClientError::check_limit(timeline.bytes() + blocks.len(), limit, "bytes waiting in the timeline")?;
                timeline.push(Head::Datagram(head), blocks, paths);
            }
            self.events.push_back(ClientEvent::Frame(frame));
            Ok::<_, ClientError>(())
        })?;
        self.notices.drain(..).for_each(|notice| session.take_notice(notice, self.now, &mut self.events));
        Ok(())
    }

    fn apply_frame(&mut self, body: &[u8], bytes: usize, arrived: Duration) -> Result<(), ClientError> {
        let session = self.session.as_mut().ok_or(BEFORE_WELCOME)?;
        let mut reader = Reader::new(body);
        let FrameHeader { reset: epoch, complete, step, format, records } =
            FrameHeader::read(&mut reader, self.stream.format)?;
        let (reset, tick) = (epoch.is_some(), self.stream.tick + u64::from(step));
        require(tick < TICK_LIMIT, "a frame's tick is over 53 bits")?;
        if self.stream.has_had_frame {
            let is_next = |epoch| epoch == session.applied.epoch.wrapping_add(1);
            require(epoch.is_none_or(is_next), "a reset has the wrong epoch")?;
        } else {
            require(reset, "a link's first frame is no reset")?;
        }

        let frame = Frame { tick, reset, bytes };
        let (records, opens_link) = (records.unwrap_or(reader.rest().len()), !self.stream.has_had_frame);
        let head = FrameHead { frame, complete, format, records, opens_link };
        let realm_before = self.store.realm().map(|realm| realm.id);
        self.notices.clear();
        Self::change_paths(&mut self.store, self.timeline.as_deref_mut(), |store, timeline, paths| {
            paths.hear(tick);
            let recorder = &mut if self.config.has_history { Recorder::Newest(paths) } else { Recorder::Off };
            store.apply(head, reader, recorder, &mut self.notices)?;
            let Some(timeline) = timeline else { return Ok(()) };
            let bytes = timeline.bytes() + reader.rest().len();
            ClientError::check_limit(bytes, self.config.max_buffered_bytes, "bytes waiting in the timeline")
                .map(|()| timeline.push(Head::Frame(head), reader.rest(), paths))
        })?;
        if realm_before.is_some() && realm_before != self.store.realm().map(|realm| realm.id) {
            session.footprint.forget();
        }

        (self.stream.tick, self.stream.has_had_frame, self.stream.format) = (tick, true, format);
        let receipts = &mut self.stream.receipts;
        if receipts.base == 0 {
            self.stream.unacknowledged = Some((tick, arrived));
        } else {
            (receipts.is_owed, receipts.base) = (true, if reset { tick } else { receipts.base });
        }
        session.applied = Applied { epoch: epoch.unwrap_or(session.applied.epoch), tick };
        // Beside datagrams, a frame that was sent again would look like jitter.
        if receipts.base == 0 || reset {
            session.clock.sample(tick, arrived);
        }
        if reset {
            session.clock.start_view(self.store.view().every);
        }
        self.events.push_back(ClientEvent::Frame(frame));
        for notice in self.notices.drain(..) {
            session.take_notice(notice, self.now, &mut self.events);
        }
        Ok(())
    }
}
