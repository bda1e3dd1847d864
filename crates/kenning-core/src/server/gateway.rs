//! The engine as a gateway's bus uses it.

use super::{Claim, Clients, Order, RelayedCommand, RelayedInput, Server};
use crate::authority::{Mirror, Spaces};
use crate::base::error::{RealmError, SchemaError, SessionError};
use crate::base::{Entity, Session};
use crate::delta::{CountKey, Topic};
use crate::schema::Schema;
use crate::session::{Closing, Greeting, GroupRequest, ReceivedCommand, Replicator};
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

    /// To write what the workers send.
    #[inline]
    pub fn mirror(&mut self) -> Mirror<'_> {
        Mirror::of(&mut self.0.authority)
    }

    /// The realms that are open here.
    pub fn spaces(&self) -> Spaces<'_> {
        self.0.authority.spaces()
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
    /// Visits what a session needs now or may soon, apart from its groups.
    pub fn visit_wants(&self, session: Session, visit: impl FnMut(Topic)) {
        if let Some(replicator) = self.0.clients.replicator() {
            replicator.visit_wants(session, self.0.authority.source(), visit);
        }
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
