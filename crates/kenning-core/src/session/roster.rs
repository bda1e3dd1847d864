//! The sessions as the application knows them, wherever their clients are: their handles, what they control, how far
//! it has come with their commands, and the news that waits for it.
//!
//! Invariants: `controllers` has exactly the entities that entries control. An entry's `waiting` counts its commands in
//! the queue, and `greetings` the greetings.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use kenning_wire::codes::CloseReason;
use slotmap::DenseSlotMap;
use smallvec::SmallVec;

use super::{Closing, Ending, Greeting, Inputs, ServerEvent};
use crate::base::{Entity, LinkKey, Session, SessionKey};
use crate::schema::rules::Rules;

/// So few greetings are not worth a pass over the queue.
const FEW_GREETINGS: usize = 64;
/// An empty queue keeps room for this many events, and gives back what a burst took beyond it.
const KEPT_ROOM: usize = 1 << 14;

#[derive(Default)]
struct Entry {
    controlled: SmallVec<[Entity; 1]>,
    /// How many of its commands the application has yet to poll.
    waiting: usize,
    /// The highest sequence that it has polled.
    last_taken: u64,
    /// Those whose outcome it has put off.
    deferred: BTreeSet<u64>,
}

#[derive(Default)]
pub(crate) struct Roster {
    entries: DenseSlotMap<SessionKey, Entry>,
    controllers: HashMap<Entity, SessionKey>,
    pub inputs: Inputs,
    events: VecDeque<ServerEvent>,
    greetings: usize,
    /// Sessions that have ended, whose handles the application may still use. Each has what it controlled.
    ended: HashMap<SessionKey, SmallVec<[Entity; 1]>>,
    /// Those of them whose end it has polled since the last tick.
    reported: Vec<SessionKey>,
    most_events: usize,
    most_commands: usize,
    most_handshakes: usize,
}

impl Roster {
    pub fn new(rules @ Rules { limits, .. }: &Rules) -> Self {
        Self {
            inputs: Inputs::new(rules),
            most_events: limits.waiting_events as usize,
            most_commands: limits.waiting_commands as usize,
            most_handshakes: limits.handshakes as usize,
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = SessionKey> + use<'_> {
        self.entries.keys()
    }

    #[inline]
    pub fn has(&self, key: SessionKey) -> bool {
        self.entries.contains_key(key)
    }

    /// Adds a session whose commands up to `last_taken` have been applied.
    pub fn insert(&mut self, last_taken: u64) -> SessionKey {
        self.entries.insert(Entry { last_taken, ..Entry::default() })
    }

    /// Takes a session off, with no word to the application.
    pub fn remove(&mut self, key: SessionKey) {
        self.inputs.remove(key);
        self.entries
            .remove(key)
            .into_iter()
            .flat_map(|entry| entry.controlled)
            .for_each(|it| _ = self.controllers.remove(&it));
    }

    pub fn end(&mut self, key: SessionKey, ending: Ending) {
        tracing::debug!(session = ?Session(key), ?ending, "a session has ended");
        self.ended.insert(key, self.entries.get(key).map(|entry| entry.controlled.clone()).unwrap_or_default());
        self.remove(key);
        self.push(ServerEvent::Closed(Session(key), ending));
    }

    /// Whether a session has ended too lately for the application to be blamed for using it.
    pub fn has_just_ended(&self, key: SessionKey) -> bool {
        self.ended.contains_key(&key)
    }

    /// What those controlled.
    pub fn bereft(&self) -> impl Iterator<Item = Entity> {
        self.ended.values().flatten().copied()
    }

    pub fn forget_reported(&mut self) {
        self.reported.drain(..).for_each(|key| _ = self.ended.remove(&key));
    }

    pub fn controller(&self, entity: Entity) -> Option<SessionKey> {
        self.controllers.get(&entity).copied()
    }

    /// For entities that are all different. Gives each other session that loses any, with those that it keeps.
    pub fn give_control(&mut self, key: SessionKey, entities: &[Entity]) -> Vec<(SessionKey, Vec<Entity>)> {
        let old = std::mem::replace(&mut self.entries[key].controlled, entities.into());
        old.iter().for_each(|entity| _ = self.controllers.remove(entity));
        let formers: BTreeSet<_> = entities.iter().filter_map(|&entity| self.controllers.insert(entity, key)).collect();
        let deprive = |former| {
            let kept = &mut self.entries[former].controlled;
            kept.retain(|entity| !entities.contains(entity));
            (former, kept.to_vec())
        };
        formers.into_iter().map(deprive).collect()
    }

    /// Whether the application has left so many events unpolled that clients may add no more.
    pub fn is_backlogged(&self) -> bool {
        self.events.len() >= self.most_events
    }

    /// Whether a new client may wait to be admitted, when it makes so many `handshakes`. The error is what it is told.
    pub fn check_handshake(&self, handshakes: usize) -> Result<(), Closing> {
        if handshakes > self.most_handshakes || self.is_backlogged() {
            return Err(Closing::new(CloseReason::Full, 0, "too many clients are waiting to be admitted"));
        }
        Ok(())
    }

    /// How many of a session's commands have yet to be polled or settled.
    pub fn unsettled(&self, key: SessionKey) -> usize {
        self.entries.get(key).map_or(0, |entry| entry.waiting + entry.deferred.len())
    }

    pub fn has_room_for_command(&self, key: SessionKey) -> bool {
        self.unsettled(key) < self.most_commands
    }

    pub fn push(&mut self, event: ServerEvent) {
        match &event {
            ServerEvent::Greeted(_) => self.greetings += 1,
            ServerEvent::Command(command) => self.entries[command.session().0].waiting += 1,
            _ => {}
        }
        self.events.push_back(event);
    }

    /// First drops the greetings of clients that have gone, if they outnumber the `handshakes` that are under way.
    pub fn push_greeting(&mut self, greeting: Greeting, handshakes: usize, is_deciding: impl Fn(LinkKey) -> bool) {
        if self.greetings >= (2 * handshakes).max(FEW_GREETINGS) {
            let before = self.events.len();
            self.events.retain(|event| !matches!(event, ServerEvent::Greeted(it) if !is_deciding(it.link())));
            self.greetings -= before - self.events.len();
        }
        self.push(ServerEvent::Greeted(greeting));
    }

    pub fn pop(&mut self) -> Option<ServerEvent> {
        let event = self.events.pop_front();
        match &event {
            Some(ServerEvent::Greeted(_)) => self.greetings -= 1,
            Some(ServerEvent::Closed(session, _)) => self.reported.push(session.0),
            Some(ServerEvent::Command(it)) => {
                self.entries.get_mut(it.session().0).into_iter().for_each(|it| it.waiting -= 1)
            }
            Some(_) => {}
            None => self.events.shrink_to(KEPT_ROOM),
        }
        event
    }

    /// Notes that the application has been handed a command.
    pub fn take(&mut self, key: SessionKey, sequence: u64) {
        debug_assert!(sequence > self.entries[key].last_taken);
        self.entries[key].last_taken = sequence;
    }

    pub fn defer(&mut self, key: SessionKey, sequence: u64) {
        self.entries[key].deferred.insert(sequence);
    }

    /// Notes that a command has its outcome, if it was deferred.
    pub fn settle(&mut self, key: SessionKey, sequence: u64) {
        self.entries[key].deferred.remove(&sequence);
    }

    /// The sequence up to which every command of a session has its outcome.
    pub fn last_settled(&self, key: SessionKey) -> u64 {
        let entry = &self.entries[key];
        entry.deferred.first().map_or(entry.last_taken, |first| first - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_command_counts_as_settled_past_one_that_is_deferred() {
        let mut roster = Roster::new(&Rules::example());
        let key = roster.insert(0);
        (1..=4).for_each(|sequence| roster.take(key, sequence));
        [2, 3].into_iter().for_each(|sequence| roster.defer(key, sequence));
        let mut settle = |sequence| (roster.settle(key, sequence), roster.last_settled(key)).1;
        assert_eq!([3, 2].map(&mut settle), [1, 4]);
    }

    #[test]
    fn an_entity_has_one_controller() {
        let (mut roster, entity) = (Roster::default(), Entity::new(crate::base::Slot(0), 1));
        let [first, second] = [roster.insert(0), roster.insert(0)];
        assert_eq!([first, second].map(|key| roster.give_control(key, &[entity])), [vec![], vec![(first, vec![])]]);
        roster.remove(first);
        assert_eq!(roster.controller(entity), Some(second));
        roster.remove(second);
        assert_eq!(roster.controller(entity), None);
    }
}
