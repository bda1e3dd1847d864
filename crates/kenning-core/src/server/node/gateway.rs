//! A server whose entities mirror the workers', and whose application is theirs.

use kenning_wire::block::{self, subject};
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::codes::{CloseReason, Refusal};
use kenning_wire::value;

use super::{Audience, Closing, Command, CountKey, Emission, Node, Order};
use crate::error::{RealmError, SessionError};
use crate::handles::{Entity, Session};
use crate::index::{GroupKey, Tiles};
use crate::mesh::Topic;
use crate::publish::{Sighting, Subject, Target};
use crate::server::{Greeting, GroupRequest, ReceivedCommand};
use crate::session::Notice;

/// How many cells beyond its shape a session's regions are asked for, so that they are there when it moves.
const MARGIN_CELLS: i32 = 1;

impl Node {
    /// Visits what a session needs now or may soon, apart from its groups.
    pub fn wants(&self, session: Session, mut visit: impl FnMut(Topic)) {
        let (world, Some(session)) = (&self.server.world, self.server.sessions.get(session.0)) else { return };
        session.steering.named().for_each(|entity| visit(Topic::Entity(entity.reference().serial())));
        let Some(realm) = session.view.realm.and_then(|realm| world.realms.get(realm)) else { return };
        realm.topics_of(&session.view.geometry.shape, MARGIN_CELLS, &mut visit);
        [realm.space, 0].into_iter().for_each(|space| visit(Topic::Directory(space)));
        if world.rules.variant(session.view.variant).is_some_and(|variant| variant.aggregate.is_some()) {
            visit(Topic::Counts(realm.space));
        }
    }

    /// Whether a session was last told that its view is complete.
    pub fn is_complete(&self, session: Session) -> bool {
        self.server.sessions.get(session.0).is_some_and(|session| session.told.is_complete)
    }

    /// Each group that one more session holds since the last call, or one fewer.
    pub fn take_group_news(&mut self) -> impl Iterator<Item = (Topic, bool)> {
        let news = &mut self.server.world.mirror.get_or_insert_default().group_news;
        news.drain(..).map(|(group, is_held)| (Topic::Group(group.set, group.key), is_held))
    }

    pub fn set_ready(&mut self, changes: &[(Topic, bool)]) {
        let (ready, mut groups) = (&mut self.server.world.mirror.get_or_insert_default().ready, Vec::new());
        for &(topic, is_ready) in changes {
            let has_changed = if is_ready { ready.insert(topic) } else { ready.remove(&topic) };
            if let (Topic::Group(set, key), true) = (topic, has_changed) {
                groups.push(GroupKey { set, key });
            }
        }
        groups.sort_unstable();
        for session in self.server.sessions.values_mut().filter(|_| !groups.is_empty()) {
            let (held, keys) = (&session.view.groups, &mut session.keys);
            if held.len() < groups.len() {
                held.keys().filter(|group| groups.binary_search(group).is_ok()).for_each(|group| keys.revisit(group));
            } else {
                groups.iter().filter(|&&group| held.has(group)).for_each(|&group| keys.revisit(group));
            }
        }
    }

    /// Changes one worker's share of a count.
    pub fn add_count(&mut self, key: CountKey, change: i32) {
        let (Some(realm), world) = (self.realm(key.space), &mut self.server.world) else { return };
        let layers = world.mirror.get_or_insert_default().tiles.entry(realm.0);
        let layers = layers.or_insert_with(|| Tiles::layers(&world.rules, world.realms[realm.0].kind));
        if let Some(tiles) = layers.get_mut(usize::from(key.layer))
            && usize::from(key.archetype) < world.rules.archetypes.len()
        {
            tiles.add((key.tile, key.archetype, key.mask), change, world.tick + 1);
        }
    }

    /// Makes a call that the application made on its worker.
    pub fn obey(&mut self, session: Session, order: Order) -> Result<(), SessionError> {
        if self.server.session(session)?.is_none() {
            return Ok(());
        }
        match order {
            Order::Steer(steer) => {
                let steer = steer.rename_realm(|space| self.realm(space));
                self.server.steer(session, &[steer.ok_or(RealmError::Unknown("a worker's".to_owned()))?])?;
            }
            Order::Refuse { sequence, code } => self.refuse(session, sequence, code),
            Order::Applied(sequence) => {
                let state = &mut self.server.sessions[session.0];
                state.owner.last_applied =
                    sequence.min(state.account.commands.last_received).max(state.owner.last_applied);
            }
            Order::Close(Closing { reason, code, explanation }) => {
                self.server.dismiss(session.0, CloseReason::from_code(reason), code, &explanation);
            }
        }
        Ok(())
    }

    fn refuse(&mut self, session: Session, sequence: u64, code: u32) {
        if self.server.sessions.get(session.0).is_some_and(|it| sequence <= it.account.commands.last_received) {
            self.server.refuse_for(session.0, subject::COMMAND, sequence, code);
        }
    }

    pub fn refuse_as_busy(&mut self, command: &ReceivedCommand) {
        self.refuse(command.session, command.sequence, Refusal::Busy.code());
    }

    /// Turns a request away undecided, as a single server does when its application is behind.
    pub fn reject_as_busy(&mut self, request: GroupRequest) {
        let key = request.session().0;
        let requests = self.server.sessions.get_mut(key).and_then(|session| session.requests.as_mut());
        if let Some(sequence) = requests.and_then(|requests| requests.withdraw(&request.decision)) {
            self.server.refuse_for(key, subject::REQUEST, sequence, Refusal::Busy.code());
        }
    }

    pub fn turn_away(&mut self, greeting: &Greeting, Closing { reason, code, explanation }: &Closing) {
        if self.is_waiting(greeting) {
            self.server.close_link(greeting.link, CloseReason::from_code(*reason), *code, explanation);
        }
    }

    pub fn is_waiting(&self, greeting: &Greeting) -> bool {
        self.server.links.deciding(greeting.link).is_some()
    }

    /// Gives a request the answer that a worker's application gave.
    pub fn answer(request: GroupRequest, code: u32) {
        if code == 0 { request.allow() } else { request.deny(code) }
    }

    pub fn pack(&self, command: &ReceivedCommand) -> Command {
        let mut fields = Vec::new();
        for (value, field) in command.values.iter().zip(&self.server.rules.commands[command.index].fields) {
            if value::encode(value, &field.field_type, &mut fields).is_err() {
                fields.extend(&field.zero);
            }
        }
        let ReceivedCommand { sequence, applied_tick, drawn_tick, .. } = *command;
        let realm = command.realm.and_then(|realm| self.space(realm));
        Command { index: command.index as u32, sequence, applied_tick, drawn_tick, realm, fields }
    }

    /// Sends an event that a worker's application emitted.
    pub fn emit(&mut self, to: Result<Audience, Session>, Emission { block, masks }: &Emission) -> Decoded<()> {
        let notice = self.check_event(block)?;
        let (world, events) = (&mut self.server.world, &mut self.server.events);
        world.references.last_masks.extend(masks.iter().copied());
        let realm = |space| world.realms.in_space(space);
        let is_somewhere = |at: [i32; 3]| at.iter().all(|fine| (-1 << 28..=5 << 28).contains(fine));
        let target = match to {
            Err(session) => Some(Target::Session(session.0)),
            Ok(Audience::Everyone) => Some(Target::Everyone),
            Ok(Audience::Realm(space)) => realm(space).map(Target::Realm),
            Ok(Audience::Subtree(space)) => realm(space).map(Target::Subtree),
            Ok(Audience::Near(space, at)) => {
                require(is_somewhere(at), "an event is nowhere")?;
                realm(space).map(|realm| Target::Near(realm, at))
            }
            Ok(Audience::Holders(entity, mask, sightings)) => {
                let is_sound = |it: &Sighting<u64>| {
                    usize::from(it.archetype) < world.rules.archetypes.len()
                        && it.place.is_none_or(|(_, at)| is_somewhere(at))
                };
                require(sightings.iter().flatten().all(is_sound), "an event is about no possible entity")?;
                let [emitted, last] = sightings.map(|sighting| sighting?.rename_realm(realm));
                // The mirror knows its network id, and has it even if that worker did not.
                let realm_of = |it: &Sighting| it.place.map(|(realm, _)| realm);
                let emitted = match (emitted, Sighting::of(entity, world)) {
                    (Some(told), Some(here)) if realm_of(&told) == realm_of(&here) => {
                        Some(Sighting { id: here.id, ..told })
                    }
                    (told, here) => told.or(here),
                };
                let is_known = emitted.is_some() || last.is_some();
                is_known.then(|| events.add_subject(Subject { mask, ..Subject::new(entity, emitted, last) }))
            }
            Ok(Audience::Controller(entity, mask)) => Some(Target::Controller { entity, mask }),
        };
        if let Some(target) = target {
            let start = events.bytes.len();
            events.bytes.extend_from_slice(block);
            events.add(start, notice, target);
        }
        Ok(())
    }

    /// Clients trust what they are sent, so nothing is passed on unread.
    fn check_event(&self, block: &[u8]) -> Decoded<Notice> {
        let reader = &mut Reader::new(block);
        let (kind, length) = (reader.u8()?, reader.var32()? as usize);
        require(kind == block::EVENT && length == reader.rest().len(), "an event is not one block")?;
        let event = self.server.rules.events.get(reader.var32()? as usize).ok_or(Malformed("an unknown event"))?;
        event.fields.iter().try_for_each(|field| value::decode(reader, &field.field_type).map(drop))?;
        Ok(if event.reliable { Notice::Reliable } else { Notice::BestEffort })
    }

    /// The entity that a session controls, whether or not it is here.
    pub fn controlled(&self, session: Session) -> Option<Entity> {
        self.server.sessions.get(session.0)?.steering.controlled
    }
}
