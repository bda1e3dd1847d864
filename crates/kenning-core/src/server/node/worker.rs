//! A server whose sessions are on gateways. It keeps a stand-in for each, so that its application need not know.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use kenning_wire::block::subject;
use kenning_wire::codec::{Decoded, Malformed, Reader};
use kenning_wire::codes::Refusal;
use kenning_wire::value;

use super::{Audience, Command, Emission, Node, Order, Relayed, Seat, Written};
use crate::handles::{Entity, Link, RealmId, Session};
use crate::mesh::{Region, region_of};
use crate::publish::{Sighting, Target, for_each_guarded};
use crate::schema::Realm;
use crate::server::{Adopted, Ending, GroupRequest, ReceivedCommand, Server, ServerEvent};
use crate::session::{Notice, SessionState};

/// What a tick did. The buffers go back and forth, so that they are allocated once.
#[derive(Default)]
pub struct Exported {
    /// Each realm's space, with its name and declaration if it opened and not closed.
    pub realms: Vec<(u64, Option<(String, Realm)>)>,
    /// With the slot that each had.
    pub despawned: Vec<(u32, Entity)>,
    /// Each entity that was spawned or written.
    pub written: Vec<Written>,
    pub relayed: Vec<Relayed>,
    pub events: Vec<ExportedEvent>,
}

pub struct ExportedEvent {
    /// `None` if its realm has closed.
    pub to: Option<Result<Audience, Session>>,
    pub emission: Emission,
    pub is_reliable: bool,
}

impl Server {
    /// All that a worker's tick does for its sessions.
    pub(in crate::server) fn settle_stand_ins(&mut self) {
        for (key, session) in &mut self.sessions {
            session.locate(&self.world);
            session.view.realm = session.steering.realm;
            let owner = &mut session.owner;
            if std::mem::replace(&mut owner.told_applied, owner.last_applied) != owner.last_applied {
                let order = Relayed::Order(Session(key), Order::Applied(owner.last_applied));
                self.relayed.get_or_insert_default().push(order);
            }
        }
    }
}

impl Node {
    /// Takes what has happened up to the last tick.
    pub fn export(&mut self, exported: &mut Exported) {
        fn swap<T>(ours: &mut Vec<T>, theirs: &mut Vec<T>) {
            theirs.clear();
            std::mem::swap(ours, theirs);
        }
        let server = &mut self.server;
        let exports = server.world.exports.get_or_insert_default();
        swap(&mut exports.realms, &mut exported.realms);
        swap(&mut exports.despawned, &mut exported.despawned);
        swap(&mut exports.written, &mut exported.written);
        swap(server.relayed.get_or_insert_default(), &mut exported.relayed);
        exported.events.clear();
        let world = &server.world;
        let space = |realm| world.realms.get(realm).map(|realm| realm.space);
        let audience = |target| {
            Some(Ok(match target {
                Target::Everyone => Audience::Everyone,
                Target::Session(session) => return Some(Err(Session(session))),
                Target::Realm(realm) => Audience::Realm(space(realm)?),
                Target::Subtree(realm) => Audience::Subtree(space(realm)?),
                Target::Near(realm, at) => Audience::Near(space(realm)?, at),
                Target::Holders(subject) => {
                    let subject = &server.events.subjects[subject];
                    let sightings = [subject.sightings[0].clone(), Sighting::of(subject.entity, world)];
                    let mask = world.last_mask(subject.entity).unwrap_or(subject.mask);
                    Audience::Holders(subject.entity, mask, sightings.map(|it| it?.rename_realm(space)).into())
                }
                Target::Controller { entity, mask } => {
                    Audience::Controller(entity, world.last_mask(entity).unwrap_or(mask))
                }
            }))
        };
        for event in &server.events.emitted {
            let (block, mut masks) = (server.events.bytes[event.block.clone()].to_vec(), Vec::new());
            for_each_guarded(&block, &world.rules, |_, it| masks.extend(world.last_mask(it).map(|mask| (it, mask))));
            let (to, is_reliable) = (audience(event.target), event.notice == Notice::Reliable);
            exported.events.push(ExportedEvent { to, emission: Emission { block, masks }, is_reliable });
        }
        server.events.clear();
        server.world.forget_the_departed();
    }

    /// The region of a point in fine units, or the nearest one.
    pub fn region_near(&self, space: u64, at: [i32; 3]) -> Option<Region> {
        let metric = &self.server.world.realms[self.realm(space)?.0].metric;
        let cell = metric.cell_of(at);
        Some(Region { space, at: region_of([0, 1, 2].map(|axis| cell[axis].clamp(0, metric.last_cell[axis]))) })
    }

    /// The region of a session's viewpoint.
    pub fn region_of(&self, session: Session) -> Option<Region> {
        let steering = &self.server.sessions.get(session.0)?.steering;
        let realm = self.server.world.realms.get(steering.realm?)?;
        self.region_near(realm.space, realm.metric.fine(steering.point.unwrap_or_default()))
    }

    /// Tells the application that a gateway refused its list of keys.
    pub fn refuse_keys(&mut self, session: Session, set: String) {
        self.notify(ServerEvent::KeysRefused { session, set });
    }

    /// Notes that some gateway has a session in a space.
    pub fn observe(&mut self, space: u64) {
        if let Some(realm) = self.realm(space) {
            self.server.world.realms.observe(realm.0, self.server.world.tick);
        }
    }

    /// Gives the application a gateway's greeting.
    pub fn greet(&mut self, kind: String, token: Vec<u8>, address: Option<IpAddr>) -> Link {
        Link(self.server.greet_from_afar(kind, token, address))
    }

    pub fn notify(&mut self, event: ServerEvent) {
        self.server.inbox.push(event);
    }

    pub fn end(&mut self, session: Session, ending: Ending) {
        self.server.end_session(session.0, ending);
    }

    /// Notes the realm that a gateway has a session in, which only it knows when the session follows a far entity.
    pub fn note_realm(&mut self, session: Session, space: Option<u64>) {
        let (realm, world) = (space.and_then(|space| self.realm(space)), &self.server.world);
        if let Some(session) = self.server.sessions.get_mut(session.0)
            && session.steering.leader(world).is_some_and(|leader| world.entities.get(leader).is_none())
        {
            session.steering.realm = realm.map(|realm| realm.0);
            session.view.realm = session.steering.realm;
        }
    }

    pub fn deliver(&mut self, session: Session, command: &Command) -> Decoded<()> {
        self.note_realm(session, command.realm);
        let (realm, server) = (command.realm.and_then(|space| self.realm(space)), &mut self.server);
        let declared = server.rules.commands.get(command.index as usize).ok_or(Malformed("an unknown command"))?;
        let reader = &mut Reader::new(&command.fields);
        let values = declared.fields.iter().map(|it| value::decode(reader, &it.field_type)).collect::<Decoded<_>>()?;
        let is_backlogged = server.is_backlogged();
        let Some(state) = server.sessions.get_mut(session.0) else { return Ok(()) };
        if is_backlogged || state.account.commands.is_full(&server.rules) {
            server.refuse_for(session.0, subject::COMMAND, command.sequence, Refusal::Busy.code());
        } else {
            state.account.commands.waiting += 1;
            server.inbox.push(ServerEvent::Command(ReceivedCommand {
                session,
                realm,
                rules: server.rules.clone(),
                index: command.index as usize,
                sequence: command.sequence,
                applied_tick: command.applied_tick,
                drawn_tick: command.drawn_tick,
                values,
            }));
        }
        Ok(())
    }

    /// Asks the application about a group, unless it is too far behind. Its answer will be 0, or a code.
    pub fn ask(&mut self, session: Session, set: &str, key: u64) -> Option<Arc<OnceLock<u32>>> {
        (!self.server.is_backlogged()).then(|| {
            let decision = Arc::default();
            self.notify(ServerEvent::GroupRequest(GroupRequest::new(session, set, key, Arc::clone(&decision))));
            decision
        })
    }

    pub fn wide_match_hz(&self) -> u32 {
        self.server.rules.limits.wide_match_hz
    }

    pub fn controller(&self, entity: Entity) -> Option<Session> {
        self.server.controllers.get(&entity).map(|&session| Session(session))
    }

    /// Whether the application has taken all of a session's commands, so that it can go.
    pub fn is_idle(&self, session: Session) -> bool {
        self.server.sessions.get(session.0).is_some_and(|session| session.account.commands.unsettled() == 0)
    }

    /// Removes a session that goes to another worker. The application is not told that it has ended.
    pub fn unseat(&mut self, session: Session) -> Seat {
        let controlled = self.server.release_control(session.0);
        let Some(SessionState { steering, owner, .. }) = self.server.sessions.remove(session.0) else {
            return Seat::default();
        };
        let realm = steering.realm.and_then(|realm| self.space(RealmId(realm)));
        Seat {
            profile: steering.profile,
            controlled,
            followed: steering.followed,
            realm,
            last_applied: owner.last_applied,
        }
    }

    pub fn seat(&mut self, seat: &Seat) -> Session {
        let (realm, server) = (seat.realm.and_then(|space| self.realm(space)).map(|realm| realm.0), &mut self.server);
        let mut session = SessionState::new(String::new(), realm, &server.rules);
        session.steering.profile = seat.profile.filter(|&profile| usize::from(profile) < server.rules.profiles.len());
        (session.steering.followed, session.view.realm) = (seat.followed, realm);
        (session.owner.last_applied, session.owner.told_applied) = (seat.last_applied, seat.last_applied);
        session.account.commands.last_taken = seat.last_applied;
        let key = server.sessions.insert(session);
        server.give_control(key, seat.controlled);
        Session(key)
    }

    /// Takes an entity off its archetype's census, and gives its key there.
    pub fn strike_off(&mut self, slot: u32) -> Option<u64> {
        let entities = &self.server.world.entities;
        self.server.rosters.remove(entities[slot].archetype, entities.handle(slot))
    }

    /// Puts an entity that has come from another worker on its archetype's census.
    pub fn enrol(&mut self, slot: u32, key: u64) {
        let world = &self.server.world;
        self.server.rosters.insert(world.entities[slot].archetype, key, world.entities.handle(slot), world.tick);
    }

    pub fn announce(&mut self, entity: Option<Entity>, session: Option<Session>, payload: Vec<u8>) {
        self.notify(ServerEvent::Adopted(Adopted { entity, session, payload }));
    }
}
