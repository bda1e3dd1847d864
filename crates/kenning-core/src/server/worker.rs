//! The engine as a worker's bus uses it.

use std::net::IpAddr;
use std::time::Duration;

use kenning_wire::codec::Decoded;

use super::{Clients, Relay, Relayed, RelayedCommand, RelayedInput, RelayedQuality, Sender, Server, SessionTransfer};
use crate::authority::{Authority, Mirror, TickExport};
use crate::base::error::SchemaError;
use crate::base::{Entity, Link, Session};
use crate::delta::Region;
use crate::schema::{Dialect, Schema};
use crate::session::{Adopted, Decision, Ending, EntityMessage, GroupRequest, ServerEvent, Steer, Undelivered};
use crate::store::Scope;

/// An [`Authority`] whose deltas go on the bus, and a relay that stands in for its sessions.
///
/// The application is lent the two as a [`Server`]. Only this type can make such a server, or reach into it.
#[derive(Debug)]
pub struct WorkerEngine(Server);

impl WorkerEngine {
    /// `origin` is from 1 to below `ORIGINS`, and no other worker with live entities has had it.
    pub fn new(schema: &Schema, origin: u32) -> Result<Self, SchemaError> {
        Server::assemble(schema, Scope::Share(origin), |rules| Clients::Elsewhere(Relay::new(rules).into())).map(Self)
    }

    /// What the application sees.
    #[inline]
    pub fn server(&self) -> &Server {
        &self.0
    }

    /// What the application runs its game on.
    #[inline]
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.0
    }

    /// To read entities out.
    #[inline]
    pub fn authority(&self) -> &Authority {
        &self.0.authority
    }

    /// To write in what other workers send.
    #[inline]
    pub fn mirror(&mut self) -> Mirror<'_> {
        Mirror::of(&mut self.0.authority)
    }

    /// To hand entities over, and to adopt them.
    #[inline]
    pub fn authority_mut(&mut self) -> &mut Authority {
        &mut self.0.authority
    }

    /// Runs a tick, and swaps its delta and the calls about sessions for buffers that have been read.
    pub fn tick(&mut self, now: Duration, export: &mut TickExport, relayed: &mut Vec<Relayed>) {
        drop(self.0.tick(now));
        self.with_relay(|relay, _| relay.take_output(export, relayed));
    }

    /// There is a relay unless the application has put a server of its own in place of the one that it was lent. No
    /// gateway's client can be a session of that one, so nothing is done.
    fn with_relay<T>(&mut self, call: impl FnOnce(&mut Relay, &Authority) -> T) -> Option<T> {
        let Clients::Elsewhere(relay) = &mut self.0.clients else { return None };
        Some(call(relay, &self.0.authority))
    }
}

/// What gateways say of their clients.
impl WorkerEngine {
    /// Gives the application a greeting. Its decision will name this link.
    pub fn greet(&mut self, kind: String, token: Vec<u8>, address: Option<IpAddr>) -> Option<Link> {
        self.with_relay(|relay, _| relay.greet(kind, token, address))
    }

    /// Tells the application of something that happened at a gateway, and needs nothing more.
    pub fn notify(&mut self, event: ServerEvent) {
        self.0.clients.get_mut().roster_mut().push(event);
    }

    /// Tells the application that a gateway refused its list of keys.
    pub fn refuse_keys(&mut self, session: Session, set: String) {
        self.notify(ServerEvent::KeysRefused { session, set });
    }

    /// Gives the application a command, unless it is too far behind or has no such command.
    pub fn deliver(&mut self, session: Session, command: &RelayedCommand, sender: Sender<'_>) -> Decoded<()> {
        self.with_relay(|relay, authority| relay.deliver(session, command, authority, sender)).unwrap_or(Ok(()))
    }

    /// Buffers an input likewise.
    pub fn deliver_input(&mut self, session: Session, input: &RelayedInput, sender: Sender<'_>) -> Decoded<()> {
        self.with_relay(|relay, authority| relay.deliver_input(session, input, authority, sender)).unwrap_or(Ok(()))
    }

    /// Notes the slot of a session's gateway.
    pub fn note_gateway(&mut self, session: Session, slot: u8) {
        self.with_relay(|relay, _| relay.note_gateway(session, slot));
    }

    /// Notes, by worker, how many ticks later than a gateway we take in what that worker sends. Rewinding allows for it.
    pub fn note_lags(&mut self, slot: u8, lags: Vec<f64>) {
        self.with_relay(|relay, _| relay.lags.insert(slot, lags));
    }

    /// Asks the application about a group, unless it is too far behind. Its answer will be 0, or a code.
    pub fn ask(&mut self, session: Session, set: &str, key: u64) -> Option<Decision> {
        (!self.0.clients.get().roster().is_backlogged()).then(|| {
            let decision = Decision::default();
            self.notify(ServerEvent::GroupRequest(GroupRequest::new(session, set, key, decision.clone())));
            decision
        })
    }

    /// Notes the realm that a gateway has a session in, which only it knows when the session follows a far entity.
    pub fn note_realm(&mut self, session: Session, space: Option<u64>) {
        self.with_relay(|relay, authority| relay.note_realm(session, space, authority));
    }

    /// Notes what a gateway has measured of a session's link, or that there is no link.
    pub fn note_quality(&mut self, session: Session, quality: Option<RelayedQuality>) {
        self.with_relay(|relay, _| relay.note_quality(session, quality));
    }

    /// Takes an entity from a session, since another worker has given it away.
    pub fn deprive(&mut self, session: Session, entity: Entity) {
        if let Some(steering) = self.0.clients.get().steering(session.0) {
            let kept = steering.all_controlled().filter(|&it| it != entity).collect();
            self.0.apply_steer(session.0, &Steer::Control(kept));
        }
    }

    /// Ends a session that has ended at its gateway.
    pub fn end(&mut self, session: Session, ending: Ending) {
        self.with_relay(|relay, _| relay.end(session, ending));
    }
}

/// Where sessions are, and their handovers.
impl WorkerEngine {
    /// The session that goes with an entity, which is the first that it controls.
    pub fn controller(&self, entity: Entity) -> Option<Session> {
        self.any_controller(entity).filter(|&it| self.controlled(it) == Some(entity))
    }

    /// The session that controls an entity, as its first or not.
    pub fn any_controller(&self, entity: Entity) -> Option<Session> {
        self.0.clients.get().roster().controller(entity).map(Session)
    }

    /// The entity that a session controls, whether or not it is here.
    pub fn controlled(&self, session: Session) -> Option<Entity> {
        self.0.clients.get().steering(session.0)?.controlled
    }

    /// The region of a session's viewpoint.
    pub fn region_of(&self, session: Session) -> Option<Region> {
        let steering = self.0.clients.get().steering(session.0)?;
        let realm = self.0.store().realms().get(steering.realm?)?;
        self.authority().spaces().region_near(realm.space, realm.metric.fine(steering.point.unwrap_or_default()))
    }

    /// The index of a group set.
    pub fn set_named(&self, name: &str) -> Option<u8> {
        self.0.rules.set_named(name)
    }

    /// What puts another session where this one is.
    pub fn placing(&self, session: Session) -> Vec<Steer<u64>> {
        let Some(steering) = self.0.clients.get().steering(session.0) else { return Vec::new() };
        let space = steering.realm.and_then(|realm| Some(self.0.store().realms().get(realm)?.space));
        let place = space.zip(steering.point).map(|(space, point)| Steer::Place(space, point));
        [Steer::Enter(space)]
            .into_iter()
            .chain(place)
            .chain(steering.followed.map(|it| Steer::Follow(Some(it))))
            .collect()
    }

    /// Whether a worker with other declarations has a session's profile.
    pub fn fits(&self, session: Session, dialect: &Dialect) -> bool {
        self.0.clients.get().steering(session.0).and_then(|it| it.profile).is_none_or(|it| dialect.has_profile(it))
    }

    /// Whether the application has settled all of a session's commands, so that it can go.
    pub fn is_idle(&self, session: Session) -> bool {
        let roster = self.0.clients.get().roster();
        roster.has(session.0) && roster.unsettled(session.0) == 0
    }

    /// Removes a session that goes to another worker. The application is not told that it has ended.
    pub fn send_away(&mut self, session: Session) -> SessionTransfer {
        self.with_relay(|relay, authority| relay.send_away(session, authority)).flatten().unwrap_or_default()
    }

    /// Adds a session that has come from another worker.
    pub fn take_in(&mut self, transfer: &SessionTransfer, dialect: Option<&Dialect>) -> Decoded<Option<Session>> {
        transfer.check()?;
        Ok(self.with_relay(|relay, authority| relay.take_in(transfer, authority, dialect)))
    }

    /// Tells the application what has come from another worker.
    pub fn announce(&mut self, entity: Option<Entity>, session: Option<Session>, payload: Vec<u8>) {
        self.notify(ServerEvent::Adopted(Adopted { entity, session, payload }));
    }
}

/// Messages to entities. One of our own counts against the limit until it has been given to one of these.
impl WorkerEngine {
    /// Those that the application has sent.
    pub fn take_messages(&mut self) -> Vec<EntityMessage> {
        std::mem::take(&mut self.0.mailbox.sent)
    }

    /// Gives the application one of its own, whose entity is here.
    pub fn deliver_message(&mut self, message: EntityMessage) {
        self.0.deliver_message(message);
    }

    /// Notes that another worker's application has had one of ours, or else tells ours why not.
    pub fn settle_message(&mut self, message: EntityMessage, failure: Option<Undelivered>) {
        self.0.mailbox.bytes -= message.size();
        failure.into_iter().for_each(|why| self.notify(ServerEvent::Undelivered(message.clone(), why)));
    }

    /// Gives the application some of another worker's, if there is room for all. Says whether there was.
    pub fn accept_messages(&mut self, messages: Vec<EntityMessage>) -> bool {
        let bytes = messages.iter().map(EntityMessage::size).sum();
        // Ours may fill the mailbox while they wait for that worker, and its own for us.
        let has_room = self.0.has_room_for(bytes) || self.0.mailbox.waiting.is_empty();
        if has_room {
            self.0.mailbox.bytes += bytes;
            messages.into_iter().for_each(|message| self.0.deliver_message(message));
        }
        has_room
    }

    /// The ticket of each of those that has been polled since the last call, with whether its entity was still there.
    pub fn take_outcomes(&mut self) -> Vec<(u64, bool)> {
        std::mem::take(&mut self.0.mailbox.outcomes)
    }

    /// The entities that the application may write once it has polled: those with a message, and those of sessions that have ended.
    pub fn awaited(&self) -> impl Iterator<Item = Entity> {
        self.0.mailbox.waiting.keys().copied().chain(self.0.clients.get().roster().bereft())
    }
}
