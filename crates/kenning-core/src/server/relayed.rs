//! What goes between a worker's relay and the gateways, or another worker's.

use std::sync::Arc;
use std::time::Duration;

use kenning_wire::block::MAX_OWNED;
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::codes::Refusal;
use kenning_wire::input::AppliedInput;
use kenning_wire::message::LinkQuality;
use serde::{Deserialize, Serialize};

use crate::authority::Authority;
use crate::base::{Entity, Link, Session};
use crate::schema::Dialect;
use crate::schema::rules::Rules;
use crate::session::{Admission, Backlog, Closing, CommandFields, CommandHeader, QueuedInput, ReceivedCommand, Steer};

/// A call that a worker's application made about a session, for its gateway.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// With realms named by their space.
    Steer(Steer<u64>),
    /// A command was not applied.
    Refuse {
        /// The command's.
        sequence: u64,
        /// The reason.
        code: u32,
    },
    /// The commands up to this one have their outcome.
    Settled(u64),
    /// The inputs from one on are passed over.
    RefuseInput {
        /// That one's.
        number: u64,
        /// The reason.
        code: u32,
    },
    /// An input has been applied.
    Applied(AppliedInput),
    /// The session has ended.
    Close(Closing),
}

/// What the gateways are to be told, in order.
#[derive(Debug)]
pub enum Relayed {
    /// A greeting has become a session.
    Admitted(Link, Session, Admission),
    /// A greeting was turned away.
    Rejected(Link, Closing),
    /// A call about a session.
    Order(Session, Order),
    /// A session has been given entities, which one on another worker may have had.
    Claimed(Session, Claim),
    /// A session has ended, after so many of the tick's events.
    Closed(Session, Closing, usize),
}

/// The entities that one session has just been given control of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// Each with whether it is the session's first.
    pub(super) entities: Vec<(Entity, bool)>,
}

impl Claim {
    /// Each of them.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.entities.iter().map(|&(entity, _)| entity)
    }
}

/// A command on its way from a gateway to a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelayedCommand {
    header: CommandHeader,
    /// Its session's space.
    pub(super) realm: Option<u64>,
    fields: Vec<u8>,
}

impl RelayedCommand {
    /// `authority` is the sender's.
    pub(super) fn new(command: &ReceivedCommand, authority: &Authority) -> Self {
        let (header, fields) = (command.header(), command.encoded().to_vec());
        Self { header, realm: command.realm().and_then(|realm| authority.spaces().space(realm)), fields }
    }

    /// Its place among its session's commands, or an input's number.
    pub fn sequence(&self) -> u64 {
        self.header.sequence
    }

    /// `authority` is the receiver's. It gives `None` for one that only the sender's declarations can hold.
    pub(super) fn receive(
        &self,
        session: Session,
        rules: &Arc<Rules>,
        authority: &Authority,
        Sender { own_tick, dialect }: Sender<'_>,
    ) -> Decoded<Option<ReceivedCommand>> {
        let translated = dialect.map(|it| it.command(self.header.index, &mut Reader::new(&self.fields))).transpose()?;
        let (index, fields) = match &translated {
            None => (self.header.index, &self.fields),
            Some(None) => return Ok(None),
            Some(Some((index, fields))) => (*index, fields),
        };
        let fields = CommandFields::read(fields, rules.commands.get(index).ok_or(Malformed("an unknown command"))?)?;
        let header = CommandHeader { index, drawn_tick: own_tick(self.header.drawn_tick), ..self.header };
        let realm = self.realm.and_then(|it| authority.spaces().realm(it));
        Ok(Some(ReceivedCommand::new(session, realm, rules.clone(), header, fields)))
    }
}

/// How to read what another node has sent.
#[derive(Clone, Copy)]
pub struct Sender<'a> {
    /// Gives our tick for one of its own.
    pub own_tick: &'a dyn Fn(f64) -> f64,
    /// If it has other declarations.
    pub dialect: Option<&'a Dialect>,
}

/// An input on its way to a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelayedInput {
    pub(super) command: RelayedCommand,
    due: f32,
    refusal: Option<u32>,
}

/// As for a command.
impl RelayedInput {
    pub(super) fn new(input: &QueuedInput, authority: &Authority) -> Self {
        let command = RelayedCommand::new(&input.command, authority);
        Self { command, due: input.due as f32, refusal: input.refusal.map(Refusal::code) }
    }

    pub(super) fn receive(
        &self,
        session: Session,
        rules: &Arc<Rules>,
        authority: &Authority,
        sender: Sender<'_>,
    ) -> Decoded<Option<QueuedInput>> {
        require(self.due.is_finite(), "an input is due at no time")?;
        let (command, refusal) =
            (self.command.receive(session, rules, authority, sender)?, self.refusal.map(Refusal::from_code));
        Ok(command.map(|command| QueuedInput { command, due: self.due.into(), refusal }))
    }
}

/// A session's inputs, on their way to another worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RelayedBacklog {
    /// The sender's last.
    tick: u64,
    last: Option<RelayedCommand>,
    repeats: u32,
    queue: Vec<RelayedInput>,
    spread_ms: u16,
}

impl RelayedBacklog {
    pub fn new(Backlog { last, repeats, queue, spread }: Backlog, authority: &Authority) -> Self {
        Self {
            tick: authority.tick().0,
            last: last.map(|last| RelayedCommand::new(&last, authority)),
            repeats,
            queue: queue.iter().map(|input| RelayedInput::new(input, authority)).collect(),
            spread_ms: spread as u16,
        }
    }

    /// The two workers' last ticks are taken to be the same moment. An input that cannot be read is lost.
    pub fn receive(
        &self,
        session: Session,
        rules: &Arc<Rules>,
        authority: &Authority,
        dialect: Option<&Dialect>,
    ) -> Backlog {
        let sender = Sender { own_tick: &|theirs| theirs - self.tick as f64 + authority.tick().0 as f64, dialect };
        Backlog {
            last: self.last.as_ref().and_then(|last| last.receive(session, rules, authority, sender).ok()?),
            repeats: self.repeats,
            queue: self
                .queue
                .iter()
                .filter_map(|input| input.receive(session, rules, authority, sender).ok()?)
                .collect(),
            spread: self.spread_ms.into(),
        }
    }
}

/// The measure of a client's link, on its way from a gateway to a worker.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelayedQuality {
    round_trip_micros: u32,
    jitter_micros: u32,
    /// In 255ths.
    loss: u8,
}

impl From<LinkQuality> for RelayedQuality {
    fn from(quality: LinkQuality) -> Self {
        let micros = |time: Duration| u32::try_from(time.as_micros()).unwrap_or(u32::MAX);
        let loss = (quality.loss * f64::from(u8::MAX)).round() as u8;
        Self { round_trip_micros: micros(quality.round_trip), jitter_micros: micros(quality.jitter), loss }
    }
}

impl From<RelayedQuality> for LinkQuality {
    fn from(RelayedQuality { round_trip_micros, jitter_micros, loss }: RelayedQuality) -> Self {
        let [round_trip, jitter] = [round_trip_micros, jitter_micros].map(|it| Duration::from_micros(it.into()));
        Self::new(round_trip, jitter, f64::from(loss) / f64::from(u8::MAX))
    }
}

/// What a worker knows of a session, which goes along with the entity that it controls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionTransfer {
    pub(super) profile: Option<u16>,
    pub(super) controlled: Vec<Entity>,
    pub(super) followed: Option<Entity>,
    pub(super) realm: Option<u64>,
    pub(super) point: Option<[f64; 3]>,
    pub(super) last_settled: u64,
    pub(super) quality: Option<RelayedQuality>,
    pub(super) inputs: Option<Box<RelayedBacklog>>,
}

impl SessionTransfer {
    pub(super) fn check(&self) -> Decoded<()> {
        require(self.point.iter().flatten().all(|it| it.is_finite()), "a session is nowhere")?;
        let all = &self.controlled;
        require(all.len() <= MAX_OWNED, "a session controls over 64 entities")?;
        require((0..all.len()).all(|index| !all[..index].contains(&all[index])), "a session controls an entity twice")
    }
}
