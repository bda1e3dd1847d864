//! The engine as a gateway's bus uses it.

use std::ops::Range;

use kenning_wire::message::ResumeToken;
use serde::{Deserialize, Serialize};

use super::{Claim, Clients, Order, RelayedCommand, RelayedInput, Server};
use crate::authority::{Authority, Mirror, Spaces};
use crate::base::error::{RealmError, SchemaError, SessionError};
use crate::base::{Entity, Session};
use crate::delta::{CountKey, Topic};
use crate::interest::Viewpoint;
use crate::schema::Schema;
use crate::session::{Admission, Closing, Greeting, GroupRequest, ReceivedCommand, Replicator, Steer};
use crate::store::Scope;

/// A [`Mirror`] that the bus writes, and a replicator that is fed its deltas.
///
/// The transport is lent the two as a [`Server`]. Only this type can make such a server, or reach into it.
#[derive(Debug)]
pub struct GatewayEngine(Server);

impl GatewayEngine {
    /// With the schema's realms, an empty mirror and no topic ready.
    pub fn new(schema: &Schema) -> Result<Self, SchemaError> {
        Server::assemble(schema, Scope::Mirror, |rules| Clients::Here(Replicator::new(rules, true).into())).map(Self)
    }

    /// What the transport and tools see.
    #[inline]
    pub fn server(&self) -> &Server {
        &self.0
    }

    /// For clients' links, for what they say, and for the tick.
    #[inline]
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.0
    }

    /// Has a new one take the place of one with other declarations. Every link is dropped, and the sessions are left to their
    /// workers until they resume.
    pub fn succeed(&mut self, Self(mut old): Self) {
        if let Some((new, old)) = self.0.clients.replicator_mut().zip(old.clients.replicator_mut()) {
            new.succeed(old);
        }
        self.0.authority.skip_to(old.last_tick());
        let Server { pool, level, first_tick_at, now, all_tick_times, .. } = &mut self.0;
        (*pool, *level, *first_tick_at, *now, *all_tick_times) =
            (old.pool, old.level, old.first_tick_at, old.now, old.all_tick_times);
    }

    /// Takes a later number for the last tick, unless a client may know of the present one.
    pub fn skip_to(&mut self, tick: u64) {
        if self.0.clients.get().roster().len() == 0 && self.0.authority.watched_realms() == 0 {
            self.0.authority.skip_to(tick);
            self.0
                .clients
                .replicator_mut()
                .into_iter()
                .for_each(|replicator| replicator.skip_to(self.0.authority.tick()));
        }
    }

    /// To write what the workers send.
    #[inline]
    pub fn mirror(&mut self) -> Mirror<'_> {
        Mirror::of(&mut self.0.authority)
    }

    /// The realms that are open here.
    pub fn spaces(&self) -> Spaces<'_> {
        self.0.authority.spaces()
    }

    /// To read the mirror.
    #[inline]
    pub fn authority(&self) -> &Authority {
        &self.0.authority
    }

    /// Changes one worker's share of a count.
    pub fn add_count(&mut self, key: CountKey, change: i32) {
        let Server { authority, clients, .. } = &mut self.0;
        if let Some((replicator, realm)) = clients.replicator_mut().zip(authority.spaces().realm(key.space)) {
            replicator.add_count(realm.0, key, change, authority.source());
        }
    }
}

/// What the sessions need of the workers, and what of that has come.
impl GatewayEngine {
    /// Visits what a session needs now or may soon, apart from its groups and from what has been visited before.
    pub fn visit_wants(&mut self, session: Session, visit: impl FnMut(Topic)) {
        if let Some(replicator) = self.0.clients.replicator_mut() {
            replicator.visit_wants(session, self.0.authority.source(), visit);
        }
    }

    /// Has each topic that is still needed visited once more.
    pub fn forget_wants(&mut self) {
        self.0.clients.replicator_mut().into_iter().for_each(Replicator::forget_wants);
    }

    /// Each group that one more session holds since the last call, or one fewer.
    pub fn take_group_needs(&mut self) -> impl Iterator<Item = (Topic, bool)> {
        self.0.clients.replicator_mut().into_iter().flat_map(Replicator::take_group_needs)
    }

    /// Says of some topics whether all their content is in the mirror.
    pub fn set_ready(&mut self, changes: &[(Topic, bool)]) {
        self.0.clients.replicator_mut().into_iter().for_each(|replicator| replicator.set_ready(changes));
    }

    /// Whether a session was last told that its view is complete.
    pub fn is_complete(&self, session: Session) -> bool {
        self.0.clients.replicator().is_some_and(|replicator| replicator.is_complete(session))
    }
}

/// Standing between clients and the application, which is on the workers.
impl GatewayEngine {
    /// Whether a greeting's client is still there, and undecided.
    pub fn is_waiting(&self, greeting: &Greeting) -> bool {
        self.0.clients.get().is_deciding(greeting.link())
    }

    /// Turns a client away for any reason, the engine's included.
    pub fn turn_away(&mut self, greeting: &Greeting, closing: Closing) {
        self.0.clients.get_mut().reject(greeting.link(), closing);
    }

    /// A command as a worker is sent it.
    pub fn relayed(&self, command: &ReceivedCommand) -> RelayedCommand {
        RelayedCommand::new(command, &self.0.authority)
    }

    /// The inputs that have come since the last call, as a worker is sent them.
    pub fn take_inputs(&mut self) -> impl Iterator<Item = (Session, RelayedInput)> {
        let Server { authority, clients, .. } = &mut self.0;
        let inputs = clients.get_mut().roster_mut().inputs.drain();
        inputs.map(|input| (input.command.session(), RelayedInput::new(&input, authority)))
    }

    /// Turns a request away undecided, as a single server does when its application is behind.
    pub fn reject_as_busy(&mut self, request: GroupRequest) {
        if let Some(replicator) = self.0.clients.replicator_mut() {
            replicator.reject_as_busy(request);
        }
    }

    /// The entity that a session controls, whether or not it is here.
    pub fn controlled(&self, session: Session) -> Option<Entity> {
        self.0.clients.get().steering(session.0)?.controlled
    }

    /// Each session here that must give up an entity to a claim. Two that both have it as their first are left alone,
    /// since they go to its worker and meet there.
    pub fn rivals(&self, claim: &Claim) -> Vec<(Session, Entity)> {
        let rival = |&(entity, is_first): &(Entity, bool)| {
            let session = Session(self.0.clients.get().roster().controller(entity)?);
            (!is_first || self.controlled(session) != Some(entity)).then_some((session, entity))
        };
        claim.entities.iter().filter_map(rival).collect()
    }

    /// Makes a call that the application made on its worker. It does nothing to a session that has ended.
    pub fn obey(&mut self, session: Session, order: Order) -> Result<(), SessionError> {
        match order {
            Order::Steer(steer) => {
                let steer = steer.rename_realm(|space| self.spaces().realm(space));
                self.0.steer(session, &[steer.ok_or(RealmError::Unknown("a worker's".to_owned()))?])?;
            }
            Order::Refuse { sequence, code } => self.0.refuse_with(session, sequence, code)?,
            Order::Settled(sequence) => {
                self.0.clients.replicator_mut().into_iter().for_each(|it| it.settle_up_to(session, sequence));
            }
            Order::RefuseInput { .. } | Order::Applied(_) if !self.0.clients.get().roster().has(session.0) => {}
            Order::RefuseInput { number, code } => self.0.clients.get_mut().refuse_input(session.0, number, code),
            Order::Applied(input) => self.0.clients.get_mut().apply_input(session.0, input),
            Order::Close(closing) => self.0.dismiss(session, closing),
        }
        Ok(())
    }
}

/// All that a gateway needs to take up a session from another, which may have died. The session's worker keeps it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Restoration {
    /// As the application gave it.
    pub admission: Admission,
    /// Each that still stands, in order.
    pub steers: Vec<Steer<u64>>,
    /// By set.
    pub client_keys: Vec<Vec<u64>>,
    /// The last that came to the worker.
    pub last_command: u64,
    /// The last up to which all have their outcome.
    pub last_settled: u64,
    /// The recent commands that were not applied, with the codes.
    pub refusals: Vec<(Range<u64>, u32)>,
    /// Whether its client may have written commands in another realm than it is in.
    pub has_left_realm: bool,
}

/// Sessions that come back, to this gateway or from another.
impl GatewayEngine {
    /// The token that a greeting's Welcome will give, while it waits.
    pub fn next_token(&mut self, greeting: &Greeting) -> Option<ResumeToken> {
        Some(self.0.clients.replicator_mut()?.pending(greeting.link())?.0)
    }

    /// The token with which a client wants its session back, and the last tick that it applied.
    pub fn resumes(greeting: &Greeting) -> Option<(ResumeToken, u64)> {
        greeting.resumes
    }

    /// Gives such a client a session that is here. Says whether both were.
    pub fn resume(&mut self, greeting: &Greeting, session: Session) -> bool {
        self.0.clients.replicator_mut().is_some_and(|replicator| replicator.resume_greeted(greeting, session.0))
    }

    /// Gives it one that was on another gateway, unless the client has gone or this one is full.
    pub fn restore(&mut self, greeting: &Greeting, restoration: Restoration) -> Option<Session> {
        let Restoration { admission, steers, client_keys, last_command, last_settled, refusals, has_left_realm } =
            restoration;
        let (_, has_catalog) = self.0.clients.replicator_mut()?.pending(greeting.link())?;
        let session = self.0.admit(greeting, admission).ok().filter(|it| self.0.clients.get().roster().has(it.0))?;
        for steer in steers {
            // They outlast a profile with no Sphere and a realm that has closed, for which setting them is refused.
            if let Steer::Viewpoints(viewpoints) = steer {
                let here = viewpoints.into_iter().filter_map(|viewpoint| match viewpoint {
                    Viewpoint::At(space, point) => Some(Viewpoint::At(self.spaces().realm(space)?, point)),
                    Viewpoint::Follow(entity) => Some(Viewpoint::Follow(entity)),
                });
                self.0.apply_steer(session.0, &Steer::Viewpoints(here.collect()));
            } else {
                _ = self.obey(session, Order::Steer(steer));
            }
        }
        let replicator = self.0.clients.replicator_mut()?;
        replicator.take_up(session.0, has_catalog, last_command, has_left_realm);
        replicator.settle_up_to(session, last_settled);
        (0..=u8::MAX).zip(&client_keys).for_each(|(set, keys)| replicator.set_client_keys(session.0, set, keys));
        for (sequences, code) in refusals {
            let recent = sequences.start.max(last_command.saturating_sub(Restoration::RECENT))
                ..sequences.end.min(last_command + 1);
            recent.for_each(|sequence| replicator.repeat_refusal(session.0, sequence, code));
        }
        Some(session)
    }

    /// Each session whose client's own keys may have changed since the last call, with those by set.
    pub fn take_client_keys(&mut self) -> Vec<(Session, Vec<Vec<u64>>)> {
        let changed = self.0.clients.replicator_mut().map(Replicator::take_requesting).unwrap_or_default();
        let keys =
            |key| (0..self.0.rules.sets.len()).map(|set| self.0.clients.get().client_keys(key, set as u8)).collect();
        changed.into_iter().map(|key| (Session(key), keys(key))).collect()
    }

    /// Those that the application has given a session in one set.
    pub fn application_keys(&self, session: Session, set: &str) -> Vec<u64> {
        let set = self.0.rules.set_named(set).zip(self.0.clients.replicator());
        set.map(|(set, replicator)| replicator.application_keys(session.0, set)).unwrap_or_default()
    }

    /// The last that a session's client has acknowledged.
    pub fn applied_tick(&self, session: Session) -> u64 {
        self.0.clients.replicator().map_or(0, |replicator| replicator.applied_tick(session.0))
    }

    /// Whether a session's client has acknowledged the realm that it is in, and so has sent all that it wrote in the last.
    pub fn knows_its_realm(&self, session: Session) -> bool {
        self.0.clients.replicator().is_some_and(|replicator| replicator.knows_its_realm(session.0))
    }

    /// Whether a session has been resumed, and its client has yet to show that it has its new token.
    pub fn may_lack_token(&self, session: Session) -> bool {
        self.0.clients.replicator().is_some_and(|replicator| replicator.may_lack_token(session.0))
    }

    /// Drops a session's link with no Close, so that its client resumes. Says whether it had one.
    pub fn drop_link(&mut self, session: Session) -> bool {
        self.0.clients.replicator_mut().is_some_and(|replicator| replicator.drop_link_of(session.0))
    }
}

impl Restoration {
    /// How many commands a client can have unsettled.
    pub const RECENT: u64 = kenning_wire::message::MAX_UNSETTLED_COMMANDS as u64;
}
